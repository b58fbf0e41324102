# Stands in for AMD's aqlprofile, which no distribution packages. Tests put its folder on
# LD_LIBRARY_PATH, where the HSA runtime finds it.
if(NOT KEEL_HSA_INCLUDE_DIR OR NOT KEEL_HSA_LIBRARY)
  return()
endif()
add_library(aqlprofile-stand-in MODULE stand_in.cpp)
target_link_libraries(aqlprofile-stand-in PRIVATE Rocm::hsa_headers ${KEEL_HSA_LIBRARY})
target_compile_options(aqlprofile-stand-in PRIVATE -O0)
set_target_properties(aqlprofile-stand-in PROPERTIES OUTPUT_NAME hsa-amd-aqlprofile64
                      LIBRARY_OUTPUT_DIRECTORY ${KEEL_TEST_BIN_DIR}/aqlprofile)
