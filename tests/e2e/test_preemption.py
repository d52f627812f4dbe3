"""What preemption writes on the real API server. The differential test checks whom it chooses."""

from api import eventually
from objects import condition, gang, gpu_nodes, member, named, node, pod

RACK = "example.com/rack"


def slow_to_stop(name, node_name, **fields):
    return pod(name, "4", nodeName=node_name, terminationGracePeriodSeconds=600, **fields)


def running_gang(name, nodes, min_count=None):
    fields = {"terminationGracePeriodSeconds": 600}
    return [member(name, i, min_count or len(nodes), nodeName=on, **fields) for i, on in enumerate(nodes)]


def deleted_by_muster(cluster):
    return sorted(call.name for call in cluster.calls("pods") if call.verb == "delete")


def end(cluster, *pods):
    for each in pods:
        cluster.api.delete_at_once(cluster.path_of(each))


def await_eviction(cluster, victim):
    def check():
        live = cluster.read(victim)
        assert "deletionTimestamp" in live["metadata"]
        return live

    return eventually(check)


def await_nomination(cluster, preemptor, node_name):
    def check():
        assert cluster.read(preemptor)["status"].get("nominatedNodeName") == node_name

    eventually(check)


def test_the_victim_is_marked_and_its_room_kept_through_a_restart(cluster, launch):
    victim, urgent = slow_to_stop("victim", "a"), pod("urgent", "4", priorityClassName="high")
    cluster.create(node("a"), victim)
    [created] = cluster.create(urgent)
    first = launch.muster()

    mark = condition(await_eviction(cluster, victim), "DisruptionTarget")
    assert (mark["status"], mark["reason"]) == ("True", "PreemptionByScheduler")
    assert mark["message"] == "muster: preempting to accommodate a higher priority pod"
    event = cluster.await_event(victim, "Preempted")
    assert event["note"] == f"Preempted by pod {created['metadata']['uid']} on node a"
    assert event["related"]["name"] == "urgent"
    await_nomination(cluster, urgent, "a")

    assert first.terminate() == 0
    rival = pod("rival", "4")
    cluster.create(rival)
    launch.muster()
    cluster.settle()
    end(cluster, victim)
    assert cluster.await_bound(urgent) == ["a"]
    assert cluster.states(rival)[0].reason == "Unschedulable"
    assert deleted_by_muster(cluster) == ["victim"]


def test_a_disruption_budget_steers_the_choice(cluster, launch):
    guarded = slow_to_stop("guarded", "a", labels={"app": "db"}, priorityClassName="lowest")
    plain, urgent = slow_to_stop("plain", "b"), pod("urgent", "4", priorityClassName="high")
    spec = {"minAvailable": 1, "selector": {"matchLabels": {"app": "db"}}}
    budget = named("policy/v1", "PodDisruptionBudget", "db", "default", spec=spec)
    cluster.create(node("a"), node("b"), guarded, plain, budget, urgent)
    try:
        launch.muster()
        await_eviction(cluster, plain)
        await_nomination(cluster, urgent, "b")
        assert "deletionTimestamp" not in cluster.read(guarded)["metadata"]
    finally:
        cluster.delete(budget)


def test_a_lone_pod_takes_a_spare_member_and_the_next_takes_the_whole_gang(cluster, muster):
    low = running_gang("low", ["gpu-0", "gpu-1", "gpu-2"], min_count=2)
    first, second = (pod(name, gpus=8, priorityClassName="high") for name in ("first", "second"))
    cluster.create(*gpu_nodes(3), *low)
    cluster.settle()
    cluster.create(first)
    await_nomination(cluster, first, "gpu-2")
    await_eviction(cluster, low[2])
    cluster.settle()
    assert deleted_by_muster(cluster) == ["low-2"]

    cluster.create(second)
    for victim in low[:2]:
        assert "along with the members" in cluster.await_event(victim, "Preempted")["note"]
    end(cluster, *low)
    cluster.await_bound(first, second)


