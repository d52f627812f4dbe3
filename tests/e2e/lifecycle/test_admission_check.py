"""Muster as an AdmissionCheck of the real Kueue. Unless a test says otherwise, quota is more than the nodes.

With `check=True` a second check keeps a Workload from being admitted, so its room stays held without pods.
"""

import re
import time
from datetime import datetime, timedelta

import pytest

from admission import API_VERSION, PODS_PLACED, ROOM_HELD, has_quota
from api import eventually
from commands import command, explain, simulate
from devices import claim_template, device_class, from_templates, gpus, resource_slice, wanting
from job_scenario import node_of, racks_of
from kubelet import name_of
from objects import condition, container, is_true, named
from processes import MUSTER
from queues import KUEUE, POOL, group_member, queued
from workloads import RACK, annotated, job, job_set, leader_worker_set, lone_pod, role, template

pytestmark = pytest.mark.usefixtures("add_ons")

ONE_RACK = {"muster.sched/required-topology": RACK}
TAINT = {"key": "example.com/reserved", "effect": "NoSchedule"}
TOLERATION = {"key": "example.com/reserved", "operator": "Exists"}
# Longer than Muster takes to answer Retry.
LONG_ENOUGH = 5


def submit(scenario, name, size, queue="team", **fields):
    return scenario.create(queued(job(name, size, template(**fields)), queue))


def occupy(scenario, node, gpus=8, name="service", **fields):
    """Starts a pod that Kueue does not know of."""
    scenario.create(lone_pod(f"{name}-{node}", gpus=gpus, nodeName=node, **fields))
    return scenario.runs(f"{name}-{node}", 1)[0]


def nodes_in(entry):
    return set(re.findall(r"\b[ab]-\d+\b", entry["message"]))


def is_turned_away(kueue, name):
    """Checks that it gets Retry and frees its quota without ever having been Ready. Returns the entry."""

    def freed():
        assert not has_quota(kueue.workload(name))

    entry = kueue.await_answer(name, "Retry")
    # Left to itself, Kueue would keep the quota until the delay is over.
    eventually(freed, 10)
    assert "Ready" not in kueue.states(name)
    return entry


def stays_pending(kueue, name):
    time.sleep(LONG_ENOUGH)
    assert kueue.states(name) == ["Pending"], kueue.entries(name)
    assert has_quota(kueue.workload(name))


def hold_room(scenario, kueue, nodes=2):
    """The Job train holds two nodes, and has no pods."""
    kueue.add_queue(placement=True, check=True)
    scenario.add_nodes(nodes)
    train = submit(scenario, "train", 2)
    return train, kueue.await_answer("train", "Ready", ROOM_HELD)


def test_a_job_that_fits_runs_on_the_nodes_that_were_held(scenario, kueue):
    _, entry = hold_room(scenario, kueue, nodes=4)
    kueue.pass_check()
    assert set(map(node_of, scenario.runs("train", 2))) == nodes_in(entry)
    kueue.await_answer("train", "Ready", PODS_PLACED)
    scenario.finish("train", 2)
    scenario.await_condition(kueue.workload(), "Finished")
    assert kueue.states("train") == ["Pending", "Ready"]


def test_scattered_room_gets_retry_and_the_quota_goes_to_a_job_that_fits(scenario, kueue):
    kueue.add_queue(nodes=1, placement=True)
    scenario.add_nodes(2)
    services = [occupy(scenario, node, gpus=4) for node in ("a-1", "a-2")]
    submit(scenario, "whole", 1)
    first = is_turned_away(kueue, "whole")
    assert first["requeueAfterSeconds"] == 30 and "nvidia.com/gpu" in first["message"]
    assert "nvidia.com/gpu" in kueue.entries("whole")[-1]["message"]
    submit(scenario, "halves", 2, gpus=4)
    scenario.finish("halves", 2)

    second = kueue.await_answer("whole", "Retry", since=len(kueue.entries("whole")))
    assert second["requeueAfterSeconds"] == 60
    assert scenario.live() == services


def test_a_job_that_was_turned_away_starts_at_its_next_try(scenario, kueue):
    kueue.add_queue(placement=True)
    scenario.add_nodes(1)
    submit(scenario, "train", 2)
    is_turned_away(kueue, "train")
    scenario.add_nodes(1)
    scenario.runs("train", 2)


