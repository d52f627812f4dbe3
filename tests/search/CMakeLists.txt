muster_test(search muster_test_world)
