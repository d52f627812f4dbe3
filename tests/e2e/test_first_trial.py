"""The two switches for a cautious start: --shadow and --forbid-pod-deletion."""

import re
import signal
from concurrent.futures import ThreadPoolExecutor

import pytest

from api import ApiError, eventually
from cluster import Waiting
from crds import COSCHEDULING
from crds import CRDS
from objects import gang, gpu_nodes, node, pod

THEIRS = {"schedulerName": "default-scheduler"}


def shadow_of_kube_scheduler(launch):
    shadow = launch.muster("--shadow", "--config", launch.config(profiles=[THEIRS]))
    shadow.await_log("Cluster state is synced")
    return shadow


@pytest.fixture(autouse=True)
def custom_kinds_are_ready(cluster):
    """The API server sets up a CRD's storage on first use and refuses meanwhile, which draws a warning."""

    def listable():
        for spec in (crd["spec"] for crd in cluster.api.items(CRDS)):
            for version in (each["name"] for each in spec["versions"] if each["served"]):
                try:
                    cluster.api.exists(f"/apis/{spec['group']}/{version}/{spec['names']['plural']}")
                except ApiError as error:
                    assert error.code != 429, error

    eventually(listable)


def summary_of(shadow):
    """Stops the shadow, and returns the counts that are not 0."""
    assert shadow.terminate() == 0
    complaints = re.findall(r"^\S+ (?:warning|error) .*|.*SchedulerError.*", shadow.log(), re.M)
    assert [line for line in complaints if "Running as a shadow" not in line] == []
    (line,) = re.findall("Shadow summary.*", shadow.log())
    return {key: int(count) for key, count in re.findall(r"(\w+)=(\d+)", line) if count != "0"}


def bind(cluster, waiting, node_name):
    binding = {"metadata": {"name": waiting["metadata"]["name"]}, "target": {"name": node_name}}
    cluster.api.request("POST", f"{cluster.path_of(waiting)}/binding", binding)


def test_a_shadow_logs_what_it_would_do_and_only_reads(cluster, launch):
    low = pod("low", gpus=8, nodeName="gpu-2")
    pods = [*gang("train", 2, priorityClassName="high"), pod("large", gpus=9)]
    cluster.create(*gpu_nodes(3), low, *pods)
    shadow = launch.muster("--shadow")
    shadow.await_log("Would bind pod=default/train-0 node=gpu-")
    shadow.await_log("Would bind pod=default/train-1 node=gpu-")
    shadow.await_log("3 Insufficient nvidia.com/gpu")
    cluster.create(pod("urgent", gpus=8, priorityClassName="high"))
    shadow.await_log("Would delete resource=pods object=default/low")

    assert summary_of(shadow) == {"leftWaiting": 2, "wouldDelete": 1}
    assert {call.verb for call in cluster.calls()} <= {"get", "list", "watch"}
    assert cluster.states(low, *pods) == ["gpu-2", None, None, None]


def test_neither_switch_lets_a_pod_be_moved(cluster, launch):
    owner = {"apiVersion": "apps/v1", "kind": "ReplicaSet", "name": "web", "uid": "1", "controller": True}
    web = pod("web", gpus=1, nodeName="gpu-0", annotations={"muster.sched/movable": "true"})
    web["metadata"]["ownerReferences"] = [owner]
    cluster.create(*gpu_nodes(2), web, pod("fixed", gpus=1, nodeName="gpu-1"), job := pod("job", gpus=8))
    plugin_config = [{"name": "Consolidation", "args": {"after": "1s"}}]
    config = launch.config(profiles=[{"schedulerName": "muster", "pluginConfig": plugin_config}])
    launch.muster("--forbid-pod-deletion", "--config", config)
    # The shadow starts later, so the other has had as long by the time that it speaks.
    launch.muster("--shadow", "--config", config).await_log("Would evict pod=default/web")
    assert cluster.calls("pods/eviction") == []
    assert "nominatedNodeName" not in cluster.read(job)["status"]


def test_a_shadow_follows_the_scheduler_that_it_stands_beside(cluster, launch):
    cluster.create(*gpu_nodes(2), first := pod("first", gpus=8, schedulerName="theirs"))
    shadow = launch.muster("--shadow", "--config", launch.config(profiles=[{"schedulerName": "theirs"}]))
    shadow.await_log("Would bind pod=default/first")
    chosen = "gpu-0" if "node=gpu-0" in shadow.log() else "gpu-1"

    bind(cluster, first, ({"gpu-0", "gpu-1"} - {chosen}).pop())
    cluster.create(pod("second", gpus=8, schedulerName="theirs"))
    shadow.await_log(f"Would bind pod=default/second node={chosen}")
    assert summary_of(shadow) == {"otherNode": 1, "leftWaiting": 1}


