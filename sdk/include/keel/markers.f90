! Names the phases of a Fortran program for Keel, as keel/markers.h does for C. Compile this file
! with your program; there is nothing of Keel's to link, and the file may be copied into a project.
! Without Keel, or with its markers plugin off, the calls do nothing.
!
!     use keel_markers
!     call keel_range_push("solve")
!     call keel_counter_set("residual", residual)
!     call keel_range_pop()
!
! Any thread may call any procedure. Names are copied, without their trailing blanks.
module keel_markers
  use, intrinsic :: iso_c_binding
  use, intrinsic :: iso_fortran_env, only: int32, int64, real32, real64
  implicit none
  private
  public :: keel_mark, keel_range_push, keel_range_pop, keel_range_start, keel_range_stop
  public :: keel_counter_set, keel_name_thread, keel_pause, keel_resume, keel_range_kind

  ! The kind of the integer that keel_range_start returns.
  integer, parameter :: keel_range_kind = c_int64_t

  ! Records a reading. The timeline draws a graph for each name.
  interface keel_counter_set
    module procedure set_real64, set_real32, set_int64, set_int32
  end interface

  ! struct keel_markers of keel/markers.h.
  type, bind(c) :: markers_table
    integer(c_int32_t) :: size
    type(c_funptr) :: mark, range_push, range_pop, range_start, range_stop
    type(c_funptr) :: counter_set, name_thread, set_paused
  end type

  abstract interface
    subroutine takes_nothing() bind(c)
    end subroutine
    subroutine takes_name(name) bind(c)
      import
      character(kind=c_char), intent(in) :: name(*)
    end subroutine
    subroutine takes_name_and_value(name, reading) bind(c)
      import
      character(kind=c_char), intent(in) :: name(*)
      real(c_double), value :: reading
    end subroutine
    subroutine takes_range(number) bind(c)
      import
      integer(c_int64_t), value :: number
    end subroutine
    subroutine takes_flag(flag) bind(c)
      import
      integer(c_int), value :: flag
    end subroutine
    integer(c_int64_t) function starts_range(name) bind(c)
      import
      character(kind=c_char), intent(in) :: name(*)
    end function
    type(c_ptr) function finds_service(name) bind(c)
      import
      character(kind=c_char), intent(in) :: name(*)
    end function
  end interface

  interface
    type(c_funptr) function dlsym(library, name) bind(c)
      import
      type(c_ptr), value :: library
      character(kind=c_char), intent(in) :: name(*)
    end function
    type(c_ptr) function dlerror() bind(c)
      import
    end function
  end interface

  ! The address of Keel's table, which is null without Keel. Threads that look it up at the same
  ! time store the same value, and each stores it before it sets the flag.
  type(c_ptr), volatile, save :: table_address = c_null_ptr
  logical, volatile, save :: is_looked_up = .false.

  ! Each procedure is recursive so that its variables are on the calling thread's stack, whatever
  ! the compiler's flags.
