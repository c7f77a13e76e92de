// Maps arrays that it has just got from `mmap` or from `malloc`, as the first argument says.
#include <string.h>
#include <sys/mman.h>

#include "timed.h"

// Below the size at which `malloc` itself turns to `mmap`.
enum { LENGTH = 12000 };

int main(int argc, char **argv) {
  const int from_mmap = !strcmp(argv[1], "mmap"), arrays = atoi(argv[2]);
  const size_t bytes = LENGTH * sizeof(double);
  TIMED(arrays) {
    double *field = from_mmap ? mmap(0, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) : malloc(bytes);
    field[0] = 1;
#pragma acc enter data create(field[0:LENGTH])
  }
}
