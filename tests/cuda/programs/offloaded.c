// OpenACC on a GPU, or on the driver's double, which runs only serial regions. The first argument names a function;
// `NAME: cause` marks the cause of its finding, and one without that mark is correct.
#include <openacc.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { N = 1000 };
static double *in, *out;
static volatile double sink;

struct field {
  int size;
  double *values;
};

void member_not_attached(void) {
  struct field field = {N, in};
#pragma acc serial copyin(field)  // member_not_attached: cause
  field.values[0] = 1;
}

void device_address_on_host(void) {
  double *copy = acc_copyin(in, N * sizeof *in);  // device_address_on_host: cause
  sink = copy[3];
}

void result_not_fetched(void) {
#pragma acc data copy(out[0:N])
  {
#pragma acc serial present(out[0:N])  // result_not_fetched: cause
    for (int i = 0; i < N; i++) out[i] = i;
    sink = out[N / 2];
  }
}

void result_never_copied_back(void) {
#pragma acc serial copyin(out[0:N])  // result_never_copied_back: cause
  for (int i = 0; i < N; i++) out[i] = i;
  sink = out[N / 2];
}

void flag_raised_late(void) {
  int *flag = calloc(1, sizeof *flag);
  for (int step = 0; step < 25; step++) {
#pragma acc serial copyin(flag[0:1])  // flag_raised_late: cause
    if (step == 20) flag[0] = 1;
    sink = flag[0];
  }
}

void growing_sections(void) {
  for (int n = 30; n < 60; n++) {
    double *part = malloc(n * sizeof *part);
#pragma acc serial copyout(part[0:n])
    for (int i = 0; i < n; i++) part[i] = i;
    sink = part[n - 1];
    free(part);
  }
}

void change_not_sent(void) {
#pragma acc enter data copyin(in[0:N])  // change_not_sent: cause
  in[7] = 100;
#pragma acc serial present(in[0:N]) copyout(out[0:N])
  for (int i = 0; i < N; i++) out[i] = 2 * in[i];
}

void upload_for_download(void) {
#pragma acc enter data copyin(out[0:N])
#pragma acc serial present(out[0:N])
  for (int i = 0; i < N; i++) out[i] = i + 1;
#pragma acc update device(out[0:N])  // upload_for_download: cause
  sink = out[N / 2];
}

void download_for_upload(void) {
#pragma acc enter data copyin(in[0:N])
  in[N / 2] = 100;
#pragma acc update self(in[0:N])  // download_for_upload: cause
#pragma acc serial present(in[0:N]) copyout(out[0:N])
  for (int i = 0; i < N; i++) out[i] = 2 * in[i];
}

void region_undoes_change(void) {
#pragma acc data copy(in[0:N])  // region_undoes_change: cause
  in[N / 2] = 100;
  sink = in[N / 2];
}

static double factors[2];
#pragma acc declare copyin(factors)

static void scale(void) {
#pragma acc serial copyin(in[0:N]) copyout(out[0:N])  // global_not_sent: cause
  for (int i = 0; i < N; i++) out[i] = factors[1] * in[i];
}

void global_not_sent(void) {
  factors[1] = 2;
  scale();
}

void global_sent(void) {
  scale();
  factors[1] = 2;
#pragma acc update device(factors[0:2])
  scale();
  if (out[0] != 2) exit(3);
}

static void fetch_and_read(int waits) {
#pragma acc data copyin(out[0:N])
  for (int step = 0; step < 3; step++) {
#pragma acc serial present(out[0:N]) async(1)
    for (int i = 0; i < N; i++) out[i] = i + step;
#pragma acc update self(out[0:N]) async(1)  // read_before_wait: cause
    if (waits) acc_wait(1);
    sink = out[N / 2];
#pragma acc wait
  }
}

void read_before_wait(void) { fetch_and_read(0); }
void read_after_wait(void) { fetch_and_read(1); }

void input_only_created(void) {
#pragma acc serial create(in[0:N]) copyout(out[0:N])  // input_only_created: cause
  for (int i = 0; i < N; i++) out[i] = 2 * in[i];
}

void counts_only_copied_out(void) {
  int *counts = calloc(N, sizeof *counts);
#pragma acc serial copyout(counts[0:N])  // counts_only_copied_out: cause
  for (int i = 0; i < N; i++) counts[i] += 1;
  sink = counts[10];
}

