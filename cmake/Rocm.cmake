# ROCm's headers, from ROCM_PATH, /opt/rocm or the system. What needs a missing one is skipped.
#   Rocm::hsa_headers   <hsa/hsa.h> and the rest, if KEEL_HSA_INCLUDE_DIR
#   Rocm::kmt_headers   <hsakmttypes.h>, if KEEL_KMT_INCLUDE_DIR
# Only tools and tests may link KEEL_HSA_LIBRARY: a traced program may bring its own runtime.
set(KEEL_ROCM_HINTS ${ROCM_PATH} $ENV{ROCM_PATH} /opt/rocm)
find_path(KEEL_HSA_INCLUDE_DIR hsa/hsa_api_trace.h HINTS ${KEEL_ROCM_HINTS} PATH_SUFFIXES include)
find_path(KEEL_KMT_INCLUDE_DIR hsakmttypes.h HINTS ${KEEL_ROCM_HINTS}
          PATH_SUFFIXES include/hsakmt include hsakmt)
find_library(KEEL_HSA_LIBRARY hsa-runtime64 HINTS ${KEEL_ROCM_HINTS} PATH_SUFFIXES lib)

if(KEEL_HSA_INCLUDE_DIR)
  add_library(Rocm::hsa_headers INTERFACE IMPORTED)
  target_include_directories(Rocm::hsa_headers INTERFACE ${KEEL_HSA_INCLUDE_DIR})
  # Without this, hsa_api_trace.h of ROCm 5 looks for its siblings in a folder that is not shipped.
  target_compile_definitions(Rocm::hsa_headers INTERFACE AMD_INTERNAL_BUILD)
endif()
if(KEEL_KMT_INCLUDE_DIR)
  add_library(Rocm::kmt_headers INTERFACE IMPORTED)
  target_include_directories(Rocm::kmt_headers INTERFACE ${KEEL_KMT_INCLUDE_DIR})
endif()
