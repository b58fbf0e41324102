# What our importers share: #include <importing/NAME.hpp>
find_package(ZLIB)
find_path(KEEL_RAPIDJSON_INCLUDE_DIR rapidjson/reader.h)
if(NOT ZLIB_FOUND OR NOT KEEL_RAPIDJSON_INCLUDE_DIR)
  message(STATUS "Skipping the importers: they need zlib and RapidJSON")
  return()
endif()
keel_internal_library(keel_importing input.cpp recording.cpp writer.cpp)
keel_unity_group(keel_importing all *.cpp)
target_include_directories(keel_importing PUBLIC include)
target_include_directories(keel_importing SYSTEM PUBLIC ${KEEL_RAPIDJSON_INCLUDE_DIR})
target_link_libraries(keel_importing PUBLIC keel_base PRIVATE keel_demangle ZLIB::ZLIB)
# RapidJSON 1.1 adds to a null pointer to see whether its stack, still empty, must grow.
target_compile_options(keel_importing INTERFACE -fno-sanitize=pointer-overflow)
