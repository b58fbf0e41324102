# find_package(Keel) gives keel_add_plugin, keel_add_shim and these targets:
#   Keel::sdk       the headers
#   Keel::keel      libkeel.so, for a program that is its own tool
#   Keel::command   the keel command
#   Keel::fortran   the module keel_markers, if the project has enabled Fortran
get_filename_component(_keel_prefix ${CMAKE_CURRENT_LIST_DIR}/../../.. ABSOLUTE)
if(NOT TARGET Keel::sdk)
  add_library(Keel::sdk INTERFACE IMPORTED)
  set_target_properties(Keel::sdk PROPERTIES INTERFACE_INCLUDE_DIRECTORIES ${_keel_prefix}/include)
  add_library(Keel::keel SHARED IMPORTED)
  set_target_properties(Keel::keel PROPERTIES IMPORTED_LOCATION ${_keel_prefix}/lib/libkeel.so
                        IMPORTED_SONAME libkeel.so INTERFACE_LINK_LIBRARIES Keel::sdk)
  add_executable(Keel::command IMPORTED)
  set_target_properties(Keel::command PROPERTIES IMPORTED_LOCATION ${_keel_prefix}/bin/keel)
endif()
# A module's compiled form belongs to one compiler, so the project compiles it with its own.
if(CMAKE_Fortran_COMPILER_LOADED AND NOT TARGET keel_fortran)
  add_library(keel_fortran STATIC EXCLUDE_FROM_ALL ${_keel_prefix}/include/keel/markers.f90)
  add_library(Keel::fortran ALIAS keel_fortran)
  set_target_properties(keel_fortran PROPERTIES POSITION_INDEPENDENT_CODE ON
                        Fortran_MODULE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/keel_fortran)
  target_include_directories(keel_fortran INTERFACE ${CMAKE_CURRENT_BINARY_DIR}/keel_fortran)
  target_link_libraries(keel_fortran INTERFACE dl)  # apart from libc before glibc 2.34
endif()
unset(_keel_prefix)
include(${CMAKE_CURRENT_LIST_DIR}/KeelAddPlugin.cmake)
