// The data is present, but GCC takes a bare pointer in a clause for the pointer itself.
#include <stdlib.h>

static double *make(int n) {
  double *block = calloc(n, sizeof *block);
#pragma acc enter data copyin(block[0:n])
  return block;
}

int main(void) {
  int n = 1000;
  double *heat = make(n);
#pragma acc parallel loop present(heat) // CAUSE
  for (int i = 0; i < n; i++) heat[i] = i;
#pragma acc exit data copyout(heat[0:n])
  return heat[7] != 7;
}
