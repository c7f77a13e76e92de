// One defect per function. `NAME: at` and `NAME: cause` mark the lines of its finding.
#include "scenarios.h"

struct Matrix {
  int rows;
  float *values;
  int *columns;
};

__device__ Matrix current;

__global__ void fill(float *x) { x[threadIdx.x] = 1; }
__global__ void scale(Matrix *m) { m->values[threadIdx.x] *= m->columns[threadIdx.x]; }
__global__ void scale_copy(Matrix m) { m.values[threadIdx.x] *= m.columns[threadIdx.x]; }
__global__ void scale_current() { current.values[threadIdx.x] *= current.columns[threadIdx.x]; }
__global__ void clear_rows(float **rows) { rows[threadIdx.x][0] = 0; }
__global__ void stray(float *x, long far) { x[far] = 1; }

static Matrix half_on_device() {
  Matrix matrix{8, nullptr, (int *)calloc(8, sizeof(int))};
  cudaMalloc(&matrix.values, 8 * sizeof(float));
  return matrix;
}

void host_argument() {
  float *samples = new float[8];
  fill<<<1, 8>>>(samples);  // host_argument: cause
}

void host_member_by_value() {
  Matrix matrix = half_on_device();
  scale_copy<<<1, 8>>>(matrix);  // host_member_by_value: cause
}

void shallow_copy() {
  Matrix matrix = half_on_device(), *on_device;
  cudaMalloc(&on_device, sizeof matrix);
  cudaMemcpy(on_device, &matrix, sizeof matrix, cudaMemcpyDefault);  // shallow_copy: cause
  scale<<<1, 8>>>(on_device);                                        // shallow_copy: at
}

void shallow_global() {
  Matrix matrix = half_on_device();
  cudaMemcpyToSymbol(current, &matrix, sizeof matrix);  // shallow_global: cause
  scale_current<<<1, 8>>>();                            // shallow_global: at
}

void shallow_managed() {
  Matrix *shared;
  cudaMallocManaged(&shared, sizeof *shared);  // shallow_managed: cause
  *shared = half_on_device();
  scale<<<1, 8>>>(shared);  // shallow_managed: at
}

void shallow_in_graph() {
  Matrix *staged, *on_device;
  cudaMallocHost(&staged, sizeof *staged);
  cudaMalloc(&on_device, sizeof *on_device);
  *staged = half_on_device();
  cudaStream_t stream;
  cudaGraph_t graph;
  cudaGraphExec_t executable;
  cudaStreamCreate(&stream);
  cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
  cudaMemcpyAsync(on_device, staged, sizeof *staged, cudaMemcpyHostToDevice, stream);
  scale<<<1, 8, 0, stream>>>(on_device);
  cudaStreamEndCapture(stream, &graph);
  cudaGraphInstantiate(&executable, graph, 0);
  cudaGraphLaunch(executable, stream);  // shallow_in_graph: cause
}

// The first kernel carries a host pointer too, but was over before the second began.
void after_innocent_kernel() {
  Matrix matrix = half_on_device(), *on_device;
  cudaMalloc(&on_device, sizeof matrix);
  cudaMemcpy(on_device, &matrix, sizeof matrix, cudaMemcpyHostToDevice);
  fill<<<1, 1>>>((float *)on_device);
  cudaDeviceSynchronize();
  stray<<<1, 1>>>(matrix.values, 1L << 36);  // after_innocent_kernel: cause
}

void freed_argument() {
  float *kept, *scratch;
  cudaMalloc(&kept, 32);
  cudaMalloc(&scratch, 32);
  cudaFree(scratch);        // freed_argument: cause
  fill<<<1, 8>>>(scratch);  // freed_argument: at
}

void freed_in_stream() {
  float *kept, *scratch;
  cudaMallocAsync(&kept, 32, 0);
  cudaMallocAsync(&scratch, 32, 0);
  cudaFreeAsync(scratch, 0);  // freed_in_stream: cause
  fill<<<1, 8>>>(scratch);    // freed_in_stream: at
}

