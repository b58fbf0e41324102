if(NOT KEEL_CLANG)
  return()
endif()
keel_foreign_program(libfaults-work.so ${KEEL_CLANG} work.c -O1 -g -fopenmp -shared -fPIC
                     -I${PROJECT_SOURCE_DIR}/sdk/include)

# A program that makes its events through that library.
function(add_working_program name)
  add_executable(${name} ${ARGN})
  add_dependencies(${name} program-libfaults-work.so)
  target_link_libraries(${name} PRIVATE ${KEEL_TEST_BIN_DIR}/libfaults-work.so Threads::Threads)
endfunction()

add_working_program(faults main.c endings.c processes.c)
add_working_program(faults-own-allocator allocator.c)
add_working_program(faults-old-strings old_strings.cpp)
target_compile_definitions(faults-old-strings PRIVATE _GLIBCXX_USE_CXX11_ABI=0)
add_working_program(faults-asan main.c endings.c processes.c)
target_link_options(faults-asan PRIVATE -fsanitize=address)

foreach(name footprint confined)
  add_executable(faults-${name} ${name}.c)
  target_link_libraries(faults-${name} PRIVATE Keel::sdk Threads::Threads ${CMAKE_DL_LIBS})
endforeach()

add_library(faults-stall SHARED stall.c)
add_executable(faults-static static.c)
target_link_options(faults-static PRIVATE -static)
