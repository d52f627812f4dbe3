"""Gangs over time, with the real Job and StatefulSet controllers. The tests play Kueue and the kubelet."""

import random
from collections import Counter, defaultdict

import pytest

from api import eventually
from objects import GPU, MIN_COUNT, condition, gang, gpu_nodes, named, node, pod
from operators import JOBS, KUEUE, await_pods, become_ready, clear_jobs, live_pods, start_controllers, succeed


@pytest.fixture(autouse=True)
def no_jobs_left(cluster):
    yield
    clear_jobs(cluster.api)


def job(name, size, gpus=1):
    template = {
        "metadata": {"annotations": {MIN_COUNT: str(size)}},
        "spec": pod("", gpus=gpus, restartPolicy="Never")["spec"],
    }
    spec = {"completionMode": "Indexed", "completions": size, "parallelism": size, "template": template}
    return named("batch/v1", "Job", name, "default", spec=spec)


def test_sixty_gangs_that_arrive_interleaved_all_finish_and_none_stays_partly_bound(cluster, launch, muster):
    draw = random.Random(1)
    sizes = {f"job-{i}": draw.randint(1, 8) for i in range(60)}
    cluster.create(*gpu_nodes(2), *(job(name, size) for name, size in sizes.items()))
    start_controllers(launch)

    def running_gangs():
        """Nothing finishes meanwhile, so a gang that lacked room for its rest would stay partly bound."""
        running = defaultdict(list)
        for each in cluster.api.items("/api/v1/pods?fieldSelector=status.phase=Pending,spec.nodeName!="):
            running[each["metadata"]["ownerReferences"][0]["name"]].append(
                {"apiVersion": "v1", "kind": "Pod", **each}
            )
        assert running
        assert {name: len(pods) for name, pods in running.items()} == {name: sizes[name] for name in running}
        return running

    while sizes:
        running = eventually(running_gangs)
        assert (
            max(Counter(each["spec"]["nodeName"] for pods in running.values() for each in pods).values()) <= 8
        )
        for name, pods in running.items():
            assert len({each["metadata"]["annotations"]["muster.sched/commit"] for each in pods}) == 1
            succeed(cluster, *pods)
            del sizes[name]

    def all_complete():
        jobs = cluster.api.items(JOBS.collection())
        assert [(condition(each, "Complete") or {}).get("status") for each in jobs] == ["True"] * 60

    eventually(all_complete)


def test_a_gang_of_ten_with_room_for_nine_keeps_no_lone_pod_waiting(cluster, launch, muster):
    start_controllers(launch)
    cluster.create(node("a", gpus=8), node("b", gpus=1), job("ten", 10))
    cluster.await_message(await_pods(cluster, "ten", 10), f"9 of 10 fit: short of 1 {GPU}")
    lone = pod("lone", gpus=1)
    cluster.create(lone)
    cluster.settle()
    assert cluster.states(lone)[0] in ("a", "b")
    assert [call.name for call in cluster.calls("pods/binding")] == ["lone"]


def test_an_ordered_stateful_set_with_fast_admission_starts_and_keeps_its_room(cluster, launch, muster):
    group = {"name": "serve", "total-count": "3", "fast-admission": "true", "serving": "true"}
    template = {
        "metadata": {
            "labels": {"app": "serve"},
            "annotations": {f"{KUEUE}pod-group-{key}": value for key, value in group.items()},
        },
        "spec": pod("", gpus=8, schedulingGates=[{"name": f"{KUEUE}admission"}])["spec"],
    }
    spec = {"replicas": 3, "selector": {"matchLabels": {"app": "serve"}}, "template": template}
    start_controllers(launch)
    cluster.create(*gpu_nodes(3), named("apps/v1", "StatefulSet", "serve", "default", spec=spec))
    between = pod("between", gpus=8)
    for index in range(3):
        (member,) = await_pods(cluster, f"serve-{index}", 1)
        cluster.ungate(member)
        cluster.await_bound(member)
        if index == 0:
            cluster.create(between)
            cluster.await_message([between], "gang default/serve")
            muster.kill()
            launch.muster("--leader-elect=false")
            cluster.settle()
        become_ready(cluster, member)
    assert len(set(cluster.await_bound(*await_pods(cluster, "serve-", 3)))) == 3
    assert cluster.states(between)[0].reason == "Unschedulable"


def test_a_jobs_replacement_binds_after_its_peers_have_succeeded(cluster, launch, muster):
    start_controllers(launch)
    wide = job("wide", 3, gpus=8)
    wide["spec"]["completions"] = 4
    cluster.create(*gpu_nodes(3), wide)
    first = await_pods(cluster, "wide", 3)
    cluster.await_bound(*first)
    succeed(cluster, *first)
    cluster.await_bound(*await_pods(cluster, "wide-3", 1))


def test_a_gang_that_stays_short_is_released_if_that_is_asked_for(cluster, launch):
    args = {"name": "GangScheduling", "args": {"releaseTimeout": "1s"}}
    launch.muster("--config", launch.config(profiles=[{"schedulerName": "muster", "pluginConfig": [args]}]))
    lost, ownerless, owned = gang("train", 3)
    owner = {"apiVersion": "batch/v1", "kind": "Job", "name": "train", "uid": "1", "controller": True}
    owned["metadata"].update(ownerReferences=[owner], finalizers=["example.com/hold"])
    cluster.create(*gpu_nodes(3), lost, ownerless, owned)
    cluster.await_bound(lost, ownerless, owned)
    cluster.delete(lost)
    replacement = gang("train", 3, nodeSelector={"no": "such-node"})[0]
    replacement["metadata"]["name"] = "replacement"
    cluster.create(replacement)

    assert "2 of 3 members have a node" in cluster.await_event(owned, "GangReleased")["note"]
    assert condition(cluster.read(owned), "DisruptionTarget")["reason"] == "ReleasedByScheduler"
    deleted = [
        each["metadata"]["name"] for each in live_pods(cluster) if "deletionTimestamp" in each["metadata"]
    ]
    assert deleted == ["train-2"]
    assert cluster.api.exists(cluster.path_of(ownerless))
