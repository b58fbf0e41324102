set(name "demo: it finds the planted line, and the comparison confirms the fix")
add_test(NAME ${name} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/check_demo.sh ${PROJECT_BINARY_DIR})
set_tests_properties(${name} PROPERTIES TIMEOUT 300)
