"""Muster as a process: its command line, restarts, leader election and health."""

import os
import subprocess
from contextlib import suppress

import pytest

from api import LEASES, PATIENCE, Api, eventually
from control_plane import run
from objects import gang, gpu_nodes, node, pod
from processes import MUSTER, free_port
from served import await_status, fetch

LEASE = f"{LEASES}/muster"
SHORT_LEASE = (
    "--leader-elect-lease-duration=4s",
    "--leader-elect-renew-deadline=3s",
    "--leader-elect-retry-period=250ms",
)


def holder(cluster):
    return cluster.api.get(LEASE)["spec"].get("holderIdentity", "")


def test_help_and_version_need_no_cluster():
    assert "--kubeconfig" in run(MUSTER, "--help", env={})
    assert run(MUSTER, "--version", env={}).lower().startswith("muster ")


def profile(**fields):
    return {"profiles": [{"schedulerName": "muster", **fields}]}


FASTEST = {"name": "NodeResourcesFit", "args": {"scoringStrategy": {"type": "Fastest"}}}
# The file's fields, and what the error must name beside the file.
MISTAKES = {
    "unknown field": ({"profile": []}, ["profile"]),
    "old version": (
        {"apiVersion": "kubescheduler.config.k8s.io/v1beta3"},
        ["apiVersion", "config.k8s.io/v1"],
    ),
    "wrong type": ({"clientConnection": {"qps": "many"}}, ["clientConnection.qps", "number"]),
    "out of range": ({"percentageOfNodesToScore": 101}, ["percentageOfNodesToScore", "100"]),
    "unknown plugin": (profile(plugins={"filter": {"enabled": [{"name": "Nope"}]}}), ["filter", "Nope"]),
    "plugin args": (profile(pluginConfig=[FASTEST]), ["scoringStrategy.type", "LeastAllocated"]),
    "one name twice": ({"profiles": [{"schedulerName": "a"}] * 2}, ["profiles[1].schedulerName"]),
}


@pytest.mark.parametrize("fields, named", MISTAKES.values(), ids=MISTAKES)
def test_a_config_mistake_names_the_file_the_field_and_what_was_expected(cluster, launch, fields, named):
    config = launch.config(**fields)
    muster = launch.muster("--config", config)
    assert muster.exit_code() > 0
    for fragment in (str(config), *named):
        assert fragment in muster.log()
    assert cluster.calls() == []


@pytest.mark.parametrize(
    "flags, named",
    [
        (["--config", "absent.yaml"], "absent.yaml"),
        (["--kubeconfig", "absent.conf"], "absent.conf"),
        (["--scheduler-name", "x"], "--scheduler-name"),
        (["--leader-elect-lease-duration", "soon"], "--leader-elect-lease-duration"),
        ([], "kubeconfig"),
    ],
)
def test_a_command_line_mistake_is_named(launch, flags, named):
    muster = launch.muster(*flags, kubeconfig=False)
    assert muster.exit_code() > 0
    assert named in muster.log()


def test_after_a_crash_the_cluster_alone_tells_what_is_taken(cluster, launch):
    running, waiting = gang("running", 2), gang("waiting", 2)
    first = launch.muster("--leader-elect=false")
    cluster.create(*gpu_nodes(3), *running)
    cluster.await_bound(*running)
    first.kill()

    cluster.create(*waiting)
    launch.muster("--leader-elect=false")
    assert "1 of 2 fit" in cluster.await_event(waiting[0], "FailedScheduling")["note"]
    cluster.create(node("late", gpus=8))
    assert len(set(cluster.await_bound(*running, *waiting))) == 4
    assert not cluster.api.exists(LEASE)


def test_a_gang_found_half_bound_is_completed(cluster, launch):
    train = gang("train", 4)
    for index in range(2):
        train[index]["spec"]["nodeName"] = f"gpu-{index}"
    cluster.create(*gpu_nodes(4), *train)
    launch.muster()
    assert len(set(cluster.await_bound(*train))) == 4


def test_sigterm_writes_what_is_queued_releases_the_lease_and_exits_0(cluster, muster):
    train = gang("train", 8, gpus=1)
    cluster.create(*gpu_nodes(1), *train)
    cluster.await_bound(*train)
    assert holder(cluster)

    assert muster.terminate() == 0
    assert holder(cluster) == ""
    for each in train:
        cluster.await_event(each, "Scheduled")