void read_past_section(void) {
#pragma acc serial copyin(in[0:N - 1]) copyout(out[0:N - 1])  // read_past_section: cause
  for (int i = 0; i < N - 1; i++) out[i] = in[i + 1] - in[i];
}

// The next block is large enough to lie where the last row would.
void read_far_past_section(void) {
  enum { ROWS = 64 };
  double *matrix = calloc(ROWS * N, sizeof *matrix), *other = calloc(ROWS * N, sizeof *other);
  acc_copyin(matrix, N * sizeof *matrix);  // read_far_past_section: cause
  acc_copyin(other, ROWS * N * sizeof *other);
#pragma acc serial present(matrix[0:N]) copyout(out[0:N])
  for (int i = 0; i < N; i++) out[i] = matrix[(ROWS - 1) * N + i];
}

void write_past_section(void) {
#pragma acc serial copyin(in[0:N]) copyout(out[0:N - 1])  // write_past_section: cause
  for (int i = 0; i < N; i++) out[i] = 2 * in[i];
}

// Such data is as small as a scalar. The index is wrong from the given step on.
static void use_short_arrays(int first_bad_step, int bad_index) {
  static float table[1000];
  for (int step = 0; step < 100; step++) {
    int index = step < first_bad_step ? 1 : bad_index, total = 0;
#pragma acc serial copyin(table[0:2], index) copy(total)  // far_past_short_section: cause, // late_past_short_section: cause
    total += table[index] > 0;
  }
}

void far_past_short_section(void) { use_short_arrays(0, 500); }
void late_past_short_section(void) { use_short_arrays(90, 2); }
void short_section(void) { use_short_arrays(100, 0); }

// The host fills one half while a kernel works on the other.
void pipeline(void) {
#pragma acc data copyin(in[0:N]) copyout(out[0:N])
  for (int start = 0; start < N; start += N / 2) {
#pragma acc update device(in[start:N / 2])
    if (!start) in[N - 1] = 5;
#pragma acc serial present(in[0:N], out[0:N])
    for (int i = start; i < start + N / 2; i++) out[i] = 2 * in[i];
  }
  if (out[N - 1] != 10) exit(3);
}

// A system call overwrites the host's stale copy, whose new values are then its own.
void host_copy_reused(void) {
  int ends[2];
#pragma acc enter data create(out[0:N])
#pragma acc serial present(out[0:N])
  for (int i = 0; i < N; i++) out[i] = 5;
  if (pipe(ends) || write(ends[1], in, N * sizeof *in) < 0 || read(ends[0], out, N * sizeof *out) < 0) exit(3);
  if (out[9] != 1) exit(3);
#pragma acc exit data copyout(out[0:N])
  if (out[9] != 5) exit(3);
}

// Its edges are never written, and are copied along on the device.
void scratch_array(void) {
  double *scratch = calloc(N, sizeof *scratch), *spare = calloc(N, sizeof *spare);
#pragma acc serial copyin(in[0:N]) create(scratch[0:N], spare[0:N]) copyout(out[1:N - 2])
  {
    for (int i = 1; i < N - 1; i++) scratch[i] = 3 * in[i];
    for (int i = 0; i < N; i++) ((volatile double *)spare)[i] = scratch[i];
    for (int i = 1; i < N - 1; i++) out[i] = spare[i] + 1;
  }
  if (out[1] != 4 || scratch[1] != 0) exit(3);
}

// The kernel writes an array that none of its clauses names.
void written_through_member(void) {
  struct field field = {N, in};
#pragma acc enter data copyin(field, field.values[0:N])
#pragma acc serial present(field)
  for (int i = 0; i < N; i++) field.values[i] = 4;
#pragma acc serial present(in[0:N]) copyout(out[0:N])
  for (int i = 0; i < N; i++) out[i] = 2 * in[i];
#pragma acc update self(in[0:N]) async(1)
#pragma acc wait
  if (out[1] != 8 || in[1] != 4 || field.values != in) exit(3);
}

enum { STEPS = 3000, LATE = 2500, HALO = 8 };

