find_package(PkgConfig REQUIRED)
find_package(fmt REQUIRED)
pkg_check_modules(KEEL_TRACE_DEPS REQUIRED IMPORTED_TARGET libzstd libdw libelf)
file(GLOB symbol_sources CONFIGURE_DEPENDS symbols*.cpp)
keel_internal_library(keel_trace
  close.cpp decoder.cpp frames.cpp locations.cpp pieces.cpp process_files.cpp reader.cpp
  schemas.cpp sorter.cpp ${symbol_sources})
target_include_directories(keel_trace PUBLIC include)
target_link_libraries(keel_trace PUBLIC Keel::sdk PRIVATE keel_format fmt::fmt PkgConfig::KEEL_TRACE_DEPS)
