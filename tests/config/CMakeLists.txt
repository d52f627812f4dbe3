muster_test(config muster_config)
