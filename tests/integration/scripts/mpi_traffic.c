// Usage: mpi_traffic SCENARIO. Three ranks, whose calls the tests look for in their logs.
#include <mpi.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

void use_device(void);

#define WORLD MPI_COMM_WORLD

static int own_rank(void) {
  int rank = 0;
  MPI_Comm_rank(WORLD, &rank);
  return rank;
}

// Rank 1 first uses its device after some of the collectives.
void late_start(void) {
  for (int step = 0; step < 20; ++step) {
    if (step >= 5 * (own_rank() == 1)) use_device();
    MPI_Barrier(WORLD);
  }
}

// Rank 0 reads the input, before any rank uses its device.
void slow_input(void) {
  int value = 0;
  for (int step = 0; step < 5000; ++step) MPI_Barrier(MPI_COMM_SELF);
  if (own_rank() == 0) sleep(1);
  MPI_Bcast(&value, 1, MPI_INT, 0, WORLD);
  use_device();
}

void collectives(void) {
  int rank = own_rank(), value = rank, values[2], size = 3, is_periodic = 1;
  MPI_Comm copy, part, between, merged, ring, later;
  MPI_File file;
  MPI_Win window;
  MPI_Request request;
  use_device();
  MPI_Comm_dup(WORLD, &copy);
  MPI_Comm_split(copy, rank == 0, 0, &part);
  MPI_Barrier(part);
  MPI_Intercomm_create(part, 0, WORLD, rank == 0, 7, &between);
  MPI_Barrier(between);
  MPI_Intercomm_merge(between, rank == 0, &merged);
  MPI_Bcast(&value, 1, MPI_INT, 0, merged);
  MPI_Cart_create(WORLD, 1, &size, &is_periodic, 0, &ring);
  MPI_Neighbor_allgather(&rank, 1, MPI_INT, values, 1, MPI_INT, ring);
  MPI_Comm_idup(WORLD, &later, &request);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  MPI_Scan(&rank, &value, 1, MPI_INT, MPI_SUM, later);
  MPI_File_open(WORLD, "values", MPI_MODE_CREATE | MPI_MODE_WRONLY, MPI_INFO_NULL, &file);
  MPI_File_set_view(file, 0, MPI_INT, MPI_INT, "native", MPI_INFO_NULL);
  MPI_File_write_at_all(file, rank, &value, 1, MPI_INT, MPI_STATUS_IGNORE);
  MPI_File_close(&file);
  int* memory = NULL;
  MPI_Win_allocate(sizeof value, 1, MPI_INFO_NULL, WORLD, &memory, &window);
  MPI_Win_fence(0, window);
  MPI_Win_free(&window);
#if MPI_VERSION >= 4
  MPI_Allreduce_c(&rank, &value, 1, MPI_INT, MPI_SUM, WORLD);
#else
  MPI_Allreduce(&rank, &value, 1, MPI_INT, MPI_SUM, WORLD);
#endif
  MPI_Comm_free(&copy);
}

static void* exchange(void* communicator) {
  for (int step = 0; step < 3; ++step) MPI_Barrier(*(MPI_Comm*)communicator);
  return NULL;
}

// Two threads, which begin in another order in each rank.
void threads(void) {
  MPI_Comm copies[2];
  pthread_t started[2];
  use_device();
  for (int i = 0; i < 2; ++i) MPI_Comm_dup(WORLD, &copies[i]);
  for (int i = 0; i < 2; ++i) {
    pthread_create(&started[i], NULL, exchange, &copies[(i + own_rank()) % 2]);
    usleep(100000);
  }
  for (int i = 0; i < 2; ++i) pthread_join(started[i], NULL);
}

// The tag tells which part of this a message is of.
void messages(void) {
  enum { kMany = 10000 };
  static MPI_Request requests[kMany];
  static int values[kMany];
  int rank = own_rank(), next = (rank + 1) % 3, before = (rank + 2) % 3, value = 0, index = 0, count = 0;
  // Rank 0 does not record yet.
  if (rank != 0) use_device();
  MPI_Sendrecv_replace(&value, 1, MPI_INT, next, 1, before, 1, WORLD, MPI_STATUS_IGNORE);
  use_device();
  MPI_Sendrecv_replace(&value, 1, MPI_INT, next, 1, before, 1, WORLD, MPI_STATUS_IGNORE);

  for (int i = 0; i < kMany; ++i) MPI_Irecv(&values[i], 1, MPI_INT, before, 2, WORLD, &requests[i]);
  for (int i = 0; i < kMany; ++i) MPI_Send(&rank, 1, MPI_INT, next, 2, WORLD);
  MPI_Waitall(kMany, requests, MPI_STATUSES_IGNORE);

  MPI_Iallreduce(&rank, &value, 1, MPI_INT, MPI_SUM, WORLD, &requests[0]);
  for (int is_done = 0; !is_done;) MPI_Test(&requests[0], &is_done, MPI_STATUS_IGNORE);

  if (rank == 0) {
    MPI_Recv(&value, 1, MPI_INT, MPI_ANY_SOURCE, 3, WORLD, MPI_STATUS_IGNORE);
    requests[0] = MPI_REQUEST_NULL;
    MPI_Irecv(&values[1], 1, MPI_INT, MPI_ANY_SOURCE, 4, WORLD, &requests[1]);
    MPI_Irecv(&values[2], 1, MPI_INT, 2, MPI_ANY_TAG, WORLD, &requests[2]);
    MPI_Waitany(2, requests, &index, MPI_STATUS_IGNORE);
    MPI_Status statuses[3];
    MPI_Waitsome(3, requests, &count, &index, statuses);
    printf("%d %d %d %d %d\n", value, values[1], values[2], statuses[0].MPI_SOURCE, statuses[0].MPI_TAG);
  } else {
    MPI_Ssend(&rank, 1, MPI_INT, 0, rank == 2 ? 3 : 4, WORLD);
    if (rank == 2) MPI_Send(&rank, 1, MPI_INT, 0, 5, WORLD);
  }

  MPI_Send_init(&rank, 1, MPI_INT, MPI_PROC_NULL, 6, WORLD, &requests[0]);
  MPI_Start(&requests[0]);
  MPI_Wait(&requests[0], MPI_STATUS_IGNORE);
  MPI_Request_free(&requests[0]);
}

// As a library, this is opened before MPI starts if it brings MPI with it, and otherwise after.
void run(const char* scenario) {
  int level = 0, has_started = 0;
  MPI_Initialized(&has_started);
  if (!has_started)
    MPI_Init_thread(NULL, NULL, strcmp(scenario, "threads") ? MPI_THREAD_SINGLE : MPI_THREAD_MULTIPLE,
                    &level);
  if (strcmp(scenario, "late_start") == 0) late_start();
  if (strcmp(scenario, "collectives") == 0) collectives();
  if (strcmp(scenario, "slow_input") == 0) slow_input();
  if (strcmp(scenario, "threads") == 0) threads();
  if (strcmp(scenario, "messages") == 0) messages();
  MPI_Finalize();
}

int main(int count, char** words) { run(words[count - 1]); }
