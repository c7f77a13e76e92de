// One rank, which sends to itself.
#include <mpi.h>
#include <openacc.h>

#include "scenario.h"

#define SELF MPI_COMM_SELF

static double *a, *b, plain[N];
static MPI_Request requests[2];

static void receive(void) { MPI_Recv(plain, N, MPI_DOUBLE, 0, 0, SELF, MPI_STATUS_IGNORE); }

static void sent_before_fetched(void) {
#pragma acc update self(a[0:N]) async(1) // CAUSE sent_before_fetched.
  if (mended) acc_wait(1);
  MPI_Isend(a + 8, 8, MPI_DOUBLE, 0, 0, SELF, requests); // AT sent_before_fetched.
  receive();
  MPI_Wait(requests, MPI_STATUS_IGNORE);
#pragma acc update self(a[0:N]) async(1)
}

static void sent_before_packed(void) {
  double *on_device = acc_deviceptr(a);
#pragma acc parallel loop present(a[0:N]) async(1) // CAUSE sent_before_packed.
  for (int i = 0; i < N; i++) a[i] = i;
  if (mended) acc_wait(1);
  MPI_Sendrecv(on_device, N, MPI_DOUBLE, 0, 0, plain, N, MPI_DOUBLE, 0, 0, SELF, MPI_STATUS_IGNORE); // AT sent_before_packed.
}

static void reduced_before_fetched(void) {
#pragma acc update self(a[0:1]) async(1) // CAUSE reduced_before_fetched.
  if (mended) acc_wait(1);
  MPI_Allreduce(MPI_IN_PLACE, a, 1, MPI_DOUBLE, MPI_SUM, SELF); // AT reduced_before_fetched.
}

static void uploaded_before_received(void) {
  MPI_Irecv(a, N, MPI_DOUBLE, 0, 0, SELF, requests); // CAUSE uploaded_before_received.
  MPI_Send(plain, N, MPI_DOUBLE, 0, 0, SELF);
  for (int done = !mended; !done;) MPI_Test(requests, &done, MPI_STATUS_IGNORE);
#pragma acc wait
#pragma acc update device(a[0:N]) // AT uploaded_before_received.
  MPI_Wait(requests, MPI_STATUS_IGNORE);
}

static void restarted(void) {
  MPI_Recv_init(a, N, MPI_DOUBLE, 0, 0, SELF, requests);
  for (int step = 0; step < 3; step++) {
#pragma acc update self(a[0:N])
    MPI_Startall(1, requests); // CAUSE restarted.
    MPI_Send(plain, N, MPI_DOUBLE, 0, 0, SELF);
    if (mended) MPI_Waitall(1, requests, MPI_STATUSES_IGNORE);
#pragma acc update device(a[0:N]) // AT restarted.
    MPI_Wait(requests, MPI_STATUS_IGNORE);
  }
  MPI_Request_free(requests);
}

static void one_of_two(void) {
  int which;
  MPI_Irecv(a, N, MPI_DOUBLE, 0, 0, SELF, &requests[0]); // CAUSE one_of_two.
  MPI_Irecv(b, N, MPI_DOUBLE, 0, 1, SELF, &requests[1]);
  MPI_Send(plain, N, MPI_DOUBLE, 0, !mended, SELF);
  MPI_Waitany(2, requests, &which, MPI_STATUS_IGNORE);
#pragma acc update device(a[0:N]) // AT one_of_two.
  MPI_Send(plain, N, MPI_DOUBLE, 0, mended, SELF);
  MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
}

static void to_nobody(void) {
#pragma acc update self(a[0:N]) async(1)
  MPI_Send(a, N, MPI_DOUBLE, MPI_PROC_NULL, 0, SELF);
}

static void posted_early(void) {
#pragma acc update device(a[0:N]) async(1)
  MPI_Irecv(a, N, MPI_DOUBLE, 0, 0, SELF, requests);
#pragma acc wait(1)
  MPI_Send(plain, N, MPI_DOUBLE, 0, 0, SELF);
  MPI_Wait(requests, MPI_STATUS_IGNORE);
}

// The library's own write to the buffer traps, like any other of the host's.
static void arrives_while_uploaded(void) {
  MPI_Irecv(a, N, MPI_DOUBLE, 0, 0, SELF, requests); // CAUSE arrives_while_uploaded.
  if (mended) MPI_Send(plain, N, MPI_DOUBLE, 0, 0, SELF), MPI_Wait(requests, MPI_STATUS_IGNORE);
#pragma acc update device(a[0:N]) async(1) // AT arrives_while_uploaded.
  if (!mended) MPI_Send(plain, N, MPI_DOUBLE, 0, 0, SELF), MPI_Wait(requests, MPI_STATUS_IGNORE);
}

static void arrives_early(void) {
#pragma acc update device(a[0:N]) async(1)
  MPI_Irecv(a, N, MPI_DOUBLE, 0, 0, SELF, requests);
  MPI_Send(plain, N, MPI_DOUBLE, 0, 0, SELF);
  MPI_Wait(requests, MPI_STATUS_IGNORE);
}

