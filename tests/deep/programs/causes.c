// The first argument names a function. `NAME: cause` marks the cause of its one finding, and one without that mark is
// correct.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdlib.h>

enum { N = 600 };
static volatile double sink;

static double *zeros(void) { return calloc(N, sizeof(double)); }

static void fill(double *values, double value) {
  for (int i = 0; i < N; i++) values[i] = value;  // filled_after_mapping: cause // changed_elsewhere: cause
}

void filled_after_mapping(void) {
  double *in = zeros(), *out = zeros();
#pragma omp target data map(alloc: in[0:N]) map(out[0:N])
  {
    fill(in, 1);
#pragma omp target
    for (int i = 0; i < N; i++) out[i] = in[i];
  }
}

void changed_elsewhere(void) {
  double *in = zeros(), *out = zeros();
#pragma omp target enter data map(to: in[0:N], out[0:N])
  fill(in, 1);
#pragma omp target
  for (int i = 0; i < N; i++) out[i] = in[i];
}

static void fill_both(double *first, double *second) {
  for (int i = 0; i < 40; i++) first[i] = i;
  for (int i = 0; i < 40; i++) second[i] = i;  // small_arrays: cause
}

void small_arrays(void) {
  double *pool = aligned_alloc(4096, 4096), *in = pool, *rate = pool + 64, *out = zeros();
#pragma omp target enter data map(alloc: in[0:40], rate[0:40], out[0:N])
  fill_both(in, rate);
#pragma omp target update to(in[0:40])
#pragma omp target
  for (int i = 0; i < 40; i++) out[i] = in[i] * rate[i];
}

static void clear(double *values) {
  for (int i = 0; i < N; i++) values[i] = -1;
}

void changed_after_upload(void) {
  double *in = zeros(), *out = zeros();
#pragma omp target enter data map(to: in[0:N], out[0:N])
  fill(in, 1);
#pragma omp target update to(in[0:N])  // changed_after_upload: cause
  clear(in);
#pragma omp target
  for (int i = 0; i < N; i++) out[i] = in[i];
}

void filled_on_the_stack(void) {
  double in[8] = {0}, *out = zeros();
#pragma omp target data map(alloc: in) map(out[0:N])  // filled_on_the_stack: cause
  {
    for (int i = 0; i < 8; i++) in[i] = i;
#pragma omp target
    for (int i = 0; i < 8; i++) out[i] = in[i];
  }
}

void upload_for_download(void) {
  double *out = zeros();
#pragma omp target enter data map(to: out[0:N])
#pragma omp target
  for (int i = 0; i < N; i++) out[i] = 1;
#pragma omp target update to(out[0:N])  // upload_for_download: cause
  sink = out[7];
}

void download_for_upload(void) {
  double *in = zeros(), *out = zeros();
#pragma omp target enter data map(to: in[0:N], out[0:N])
  fill(in, 1);
#pragma omp target update from(in[0:N])  // download_for_upload: cause
#pragma omp target
  for (int i = 0; i < N; i++) out[i] = in[i];
}

void region_undoes_change(void) {
  double *in = zeros();
#pragma omp target data map(tofrom: in[0:N])  // region_undoes_change: cause
  in[3] = 1;
  sink = in[3];
}

void update_too_short(void) {
  double *out = zeros();
#pragma omp target enter data map(to: out[0:N])
#pragma omp target
  for (int i = 0; i < N; i++) out[i] = 1;
#pragma omp target update from(out[0:N - 1])  // update_too_short: cause
  sink = out[N - 1];
}

void one_update_for_three(void) {
  double *out = zeros(), *flux = zeros(), *rate = zeros();
#pragma omp target enter data map(to: out[0:N], flux[0:N], rate[0:N])
#pragma omp target  // one_update_for_three: cause
  for (int i = 0; i < N; i++) out[i] = 1;
#pragma omp target
  for (int i = 0; i < N; i++) flux[i] = rate[i] = 2;
  sink = out[300];
  sink = flux[300];
  sink = rate[300];
}

