# Header-only helpers that several plugins share: #include <support/NAME.hpp>
add_library(keel_plugin_support INTERFACE)
target_include_directories(keel_plugin_support INTERFACE include)
target_link_libraries(keel_plugin_support INTERFACE Keel::sdk)
