function(keel_fortran_test title)
  set(name "fortran: the markers work with ${title}")
  add_test(NAME ${name} COMMAND /usr/bin/python3 -B ${CMAKE_CURRENT_SOURCE_DIR}/test_fortran.py
                                ${PROJECT_BINARY_DIR} ${ARGN})
  set_tests_properties(${name} PROPERTIES TIMEOUT 300 SKIP_RETURN_CODE 77)
endfunction()

keel_fortran_test(gfortran ${KEEL_GFORTRAN} -O2 -std=f2008 -Wall -Wextra -Werror -fcheck=all)
keel_fortran_test(Flang ${KEEL_FLANG} -O2 -pedantic -Werror)