def test_room_is_promised_once(scenario, kueue):
    kueue.add_queue(placement=True, check=True)
    scenario.add_nodes(5)
    scenario.stop_muster()
    names = [f"job{i}" for i in range(4)]
    for name in names:
        submit(scenario, name, 2)
        scenario.await_condition(kueue.workload(name), "QuotaReserved")
    scenario.restart_muster()
    time.sleep(LONG_ENOUGH)
    held = [nodes_in(kueue.entries(name)[-1]) for name in names if "Ready" in kueue.states(name)]
    assert len(held) == 2 and len(held[0] | held[1]) == 4


def test_held_room_withstands_any_priority_and_a_crash(scenario, kueue):
    hold_room(scenario, kueue)
    scenario.create(lone_pod("urgent", priorityClassName="high"))
    scenario.waits("urgent", 1)

    scenario.stop_muster()
    scenario.create(lone_pod("small", gpus=1))
    submit(scenario, "rival", 2, priorityClassName="high")
    scenario.await_condition(kueue.workload("rival"), "QuotaReserved")
    scenario.restart_muster()
    scenario.waits("urgent", 1)
    scenario.waits("small", 1)

    kueue.pass_check(job="train")
    scenario.runs("train", 2)
    assert kueue.states("train") == ["Pending", "Ready"]
    assert "Ready" not in kueue.states("rival")


def test_room_stays_held_between_admission_and_the_pods(scenario, kueue):
    kueue.add_queue(placement=True)
    scenario.add_nodes(2)
    submit(scenario, "train", 2, schedulingGates=[{"name": "example.com/data"}])
    gated = scenario.await_pods(lambda: scenario.live("train")[1:] and scenario.live("train"), "two pods")
    scenario.create(lone_pod("urgent", priorityClassName="high"))
    scenario.waits("urgent", 1)
    scenario.restart_muster()
    scenario.waits("urgent", 1)
    for each in gated:
        scenario.cluster.ungate(each)
    scenario.runs("train", 2)


@pytest.mark.parametrize("end", ["deactivation", "finish", "deletion"])
def test_a_hold_ends_with_its_workload(scenario, kueue, end):
    train, _ = hold_room(scenario, kueue)
    scenario.create(lone_pod("next"))
    scenario.waits("next", 1)
    if end == "deactivation":
        kueue.evict("train")
    elif end == "finish":
        # Kueue finishes the Workload of a Job that has changed, and makes another, which lacks quota.
        scenario.change(train, parallelism=99, completions=99)
    else:
        scenario.api.delete_at_once(scenario.cluster.path_of(train))
    scenario.runs("next", 1)


def test_an_evicted_job_is_checked_again(scenario, kueue):
    kueue.add_queue(placement=True)
    scenario.add_nodes(2)
    submit(scenario, "train", 2)
    scenario.runs("train", 2)
    kueue.evict()
    occupy(scenario, "a-1")
    kueue.requeue()
    kueue.await_answer("train", "Retry")
    assert kueue.states("train")[:4] == ["Pending", "Ready", "Pending", "Retry"]


def test_lost_room_moves_if_it_can_and_else_gets_retry(scenario, kueue):
    _, entry = hold_room(scenario, kueue, nodes=3)
    (spare,) = {"a-1", "a-2", "a-3"} - nodes_in(entry)
    scenario.api.delete(f"/api/v1/nodes/{min(nodes_in(entry))}")
    kueue.await_answer("train", "Ready", spare)
    scenario.create(lone_pod("next"))
    scenario.waits("next", 1)
    assert kueue.states("train") == ["Pending", "Ready"]

    # Another scheduler cannot see the hold.
    occupy(scenario, spare)
    kueue.await_answer("train", "Retry")
    scenario.runs("next", 1)


def test_a_running_job_that_loses_a_node_gets_no_retry(scenario, kueue):
    kueue.add_queue(placement=True)
    scenario.add_nodes(2)
    submit(scenario, "train", 2)
    lost, kept = scenario.runs("train", 2)
    scenario.remove_node_of(lost)
    scenario.restart_muster()
    scenario.keeps_running([kept], LONG_ENOUGH)
    assert kueue.states("train") == ["Pending", "Ready"]