static void interleaved(void) {
  MPI_Datatype column;
  MPI_Type_vector(8, 1, 8, MPI_DOUBLE, &column);
  MPI_Type_commit(&column);
#pragma acc update self(a[1:7]) async(1)
  MPI_Sendrecv(a, 1, column, 0, 0, plain, 8, MPI_DOUBLE, 0, 0, SELF, MPI_STATUS_IGNORE);
  MPI_Type_free(&column);
}

static void two_sends(void) {
#pragma acc update self(b[0:N]) async(1)
#pragma acc update self(a[0:N]) async(1) // CAUSE two_sends.
  if (mended) acc_wait(1);
  MPI_Isend(a, 8, MPI_DOUBLE, 0, 0, SELF, &requests[0]); // AT two_sends.
  MPI_Isend(b, 8, MPI_DOUBLE, 0, 0, SELF, &requests[1]);
  receive(), receive();
  MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
}

static void sent_in_halves(void) {
  double *on_device = acc_deviceptr(a);
#pragma acc parallel loop present(a[0:N]) async(1) // CAUSE sent_in_halves.
  for (int i = 0; i < N; i++) a[i] = i;
  if (mended) acc_wait(1);
  MPI_Isend(on_device + N / 2, N / 2, MPI_DOUBLE, 0, 0, SELF, &requests[0]); // AT sent_in_halves.
  MPI_Isend(on_device, N / 2, MPI_DOUBLE, 0, 0, SELF, &requests[1]);
  receive(), receive();
  MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
}

static void received_in_a_loop(void) {
  double *on_device = acc_deviceptr(a);
  for (int side = 0; side < 2; side++) {
    MPI_Irecv(on_device + side * N / 2, N / 2, MPI_DOUBLE, 0, 0, SELF, requests + side); // CAUSE received_in_a_loop.
    MPI_Send(plain, N / 2, MPI_DOUBLE, 0, 0, SELF);
  }
  if (mended) MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
#pragma acc parallel loop present(a[0:N], b[0:N]) // AT received_in_a_loop.
  for (int i = 0; i < N; i++) b[i] = a[i];
  MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
}

static void reads_the_half_that_is_sent(void) {
  double *on_device = acc_deviceptr(a);
  MPI_Irecv(on_device, N / 2, MPI_DOUBLE, 0, 0, SELF, &requests[0]);
  MPI_Isend(on_device + N / 2, N / 2, MPI_DOUBLE, 0, 0, SELF, &requests[1]);
#pragma acc parallel loop present(a[0:N], b[0:N])
  for (int i = N / 2; i < N; i++) b[i] = a[i];
  MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
}

static void read_before_it_arrives(void) {
#pragma acc data create(plain)
  {
    MPI_Irecv(acc_deviceptr(plain), N, MPI_DOUBLE, 0, 0, SELF, requests); // CAUSE read_before_it_arrives.
#pragma acc parallel loop present(plain, b[0:N]) // AT read_before_it_arrives.
    for (int i = 0; i < N; i++) b[i] = plain[i];
    MPI_Send(a, N, MPI_DOUBLE, 0, 0, SELF);
    MPI_Wait(requests, MPI_STATUS_IGNORE);
  }
}

static double prepared[N];
static MPI_Request prepared_send;

static void prepared_before_mapped(void) {
#pragma acc enter data copyin(prepared)
#pragma acc update self(prepared) async(1) // CAUSE prepared_before_mapped.
  if (mended) acc_wait(1);
  MPI_Start(&prepared_send); // AT prepared_before_mapped.
  receive();
  MPI_Wait(&prepared_send, MPI_STATUS_IGNORE);
}

int main(int argc, char **argv) {
  int known = 0;
  MPI_Init(&argc, &argv);
  MPI_Send_init(prepared, N, MPI_DOUBLE, 0, 0, SELF, &prepared_send);
  a = calloc(N, sizeof *a), b = calloc(N, sizeof *b);
#pragma acc enter data copyin(a[0:N], b[0:N])
  SCENARIO(sent_before_fetched);
  SCENARIO(sent_before_packed);
  SCENARIO(reduced_before_fetched);
  SCENARIO(uploaded_before_received);
  SCENARIO(restarted);
  SCENARIO(one_of_two);
  SCENARIO(to_nobody);
  SCENARIO(posted_early);
  SCENARIO(arrives_while_uploaded);
  SCENARIO(arrives_early);
  SCENARIO(interleaved);
  SCENARIO(two_sends);
  SCENARIO(read_before_it_arrives);
  SCENARIO(prepared_before_mapped);
  SCENARIO(sent_in_halves);
  SCENARIO(received_in_a_loop);
  SCENARIO(reads_the_half_that_is_sent);
#pragma acc wait
  MPI_Finalize();
  return !known;
}
