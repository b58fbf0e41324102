add_library(keel SHARED hooks.cpp namespaces.cpp startup.cpp)
add_library(Keel::keel ALIAS keel)
target_link_libraries(keel PUBLIC Keel::sdk PRIVATE keel_base keel_loader keel_own_heap)
keel_self_contained(keel ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
# Only from_chars for long double, which the linker then discards, calls these. Unless they are
# renamed first, it keeps libm as a dependency, at a tenth of a millisecond for each process.
target_link_options(keel PRIVATE LINKER:--wrap=fegetround,--wrap=fesetround)
set_target_properties(keel PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${KEEL_LIB_DIR})
install(TARGETS keel LIBRARY DESTINATION lib)
keel_precompile(keel keel_standard_headers)
