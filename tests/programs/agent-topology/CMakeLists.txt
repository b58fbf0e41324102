include(${PROJECT_SOURCE_DIR}/tests/gpu/Gpu.cmake)
if(NOT KEEL_GPU_TESTS)
  return()
endif()

keel_hsa_program(topology-steps steps.c)
target_link_libraries(topology-steps PRIVATE Keel::sdk)

find_library(KEEL_KMT_LIBRARY hsakmt HINTS ${KEEL_ROCM_HINTS} PATH_SUFFIXES lib)
if(TARGET Rocm::kmt_headers AND KEEL_KMT_LIBRARY MATCHES "\\.so$")
  add_executable(topology-hsakmt hsakmt.c)
  target_link_libraries(topology-hsakmt PRIVATE Rocm::kmt_headers ${KEEL_KMT_LIBRARY})
endif()

add_library(bandwidth-stand-ins MODULE stand_ins.c)
target_include_directories(bandwidth-stand-ins PRIVATE ${PROJECT_SOURCE_DIR}/tools/bandwidth)
target_link_libraries(bandwidth-stand-ins PRIVATE Rocm::hsa_headers keel_gpusim_headers)
