# Header-only helpers that several plugins share: #include <support/NAME.hpp>
add_library(keel_plugin_support INTERFACE)
target_include_directories(keel_plugin_support INTERFACE include)
target_link_libraries(keel_plugin_support INTERFACE Keel::sdk)

# For our libraries that enter a program. A sanitized build must use the sanitizer's heap.
if(CMAKE_CXX_FLAGS MATCHES "-fsanitize=")
  add_library(keel_own_heap INTERFACE)
else()
  keel_internal_library(keel_own_heap own_heap.cpp)
endif()
