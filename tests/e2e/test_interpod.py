"""Pod affinity and spread where the differential test does not reach: inside gangs, and over time."""

from collections import Counter

from objects import gang, named, node, pod

ZONE = "topology.kubernetes.io/zone"
HOST = "kubernetes.io/hostname"


def term(key, labels, **fields):
    return {"topologyKey": key, "labelSelector": {"matchLabels": labels}, **fields}


def required(kind, *terms):
    return {kind: {"requiredDuringSchedulingIgnoredDuringExecution": terms}}


def zone_nodes(*names):
    return [node(name, labels={ZONE: name[0]}) for name in names]


def test_a_gang_that_needs_a_host_each_waits_for_the_last_one(cluster, muster):
    apart = required("podAntiAffinity", term(HOST, {"muster.sched/gang": "g"}))
    members = gang("g", 3, gpus=0, affinity=apart)
    cluster.create(node("a"), node("b"), *members)
    why = "0/2 nodes are available: 2 node(s) didn't match pod anti-affinity rules."
    cluster.await_waiting(members, "Unschedulable", f"gang default/g: 2 of 3 fit. {why}")

    cluster.create(node("c"))
    assert sorted(cluster.await_bound(*members)) == ["a", "b", "c"]


def test_a_gang_spreads_over_zones(cluster, muster):
    even = term(ZONE, {"muster.sched/gang": "g"}, maxSkew=1, whenUnsatisfiable="DoNotSchedule")
    members = gang("g", 6, gpus=0, topologySpreadConstraints=[even])
    cluster.create(*zone_nodes("a1", "a2", "a3", "a4", "b1", "c1"), *members)
    assert Counter(name[0] for name in cluster.await_bound(*members)) == {"a": 2, "b": 2, "c": 2}


def test_labelling_a_namespace_gives_a_waiting_pod_its_company(cluster, muster):
    near_cache = term(ZONE, {"app": "cache"}, namespaceSelector={"matchLabels": {"shared": "yes"}})
    waiting = pod("p", affinity=required("podAffinity", near_cache))
    cache = pod("cache", labels={"app": "cache"}, namespace="other", nodeName="b1")
    cluster.create(*zone_nodes("a1", "b1"), cache, waiting)
    cluster.await_unfit([waiting], "0/2 nodes are available: 2 node(s) didn't match pod affinity rules.")

    other = named("v1", "Namespace", "other")
    try:
        cluster.patch(other, {"metadata": {"labels": {"shared": "yes"}}})
        assert cluster.await_bound(waiting) == ["b1"]
    finally:
        cluster.patch(other, {"metadata": {"labels": {"shared": None}}})
