# Walking native and Python stacks, in this process or in another: #include <stacks/NAME.hpp>
keel_internal_library(keel_stacks frames.cpp image.cpp python.cpp python_lines.cpp unwind_table.cpp)
target_include_directories(keel_stacks PUBLIC include)
target_link_libraries(keel_stacks PUBLIC keel_base)
