"""The PodGroups of Coscheduling, Volcano and KAI, as custom resources of the real API server."""

import threading
from dataclasses import replace

import pytest

from api import eventually
from crds import COSCHEDULING, KAI, VOLCANO, create_example
from objects import condition, gpu_nodes, node, pod
from proxy import JsonProxy


@pytest.fixture(autouse=True)
def no_groups_left(control_plane):
    yield
    for api in (COSCHEDULING, VOLCANO, KAI):
        api.clear(control_plane.admin)


def coscheduled(*names):
    return [pod(name, gpus=8, labels={"scheduling.x-k8s.io/pod-group": "train"}) for name in names]


def in_volcano_group(group, size):
    link = {"scheduling.k8s.io/group-name": group}
    return [pod(f"{group}-{i}", gpus=8, annotations=link) for i in range(size)]


def await_phase(cluster, group, phase):
    def check():
        live = cluster.read(group)
        assert live.get("status", {}).get("phase") == phase
        return live

    return eventually(check)


@pytest.mark.parametrize("api", [COSCHEDULING, VOLCANO, KAI], ids=lambda api: api.name)
def test_the_example_binds_whole(cluster, launch, api):
    api.install(cluster.api)
    cluster.create(*gpu_nodes(1))
    pods = create_example(cluster.api, api.name)
    launch.muster()
    cluster.await_message(pods, "fit: short of 8")
    assert cluster.calls("pods/binding") == []

    cluster.create(node("late", gpus=8))
    assert sorted(cluster.await_bound(*pods)) == ["gpu-0", "late"]
    assert [call for call in cluster.calls() if call.code in (401, 403)] == []


def test_a_crd_that_comes_and_goes_concerns_only_its_own_waiting_pods(cluster, launch):
    COSCHEDULING.uninstall(cluster.api)
    launch.muster()
    *first, late = coscheduled("a", "b", "late")
    lone = pod("lone", gpus=8)
    cluster.create(*gpu_nodes(4), *first, lone)
    cluster.await_bound(lone)
    unserved = "cannot be read: the cluster does not serve podgroups in scheduling.x-k8s.io/v1alpha1"
    cluster.await_message(first, unserved)

    COSCHEDULING.install(cluster.api)
    cluster.create(COSCHEDULING.pod_group("train", minMember=2))
    nodes = cluster.await_bound(*first)

    COSCHEDULING.uninstall(cluster.api)
    cluster.create(late)
    cluster.await_message([late], unserved)
    assert cluster.states(*first) == nodes


class LaggingGroups(JsonProxy):
    """Holds back the watch of PodGroups while `flowing` is clear."""

    def __init__(self, upstream):
        self.flowing = threading.Event()
        self.flowing.set()
        super().__init__(upstream)

    def edit_reply(self, path, obj):
        if path.endswith("/podgroups"):
            self.flowing.wait()


def test_two_pods_that_overtake_a_raised_minimum_do_not_bind_where_one_fits(cluster, launch, serve):
    COSCHEDULING.install(cluster.api)
    proxy = serve(LaggingGroups(launch.control_plane.muster))
    launch.muster(kubeconfig=launch.kubeconfig(proxy.api))
    group = COSCHEDULING.pod_group("train", minMember=2)
    running, added = coscheduled("a", "b"), coscheduled("c", "d")
    cluster.create(*gpu_nodes(3), group, *running)
    cluster.await_bound(*running)

    proxy.flowing.clear()
    try:
        cluster.patch(group, {"spec": {"minMember": 4}})
        cluster.create(*added)
        assert "changed before the bind" in cluster.await_event(added[0], "FailedScheduling")["note"]
    finally:
        proxy.flowing.set()
    cluster.await_message(added, "3 of 4 fit")
    assert sorted(call.name for call in cluster.calls("pods/binding")) == ["a", "b"]


class StrictPatches(JsonProxy):
    """Has the server refuse a patch with a field that the schema lacks, which it would otherwise drop."""

    def edit_request(self, request):
        if request.method != "PATCH":
            return request
        return replace(
            request, path=f"{request.path}{'&' if '?' in request.path else '?'}fieldValidation=Strict"
        )


def test_a_volcano_group_goes_through_its_phases(cluster, launch, serve):
    VOLCANO.install(cluster.api)
    profile = {"pluginConfig": [{"name": "GangScheduling", "args": {"admitVolcanoGroups": True}}]}
    strict = launch.kubeconfig(serve(StrictPatches(launch.control_plane.muster)).api)
    launch.muster(
        "--config", launch.config(profiles=[{"schedulerName": "muster", **profile}]), kubeconfig=strict
    )
    train, tune = (VOLCANO.pod_group(name, minMember=2, queue="research") for name in ("train", "tune"))
    cluster.create(*gpu_nodes(3), train, tune)
    await_phase(cluster, train, "Inqueue")

    members, waiting = in_volcano_group("train", 2), in_volcano_group("tune", 2)
    cluster.create(*members, *waiting)
    assert condition(await_phase(cluster, train, "Running"), "Scheduled")["status"] == "True"

    def says_why():
        shown = condition(await_phase(cluster, tune, "Inqueue"), "Unschedulable") or {}
        assert shown.get("reason") == "NotEnoughResources" and "1 of 2 fit" in shown["message"]

    eventually(says_why)
    cluster.await_bound(*members)
    for member in members:
        cluster.patch(member, {"status": {"phase": "Succeeded"}}, "/status")
    assert await_phase(cluster, train, "Completed")["status"]["succeeded"] == 2
    await_phase(cluster, tune, "Running")
    assert [call for call in cluster.calls("podgroups") if call.code in (400, 422)] == []


def test_a_volcano_groups_priority_class_protects_it_and_lets_it_preempt(cluster, launch):
    VOLCANO.install(cluster.api)
    groups = [VOLCANO.pod_group(name, minMember=1, priorityClassName="high") for name in ("old", "new")]
    (old,), (new,) = in_volcano_group("old", 1), in_volcano_group("new", 1)
    old["spec"]["nodeName"] = "gpu-0"
    cluster.create(*gpu_nodes(2), *groups, old, pod("plain", gpus=8, nodeName="gpu-1"))
    launch.muster()
    cluster.create(new)

    def check():
        assert [call.name for call in cluster.calls("pods") if call.verb == "delete"] == ["plain"]

    eventually(check)
    assert [call for call in cluster.calls() if call.code in (401, 403)] == []
