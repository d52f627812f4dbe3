"""Gangs whose pods the real JobSet controller makes."""

import pytest

from job_scenario import racks_of
from workloads import RACK, annotated, job_set, lone_pod, role, template

pytestmark = pytest.mark.usefixtures("add_ons")

EXCLUSIVE = {"alpha.jobset.sigs.k8s.io/exclusive-topology": RACK}


def member(min_count, gpus=8, **spec):
    return template(gpus, min_count, gang="train", **spec)


def download_then_train():
    return job_set("train", role("fetch", 1, member(3, gpus=0)), role("work", 2, member(3), after="fetch"))


def test_the_first_stage_waits_until_the_second_would_fit(scenario):
    scenario.add_nodes(1)
    train = scenario.create(download_then_train())
    scenario.starts_with_one_more_node("train", 1)
    scenario.finish("train-fetch", 1)
    scenario.finish("train-work", 2)
    scenario.await_condition(train, "Completed")


@pytest.mark.parametrize("first, second", [((2, 8), (4, 4)), ((4, 4), (2, 8))], ids=["smaller", "larger"])
def test_a_stage_passes_its_room_to_pods_of_another_shape(scenario, first, second):
    scenario.add_nodes(2)
    stages = role("a", first[0], member(6, first[1])), role("b", second[0], member(6, second[1]), after="a")
    scenario.create(job_set("train", *stages))
    scenario.runs("train-a", first[0])
    scenario.create(lone_pod("other"))
    scenario.waits("other", 1)
    scenario.finish("train-a", first[0])
    scenario.finish("train-b", second[0])
    scenario.runs("other", 1)


def test_gpus_are_kept_through_a_stage_that_needs_none(scenario):
    scenario.add_nodes(2)
    stages = (
        role("a", 2, member(5)),
        role("b", 1, member(5, gpus=0), after="a"),
        role("c", 2, member(5), after="b"),
    )
    scenario.create(job_set("train", *stages))
    scenario.finish("train-a", 2)
    scenario.runs("train-b", 1)
    scenario.create(lone_pod("other"))
    scenario.waits("other", 1)
    scenario.restart_muster()
    scenario.waits("other", 1)
    scenario.finish("train-b", 1)
    scenario.runs("train-c", 2)


def test_the_next_stage_starts_whole_after_muster_missed_the_end_of_the_last(scenario):
    scenario.add_nodes(2)
    scenario.create(download_then_train())
    scenario.runs("train-fetch", 1)
    scenario.stop_muster()
    (fetch,) = scenario.finish("train-fetch", 1)
    scenario.delete(fetch)
    scenario.remove_node_of(fetch)
    scenario.restart_muster()
    scenario.starts_with_one_more_node("train-work", 2)


def test_a_long_first_stage_is_not_released(scenario):
    scenario.start_muster(holdTimeout="1s", releaseTimeout="1s")
    scenario.add_nodes(2)
    scenario.create(download_then_train())
    scenario.keeps_running(scenario.runs("train-fetch", 1), 4)
    scenario.finish("train-fetch", 1)
    scenario.runs("train-work", 2)


@pytest.mark.parametrize("order", ["InOrder", "dependsOn"])
def test_roles_that_start_in_order_need_room_side_by_side(scenario, order):
    scenario.add_nodes(2)
    if order == "InOrder":
        workers, spec = role("work", 2, member(3)), {"startupPolicy": {"startupPolicyOrder": "InOrder"}}
    else:
        workers, spec = role("work", 2, member(3), after="driver", status="Ready"), {}
    scenario.create(job_set("train", role("driver", 1, member(3)), workers, **spec))
    scenario.starts_with_one_more_node("train", 3, first=1)


def test_each_exclusive_job_of_a_gang_gets_a_rack(scenario):
    scenario.add_nodes(2, rack="a")
    scenario.add_nodes(1, rack="b")
    scenario.add_nodes(1, rack="c")
    scenario.create(annotated(job_set("train", role("work", 2, member(4), replicas=2)), EXCLUSIVE))
    pods = scenario.starts_with_one_more_node("train", 4, first=2, rack="b")
    assert sorted([*racks_of(pods[:2]), *racks_of(pods[2:])]) == ["a", "b"]


def test_an_exclusive_job_without_a_gang_takes_a_rack_that_holds_it(scenario):
    # With levels, a lone pod would go to the smallest rack.
    scenario.start_muster(levels=[RACK])
    for rack, size in (("a", 1), ("b", 3), ("c", 2)):
        scenario.add_nodes(size, rack)
    scenario.create(annotated(job_set("train", role("work", 3, template())), EXCLUSIVE))
    assert racks_of(scenario.runs("train", 3)) == {"b"}


def test_exclusive_stages_use_the_only_rack_in_turn(scenario):
    scenario.add_nodes(2)
    scenario.create(annotated(download_then_train(), EXCLUSIVE))
    scenario.finish("train-fetch", 1)
    scenario.runs("train-work", 2)


def test_a_restarted_job_set_starts_whole(scenario):
    scenario.add_nodes(4)
    workers = role("work", 2, member(4), replicas=2, backoffLimit=0)
    scenario.create(job_set("train", workers, failurePolicy={"maxRestarts": 1}))
    pods = scenario.runs("train", 4)
    scenario.finish("train-work-0", 2)
    scenario.remove_node_of(pods[3])
    scenario.await_gone(pods)
    scenario.starts_with_one_more_node("train", 4)


def test_roles_may_differ_in_priority(scenario):
    scenario.add_nodes(2)
    driver = role("driver", 1, member(3, priorityClassName="high"))
    scenario.create(job_set("train", driver, role("work", 2, member(3))))
    scenario.starts_with_one_more_node("train", 3)


def test_workers_do_not_preempt_at_their_drivers_priority(scenario):
    scenario.add_nodes(2)
    scenario.create(lone_pod("other"))
    scenario.runs("other", 1)
    driver = role("driver", 1, member(3, gpus=0, priorityClassName="high"))
    scenario.create(job_set("train", driver, role("work", 2, member(3))))
    scenario.waits("train", 3)
    scenario.finish("other", 1)
    scenario.runs("train", 3)
