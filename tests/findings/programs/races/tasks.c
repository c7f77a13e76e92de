#include <omp.h>

#include "scenario.h"

static double *a, *b;
static volatile double seen;

static void wait_if_mended(void) {
  if (mended) {
#pragma omp taskwait
  }
}

static void no_taskwait(void) {
#pragma omp target teams distribute parallel for nowait // CAUSE no_taskwait.
  for (int i = 0; i < N; i++) a[i] = i;
  wait_if_mended();
#pragma omp target update from(a[0:N]) // AT no_taskwait.
#pragma omp taskwait
  b[0] = a[N - 1];
}

static void wrong_dependence(void) {
  double *named = mended ? a : b;
#pragma omp target nowait depend(out: a[0]) // CAUSE wrong_dependence.
  for (int i = 0; i < N; i++) a[i] = i;
#pragma omp target update from(a[0:N]) nowait depend(in: named[0]) // AT wrong_dependence.
}

static void host_loop_between(void) {
#pragma omp target nowait // CAUSE host_loop_between.
  for (int i = 0; i < N; i++) a[i] = i;
#pragma omp parallel for num_threads(2)
  for (int i = 0; i < N; i++) b[i] = i;
  wait_if_mended();
#pragma omp target update from(a[0:N]) // AT host_loop_between.
}

static void copied_in_a_task(void) {
#ifdef __clang__
  double *buffer = omp_target_alloc(BYTES, 0), last;
  omp_target_memcpy_async(buffer, a, BYTES, 0, 0, 0, omp_get_initial_device(), 0, NULL); // CAUSE copied_in_a_task.
  wait_if_mended();
#pragma omp target is_device_ptr(buffer) map(from: last) // AT copied_in_a_task.
  last = buffer[N - 1];
#endif
}

static void fill(void) {
#pragma omp target nowait
  for (int i = 0; i < N; i++) a[i] = i;
}

static void fetch(void) {
#pragma omp target update from(a[0:N])
}

static void taskgroup(void) {
#pragma omp taskgroup
  fill();
  fetch();
}

static void barrier(void) {
#pragma omp parallel num_threads(2)
  {
#pragma omp single
    fill();
#pragma omp single
    fetch();
  }
}

static void region_end(void) {
#pragma omp parallel num_threads(2)
#pragma omp master
  fill();
  fetch();
}

static void through_a_host_task(void) {
#pragma omp parallel num_threads(2)
#pragma omp single
  for (int step = 0; step < 4; step++) {
#pragma omp target nowait depend(inout: a[0])
    for (int i = 0; i < N; i++) a[i] += 1;
#pragma omp task depend(inout: a[0]) depend(out: b[0])
    fetch();
#pragma omp target update to(a[0:N]) nowait depend(inout: b[0]) depend(inout: a[0])
  }
}

static void shared_input(void) {
  double *in = calloc(N, sizeof *in);
  for (int task = 0; task < 8; task++) {
    double *out = calloc(N, sizeof *out);
#pragma omp target nowait map(to: in[0:N]) map(from: out[0:N])
    for (int i = 0; i < N; i++) out[i] = in[i];
  }
}

static void depend_object(void) {
  omp_depend_t object;
#pragma omp depobj(object) depend(inout: a[0])
#pragma omp target nowait depend(depobj: object)
  for (int i = 0; i < N; i++) a[i] = i;
#pragma omp taskwait depend(in: a[0])
  fetch();
}

// Mended, the upload is there, and the host refills its buffer while the kernel waits to start.
static void refilled(void) {
  for (int step = 1; step <= 8; step++) {
    a[N / 2] = step;
    if (mended) {
#pragma omp target update to(a[0:N])
    }
#pragma omp target nowait
    b[N / 2] += a[N / 2];
    if (mended) a[N / 2] = -1;
#pragma omp taskwait
  }
}

