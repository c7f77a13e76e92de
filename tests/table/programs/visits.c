// Lines that run a known number of times, in ways that make their visits hard to tell apart.
#include <pthread.h>
#include <stdlib.h>

#define N 16
#define APART __attribute__((noinline))

struct node {
  struct node *left, *right;
};

static double *global;

APART static struct node *grow(int depth) {
  struct node *node = calloc(1, sizeof *node);  // ALLOCATES
  if (depth > 1) {
    node->left = grow(depth - 1);
    node->right = grow(depth - 1);
  }
  return node;
}

APART static void upload(struct node *node) {
  if (!node) return;
#pragma omp target enter data map(to: node[0:1])  // RECURSIVE
  upload(node->left);
  upload(node->right);
}

APART static void fell(struct node *node) {
  if (!node) return;
  fell(node->left);
  fell(node->right);
#pragma omp target exit data map(delete: node[0:1])  // EXIT
  free(node);  // FREES
}

static void fetch(double *field) {
#pragma omp target update from(field[0:N])  // WRAPPED
}

APART static void exchange(double *u, double *v) {
  fetch(u);
  fetch(v);
}

APART static void *work(void *field) {
  double *own = field;
  for (int step = 0; step < 500; step++) {
#pragma omp target enter data map(to: own[0:N])
#pragma omp target update to(own[0:N])  // THREADED
#pragma omp target exit data map(delete: own[0:N])
  }
  return NULL;
}

int main(void) {
  struct node *tree = grow(4);
  upload(tree);  // WHOLE_TREE
  fell(tree);

  double *u = calloc(N, sizeof *u), *v = calloc(N, sizeof *v);
  global = calloc(N, sizeof *global);
  for (int step = 0; step < 5; step++) {
#pragma omp target data map(to: u[0:N], v[0:N], global[0:N])  // REGION
    {
      exchange(u, v);  // CALL
    }
  }

#pragma GCC unroll 3
  for (int part = 0; part < 3; part++) {
#pragma omp target enter data map(to: u[part:1])  // UNROLLED
  }

  pthread_t threads[4];
  for (int nth = 0; nth < 4; nth++) pthread_create(&threads[nth], NULL, work, calloc(N, sizeof(double)));
  for (int nth = 0; nth < 4; nth++) pthread_join(threads[nth], NULL);
}