def test_only_the_leader_schedules_and_the_standby_takes_over_from_a_crash(control_plane, cluster, launch):
    leader = launch.muster(*SHORT_LEASE)
    cluster.settle()
    first_holder = holder(cluster)
    port, account = free_port(), control_plane.service_account("standby", "muster-core", "muster-pod-groups")
    launch.muster(*SHORT_LEASE, kubeconfig=launch.kubeconfig(account), port=port)
    await_status(port, "/readyz")

    before, after = gang("before", 2), gang("after", 2)
    cluster.create(*gpu_nodes(4), *before)
    cluster.await_bound(*before)
    cluster.settle()
    assert {call.verb for call in cluster.calls() if call.user.endswith(":standby")} <= {
        "get",
        "list",
        "watch",
    }

    leader.kill()
    cluster.create(*after)
    assert len(set(cluster.await_bound(*before, *after))) == 4
    assert holder(cluster) not in ("", first_holder)
    assert cluster.api.get(LEASE)["spec"]["leaseTransitions"] == 1


def test_a_released_lease_passes_on_without_running_out(cluster, launch):
    flags = ("--leader-elect-lease-duration=600s", "--leader-elect-retry-period=250ms")
    leader = launch.muster(*flags)
    cluster.settle()
    launch.muster(*flags)
    assert leader.terminate() == 0

    lone = pod("lone")
    cluster.create(node("a"), lone)
    assert cluster.await_bound(lone) == ["a"]


def test_a_leader_whose_lease_is_taken_exits(cluster, launch):
    muster = launch.muster(*SHORT_LEASE)
    cluster.settle()
    cluster.api.patch(LEASE, {"spec": {"holderIdentity": "another", "leaseDurationSeconds": 600}})
    assert muster.exit_code() == 1
    assert holder(cluster) == "another"


def test_the_lease_is_renewed_while_the_loop_is_stuck_until_the_liveness_timeout(cluster, launch):
    """The loop sticks as it does when a log collector stops reading. Nothing probes it."""
    log_out, log_in = os.pipe()
    flags = (*SHORT_LEASE, "--secure-port=0", "--liveness-timeout=4s", "-v=2")
    leader = subprocess.Popen([MUSTER, *flags, f"--kubeconfig={launch.kubeconfig()}"], stderr=log_in, env={})
    # Opened anew, so that only our own writes do not block.
    filler = os.open(f"/proc/self/fd/{log_in}", os.O_WRONLY | os.O_NONBLOCK)
    try:
        cluster.settle()
        first_holder = holder(cluster)
        with suppress(BlockingIOError):
            while True:
                os.write(filler, b".")
        logged, later = pod("logged-when-bound"), pod("later")
        cluster.create(node("a"), logged)
        cluster.await_bound(logged)
        renewals = set()

        def renewed_often():
            renewals.add(cluster.api.get(LEASE)["spec"]["renewTime"])
            assert len(renewals) > 4

        eventually(renewed_often)
        cluster.create(later)
        launch.muster(*SHORT_LEASE)
        cluster.await_bound(later)
        assert holder(cluster) != first_holder
        os.read(log_out, 1 << 20)
        assert leader.wait(PATIENCE) == 1
    finally:
        leader.kill()
        leader.wait()
        for descriptor in (log_out, log_in, filler):
            os.close(descriptor)


def test_health_endpoints_answer_without_credentials(launch):
    port = free_port()
    launch.muster(port=port)
    for path in ("/livez", "/healthz", "/readyz"):
        await_status(port, path)
    assert fetch(port, "/no-such-page").status == 404


def test_without_a_view_of_the_cluster_it_is_alive_but_not_ready(control_plane, launch):
    port = free_port()
    refused = Api(control_plane.url, "no-such-token", control_plane.ca_file)
    muster = launch.muster(kubeconfig=launch.kubeconfig(refused), port=port)
    await_status(port, "/livez")
    muster.await_log("Unauthorized")
    assert fetch(port, "/readyz").status >= 500
    assert muster.terminate() == 0