// The third task comes after both kernels. A wait for one of those is no wait for the other.
static void joined_later(void) {
  int first, second;
#pragma omp target nowait depend(out: first) // CAUSE joined_later.
  for (int i = 0; i < N; i++) a[i] = i;
#pragma omp target nowait depend(out: second)
  for (int i = 0; i < N; i++) b[i] = i;
#pragma omp target nowait depend(in: second) depend(in: first)
  {}
#pragma omp taskwait depend(in: second)
  wait_if_mended();
#pragma omp target update from(a[0:N]) // AT joined_later.
}

static void read_by_the_host(void) {
#pragma omp target nowait depend(out: a[0])
  for (int i = 0; i < N; i++) a[i] = i;
#pragma omp target update from(a[0:N]) nowait depend(inout: a[0]) // CAUSE read_by_the_host.
  if (mended) {
#pragma omp taskwait depend(in: a[0])
  }
  seen = a[N / 2]; // AT read_by_the_host.
}

static void result_read(void) {
  double *out = calloc(N, sizeof *out);
#pragma omp target nowait map(from: out[0:N]) // CAUSE result_read.
  for (int i = 0; i < N; i++) out[i] = i;
  wait_if_mended();
  seen = out[N / 2]; // AT result_read.
}

static void sum_read(void) {
  double sum = 0;
#pragma omp target nowait map(tofrom: sum) // CAUSE sum_read.
  for (int i = 0; i < N; i++) sum += a[i] + 1;
  wait_if_mended();
  seen = sum; // AT sum_read.
#pragma omp taskwait
}

static void input_overwritten(void) {
  double *in = calloc(N, sizeof *in);
#pragma omp target nowait map(to: in[0:N]) // CAUSE input_overwritten.
  for (int i = 0; i < N; i++) a[i] = in[i];
  seen = in[0];
  wait_if_mended();
  in[N / 2] = 1; // AT input_overwritten.
}

static void read_in_a_host_task(void) {
#pragma omp parallel num_threads(2)
#pragma omp single
  for (int step = 0; step < 4; step++) {
#pragma omp target map(always, tofrom: a[0:N]) nowait depend(inout: a[0])
    for (int i = 0; i < N; i++) a[i] += 1;
#pragma omp task depend(inout: a[0])
    seen = a[N / 2]++;
  }
}

// With a task of the host's about, LLVM's tasks run when they like under --deep too.
static void refilled_late(void) {
#pragma omp task
  seen = 1;
  refilled();
}

static void two_chains(void) {
  for (int step = 0; step < 3; step++) {
#pragma omp target nowait depend(inout: b[0])
    for (int i = 0; i < N; i++) b[i] += 1;
#pragma omp target nowait depend(inout: a[0]) // CAUSE two_chains.
    for (int i = 0; i < N; i++) a[i] += 1;
    wait_if_mended();
#pragma omp target update from(a[0:N]) // AT two_chains.
  }
#pragma omp target update from(b[0:N])
}

int main(int argc, char **argv) {
  int known = 0;
  a = calloc(N, sizeof *a), b = calloc(N, sizeof *b);
#pragma omp target enter data map(to: a[0:N], b[0:N])
  SCENARIO(no_taskwait);
  SCENARIO(wrong_dependence);
  SCENARIO(host_loop_between);
  SCENARIO(copied_in_a_task);
  SCENARIO(taskgroup);
  SCENARIO(barrier);
  SCENARIO(region_end);
  SCENARIO(through_a_host_task);
  SCENARIO(shared_input);
  SCENARIO(depend_object);
  SCENARIO(refilled);
  SCENARIO(refilled_late);
  SCENARIO(joined_later);
  SCENARIO(two_chains);
  SCENARIO(read_by_the_host);
  SCENARIO(result_read);
  SCENARIO(sum_read);
  SCENARIO(input_overwritten);
  SCENARIO(read_in_a_host_task);
#pragma omp taskwait
  return !known;
}
