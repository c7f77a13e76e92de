// Faults with more than one possible reason. `NAME: cause` marks the line of a finding's cause.
#include "scenarios.h"

struct Fields {
  double *density, *energy, *pressure;
};

__global__ void clear(Fields *fields, int which, long index) {
  (which == 0 ? fields->density : which == 1 ? fields->energy : fields->pressure)[index] = 0;
}
__global__ void total(const double *values, long index, double *sum) { *sum = values[index]; }
__global__ void store(double *values, long index) { values[index] = 1; }

static Fields *upload(Fields fields) {
  Fields *on_device;
  cudaMalloc(&on_device, sizeof fields);
  cudaMemcpy(on_device, &fields, sizeof fields, cudaMemcpyHostToDevice);  // upload: cause
  return on_device;
}

static double *on_host(size_t count) { return (double *)calloc(count, sizeof(double)); }

static double *on_device(size_t count) {
  double *values;
  cudaMalloc(&values, count * sizeof(double));
  return values;
}

void pages_of_their_own() {
  double *density = on_host(9000), *energy = on_host(9000), *pressure = on_host(9000);
  clear<<<1, 1>>>(upload({density, energy, pressure}), 1, 4500);
}

void two_on_one_page() {
  double *page = (double *)aligned_alloc(4096, 4096), *far = on_host(1 << 20);
  clear<<<1, 1>>>(upload({far, page, page + 256}), 2, 0);
}

void static_arrays() {
  static double density[9000], energy[9000], pressure[9000];
  clear<<<1, 1>>>(upload({density, energy, pressure}), 2, 4500);
}

void wild_index_beside_host_pointer() {
  Fields *fields = upload({on_device(100), on_host(8), nullptr});
  clear<<<1, 1>>>(fields, 0, -(1L << 33));  // wild_index_beside_host_pointer: cause
}

void null_member_beside_host_pointer() {
  Fields *fields = upload({on_device(100), on_host(8), nullptr});
  clear<<<1, 1>>>(fields, 2, 3);  // null_member_beside_host_pointer: cause
}

// A GPU hands out addresses downwards, and faults only where nothing is mapped.
void overrun() {
  double *above = on_device(8 << 20), *values;
  cudaMalloc(&values, 64 << 20);  // overrun: cause
  cudaFree(above);
  store<<<1, 1>>>(values, 8 << 20);
}

void overrun_by_earlier_kernel() {
  double *values = on_device(100);
  store<<<1, 1>>>(values, 8 << 20);
  total<<<1, 1>>>(values, 0, values);
}

void host_memory_by_earlier_kernel() {
  double *values = on_device(100);
  store<<<1, 1>>>(values, ((long)on_host(9000) - (long)values) / 8 + 4500);
  total<<<1, 1>>>(values, 0, values);
}

void one_host_argument() {
  double *values = on_host(9000), *sum = on_device(1);
  total<<<1, 1>>>(values, 8000, sum);  // one_host_argument: cause
}

void never_awaited() {
  double *values = on_host(9000);
  store<<<1, 1>>>(values, 4500);  // never_awaited: cause
  exit(0);
}

void awaited_by_copy() {
  double *values = on_device(1), result;
  store<<<1, 1>>>(values, 0);
  exit(cudaMemcpy(&result, values, sizeof result, cudaMemcpyDeviceToHost));
}

void awaited_by_free() {
  double *values = on_device(1);
  store<<<1, 1>>>(values, 0);
  exit(cudaFree(values));
}

void awaited_through_other_stream() {
  cudaStream_t first, second;
  cudaEvent_t stored;
  cudaStreamCreate(&first), cudaStreamCreate(&second), cudaEventCreate(&stored);
  store<<<1, 1, 0, first>>>(on_device(1), 0);
  cudaEventRecord(stored, first);
  cudaStreamWaitEvent(second, stored);
  exit(cudaStreamSynchronize(second));
}

void never_started() {
  store<<<1, 4096>>>(on_device(1), 0);
  exit(0);
}

// `malloc` maps a large block by itself, and the kernel gives it the addresses that were last unmapped.
void heap_where_pinned_memory_was() {
  char *pinned;
  cudaMallocHost(&pinned, 1 << 20);
  cudaFreeHost(pinned);
  double *values = (double *)malloc((1 << 20) - 4096);
  REQUIRE((size_t)((char *)values - pinned) < 1 << 20);
  store<<<1, 1>>>(values, 0);  // heap_where_pinned_memory_was: cause
}

void host_array_from_one() {
  double *values = on_host(9000), *shifted = values - 1;
  store<<<1, 1>>>(shifted, 4500);  // host_array_from_one: cause
}

int main(int, char **arguments) {
  const Scenario scenarios[] = {
      SCENARIO(pages_of_their_own),
      SCENARIO(two_on_one_page),
      SCENARIO(static_arrays),
      SCENARIO(wild_index_beside_host_pointer),
      SCENARIO(null_member_beside_host_pointer),
      SCENARIO(overrun),
      SCENARIO(overrun_by_earlier_kernel),
      SCENARIO(host_memory_by_earlier_kernel),
      SCENARIO(one_host_argument),
      SCENARIO(never_awaited),
      SCENARIO(awaited_by_copy),
      SCENARIO(awaited_by_free),
      SCENARIO(awaited_through_other_stream),
      SCENARIO(never_started),
      SCENARIO(heap_where_pinned_memory_was),
      SCENARIO(host_array_from_one),
  };
  return run_named(scenarios, arguments[1]);
}
