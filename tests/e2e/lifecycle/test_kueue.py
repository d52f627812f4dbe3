"""Jobs that the real Kueue admits. Unless a test says otherwise, their quota is more than the cluster has."""

from datetime import datetime, timedelta

import pytest

from job_scenario import racks_of
from objects import condition
from queues import KUEUE, POOL, group_member, queued
from workloads import (
    RACK,
    annotated,
    deployment,
    job,
    job_set,
    leader_worker_set,
    lone_pod,
    role,
    stateful_set,
    template,
)

pytestmark = pytest.mark.usefixtures("add_ons")


def download_then_train():
    return job_set("train", role("fetch", 1, template(gpus=0)), role("work", 2, template(), after="fetch"))


# Each job has three pods that take a node each, and the number of them that exist before any has one.
JOBS_OF_THREE = {
    "Job": (job("job", 3, template()), 3),
    "JobSet whose driver has a higher priority": (
        job_set("job", role("driver", 1, template(priorityClassName="high")), role("work", 2, template())),
        3,
    ),
    "JobSet with a minimum on its workers": (
        job_set("job", role("driver", 1, template()), role("work", 2, template(min_count=2))),
        3,
    ),
    "LeaderWorkerSet": (leader_worker_set("job", 3, template()), 3),
    "LeaderReady": (leader_worker_set("job", 3, template(), template(), startupPolicy="LeaderReady"), 1),
    "ordered StatefulSet": (stateful_set("job", 3, template(), "OrderedReady"), 1),
    "parallel StatefulSet": (stateful_set("job", 3, template(), "Parallel"), 3),
    "Deployment with a minimum": (deployment("job", 3, template(min_count=3)), 3),
}


@pytest.mark.parametrize("kind", JOBS_OF_THREE)
def test_an_admitted_job_starts_whole(scenario, kueue, kind):
    manifest, first = JOBS_OF_THREE[kind]
    kueue.add_queue()
    scenario.add_nodes(2)
    scenario.create(queued(manifest))
    scenario.starts_with_one_more_node("job", 3, first)


def test_a_pod_group_starts_whole_and_gets_its_replacement(scenario, kueue):
    kueue.add_queue()
    scenario.add_nodes(1)
    scenario.create(group_member("train-driver", 3, gpus=0))
    for index in range(2):
        scenario.create(group_member(f"train-worker-{index}", 3))
    pods = scenario.starts_with_one_more_node("train", 3)
    scenario.kubelet.fail(pods[2])
    scenario.restart_muster()
    scenario.create(group_member("train-worker-2", 3))
    scenario.runs("train-worker-2", 1)


def test_a_partly_admitted_job_starts_whole_and_finishes(scenario, kueue):
    kueue.add_queue(nodes=3)
    scenario.add_nodes(2)
    train = scenario.create(
        queued(annotated(job("train", 4, template()), {KUEUE + "job-min-parallelism": "2"}))
    )
    scenario.starts_with_one_more_node("train", 3)
    scenario.finish("train", 3)
    scenario.finish("train-3", 1)
    scenario.await_condition(train, "Complete")


@pytest.mark.parametrize("restart", [False, True], ids=["same Muster", "restarted Muster"])
def test_a_job_admitted_again_after_a_pod_succeeded_starts_whole(scenario, kueue, restart):
    kueue.add_queue()
    scenario.add_nodes(4)
    scenario.create(queued(job("train", 4, template())))
    pods = scenario.runs("train", 4)
    scenario.finish("train-0", 1)
    scenario.poll(lambda: kueue.workload()["status"].get("reclaimablePods"), "a reclaimable pod")
    kueue.evict()
    for each in pods[:2]:
        scenario.remove_node_of(each)
    if restart:
        scenario.restart_muster()
    kueue.requeue()
    scenario.starts_with_one_more_node("train", 3)


def test_a_job_set_that_restarts_after_a_job_succeeded_starts_whole(scenario, kueue):
    kueue.add_queue()
    scenario.add_nodes(4)
    workers = role("work", 2, template(), replicas=2, backoffLimit=0)
    scenario.create(queued(job_set("train", workers, failurePolicy={"maxRestarts": 1})))
    pods = scenario.runs("train", 4)
    scenario.finish("train-work-0", 2)
    scenario.poll(lambda: kueue.workload()["status"].get("reclaimablePods"), "reclaimable pods")
    scenario.remove_node_of(pods[3])
    scenario.await_gone(pods)
    scenario.starts_with_one_more_node("train", 4)


