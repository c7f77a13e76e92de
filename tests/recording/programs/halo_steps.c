// A time loop with queues and messages. It has one defect: in every 120th step, a copy is sent before it has been
// waited for.
#include <mpi.h>
#include <stdlib.h>

enum { N = 64, STEPS = 300, SLIP_EVERY = 120 };

int main(int argc, char **argv) {
  MPI_Init(&argc, &argv);
  double *field = calloc(N, sizeof *field), *out = calloc(N, sizeof *out), *in = calloc(N, sizeof *in);
  double *flux = calloc(N, sizeof *flux);
#pragma acc enter data copyin(field[0:N], out[0:N], in[0:N]) create(flux[0:N])
  for (int step = 1; step <= STEPS; step++) {
#pragma acc parallel loop present(field[0:N], flux[0:N], out[0:N]) async(1)
    for (int i = 0; i < N; i++) out[i] = flux[i] = field[i] / 2;
#pragma acc update self(out[0:N]) async(1)
    if (step % SLIP_EVERY != 0) {
#pragma acc wait(1)
    }
    MPI_Request requests[2];
    MPI_Irecv(in, N, MPI_DOUBLE, 0, 0, MPI_COMM_SELF, &requests[0]);
    MPI_Isend(out, N, MPI_DOUBLE, 0, 0, MPI_COMM_SELF, &requests[1]);
    MPI_Status statuses[2];
    MPI_Waitall(2, requests, statuses);
#pragma acc update device(in[0:N]) async(2)
#pragma acc parallel loop present(field[0:N], flux[0:N], in[0:N]) wait(1) async(2)
    for (int i = 0; i < N; i++) field[i] = flux[i] + in[i];
#pragma acc wait
  }
  MPI_Finalize();
}
