# keel_bundle_page(OUTPUT) writes page.html, with its style and script in it, as a C++ string.
#
# The scripts are modules, so that the type checker and the linter see what each one uses. Here they
# are simply joined, each after those whose constants it reads, so no two may declare the same name.
function(keel_bundle_page output)
  set(folder ${CMAKE_CURRENT_FUNCTION_LIST_DIR})
  set(scripts data dom format address palette places names search table tables summary
      timeline_rows timeline_paint timeline_overview timeline_input timeline_selection
      timeline_groups timeline flame_tree flame source ranks traffic job main)
  list(TRANSFORM scripts APPEND .js)
  foreach(name IN LISTS scripts ITEMS page.html page.css)
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${folder}/${name})
  endforeach()
  foreach(name IN LISTS scripts)
    file(READ ${folder}/${name} text)
    string(REGEX REPLACE "\nimport [^;]*;" "" text "${text}")
    string(REPLACE "\nexport " "\n" text "${text}")
    string(APPEND script "${text}")
  endforeach()
  file(READ ${folder}/page.css style)
  file(READ ${folder}/page.html page)
  string(REPLACE "/* page.css */" "${style}" page "${page}")
  string(REPLACE "/* main.js */" "${script}" page "${page}")
  file(CONFIGURE OUTPUT ${output} CONTENT "R\"page(@page@)page\"" @ONLY)
endfunction()
