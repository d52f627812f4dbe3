"""The upstream Workload API: the real one if the server has it, else the stand-in of workload_proxy.py."""

import pytest

from api import eventually
from control_plane import STAND_IN_GROUP
from crds import create_example
from objects import GPU, condition, gang, gpu_nodes, group_members, node, pod_group
from workload_proxy import GROUP, VERSIONS_OF_KIND, WORKLOAD_API, WorkloadProxy, install_stand_in

POD_GROUPS = f"/apis/{WORKLOAD_API}/namespaces/default/podgroups"
SCHEDULED = "PodGroupInitiallyScheduled"


@pytest.fixture(scope="module")
def served_natively(control_plane):
    if control_plane.admin.exists(POD_GROUPS):
        return True
    install_stand_in(control_plane.admin)
    return False


@pytest.fixture
def release():
    return "1.37"


@pytest.fixture
def with_workloads(served_natively, serve, release):
    """Turns a client into one that sees the Workload API."""
    if served_natively and release != "1.37":
        pytest.skip("the server has a later Workload API of its own")
    return lambda api: api if served_natively else serve(WorkloadProxy(api, release)).api


@pytest.fixture
def workloads(control_plane, served_natively, with_workloads):
    """The administrator's client."""
    admin = control_plane.admin
    yield with_workloads(admin)
    for kind, versions in VERSIONS_OF_KIND.items():
        group = GROUP if served_natively else STAND_IN_GROUP
        collection = f"/apis/{group}/{versions[0]}/namespaces/default/{kind.lower()}s"
        if admin.exists(collection):
            for item in admin.items(collection):
                admin.patch(f"{collection}/{item['metadata']['name']}", {"metadata": {"finalizers": None}})
            admin.delete(collection)


@pytest.fixture
def start_muster(control_plane, with_workloads, launch):
    def start(account=control_plane.muster):
        return launch.muster(kubeconfig=launch.kubeconfig(with_workloads(account)))

    return start


def await_group_condition(workloads, name, status, reason, collection=POD_GROUPS, condition_type=SCHEDULED):
    def check():
        found = condition(workloads.get(f"{collection}/{name}"), condition_type) or {}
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
    account = "system:serviceaccount:kube-system:no-pod-groups"
    start_muster(control_plane.service_account("no-pod-groups", "muster-core"))
    members, labelled = group_members("train", 2), gang("labelled", 2)
    workloads.create(*gpu_nodes(4), pod_group("train", 2), *members, *labelled)
    cluster.await_bound(*labelled)

    def members_say_why():
        for state in cluster.states(*members):
            assert isinstance(state, tuple) and "PodGroup" in state.message

    eventually(members_say_why)
    assert {call.code for call in cluster.calls("podgroups") if call.user == account} == {403}

    control_plane.grant("muster-pod-groups", account)
    cluster.await_bound(*members)


@pytest.mark.parametrize(
    "release, example, group, condition_type",
    [
        ("1.35", "workload-1.35", None, None),
        ("1.36", "pod-group-1.36", "v1alpha2/podgroups/train", "PodGroupScheduled"),
        ("1.37", "pod-group", "v1beta1/podgroups/serve", SCHEDULED),
        ("1.37", "composite-pod-group", "v1alpha3/compositepodgroups/serve", f"Composite{SCHEDULED}"),
    ],
)
def test_the_example_binds_whole(cluster, workloads, start_muster, example, group, condition_type):
    def await_condition(status, reason):
        if group:
            version, plural, name = group.split("/")
            collection = f"/apis/{GROUP}/{version}/namespaces/default/{plural}"
            await_group_condition(workloads, name, status, reason, collection, condition_type)

    cluster.create(*gpu_nodes(1))
    pods = create_example(workloads, example)
    start_muster()
    assert "fit: short of 8" in cluster.await_event(pods[0], "FailedScheduling")["note"]
    await_condition("False", "Unschedulable")
    assert cluster.calls("pods/binding") == []

    cluster.create(node("late", gpus=8))
    assert sorted(cluster.await_bound(*pods)) == ["gpu-0", "late"]
    await_condition("True", "Scheduled")


@pytest.mark.parametrize("release", ["1.36"])
def test_an_upgrade_of_the_api_needs_no_restart(control_plane, cluster, launch, serve, workloads, release):
    proxy = serve(WorkloadProxy(control_plane.muster, release))
    launch.muster(kubeconfig=launch.kubeconfig(proxy.api))
    members = group_members("train", 2)
    workloads.create(*gpu_nodes(2), *members)
    cluster.await_waiting(members, "WaitingForGang", 'gang default/train: PodGroup "train" does not exist')

    proxy.upgrade("1.37")
    upgraded = serve(WorkloadProxy(control_plane.admin)).api
    upgraded.create(pod_group("train", 2))
    cluster.await_bound(*members)
    await_group_condition(upgraded, "train", "True", "Scheduled")
