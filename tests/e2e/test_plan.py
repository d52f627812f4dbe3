"""The plan in time, its notes, muster queue and maintenance windows, on the real API server."""

import json
from datetime import UTC, datetime, timedelta

import pytest

from api import eventually
from commands import command, explain
from control_plane import RBAC, run
from objects import GATE, gang, gpu_nodes, named, pod
from processes import MUSTER

LIMIT = "muster.sched/time-limit"
PLAN = "muster.sched/plan"


def limited(pods, limit):
    for each in pods:
        each["metadata"]["annotations"] = {**(each["metadata"]["annotations"] or {}), LIMIT: limit}
    return pods


def note_of(cluster, subject):
    text = cluster.read(subject)["metadata"].get("annotations", {}).get(PLAN, "")
    return dict(field.split("=", 1) for field in text.split())


def await_note(cluster, subject, **wanted):
    def check():
        note = note_of(cluster, subject)
        assert note and wanted.items() <= note.items()
        return note

    return eventually(check)


def created(cluster, subject):
    return datetime.fromisoformat(cluster.read(subject)["metadata"]["creationTimestamp"])


def finish(cluster, *pods):
    for each in pods:
        cluster.patch(each, {"status": {"phase": "Succeeded"}}, "/status")


@pytest.fixture(scope="module")
def viewer(control_plane):
    """The role view gets its rules from this one, through a controller that does not run here."""
    role_ref = {"apiGroup": RBAC, "kind": "ClusterRole", "name": "system:aggregate-to-view"}
    subjects = [{"kind": "ServiceAccount", "name": "viewer", "namespace": "kube-system"}]
    control_plane.admin.create(
        named(f"{RBAC}/v1", "RoleBinding", "viewer", "default", roleRef=role_ref, subjects=subjects)
    )
    return control_plane.service_account("viewer")


@pytest.fixture
def draining(cluster):
    """The gang big waits for the pod blocker, which has an hour."""
    [blocker] = limited([pod("blocker", gpus=8, nodeName="gpu-1")], "1h")
    big = limited(gang("big", 2), "30m")
    cluster.create(*gpu_nodes(2), blocker, *big)
    return blocker, big


def test_a_viewer_sees_positions_and_starts(control_plane, cluster, launch, muster, viewer, draining):
    blocker, big = draining
    first = await_note(cluster, big[1], position="1", kind="bound")
    assert datetime.fromisoformat(first["expectedStart"]) == created(cluster, blocker) + timedelta(hours=1)
    second, [wrong] = pod("second", gpus=8), limited([pod("wrong")], "two hours")
    cluster.create(second, wrong, pod("gated", schedulingGates=GATE))
    cluster.create(pod("theirs", gpus=8, namespace="other"))
    await_note(cluster, second, position="2", kind="guess")

    as_viewer = ("--kubeconfig", launch.kubeconfig(viewer))
    described = run(control_plane.assets / "kubectl", *as_viewer, "describe", "pod", "big-0")
    assert f"position=1 expectedStart={first['expectedStart']} kind=bound" in described
    assert f"expected start: {first['expectedStart']} (bound)" in explain("gang/big", *as_viewer).out

    jobs = {job["name"]: job for job in command(MUSTER, "queue", "-o", "json", *as_viewer).json["jobs"]}
    assert list(jobs)[:2] == ["big", "second"]
    assert {name: (job["state"], job["position"]) for name, job in jobs.items()} == {
        "big": ("WAITING", 1),
        "second": ("WAITING", 2),
        "wrong": ("INVALID", None),
        "gated": ("GATED", None),
        "blocker": ("PLACED", None),
    }
    assert jobs["big"]["expectedStart"] == first["expectedStart"]
    assert (jobs["big"]["pods"], jobs["big"]["gpus"]) == (2, 16)
    assert "Room that would do is held for gang default/big" in jobs["second"]["reason"]
    assert f'{LIMIT} is "two hours"' in jobs["wrong"]["reason"]
    assert "(bound, in 59m)" in command(MUSTER, "queue", *as_viewer).out

    for flags in (("-A",), ("-n", "other")):
        refused = command(MUSTER, "queue", *flags, *as_viewer)
        assert (refused.code, refused.out) == (1, "") and "forbidden" in refused.err
    everyone = command(MUSTER, "queue", "-A", "-o", "json", "--kubeconfig", control_plane.kubeconfig)
    assert ("other", "theirs") in [(job["namespace"], job["name"]) for job in everyone.json["jobs"]]


