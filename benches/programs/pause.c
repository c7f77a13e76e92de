// Maps an array, and then makes no call for some seconds.
#include <stdlib.h>
#include <unistd.h>

int main(int argc, char **argv) {
  double *a = calloc(32, sizeof *a);
#pragma omp target data map(to: a[0:32])
  sleep(atoi(argv[1]));
}
