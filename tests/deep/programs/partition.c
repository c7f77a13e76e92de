// Right on a GPU, which starts all the teams and threads that the kernel asks for.
#include <omp.h>
#include <stdio.h>

enum { TEAMS = 8, THREADS = 256 };
static double squares[TEAMS * THREADS];

int main(void) {
#pragma omp target teams num_teams(TEAMS) thread_limit(THREADS) map(from : squares)
#pragma omp parallel
  {
    int i = omp_get_team_num() * THREADS + omp_get_thread_num(); // NUMBERED
    squares[i] = (double)i * i;
  }
  double sum = 0;
  for (int i = 0; i < TEAMS * THREADS; i++) sum += squares[i];
  printf("%g\n", sum);
}
