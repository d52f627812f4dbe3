muster_test(cel muster_cel protobuf::libprotobuf)
target_compile_definitions(cel_test PRIVATE CASES_FILE="${CMAKE_CURRENT_SOURCE_DIR}/cases.txt")