def test_a_later_stage_needs_room_in_its_flavor(scenario, kueue):
    kueue.add_queue(pool=True)
    scenario.add_nodes(1, rack="a", labels=POOL)
    scenario.add_nodes(2, rack="b")
    scenario.create(queued(download_then_train()))
    scenario.starts_with_one_more_node("train", 1, labels=POOL)
    scenario.finish("train-fetch", 1)
    assert racks_of(scenario.runs("train-work", 2)) == {"a"}


def test_a_later_stage_has_what_an_admission_check_adds(scenario, kueue):
    reserved = {"rack": "a", "taints": [{"key": "example.com/reserved", "effect": "NoSchedule"}]}
    kueue.add_queue(check=True)
    scenario.add_nodes(1, **reserved)
    scenario.add_nodes(2, rack="b")
    scenario.create(queued(download_then_train()))
    tolerations = [{"key": "example.com/reserved", "operator": "Exists"}]
    kueue.pass_check({"name": "work", "nodeSelector": {RACK: "a"}, "tolerations": tolerations})
    scenario.starts_with_one_more_node("train", 1, **reserved)
    scenario.finish("train-fetch", 1)
    assert racks_of(scenario.runs("train-work", 2)) == {"a"}


def test_pods_go_where_topology_aware_scheduling_put_them(scenario, kueue):
    kueue.add_queue(topology=True)
    scenario.add_nodes(2, rack="a", labels=POOL)
    scenario.add_nodes(3, rack="b", labels=POOL)
    scenario.create(queued(job("train", 3, template(annotations={KUEUE + "podset-required-topology": RACK}))))
    assert racks_of(scenario.runs("train", 3)) == {"b"}


def test_held_room_moves_aside_for_pods_that_kueue_pinned(scenario, kueue):
    """Kueue cannot see held room. It has only rack a, and the held workers could go to rack b."""
    kueue.add_queue(topology=True)
    scenario.add_nodes(2, rack="a", labels=POOL)
    scenario.kubelet.keep_unready("serve")
    scenario.create(leader_worker_set("serve", 3, template(), template(gpus=0), startupPolicy="LeaderReady"))
    scenario.runs("serve", 1)
    scenario.add_nodes(2, rack="b")
    scenario.create(queued(job("train", 2, template(annotations={KUEUE + "podset-required-topology": RACK}))))
    assert racks_of(scenario.runs("train", 2)) == {"a"}
    scenario.kubelet.keep_unready()
    scenario.runs("serve", 3)


def test_an_elastic_job_starts_whole_then_grows_and_shrinks(scenario, kueue):
    kueue.add_queue()
    scenario.add_nodes(1)
    train = job("train", 2, template(), completions=10, completionMode="NonIndexed")
    train = scenario.create(queued(annotated(train, {KUEUE + "elastic-job": "true"})))
    scenario.starts_with_one_more_node("train", 2)
    scenario.add_nodes(1)
    scenario.change(train, parallelism=3)
    scenario.runs("train", 3)
    scenario.change(train, parallelism=1)
    scenario.runs("train", 1)

    # The next pod finds no sibling, and names a Workload that has finished.
    scenario.stop_muster()
    scenario.delete(*scenario.finish("train", 1))
    scenario.restart_muster()
    scenario.runs("train", 1)


def test_the_maximum_execution_time_bounds_the_next_start(scenario, kueue):
    kueue.add_queue()
    scenario.add_nodes(1)
    train = queued(job("train", 1, template(terminationGracePeriodSeconds=0)))
    train["metadata"]["labels"][KUEUE + "max-exec-time-seconds"] = "12"
    scenario.create(train)
    scenario.runs("train", 1)
    waiting = scenario.create(lone_pod("next"))

    def plan():
        return scenario.cluster.read(waiting)["metadata"].get("annotations", {}).get("muster.sched/plan")

    note = dict(field.split("=") for field in scenario.poll(plan, "an expected start").split())
    admitted = datetime.fromisoformat(condition(kueue.workload(), "Admitted")["lastTransitionTime"])
    assert note["kind"] == "bound"
    assert datetime.fromisoformat(note["expectedStart"]) == admitted + timedelta(seconds=12)
    scenario.runs("next", 1)
