! Directives in a module procedure, an external one and the main program. A comment on each names
! the procedure that it must be shown in.
module fluid
  implicit none
contains
  subroutine advect(cells)
    real, intent(inout) :: cells(64)
    integer :: i
    !$omp parallel do num_threads(2)  ! region in fluid::advect
    do i = 1, 64
      cells(i) = cells(i) + i
    end do
    !$omp end parallel do
  end subroutine
end module

subroutine smooth(cells)
  implicit none
  real, intent(inout) :: cells(64)
  !$omp parallel num_threads(2)  ! region in smooth
  !$omp single
  !$omp task  ! task in smooth
  cells(1) = cells(2)
  !$omp end task
  !$omp end single
  !$omp end parallel
end subroutine

program weather
  use fluid
  implicit none
  real :: cells(64)
  integer :: i
  cells = 0
  call advect(cells)
  call smooth(cells)
  !$omp parallel do num_threads(2)  ! region in weather
  do i = 1, 64
    cells(i) = 2 * cells(i)
  end do
  !$omp end parallel do
  print *, sum(cells)
end program
