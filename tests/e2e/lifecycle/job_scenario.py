"""One test's namespace, nodes and Muster: what a user does to a job, and what they then see.

Pods are chosen by the start of their names. A live pod has neither ended nor been deleted.
"""

import time
import uuid

from api import ApiError, collection_of
from kubelet import Kubelet, has_ended, name_of
from objects import condition, named, node
from workloads import RACK

# The Job controller waits ten seconds or more before it replaces a pod.
PATIENCE = 60
# Owners reach Muster on other watches than pods do, so Cluster.settle() does not cover them.
OWNER_DELAY = 0.3
# Each kind comes before the kinds that it makes.
NAMESPACED = (
    ("jobset.x-k8s.io/v1alpha2", "jobsets"),
    ("leaderworkerset.x-k8s.io/v1", "leaderworkersets"),
    ("batch/v1", "cronjobs"),
    ("batch/v1", "jobs"),
    ("apps/v1", "deployments"),
    ("apps/v1", "replicasets"),
    ("apps/v1", "statefulsets"),
    ("kueue.x-k8s.io/v1beta2", "workloads"),
    ("resource.k8s.io/v1", "resourceclaims"),
)


def node_of(pod):
    return pod["spec"].get("nodeName")


def racks_of(pods):
    return {node_of(pod).rsplit("-", 1)[0] for pod in pods}


def uids_of(objects):
    return {each["metadata"]["uid"] for each in objects}


def is_judged(pod):
    scheduled = condition(pod, "PodScheduled")
    return bool(scheduled) and scheduled.get("reason") != "SchedulingGated"


def describe(pod):
    scheduled = condition(pod, "PodScheduled") or {}
    place = node_of(pod) or f"{scheduled.get('reason')}: {scheduled.get('message')}"
    deleted = ", deleted" if "deletionTimestamp" in pod["metadata"] else ""
    return f"{name_of(pod)} ({pod['status']['phase']}{deleted}) {place}"


