muster_test(stages muster_test_world)
