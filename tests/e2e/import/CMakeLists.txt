keel_add_test(import UNITY torch.cpp rocprof.cpp)
target_include_directories(test-import PRIVATE ${PROJECT_SOURCE_DIR}/plugins/importing/include)
