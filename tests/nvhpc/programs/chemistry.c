// Drives the OpenACC library of pyminichem, which nvfortran built for managed memory. The first argument is its folder
// of data. A second launches its kernel: `device` rightly, and `host` with a host array as the first argument.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { NAME_LENGTH = 200, BLOCK_BYTES = 65536 };

void mini_ch_read_reac_list_read_react_list_(), mini_ch_bdf1_mod_mini_ch_bdf1_batch_openacc_();
void *acc_malloc(size_t), acc_present_dump(void), acc_wait_all(void);

// Ends each `enter data` with the runtime's table, and with a wait that marks the moment in the trace.
void __pgi_uacc_dataenterdone(long async, int *device, int saved, long mode) {
  ((__typeof__(__pgi_uacc_dataenterdone) *)dlsym(RTLD_NEXT, __func__))(async, device, saved, mode);
  fputs("STEP\n", stderr);
  acc_present_dump();
  acc_wait_all();
}

#ifdef SEPARATE_MEMORY
// What the compiler would have called without -gpu=managed.
void __pgi_uacc_set_managed(void) {}
void *__man_malloc(size_t size) { return malloc(size); }
void *__man_callocx(size_t size) { return calloc(size, 1); }
void __man_free(void *block) { free(block); }

void *__pgi_uacc_mirror_allocd(long, long, void *, long, void *, long, const char *, void *, int);

void __pgi_uacc_mirror_allocm(long *descriptor, long bytes, void *pointer, long line, const char *name, void *host) {
  __pgi_uacc_mirror_allocd(descriptor[5], descriptor[3], descriptor, bytes, pointer, line, name, host, 0);
}
#endif

static char *fortran_string(const char *folder, const char *name) {
  char *text = malloc(NAME_LENGTH + 1);
  int length = snprintf(text, NAME_LENGTH + 1, "%s%s", folder, name);
  if (length > NAME_LENGTH) abort();
  return memset(text + length, ' ', NAME_LENGTH - length), text;
}

static void *zeroed_block(void) {
  static char zeros[BLOCK_BYTES];
  void *block = acc_malloc(BLOCK_BYTES), acc_memcpy_to_device(void *, void *, size_t);
  return acc_memcpy_to_device(block, zeros, BLOCK_BYTES), block;
}

int main(int argc, char **argv) {
  dup2(STDOUT_FILENO, STDERR_FILENO);
  long length = NAME_LENGTH;
  mini_ch_read_reac_list_read_react_list_(fortran_string(argv[1], "/mini_chem_data_NCHO.txt"),
                                          fortran_string(argv[1], "/mini_chem_sp_NCHO.txt"),
                                          fortran_string(argv[1], "/1x/"), fortran_string("", "1x"), length, length,
                                          length, length);
  if (argc < 3) return 0;
  double *temperature = calloc(1, BLOCK_BYTES);
  void *blocks[7];
  for (int i = 0; i < 7; i++) blocks[i] = zeroed_block();
  // The source is not at hand. These arguments were found by trial, and suit the build of release 26.3 alone.
  // With larger counts the kernel goes outside these blocks.
  mini_ch_bdf1_mod_mini_ch_bdf1_batch_openacc_(strcmp(argv[2], "host") ? blocks[0] : temperature, blocks[1],
                                               &(double){60}, blocks[2], blocks[3], blocks[4], blocks[5], blocks[6],
                                               &(long){4}, &(long){40}, &(long){40}, &(long){1});
  acc_wait_all();
}
