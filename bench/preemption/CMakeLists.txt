add_executable(muster-preemption-bench main.cc)
target_link_libraries(muster-preemption-bench PRIVATE muster_test_world)
muster_configure_target(muster-preemption-bench)
