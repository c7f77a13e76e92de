#include <openacc.h>

#include "scenario.h"

static double *a, *b;

static void fetched_early(void) {
#pragma acc parallel loop present(a[0:N], b[0:N]) async(1) // CAUSE fetched_early.
  for (int i = 0; i < N; i++) {
    double x = b[i];
    x += 1;
    x *= 2;
    x += 3;
    x *= 4;
    a[i] = x;
  }
#pragma acc update self(b[0:N])
  if (mended) acc_wait(1);
#pragma acc update self(a[0:N]) // AT fetched_early.
}

static void third_queue(void) {
#pragma acc parallel loop present(a[0:N]) async(1) // CAUSE third_queue.
  for (int i = 0; i < N; i++) a[i] = i;
  if (mended) acc_wait_async(1, 3);
#pragma acc update self(a[0:N]) wait(3) async(2) // AT third_queue.
}

static void polled(void) {
#pragma acc update device(a[0:N]) async(1) // CAUSE polled.
  while (!acc_async_test(mended ? 1 : 2)) {}
#pragma acc parallel loop present(a[0:N], b[0:N]) // AT polled.
  for (int i = 0; i < N; i++) b[i] = a[i];
}

static void overwritten_while_fetched(void) {
#pragma acc update self(a[0:N]) async(1) // CAUSE overwritten_while_fetched.
  if (mended) acc_wait_all_async(2);
#pragma acc parallel loop present(a[0:N]) async(2) // AT overwritten_while_fetched.
  for (int i = 0; i < N; i++) a[i] += 1;
}

static void by_address(void) {
  double *on_device = acc_deviceptr(a);
#pragma acc parallel loop present(a[0:N]) async(1) // CAUSE by_address.
  for (int i = 0; i < N; i++) a[i] = i;
  if (mended) acc_wait_all();
  acc_memcpy_from_device(b, on_device, BYTES); // AT by_address.
}

static void freed_while_fetched(void) {
#pragma acc exit data copyout(a[0:N]) async(1) // CAUSE freed_while_fetched.
  if (mended) acc_wait(1);
  free(a); // AT freed_while_fetched.
  a = NULL;
}

static void waited_too_soon(void) {
#pragma acc update device(a[0:N]) async(1)
#pragma acc wait(1)
#pragma acc parallel loop present(a[0:N]) async(1) // CAUSE waited_too_soon.
  for (int i = 0; i < N; i++) a[i] *= 2;
  if (mended) acc_wait(1);
#pragma acc update self(a[0:N]) // AT waited_too_soon.
}

static void double_buffered(void) {
  for (int step = 0; step < 8; step++) {
    double *buffer = step % 2 ? a : b;
#pragma acc wait(step % 2)
#pragma acc update device(buffer[0:N]) async(step % 2)
#pragma acc parallel loop present(buffer[0:N]) async(step % 2)
    for (int i = 0; i < N; i++) buffer[i] += 1;
#pragma acc update self(buffer[0:N]) async(step % 2)
  }
}

static void two_readers(void) {
  for (int queue = 0; queue < 2; queue++) {
    double *out = calloc(N, sizeof *out);
#pragma acc parallel loop present(a[0:N]) copyout(out[0:N]) async(queue)
    for (int i = 0; i < N; i++) out[i] = a[i];
  }
}

static void disjoint_halves(void) {
  for (int first = 0; first < N; first += N / 2) {
#pragma acc parallel loop present(a[first:N / 2]) async(first)
    for (int i = first; i < first + N / 2; i++) a[i] = i;
#pragma acc update self(a[first:N / 2]) async(first)
  }
}

static void halo_beside_interior(void) {
#pragma acc parallel loop present(a[0:N]) async(1)
  for (int i = 8; i < N; i++) a[i] = i;
#pragma acc update device(a[0:8]) async(2)
}

#pragma acc routine seq
static void visit(double *values, int i) { (void)values[i]; }

static void written_in_a_routine(void) {
#pragma acc parallel loop present(a[0:N]) async(1)
  for (int i = 0; i < N; i++) visit(a, i);
#pragma acc update self(a[0:N])
}

static void read_by_the_host(void) {
#pragma acc update self(a[0:N]) async(1) // CAUSE read_by_the_host.
  if (mended) acc_wait_async(1, 2), acc_wait(2);
  b[0] = a[N / 2]; // AT read_by_the_host.
}

static void written_by_the_host(void) {
#pragma acc update device(a[0:N]) async(1) // CAUSE written_by_the_host.
  b[0] = a[0];
  if (mended) acc_wait(1);
  a[N / 2] = 1; // AT written_by_the_host.
}

static void scalar_advanced(void) {
  int level = 1;
#pragma acc serial present(a[0:N]) copy(level) async(1) // CAUSE scalar_advanced.
  a[level] = 1;
  if (mended) acc_wait(1);
  *(volatile int *)&level += 4; // AT scalar_advanced.
#pragma acc wait
}

