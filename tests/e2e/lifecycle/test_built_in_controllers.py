"""Gangs whose pods kube-controller-manager makes: Jobs, CronJobs, Deployments and StatefulSets."""

import pytest

from job_scenario import racks_of
from objects import MIN_COUNT, condition
from workloads import RACK, ROLLOUT, annotated, cron_job, deployment, job, lone_pod, stateful_set, template

RESTARTS_IN_A_RACK = {
    "muster.sched/required-topology": RACK,
    "muster.sched/when-domain-too-small": "restart",
    "muster.sched/restart-after": "1s",
}


@pytest.mark.parametrize(
    "key", [MIN_COUNT, "scheduling.volcano.sh/group-min-member", "kai.scheduler/batch-min-member"]
)
def test_a_size_on_the_job_itself_makes_a_gang(scenario, key):
    scenario.add_nodes(2)
    scenario.create(annotated(job("train", 3, template()), {key: "3"}))
    scenario.starts_with_one_more_node("train", 3)


def test_the_last_wave_of_a_job_is_smaller_and_starts_whole(scenario):
    scenario.add_nodes(2)
    scenario.create(job("train", 3, template(min_count=3), completions=5))
    first_wave = scenario.starts_with_one_more_node("train", 3)

    # The Muster that comes back finds no trace of the first wave but the Job's status.
    scenario.stop_muster()
    scenario.finish("train", 3)
    scenario.delete(*first_wave)
    for each in first_wave[:2]:
        scenario.remove_node_of(each)
    scenario.restart_muster()
    scenario.starts_with_one_more_node("train", 2)


def test_a_job_goes_on_after_indexes_failed_for_good(scenario):
    scenario.add_nodes(3)
    scenario.create(job("train", 3, template(min_count=3), completions=4, backoffLimitPerIndex=0))
    first, *others = scenario.runs("train", 3)
    scenario.kubelet.fail(*others)
    scenario.kubelet.succeed(first)
    scenario.runs("train-3", 1)


def test_a_resumed_job_starts_whole_with_the_pods_that_it_has_left(scenario):
    scenario.add_nodes(4)
    train = scenario.create(job("train", 4, template(min_count=4)))
    pods = scenario.runs("train", 4)
    scenario.finish("train-0", 1)
    scenario.change(train, suspend=True)
    scenario.await_gone(pods[1:])
    for each in pods[:2]:
        scenario.remove_node_of(each)
    scenario.change(train, suspend=False)
    scenario.starts_with_one_more_node("train", 3)


def test_a_waiting_job_starts_when_its_parallelism_is_lowered(scenario):
    scenario.add_nodes(2)
    train = scenario.create(job("train", 4, template(min_count=4)))
    scenario.waits("train", 4)
    scenario.change(train, parallelism=2)
    scenario.runs("train", 2)


def test_a_cron_job_run_starts_whole_beside_the_last(scenario):
    def run_now(schedule):
        # The controller makes up for a missed run at once, which saves waiting for the next minute.
        scenario.change(nightly, schedule=schedule)
        scenario.cluster.patch(nightly, {"status": {"lastScheduleTime": "2020-01-01T00:00:00Z"}}, "/status")

    scenario.add_nodes(5)
    nightly = scenario.create(cron_job("nightly", 3, template(min_count=3, gang="nightly"), "0 0 1 1 *"))
    run_now("0 0 1 1 *")
    scenario.runs("nightly", 3)
    run_now("0 0 1 7 *")
    scenario.waits("nightly", 3, beside=3)
    scenario.add_nodes(1)
    scenario.runs("nightly", 6)


@pytest.mark.parametrize("spare_nodes, surge", [(2, "25%"), (0, 0)], ids=["with surge", "in place"])
def test_a_deployment_starts_whole_and_rolls(scenario, spare_nodes, surge):
    scenario.start_muster(releaseTimeout="2s")
    scenario.add_nodes(3)
    strategy = {"rollingUpdate": {"maxSurge": surge, "maxUnavailable": "25%"}}
    serve = scenario.create(deployment("serve", 4, template(min_count=4), strategy=strategy))
    scenario.starts_with_one_more_node("serve", 4)
    scenario.add_nodes(spare_nodes)
    scenario.rolls(serve, ROLLOUT, 4)


