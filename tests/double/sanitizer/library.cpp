// A test double of NVIDIA's libsanitizer-public.so, for the driver's double. The device function is the real one,
// compiled for the host. DOUBLE_SANITIZER=taken or =incompatible makes it fail in those ways.
// DOUBLE_CUBIN names the machine code that every module is said to have.
#include <dlfcn.h>
#include <elf.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <fstream>
#include <set>

#include "../tool.h"

static struct tool *driver;

#define __device__
#define __noinline__
#define INLINE static inline
template <class T, int> using Saved = T;
template <class T> static T *at(uint64_t address) { return (T *)driver->bytes(address); }
template <class T, class U> static T atomicCAS(T *slot, U old, T value) { return __sync_val_compare_and_swap(slot, old, value); }
static uint32_t atomicAdd(uint32_t *count, uint32_t more) { return __sync_fetch_and_add(count, more); }
static bool is_parameter(uint64_t) { return false; }
static bool __isGlobal(void *) { return true; }
static void __threadfence_system() { __sync_synchronize(); }
static void __nanosleep(unsigned) {}
static void make_room_for_access() {}
static void keep_in_one_register(uint32_t &) {}
#include "../../../agent/src/modes/deep/gpu/checker/device/check.cu"

enum { RESOURCE = 3, LAUNCH = 5, GRAPHS = 10, INVALID_PARAMETER = 1, MAX_LIMIT_REACHED = 10, NOT_COMPATIBLE = 12 };

struct LaunchData {
  void *context, *stream, *stream_handle, *module, *function, *name;
  uint32_t shape[9];
  uint64_t grid;
  void **handle;
};

static void (*callback)(void *, uint32_t, uint32_t, const void *);
static std::set<void *> &patched = *new std::set<void *>;
static thread_local void *launch_data, *running;

static bool is(const char *how) { return getenv("DOUBLE_SANITIZER") && !strcmp(getenv("DOUBLE_SANITIZER"), how); }

static void misused(const char *how) {
  fprintf(stderr, "the Sanitizer API was misused: %s\n", how);
  abort();
}

static void memory(int is_on_host, int is_freed, uint64_t address, uint64_t size, void *context) {
  const uint64_t data[10] = {address, size, (uint64_t)context};
  callback(nullptr, RESOURCE, 11 + 2 * is_on_host + is_freed, data);
}

static void module_loaded(void *context, void *module) {
  static const Elf64_Ehdr empty = {{ELFMAG0, 'E', 'L', 'F', ELFCLASS64, ELFDATA2LSB, EV_CURRENT}};
  static const std::string cubin = [] {
    if (!getenv("DOUBLE_CUBIN")) return std::string((const char *)&empty, sizeof empty);
    std::ifstream file(getenv("DOUBLE_CUBIN"));
    return std::string(std::istreambuf_iterator<char>(file), {});
  }();
  const void *data[5] = {context, module, (void *)cubin.size(), cubin.data()};
  callback(nullptr, RESOURCE, 9, data);
}

static void context_ends(void *context) { callback(nullptr, RESOURCE, 4, &context); }

static void launching(void *module, int is_in_graph) {
  struct { uint64_t graph[4]; LaunchData launch; } node = {};
  node.launch.module = running = module;
  node.launch.handle = &(launch_data = nullptr);
  if (is_in_graph) callback(nullptr, GRAPHS, 4, &node);
  else callback(nullptr, LAUNCH, 1, &node.launch);
}

static void accessing(uint64_t pc, uint64_t address, uint32_t size, int is_write) {
  if (patched.count(running)) presentable_check(launch_data, pc, (void *)address, size, is_write ? WRITE : READ, nullptr);
}

static int is_patched(void *module) { return patched.count(module); }

extern "C" {
int sanitizerSubscribe(void **, decltype(callback) function, void *) {
  if (is("taken")) return MAX_LIMIT_REACHED;
  callback = function;
  driver = (struct tool *)dlsym(dlopen("libcuda.so.1", RTLD_NOW), "double_tool");
  *driver = {driver->bytes, memory, module_loaded, context_ends, launching, accessing, is_patched};
  return 0;
}

int sanitizerAddPatches(const uint32_t *image, void *) {
  return is("incompatible") ? NOT_COMPATIBLE : *image == 0xba55ed50 ? 0 : INVALID_PARAMETER;
}

int sanitizerPatchInstructions(int, void *, const char *name) { return strcmp(name, "presentable_check") ? INVALID_PARAMETER : 0; }

int sanitizerPatchModule(void *module) {
  if (!patched.insert(module).second) misused("a module was patched twice");
  return 0;
}

int sanitizerUnpatchModule(void *module) { return patched.erase(module) ? 0 : INVALID_PARAMETER; }

int sanitizerSetLaunchCallbackData(void **launch, void *, void *, void *data) {
  if (!patched.count(running)) misused("data was set for a launch that is not patched");
  *launch = data;
  return 0;
}

int sanitizerEnableDomain() { return 0; }
int sanitizerEnableCallback() { return 0; }
int sanitizerGetFunctionPcAndSize() { return INVALID_PARAMETER; }
}
