file(GLOB sources CONFIGURE_DEPENDS *.cc)
add_executable(muster-packing-bench ${sources})
target_link_libraries(muster-packing-bench PRIVATE muster_test_world CLI11::CLI11)
muster_configure_target(muster-packing-bench)
