if(NOT TARGET ompt)
  return()
endif()

set(openmp -O2 -g -fopenmp)
find_program(KEEL_GCC NAMES gcc)
find_program(KEEL_GXX NAMES g++)

foreach(name constructs load planted endings)
  keel_foreign_program(omp-${name} "${KEEL_CLANG}" ${name}.c ${openmp} -latomic)
endforeach()
foreach(name constructs planted detach)
  keel_foreign_program(omp-${name}-gcc "${KEEL_GCC}" ${name}.c ${openmp})
endforeach()
keel_foreign_program(libomp-places-gcc.so "${KEEL_GCC}" places.c ${openmp} -shared -fPIC)

if(KEEL_CLANG)
  execute_process(COMMAND ${KEEL_CLANG} -print-resource-dir OUTPUT_VARIABLE resources
                  OUTPUT_STRIP_TRAILING_WHITESPACE)
  set(KEEL_LLVM_LIB_DIR ${resources}/../.. CACHE INTERNAL "")
  keel_foreign_program(omp-target ${KEEL_CLANG} target.c ${openmp} -Wl,-rpath,${KEEL_LLVM_LIB_DIR}
                       -fopenmp-targets=x86_64-pc-linux-gnu)
  keel_foreign_program(omp-linked-tool ${KEEL_CLANG} load.c ${openmp} -Wl,--no-as-needed
                       ${KEEL_TEST_BIN_DIR}/libomp-guest.so -Wl,-rpath,${KEEL_TEST_BIN_DIR})
  add_dependencies(program-omp-linked-tool omp-guest)
  keel_foreign_program(omp-own-tool ${KEEL_CLANG} load.c ${openmp}
                       ${CMAKE_CURRENT_SOURCE_DIR}/guest.c)
  keel_foreign_program(omp-races ${KEEL_CLANG} races.c -O1 -g -fopenmp -fsanitize=thread)
  keel_foreign_program(libomp-linked-tool.so ${KEEL_CLANG} places.c ${openmp} -shared -fPIC
                       -Wl,--no-as-needed ${KEEL_TEST_BIN_DIR}/libomp-guest.so
                       -Wl,-rpath,${KEEL_TEST_BIN_DIR})
  add_dependencies(program-libomp-linked-tool.so omp-guest)
endif()

keel_foreign_program(omp-places-clang "${KEEL_CLANG}" places.c ${openmp})
keel_foreign_program(omp-places-gcc "${KEEL_GCC}" places.c ${openmp})
keel_foreign_program(omp-places-gcc-O0 "${KEEL_GCC}" places.c ${openmp} -O0)
keel_foreign_program(omp-places-gcc-no-pie "${KEEL_GCC}" places.c ${openmp} -fno-pie -no-pie -fno-plt)
keel_foreign_program(omp-places-clang++ "${KEEL_CLANGXX}" places.cpp ${openmp})
keel_foreign_program(omp-places-g++ "${KEEL_GXX}" places.cpp ${openmp})
# Each compiler writes a module file, in a format of its own.
file(MAKE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/gfortran ${CMAKE_CURRENT_BINARY_DIR}/flang)
keel_foreign_program(omp-places-gfortran "${KEEL_GFORTRAN}" places.f90 ${openmp} -Jgfortran)
keel_foreign_program(omp-places-flang "${KEEL_FLANG}" places.f90 ${openmp} -Jflang)

add_library(omp-guest SHARED guest.c)
target_link_libraries(omp-guest PRIVATE keel_omp_tools)
target_compile_options(omp-guest PRIVATE -Wno-unused-parameter)  # OMPT fixes the signatures

keel_add_plugin(omp-subscriber subscriber.c)
set_target_properties(omp-subscriber PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${KEEL_TEST_BIN_DIR}/plugins)

add_executable(omp-other-runtime other_runtime.c)
target_link_libraries(omp-other-runtime PRIVATE keel_omp_tools ${CMAKE_DL_LIBS})
