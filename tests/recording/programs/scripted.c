// Runs the script in its argument. A step is a letter and the digit of an array: 0 and 1 are on the heap, 2 is from
// mmap, 3 is static and 4 is a local of main. With NVHPC defined, the directives are calls of NVIDIA's runtime.
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#ifdef NVHPC
#include "directives.h"
#define ENTER(a, n) ENTER_DATA(COPYIN(ARRAY(a, n)))
#define EXIT(a, n) EXIT_DATA(COPYOUT(ARRAY(a, n)))
#define USE_DEVICE(number) acc_set_device_num(number, NVIDIA)
#define SEND(a) UPDATE(DEVICE(ARRAY(a, N)))
#define REGION(a) DATA(COPY(ARRAY(a, N)))
#define KERNEL(a, n) WRITE(COPY(ARRAY(a, n)))
#define WAIT_FOR_QUEUE WAIT(1)
#else
static int async_queue = -2;
#define SYNC -2
#define PRAGMA(text) _Pragma(#text)
#define ENTER(a, n) PRAGMA(acc enter data copyin(a[0:n]))
#define EXIT(a, n) PRAGMA(acc exit data copyout(a[0:n]))
#define USE_DEVICE(number)
#define SEND(a) PRAGMA(acc update device(a[0:N]) async(async_queue))
#define REGION(a) PRAGMA(acc data copy(a[0:N]))
#define KERNEL(a, n) PRAGMA(acc serial copy(a[0:n]) async(async_queue)) a[0] = 0
#define WAIT_FOR_QUEUE PRAGMA(acc wait(1))
#endif

enum { N = 16, PAGE = 4096 };
static long fixed[N], *arrays[5], length = N;
static int device, entered[2][5];

static void work_on(long *a) { KERNEL(a, length); }
// Their calls differ in nothing but a return address.
static void first_caller(long *a) { work_on(a); }
static void second_caller(long *a) { work_on(a); }

static void enter_local(int leaves) {
  long local[N] = {0}, *a = local;
  ENTER(a, N);
  if (leaves) {
    EXIT(a, N);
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
    entered[device][nth]++;
    ENTER(a, N);
  } break;
  case 'x':
    if (entered[device][nth]) {
      entered[device][nth]--;
      EXIT(a, N);
    }
    break;
  case 'u':
    if (entered[device][nth]) {
      SEND(a);
    }
    break;
  case 'r': {
    REGION(a) { rest = *rest ? step(rest) : rest; }
  } break;
  case 's':
    if (entered[device][nth]) {
      EXIT(a, N / 2);
      ENTER(a, N / 2);
    }
    break;
  case 'd':
    device = nth % 2;
    USE_DEVICE(device);
    break;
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
