"""Moves of pods that real controllers make again, under the real Eviction API and disruption budgets."""

import pytest

from job_scenario import node_of, racks_of, uids_of
from objects import condition, named
from queues import queued
from workloads import RACK, annotated, deployment, job, lone_pod, stateful_set, template

MOVABLE = {"muster.sched/movable": "true"}
SOON = {"after": "1s"}


def run_in_the_way(scenario, owner, count=1):
    """Runs the owner's pods on one node, and adds another that is half full."""
    scenario.start_muster(moves=SOON)
    scenario.add_nodes(1)
    scenario.create(owner)
    pods = scenario.runs("small", count)
    scenario.add_nodes(1)
    scenario.create(lone_pod("fixed", gpus=4, nodeName="a-2"))
    return pods


SMALL_OWNERS = {
    "Deployment": deployment("small", 2, template(gpus=2, annotations=MOVABLE)),
    "StatefulSet": annotated(stateful_set("small", 2, template(gpus=2), "OrderedReady"), MOVABLE),
    "Job that is a gang": annotated(job("small", 2, template(gpus=2, min_count=2)), MOVABLE),
}


@pytest.mark.parametrize("kind", SMALL_OWNERS)
def test_pods_move_for_a_job_and_run_again(scenario, kind):
    old = run_in_the_way(scenario, SMALL_OWNERS[kind], 2)
    scenario.create(lone_pod("large"))
    assert node_of(*scenario.runs("large", 1)) == "a-1"
    new = scenario.runs("small", 2)
    assert {node_of(pod) for pod in new} == {"a-2"}
    assert not uids_of(old) & uids_of(new)


def test_a_disruption_budget_is_binding(scenario):
    old = run_in_the_way(scenario, deployment("small", 1, template(gpus=2, annotations=MOVABLE)))
    spec = {"minAvailable": 1, "selector": {"matchLabels": {"app": "small"}}}
    budget = scenario.create(named("policy/v1", "PodDisruptionBudget", "small", spec=spec))
    scenario.poll(lambda: scenario.cluster.read(budget)["status"]["expectedPods"], "the budget's status")
    scenario.create(lone_pod("large"))
    scenario.keeps_running(old, 4)

    scenario.change(budget, minAvailable=0)
    scenario.restart_muster()
    scenario.runs("large", 1)


def test_a_refusal_by_the_api_server_ends_the_move(scenario):
    old = run_in_the_way(scenario, deployment("small", 1, template(gpus=2, annotations=MOVABLE)))
    # Each of them allows the eviction, but the API server evicts no pod that has two.
    spec = {"minAvailable": 0, "selector": {"matchLabels": {"app": "small"}}}
    for name in ("one", "other"):
        budget = scenario.create(named("policy/v1", "PodDisruptionBudget", name, spec=spec))
        scenario.poll(lambda: scenario.cluster.read(budget)["status"]["disruptionsAllowed"], "its status")
    scenario.create(lone_pod("large"))

    def told():
        return [
            pod
            for pod in scenario.live("large")
            if "a move has failed" in (condition(pod, "PodScheduled") or {}).get("message", "")
            and not pod["status"].get("nominatedNodeName")
        ]

    scenario.await_pods(told, "the job to be told")
    assert scenario.evictions() == [500]
    scenario.keeps_running(old, 0)


def test_a_new_leader_holds_the_replacements_room(scenario):
    old = run_in_the_way(scenario, annotated(job("small", 1, template(gpus=4)), MOVABLE))
    scenario.create(lone_pod("large"))
    scenario.await_ended(old)
    # The Job controller waits ten seconds before it replaces the pod.
    scenario.restart_muster()
    scenario.create(lone_pod("thief", gpus=4))
    assert node_of(*scenario.runs("large", 1)) == "a-1"
    assert node_of(*scenario.runs("small", 1)) == "a-2"
    scenario.waits("thief", 1)


@pytest.mark.usefixtures("add_ons")
def test_a_rack_bound_gang_starts_on_the_scattered_nodes_that_kueue_has_freed(scenario, kueue):
    scenario.start_muster(levels=[RACK], moves={**SOON, "movable": [{"queues": ["team"]}]})
    kueue.add_queue()
    scenario.add_nodes(2, rack="a")
    small = scenario.create(queued(job("small", 1, template())))
    scenario.runs("small", 1)
    scenario.add_nodes(1, rack="b")
    in_a_rack = template(annotations={"muster.sched/required-topology": RACK})
    scenario.create(queued(job("train", 2, in_a_rack)))
    assert racks_of(scenario.runs("train", 2)) == {"a"}
    assert racks_of(scenario.runs("small", 1)) == {"b"}
    assert not scenario.cluster.read(small)["spec"]["suspend"]