void freed_under_graph() {
  float *kept, *scratch;
  cudaMalloc(&kept, 32);
  cudaMalloc(&scratch, 32);
  cudaStream_t stream;
  cudaGraph_t graph;
  cudaGraphExec_t executable;
  cudaStreamCreate(&stream);
  cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
  fill<<<1, 8, 0, stream>>>(scratch);
  cudaStreamEndCapture(stream, &graph);
  cudaGraphInstantiate(&executable, graph, 0);
  cudaFree(scratch);                    // freed_under_graph: cause
  cudaGraphLaunch(executable, stream);  // freed_under_graph: at
}

void freed_pinned_row() {
  float *rows[2], **on_device;
  cudaMalloc(&rows[0], 32);
  cudaMallocHost(&rows[1], 64 << 20);
  cudaMalloc(&on_device, sizeof rows);
  cudaMemcpy(on_device, rows, sizeof rows, cudaMemcpyHostToDevice);
  cudaFreeHost(rows[1]);            // freed_pinned_row: cause
  clear_rows<<<1, 2>>>(on_device);  // freed_pinned_row: at
}

void read_on_host() {
  Matrix *on_device;
  cudaMalloc(&on_device, sizeof *on_device);  // read_on_host: cause
  printf("%d\n", on_device->rows);            // read_on_host: at
}

void other_device() {
  float *samples;
  cudaMalloc(&samples, 32);  // other_device: cause
  cudaSetDevice(1);
  fill<<<1, 8>>>(samples);  // other_device: at
}

void freed_twice() {
  float *samples;
  cudaMalloc(&samples, 32);
  cudaFree(samples);  // freed_twice: cause
  cudaFree(samples);  // freed_twice: at
}

void freed_host_memory() {
  float *samples = new float[8];
  cudaFree(samples);  // freed_host_memory: cause
}

void memory_runs_out() {
  float *small, *history;
  cudaMalloc(&small, 32);
  for (;;) REQUIRE(cudaMalloc(&history, 400 << 20) == cudaSuccess);  // memory_runs_out: cause
}

__global__ void set_first(float *values) { *values = 1; }

void failure_ignored() {
  float *history = nullptr, *small;
  cudaMalloc(&history, 1L << 42);  // failure_ignored: cause
  cudaMalloc(&small, 32);
  set_first<<<1, 1>>>(history);  // failure_ignored: at
}

void failure_ignored_at_once() {
  float *history = nullptr;
  cudaMalloc(&history, 1L << 42);  // failure_ignored_at_once: cause
  set_first<<<1, 1>>>(history);
}

void null_after_failure_handled() {
  float *history, *forgotten = nullptr;
  if (cudaMalloc(&history, 1L << 42) != cudaSuccess) cudaMalloc(&history, 32);
  set_first<<<1, 1>>>(forgotten);  // null_after_failure_handled: cause
}

int main(int, char **arguments) {
  const Scenario scenarios[] = {
      SCENARIO(host_argument),   SCENARIO(host_member_by_value), SCENARIO(shallow_copy),
      SCENARIO(shallow_global),  SCENARIO(shallow_managed),      SCENARIO(shallow_in_graph),
      SCENARIO(freed_argument),  SCENARIO(freed_in_stream),      SCENARIO(after_innocent_kernel),
      SCENARIO(read_on_host),    SCENARIO(freed_under_graph),    SCENARIO(freed_pinned_row),
      SCENARIO(other_device),    SCENARIO(freed_twice),          SCENARIO(freed_host_memory),
      SCENARIO(memory_runs_out), SCENARIO(failure_ignored),      SCENARIO(failure_ignored_at_once),
      SCENARIO(null_after_failure_handled),
  };
  return run_named(scenarios, arguments[1]);
}
