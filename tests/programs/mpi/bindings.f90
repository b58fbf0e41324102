! The same exchange between two ranks through each of Fortran's bindings, with tags 1, 2 and 3.

subroutine through_header(rank)
  implicit none
  include 'mpif.h'
  integer :: rank, e, request, values(8) = 1
  if (rank == 0) then
    call MPI_Send(values, 4, MPI_INTEGER, 1, 1, MPI_COMM_WORLD, e)
  else
    call MPI_Irecv(values, 8, MPI_INTEGER, MPI_ANY_SOURCE, 1, MPI_COMM_WORLD, request, e)
    call MPI_Wait(request, MPI_STATUS_IGNORE, e)
  end if
  call MPI_Barrier(MPI_COMM_WORLD, e)
end subroutine

subroutine through_module(rank)
  use mpi
  implicit none
  integer :: rank, e, request, values(8) = 1
  if (rank == 0) then
    call MPI_Send(values, 4, MPI_INTEGER, 1, 2, MPI_COMM_WORLD, e)
  else
    call MPI_Irecv(values, 8, MPI_INTEGER, MPI_ANY_SOURCE, 2, MPI_COMM_WORLD, request, e)
    call MPI_Wait(request, MPI_STATUS_IGNORE, e)
  end if
  call MPI_Allreduce(MPI_IN_PLACE, values, 8, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD, e)
  if (values(8) /= 2) error stop
end subroutine

program bindings
  use mpi_f08
  implicit none
  integer :: rank, values(8) = 1
  type(MPI_Request) :: request
  call MPI_Init()
  call MPI_Comm_rank(MPI_COMM_WORLD, rank)
  call through_header(rank)
  call through_module(rank)
  if (rank == 0) then
    call MPI_Send(values, 4, MPI_INTEGER, 1, 3, MPI_COMM_WORLD)
  else
    call MPI_Irecv(values, 8, MPI_INTEGER, MPI_ANY_SOURCE, 3, MPI_COMM_WORLD, request)
    call MPI_Wait(request, MPI_STATUS_IGNORE)
  end if
  call MPI_Finalize()
end program
