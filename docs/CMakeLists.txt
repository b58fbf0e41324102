# Installs the manual, with the files that its pages link to. They keep the paths that they have in
# the source tree, so the same relative links work in both places. `keel manual` prints the folder.
set(manual share/doc/keel)

foreach(path README.md LICENSE docs examples sdk/examples sdk/include)
  set(source ${PROJECT_SOURCE_DIR}/${path})
  cmake_path(GET path PARENT_PATH parent)
  file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/${manual}/${parent})
  file(CREATE_LINK ${source} ${PROJECT_BINARY_DIR}/${manual}/${path} SYMBOLIC)
  if(IS_DIRECTORY ${source})
    install(DIRECTORY ${source} DESTINATION ${manual}/${parent} USE_SOURCE_PERMISSIONS
            REGEX "/docs/CMakeLists\\.txt$|/__pycache__$" EXCLUDE)
  else()
    install(FILES ${source} DESTINATION ${manual})
  endif()
endforeach()
