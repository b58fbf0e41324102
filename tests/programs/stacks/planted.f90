! planted-fortran CASE: each case has one cause, on the line that is marked with its name.
module fluid
  implicit none
contains
  subroutine advect(field, seconds)
    real(8), intent(inout) :: field(:)
    real, intent(in) :: seconds
    real :: start, now
    integer :: i
    call cpu_time(start)
    do
      do i = 2, size(field); field(i) = sqrt(field(i - 1) + i); end do ! planted: advect
      call cpu_time(now)
      if (now - start > seconds) exit
    end do
  end subroutine
end module

program flow
  use fluid
  use omp_lib
  implicit none
  real(8), allocatable :: field(:)
  character(16) :: name
  integer :: threads
  allocate (field(400000), source=1d0)
  call get_command_argument(1, name)
  threads = 0
  if (name == 'serial') then
    !$omp parallel num_threads(2) reduction(+:threads)
    threads = 1
    !$omp end parallel
  end if
  if (name == 'sleep') then
    call sleep(1) ! planted: sleep
  else if (name == 'spin') then
    !$omp parallel num_threads(2)
    if (omp_get_thread_num() == 1) call sleep(1)
    !$omp end parallel
  else
    call advect(field, 0.6)
  end if
  if (field(2) < threads - 9) stop 1
end program
