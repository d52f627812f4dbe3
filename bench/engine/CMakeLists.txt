find_package(benchmark REQUIRED)
add_executable(muster-engine-bench main.cc topology.cc)
target_link_libraries(muster-engine-bench PRIVATE muster_test_world benchmark::benchmark)
muster_configure_target(muster-engine-bench)
