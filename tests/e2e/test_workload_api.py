"""The upstream Workload API: the real one if the server has it, else the stand-in of workload_proxy.py."""

import json

import pytest

from api import eventually
from control_plane import ROOT, run
from objects import GPU, condition, gang, gpu_nodes, group_members, node, pod_group
from workload_proxy import WORKLOAD_API, WorkloadProxy, install_stand_in

POD_GROUPS = f"/apis/{WORKLOAD_API}/namespaces/default/podgroups"
SCHEDULED = "PodGroupInitiallyScheduled"


@pytest.fixture(scope="module")
def served_natively(control_plane):
    if control_plane.admin.exists(POD_GROUPS):
        return True
    install_stand_in(control_plane.admin)
    return False


@pytest.fixture
def with_workloads(served_natively, serve):
    """Turns a client into one that sees the Workload API."""
    return lambda api: api if served_natively else serve(WorkloadProxy(api)).api


@pytest.fixture
def workloads(control_plane, with_workloads):
    """The administrator's client."""
    api = with_workloads(control_plane.admin)
    yield api
    for group in api.items(POD_GROUPS):
        api.patch(f"{POD_GROUPS}/{group['metadata']['name']}", {"metadata": {"finalizers": None}})
    api.delete(POD_GROUPS)


@pytest.fixture
def start_muster(control_plane, with_workloads, launch):
    def start(account=control_plane.muster):
        return launch.muster(kubeconfig=launch.kubeconfig(with_workloads(account)))

    return start


def await_group_condition(workloads, name, status, reason):
    def check():
        found = condition(workloads.get(f"{POD_GROUPS}/{name}"), SCHEDULED) or {}
        assert (found.get("status"), found.get("reason")) == (status, reason)
        return found

    return eventually(check)


def test_a_gang_policy_binds_all_or_nothing_and_reports_on_the_group(cluster, workloads, start_muster):
    members = group_members("train", 3)
    workloads.create(*gpu_nodes(2), pod_group("train", 3), *members)
    time = "2025-01-01T00:00:00Z"
    foreign = {
        "type": "Audited",
        "status": "True",
        "reason": "Done",
        "message": "x",
        "lastTransitionTime": time,
    }
    workloads.patch(f"{POD_GROUPS}/train/status", {"status": {"conditions": [foreign]}})
    start_muster()

    message = (
        f"gang default/train: 2 of 3 fit: short of 8 {GPU}. 0/2 nodes are available: 2 Insufficient {GPU}."
    )
    cluster.await_waiting(members, "Unschedulable", message)
    assert "2 of 3 fit" in await_group_condition(workloads, "train", "False", "Unschedulable")["message"]

    cluster.create(node("late", gpus=8))
    assert len(set(cluster.await_bound(*members))) == 3
    scheduled = await_group_condition(workloads, "train", "True", "Scheduled")
    group = workloads.get(f"{POD_GROUPS}/train")
    assert scheduled["observedGeneration"] == group["metadata"]["generation"]
    assert condition(group, "Audited") == foreign


def test_a_scheduled_group_stays_scheduled_when_a_late_member_does_not_fit(cluster, workloads, start_muster):
    *first, late = group_members("train", 3)
    workloads.create(*gpu_nodes(2), pod_group("train", 2), *first)
    muster = start_muster()
    scheduled = await_group_condition(workloads, "train", "True", "Scheduled")

    workloads.create(late)
    cluster.await_event(late, "FailedScheduling")
    assert muster.terminate() == 0
    assert condition(workloads.get(f"{POD_GROUPS}/train"), SCHEDULED) == scheduled


def test_a_basic_policy_binds_what_fits(cluster, workloads, start_muster):
    first, second = group_members("loose", 2)
    start_muster()
    workloads.create(*gpu_nodes(1), pod_group("loose"), first)
    assert cluster.await_bound(first) == ["gpu-0"]
    await_group_condition(workloads, "loose", "True", "Scheduled")

    workloads.create(second)
    assert f"1 Insufficient {GPU}" in cluster.await_event(second, "FailedScheduling")["note"]


def test_members_wait_for_their_group(cluster, workloads, start_muster):
    members = group_members("train", 2)
    start_muster()
    workloads.create(*gpu_nodes(2), *members)
    cluster.await_waiting(members, "WaitingForGang", 'gang default/train: PodGroup "train" does not exist')

    workloads.create(pod_group("train", 2))
    cluster.await_bound(*members)


def test_lowering_the_minimum_releases_an_incomplete_group(cluster, workloads, start_muster):
    members = group_members("train", 3)
    start_muster()
    workloads.create(*gpu_nodes(4), pod_group("train", 4), *members)
    cluster.await_waiting(members, "WaitingForGang", "gang default/train: 3 of 4 members exist")

    workloads.patch(f"{POD_GROUPS}/train", {"spec": {"schedulingPolicy": {"gang": {"minCount": 3}}}})
    cluster.await_bound(*members)


def test_forbidden_pod_groups_stop_only_their_members(control_plane, cluster, workloads, start_muster):
    start_muster(control_plane.service_account("no-pod-groups", "muster"))
    members, labelled = group_members("train", 2), gang("labelled", 2)
    workloads.create(*gpu_nodes(4), pod_group("train", 2), *members, *labelled)
    cluster.await_bound(*labelled)

    def members_say_why():
        for state in cluster.states(*members):
            assert isinstance(state, tuple) and "PodGroup" in state.message

    eventually(members_say_why)
    assert {call.code for call in cluster.calls("podgroups")} == {403}

    control_plane.grant("muster-pod-groups", "system:serviceaccount:kube-system:no-pod-groups")
    cluster.await_bound(*members)


def test_the_pod_group_example_binds(control_plane, cluster, launch, workloads, start_muster):
    start_muster()
    cluster.create(*gpu_nodes(2))
    kubectl = (control_plane.assets / "kubectl", "--kubeconfig", launch.kubeconfig(workloads))
    example = ("-f", ROOT / "examples/pod-group.yaml", "--validate=false")
    run(*kubectl, "create", *example, env={"HOME": str(launch.folder)})
    pods = json.loads(run(*kubectl, "get", "pods", "-o", "json", env={"HOME": str(launch.folder)}))["items"]
    assert sorted(cluster.await_bound(*pods)) == ["gpu-0", "gpu-1"]
    await_group_condition(workloads, "serve", "True", "Scheduled")
