# Builds GPU programs for tests. In a CMakeLists.txt:
#   include(${PROJECT_SOURCE_DIR}/tests/gpu/Gpu.cmake)
#   if(NOT KEEL_GPU_TESTS)
#     return()
#   endif()
# Every program can include <keel/gpusim.h> and exports its kernel stand-ins.
if(TARGET keel-gpusim AND KEEL_HSA_LIBRARY AND KEEL_CLANG)
  set(KEEL_GPU_TESTS ON)
else()
  set(KEEL_GPU_TESTS OFF)
endif()

# keel_code_objects(NAME SOURCE [FLAG...]): NAME-gfx90a.hsaco and NAME-gfx942.hsaco, from OpenCL C.
function(keel_code_objects name source)
  foreach(chip gfx90a gfx942)
    # Version 4 is the newest that ROCr 5.2 loads.
    keel_foreign_program(${name}-${chip}.hsaco ${KEEL_CLANG} ${source} -target amdgcn-amd-amdhsa
                         -mcpu=${chip} -mcode-object-version=4 -nogpulib -O2 ${ARGN})
  endforeach()
endfunction()

# keel_hsa_program(NAME SOURCE...): one binary for every runtime; see <testing/hsa_program.hpp>.
function(keel_hsa_program name)
  add_executable(${name} ${ARGN})
  target_include_directories(${name} PRIVATE ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/include)
  target_link_libraries(${name} PRIVATE Rocm::hsa_headers keel_gpusim_headers ${KEEL_HSA_LIBRARY}
                                        Threads::Threads)
  set_target_properties(${name} PROPERTIES ENABLE_EXPORTS ON)
endfunction()

# keel_hip_program(NAME SOURCE [FLAG...]): for gfx90a; testing::Runtime::hip_program finds it.
# HIP's library changes its name with each major version, so the one object is linked for each.
function(keel_hip_program name source)
  if(NOT KEEL_HIPCC)
    return()
  endif()
  set(program ${KEEL_TEST_BIN_DIR}/${name})
  cmake_path(ABSOLUTE_PATH source)
  set(link ${CMAKE_CXX_COMPILER} -rdynamic -pthread ${program}.o)
  set(outputs ${program})
  set(newer ${PROJECT_BINARY_DIR}/conda/rocm6/lib/libamdhip64.so)
  if(EXISTS ${newer})
    list(APPEND outputs ${program}-rocm6)
    set(link_newer COMMAND ${link} ${newer} -Wl,--allow-shlib-undefined -o ${program}-rocm6)
  endif()
  add_custom_command(OUTPUT ${outputs} DEPENDS ${source} VERBATIM
    COMMAND ${KEEL_HIPCC} --offload-arch=gfx90a -std=c++17 -O1 -fPIC ${ARGN}
            -I${PROJECT_SOURCE_DIR}/tools/gpusim/include -c ${source} -o ${program}.o
    COMMAND ${link} -lamdhip64 -o ${program}
    ${link_newer})
  add_custom_target(program-${name} ALL DEPENDS ${outputs})
endfunction()

# keel_hip_library(NAME PROGRAM [TARGET...]): the object of a keel_hip_program as a shared library,
# linked to these libraries too; testing::Runtime::hip_program finds it.
function(keel_hip_library name program)
  if(NOT KEEL_HIPCC)
    return()
  endif()
  set(library ${KEEL_TEST_BIN_DIR}/${name})
  list(TRANSFORM ARGN REPLACE ".+" "$<TARGET_FILE:\\0>" OUTPUT_VARIABLE files)
  set(link ${CMAKE_CXX_COMPILER} -shared -pthread ${KEEL_TEST_BIN_DIR}/${program}.o
           -Wl,--no-as-needed,-rpath,$ORIGIN)
  set(outputs ${library})
  set(newer ${PROJECT_BINARY_DIR}/conda/rocm6/lib/libamdhip64.so)
  if(EXISTS ${newer})
    list(APPEND outputs ${library}-rocm6)
    set(link_newer COMMAND ${link} ${newer} ${files} -o ${library}-rocm6)
  endif()
  add_custom_command(OUTPUT ${outputs} DEPENDS ${KEEL_TEST_BIN_DIR}/${program} ${ARGN} VERBATIM
    COMMAND ${link} -lamdhip64 ${files} -o ${library}
    ${link_newer})
  add_custom_target(program-${name} ALL DEPENDS ${outputs})
  add_dependencies(program-${name} program-${program})
endfunction()

# keel_offload_program(NAME SOURCE [FLAG...]): OpenMP offload to gfx90a, from C, for every runtime.
function(keel_offload_program name source)
  execute_process(COMMAND ${KEEL_CLANG} -print-resource-dir OUTPUT_VARIABLE resources
                  OUTPUT_STRIP_TRAILING_WHITESPACE)
  file(REAL_PATH ${resources}/../.. libraries)
  keel_foreign_program(${name} ${KEEL_CLANG} ${source} -fopenmp --offload-arch=gfx90a -nogpulib -O2
                       -I${PROJECT_SOURCE_DIR}/tools/gpusim/include -rdynamic ${ARGN}
                       ${libraries}/libomptarget.devicertl.a -Wl,-rpath,${libraries})
endfunction()
