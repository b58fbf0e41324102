if(TARGET ompt)
  keel_add_test(ompt UNITY events.cpp report.cpp neighbours.cpp other_tools.cpp)
  target_compile_definitions(test-ompt PRIVATE LLVM_LIB_DIR="${KEEL_LLVM_LIB_DIR}")
endif()
