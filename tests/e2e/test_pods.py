"""Lone pods: filters, scores, the queue, and what a user sees of them."""

import pytest

from control_plane import ROOT
from objects import GATE, GPU, condition, container, node, pod

TAINT = {"key": "dedicated", "value": "infra", "effect": "NoSchedule"}
HOST_PORT = [container(ports=[{"containerPort": 80, "hostPort": 8080}])]
SIDECAR = [container("sidecar", cpu="2", restartPolicy="Always")]


def requires(key, operator, *values):
    term = {"matchExpressions": [{"key": key, "operator": operator, "values": values}]}
    return {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [term]}}}


def prefers(key, value):
    term = {"matchExpressions": [{"key": key, "operator": "In", "values": [value]}]}
    preference = {"weight": 50, "preference": term}
    return {"nodeAffinity": {"preferredDuringSchedulingIgnoredDuringExecution": [preference]}}


# What exists, the pod that it rejects, the reason, and a node that takes the pod.
FILTERS = {
    "cpu": ([node("a")], pod("p", cpu="4001m"), "1 Insufficient cpu", node("fits", cpu="4001m")),
    "memory": ([node("a")], pod("p", memory="17Gi"), "1 Insufficient memory", node("fits", memory="17Gi")),
    "gpu": ([node("a", gpus=1)], pod("p", gpus=2), f"1 Insufficient {GPU}", node("fits", gpus=2)),
    "pod count": ([node("a", pods=1), pod("there", nodeName="a")], pod("p"), "1 Too many pods", node("fits")),
    "sidecar": (
        [node("a")],
        pod("p", cpu="3", initContainers=SIDECAR),
        "1 Insufficient cpu",
        node("fits", "5"),
    ),
    "cordon": ([node("a", unschedulable=True)], pod("p"), "1 node(s) were unschedulable", node("fits")),
    "taint": (
        [node("a", taints=[{**TAINT, "value": "batch"}])],
        pod("p", tolerations=[TAINT]),
        "1 node(s) had untolerated taint(s)",
        node("fits", taints=[TAINT]),
    ),
    "node selector": (
        [node("a", labels={"disk": "hdd"})],
        pod("p", nodeSelector={"disk": "ssd"}),
        "1 node(s) didn't match Pod's node affinity/selector",
        node("fits", labels={"disk": "ssd"}),
    ),
    "node affinity": (
        [node("a", labels={"generation": "9"})],
        pod("p", affinity=requires("generation", "Gt", "9")),
        "1 node(s) didn't match Pod's node affinity/selector",
        node("fits", labels={"generation": "10"}),
    ),
    "host port": (
        [node("a"), pod("there", nodeName="a", containers=HOST_PORT)],
        pod("p", containers=HOST_PORT),
        "1 node(s) didn't have free ports for the requested pod ports",
        node("fits"),
    ),
    "several reasons": (
        [node("a", unschedulable=True), node("b", taints=[TAINT]), node("c"), node("d", memory="64Gi")],
        pod("p", cpu="8", memory="32Gi"),
        "1 Insufficient memory, 1 node(s) had untolerated taint(s), 1 node(s) were unschedulable, "
        "2 Insufficient cpu",
        node("fits", cpu="8", memory="32Gi"),
    ),
}


@pytest.mark.parametrize("existing, rejected, reasons, fitting_node", FILTERS.values(), ids=FILTERS)
def test_a_rejected_pod_says_why_and_binds_when_a_node_fits(
    cluster, muster, existing, rejected, reasons, fitting_node
):
    cluster.create(*existing, rejected)
    node_count = sum(obj["kind"] == "Node" for obj in existing)
    cluster.await_unfit([rejected], f"0/{node_count} nodes are available: {reasons}.")

    cluster.create(fitting_node)
    assert cluster.await_bound(rejected) == ["fits"]


def test_a_pod_binds_when_its_node_is_uncordoned(cluster, muster):
    cordoned, waiting = node("a", unschedulable=True), pod("p")
    cluster.create(cordoned, waiting)
    cluster.await_unfit([waiting], "0/1 nodes are available: 1 node(s) were unschedulable.")

    cluster.patch(cordoned, {"spec": {"unschedulable": False}})
    assert cluster.await_bound(waiting) == ["a"]


def test_scores_follow_preferences_taints_and_free_room(cluster, launch):
    soft_taint = {**TAINT, "effect": "PreferNoSchedule"}
    cluster.create(node("busy", labels={"disk": "ssd"}), node("idle"), node("shy", "64", taints=[soft_taint]))
    plain, choosy = pod("plain", "1", "4Gi"), pod("choosy", "1", "4Gi", affinity=prefers("disk", "ssd"))
    cluster.create(pod("there", "2", "8Gi", nodeName="busy"), plain, choosy)
    launch.muster()
    assert cluster.await_bound(plain, choosy) == ["idle", "busy"]