void garbage_spreads(void) {
  double *in = zeros(), *flux = zeros(), *out = zeros();
#pragma omp target enter data map(alloc: in[0:N])  // garbage_spreads: cause
#pragma omp target enter data map(alloc: flux[0:N])
#pragma omp target
  for (int i = 0; i < N; i++) flux[i] = in[i];
#pragma omp target map(from: out[0:N])
  for (int i = 0; i < N; i++) out[i] = flux[i];
  sink = out[300];
}

void dropped_then_sent(void) {
  double *out = zeros(), *rate = zeros();
#pragma omp target map(to: out[0:N])  // dropped_then_sent: cause
  for (int i = 0; i < N; i++) out[i] = 1;
#pragma omp target enter data map(alloc: out[0:N])
#pragma omp target update to(out[0:N])
#pragma omp target map(rate[0:N])
  for (int i = 0; i < N; i++) rate[i] = out[i];
}

void late_overrun(void) {
  double *out = zeros();
#pragma omp target map(out[0:40])  // late_overrun: cause
  for (int i = 0; i < 41; i++)
    for (int k = 0; k < 3000; k++) ((volatile double *)out)[i] += 1;
}

void far_overrun(void) {
  double *in = calloc(N * N, sizeof *in), *out = zeros(), *rate = zeros();
#pragma omp target map(rate[0:N], in[0:N], out[0:N])  // far_overrun: cause
  for (int i = 0; i < N; i++) out[i] = rate[i] * in[(N - 1) * N + i];
}

void kept_on_host(void) {
  double *out = zeros();
  volatile int on_device = 0;
#pragma omp target enter data map(to: out[0:N])
#pragma omp target  // kept_on_host: cause
  for (int i = 0; i < N; i++) out[i] = 1;
#pragma omp target if(on_device)
  for (int i = 0; i < N; i++) out[i] += 1;
}

void two_devices(void) {
  double *out = zeros();
#pragma omp target data map(out[0:N]) device(0)  // two_devices: cause
  for (int device = 0; device < 2; device++) {
#pragma omp target map(out[0:N]) device(device)
    for (int i = 0; i < N; i++) out[i] += 1;
  }
  sink = out[300];
}

void starts_over(void) {
  double *in = zeros();
#pragma omp target enter data map(alloc: in[0:N])
  for (int round = 0; round < 3; round++) {
#pragma omp target update to(in[0:N])
    sink = in[300];
#pragma omp target
    for (int i = 0; i < N; i++) in[i] += 1;
  }
}

// The second write puts back the values that the host had, on a page that the first has opened.
void refilled_in_two_parts(void) {
  enum { LENGTH = 4096, HEAD = 8 };
  double *in = aligned_alloc(4096, LENGTH * sizeof *in);
#pragma omp target enter data map(alloc: in[0:LENGTH])
  for (int round = 0; round < 3; round++) {
    char *tail = (char *)(in + HEAD);
    size_t bytes = (LENGTH - HEAD) * sizeof *in;
    // As `memset` does on most processors.
    __asm__ volatile("rep stosb" : "+D"(tail), "+c"(bytes) : "a"(0) : "memory");
    for (int i = 0; i < HEAD; i++) in[i] = i + 0.5;
#pragma omp target update to(in[0:LENGTH])
#pragma omp target
    for (int i = 0; i < LENGTH; i++) in[i] += 1;
  }
}

void cleared_before_fetching(void) {
  double *out = zeros();
#pragma omp target enter data map(to: out[0:N])
  for (int round = 0; round < 3; round++) {
#pragma omp target
    for (int i = 0; i < N; i++) out[i] = 1;
    fill(out, -1);
#pragma omp target update from(out[0:N])
    sink = out[300];
  }
}

void same_work_on_each_device(void) {
  double *out = zeros();
  for (int device = 0; device < 2; device++) {
#pragma omp target enter data map(to: out[0:N]) device(device)
#pragma omp target device(device)
    for (int i = 0; i < N; i++) out[i] += 1;
  }
  for (int device = 0; device < 2; device++) {
#pragma omp target exit data map(from: out[0:N]) device(device)
  }
  sink = out[300];
}

int main(int argc, char **argv) { ((void (*)(void))dlsym(RTLD_DEFAULT, argv[1]))(); }
