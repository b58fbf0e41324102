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

add_subdirectory(stacks)
