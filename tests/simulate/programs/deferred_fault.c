// A kernel faults on one of the runtime's helper threads, while other tasks wait for it.
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

int main(void) {
  alarm(30);
  double *field = calloc(100, sizeof *field);
  puts("before");
  for (int step = 0; step < 8; step++) {
#pragma omp target nowait depend(inout : field[0])
    field[step] += 1;
  }
#pragma omp taskwait
  puts("after");
}
