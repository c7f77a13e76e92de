// What `--deep` finds in CUDA kernels. `NAME: cause` marks the cause of a scenario's finding, and `NAME: at` the line
// of the access; one with no mark is correct.
#include <unistd.h>

#include <utility>

#include "scenarios.h"

enum { N = 256 };

struct Particle {
  double position, unused, speed;
};

struct Fields {
  double *density, *energy;
};

__device__ float table[4];

__global__ void sum(const float *values, int count, float *total) {
  float partial = 0;
  for (int i = 0; i < count; i++) partial += values[i];  // half_copied: at, read_past_block: at
  *total = partial;
}

__global__ void fill(float *values, float value) { values[threadIdx.x] = value + table[threadIdx.x % 4]; }

__global__ void store_at(float *values, long index) { values[index] = 1; }

__global__ void copy_one(float *to, const float *from, long index) { *to = from[index]; }

__global__ void clear(Fields *fields, int which) { (which ? fields->energy : fields->density)[threadIdx.x] = 0; }

__global__ void start(Particle *all) { all[threadIdx.x].position = all[threadIdx.x].speed = 1; }

__global__ void move(Particle *to, const Particle *from) { to[threadIdx.x] = from[threadIdx.x]; }

static float *allocate_total() {
  float *total;
  cudaMalloc(&total, sizeof *total);
  return total;
}

void half_copied() {
  float ones[N] = {}, *weights;
  cudaMalloc(&weights, sizeof ones);  // half_copied: cause
  cudaMemcpy(weights, ones, N, cudaMemcpyHostToDevice);
  sum<<<1, 1>>>(weights, N, allocate_total());
  cudaFree(weights);
}

void read_past_block() {
  float *values;
  cudaMalloc(&values, 100 * sizeof *values);  // read_past_block: cause
  cudaMemset(values, 0, 100 * sizeof *values);
  sum<<<1, 1>>>(values, 101, allocate_total());
}

void one_of_two_pointers() {
  Fields fields = {(double *)malloc(512), (double *)malloc(512)}, *copy;
  cudaMalloc(&copy, sizeof fields);
  cudaMemcpy(copy, &fields, sizeof fields, cudaMemcpyHostToDevice);  // one_of_two_pointers: cause
  clear<<<1, 32>>>(copy, 1);
}

// The element is nearer to the start of the next array than to that of its own.
void end_of_first_argument() {
  float *first = (float *)malloc(N * sizeof *first), *second = (float *)malloc(N * sizeof *second);
  if (second < first) std::swap(first, second);
  copy_one<<<1, 1>>>(second, first, N - 1);  // end_of_first_argument: cause
}

void end_of_static_array() {
  static float both[2][N];
  float *first = both[0], *second = both[1];
  copy_one<<<1, 1>>>(second, first, N - 1);
}

void outside_host_array() {
  float *values = (float *)malloc(N * sizeof *values);
  store_at<<<1, 1>>>(values, 16 * N);
}

void freed_member() {
  Fields fields, *copy;
  cudaMalloc(&copy, sizeof fields);
  cudaMalloc(&fields.density, 512);
  cudaMalloc(&fields.energy, 512);
  cudaMemcpy(copy, &fields, sizeof fields, cudaMemcpyHostToDevice);
  cudaFree(fields.energy);  // freed_member: cause
  clear<<<1, 32>>>(copy, 1);
}

void unused_members_are_copied_along() {
  Particle *one, *other;
  cudaMalloc(&one, 32 * sizeof *one);
  cudaMalloc(&other, 32 * sizeof *other);
  start<<<1, 32>>>(one);
  move<<<1, 32>>>(other, one);
}

void managed_and_pinned() {
  float *managed, *pinned;
  cudaMallocManaged(&managed, N * sizeof *managed);
  cudaMallocHost(&pinned, sizeof *pinned);
  fill<<<1, N>>>(managed, 2);
  sum<<<1, 1>>>(managed, N, pinned);
  REQUIRE(!cudaDeviceSynchronize() && *pinned == 2 * N);
}

void indices_from_one() {
  float *old, *values;
  cudaMalloc(&old, N * sizeof *old);
  cudaMalloc(&values, N * sizeof *values);
  cudaFree(old);
  store_at<<<1, 1>>>(values - 1, 1);
}

// Correct only on a GPU that reaches pageable memory.
void no_longer_registered() {
  float *values = (float *)aligned_alloc(4096, 4096);
  cudaHostRegister(values, 4096, cudaHostRegisterDefault);
  cudaHostUnregister(values);  // no_longer_registered: cause
  store_at<<<1, 1>>>(values, 1);
}