def test_a_flavors_labels_and_tolerations_count(scenario, kueue):
    kueue.add_queue(placement=True, pool=True, flavor={"tolerations": [TOLERATION]})
    scenario.add_nodes(2, rack="a", labels=POOL, taints=[TAINT])
    scenario.add_nodes(3, rack="b")
    submit(scenario, "three", 3)
    is_turned_away(kueue, "three")
    submit(scenario, "two", 2)
    assert racks_of(scenario.runs("two", 2)) == {"a"}


def test_another_checks_updates_count(scenario, kueue):
    kueue.add_queue(placement=True, check=True)
    scenario.add_nodes(2, rack="a", taints=[TAINT])
    scenario.add_nodes(1, rack="b")
    submit(scenario, "train", 2)
    stays_pending(kueue, "train")
    kueue.pass_check({"name": "main", "nodeSelector": {RACK: "a"}, "tolerations": [TOLERATION]})
    assert racks_of(scenario.runs("train", 2)) == {"a"}


def test_held_room_follows_another_checks_later_updates(scenario, kueue):
    kueue.add_queue(placement=True, check=True)
    scenario.add_nodes(2, rack="a")
    submit(scenario, "train", 2, schedulingGates=[{"name": "example.com/data"}])
    kueue.await_answer("train", "Ready", ROOM_HELD)
    scenario.add_nodes(2, rack="b")
    kueue.pass_check({"name": "main", "nodeSelector": {RACK: "b"}})
    kueue.await_answer("train", "Ready", "b-3")
    scenario.create(lone_pod("next"))
    assert racks_of(scenario.runs("next", 1)) == {"a"}


@pytest.mark.parametrize("place", ["template", "Job"])
def test_a_required_topology_counts(scenario, kueue, place):
    def in_one_rack(name, size):
        pods = template(annotations=ONE_RACK if place == "template" else None)
        scenario.create(queued(annotated(job(name, size, pods), ONE_RACK if place == "Job" else {})))

    kueue.add_queue(placement=True)
    scenario.add_nodes(2, rack="a")
    scenario.add_nodes(3, rack="b")
    in_one_rack("four", 4)
    assert RACK in is_turned_away(kueue, "four")["message"]
    in_one_rack("three", 3)
    assert nodes_in(kueue.await_answer("three", "Ready")) == {"b-3", "b-4", "b-5"}
    assert racks_of(scenario.runs("three", 3)) == {"b"}


def test_kueues_own_topology_assignment_is_what_is_held(scenario, kueue):
    kueue.add_queue(placement=True, topology=True, check=True)
    scenario.add_nodes(2, rack="a", labels=POOL)
    scenario.add_nodes(3, rack="b", labels=POOL)
    submit(scenario, "train", 2, annotations={KUEUE + "podset-required-topology": RACK})
    held = nodes_in(kueue.await_answer("train", "Ready", ROOM_HELD))
    kueue.pass_check()
    assert set(map(node_of, scenario.runs("train", 2))) == held == {"a-1", "a-2"}


def test_kueues_own_topology_assignment_is_vetoed_for_what_kueue_does_not_see(scenario, kueue):
    """Kueue takes the tighter rack, and knows nothing of host ports."""
    port = {"ports": [{"containerPort": 80, "hostPort": 80}]}
    kueue.add_queue(placement=True, topology=True)
    scenario.add_nodes(2, rack="a", labels=POOL)
    scenario.add_nodes(3, rack="b", labels=POOL)
    occupy(scenario, "a-1", containers=[container(**port)])
    in_a_rack = {KUEUE + "podset-required-topology": RACK}
    submit(scenario, "train", 2, annotations=in_a_rack, containers=[container(cpu="100m", gpus=8, **port)])
    assert "ports" in is_turned_away(kueue, "train")["message"]