#pragma acc routine seq
static void set(double *values, int i) { values[i] = i + 1; }

static void halo_written(void) {
  int first = mended ? 8 : 7;
#pragma acc parallel loop present(a[0:N]) async(1) // CAUSE halo_written.
  for (int i = first; i < N; i++) set(a, i);
#pragma acc update self(a[0:8]) // AT halo_written.
}

static void halves_overlap(void) {
  int middle = mended ? N / 2 : N / 2 - 1;
#pragma acc parallel loop present(a[0:N]) async(1) // CAUSE halves_overlap.
  for (int i = 0; i < N / 2; i++) a[i] = 1;
#pragma acc parallel loop present(a[0:N]) async(2) // AT halves_overlap.
  for (int i = middle; i < N; i++) a[i] = 2;
}

#pragma acc routine seq
static double around(const double *values, int i) { return values[i - 1] + values[i + 1]; }

static void stencil_reads_too_far(void) {
  int first = mended ? N / 2 + 1 : N / 2;
#pragma acc parallel loop present(a[0:N]) async(1) // CAUSE stencil_reads_too_far.
  for (int i = 1; i < N / 2; i++) set(a, i);
#pragma acc parallel loop present(a[0:N], b[0:N]) async(2) // AT stencil_reads_too_far.
  for (int i = first; i < N - 1; i++) b[i] = around(a, i);
}

static void added_atomically(void) {
  for (int queue = 1; queue <= 2; queue++) {
#pragma acc parallel loop present(a[0:N], b[0:N]) async(queue)
    for (int i = 0; i < N; i++) {
#pragma acc atomic update
      a[i % 64] += b[i] + 1 / 7.0;
    }
  }
}

static void halo_read(void) {
  int first = mended ? 8 : 7;
#pragma acc update device(a[0:8]) async(1) // CAUSE halo_read.
#pragma acc parallel loop present(a[0:N], b[0:N]) async(2) // AT halo_read.
  for (int i = first; i < N; i++) b[i] = a[i];
}

static void summed_then_unmapped(void) {
  double sum = 0;
#pragma acc parallel loop present(a[0:N]) async(1) // CAUSE summed_then_unmapped.
  for (int i = 1; i < N - 1; i++) a[i] = i / 7.0;
#pragma acc parallel loop present(b[0:N]) async(1)
  for (int i = 1; i < N - 1; i++) b[i] = i / 7.0;
  if (mended) acc_wait(1);
#pragma acc parallel loop present(a[0:N]) reduction(+ : sum) // AT summed_then_unmapped.
  for (int i = 1; i < N - 1; i++) sum += a[i];
#pragma acc exit data delete(b[0:N])
}

static void fill_half(int half) {
  int first = 1 + half * (N / 2 - 1);
#pragma acc parallel loop present(a[0:N]) async(half) // CAUSE halves_swap.
  for (int i = first; i < first + N / 2 - 1; i++) a[i] = i / 7.0;
}

static void smooth_half(int half) {
  int first = 1 + half * (N / 2 - 1);
#pragma acc parallel loop present(a[0:N], b[0:N]) async(half) // AT halves_swap.
  for (int i = first; i < first + N / 2 - 1; i++) b[i] = around(a, i);
}

static void halves_swap(void) {
  fill_half(0);
  fill_half(1);
  if (mended) acc_wait_all();
  smooth_half(0); // WAIT halves_swap.
  smooth_half(1);
}

__attribute__((noinline)) static void scale(double *values, int count, double factor) {
#pragma acc kernels present(values[0:N]) async(1)
  for (int i = 0; i < count; i++) values[i] *= factor;
}

static void scalars_of_returned_calls(void) {
  for (int step = 0; step < 3; step++) scale(step % 2 ? a : b, N - step, step);
}

// GCC 12 maps a scalar that is declared inside a data region, and stores it on the line of each directive.
static void offset_in_a_region(void) {
  double *values = a;
#pragma acc data present(values[0:N])
  {
    for (int part = 0; part < 4; part++) {
      int offset = part * (N / 4);
#pragma acc update device(values[offset:N / 4]) async(part)
#pragma acc parallel loop present(values[offset:N / 4]) async(part)
      for (int i = offset; i < offset + N / 4; i++) values[i] += 1;
    }
#pragma acc wait
  }
}

static void late_diagnosis(void) {
  for (int step = 1; step <= 100; step++) {
#pragma acc parallel loop present(a[0:N]) async(1) // CAUSE late_diagnosis.
    for (int i = 0; i < N; i++) a[i] = a[i] * 0.99 + 0.3;
    if (step % 20 == 0) {
      if (mended) acc_wait_async(1, 2);
#pragma acc parallel loop present(a[0:N], b[0:N]) async(2) // AT late_diagnosis.
      for (int i = 0; i < N; i++) b[i] += a[i];
    }
#pragma acc wait
  }
}

