add_executable(muster-objects-bench main.cc)
target_link_libraries(muster-objects-bench PRIVATE muster_test_world)
muster_configure_target(muster-objects-bench)
