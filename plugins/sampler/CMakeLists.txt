if(NOT CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  message(STATUS "Skipping sampler: it can only unwind x86-64")
  return()
endif()
keel_builtin_plugin(sampler COMPANION address_space.cpp blocking.cpp perf_ring.cpp plugin.cpp
                    process.cpp sampler.cpp signal_ring.cpp thread.cpp unwinder.cpp)
target_link_libraries(sampler PRIVATE keel_stacks)

keel_builtin_shim(keel-signal-sampler shim.cpp EXPORTS ${CMAKE_CURRENT_SOURCE_DIR}/shim.map)
target_link_libraries(keel-signal-sampler PRIVATE keel_stacks rt)