def test_a_job_behind_a_time_limit_reserves_and_keeps_its_quota(scenario, kueue):
    kueue.add_queue(placement=True)
    scenario.add_nodes(2)
    blocker = occupy(scenario, "a-1", activeDeadlineSeconds=3600)
    submit(scenario, "train", 2)
    message = kueue.await_answer("train", "Pending", "expectedStart=")["message"]
    start = datetime.fromisoformat(re.search(r"expectedStart=(\S+Z)", message)[1])
    end = datetime.fromisoformat(blocker["status"]["startTime"]) + timedelta(hours=1)
    assert abs(start - end) <= timedelta(minutes=1)

    scenario.create(lone_pod("later", gpus=1))
    scenario.waits("later", 1)
    scenario.restart_muster()
    stays_pending(kueue, "train")
    scenario.waits("later", 1)
    scenario.kubelet.succeed(blocker)
    scenario.runs("train", 2)


def test_a_large_job_that_has_waited_is_not_starved_by_small_ones(scenario, kueue):
    scenario.start_muster(reserveAfter="20s")
    kueue.add_queue(placement=True)
    scenario.add_nodes(2)
    for name in ("first", "second"):
        submit(scenario, name, 1, gpus=5)
        scenario.runs(name, 1)
    submit(scenario, "large", 2)
    is_turned_away(kueue, "large")
    kueue.await_answer("large", "Pending", "Room is reserved")

    scenario.finish("first", 1)
    submit(scenario, "third", 1, gpus=5)
    time.sleep(LONG_ENOUGH)
    assert "Ready" not in kueue.states("third")
    scenario.finish("second", 1)
    scenario.runs("large", 2)
    assert kueue.states("large") == ["Pending", "Retry", "Pending", "Ready"]


def test_a_job_waits_for_the_pods_that_muster_preempts_for_it(scenario, kueue):
    scenario.deletions_allowed = True
    kueue.add_queue(placement=True)
    scenario.add_nodes(2)
    scenario.kubelet.keep_terminating("service")
    occupy(scenario, "a-1")
    submit(scenario, "train", 2, priorityClassName="high")
    scenario.await_pods(lambda: not scenario.live("service"), "a victim")
    stays_pending(kueue, "train")
    scenario.kubelet.keep_terminating()
    scenario.runs("train", 2)
    assert scenario.deletions() == ["service-a-1"]


def starts_after_its_victim(scenario, kueue, name, victim):
    """The victim's pods must be kept terminating."""
    scenario.await_condition(kueue.workload(name), "QuotaReserved")
    assert condition(kueue.workload(victim), "Evicted")["reason"] == "Preempted"
    stays_pending(kueue, name)
    assert "expectedStart=" in kueue.entries(name)[-1]["message"]
    scenario.kubelet.keep_terminating()
    scenario.runs(name, 2)
    assert kueue.states(name) == ["Pending", "Ready"]


def test_preemption_within_a_cluster_queue(scenario, kueue):
    kueue.add_queue(nodes=2, placement=True, preemption={"withinClusterQueue": "LowerPriority"})
    urgent = scenario.create_cluster_wide(
        named(API_VERSION, "WorkloadPriorityClass", scenario.namespace, value=100)
    )
    scenario.add_nodes(2)
    scenario.kubelet.keep_terminating("low")
    submit(scenario, "low", 2)
    scenario.runs("low", 2)

    high = queued(job("high", 2, template()))
    high["metadata"]["labels"][KUEUE + "priority-class"] = name_of(urgent)
    scenario.create(high)
    starts_after_its_victim(scenario, kueue, "high", "low")
    scenario.finish("high", 2)
    scenario.runs("low", 2)


def test_a_cohort_lends_and_reclaims(scenario, kueue):
    cohort = {"cohortName": scenario.namespace, "preemption": {"reclaimWithinCohort": "Any"}}
    kueue.add_queue(nodes=2, placement=True, **cohort)
    kueue.add_queue_beside("guests", nodes=1, **cohort)
    scenario.add_nodes(3)
    scenario.kubelet.keep_terminating("borrower")
    submit(scenario, "own", 1, "guests")
    own = scenario.runs("own", 1)
    submit(scenario, "borrower", 2, "guests")
    scenario.runs("borrower", 2)

    submit(scenario, "lender", 2)
    starts_after_its_victim(scenario, kueue, "lender", "borrower")
    scenario.keeps_running(own, 0)
    scenario.finish("lender", 2)
    scenario.runs("borrower", 2)


