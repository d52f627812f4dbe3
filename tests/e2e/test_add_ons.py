"""Add-ons that are broken or absent cost only the pods that need them."""

import time

import pytest

from api import eventually
from control_plane import RBAC
from crds import COSCHEDULING, CRDS, await_served, minimal_crd
from objects import named, node, pod
from operators import KUEUE, PYTORCH_JOBS, owned_by
from processes import free_port

GROUP = "kueue.x-k8s.io"
WORKLOAD_CRD = f"{CRDS}/workloads.{GROUP}"
NO_CONVERSION = {"spec": {"conversion": {"strategy": "None", "webhook": None}}}


def remove_workload_crd(admin):
    if admin.exists(WORKLOAD_CRD):
        admin.patch(WORKLOAD_CRD, NO_CONVERSION)
        admin.delete(WORKLOAD_CRD)

    def gone():
        assert not admin.exists(WORKLOAD_CRD)

    eventually(gone)


@pytest.fixture
def kueue_without_its_webhook(cluster):
    """Stores one Workload in the first version. Nothing listens where the others are converted."""

    def install(*versions):
        remove_workload_crd(cluster.api)
        crd = minimal_crd(GROUP, "Workload", "workloads", versions, None, "Namespaced")
        client = {"url": f"https://127.0.0.1:{free_port()}/convert"}
        webhook = {"conversionReviewVersions": ["v1"], "clientConfig": client}
        crd["spec"]["conversion"] = {"strategy": "Webhook", "webhook": webhook}
        cluster.create(crd)
        await_served(cluster.api, GROUP, versions[0], "workloads")
        admission = {"podSetAssignments": [{"name": "main", "count": 1}]}
        fields = {"spec": {"podSets": [{"name": "main", "count": 1}]}, "status": {"admission": admission}}
        cluster.create(named(f"{GROUP}/{versions[0]}", "Workload", "w", "default", **fields))

    yield install
    remove_workload_crd(cluster.api)


def admitted_pod():
    return pod("admitted", labels={f"{KUEUE}podset": "main"}, annotations={f"{KUEUE}workload": "w"})


def test_an_older_version_that_is_broken_is_never_asked_for(cluster, kueue_without_its_webhook, launch):
    kueue_without_its_webhook("v1beta2", "v1beta1")
    pods = [pod("plain"), admitted_pod()]
    cluster.create(node("a"), *pods)
    muster = launch.muster()
    cluster.await_bound(*pods)
    assert "Cannot list" not in muster.log()
    assert [call for call in cluster.calls("workloads") if call.code >= 500] == []


def test_a_type_that_keeps_failing_stops_only_its_own_pods(cluster, kueue_without_its_webhook, launch):
    kueue_without_its_webhook("v1beta1", "v1beta2")
    plain, admitted = pod("plain"), admitted_pod()
    cluster.create(node("a"), plain, admitted)
    launch.muster()
    cluster.await_bound(plain)
    cluster.await_message([admitted], 'Kueue Workload "w" cannot be read: requests keep failing')

    cluster.api.patch(WORKLOAD_CRD, NO_CONVERSION)
    cluster.await_bound(admitted)


def test_an_owner_that_is_forbidden_holds_up_none_of_its_pods(control_plane, cluster, launch):
    rules = cluster.api.get(f"/apis/{RBAC}/v1/clusterroles/muster")["rules"]
    rules = [rule for rule in rules if PYTORCH_JOBS.group not in rule["apiGroups"]]
    cluster.api.create(named(f"{RBAC}/v1", "ClusterRole", "no-kubeflow", rules=rules))
    account = control_plane.service_account("no-kubeflow", "no-kubeflow")
    PYTORCH_JOBS.install(cluster.api)
    worker = pod("worker")
    job = named("kubeflow.org/v1", "PyTorchJob", "t", "default")
    worker["metadata"]["ownerReferences"] = owned_by({**job, "metadata": {"name": "t", "uid": "t"}})
    cluster.create(node("a"), worker)
    muster = launch.muster("--leader-elect=false", kubeconfig=launch.kubeconfig(account))
    cluster.await_bound(worker)
    assert "marks in its metadata are not seen resource=pytorchjobs" in muster.log()
    assert "tfjobs" not in muster.log()


def test_an_idle_leader_makes_at_most_one_request_a_second(control_plane, cluster, launch):
    COSCHEDULING.uninstall(cluster.api)
    launch.muster()
    cluster.settle()

    def a_window_is_quiet():
        with open(control_plane.audit_log) as log:
            log.seek(0, 2)
            time.sleep(5)
            assert 0 < len(log.readlines()) <= 5

    eventually(a_window_is_quiet)
