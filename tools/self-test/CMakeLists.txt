# `keel doctor --self-test`. The checks are part of the keel command. The workload is a program of
# its own, since it links the HSA runtime. Neither has much to compute, and -O0 builds far sooner.
find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)
keel_internal_library(keel_self_test checks.cpp code_object.cpp)
target_link_libraries(keel_self_test PUBLIC fmt::fmt nlohmann_json::nlohmann_json)
target_compile_options(keel_self_test PRIVATE -O0)
keel_unity_group(keel_self_test all *.cpp)

if(NOT TARGET keel_hsa_objects)
  message(STATUS "keel doctor --self-test: no workload, as the HSA runtime was not found")
  return()
endif()
add_executable(keel-self-test workload/main.cpp workload/hsa_work.cpp workload/hip_work.cpp)
target_link_libraries(keel-self-test PRIVATE keel_self_test keel_hsa_objects ${CMAKE_DL_LIBS})
target_compile_options(keel-self-test PRIVATE -O0)
keel_unity_group(keel-self-test all workload/*.cpp)
set_target_properties(keel-self-test PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${KEEL_LIB_DIR}/keel
                                                INSTALL_RPATH_USE_LINK_PATH ON)
install(TARGETS keel-self-test RUNTIME DESTINATION lib/keel)
