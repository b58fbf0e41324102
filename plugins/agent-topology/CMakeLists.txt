keel_internal_library(keel_topology drm.cpp files.cpp host_cpus.cpp kfd_tree.cpp snapshot.cpp
                      visibility.cpp)  # the fuzzer links it too
target_link_libraries(keel_topology PUBLIC keel_plugin_support ${CMAKE_DL_LIBS})

keel_builtin_plugin(agent-topology plugin.cpp doctor.cpp)
target_link_libraries(agent-topology PRIVATE keel_topology)

# The plugin builds without ROCm, since a host with no GPU still has CPUs to list.
if(TARGET Rocm::kmt_headers)
  target_sources(agent-topology PRIVATE hsakmt_check.cpp)
  target_link_libraries(agent-topology PRIVATE Rocm::kmt_headers)
endif()
