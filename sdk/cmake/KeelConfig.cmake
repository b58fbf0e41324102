# find_package(Keel) gives keel_add_plugin, keel_add_shim and three targets:
#   Keel::sdk       the headers
#   Keel::keel      libkeel.so, for a program that is its own tool
#   Keel::command   the keel command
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
unset(_keel_prefix)
include(${CMAKE_CURRENT_LIST_DIR}/KeelAddPlugin.cmake)
