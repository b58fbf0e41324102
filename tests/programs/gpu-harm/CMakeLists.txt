include(${PROJECT_SOURCE_DIR}/tests/gpu/Gpu.cmake)
if(NOT KEEL_GPU_TESTS)
  return()
endif()

add_executable(harm-starts starts.c)
add_executable(harm-probe probe.c)
foreach(program harm-starts harm-probe)
  target_link_libraries(${program} PRIVATE ${CMAKE_DL_LIBS})
endforeach()

add_library(harm-underlinked MODULE underlinked.c)

keel_hsa_program(harm-hsa hsa.cpp)
target_compile_options(harm-hsa PRIVATE -O0)
target_link_libraries(harm-hsa PRIVATE ${CMAKE_DL_LIBS})
keel_hip_program(harm-hip hip.hip -Wno-deprecated-declarations)
keel_offload_program(harm-offload offload.c)
