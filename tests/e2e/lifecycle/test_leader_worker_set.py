"""Gangs whose pods the real LeaderWorkerSet controller makes."""

from collections import Counter

import pytest

from job_scenario import node_of, racks_of
from kubelet import name_of
from workloads import GROUP_ROLLOUT, RACK, annotated, leader_worker_set, lone_pod, template

pytestmark = pytest.mark.usefixtures("add_ons")

LWS = "leaderworkerset.sigs.k8s.io/"


def bound_by_group(scenario, prefix):
    """Returns how many bound pods each group has, of the groups that have any."""
    bound = filter(node_of, scenario.live(prefix))
    return list(Counter(each["metadata"]["labels"][LWS + "group-key"] for each in bound).values())


def prefill_and_decode(scenario, decode_replicas):
    """Creates one gang that needs the pods of one group of each."""

    def pods():
        return template(min_count=6, gang="model", annotations={"muster.sched/required-topology": RACK})

    scenario.create(leader_worker_set("prefill", 2, pods()))
    return scenario.create(leader_worker_set("decode", 4, pods(), replicas=decode_replicas))


def test_a_ready_leader_finds_room_for_its_workers_after_a_restart(scenario):
    scenario.add_nodes(1)
    scenario.kubelet.keep_unready("serve")
    scenario.create(leader_worker_set("serve", 3, template(), template(gpus=0), startupPolicy="LeaderReady"))
    scenario.starts_with_one_more_node("serve", 1)
    scenario.create(lone_pod("other"))
    scenario.restart_muster()
    scenario.waits("other", 1)
    scenario.kubelet.keep_unready()
    scenario.runs("serve", 3)


def test_a_leader_does_not_preempt_for_workers_of_lower_priority(scenario):
    scenario.add_nodes(2)
    scenario.create(lone_pod("other"))
    scenario.runs("other", 1)
    leader = template(gpus=0, priorityClassName="high")
    scenario.create(leader_worker_set("serve", 3, template(), leader, startupPolicy="LeaderReady"))
    scenario.starts_with_one_more_node("serve", 3, first=1)


def test_an_exclusive_group_waits_for_a_rack_that_holds_it(scenario):
    scenario.add_nodes(2, rack="a")
    scenario.add_nodes(2, rack="b")
    scenario.create(annotated(leader_worker_set("serve", 3, template()), {LWS + "exclusive-topology": RACK}))
    assert racks_of(scenario.starts_with_one_more_node("serve", 3, first=1, rack="b")) == {"b"}


@pytest.mark.parametrize("policy", ["LeaderCreated", "LeaderReady"])
@pytest.mark.parametrize("size, subgroup_size", [(4, 2), (3, 1)], ids=["pairs", "single pods"])
def test_each_subgroup_gets_a_rack(scenario, size, subgroup_size, policy):
    """Where the workers alone fill the subgroups, the leader joins the first."""
    scenario.add_nodes(2, rack="a")
    scenario.add_nodes(size - 3, rack="b")
    serve = leader_worker_set("serve", size, template(), subgroup_size=subgroup_size, startupPolicy=policy)
    scenario.create(annotated(serve, {LWS + "subgroup-exclusive-topology": RACK}))
    first = 1 if policy == "LeaderReady" else size
    pods = scenario.starts_with_one_more_node("serve", size, first, rack="b")
    assert sorted([*racks_of(pods[:2]), *racks_of(pods[2:])]) == ["a", "b"]


@pytest.mark.parametrize("lost", [0, 2], ids=["leader", "worker"])
def test_a_group_that_is_made_again_starts_whole(scenario, lost):
    scenario.add_nodes(3)
    scenario.create(leader_worker_set("serve", 3, template()))
    pods = scenario.runs("serve", 3)
    scenario.remove_node_of(pods[lost])
    scenario.await_gone(pods)
    scenario.starts_with_one_more_node("serve", 3)


@pytest.mark.parametrize("policy", ["LeaderCreated", "LeaderReady"])
def test_groups_roll_on_a_full_cluster(scenario, policy):
    scenario.add_nodes(4)
    serve = scenario.create(leader_worker_set("serve", 2, template(), replicas=2, startupPolicy=policy))
    scenario.rolls(serve, GROUP_ROLLOUT, 4)


def test_groups_scale_whole(scenario):
    scenario.start_muster(releaseTimeout="1s")
    scenario.add_nodes(5)
    serve = scenario.create(leader_worker_set("serve", 3, template()))
    first = scenario.runs("serve", 3)
    scenario.change(serve, replicas=2)
    scenario.starts_with_one_more_node("serve-1", 3)
    scenario.change(serve, replicas=1)
    assert list(map(name_of, scenario.runs("serve", 3))) == list(map(name_of, first))
    scenario.keeps_running(first, 1.5)


def test_groups_added_to_a_larger_gang_bind_whole(scenario):
    scenario.add_nodes(5)
    decode = prefill_and_decode(scenario, 1)
    scenario.starts_with_one_more_node("", 6)
    scenario.add_nodes(6)
    scenario.change(decode, replicas=4)
    scenario.waits("decode", 8, beside=8)
    assert bound_by_group(scenario, "decode") == [4, 4]
    scenario.restart_muster()
    scenario.add_nodes(3)
    scenario.waits("decode", 4, beside=12)
    assert bound_by_group(scenario, "decode") == [4, 4, 4]


def test_a_larger_gang_starts_with_whole_groups(scenario):
    scenario.stop_muster()
    scenario.add_nodes(7)
    prefill_and_decode(scenario, 4)
    scenario.await_pods(lambda: len(scenario.live()) == 18, "every group's pods")
    scenario.restart_muster()
    scenario.waits("", 12, beside=6)
    assert (bound_by_group(scenario, "prefill"), bound_by_group(scenario, "decode")) == ([2], [4])
