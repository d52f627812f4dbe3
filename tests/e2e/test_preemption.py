"""What preemption writes on the real API server. The differential test checks whom it chooses."""

from api import eventually
from objects import condition, gang, named, node, pod


def slow_to_stop(name, node_name, **fields):
    return pod(name, "4", nodeName=node_name, terminationGracePeriodSeconds=600, **fields)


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
    cluster.api.delete_at_once(cluster.path_of(victim))
    assert cluster.await_bound(urgent) == ["a"]
    assert cluster.states(rival)[0].reason == "Unschedulable"
    assert [call.name for call in cluster.calls("pods") if call.verb == "delete"] == ["victim"]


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


def test_a_running_gang_is_not_broken(cluster, muster):
    members, urgent = gang("g", 2), pod("urgent", gpus=8, priorityClassName="high")
    cluster.create(node("a", gpus=8), node("b", gpus=8), *members)
    cluster.await_bound(*members)
    cluster.create(urgent)
    why = "0/2 nodes are available: 2 Insufficient nvidia.com/gpu."
    why += " preemption: 0/2 nodes are available: 2 Gang members are not preempted."
    cluster.await_waiting([urgent], "Unschedulable", why)
