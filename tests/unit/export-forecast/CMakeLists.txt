find_package(fmt REQUIRED)
keel_add_test(export-forecast forecast.cpp ${PROJECT_SOURCE_DIR}/tools/keel/forecast.cpp
              LIBRARIES keel_trace fmt::fmt)
target_include_directories(test-export-forecast PRIVATE ${PROJECT_SOURCE_DIR}/tools/keel)
