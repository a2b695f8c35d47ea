! Rank 1 is late for each of ten steps. BINDING names MPI's module, if one is used.
program steps
#ifdef BINDING
  use BINDING
#endif
  use iso_c_binding
  implicit none
#ifndef BINDING
  include 'mpif.h'
#endif
  interface
    subroutine use_device() bind(c)
    end subroutine
    subroutine usleep(microseconds) bind(c)
      import c_int
      integer(c_int), value :: microseconds
    end subroutine
  end interface
  integer :: rank, total, step, error

  call MPI_Init(error)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
  call use_device()
  call MPI_Barrier(MPI_COMM_WORLD, error)
  do step = 1, 10
    if (rank == 1) call usleep(50000)
    call use_device()
    call MPI_Allreduce(rank, total, 1, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD, error)  ! the exchange
  end do
  if (rank == 0) print '(i0)', total
  call MPI_Finalize(error)
end program
