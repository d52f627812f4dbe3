"""Gangs beside the real cluster-autoscaler.

A pod takes three of a node's four cores, and no GPU, because the autoscaler lets GPU pods wait for 30 s.
"""

import time

import pytest

from autoscaler import ATOMIC, BUFFER, GROUP, STAGED_WAIT, ZONE
from cluster_autoscaler import MAX_SIZE, QUICK_SCALE_DOWN, ClusterAutoscaler
from controllers import FOLDER_VARIABLE, add_ons_folder, install_crds
from crds import objects_in, remove_crd
from job_scenario import node_of
from objects import container
from queues import queued
from workloads import job, lone_pod, stateful_set, template

WHOLE_NODE = {"containers": [container(cpu="3")]}
ONE_ZONE = {"muster.sched/required-topology": ZONE}
# The autoscaler ignores pods for 2 s, and then gets several loops.
SEVERAL_LOOPS = 6


@pytest.fixture(scope="module")
def program(control_plane):
    folder = add_ons_folder() and add_ons_folder() / "cluster-autoscaler"
    if not folder or not (folder / "manager").exists():
        pytest.skip(f"{FOLDER_VARIABLE} does not name a folder with cluster-autoscaler")
    install_crds(control_plane.admin, objects_in(folder / "manifests.yaml"))
    yield folder / "manager"
    for kind in ("ProvisioningRequest", "CapacityBuffer"):
        remove_crd(control_plane.admin, GROUP, kind)


@pytest.fixture
def autoscaler(program, launch, scenario, serve):
    return serve(ClusterAutoscaler(launch, program))


def gang_job(size, **fields):
    return job("train", size, template(min_count=size, **WHOLE_NODE, **fields))


def buys_in_all(autoscaler, **nodes_by_zone):
    time.sleep(SEVERAL_LOOPS)
    assert autoscaler.bought() == nodes_by_zone


def nominated(scenario):
    return sorted(filter(None, (each["status"].get("nominatedNodeName") for each in scenario.live())))


def await_nothing_asked(scenario):
    def left():
        templates = scenario.api.items(f"/api/v1/namespaces/{scenario.namespace}/podtemplates")
        requests = scenario.items(f"{GROUP}/v1", "provisioningrequests")
        return templates + requests + scenario.items(f"{GROUP}/v1beta1", "capacitybuffers")

    scenario.poll(lambda: not left(), "requests, buffers and templates to be deleted")


def test_a_gang_gets_its_shortfall(scenario, autoscaler):
    autoscaler.add_groups(a=2)
    autoscaler.start()
    scenario.create(gang_job(5))
    scenario.runs("train", 5)
    buys_in_all(autoscaler, a=3)


def test_with_nominations_the_shortfall_is_bought_and_no_more(scenario, autoscaler):
    scenario.create(lone_pod("blocker", nodeName="a-0", activeDeadlineSeconds=3600, **WHOLE_NODE))
    autoscaler.add_groups(a=3)
    scenario.create(gang_job(3))
    scenario.await_pods(lambda: nominated(scenario) == ["a-1", "a-2"], "two nominations")
    autoscaler.start()
    scenario.runs("train", 3)
    buys_in_all(autoscaler, a=1)


def test_a_reserved_node_outlasts_scale_down(scenario, autoscaler):
    """The gang can use only the first two nodes, and the autoscaler may buy none."""
    autoscaler.add_groups(a=3)
    for name in ("a-0", "a-1"):
        scenario.api.patch(f"/api/v1/nodes/{name}", {"metadata": {"labels": {"example.com/data": "here"}}})
    blocker = scenario.create(lone_pod("blocker", nodeName="a-0", activeDeadlineSeconds=3600, **WHOLE_NODE))
    scenario.create(gang_job(2, nodeSelector={"example.com/data": "here"}))
    scenario.await_pods(lambda: nominated(scenario) == ["a-1"], "a nomination")
    autoscaler.start(*QUICK_SCALE_DOWN, "--max-nodes-total=1")
    scenario.poll(lambda: "a-2" not in autoscaler.nodes(), "the idle node to be removed")
    buys_in_all(autoscaler)
    assert autoscaler.nodes() == {"a-0", "a-1"}
    scenario.kubelet.succeed(blocker)
    scenario.runs("train", 2)


