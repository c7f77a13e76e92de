// The calls of a time-stepping code, with tiny kernels. Each step has 240 calls: kernels, halo updates and temporaries.
// Every 500th writes output. Arguments: the steps, and `shuffled` for stages in an order that never repeats.
#include "timed.h"

enum { N = 64, FIELDS = 12, OUTPUT_EVERY = 500 };

static double *fields[FIELDS];

__attribute__((noinline)) static void add(double *a, double *b, double *c) {
#pragma omp target map(tofrom: a[0:N], b[0:N], c[0:N])
  for (int i = 0; i < N; i++) a[i] = b[i] - c[i];
}

__attribute__((noinline)) static void stage(int nth) {
  double *a = fields[nth], *b = fields[(nth + 1) % FIELDS], *flux = malloc(N * sizeof *flux);
#pragma omp target update from(a[0:4])
#pragma omp target update to(a[N - 4:4])
#pragma omp target enter data map(alloc: flux[0:N])
  for (int other = 0; other < 8; other++) {
    add(flux, a, fields[other]);
    add(b, flux, a);
  }
#pragma omp target exit data map(delete: flux[0:N])
  free(flux);
}

int main(int argc, char **argv) {
  const int steps = atoi(argv[1]);
  int done = 0;
  for (int nth = 0; nth < FIELDS; nth++) {
    double *field = fields[nth] = calloc(N, sizeof *field);
#pragma omp target enter data map(to: field[0:N])
  }
  TIMED(steps) {
    for (int nth = 0; nth < FIELDS; nth++) stage(argc > 2 ? rand() % FIELDS : nth);
    if (++done % OUTPUT_EVERY == 0) {
      double *field = fields[0];
#pragma omp target update from(field[0:N])
    }
  }
}