def test_a_watch_follows_a_job_until_it_runs(cluster, launch, muster, viewer, draining):
    blocker, big = draining
    watch = launch.program(MUSTER, "queue", "-w", "-o", "json", "--kubeconfig", launch.kubeconfig(viewer))
    watch.await_log('"expectedStartKind": "bound"')
    finish(cluster, blocker)

    def check():
        assert watch.log().endswith("]}\n")
        last = json.loads(watch.log()[watch.log().rindex('{"jobs"') :])
        assert [(job["name"], job["state"]) for job in last["jobs"]] == [("big", "PLACED")]
        assert [note_of(cluster, each) for each in big] == [{}, {}]

    eventually(check)
    watch.kill()


def test_the_next_leader_keeps_the_plan_and_evicts_a_job_that_overstays(cluster, launch, draining):
    blocker, big = draining
    leader = launch.muster()
    before = await_note(cluster, big[0], kind="bound")
    [guest], [long] = limited([pod("guest", gpus=8)], "3s"), limited([pod("long", gpus=1)], "2h")
    cluster.create(long, guest)
    assert cluster.await_bound(guest) == ["gpu-0"]
    leader.terminate()

    launch.muster()
    cluster.settle()
    assert note_of(cluster, big[0]) == before
    assert cluster.calls("pods") and not [call for call in cluster.calls("pods") if call.verb == "delete"]
    finish(cluster, blocker)
    assert sorted(cluster.await_bound(*big)) == ["gpu-0", "gpu-1"]
    assert "muster.sched/time-limit" in cluster.await_event(guest, "TimeLimitExceeded")["note"]


def test_the_deadline_of_a_real_job_bounds_the_next_start(cluster, launch, muster):
    launch.peer("kube-controller-manager", "--controllers=job-controller")
    template = {"spec": pod("", gpus=8, restartPolicy="Never")["spec"]}
    spec = {"activeDeadlineSeconds": 900, "template": template}
    job = named("batch/v1", "Job", "train", "default", spec=spec)
    cluster.create(*gpu_nodes(1), job)

    def started():
        assert [each for each in cluster.api.items("/api/v1/pods") if each["spec"].get("nodeName")]
        return datetime.fromisoformat(cluster.read(job)["status"]["startTime"])

    start = eventually(started)
    cluster.create(waiting := pod("next", gpus=8))
    note = await_note(cluster, waiting, kind="bound")
    assert datetime.fromisoformat(note["expectedStart"]) == start + timedelta(seconds=900)


def test_a_job_waits_out_a_window_and_a_wrong_window_is_reported(control_plane, cluster, muster):
    start = datetime.now(UTC).replace(microsecond=0) + timedelta(seconds=4)
    end = start + timedelta(seconds=4)
    good, bad = gpu_nodes(2)
    good["metadata"]["annotations"] = {"muster.sched/maintenance": f"{start.isoformat()}/{end.isoformat()}"}
    bad["metadata"]["annotations"] = {"muster.sched/maintenance": "friday"}
    pods = limited([pod("first", gpus=8), pod("second", gpus=8)], "1h")
    cluster.create(good, bad, *pods)
    cluster.await_message(pods[1:], "1 node(s) have maintenance before the pod would end")
    assert datetime.fromisoformat(await_note(cluster, pods[1], kind="bound")["expectedStart"]) == end
    assert cluster.await_bound(*pods) == ["gpu-1", "gpu-0"]
    assert datetime.now(UTC) >= end
    kubectl = (control_plane.assets / "kubectl", "--kubeconfig", control_plane.kubeconfig)
    assert '"friday" has no end' in run(*kubectl, "describe", "node", "gpu-1")