def test_a_gang_clears_one_rack_and_gets_it_after_a_crash(cluster, launch):
    nodes = [node(f"gpu-{i}", gpus=8, labels={RACK: f"rack-{i // 2}"}) for i in range(6)]
    # Only the middle rack can be had by breaking a single gang.
    cheap = running_gang("cheap", ["gpu-2", "gpu-3"])
    others = running_gang("left", ["gpu-0", "gpu-4"]) + running_gang("right", ["gpu-1", "gpu-5"])
    urgent = gang("urgent", 2, priorityClassName="high")
    for each in urgent:
        each["metadata"]["annotations"]["muster.sched/required-topology"] = RACK
    cluster.create(*nodes, *cheap, *others, *urgent)
    first = launch.muster()

    for victim in cheap:
        mark = condition(await_eviction(cluster, victim), "DisruptionTarget")
        assert mark["message"] == "muster: preempting to accommodate a higher priority gang"
    cluster.await_message(urgent, "preemption: waiting for the evicted pods to end.")
    assert {cluster.read(each)["status"]["nominatedNodeName"] for each in urgent} == {"gpu-2", "gpu-3"}

    first.kill()
    rival = pod("rival", gpus=8)
    cluster.create(rival)
    end(cluster, cheap[0])
    launch.muster("--leader-elect=false")
    cluster.settle()
    assert cluster.calls("pods/binding") == []
    end(cluster, cheap[1])
    assert sorted(cluster.await_bound(*urgent)) == ["gpu-2", "gpu-3"]
    assert cluster.states(rival)[0].reason == "Unschedulable"
    assert deleted_by_muster(cluster) == ["cheap-0", "cheap-1"]


def test_a_new_leader_finishes_an_eviction_that_began_and_takes_back_one_that_did_not(cluster, launch):
    begun, spared = running_gang("begun", ["gpu-0", "gpu-1"]), running_gang("spared", ["gpu-2", "gpu-3"])
    cluster.create(*gpu_nodes(4), *begun, *spared)
    for members in (begun, spared):
        first = cluster.read(members[0])["metadata"]
        messages = {
            "DisruptionTarget": "muster: preempting to accommodate a higher priority pod",
            "muster.sched/GroupEviction": f"v1 muster {first['name']} {first['uid']}",
        }
        marks = [
            {"type": kind, "status": "True", "reason": "PreemptionByScheduler", "message": message}
            for kind, message in messages.items()
        ]
        for each in members:
            cluster.patch(each, {"status": {"conditions": marks}}, "/status")
    end(cluster, begun[0])
    launch.muster()

    def taken_back():
        for each in spared:
            assert [condition(cluster.read(each), kind)["status"] for kind in messages] == ["False"] * 2

    eventually(taken_back)
    cluster.await_event(begun[1], "EvictionResumed")
    assert deleted_by_muster(cluster) == ["begun-1"]


def test_nothing_is_evicted_for_pods_that_the_quota_would_refuse(cluster, launch):
    promise = {"name": "one", "total-count": "2", "fast-admission": "true"}
    one = pod("one", gpus=8, priorityClassName="high")
    one["metadata"]["annotations"] = {
        f"kueue.x-k8s.io/pod-group-{key}": value for key, value in promise.items()
    }
    low = running_gang("low", ["gpu-0", "gpu-1"])
    gpus = "requests.nvidia.com/gpu"
    scope = {"scopeName": "PriorityClass", "operator": "In", "values": ["high"]}
    spec = {"hard": {gpus: "20"}, "scopeSelector": {"matchExpressions": [scope]}}
    quota = named("v1", "ResourceQuota", "high", "default", spec=spec)
    cluster.create(*gpu_nodes(2), *low, one)
    cluster.create(quota)
    try:
        cluster.patch(quota, {"status": {"hard": {gpus: "20"}, "used": {gpus: "16"}}}, "/status")
        launch.muster()
        cluster.await_message([one], f'would need 8 {gpus}, more than is left in ResourceQuota "high"')
        assert deleted_by_muster(cluster) == []
        cluster.patch(quota, {"status": {"used": {gpus: "8"}}}, "/status")
        await_eviction(cluster, low[1])
    finally:
        cluster.delete(quota)


def test_nothing_is_evicted_for_a_gang_that_would_still_not_fit(cluster, muster):
    peer = pod("peer", gpus=8, nodeName="gpu-2", priorityClassName="high")
    cluster.create(*gpu_nodes(3), *running_gang("low", ["gpu-0", "gpu-1"]), peer)
    cluster.settle()
    urgent = gang("urgent", 3, priorityClassName="high")
    cluster.create(*urgent)
    cluster.await_message(urgent, "preemption: evicting pods of lower priority would not make enough room.")
    assert deleted_by_muster(cluster) == []


def test_with_deletion_forbidden_nothing_is_evicted_or_nominated(cluster, launch):
    urgent = [*gang("urgent", 2, priorityClassName="high"), pod("lone", gpus=8, priorityClassName="high")]
    low = running_gang("low", ["gpu-0", "gpu-1"])
    cluster.create(*gpu_nodes(2), *low, *urgent)
    launch.muster("--forbid-pod-deletion")
    cluster.await_message(urgent, "preemption: off, as the scheduler runs with --forbid-pod-deletion.")
    assert [cluster.read(each)["status"].get("nominatedNodeName") for each in urgent] == [None] * 3
    assert [condition(cluster.read(each), "DisruptionTarget") for each in low] == [None] * 2
    assert deleted_by_muster(cluster) == []
