# The Python package. Keel takes whatever is under lib/keel or site-packages for library code, so a
# report names the user's line and not one of this package.
file(MAKE_DIRECTORY ${KEEL_LIB_DIR}/keel/python)
file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/keel ${KEEL_LIB_DIR}/keel/python/keel SYMBOLIC)

if(NOT SKBUILD)  # a wheel has it in site-packages: see pyproject.toml
  install(DIRECTORY keel DESTINATION lib/keel/python PATTERN __pycache__ EXCLUDE)
endif()
