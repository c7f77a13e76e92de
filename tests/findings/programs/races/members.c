// Kernels that name only a structure.
#include <openacc.h>

#include "scenario.h"

typedef struct {
  double *u, *v;
} Grid;

static Grid *new_grids(int count) {
  Grid *grids = calloc(count, sizeof *grids);
#pragma acc enter data copyin(grids[0:count])
  for (Grid *g = grids; g < grids + count; g++) {
    g->u = calloc(N, sizeof(double)), g->v = calloc(N, sizeof(double));
#pragma acc enter data copyin(g->u[0:N], g->v[0:N])
  }
  return grids;
}

static void fetched_early(void) {
  Grid *g = new_grids(1);
#pragma acc parallel loop present(g[0:1]) async(1) // CAUSE fetched_early.
  for (int i = 0; i < N; i++) g->u[i] = i;
  if (mended) acc_wait(1);
#pragma acc update self(g->u[0:N]) // AT fetched_early.
}

static void copied_out_early(void) {
  Grid *g = new_grids(1);
#pragma acc parallel loop present(g[0:1]) async(1) // CAUSE copied_out_early.
  for (int i = 0; i < N; i++) g->v[i] = i;
  if (mended) acc_wait(1);
#pragma acc exit data copyout(g->v[0:N]) // AT copied_out_early.
}

static void overwritten_while_fetched(void) {
  Grid *g = new_grids(1);
#pragma acc update self(g->v[0:N]) async(2) // CAUSE overwritten_while_fetched.
  if (mended) acc_wait(2);
#pragma acc parallel loop present(g[0:1]) // AT overwritten_while_fetched.
  for (int i = 0; i < N; i++) g->v[i] = i;
}

static void another_member(void) {
  Grid *g = new_grids(1);
#pragma acc parallel loop present(g[0:1]) async(1)
  for (int i = 0; i < N; i++) g->u[i] = g->v[i];
#pragma acc update self(g->v[0:N])
}

static void another_element(void) {
  Grid *grids = new_grids(2), *g = grids + 1;
#pragma acc parallel loop present(grids[0:2]) async(1)
  for (int i = 0; i < N; i++) grids[0].u[i] = i;
#pragma acc update self(g->u[0:N])
}

static void swap(Grid *g) {
  acc_detach((void **)&g->u), acc_detach((void **)&g->v);
  *g = (Grid){g->v, g->u};
  acc_attach((void **)&g->u), acc_attach((void **)&g->v);
}

static void swapped(void) {
  Grid *g = new_grids(1);
  for (int step = 0; step < 4; step++) {
#pragma acc update self(g->u[0:N]) async(2)
    swap(g);
#pragma acc parallel loop present(g[0:1]) async(1)
    for (int i = 0; i < N; i++) g->u[i] = g->v[i] + 1;
#pragma acc wait
  }
}

int main(int argc, char **argv) {
  int known = 0;
  SCENARIO(fetched_early);
  SCENARIO(copied_out_early);
  SCENARIO(overwritten_while_fetched);
  SCENARIO(another_member);
  SCENARIO(another_element);
  SCENARIO(swapped);
#pragma acc wait
  return !known;
}
