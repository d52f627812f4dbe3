"""Gangs named by Muster's own label and annotation."""

from collections import Counter

import pytest

from api import PODS, eventually
from control_plane import ROOT, run
from objects import GANG, GATE, GPU, MIN_COUNT, gang, gpu_nodes, member, node, pod


def short_of_gpus(name, fit, size, nodes):
    return (
        f"gang default/{name}: {fit} of {size} fit: short of {8 * (size - fit)} {GPU}. "
        f"0/{nodes} nodes are available: {nodes} Insufficient {GPU}."
    )


def test_a_gang_that_fits_binds_whole_in_one_commit(cluster, muster):
    train = gang("train", 4)
    cluster.create(*gpu_nodes(4), *train)
    assert sorted(cluster.await_bound(*train)) == ["gpu-0", "gpu-1", "gpu-2", "gpu-3"]

    annotations = [cluster.read(each)["metadata"]["annotations"] for each in train]
    assert len({each["muster.sched/commit"] for each in annotations}) == 1
    assert all(each["muster.sched/bound-at"] for each in annotations)


def test_a_gang_one_node_short_holds_nothing_and_binds_when_the_node_comes(cluster, muster):
    train = gang("train", 4)
    cluster.create(*gpu_nodes(3), *train)
    cluster.await_waiting(train, "Unschedulable", short_of_gpus("train", 3, 4, nodes=3))
    assert cluster.calls("pods/binding") == []
    assert "gang default/train" in cluster.await_event(train[0], "FailedScheduling")["note"]

    others = [pod(f"other-{i}", gpus=8) for i in range(3)]
    cluster.create(*others)
    cluster.await_bound(*others)

    cluster.delete(*others)
    cluster.create(node("late", gpus=8))
    assert len(set(cluster.await_bound(*train))) == 4


def test_an_incomplete_gang_holds_nothing_and_binds_when_the_last_member_comes(cluster, muster):
    *first, last = gang("train", 4)
    cluster.create(*gpu_nodes(4), *first)
    cluster.await_waiting(first, "WaitingForGang", "gang default/train: 3 of 4 members exist")

    whole_cluster = gang("other", 4)
    cluster.create(*whole_cluster)
    cluster.await_bound(*whole_cluster)

    cluster.delete(*whole_cluster)
    cluster.create(last)
    assert len(set(cluster.await_bound(*first, last))) == 4


def test_with_no_nodes_every_member_is_unschedulable_so_autoscalers_act(cluster, muster):
    train = gang("train", 3)
    cluster.create(*train)

    def all_unschedulable():
        for state in cluster.states(*train):
            assert state and state.reason == "Unschedulable"
            assert "no nodes available to schedule pods" in state.message

    eventually(all_unschedulable)
    cluster.create(*gpu_nodes(3))
    cluster.await_bound(*train)


def test_two_gangs_whose_members_arrive_in_turn_do_not_deadlock(cluster, muster):
    first, second = gang("first", 3), gang("second", 3)
    cluster.create(*gpu_nodes(4), *first[:2], *second[:2])
    cluster.await_waiting(second[:2], "WaitingForGang", "gang default/second: 2 of 3 members exist")
    cluster.create(first[2])
    cluster.await_bound(*first)
    cluster.create(second[2])
    cluster.await_waiting(second, "Unschedulable", short_of_gpus("second", 1, 3, nodes=4))

    cluster.delete(*first)
    assert len(set(cluster.await_bound(*second))) == 3


def test_of_two_waiting_gangs_the_higher_priority_gets_the_room(cluster, launch):
    plain, urgent = gang("plain", 3), gang("urgent", 3, priorityClassName="high")
    cluster.create(*gpu_nodes(4), *plain, *urgent)
    launch.muster()
    cluster.await_bound(*urgent)
    cluster.await_waiting(plain, "Unschedulable", short_of_gpus("plain", 1, 3, nodes=4))


