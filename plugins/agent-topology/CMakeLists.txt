keel_builtin_plugin(agent-topology plugin.cpp doctor.cpp snapshot.cpp kfd_tree.cpp host_cpus.cpp
                    visibility.cpp drm.cpp files.cpp)

# The plugin builds without ROCm, since a host with no GPU still has CPUs to list.
if(TARGET Rocm::kmt_headers)
  target_sources(agent-topology PRIVATE hsakmt_check.cpp)
  target_link_libraries(agent-topology PRIVATE Rocm::kmt_headers)
endif()
