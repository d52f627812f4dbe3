muster_test(election muster_kube muster_sim)
