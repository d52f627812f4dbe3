muster_test(cmd muster_app muster_registry muster_sim)
