file(GLOB sources CONFIGURE_DEPENDS *.cc)
add_executable(muster-race ${sources})
target_link_libraries(muster-race PRIVATE muster_kube CLI11::CLI11)
muster_configure_target(muster-race)
