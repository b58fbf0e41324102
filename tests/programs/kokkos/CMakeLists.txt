add_executable(kokkos-named-work named_work.cpp)
target_link_libraries(kokkos-named-work PRIVATE Keel::sdk Threads::Threads)
target_compile_options(kokkos-named-work PRIVATE -O0)

foreach(variant whole loops declining)
  add_library(kokkos-${variant}-tool MODULE other_tool.c)
  target_compile_definitions(kokkos-${variant}-tool PRIVATE IS_${variant})
endforeach()

find_path(KEEL_KOKKOS_INCLUDE_DIR Kokkos_Core.hpp PATH_SUFFIXES trilinos)
find_library(KEEL_KOKKOS_LIBRARY trilinos_kokkoscore)
if(KEEL_KOKKOS_INCLUDE_DIR AND KEEL_KOKKOS_LIBRARY)
  keel_foreign_program(kokkos-user ${KEEL_CLANGXX} user.cpp -std=c++14 -g -w -fopenmp -rdynamic
                       -isystem ${KEEL_KOKKOS_INCLUDE_DIR} ${KEEL_KOKKOS_LIBRARY})
endif()