def test_a_job_that_does_not_fit_blocks_nobody_under_wait_for_pods_ready(configure_kueue, scenario, kueue):
    configure_kueue(waitForPodsReady={"timeout": "10m", "blockAdmission": True})
    kueue.add_queue(placement=True)
    scenario.add_nodes(2)
    submit(scenario, "three", 3)
    is_turned_away(kueue, "three")
    submit(scenario, "two", 2)
    scenario.runs("two", 2)
    scenario.await_condition(kueue.workload("two"), "PodsReady")


def test_wait_for_pods_ready_times_only_the_pods_and_its_eviction_frees_the_room(
    configure_kueue, scenario, kueue
):
    configure_kueue(waitForPodsReady={"timeout": "3s", "requeuingStrategy": {"backoffBaseSeconds": 3}})
    kueue.add_queue(placement=True)
    scenario.add_nodes(2)
    blocker = occupy(scenario, "a-1", activeDeadlineSeconds=3600)
    scenario.kubelet.keep_unready("train")
    submit(scenario, "train", 2)
    stays_pending(kueue, "train")

    scenario.kubelet.succeed(blocker)
    unready = scenario.runs("train", 2)
    scenario.create(lone_pod("next", activeDeadlineSeconds=3600))
    scenario.await_gone(unready)
    assert condition(kueue.workload(), "Evicted")["reason"] == "PodsReadyTimeout"
    following = scenario.runs("next", 1)

    kueue.await_answer("train", "Pending", "expectedStart=", since=len(kueue.entries("train")))
    scenario.kubelet.keep_unready()
    scenario.kubelet.succeed(*following)
    scenario.await_condition(kueue.workload(), "PodsReady")


def test_devices_are_checked_and_held(configure_kueue, control_plane, launch, scenario, kueue):
    control_plane.skip_before(34)
    mapping = {"name": "example.com/gpu", "deviceClassNames": ["gpu"]}
    configure_kueue(resources={"deviceClassMappings": [mapping]})
    launch.peer("kube-controller-manager", "--controllers=resourceclaim-controller")
    scenario.add_nodes(2)
    for each in (device_class(), resource_slice("a-1", gpus(3)), resource_slice("a-2", gpus(3))):
        scenario.create_cluster_wide(each)
    scenario.create(claim_template("pair", wanting(2)))
    scenario.create(claim_template("single"))
    kueue.add_queue(placement=True, check=True, resource=mapping["name"])
    pair = {"gpus": 0, "resourceClaims": from_templates("pair")}

    # Six devices are free, but only two pairs.
    submit(scenario, "three", 3, **pair)
    kueue.pass_check(job="three")
    is_turned_away(kueue, "three")
    kueue.evict("three")

    submit(scenario, "two", 2, **pair)
    assert nodes_in(kueue.await_answer("two", "Ready", ROOM_HELD)) == {"a-1", "a-2"}
    scenario.create(lone_pod("rival", priorityClassName="high", **pair))
    scenario.create(lone_pod("modest", gpus=0, resourceClaims=from_templates("single")))
    scenario.runs("modest", 1)
    scenario.waits("rival", 1)
    scenario.restart_muster()
    scenario.waits("rival", 1)
    kueue.pass_check(job="two")
    scenario.runs("two", 2)


