// A stream's callbacks. As with the real driver, a thread of its own runs them, and waits on memory from the program's heap.
#include <poll.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "double.h"

static struct work {
  struct pollfd given;
  int done;
  CUcontext context;
  CUstream stream;
  CUstreamCallback callback;
  void *data;
} *work;

static void *serve(void *unused) {
  for (eventfd_t count;;) {
    if (poll(&work->given, 1, -1) != 1 || eventfd_read(work->given.fd, &count)) abort();
    current = work->context;
    work->callback(work->stream, CUDA_SUCCESS, work->data);
    eventfd_write(work->done, 1);
  }
}

CUresult cuStreamAddCallback(CUstream stream, CUstreamCallback callback, void *data, unsigned flags) {
  static pthread_mutex_t one_at_a_time = PTHREAD_MUTEX_INITIALIZER;
  pthread_mutex_lock(&one_at_a_time);
  if (!work) {
    pthread_t thread;
    work = malloc(sizeof *work);
    *work = (struct work){{eventfd(0, EFD_CLOEXEC), POLLIN}, eventfd(0, EFD_CLOEXEC)};
    pthread_create(&thread, NULL, serve, NULL);
  }
  work->context = current, work->stream = stream, work->callback = callback, work->data = data;
  eventfd_t count;
  eventfd_write(work->given.fd, 1);
  while (eventfd_read(work->done, &count)) continue;
  pthread_mutex_unlock(&one_at_a_time);
  return CUDA_SUCCESS;
}
