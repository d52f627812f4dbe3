"""The two switches for a cautious start: --shadow and --forbid-pod-deletion."""

from cluster import Waiting
from objects import gang, gpu_nodes, pod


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

    assert shadow.terminate() == 0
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

    binding = {"metadata": {"name": "first"}, "target": {"name": ({"gpu-0", "gpu-1"} - {chosen}).pop()}}
    cluster.api.request("POST", f"{cluster.path_of(first)}/binding", binding)
    cluster.create(pod("second", gpus=8, schedulerName="theirs"))
    shadow.await_log(f"Would bind pod=default/second node={chosen}")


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
