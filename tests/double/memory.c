// Allocations. Device addresses lie in a range that the host cannot touch; their bytes are kept in a second one.
#include <sys/mman.h>

#include "double.h"

enum kind { DEVICE, MANAGED, PINNED, REGISTERED, RESERVED };
enum { GRAIN = 512, PIECE = 2 << 20, GLOBAL_BYTES = 2 << 20 };

// Sorted by address.
static struct block {
  CUdeviceptr start;
  size_t size;
  enum kind kind;
  CUcontext context;
  struct block *next;
} *blocks;

struct tool double_tool = {kernel_bytes};
size_t device_gibibytes = 1;
static CUdeviceptr addresses;
static char *contents;

static void *map(size_t size, int protection) {
  return mmap(NULL, size, protection, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
}

__attribute__((constructor)) static void map_devices(void) {
  if (getenv("DOUBLE_DEVICE_GIB")) device_gibibytes = atoi(getenv("DOUBLE_DEVICE_GIB"));
  addresses = (CUdeviceptr)map(DEVICES * DEVICE_BYTES, PROT_NONE);
  contents = map(DEVICES * DEVICE_BYTES, PROT_READ | PROT_WRITE);
}

static struct block **link_at(CUdeviceptr address) {
  struct block **link = &blocks;
  while (*link && (*link)->start + (*link)->size <= address) link = &(*link)->next;
  return link;
}

static struct block *block_at(CUdeviceptr address) {
  struct block *block = *link_at(address);
  return block && block->start <= address ? block : NULL;
}

// As with the real driver, a tool hears nothing of a module's variables.
static void tell_tool(struct block *block, bool is_freed) {
  if (device_bytes(block->start) && (block->start - addresses) % DEVICE_BYTES < GLOBAL_BYTES) return;
  TELL_TOOL(memory, block->kind == PINNED || block->kind == REGISTERED, is_freed, block->start, block->size, block->context);
}

static CUdeviceptr add(CUdeviceptr start, size_t size, enum kind kind) {
  struct block **link = link_at(start), *block = malloc(sizeof *block);
  *block = (struct block){start, size, kind, current, *link};
  *link = block;
  tell_tool(block, false);
  return start;
}

static void drop(struct block **link) {
  struct block *block = *link;
  tell_tool(block, true);
  if (block->kind == MANAGED || block->kind == PINNED) munmap((void *)block->start, block->size);
  *link = block->next;
  free(block);
}

static CUresult release(CUdeviceptr address, unsigned kinds) {
  struct block **link = link_at(address);
  if (!*link || (*link)->start != address || !(kinds & 1 << (*link)->kind)) return CUDA_ERROR_INVALID_VALUE;
  drop(link);
  return CUDA_SUCCESS;
}

void free_all(CUcontext context) {
  LOCKED;
  TELL_TOOL(context_ends, context);
  for (struct block **link = &blocks; *link;) {
    if ((*link)->context == context) drop(link);
    else link = &(*link)->next;
  }
}

static size_t round_up(size_t size) { return (size + GRAIN - 1) / GRAIN * GRAIN; }

// For each device, the end of the 2 MiB pieces that have ever been in use.
static CUdeviceptr mapped_until[DEVICES];

// The first gap that fits, so that addresses are used again, as the real driver's are.
static CUdeviceptr allocate_between(CUdeviceptr start, CUdeviceptr end, size_t size) {
  for (struct block *block = *link_at(start); block && block->start < end; block = block->next) {
    if (block->start - start >= size) break;
    start = block->start + round_up(block->size);
  }
  if (size > end - start) return 0;
  CUdeviceptr *mapped = &mapped_until[current->device];
  if (*mapped < start + size) *mapped = addresses + (start + size - addresses + PIECE - 1) / PIECE * PIECE;
  return add(start, size, DEVICE);
}

static CUdeviceptr start_of_device(void) { return addresses + current->device * DEVICE_BYTES; }

CUdeviceptr allocate_global(size_t size) {
  return allocate_between(start_of_device(), start_of_device() + GLOBAL_BYTES, size);
}

char *device_bytes(CUdeviceptr address) {
  return address - addresses < DEVICES * DEVICE_BYTES ? contents + (address - addresses) : NULL;
}

// Freed device memory stays within reach: on a real GPU it seldom faults.
char *kernel_bytes(CUdeviceptr address) {
  if (!device_bytes(address)) return block_at(address) || reaches_pageable_memory() ? (char *)address : NULL;
  int owner = (address - addresses) / DEVICE_BYTES;
  // A real driver keeps much memory of its own around the program's.
  if (address >= mapped_until[owner] && !block_at(address) && !getenv("DOUBLE_DRIVER_MEMORY")) return NULL;
  return owner == current->device || current->reaches[owner] ? device_bytes(address) : NULL;
}

CUresult cuMemAlloc(CUdeviceptr *address, size_t size) {
  IN_CONTEXT;
  if (!size) return CUDA_ERROR_INVALID_VALUE;
  *address = allocate_between(start_of_device() + GLOBAL_BYTES, start_of_device() + DEVICE_BYTES, size);
  return *address ? CUDA_SUCCESS : CUDA_ERROR_OUT_OF_MEMORY;
}

CUresult cuMemAllocPitch(CUdeviceptr *address, size_t *pitch, size_t width, size_t height, unsigned element) {
  *pitch = round_up(width);
  return cuMemAlloc(address, *pitch * height);
}

CUresult cuMemAllocAsync(CUdeviceptr *address, size_t size, CUstream stream) { return cuMemAlloc(address, size); }

static CUresult allocate_shared(CUdeviceptr *address, size_t size, enum kind kind) {
  IN_CONTEXT;
  void *memory = size <= DEVICE_BYTES ? map(size, PROT_READ | PROT_WRITE) : MAP_FAILED;
  if (memory == MAP_FAILED) return CUDA_ERROR_OUT_OF_MEMORY;
  *address = add((CUdeviceptr)memory, size, kind);
  return CUDA_SUCCESS;
}

CUresult cuMemAllocManaged(CUdeviceptr *address, size_t size, unsigned flags) {
  return allocate_shared(address, size, MANAGED);
}

CUresult cuMemAllocHost(void **address, size_t size) { return allocate_shared((CUdeviceptr *)address, size, PINNED); }
CUresult cuMemHostAlloc(void **address, size_t size, unsigned flags) { return cuMemAllocHost(address, size); }

CUresult cuMemHostRegister(void *address, size_t size, unsigned flags) {
  IN_CONTEXT;
  if (block_at((CUdeviceptr)address)) return CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED;
  add((CUdeviceptr)address, size, REGISTERED);
  return CUDA_SUCCESS;
}

CUresult cuMemHostGetDevicePointer(CUdeviceptr *address, void *host, unsigned flags) {
  IN_CONTEXT;
  *address = (CUdeviceptr)host;
  return block_at(*address) ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuMemFree(CUdeviceptr address) {
  AFTER_KERNELS;
  return address ? release(address, 1 << DEVICE | 1 << MANAGED) : CUDA_SUCCESS;
}

CUresult cuMemFreeAsync(CUdeviceptr address, CUstream stream) {
  IN_CONTEXT;
  return release(address, 1 << DEVICE);
}

CUresult cuMemFreeHost(void *address) {
  AFTER_KERNELS;
  return release((CUdeviceptr)address, 1 << PINNED);
}

CUresult cuMemHostUnregister(void *address) {
  IN_CONTEXT;
  return release((CUdeviceptr)address, 1 << REGISTERED) ? CUDA_ERROR_HOST_MEMORY_NOT_REGISTERED : CUDA_SUCCESS;
}

CUresult cuMemGetInfo(size_t *unused, size_t *total) {
  IN_CONTEXT;
  *unused = *total = DEVICE_BYTES;
  for (struct block *block = blocks; block; block = block->next)
    if (block->kind == DEVICE && block->context->device == current->device) *unused -= round_up(block->size);
  return CUDA_SUCCESS;
}

CUresult cuMemGetAddressRange(CUdeviceptr *start, size_t *size, CUdeviceptr address) {
  IN_CONTEXT;
  struct block *block = block_at(address);
  if (!block) return CUDA_ERROR_NOT_FOUND;
  if (start) *start = block->start;
  if (size) *size = block->size;
  return CUDA_SUCCESS;
}

CUresult cuPointerGetAttribute(void *value, CUpointer_attribute attribute, CUdeviceptr address) {
  LOCKED;
  struct block *block = block_at(address);
  if (!block) return CUDA_ERROR_INVALID_VALUE;
  bool on_host = block->kind == PINNED || block->kind == REGISTERED;
  switch (attribute) {
    case CU_POINTER_ATTRIBUTE_MEMORY_TYPE: *(int *)value = on_host ? CU_MEMORYTYPE_HOST : CU_MEMORYTYPE_DEVICE; break;
    case CU_POINTER_ATTRIBUTE_IS_MANAGED: *(int *)value = block->kind == MANAGED; break;
    case CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL: *(int *)value = block->context->device; break;
    case CU_POINTER_ATTRIBUTE_CONTEXT: *(CUcontext *)value = block->context; break;
    case CU_POINTER_ATTRIBUTE_RANGE_START_ADDR: *(CUdeviceptr *)value = block->start; break;
    case CU_POINTER_ATTRIBUTE_RANGE_SIZE: *(size_t *)value = block->size; break;
    default: return CUDA_ERROR_INVALID_VALUE;
  }
  return CUDA_SUCCESS;
}

// Unlike the call above, this one succeeds for ordinary host memory, and leaves the values alone.
CUresult cuPointerGetAttributes(unsigned count, CUpointer_attribute *attributes, void **values, CUdeviceptr address) {
  for (unsigned i = 0; i < count; i++) cuPointerGetAttribute(values[i], attributes[i], address);
  return CUDA_SUCCESS;
}

// Virtual memory: a reservation already has its bytes, and physical memory is only a name.
CUresult cuMemAddressReserve(CUdeviceptr *address, size_t size, size_t align, CUdeviceptr hint, unsigned long long flags) {
  LOCKED;
  CUresult result = cuMemAlloc(address, size);
  if (!result) block_at(*address)->kind = RESERVED;
  return result;
}

CUresult cuMemAddressFree(CUdeviceptr address, size_t size) {
  IN_CONTEXT;
  return release(address, 1 << RESERVED);
}

CUresult cuMemCreate(CUmemGenericAllocationHandle *handle, size_t size, const CUmemAllocationProp *properties,
                     unsigned long long flags) {
  *handle = size;
  return size <= DEVICE_BYTES ? CUDA_SUCCESS : CUDA_ERROR_OUT_OF_MEMORY;
}

CUresult cuMemRelease(CUmemGenericAllocationHandle handle) { return CUDA_SUCCESS; }

CUresult cuMemMap(CUdeviceptr address, size_t size, size_t offset, CUmemGenericAllocationHandle handle,
                  unsigned long long flags) {
  return cuMemGetAddressRange(NULL, NULL, address);
}

CUresult cuMemUnmap(CUdeviceptr address, size_t size) { return cuMemGetAddressRange(NULL, NULL, address); }

CUresult cuMemSetAccess(CUdeviceptr address, size_t size, const CUmemAccessDesc *access, size_t count) {
  return cuMemGetAddressRange(NULL, NULL, address);
}

// Another process's memory: a block of the same size, with none of its contents.
CUresult cuIpcGetMemHandle(CUipcMemHandle *handle, CUdeviceptr address) {
  size_t size = 0;
  CUresult result = cuMemGetAddressRange(NULL, &size, address);
  memcpy(handle, &size, sizeof size);
  return result;
}

CUresult cuIpcOpenMemHandle(CUdeviceptr *address, CUipcMemHandle handle, unsigned flags) {
  size_t size;
  memcpy(&size, &handle, sizeof size);
  return cuMemAlloc(address, size);
}

CUresult cuIpcCloseMemHandle(CUdeviceptr address) { return cuMemFree(address); }
