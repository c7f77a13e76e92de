// Each function is one scenario, chosen by the first argument. Correct ones return zero.
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/uio.h>
#include <unistd.h>

#define EXPECT(condition) if (!(condition)) return fprintf(stderr, "line %d: %s\n", __LINE__, #condition), 1

// Leaves the host's copy stale, and so its pages guarded.
static void overtake(double *a, int n) {
#pragma omp target enter data map(to: a[0:n])
#pragma omp target teams distribute parallel for // OVERTAKE
  for (int i = 0; i < n; i++) a[i] = i + 1;
}

static int fetch(double *a, int n) {
#pragma omp target exit data map(from: a[0:n])
  return a[n - 1] == n;
}

static int bad_pointers(void) {
  struct { unsigned long mask; double a[20]; } *guarded = calloc(1, sizeof *guarded);
  void *closed = mmap(0, 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), *bad[] = {(void *)8, closed, (void *)-4};
  overtake(guarded->a, 20);
  for (int i = 0; i < 3; i++) {
    EXPECT(syscall(SYS_rt_sigprocmask, SIG_BLOCK, bad[i], 0, 8) == -1 && errno == EFAULT);
    EXPECT(syscall(SYS_rt_sigprocmask, SIG_BLOCK, 0, bad[i], 8) == -1 && errno == EFAULT);
    EXPECT(syscall(SYS_rt_sigaction, SIGUSR1, bad[i], 0, 8) == -1 && errno == EFAULT);
    EXPECT(syscall(SYS_rt_sigaction, SIGUSR1, 0, bad[i], 8) == -1 && errno == EFAULT);
    EXPECT(syscall(SYS_sigaltstack, bad[i], 0) == -1 && errno == EFAULT);
    EXPECT(syscall(SYS_writev, 1, bad[i], 1) == -1 && errno == EFAULT);
  }
  guarded->mask = 1 << (SIGUSR1 - 1);
  EXPECT(!syscall(SYS_rt_sigprocmask, SIG_BLOCK, &guarded->mask, &guarded->mask, 8) && !guarded->mask);
  EXPECT(!syscall(SYS_rt_sigprocmask, SIG_BLOCK, 0, &guarded->mask, 8) && guarded->mask == 1 << (SIGUSR1 - 1));
  return !fetch(guarded->a, 20);
}

static int system_calls(void) {
  struct { char text[16]; struct stat status; int ends[2]; double a[20]; } *heap = calloc(1, sizeof *heap), stack = {0};
  overtake(heap->a, 20), overtake(stack.a, 20);
  strcpy(heap->text, "neighbour\n");
  EXPECT(!stat("/", &stack.status) && !pipe(heap->ends));
  EXPECT(writev(heap->ends[1], &(struct iovec){heap->text, 10}, 1) == 10 && read(heap->ends[0], stack.text, 16) == 10);
  EXPECT(fputs(stack.text, stdout) >= 0 && !fflush(stdout));
  strcpy(heap->text, "exit 3");
  EXPECT(WEXITSTATUS(system(heap->text)) == 3);
  return !fetch(heap->a, 20) || !fetch(stack.a, 20);
}

struct shared { pthread_mutex_t lock; pthread_cond_t turn; int count; double a[100]; };

static void *take_turn(void *argument) {
  struct shared *shared = argument;
  sigset_t all;
  sigfillset(&all);
  pthread_sigmask(SIG_BLOCK, &all, NULL);
  pthread_mutex_lock(&shared->lock);
  shared->count++;
  pthread_cond_broadcast(&shared->turn);
  while (shared->count < 4) pthread_cond_wait(&shared->turn, &shared->lock);
  pthread_mutex_unlock(&shared->lock);
  return NULL;
}

static int threads(void) {
  enum { N = 20000 };
  struct shared *shared = calloc(1, sizeof *shared);
  double *large = calloc(N, sizeof *large), sum = 0;
  pthread_t threads[4];
  overtake(shared->a, 100), overtake(large, N);
  for (int i = 0; i < 4; i++) pthread_create(&threads[i], NULL, take_turn, shared);
  for (int i = 0; i < 4; i++) pthread_join(threads[i], NULL);
#pragma omp parallel for num_threads(4) schedule(static, 100)
  for (int i = 0; i < N; i++) large[i] = -1;
  overtake(shared->a, 100);
  for (int i = 0; i < N; i++) sum += large[i];
  EXPECT(sum == -N && shared->count == 4);
  double *twice = shared->a;
#pragma omp target exit data map(release: twice[0:100])
  return !fetch(shared->a, 100) || !fetch(large, N);
}

static volatile int *ticks;
static void tick(int signal) { ++*ticks; }

static int signals(void) {
  struct { volatile int ticks; double a[20]; } stack = {0};
  struct sigaction action = {.sa_handler = tick};
  sigfillset(&action.sa_mask);
  sigaction(SIGALRM, &action, NULL);
  ticks = &stack.ticks;
  overtake(stack.a, 20);
  setitimer(ITIMER_REAL, &(struct itimerval){{0, 1000}, {0, 1000}}, NULL);
  while (stack.ticks < 5) usleep(100);
  setitimer(ITIMER_REAL, &(struct itimerval){0}, NULL);
  return !fetch(stack.a, 20);
}

