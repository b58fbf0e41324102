keel_builtin_plugin(mpi-tracer plugin.cpp library.cpp)
keel_builtin_shim(keel-mpi ${CMAKE_CURRENT_SOURCE_DIR}/shim.map shim.c)
add_dependencies(mpi-tracer keel-mpi)