contains

  ! Records a moment.
  recursive subroutine keel_mark(name)
    character(*), intent(in) :: name
    type(markers_table), pointer :: table
    if (find_table(table)) call call_with_name(table%mark, name)
  end subroutine

  ! Opens a range that nests on this thread. What the thread launches meanwhile counts towards it.
  recursive subroutine keel_range_push(name)
    character(*), intent(in) :: name
    type(markers_table), pointer :: table
    if (find_table(table)) call call_with_name(table%range_push, name)
  end subroutine

  recursive subroutine keel_range_pop()
    type(markers_table), pointer :: table
    procedure(takes_nothing), pointer :: range_pop
    if (.not. find_table(table)) return
    call c_f_procpointer(table%range_pop, range_pop)
    call range_pop()
  end subroutine

  ! Opens a range that may overlap others and end on another thread.
  recursive function keel_range_start(name) result(number)
    character(*), intent(in) :: name
    integer(keel_range_kind) :: number
    type(markers_table), pointer :: table
    procedure(starts_range), pointer :: range_start
    character(len(name) + 1, c_char) :: text
    number = 0
    if (.not. find_table(table)) return
    call c_f_procpointer(table%range_start, range_start)
    call to_c_string(name, text)
    number = range_start(text)
  end function

  recursive subroutine keel_range_stop(number)
    integer(keel_range_kind), intent(in) :: number
    type(markers_table), pointer :: table
    procedure(takes_range), pointer :: range_stop
    if (.not. find_table(table)) return
    call c_f_procpointer(table%range_stop, range_stop)
    call range_stop(number)
  end subroutine

  ! Names the calling thread in the trace.
  recursive subroutine keel_name_thread(name)
    character(*), intent(in) :: name
    type(markers_table), pointer :: table
    if (find_table(table)) call call_with_name(table%name_thread, name)
  end subroutine

  ! Stops recording in all threads. Pauses do not nest.
  recursive subroutine keel_pause()
    call set_paused(1_c_int)
  end subroutine

  recursive subroutine keel_resume()
    call set_paused(0_c_int)
  end subroutine

  recursive subroutine set_paused(paused)
    integer(c_int), intent(in) :: paused
    type(markers_table), pointer :: table
    procedure(takes_flag), pointer :: set
    if (.not. find_table(table)) return
    call c_f_procpointer(table%set_paused, set)
    call set(paused)
  end subroutine

  recursive subroutine set_real64(name, reading)
    character(*), intent(in) :: name
    real(real64), intent(in) :: reading
    type(markers_table), pointer :: table
    procedure(takes_name_and_value), pointer :: counter_set
    character(len(name) + 1, c_char) :: text
    if (.not. find_table(table)) return
    call c_f_procpointer(table%counter_set, counter_set)
    call to_c_string(name, text)
    call counter_set(text, reading)
  end subroutine

  recursive subroutine set_real32(name, reading)
    character(*), intent(in) :: name
    real(real32), intent(in) :: reading
    call set_real64(name, real(reading, real64))
  end subroutine

  recursive subroutine set_int64(name, reading)
    character(*), intent(in) :: name
    integer(int64), intent(in) :: reading
    call set_real64(name, real(reading, real64))
  end subroutine

  recursive subroutine set_int32(name, reading)
    character(*), intent(in) :: name
    integer(int32), intent(in) :: reading
    call set_real64(name, real(reading, real64))
  end subroutine

  recursive subroutine call_with_name(address, name)
    type(c_funptr), intent(in) :: address
    character(*), intent(in) :: name
    procedure(takes_name), pointer :: record
    character(len(name) + 1, c_char) :: text
    call c_f_procpointer(address, record)
    call to_c_string(name, text)
    call record(text)
  end subroutine

  ! `text` is longer than `name`. Writing trim(name) // c_null_char would allocate at every call.
  recursive subroutine to_c_string(name, text)
    character(*), intent(in) :: name
    character(*, c_char), intent(out) :: text
    integer :: length
    length = len_trim(name)
    text(:length) = name(:length)
    text(length + 1:length + 1) = c_null_char
  end subroutine

  ! Returns false if Keel is not in this process, or if its markers plugin is off.
  recursive logical function find_table(table)
    type(markers_table), pointer, intent(out) :: table
    if (.not. is_looked_up) then
      table_address = look_up_table()
      is_looked_up = .true.
    end if
    find_table = c_associated(table_address)
    if (find_table) call c_f_pointer(table_address, table)
  end function

  recursive function look_up_table() result(address)
    type(c_ptr) :: address
    type(c_ptr), parameter :: any_library = c_null_ptr  ! RTLD_DEFAULT
    type(c_funptr) :: symbol
    type(c_ptr), volatile :: message
    procedure(finds_service), pointer :: find_service
    address = c_null_ptr
    symbol = dlsym(any_library, "keel_find_service" // c_null_char)
    if (c_associated(symbol)) then
      call c_f_procpointer(symbol, find_service)
      address = find_service("keel.markers/1" // c_null_char)
    else
      message = dlerror()  ! or the program would find this message later
    end if
  end function

end module keel_markers
