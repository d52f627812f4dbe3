"""`muster check` on a live cluster."""

import pytest

from api import eventually
from check_command import check
from control_plane import INSTALLED_RULES, RBAC, rule
from crds import KAI, VOLCANO, install_crd, remove_crd
from objects import MIN_COUNT, container, gang, gpu_nodes, named, pod


@pytest.fixture(scope="module")
def users(control_plane):
    """Only accounts outside system:masters are in the audit log."""
    admin = control_plane.admin
    viewer_rules = [rule("", "pods", "list watch"), rule("batch", "jobs", "list watch")]
    role_ref = {"apiGroup": RBAC, "kind": "Role", "name": "check-viewer"}
    subjects = [{"kind": "ServiceAccount", "name": "check-viewer", "namespace": "kube-system"}]
    admin.create(
        named(f"{RBAC}/v1", "Role", "check-viewer", "default", rules=viewer_rules),
        named(f"{RBAC}/v1", "RoleBinding", "check-viewer", "default", roleRef=role_ref, subjects=subjects),
        named(f"{RBAC}/v1", "ClusterRole", "check-anything", rules=[rule("*", "*", "*")]),
    )
    return {
        "admin": control_plane.service_account("check-admin", "check-anything"),
        "viewer": control_plane.service_account("check-viewer"),
    }


@pytest.fixture
def check_as(users, launch):
    return lambda user, *flags, **options: check(
        "--kubeconfig", launch.kubeconfig(users[user]), *flags, **options
    )


@pytest.fixture
def volcano(control_plane):
    VOLCANO.install(control_plane.admin)
    install_crd(control_plane.admin, VOLCANO.group, "Queue", [VOLCANO.version], scope="Cluster")
    yield
    VOLCANO.uninstall(control_plane.admin)
    remove_crd(control_plane.admin, VOLCANO.group, "Queue")


def test_an_installed_muster_has_nothing_to_report(cluster, check_as):
    cluster.create(*gpu_nodes(2), *gang("train", 2))
    outcome = check_as("admin")
    assert (outcome.code, outcome.json["findings"], outcome.json["complete"]) == (0, [], True)
    assert (outcome.json["schedulerNames"], outcome.json["pods"]) == (["muster"], 2)


def test_running_jobs_templates_and_queues_are_checked_and_nothing_is_written(cluster, check_as, volcano):
    KAI.uninstall(cluster.api)
    spec = {"containers": [container()], "restartPolicy": "Never", "schedulerName": "volcano"}
    template = {"metadata": {"annotations": {MIN_COUNT: "four"}}, "spec": spec}
    affinity = {"nodeGroupAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": ["x"]}}
    cluster.create(
        *gpu_nodes(1),
        named(f"{VOLCANO.group}/{VOLCANO.version}", "Queue", "team", spec={"affinity": affinity}),
        VOLCANO.pod_group("g", minMember=1, queue="gone"),
        pod(
            "running",
            annotations={"scheduling.k8s.io/group-name": "g"},
            nodeName="gpu-0",
            schedulerName="volcano",
        ),
        pod("stray", annotations={"pod-group-name": "g"}, schedulerName="volcano"),
        named("batch/v1", "Job", "suspended", "default", spec={"suspend": True, "template": template}),
    )
    outcome = check_as("admin")
    serious = [each for each in outcome.json["findings"] if each["severity"] == "serious"]
    found = {each["cases"][0]["objects"][0]: each["message"] for each in serious}
    assert outcome.code == 1 and outcome.json["serious"] == len(found) == 4
    assert 'queue "gone" does not exist' in found["Pod default/running"]
    assert "the cluster does not serve" in found["Pod default/stray"]
    assert '"four"' in found["Job default/suspended"]
    assert "spec.affinity" in found["Queue team"]
    assert check_as("admin", "-n", "other", "--scheduler-name=volcano").json["workloads"] == 0

    def only_reads():
        calls = [call for call in cluster.calls() if call.user.endswith(":check-admin")]
        assert ("list", "queues") in {call[:2] for call in calls}
        writes = {call[:2] for call in calls if call.verb not in ("get", "list", "watch")}
        assert writes == {("create", "subjectaccessreviews")}

    eventually(only_reads)


def test_missing_permissions_are_those_on_kinds_that_the_cluster_serves(control_plane, check_as, volcano):
    KAI.uninstall(control_plane.admin)
    kept = [
        each
        for each in INSTALLED_RULES
        if each["resources"] != ["pods/status"] and not {VOLCANO.group, KAI.group} & set(each["apiGroups"])
    ]
    leases = rule("coordination.k8s.io", "leases", "get create update")
    rules = [*kept, leases, rule("", "configmaps", "get"), rule(VOLCANO.group, "queues queues/status", "*")]
    rules.append(rule("scheduling.x-k8s.io", "podgroups", "*"))
    control_plane.admin.create(named(f"{RBAC}/v1", "ClusterRole", "check-lacking", rules=rules))
    control_plane.service_account("check-lacking", "check-lacking")

    serious = check_as("admin", "--service-account=kube-system/check-lacking").messages("serious")
    assert sorted(each for each in serious if "queues" not in each or VOLCANO.group in each) == [
        "Muster may not get, list, patch, watch podgroups of scheduling.volcano.sh",
        "Muster may not patch pods/status",
    ]
    (absent,) = check_as("admin", "--service-account=kube-system/nobody").messages("serious")
    assert "not installed" in absent


def test_what_the_user_may_not_list_is_never_fine(cluster, check_as, volcano):
    cluster.create(*gpu_nodes(1), VOLCANO.pod_group("g", minMember=1))
    cluster.create(pod("member", annotations={"scheduling.k8s.io/group-name": "g"}))
    outcome = check_as("viewer")
    assert (outcome.code, outcome.json["complete"], outcome.json["findings"]) == (3, False, [])
    gaps = " ".join(each["what"] for each in outcome.json["notChecked"])
    for fragment in (
        "nodes",
        "podgroups.scheduling.volcano.sh",
        'outside namespace "default"',
        "The permissions",
    ):
        assert fragment in gaps
    assert check_as("viewer", output="text").out.endswith("but the check is incomplete.\n")

    cluster.create(pod("typo", annotations={"muster.sched/qeue": "a"}))
    assert check_as("viewer").code == 1
    elsewhere = check_as("viewer", "-n", "other")
    assert (elsewhere.code, elsewhere.out) == (3, "") and "forbidden" in elsewhere.err