def test_a_slow_rollout_survives_a_restart_and_the_release_timeout(scenario):
    scenario.start_muster(releaseTimeout="1s")
    scenario.add_nodes(6)
    serve = scenario.create(deployment("serve", 4, template(min_count=4)))
    old = scenario.runs("serve", 4)
    scenario.kubelet.keep_unready("serve")
    scenario.cluster.patch(serve, ROLLOUT)
    # The controller drops one old pod, makes two new ones and waits for them.
    kept = scenario.runs(old[0]["metadata"]["generateName"], 3)
    scenario.runs("serve", 5)
    scenario.restart_muster()
    scenario.keeps_running(kept, 1.5)
    scenario.kubelet.keep_unready()
    scenario.await_gone(old)
    scenario.runs("serve", 4)


def test_a_deployment_scales_above_and_below_its_minimum(scenario):
    scenario.add_nodes(4)
    serve = scenario.create(deployment("serve", 3, template(min_count=3)))
    scenario.runs("serve", 3)
    scenario.change(serve, replicas=5)
    scenario.waits("serve", 1, beside=4)
    scenario.change(serve, replicas=2)
    scenario.delete(scenario.runs("serve", 2)[0])
    scenario.runs("serve", 2)


@pytest.mark.parametrize("policy, first", [("OrderedReady", 1), ("Parallel", 3)])
def test_a_stateful_set_starts_whole_and_rolls(scenario, policy, first):
    scenario.add_nodes(2)
    serve = scenario.create(stateful_set("serve", 3, template(min_count=3), policy))
    scenario.starts_with_one_more_node("serve", 3, first)
    scenario.rolls(serve, ROLLOUT, 3)


def test_an_ordered_stateful_set_keeps_its_room_over_a_restart(scenario):
    scenario.add_nodes(3)
    scenario.kubelet.keep_unready("serve-0")
    scenario.create(stateful_set("serve", 3, template(min_count=3), "OrderedReady"))
    scenario.runs("serve", 1)
    scenario.create(lone_pod("other"))
    scenario.restart_muster()
    scenario.waits("other", 1)
    scenario.kubelet.keep_unready()
    scenario.runs("serve", 3)


def test_a_stateful_set_scaled_below_its_minimum_is_not_released(scenario):
    scenario.start_muster(releaseTimeout="1s")
    scenario.add_nodes(3)
    serve = scenario.create(stateful_set("serve", 3, template(min_count=3), "Parallel"))
    scenario.runs("serve", 3)
    scenario.change(serve, replicas=2)
    pods = scenario.runs("serve", 2)
    scenario.keeps_running(pods, 1.5)
    scenario.delete(pods[1])
    scenario.runs("serve", 2)


def test_a_gang_that_lost_a_node_is_released_and_starts_whole_again(scenario):
    scenario.deletions_allowed = True
    scenario.start_muster(releaseTimeout="1s")
    scenario.add_nodes(3)
    scenario.create(stateful_set("serve", 3, template(min_count=3), "Parallel"))
    pods = scenario.runs("serve", 3)
    scenario.remove_node_of(pods[2])
    scenario.await_gone(pods)
    assert set(scenario.deletions()) == {"serve-0", "serve-1"}
    scenario.starts_with_one_more_node("serve", 3)


def test_a_restart_that_would_fail_the_job_is_not_made(scenario):
    def advice():
        notes = [event.get("note", "") for event in scenario.items("events.k8s.io/v1", "events")]
        return [note for note in notes if "backoffLimit" in note or "podFailurePolicy" in note]

    # Eight deleted pods are more than the default backoffLimit of six.
    scenario.add_nodes(8)
    train = scenario.create(job("train", 8, template(min_count=8, annotations=RESTARTS_IN_A_RACK)))
    lost, *others = scenario.runs("train", 8)
    scenario.remove_node_of(lost)
    scenario.poll(lambda: advice() or scenario.deletions(), "an event that names the setting")
    assert scenario.deletions() == []
    scenario.keeps_running(others, 0.5)
    assert condition(scenario.cluster.read(train), "FailureTarget") is None


def test_a_job_that_ignores_disruptions_restarts_in_another_rack(scenario):
    scenario.deletions_allowed = True
    scenario.add_nodes(2)
    policy = {"rules": [{"action": "Ignore", "onPodConditions": [{"type": "DisruptionTarget"}]}]}
    pods = template(min_count=2, annotations=RESTARTS_IN_A_RACK)
    # A limit for each index also keeps the controller's delay at ten seconds.
    scenario.create(job("train", 2, pods, podFailurePolicy=policy, backoffLimitPerIndex=1))
    old = scenario.runs("train", 2)
    scenario.add_nodes(2, rack="b")
    scenario.remove_node_of(old[0])
    scenario.await_ended(old)
    assert racks_of(scenario.runs("train", 2)) == {"b"}