// The kernels run both by themselves and in a graph, which must find them patched as they were when it was made.
static float graph_between_launches(int count) {
  float *values, *total = allocate_total(), result;
  cudaStream_t stream;
  cudaGraph_t graph;
  cudaGraphExec_t executable;
  cudaMalloc(&values, 2 * N * sizeof *values);  // unwritten_in_graph: cause
  cudaStreamCreate(&stream);
  fill<<<1, N, 0, stream>>>(values, 1);
  cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
  sum<<<1, 1, 0, stream>>>(values, count, total);
  cudaStreamEndCapture(stream, &graph);
  cudaGraphInstantiate(&executable, graph);
  for (int step = 2; step <= 4; step++) {
    fill<<<1, N, 0, stream>>>(values, step);
    cudaGraphLaunch(executable, stream);
  }
  REQUIRE(!cudaMemcpy(&result, total, sizeof result, cudaMemcpyDeviceToHost));
  return result;
}

void graph() { REQUIRE(graph_between_launches(N) == 4 * N); }

void unwritten_in_graph() { graph_between_launches(2 * N); }

void wild_index() {
  float *values;
  cudaMalloc(&values, N * sizeof *values);
  store_at<<<1, 1>>>(values, 1L << 29);
}

static void store_beyond(long index) {
  float *values;
  cudaMalloc(&values, N * sizeof *values);  // index_past_many_pages: cause, index_into_memory_of_driver: cause
  store_at<<<1, 1>>>(values, index);
}

void index_past_many_pages() { store_beyond(100000); }

void index_into_memory_of_driver() { store_beyond(10000000); }

void index_far_from_all() { store_beyond(100000000); }

void null_after_overrun() {
  index_past_many_pages();
  cudaDeviceSynchronize();
  fill<<<1, 1>>>(nullptr, 1);
}

static void read_beyond_both(long index) {
  float *from, *to;
  cudaMalloc(&from, N * sizeof *from);
  cudaMalloc(&to, N * sizeof *to);
  copy_one<<<1, 1>>>(to, from, index);
}

void leap_that_faults() { read_beyond_both(16 << 20); }

void leap_that_does_not_fault() { read_beyond_both(8 * N); }

void many_launches() {
  float *values;
  cudaMalloc(&values, N * sizeof *values);
  for (int step = 0; step < 30000; step++) fill<<<1, 1>>>(values, 1);
}

void many_launches_and_no_exit_handlers() {
  many_launches();
  _exit(cudaDeviceSynchronize());
}

static void copy_from_freed(int launches) {
  float *values, *total = allocate_total();
  cudaMalloc(&values, N * sizeof *values);
  cudaFree(values);
  for (int step = 0; step < launches; step++) copy_one<<<1, 1>>>(total, values, 0);
}

void freed_argument() { copy_from_freed(1); }

void freed_argument_thrice() { copy_from_freed(3); }

void freed_pinned_argument() {
  float *values;
  // The first launch loads the module, whose variables could take the freed addresses.
  store_at<<<1, 1>>>(allocate_total(), 0);
  cudaMallocHost(&values, N * sizeof *values);
  cudaFreeHost(values);
  store_at<<<1, 1>>>(values, 0);
}

int main(int, char **arguments) {
  const Scenario scenarios[] = {
      SCENARIO(half_copied),
      SCENARIO(read_past_block),
      SCENARIO(one_of_two_pointers),
      SCENARIO(end_of_first_argument),
      SCENARIO(end_of_static_array),
      SCENARIO(outside_host_array),
      SCENARIO(freed_member),
      SCENARIO(unused_members_are_copied_along),
      SCENARIO(managed_and_pinned),
      SCENARIO(indices_from_one),
      SCENARIO(no_longer_registered),
      SCENARIO(graph),
      SCENARIO(unwritten_in_graph),
      SCENARIO(wild_index),
      SCENARIO(null_after_overrun),
      SCENARIO(index_past_many_pages),
      SCENARIO(index_into_memory_of_driver),
      SCENARIO(index_far_from_all),
      SCENARIO(leap_that_faults),
      SCENARIO(leap_that_does_not_fault),
      SCENARIO(many_launches),
      SCENARIO(many_launches_and_no_exit_handlers),
      SCENARIO(freed_argument),
      SCENARIO(freed_argument_thrice),
      SCENARIO(freed_pinned_argument),
  };
  return run_named(scenarios, arguments[1]);
}
