// Keeps many arrays mapped, each with a pointer to it, and replaces or uses a few at a time.
#include <openacc.h>
#include <stdlib.h>

int main(int argc, char **argv) {
  const int count = atoi(argv[1]), steps = atoi(argv[2]);
  double **rows = calloc(count, sizeof *rows);
  acc_copyin(rows, count * sizeof *rows);
  for (int step = 0; step < count + steps; step++) {
    const int nth = step < count ? step : (step / 100 + rand() % 16) % count;
    if (step >= count && rand() % 8) {
      acc_update_self(rows[nth], sizeof(double));
      continue;
    }
    if (rows[nth]) {
      acc_detach((void **)&rows[nth]);
      acc_delete(rows[nth], sizeof(double));
      free(rows[nth]);
    }
    rows[nth] = calloc(1 + rand() % 4, sizeof(double));
    acc_copyin(rows[nth], sizeof(double));
    acc_attach((void **)&rows[nth]);
  }
}
