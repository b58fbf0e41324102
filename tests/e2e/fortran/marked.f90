program marked
  use, intrinsic :: iso_fortran_env, only: int64
  use keel_markers
  implicit none
  character(40) :: padded = "outer"
  integer(keel_range_kind) :: across

  call keel_name_thread("solver   ")
  call keel_range_push(padded)
  across = keel_range_start("across  ")
  call keel_range_push("  inner range")
  call keel_mark("here ")
  call keel_range_pop()
  call keel_range_pop()
  call keel_mark("")
  call keel_range_stop(across)

  call keel_counter_set("double ", 0.1d0)
  call keel_counter_set("single", 0.5)
  call keel_counter_set("integer", -3)
  call keel_counter_set("long", 2_int64**40)

  call keel_pause()
  call keel_mark("paused")
  call keel_resume()
  call keel_mark("resumed")
  print '(a)', "done"
end program
