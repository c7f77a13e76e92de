// Runs the script in its argument. A step is a letter and the digit of an array: 0 and 1 are on the heap, 2 is from
// mmap, 3 is static and 4 is a local of main. With NVHPC defined, the directives are calls of NVIDIA's runtime.
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#ifdef NVHPC
#include "directives.h"
#define ENTER(a) ENTER_DATA(COPYIN(ARRAY(a, N)))
#define EXIT(a) EXIT_DATA(COPYOUT(ARRAY(a, N)))
#define SEND(a) UPDATE(DEVICE(ARRAY(a, N)))
#define REGION(a) DATA(COPY(ARRAY(a, N)))
#define KERNEL(a, n) WRITE(COPY(ARRAY(a, n)))
#define WAIT_FOR_QUEUE WAIT(1)
#else
static int async_queue = -2;
#define SYNC -2
#define PRAGMA(text) _Pragma(#text)
#define ENTER(a) PRAGMA(acc enter data copyin(a[0:N]))
#define EXIT(a) PRAGMA(acc exit data copyout(a[0:N]))
#define SEND(a) PRAGMA(acc update device(a[0:N]) async(async_queue))
#define REGION(a) PRAGMA(acc data copy(a[0:N]))
#define KERNEL(a, n) PRAGMA(acc serial copy(a[0:n]) async(async_queue)) a[0] = 0
#define WAIT_FOR_QUEUE PRAGMA(acc wait(1))
#endif

enum { N = 16, PAGE = 4096 };
static long fixed[N], *arrays[5], length = N;
static int entered[5];

static void work_on(long *a) { KERNEL(a, length); }
// Their calls differ in nothing but a return address.
static void first_caller(long *a) { work_on(a); }
static void second_caller(long *a) { work_on(a); }

static void enter_local(int leaves) {
  long local[N] = {0}, *a = local;
  ENTER(a);
  if (leaves) {
    EXIT(a);
  }
}

static void renew(int nth) {
  if (nth < 2) {
    free(arrays[nth]);
    arrays[nth] = memset(malloc(N * sizeof(long)), 0, N * sizeof(long));
  } else if (nth == 2) {
    mmap(arrays[nth], PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0);
  }
}

// Returns the rest of the script.
static const char *step(const char *script) {
  const int nth = script[1] - '0';
  long *a = arrays[nth];
  const char *rest = script + 2;
  switch (*script) {
  case 'k': first_caller(a); break;
  case 'c': second_caller(a); break;
  case 'e': {
    entered[nth]++;
    ENTER(a);
  } break;
  case 'x':
    if (entered[nth]) {
      entered[nth]--;
      EXIT(a);
    }
    break;
  case 'u':
    if (entered[nth]) {
      SEND(a);
    }
    break;
  case 'r': {
    REGION(a) { rest = *rest ? step(rest) : rest; }
  } break;
  case 'w': {
    WAIT_FOR_QUEUE;
  } break;
  case 'q': async_queue = nth % 2 ? 1 : SYNC; break;
  case 'n': length = N - nth; break;
  case 'p': a[3] = a[3] ? 0 : (long)arrays[0]; break;
  case 'f': renew(nth); break;
  case 'l': enter_local(nth > 0); break;
  }
  return rest;
}

int main(int count, char **arguments) {
  long local[N] = {0};
  arrays[2] = mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  arrays[3] = fixed, arrays[4] = local;
  renew(0), renew(1);
  for (const char *script = arguments[1]; *script;) script = step(script);
  WAIT_FOR_QUEUE;
}