static int reused_memory(void) {
  for (int n = 100; n <= 100000; n *= 1000) {
    double *scratch = calloc(n, sizeof *scratch);
    overtake(scratch, n);
#pragma omp target exit data map(delete: scratch[0:n])
    free(scratch);
    scratch = calloc(n, sizeof *scratch);
    EXPECT(scratch[n / 2] == 0);
  }
  return 0;
}

static int harmless_differences(void) {
  struct padded { char flag; double value, unused[3]; } *made = malloc(50 * sizeof *made), copy[50];
  double error = 0, *input = calloc(100, sizeof *input), sum = 0;
#pragma omp target data map(alloc: made[0:50]) map(to: error, input[0:100])
  for (int step = 0; step < 3; step++) {
#pragma omp target map(from: copy)
    for (int i = 0; i < 50; i++) made[i].flag = 1, made[i].value = i, copy[i] = made[i];
    // The host starts over, with the very values that it had.
#pragma omp target map(error)
    for (int i = 0; i < 100; i++) error += input[i] += 1;
    error = 0;
    sum += error + copy[49].value;
#pragma omp target update to(error, input[0:100])
  }
  return sum != 3 * 49;
}

static int written_to_file(void) {
  double *a = mmap(NULL, 1 << 16, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  overtake(a, 8192);
  return write(open("/dev/null", O_WRONLY), a, 1 << 16) != 1 << 16; // FILE AT
}

// Watching such pages would make them writable again.
static int made_read_only(void) {
  double *table = mmap(NULL, 1 << 16, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), sum = 0;
  table[4000] = 1;
  if (mprotect(table, 1 << 16, PROT_READ)) return 3;
#pragma omp target data map(to: table[0:8192]) // READ ONLY GAP
  {
#pragma omp target map(to: table[0:8192]) map(from: sum)
    sum = table[4000];
  }
  return sum != 1 || read(open("/dev/zero", O_RDONLY), table + 4000, 8) != -1;
}

static int same_value_again(void) {
  double error = 0, seen = 0;
#pragma omp target data map(to: error)
  for (int step = 0; step < 2; step++) {
    *(volatile double *)&error = 0;
#pragma omp target map(from: seen) map(alloc: error)
    seen = error += 1; // SAME AT
  }
  return seen != 1;
}

#pragma omp declare target
double gravity = 1;
#pragma omp end declare target

static int declared(void) {
  double seen;
  gravity = 2;
#pragma omp target update to(gravity) // DECLARED CAUSE
  gravity = 3;
#pragma omp target map(from: seen)
  seen = gravity; // DECLARED AT
  return seen != 3;
}

static int before_the_start(void) {
  char *text = calloc(5000, 1);
#pragma omp target teams distribute parallel for map(text[1:4999]) // BEFORE CAUSE
  for (int i = 1; i < 5000; i++) text[i - 1] = i; // BEFORE AT
  return 0;
}

static int garbage_copied_back(void) {
  int counts[100] = {0};
#pragma omp target map(from: counts) // GARBAGE CAUSE
  for (int i = 0; i < 99; i++) counts[i] = i;
  return *(volatile int *)&counts[99]; // GARBAGE AT
}

static int locked(void) {
  double *a = calloc(4096, sizeof *a);
  overtake(a, 4096);
  EXPECT(!mlock(a, 4096 * sizeof *a) || errno == EPERM);
  return !fetch(a, 4096);
}

// Takes 24 MiB, and a reduction makes the launch allocate a little more.
static int nearly_full(void) {
  enum { N = 1 << 20 };
  double *a = calloc(N, sizeof *a), *b = calloc(N, sizeof *b), *c = calloc(N, sizeof *c), sum = 0;
#pragma omp target data map(to: a[0:N], b[0:N]) map(alloc: c[0:N])
#pragma omp target teams distribute parallel for map(a[0:N], b[0:N], c[0:N], sum) reduction(+: sum)
  for (int i = 0; i < N; i++) sum += c[i] = a[i] + b[i] + 1;
  return sum != N;
}

static void *map_local(void *unused) {
  double local[100] = {0};
#pragma omp target data map(local) // THREAD GAP
#pragma omp target
  local[1] = 1;
  return NULL;
}

static int on_a_threads_stack(void) {
  pthread_t thread;
  return pthread_create(&thread, NULL, map_local, NULL) || pthread_join(thread, NULL);
}

int main(int argc, char **argv) {
#define SCENARIO(name) if (!strcmp(argv[1], #name)) return name()
  SCENARIO(system_calls);
  SCENARIO(bad_pointers);
  SCENARIO(threads);
  SCENARIO(locked);
  SCENARIO(nearly_full);
  SCENARIO(on_a_threads_stack);
  SCENARIO(signals);
  SCENARIO(reused_memory);
  SCENARIO(harmless_differences);
  SCENARIO(written_to_file);
  SCENARIO(made_read_only);
  SCENARIO(same_value_again);
  SCENARIO(declared);
  SCENARIO(before_the_start);
  SCENARIO(garbage_copied_back);
  return 2;
}
