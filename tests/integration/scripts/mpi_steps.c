// Rank 1 is late for each of ten steps. Rank 0 prints what was exchanged.
#include <mpi.h>
#include <stdio.h>
#include <unistd.h>

void use_device(void);

int main(int argc, char** argv) {
  int rank = 0, size = 0, sum = 0, got = 0;
  MPI_Request request;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  // Taking its address changes how a program that is not position-independent reaches it.
  int (*volatile barrier)(MPI_Comm) = MPI_Barrier;
  use_device();
  barrier(MPI_COMM_WORLD);
  for (int step = 0; step < 10; ++step) {
    if (rank == 1) usleep(50000);
    use_device();
    MPI_Allreduce(&rank, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);  // the exchange
    MPI_Sendrecv(&step, 1, MPI_INT, (rank + 1) % size, 0, &got, 1, MPI_INT, (rank + size - 1) % size, 0,
                 MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Ibarrier(MPI_COMM_WORLD, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
  }
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
  MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
  const int is_refused = MPI_Barrier(MPI_COMM_NULL) != MPI_SUCCESS;
  if (rank == 0) printf("%d %d %d\n", sum, got, is_refused);
  return MPI_Finalize();
}
