// Maps an array of structures and each one's member, and then goes over the members again and again.
#include <stdlib.h>

struct block {
  double *cells;
};

int main(int argc, char **argv) {
  const int sweeps = atoi(argv[1]), count = atoi(argv[2]);
  struct block *blocks = calloc(count, sizeof *blocks);
  for (int i = 0; i < count; i++) blocks[i].cells = calloc(1 + rand() % 8, sizeof(double));
#pragma acc enter data copyin(blocks[0:count])
  for (int i = 0; i < count; i++) {
#pragma acc enter data copyin(blocks[i].cells[0:1])
  }
  for (int sweep = 0; sweep < sweeps; sweep++)
    for (int i = 0; i < count; i++) {
      double *cells = blocks[i].cells;
#pragma acc data present(cells[0:1])
      {}
    }
}
