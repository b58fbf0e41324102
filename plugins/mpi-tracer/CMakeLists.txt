keel_builtin_plugin(mpi-tracer plugin.cpp library.cpp communicators.cpp)
keel_builtin_shim(keel-mpi shim.c probes.c EXPORTS ${CMAKE_CURRENT_SOURCE_DIR}/shim.map)
# probes.c edits the symbol table, which it finds by its GNU hash and must not share with code.
target_link_options(keel-mpi PRIVATE LINKER:--hash-style=gnu,-z,separate-code)
add_dependencies(mpi-tracer keel-mpi)
