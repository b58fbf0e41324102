if(NOT KEEL_HSA_INCLUDE_DIR)
  message(STATUS "hsa-queues is skipped: it needs the HSA headers")
  return()
endif()
keel_builtin_plugin(hsa-queues plugin.cpp runtime.cpp kernels.cpp slot_ring.cpp queue.cpp
                    session.cpp hooks.cpp packet_timer.cpp writers.cpp waits.cpp start_check.cpp
                    doctor.cpp)
target_link_libraries(hsa-queues PRIVATE Rocm::hsa_headers Threads::Threads ${CMAKE_DL_LIBS})
target_link_libraries(hsa-queues PRIVATE keel_demangle)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|AMD64)$")
  target_compile_options(hsa-queues PRIVATE -mprfchw)  # or a prefetch is only for reading
endif()
