# What our plugins share in order to live inside someone else's program: #include <support/NAME.hpp>
add_library(keel_plugin_support INTERFACE)
target_include_directories(keel_plugin_support INTERFACE include)
target_link_libraries(keel_plugin_support INTERFACE keel_base)