def test_events_tell_of_the_failure_and_the_binding(cluster, muster):
    lone = pod("p")
    [created] = cluster.create(lone)
    cluster.await_waiting([lone], "Unschedulable", "no nodes available to schedule pods")
    failed = cluster.await_event(lone, "FailedScheduling")
    assert (failed["type"], failed["action"]) == ("Warning", "Scheduling")
    assert failed["note"] == "no nodes available to schedule pods"

    cluster.create(node("a"))
    scheduled = cluster.await_event(lone, "Scheduled")
    assert (scheduled["type"], scheduled["action"]) == ("Normal", "Binding")
    assert scheduled["note"] == "Successfully assigned default/p to a"
    assert scheduled["reportingController"] == "muster"
    assert scheduled["regarding"]["uid"] == created["metadata"]["uid"]
    assert condition(cluster.read(lone), "PodScheduled")["status"] == "True"


def test_other_schedulers_pods_are_left_alone_but_take_room(cluster, muster):
    theirs = pod("theirs", schedulerName="default-scheduler")
    placed = pod("placed", cpu="3", schedulerName="default-scheduler", nodeName="a")
    ours = pod("ours", cpu="2")
    cluster.create(node("a"), theirs, placed, ours)
    cluster.await_unfit([ours], "0/1 nodes are available: 1 Insufficient cpu.")

    cluster.patch(placed, {"status": {"phase": "Succeeded"}}, "/status")
    assert cluster.await_bound(ours) == ["a"]
    assert cluster.states(theirs) == [None]


def test_a_terminating_pod_keeps_its_room_until_it_is_gone(cluster, muster):
    leaving, arriving = pod("leaving", "4", nodeName="a", terminationGracePeriodSeconds=600), pod("p", "4")
    cluster.create(node("a"), leaving)
    cluster.delete(leaving)
    cluster.create(arriving)
    cluster.await_unfit([arriving], "0/1 nodes are available: 1 Insufficient cpu.")

    cluster.api.delete_at_once(cluster.path_of(leaving))
    assert cluster.await_bound(arriving) == ["a"]


def test_the_higher_priority_goes_first(cluster, launch):
    earlier = [pod(f"earlier-{i}", cpu="4") for i in range(3)]
    urgent = pod("urgent", cpu="4", priorityClassName="high")
    cluster.create(node("a"), *earlier, urgent)
    launch.muster()
    assert cluster.await_bound(urgent) == ["a"]
    cluster.await_unfit(earlier, "0/1 nodes are available: 1 Insufficient cpu.")


def test_each_profile_of_the_bin_packing_example_scores_its_own_way(cluster, launch):
    cluster.create(node("busy", "16", gpus=8), node("idle", "16"))
    spread, packed = pod("spread", "1"), pod("packed", "1", schedulerName="muster-packed")
    cluster.create(pod("there", "8", gpus=4, nodeName="busy"), spread, packed)
    launch.muster("--config", ROOT / "examples/scheduler-bin-packing.yaml")
    assert cluster.await_bound(spread, packed) == ["idle", "busy"]
    assert cluster.await_event(packed, "Scheduled")["reportingController"] == "muster-packed"


def test_a_profile_can_disable_a_filter(cluster, launch):
    lenient = {"schedulerName": "lenient", "plugins": {"filter": {"disabled": [{"name": "TaintToleration"}]}}}
    launch.muster("--config", launch.config(profiles=[{"schedulerName": "muster"}, lenient]))
    strict_pod, lenient_pod = pod("strict"), pod("lenient", schedulerName="lenient")
    cluster.create(node("a", taints=[TAINT]), strict_pod, lenient_pod)
    assert cluster.await_bound(lenient_pod) == ["a"]
    message = "0/1 nodes are available: 1 node(s) had untolerated taint(s)."
    cluster.await_unfit([strict_pod], message)


def test_a_gated_pod_is_untouched_until_its_last_gate_goes(cluster, muster):
    gated = pod("gated", schedulingGates=[*GATE, {"name": "example.com/topology"}])
    cluster.create(node("a"), node("b", labels={"rack": "2"}), gated)
    cluster.patch(gated, {"spec": {"schedulingGates": GATE}})
    cluster.settle()
    assert cluster.states(gated)[0].reason == "SchedulingGated"
    assert [call for call in cluster.calls() if call.name.startswith("gated")] == []

    # As Kueue does, the update that lifts the gate also narrows the choice of nodes.
    cluster.patch(gated, {"spec": {"schedulingGates": None, "nodeSelector": {"rack": "2"}}})
    assert cluster.await_bound(gated) == ["b"]


def test_plain_volumes_do_not_block(cluster, muster):
    volumes = [{"name": "scratch", "emptyDir": {}}, {"name": "settings", "configMap": {"name": "x"}}]
    relaxed = pod("p", volumes=volumes)
    cluster.create(node("a"), relaxed)
    assert cluster.await_bound(relaxed) == ["a"]


def test_a_status_is_written_once_and_spares_other_conditions(cluster, launch):
    too_big, message = pod("too-big", cpu="8"), "0/1 nodes are available: 1 Insufficient cpu."
    cluster.create(node("a"), too_big)
    cluster.patch(
        too_big, {"status": {"conditions": [{"type": "example.com/Ok", "status": "True"}]}}, "/status"
    )

    # The second scheduler tries the pod again, and finds its verdict written already.
    for _ in range(2):
        muster = launch.muster()
        cluster.await_unfit([too_big], message)
        cluster.settle()
        assert muster.terminate() == 0

    assert [call.code for call in cluster.calls("pods/status") if call.name == "too-big"] == [200]
    assert condition(cluster.read(too_big), "example.com/Ok")["status"] == "True"
