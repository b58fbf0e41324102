include(${PROJECT_SOURCE_DIR}/tests/gpu/Gpu.cmake)
if(NOT KEEL_GPU_TESTS)
  return()
endif()

add_library(faults-hsa-library SHARED work.cpp)
target_include_directories(faults-hsa-library PUBLIC ${PROJECT_SOURCE_DIR}/tests/gpu/include)
target_link_libraries(faults-hsa-library PUBLIC Rocm::hsa_headers keel_gpusim_headers
                                                ${KEEL_HSA_LIBRARY} Threads::Threads)
target_compile_options(faults-hsa-library PUBLIC -O0)
set_target_properties(faults-hsa-library PROPERTIES CXX_VISIBILITY_PRESET default)

add_library(faults-hsa-scenarios OBJECT scenarios.cpp)
target_link_libraries(faults-hsa-scenarios PUBLIC faults-hsa-library)
add_executable(faults-hsa)
add_executable(faults-hsa-malloc malloc.c)
foreach(program faults-hsa faults-hsa-malloc)
  target_link_libraries(${program} PRIVATE faults-hsa-scenarios)
  set_target_properties(${program} PROPERTIES ENABLE_EXPORTS ON)
endforeach()

add_executable(faults-opener opener.c)
target_link_libraries(faults-opener PRIVATE ${CMAKE_DL_LIBS})

keel_hip_program(faults-hip work.hip)
keel_hip_library(faults-hip-library faults-hip)