// Long enough for most launches to go unchecked. An update is left out in the step that is given for it.
static void exchange(int no_upload, int no_download) {
#pragma acc data copyin(in[0:HALO]) copy(out[0:N])
  for (int step = 0; step < STEPS; step++) {
    for (int i = 0; i < HALO; i++) in[i] = step;
#pragma acc update device(in[0:HALO]) if (step != no_upload)  // upload_skipped_late: cause
#pragma acc serial present(in[0:HALO], out[0:N])              // download_skipped_late: cause
    for (int i = 0; i < HALO; i++) out[i] = in[i] + 1;
#pragma acc update self(out[0:HALO]) if (step != no_download)
    sink = out[1];
  }
}

void halo_exchange(void) { exchange(-1, -1); }
void upload_skipped_late(void) { exchange(LATE, -1); }
void download_skipped_late(void) { exchange(-1, LATE); }

void stale_read_then_abort(void) {
#pragma acc enter data copyin(out[0:N])
#pragma acc serial present(out[0:N])  // stale_read_then_abort: cause
  for (int i = 0; i < N; i++) out[i] = i;
  if (out[7] != 7) abort();
}

void host_change_overwritten(void) {
#pragma acc data copy(in[0:HALO], out[0:HALO])
  for (int step = 0; step < STEPS; step++) {
    for (int i = 0; i < HALO; i++) in[i] = -step;
#pragma acc serial present(in[0:HALO])
    for (int i = 0; i < HALO; i++) in[i] = step;
#pragma acc serial present(in[0:HALO], out[0:HALO])
    for (int i = 0; i < HALO; i++) out[i] = in[i];
  }
}

// A launch that is like all before it writes arrays that they did not, one of which the host has changed.
void written_only_late(void) {
  double *fresh = malloc(HALO * sizeof *fresh), *count = calloc(1, sizeof *count);
#pragma acc data create(fresh[0:HALO]) copy(in[0:HALO], out[0:HALO], count[0:1])
  {
    in[0] = 50;
    for (int step = 0; step < STEPS; step++) {
#pragma acc serial present(fresh[0:HALO], in[0:HALO], count[0:1])
      if (++*count == LATE)
        for (int i = 0; i < HALO; i++) fresh[i] = in[i] = 2;
    }
    in[HALO - 1] = 60;
#pragma acc serial present(fresh[0:HALO], in[0:HALO], out[0:HALO])
    for (int i = 0; i < HALO - 1; i++) out[i] = fresh[i] + in[i];
  }
  if (out[0] != 4) exit(3);
}

// libgomp hears of the fault when it asks about a block that it is going to free.
void fault_in_queue(void) {
  volatile long far = 9000000;
  long index = far;
#pragma acc enter data copyin(in[0:N])  // fault_in_queue: cause
#pragma acc serial present(in[0:N]) async(1)
  in[index] = 1;
#pragma acc wait
}

#define SCENARIO(function) \
  if (!strcmp(arguments[1], #function)) return function(), 0

int main(int count, char **arguments) {
  in = malloc(N * sizeof *in);
  out = calloc(N, sizeof *out);
  for (int i = 0; i < N; i++) in[i] = 1;
  if (acc_get_device_type() != acc_device_nvidia) return 3;
  SCENARIO(member_not_attached);
  SCENARIO(device_address_on_host);
  SCENARIO(result_not_fetched);
  SCENARIO(result_never_copied_back);
  SCENARIO(change_not_sent);
  SCENARIO(global_not_sent);
  SCENARIO(global_sent);
  SCENARIO(read_before_wait);
  SCENARIO(read_after_wait);
  SCENARIO(input_only_created);
  SCENARIO(counts_only_copied_out);
  SCENARIO(read_past_section);
  SCENARIO(read_far_past_section);
  SCENARIO(write_past_section);
  SCENARIO(upload_for_download);
  SCENARIO(download_for_upload);
  SCENARIO(region_undoes_change);
  SCENARIO(far_past_short_section);
  SCENARIO(late_past_short_section);
  SCENARIO(short_section);
  SCENARIO(pipeline);
  SCENARIO(host_copy_reused);
  SCENARIO(scratch_array);
  SCENARIO(written_through_member);
  SCENARIO(halo_exchange);
  SCENARIO(upload_skipped_late);
  SCENARIO(download_skipped_late);
  SCENARIO(stale_read_then_abort);
  SCENARIO(host_change_overwritten);
  SCENARIO(written_only_late);
  SCENARIO(flag_raised_late);
  SCENARIO(growing_sections);
  SCENARIO(fault_in_queue);
  return 2;
}
