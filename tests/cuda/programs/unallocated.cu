// Correct kernels that use memory which is in no allocation. With -DHEAP, one of them calls `malloc`.
#include <cooperative_groups.h>

#include <cassert>

#include "scenarios.h"

struct Weights {
  int values[64];
};

struct Shape {
  __device__ virtual int corners() { return 0; }
};

struct Square : Shape {
  __device__ int corners() override { return 4; }
};

__constant__ int constants[8] = {1, 2, 3};

// The compiler must not see which kind of memory these are given.
__device__ __noinline__ int element(const int *values, int index) { return values[index]; }
__device__ __noinline__ int corners(Shape *shape) { return shape->corners(); }

__global__ void use_all(int *total, int one, const __grid_constant__ Weights weights) {
  static const int table[] = {1, 2, 3, 4};
  Shape shape;
  Square square;
  *total = element(constants, one) + element(table, one) + element(weights.values, one) + corners(one ? &square : &shape);
  *total += "text"[one] + (sin(1e22 * one) > 2);
#ifdef HEAP
  int *block = (int *)malloc(4096);
  block[one] = 1;
  *total *= element(block, one);
  free(block);
#endif
  cooperative_groups::this_grid().sync();
  assert(*total);
  printf("%d\n", *total);
}

void all_kinds() {
  int *total, one = 1, result;
  Weights weights = {{0, 10}};
  void *arguments[] = {&total, &one, &weights};
  cudaMalloc(&total, sizeof *total);
  for (int step = 0; step < 20; step++) REQUIRE(!cudaLaunchCooperativeKernel((void *)use_all, 1, 1, arguments));
  cudaMemcpy(&result, total, sizeof result, cudaMemcpyDeviceToHost);
  REQUIRE(result == 18 + 'e');
}

__global__ void store(int *value) { *value = 1; }

// The block is gone by the time that the kernel is known to have ended.
void block_of_graph() {
  cudaStream_t stream;
  cudaGraph_t graph;
  cudaGraphExec_t executable;
  int *value;
  cudaStreamCreate(&stream);
  cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
  cudaMallocAsync(&value, sizeof *value, stream);
  cudaStreamEndCapture(stream, &graph);
  REQUIRE(!cudaGraphInstantiate(&executable, graph));
  for (int step = 0; step < 3; step++) {
    REQUIRE(!cudaGraphLaunch(executable, stream));
    store<<<1, 1, 0, stream>>>(value);
    REQUIRE(!cudaFreeAsync(value, stream));
  }
}

int main(int, char **arguments) {
  const Scenario scenarios[] = {SCENARIO(all_kinds), SCENARIO(block_of_graph)};
  return run_named(scenarios, arguments[1]);
}