def test_a_gated_member_is_no_part_of_the_quorum(cluster, muster):
    free, gated = gang("train", 3, min_count=4), member("train", 3, 4, schedulingGates=GATE)
    cluster.create(*gpu_nodes(4), *free, gated)
    cluster.await_waiting(free, "WaitingForGang", "gang default/train: 4 of 4 members exist, but 1 is gated")
    assert cluster.states(gated)[0].reason == "SchedulingGated"

    cluster.ungate(gated)
    assert len(set(cluster.await_bound(*free, gated))) == 4


def test_a_terminating_member_is_no_part_of_the_quorum(cluster, muster):
    leaving, staying, replacement = gang("train", 3, min_count=2)
    leaving["metadata"]["finalizers"] = ["example.com/hold"]
    cluster.create(*gpu_nodes(2), leaving)
    cluster.delete(leaving)
    cluster.create(staying)
    cluster.await_waiting([staying], "WaitingForGang", "gang default/train: 1 of 2 members exist")

    cluster.create(replacement)
    cluster.await_bound(staying, replacement)


def test_members_beyond_the_minimum_bind_as_they_fit(cluster, launch):
    elastic = gang("elastic", 4, min_count=2)
    cluster.create(*gpu_nodes(3), *elastic)
    launch.muster()

    def three_bound():
        states = cluster.states(*elastic)
        assert sorted(state for state in states if isinstance(state, str)) == ["gpu-0", "gpu-1", "gpu-2"]
        assert [state.reason for state in states if isinstance(state, tuple)] == ["Unschedulable"]

    eventually(three_bound)
    cluster.create(node("late", gpus=8))
    assert len(set(cluster.await_bound(*elastic))) == 4


def test_one_name_in_two_namespaces_is_two_gangs(cluster, muster):
    here, there = member("train", 0, 2), member("train", 1, 2, namespace="other")
    cluster.create(*gpu_nodes(2), here, there)
    cluster.await_waiting([here], "WaitingForGang", "gang default/train: 1 of 2 members exist")
    cluster.await_waiting([there], "WaitingForGang", "gang other/train: 1 of 2 members exist")


@pytest.mark.parametrize("value", ["four", "0", "-1", "", "2.5", "99999999999999999999", '"}\n'])
def test_a_malformed_count_is_named_and_can_be_corrected(cluster, muster, value):
    broken = pod("p", labels={GANG: "train"}, annotations={MIN_COUNT: value})
    cluster.create(node("a"), broken)
    cluster.await_error([broken], MIN_COUNT)

    cluster.patch(broken, {"metadata": {"annotations": {MIN_COUNT: "1"}}})
    assert cluster.await_bound(broken) == ["a"]


def test_a_gang_of_300_binds_nothing_then_everything(cluster, muster):
    large = gang("large", 300, gpus=1)
    cluster.api.create_in_parallel(gpu_nodes(37) + large)
    message = f"gang default/large: 296 of 300 fit: short of 4 {GPU}. "
    message += f"0/37 nodes are available: 37 Insufficient {GPU}."
    cluster.await_waiting(large, "Unschedulable", message)
    assert cluster.calls("pods/binding") == []

    cluster.create(node("late", gpus=8))
    assert max(Counter(cluster.await_bound(*large)).values()) == 8
    assert muster.terminate() == 0
    assert {call.code for call in cluster.calls("pods/binding")} == {201}


def test_the_example_job_is_a_gang_by_its_annotation_alone(control_plane, cluster, launch, muster):
    controller_manager = control_plane.optional_program("kube-controller-manager")
    admin = f"--kubeconfig={control_plane.kubeconfig}"
    launch.program(controller_manager, admin, "--controllers=job", "--leader-elect=false", "--secure-port=0")
    cluster.create(*gpu_nodes(2))
    kubectl = (control_plane.assets / "kubectl", admin)
    run(*kubectl, "create", "-f", ROOT / "examples/job.yaml", env={"HOME": str(launch.folder)})

    def all_short():
        pods = cluster.api.items(PODS)
        assert len(pods) == 3
        for state in cluster.states(*pods):
            assert isinstance(state, tuple) and state.reason == "Unschedulable"
            assert f"2 of 3 fit: short of 8 {GPU}" in state.message
        return pods

    pods = eventually(all_short)
    cluster.create(node("late", gpus=8))
    assert len(set(cluster.await_bound(*pods))) == 3
