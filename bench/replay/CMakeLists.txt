file(GLOB sources CONFIGURE_DEPENDS *.cc)
add_executable(muster-replay-bench ${sources})
target_link_libraries(muster-replay-bench PRIVATE muster_test_world CLI11::CLI11)
muster_configure_target(muster-replay-bench)