def test_a_staged_gang_starts_on_a_pool_that_can_grow(scenario, autoscaler):
    autoscaler.add_groups(a=1)
    autoscaler.start()
    scenario.create(stateful_set("serve", 3, template(min_count=3, **WHOLE_NODE), "OrderedReady"))
    scenario.waits("serve", 1)
    scenario.await_pods(lambda: any(map(node_of, scenario.live())), "the first pod to start")
    scenario.runs("serve", 3)
    buys_in_all(autoscaler, a=2)


def test_a_staged_gang_waits_on_a_pool_that_is_at_its_maximum(scenario, autoscaler):
    autoscaler.add_groups(a=MAX_SIZE)
    autoscaler.start()
    scenario.start_muster(holdTimeout="1s")
    size = MAX_SIZE + 1
    scenario.create(stateful_set("serve", size, template(min_count=size, **WHOLE_NODE), "OrderedReady"))
    time.sleep(STAGED_WAIT + SEVERAL_LOOPS)
    scenario.waits("serve", 1)


def test_an_atomic_request_is_pinned_to_one_zone(scenario, autoscaler):
    """The free nodes would do, but for their zones."""
    scenario.start_muster(provisioning={"provisioningClassName": ATOMIC})
    autoscaler.add_groups(a=1, b=2)
    autoscaler.start()
    scenario.create(gang_job(3, annotations=ONE_ZONE))
    assert {node_of(each)[0] for each in scenario.runs("train", 3)} == {"b"}
    await_nothing_asked(scenario)
    buys_in_all(autoscaler, b=1)


def test_a_request_brings_the_nodes_of_pods_to_come(scenario, autoscaler):
    scenario.start_muster(provisioning={"provisioningClassName": ATOMIC})
    autoscaler.add_groups(a=1)
    autoscaler.start()
    scenario.kubelet.keep_unready("serve")
    scenario.create(stateful_set("serve", 3, template(min_count=3, **WHOLE_NODE), "OrderedReady"))
    scenario.runs("serve", 1)
    assert autoscaler.bought() == {"a": 2}
    scenario.kubelet.keep_unready()
    scenario.runs("serve", 3)
    await_nothing_asked(scenario)
    buys_in_all(autoscaler, a=2)


@pytest.mark.usefixtures("add_ons")
def test_a_kueue_workload_keeps_its_quota_while_its_nodes_come(scenario, kueue, autoscaler):
    scenario.start_muster(provisioning={"provisioningClassName": ATOMIC})
    kueue.add_queue(placement=True, flavor={"nodeLabels": {ZONE: "b"}})
    autoscaler.add_groups(a=3, b=1)
    scenario.create(queued(job("train", 3, template(**WHOLE_NODE))))
    kueue.await_answer("train", "Pending", "provisioning: ")
    autoscaler.start()
    scenario.runs("train", 3)
    assert kueue.states("train") == ["Pending", "Ready"]
    await_nothing_asked(scenario)
    buys_in_all(autoscaler, b=2)


def test_a_capacity_buffer_is_deleted_before_it_refills(scenario, autoscaler):
    scenario.start_muster(provisioning={"provisioningClassName": BUFFER})
    autoscaler.add_groups(a=1)
    autoscaler.start()
    scenario.create(gang_job(3))
    scenario.runs("train", 3)
    await_nothing_asked(scenario)
    buys_in_all(autoscaler, a=2)
    assert "create" in [call.verb for call in scenario.cluster.calls("capacitybuffers")]