# Each has three pods that take a node each.
JOBS_OF_THREE = {
    "JobSet": lambda: [job_set("train", role("driver", 1, template()), role("work", 1, template(), 2))],
    "LeaderWorkerSet": lambda: [leader_worker_set("train", 3, template(), template())],
    "plain pods": lambda: [group_member(f"train-{i}", 3, gpus=8 - i // 2) for i in range(3)],
}


@pytest.mark.parametrize("kind", JOBS_OF_THREE)
def test_other_kinds_of_job_hold_room_for_all_their_pod_sets(scenario, kueue, kind):
    kueue.add_queue(placement=True, check=True)
    scenario.add_nodes(2)
    for each in JOBS_OF_THREE[kind]():
        scenario.create(queued(each))
    kueue.await_answer("train", "Pending", "2 of 3")
    scenario.add_nodes(1)
    assert nodes_in(kueue.await_answer("train", "Ready", ROOM_HELD)) == {"a-1", "a-2", "a-3"}
    scenario.create(lone_pod("urgent", priorityClassName="high"))
    scenario.waits("urgent", 1)
    kueue.pass_check()
    scenario.runs("train", 3)
    kueue.await_answer("train", "Ready", PODS_PLACED)
    scenario.add_nodes(1)
    scenario.runs("urgent", 1)


def test_a_job_set_in_stages_needs_room_for_its_largest_stage_only(scenario, kueue):
    kueue.add_queue(placement=True)
    scenario.add_nodes(2)
    stages = role("fetch", 1, template()), role("work", 2, template(), after="fetch")
    scenario.create(queued(job_set("train", *stages)))
    scenario.runs("train-fetch", 1)
    scenario.create(lone_pod("next"))
    scenario.waits("next", 1)
    scenario.finish("train-fetch", 1)
    scenario.runs("train-work", 2)
    assert kueue.states("train") == ["Pending", "Ready"]


def test_a_partly_admitted_job_needs_room_for_that_part(scenario, kueue):
    kueue.add_queue(nodes=2, placement=True)
    scenario.add_nodes(2)
    scenario.create(queued(annotated(job("train", 4, template()), {KUEUE + "job-min-parallelism": "2"})))
    scenario.runs("train", 2)


def test_a_misspelt_annotation_is_rejected(scenario, kueue):
    kueue.add_queue(placement=True)
    scenario.add_nodes(1)
    submit(scenario, "train", 1, annotations={"muster.sched/requierd-topology": RACK})
    kueue.await_answer("train", "Rejected", "muster.sched/requierd-topology")
    scenario.poll(lambda: kueue.workload()["spec"]["active"] is False, "the Workload to be deactivated")


@pytest.mark.parametrize("args, state", [({}, "Retry"), ({"autoscaler": "Absent"}, "Rejected")])
def test_a_pod_larger_than_every_node_is_rejected_only_without_an_autoscaler(scenario, kueue, args, state):
    scenario.start_muster(**args)
    kueue.add_queue(placement=True)
    scenario.add_nodes(2)
    submit(scenario, "huge", 1, gpus=16)
    submit(scenario, "many", 3)
    kueue.await_answer("huge", state)
    kueue.await_answer("many", "Retry")


def test_another_schedulers_job_passes_and_holds_nothing(scenario, kueue):
    kueue.add_queue(placement=True)
    scenario.add_nodes(1)
    submit(scenario, "theirs", 4, schedulerName="default-scheduler")
    scenario.await_condition(kueue.workload(), "Admitted")
    scenario.create(lone_pod("ours"))
    scenario.runs("ours", 1)


def test_jobs_that_kueue_holds_are_shown_under_their_names(control_plane, scenario, kueue, tmp_path):
    kueue.add_queue(nodes=2, placement=True)
    scenario.add_nodes(2)
    occupy(scenario, "a-1", activeDeadlineSeconds=3600)
    submit(scenario, "reserving", 2)
    kueue.await_answer("reserving", "Pending", "expectedStart=")
    submit(scenario, "unfunded", 1)
    scenario.poll(lambda: condition(kueue.workload("unfunded"), "QuotaReserved"), "Kueue's verdict")
    assert not is_true(kueue.workload("unfunded"), "QuotaReserved")

    access = ("--kubeconfig", control_plane.kubeconfig)
    here = (*access, "-n", scenario.namespace)
    jobs = {each["name"]: each for each in command(MUSTER, "queue", "-o", "json", *here).json["jobs"]}
    assert {name: (each["state"], each["pods"], each["gpus"]) for name, each in jobs.items()} == {
        "reserving": ("HELD", 2, 16),
        "unfunded": ("HELD", 1, 8),
        "service-a-1": ("PLACED", 1, 8),
    }
    assert jobs["reserving"]["expectedStart"]
    assert "quota" in jobs["unfunded"]["reason"]

    assert "1 of 2 fit" in explain("gang/reserving", *here).out
    assert "quota" in explain("gang/unfunded", *here).out
    simulate("--from-cluster", "--report", tmp_path / "report.html", *access)
    for name in ("reserving", "unfunded"):
        assert f"{scenario.namespace}/{name}" in (tmp_path / "report.html").read_text()