static void skipped_once(void) {
  for (int step = 1; step <= 60; step++) {
#pragma acc parallel loop present(a[0:N]) async(1) // CAUSE skipped_once.
    for (int i = 8; i < N - 8; i++) a[i] = a[i] * 0.99 + 0.3;
    if (mended || step != 50) acc_wait_async(1, 2);
#pragma acc parallel loop present(a[0:N], b[0:N]) async(2) // AT skipped_once.
    for (int i = 1; i < N - 1; i++) b[i] = around(a, i);
#pragma acc wait
  }
}

static void beside_the_rest(int first) {
#pragma acc parallel loop present(a[0:N]) async(1)
  for (int i = first; i < N; i++) a[i] = a[i] * 0.99 + 0.3;
#pragma acc update self(a[0:first]) async(2)
#pragma acc wait
}

static void steady_range(void) {
  for (int step = 1; step <= 40; step++) beside_the_rest(8);
}

static void shrinking_range(void) {
  for (int step = 1; step <= 40; step++) beside_the_rest(step);
}

static void range_changes_late(void) {
  for (int step = 1; step <= 30; step++) beside_the_rest(8 + step / 20);
}

static void two_waits_missing(void) {
  for (int step = 0; step < 4; step++) {
    if (step != 2) acc_wait(1);
#pragma acc update self(a[0:N])
#pragma acc parallel loop present(a[0:N]) async(1)
    for (int i = 0; i < N; i++) a[i] += 1;
  }
#pragma acc exit data copyout(a[0:N])
}

static void second_reader_comes_late(void) {
  for (int step = 0; step < 4; step++) {
    int queue = step % 2;
#pragma acc parallel loop present(a[0:N]) async(queue) // CAUSE second_reader_comes_late.
    for (int i = 0; i < N; i++) a[i] += 1;
    if (mended) acc_wait(queue);
#pragma acc update self(a[0:N]) // AT second_reader_comes_late.
    if (step == 3) acc_update_self(a, BYTES);
#pragma acc wait
  }
}

static void many_pieces(void) {
  for (int i = 0; i < 2000; i++) acc_update_device_async(a + i, sizeof *a, 1);
  if (mended) acc_wait_async(1, 2);
#pragma acc parallel loop present(a[0:N], b[0:N]) async(2)
  for (int i = 2000; i < N; i++) b[i] = a[i];
}

static void counter_in_a_region(void) {
#pragma acc data present(a[0:N])
  for (int step = 0; step < 4; step++) {
#pragma acc parallel loop async(1)
    for (int i = 0; i < N; i++) a[i] += step;
#pragma acc wait(1)
  }
}

static void halo_then_all(void) {
#pragma acc parallel loop present(a[0:N], b[0:N]) async(1) // CAUSE halo_then_all.
  for (int i = 8; i < N; i++) b[i] = a[i];
#pragma acc update device(a[0:8]) async(2)
#pragma acc update device(a[0:N]) async(2) // AT halo_then_all.
}

static void halo_before_interior_after(void) {
#pragma acc update device(a[0:8]) async(2)
#pragma acc parallel loop present(a[0:N], b[0:N]) async(1)
  for (int i = 8; i < N; i++) b[i] = a[i];
#pragma acc update device(a[8:N - 8]) async(2)
}

int main(int argc, char **argv) {
  int known = 0;
  a = calloc(N, sizeof *a), b = calloc(N, sizeof *b);
#pragma acc enter data copyin(a[0:N], b[0:N])
  SCENARIO(fetched_early);
  SCENARIO(third_queue);
  SCENARIO(polled);
  SCENARIO(overwritten_while_fetched);
  SCENARIO(by_address);
  SCENARIO(freed_while_fetched);
  SCENARIO(waited_too_soon);
  SCENARIO(double_buffered);
  SCENARIO(two_readers);
  SCENARIO(disjoint_halves);
  SCENARIO(halo_beside_interior);
  SCENARIO(written_in_a_routine);
  SCENARIO(read_by_the_host);
  SCENARIO(written_by_the_host);
  SCENARIO(scalar_advanced);
  SCENARIO(halo_written);
  SCENARIO(halves_overlap);
  SCENARIO(stencil_reads_too_far);
  SCENARIO(added_atomically);
  SCENARIO(halo_read);
  SCENARIO(summed_then_unmapped);
  SCENARIO(halves_swap);
  SCENARIO(scalars_of_returned_calls);
  SCENARIO(offset_in_a_region);
  SCENARIO(counter_in_a_region);
  SCENARIO(halo_then_all);
  SCENARIO(halo_before_interior_after);
  SCENARIO(late_diagnosis);
  SCENARIO(skipped_once);
  SCENARIO(steady_range);
  SCENARIO(shrinking_range);
  SCENARIO(range_changes_late);
  SCENARIO(two_waits_missing);
  SCENARIO(second_reader_comes_late);
  SCENARIO(many_pieces);
#pragma acc wait
  return !known;
}
