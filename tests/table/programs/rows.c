// LLVM 19 keeps the pointer of `map(rows[i][0:n])` mapped, with whatever entry it lies in.
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { ROWS = 2, COLUMNS = 50 };

static void fill(double *row) {
#pragma omp target
  for (int j = 0; j < COLUMNS; j++) row[j] = j;
}

__attribute__((noinline)) static int local_pair(void) {
  double *pair[ROWS] = {calloc(COLUMNS, sizeof(double)), calloc(COLUMNS, sizeof(double))};
#pragma omp target data map(from : pair[0][0:COLUMNS]) map(alloc : pair[1][0:COLUMNS])
  fill(pair[0]);
  int last = pair[0][COLUMNS - 1];
  free(pair[0]);
  free(pair[1]);
  printf("%d\n", omp_target_is_present(pair, 0) + omp_target_is_present(pair + 1, 0));
  return last;
}

__attribute__((noinline)) static int matrix(int forgets_exit) {
  double **rows = malloc(ROWS * sizeof *rows);
  for (int i = 0; i < ROWS; i++) rows[i] = calloc(COLUMNS, sizeof(double));
#pragma omp target enter data map(alloc : rows[0:ROWS]) // ROWS
  for (int i = 0; i < ROWS; i++) {
#pragma omp target enter data map(to : rows[i][0:COLUMNS])
  }
  fill(rows[1]);
  for (int i = 0; i < ROWS; i++) {
#pragma omp target exit data map(from : rows[i][0:COLUMNS])
  }
#pragma omp target exit data map(release : rows[0:ROWS]) if (!forgets_exit)
  int last = rows[1][COLUMNS - 1];
  printf("%d\n", omp_target_is_present(rows, 0));
  for (int i = 0; i < ROWS; i++) free(rows[i]);
  free(rows);
  return last;
}

// Prints, last, how many entries the runtime has kept.
int main(int count, char **arguments) {
  if (!strcmp(arguments[1], "local")) return local_pair() != local_pair();
  int forgets_exit = !strcmp(arguments[1], "forgotten");
  return matrix(forgets_exit) != matrix(forgets_exit);
}
