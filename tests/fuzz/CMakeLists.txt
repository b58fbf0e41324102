keel_add_subdirectories(.)