class Scenario:
    def __init__(self, cluster, launcher):
        self.cluster = cluster
        self.api = cluster.api
        self.namespace = f"test-{uuid.uuid4().hex[:8]}"
        self.api.create(named("v1", "Namespace", self.namespace))
        self.kubelet = Kubelet(self.api, self.namespace)
        self.deletions_allowed = False
        self._launcher = launcher
        self._nodes_added = 0
        self._cluster_wide = []
        self._muster = None
        self._config = None

    def start_muster(self, levels=(), moves=None, provisioning=None, **gang_args):
        plugin_config = [{"name": "GangScheduling", "args": gang_args}]
        if moves:
            plugin_config.append({"name": "Consolidation", "args": moves})
        if provisioning:
            plugin_config.append({"name": "NodeProvisioning", "args": provisioning})
        if levels:
            plugin_config.append({"name": "TopologyPlacement", "args": {"levels": levels}})
        self._config = self._launcher.config(
            profiles=[{"schedulerName": "muster", "pluginConfig": plugin_config}]
        )
        self.restart_muster()

    def stop_muster(self):
        self._muster.kill()

    def restart_muster(self):
        if self._muster:
            self.stop_muster()
        self._muster = self._launcher.muster("--config", self._config, "--leader-elect=false")
        self.cluster.settle()

    def add_nodes(self, count, rack="a", labels=None, **spec):
        """Each has eight GPUs."""
        for _ in range(count):
            self._nodes_added += 1
            made = node(f"{rack}-{self._nodes_added}", gpus=8, labels={RACK: rack, **(labels or {})}, **spec)
            made["status"]["conditions"] = [{"type": "Ready", "status": "True"}]
            self.api.create(made)

    def remove_node_of(self, pod):
        """Deletes the node, and then its live pods as the pod garbage collector would."""
        self.api.delete(f"/api/v1/nodes/{node_of(pod)}")
        self.delete(*(each for each in self.live() if node_of(each) == node_of(pod)))

    def create(self, obj):
        obj["metadata"]["namespace"] = self.namespace
        return self.api.request("POST", f"{collection_of(obj)}?fieldValidation=Strict", obj)

    def create_cluster_wide(self, obj):
        self._cluster_wide.append(obj)
        return self.api.request("POST", f"{collection_of(obj)}?fieldValidation=Strict", obj)

    def change(self, obj, **spec):
        self.cluster.patch(obj, {"spec": spec})

    def delete(self, *pods):
        """Returns once they are gone."""
        self.cluster.delete(*pods)
        self.await_gone(pods)

    def items(self, api_version, plural):
        return self.api.items(f"/apis/{api_version}/namespaces/{self.namespace}/{plural}")

    def live(self, prefix=""):
        return [
            pod
            for pod in self.kubelet.pods()
            if name_of(pod).startswith(prefix)
            and not has_ended(pod)
            and "deletionTimestamp" not in pod["metadata"]
        ]

    def await_pods(self, find, expectation):
        """Waits until `find`, which reads only the kubelet's pods, returns something."""
        return self.poll(find, expectation, interval=0.02)

    def runs(self, prefix, count):
        """Waits until exactly that many such pods are live, and all run. Returns them."""

        def running():
            pods = self.live(prefix)
            return [pod["status"]["phase"] for pod in pods] == ["Running"] * count and pods

        return self.await_pods(running, f"{count} running pods {prefix}*")

    def waits(self, prefix, count, beside=0):
        """Checks that Muster leaves `count` such pods unbound, while `beside` others have nodes."""
        expectation = f"{count} waiting and {beside} bound pods {prefix}*"

        def judged():
            pods = self.live(prefix)
            bound = sum(bool(node_of(pod)) for pod in pods)
            return bound > beside or (len(pods), bound, all(map(is_judged, pods))) == (
                count + beside,
                beside,
                True,
            )

        self.await_pods(judged, expectation)
        time.sleep(OWNER_DELAY)
        self.cluster.settle()
        unbound = [pod for pod in self.live(prefix) if not node_of(pod)]
        errors = [pod for pod in unbound if "SchedulerError" in describe(pod)]
        if errors or (len(unbound), len(self.live(prefix))) != (count, count + beside):
            raise AssertionError(self._mismatch(expectation))

    def starts_with_one_more_node(self, prefix, count, first=None, **node_fields):
        """Checks that no pod starts now, and all do with that node. Only `first` of them exist at first."""
        self.waits(prefix, first or count)
        self.add_nodes(1, **node_fields)
        return self.runs(prefix, count)

    def finish(self, prefix, count):
        """Lets those pods run and succeed."""
        pods = self.runs(prefix, count)
        self.kubelet.succeed(*pods)
        self.await_ended(pods)
        return pods

    def await_ended(self, pods):
        self.await_pods(
            lambda: not uids_of(pods) & uids_of(self.live()), f"the end of {list(map(name_of, pods))}"
        )

    def await_gone(self, pods):
        self.await_pods(
            lambda: not uids_of(pods) & uids_of(self.kubelet.pods()), f"no more {list(map(name_of, pods))}"
        )

    def rolls(self, owner, patch, count):
        """Checks that a rollout replaces every pod."""
        old = self.runs(name_of(owner), count)
        self.cluster.patch(owner, patch)
        self.await_gone(old)
        return self.runs(name_of(owner), count)

    def keeps_running(self, pods, seconds):
        time.sleep(seconds)
        if not uids_of(pods) <= uids_of(self.live()):
            raise AssertionError(self._mismatch(f"{list(map(name_of, pods))} to run on"))

    def poll(self, read, expectation, interval=0.25):
        """Waits until `read`, which may call the API server, returns something."""
        deadline = time.monotonic() + PATIENCE
        while not (found := read()):
            if time.monotonic() > deadline:
                raise AssertionError(self._mismatch(expectation))
            time.sleep(interval)
        return found

    def await_condition(self, obj, condition_type):
        self.poll(
            lambda: (condition(self.cluster.read(obj), condition_type) or {}).get("status") == "True",
            f"{obj['kind']} {name_of(obj)} to be {condition_type}",
        )

    def deletions(self):
        return [call.name for call in self.cluster.calls("pods") if call.verb == "delete"]

    def evictions(self):
        """Returns the status of each request to the Eviction API, dry runs included."""
        return [call.code for call in self.cluster.calls("pods/eviction")]

    def close(self):
        self.kubelet.close()
        if self._muster:
            self.stop_muster()
        # No controller empties the namespace, but the API server now refuses new pods in it.
        self.api.delete(f"/api/v1/namespaces/{self.namespace}")
        for api_version, plural in NAMESPACED:
            self._purge(f"/apis/{api_version}/namespaces/{self.namespace}/{plural}")
        self._purge(f"/api/v1/namespaces/{self.namespace}/pods")
        for obj in reversed(self._cluster_wide):
            self._purge(collection_of(obj))

    def _purge(self, collection):
        while self.api.exists(collection) and (items := self.api.delete_at_once(collection)["items"]):
            for item in items:
                try:
                    self.api.patch(f"{collection}/{name_of(item)}", {"metadata": {"finalizers": None}})
                except ApiError as error:
                    if error.code != 404:
                        raise

    def _mismatch(self, expectation):
        return "\n  ".join([f"expected {expectation}, but there are:", *map(describe, self.kubelet.pods())])