def test_a_shadow_chooses_again_when_the_other_scheduler_fills_its_node(cluster, launch):
    cluster.create(*gpu_nodes(2), first := pod("first", gpus=8), pod("second", gpus=8))
    shadow = launch.muster("--shadow")
    shadow.await_log("Would bind pod=default/second")
    chosen = dict(re.findall(r"Would bind pod=default/(\S+) node=(\S+)", shadow.log()))
    bind(cluster, first, chosen["second"])
    shadow.await_log(f"Would bind pod=default/second node={chosen['first']}")
    cluster.create(pod("third", gpus=8))
    shadow.await_log("2 Insufficient nvidia.com/gpu")
    assert summary_of(shadow) == {"otherNode": 1, "leftWaiting": 1}


@pytest.mark.parametrize("faster", ["muster", "kube-scheduler"])
def test_the_summary_beside_kube_scheduler_is_the_same_whoever_is_faster(cluster, launch, faster):
    COSCHEDULING.install(cluster.api)
    COSCHEDULING.clear(cluster.api)
    cluster.create(*gpu_nodes(2), node("cpu", cpu="64"), COSCHEDULING.pod_group("pair", minMember=2))
    shadow = shadow_of_kube_scheduler(launch)
    in_pair = {"scheduling.x-k8s.io/pod-group": "pair"}
    pair = [pod(f"pair-{i}", cpu="8", labels=in_pair, **THEIRS) for i in range(2)]
    too_large = gang("train", 3, **THEIRS)

    if faster == "kube-scheduler":
        shadow.popen.send_signal(signal.SIGSTOP)
    cluster.create(*pair, *too_large)
    if faster == "muster":
        shadow.await_log("Would bind pod=default/pair-1")
        shadow.await_log("2 of 3 fit")
    launch.peer("kube-scheduler")

    def four_are_bound():
        assert sum(isinstance(state, str) for state in cluster.states(*pair, *too_large)) == 4

    eventually(four_are_bound)
    shadow.popen.send_signal(signal.SIGCONT)
    # Events come in order, so the shadow has the binds once it has this pod.
    cluster.create(pod("last", cpu="100", **THEIRS))
    shadow.await_log("object=default/last")
    assert summary_of(shadow) == {"sameNode": 2, "boundWhileWaiting": 2, "gangsStartedInPart": 1}
    assert re.search(
        r"kept waiting \(Unschedulable\) example=1/2 pod=default/train-.*2 of 3 fit", shadow.log()
    )
    assert 'gang=default/train detail="2 of 3 members are bound"' in shadow.log()
    COSCHEDULING.uninstall(cluster.api)


def test_a_shadow_that_is_far_behind_logs_no_error_and_counts_each_pod_once(cluster, launch):
    cluster.api.create_in_parallel(gpu_nodes(40))
    shadow = shadow_of_kube_scheduler(launch)
    shadow.popen.send_signal(signal.SIGSTOP)
    # These are more than the binds that Muster sends at once, so its commits wait while their nodes fill up.
    pods = [each for i in range(80) for each in gang(f"g{i}", 4, gpus=1, **THEIRS)]
    cluster.api.create_in_parallel(pods)
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda i: bind(cluster, pods[i], f"gpu-{i % 40}"), range(len(pods))))
    shadow.popen.send_signal(signal.SIGCONT)
    cluster.create(pod("last", gpus=9, **THEIRS))
    shadow.await_log("object=default/last")
    counts = summary_of(shadow)
    assert sum(counts.values()) == len(pods) and not {"leftWaiting", "gangsStartedInPart"} & set(counts)


def test_with_deletions_forbidden_nothing_is_preempted_and_the_pods_say_so(cluster, launch):
    low = pod("low", gpus=8, nodeName="gpu-0")
    urgent = [
        pod("lone", gpus=8, priorityClassName="high"),
        *gang("train", 2, gpus=4, priorityClassName="high"),
    ]
    cluster.create(*gpu_nodes(1), low, *urgent)
    launch.muster("--forbid-pod-deletion")
    cluster.await_message(urgent, "--forbid-pod-deletion")
    cluster.settle()
    assert all(isinstance(state, Waiting) for state in cluster.states(*urgent))
    assert not any("nominatedNodeName" in cluster.read(each)["status"] for each in urgent)
    assert [call for call in cluster.calls() if call.verb == "delete" or call.name == "low"] == []
