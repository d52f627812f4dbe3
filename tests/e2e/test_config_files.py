"""The files and flags that kube-scheduler's users already have."""

import re

import pytest

from control_plane import run
from objects import node, pod
from processes import MUSTER


def kube_scheduler(launch, *flags):
    program = launch.control_plane.optional_program("kube-scheduler")
    return launch.program(program, "--secure-port=0", f"--kubeconfig={launch.kubeconfig()}", *flags)


def written_by(start, launch, name, *flags):
    path = launch.folder / name
    process = start(launch, f"--write-config-to={path}", *flags)
    assert process.exit_code() == 0, process.log()
    return path


def bare_muster(launch, *flags):
    return launch.program(MUSTER, *flags)


def test_what_kube_scheduler_writes_loads_unchanged_and_schedules(control_plane, cluster, launch):
    # The installed account may take only Muster's own Lease.
    account = launch.kubeconfig(control_plane.service_account("in-its-place", "muster-core"))
    config = written_by(kube_scheduler, launch, "upstream.yaml", f"--kubeconfig={account}")
    muster = launch.muster("--config", config, kubeconfig=False)
    cluster.create(node("a"), lone := pod("p", schedulerName="default-scheduler"))
    assert cluster.await_bound(lone) == ["a"]
    assert muster.terminate() == 0
    cluster.api.delete("/apis/coordination.k8s.io/v1/namespaces/kube-system/leases/kube-scheduler")


def test_the_extenders_that_kube_scheduler_writes_load(launch):
    extender = {
        "urlPrefix": "http://127.0.0.1/x",
        "filterVerb": "filter",
        "managedResources": [{"name": "a.io/b"}],
    }
    given = launch.config(extenders=[extender], clientConnection={"kubeconfig": str(launch.kubeconfig())})
    upstream = written_by(kube_scheduler, launch, "upstream.yaml", "--config", given)
    assert (
        "filterVerb: filter" in written_by(bare_muster, launch, "ours.yaml", "--config", upstream).read_text()
    )


def test_what_muster_writes_needs_no_cluster_and_schedules(cluster, launch):
    config = written_by(bare_muster, launch, "first.yaml", "--leader-elect=false")
    again = written_by(bare_muster, launch, "second.yaml", "--config", config)
    assert again.read_text() == config.read_text()
    assert "leaderElect: false" in config.read_text()
    launch.muster("--config", config)
    cluster.create(node("a"), lone := pod("p"))
    assert cluster.await_bound(lone) == ["a"]


def test_the_written_default_args_are_those_of_kube_scheduler(launch):
    """Muster rewrites both files in one layout."""
    launch.control_plane.skip_before(34)

    def args_in(path):
        return re.search(r"pluginConfig:.*", path.read_text(), re.DOTALL).group()

    upstream = written_by(kube_scheduler, launch, "upstream.yaml")
    theirs = written_by(bare_muster, launch, "theirs.yaml", "--config", upstream)
    ours = written_by(bare_muster, launch, "ours.yaml")
    assert args_in(ours) == args_in(theirs)
    assert ours.read_text().count("Args\n") == upstream.read_text().count("Args\n")


# The flags, the file if there is one, and which flags mean nothing here.
DEPLOYMENTS = {
    "kubeadm's static pod": (
        "--authentication-kubeconfig={kubeconfig} --authorization-kubeconfig={kubeconfig} "
        "--bind-address=127.0.0.1 --kubeconfig={kubeconfig} --leader-elect=true",
        None,
        [],
    ),
    "a second scheduler": (
        "--config={config}",
        {"profiles": [{"schedulerName": "my-scheduler"}], "leaderElection": {"leaderElect": False}},
        [],
    ),
    "the chart of scheduler-plugins, less its plugins": (
        "--config={config}",
        {
            "leaderElection": {"leaderElect": False},
            "profiles": [
                {
                    "schedulerName": "scheduler-plugins-scheduler",
                    "plugins": {"multiPoint": {"enabled": None, "disabled": None}},
                    "pluginConfig": [{"name": "Coscheduling", "args": {"permitWaitingTimeSeconds": 10}}],
                }
            ],
        },
        [],
    ),
    "a hardened one": (
        "--profiling=false --tls-min-version=VersionTLS12 --tls-cipher-suites=TLS_AES_128_GCM_SHA256 "
        "--feature-gates=ContextualLogging=true --feature-gates=RotateKubeletServerCertificate=true -v=2",
        None,
        ["--feature-gates", "--profiling"],
    ),
}


@pytest.mark.parametrize("name", DEPLOYMENTS)
def test_the_flags_of_a_deployment_are_accepted(cluster, launch, name):
    flags, file, idle = DEPLOYMENTS[name]
    paths = {"kubeconfig": launch.kubeconfig(), "config": launch.config(**(file or {}))}
    words = [word.format(**paths) for word in flags.split()]
    muster = launch.muster(*words, kubeconfig=False, KUBECONFIG=str(paths["kubeconfig"]))
    scheduler_name = file["profiles"][0]["schedulerName"] if file else "muster"
    cluster.create(node("a"), lone := pod("p", schedulerName=scheduler_name))
    assert cluster.await_bound(lone) == ["a"]
    assert sorted(re.findall(r"(--[a-z-]+) has no effect", muster.log())) == idle


def test_every_flag_of_kube_scheduler_is_known(launch):
    usage = run(launch.control_plane.optional_program("kube-scheduler"), "--help")
    flags = re.findall(r"^ {2}(?:-\w, | {4})(--[a-z0-9-]+)", usage, re.MULTILINE)
    assert len(flags) > 50
    for flag in flags:
        muster = bare_muster(launch, f"{flag}=?", "--version")
        muster.exit_code()
        assert "unknown flag" not in muster.log()


def test_enabling_coscheduling_names_our_plugin(launch):
    config = launch.config(profiles=[{"plugins": {"multiPoint": {"enabled": [{"name": "Coscheduling"}]}}}])
    muster = launch.muster("--config", config)
    assert muster.exit_code() == 1
    assert "Muster replaces the plugin Coscheduling with GangScheduling" in muster.log()
