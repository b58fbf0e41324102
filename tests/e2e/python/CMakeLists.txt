# Debian's Python has pandas. The markers also run on the oldest and the newest Python.
set(conda ${PROJECT_BINARY_DIR}/conda)
function(keel_python_test title script)
  add_test(NAME "python: ${title}"
           COMMAND /usr/bin/python3 -B ${CMAKE_CURRENT_SOURCE_DIR}/${script} ${ARGN})
  set_tests_properties("python: ${title}" PROPERTIES TIMEOUT 300 SKIP_RETURN_CODE 77 ENVIRONMENT
    "PYTHONPATH=${KEEL_LIB_DIR}/keel/python;PYTHONDONTWRITEBYTECODE=1;KEEL=${KEEL_BIN_DIR}/keel")
endfunction()

keel_python_test("markers are recorded, and change nothing" test_markers.py /usr/bin/python3)
keel_python_test("markers work in Python 3.8" test_markers.py ${conda}/python3.8/bin/python)
keel_python_test("markers work in Python 3.14" test_markers.py ${conda}/python3.14/bin/python)
keel_python_test("reports and events go into pandas" test_tables.py)
