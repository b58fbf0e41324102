file(GLOB clang_includes /usr/lib/llvm-*/lib/clang/*/include)
find_file(KEEL_OMP_TOOLS_HEADER omp-tools.h HINTS ${clang_includes} ${KEEL_ROCM_HINTS}
          PATH_SUFFIXES llvm/include)
if(NOT KEEL_OMP_TOOLS_HEADER)
  message(STATUS "Skipping the ompt plugin: omp-tools.h was not found (Debian: libomp-19-dev)")
  return()
endif()

# The header's own folder is Clang's private one, whose stddef.h breaks other compilers.
configure_file(${KEEL_OMP_TOOLS_HEADER} include/omp-tools.h COPYONLY)
add_library(keel_omp_tools INTERFACE)
target_include_directories(keel_omp_tools SYSTEM INTERFACE ${CMAKE_CURRENT_BINARY_DIR}/include)

keel_builtin_plugin(ompt plugin.cpp tool.cpp thread.cpp regions.cpp constructs.cpp tasks.cpp
                    locks.cpp ordered_loops.cpp targets.cpp slots.cpp chained_tool.cpp
                    other_tools.cpp libgomp.cpp imports.cpp)
target_link_libraries(ompt PRIVATE keel_omp_tools ${CMAKE_DL_LIBS})

# LLVM's library folder, three above the header, is searched for libomp: see introduce_libomp.
get_filename_component(llvm_libraries ${KEEL_OMP_TOOLS_HEADER}/../../../.. ABSOLUTE)
if(EXISTS ${llvm_libraries}/libomp.so)
  set_target_properties(ompt PROPERTIES INSTALL_RPATH ${llvm_libraries} BUILD_WITH_INSTALL_RPATH ON)
endif()
