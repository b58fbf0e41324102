# Utilities that know nothing of recording or traces, for the core, the plugins and the tools alike:
# #include <base/NAME.hpp>
add_library(keel_base INTERFACE)
target_include_directories(keel_base INTERFACE include)
target_link_libraries(keel_base INTERFACE Keel::sdk)

# For our libraries that enter a program. A sanitized build must use the sanitizer's heap.
if(CMAKE_CXX_FLAGS MATCHES "-fsanitize=")
  add_library(keel_own_heap INTERFACE)
else()
  keel_internal_library(keel_own_heap own_heap.cpp)
endif()

# The demangler of libstdc++ is a copy of libiberty's, which knows _Float16 and bfloat16 only from
# GCC 13 on. The one file that is linked from libiberty has an exception to the GPL for that use.
keel_internal_library(keel_demangle demangle.cpp)
target_link_libraries(keel_demangle PUBLIC keel_base)
find_library(KEEL_IBERTY_LIBRARY iberty)
find_path(KEEL_IBERTY_INCLUDE_DIR libiberty/demangle.h)
if(KEEL_IBERTY_LIBRARY AND KEEL_IBERTY_INCLUDE_DIR)
  target_compile_definitions(keel_demangle PRIVATE KEEL_HAVE_LIBIBERTY)
  target_include_directories(keel_demangle SYSTEM PRIVATE ${KEEL_IBERTY_INCLUDE_DIR})
  target_link_libraries(keel_demangle PRIVATE ${KEEL_IBERTY_LIBRARY})
else()
  message(STATUS "No libiberty: before GCC 13, kernels with 16-bit floats keep their mangled names")
endif()

add_subdirectory(stacks)
