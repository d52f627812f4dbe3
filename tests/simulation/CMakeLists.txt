muster_test(simulation muster_test_world muster_app)
# Its own bookkeeping is most of a seed's time.
target_compile_options(simulation_test PRIVATE -O1)
