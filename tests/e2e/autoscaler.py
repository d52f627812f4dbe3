"""A stand-in for cluster-autoscaler and Karpenter, written from their documented rules.

It knows cores, GPUs and node selectors only. It acts only inside run_until(), run_for() and scale_down(),
so a test decides what happens in between.
"""

import time
from collections import Counter
from typing import NamedTuple

import yaml

from api import NODES, PATIENCE, ApiError, eventually
from objects import GPU, condition, is_true, named, new_condition, node

GROUP = "autoscaling.x-k8s.io"
REQUESTS = f"/apis/{GROUP}/v1/namespaces/default/provisioningrequests"
BUFFERS = f"/apis/{GROUP}/v1beta1/namespaces/default/capacitybuffers"
TEMPLATES = "/api/v1/namespaces/default/podtemplates"
STATUS = "/api/v1/namespaces/kube-system/configmaps/cluster-autoscaler-status"
NODE_POOLS = "/apis/karpenter.sh/v1/nodepools"
ATOMIC = f"best-effort-atomic-scale-up.{GROUP}"
BUFFER = "buffer.x-k8s.io/active-capacity"
ZONE = "topology.kubernetes.io/zone"
# Both real ones let pending pods gather for a second or more before they buy.
BATCH_SECONDS = 0.5
# How long Muster lets a staged gang wait for room before it starts it on a pool that can grow.
STAGED_WAIT = 30


class Pool(NamedTuple):
    """Its nodes have eight GPUs, and are in the zone of its name."""

    name: str
    max_size: int = 10


def name_of(obj):
    return obj["metadata"]["name"]


def amounts(quantities):
    cores = quantities.get("cpu", "0")
    millicores = int(cores[:-1]) if cores.endswith("m") else 1000 * int(cores)
    return Counter(cpu=millicores, gpus=int(quantities.get(GPU, 0)))


def requests_of(pod):
    resources = [each.get("resources", {}) for each in pod["spec"]["containers"]]
    return sum((amounts({**r.get("limits", {}), **r.get("requests", {})}) for r in resources), Counter())


class Room:
    """A node in the autoscaler's simulation."""

    def __init__(self, of_node):
        self.node = of_node
        self.free = amounts(of_node["status"]["capacity"])
        self.empty = True

    def fits(self, pod):
        selected = pod["spec"].get("nodeSelector", {}).items() <= self.node["metadata"]["labels"].items()
        return selected and requests_of(pod) <= self.free

    def add(self, pod):
        self.free -= requests_of(pod)
        self.empty = False


def pack(pods, rooms):
    """Returns the pods that are left over."""
    left = []
    for pod in pods:
        if room := next((each for each in rooms if each.fits(pod)), None):
            room.add(pod)
        else:
            left.append(pod)
    return left


class Autoscaler:
    """What the two have in common."""

    def __init__(self, api, *pools):
        self.api = api
        self.bought = Counter()  # By pool.
        self.booting = []
        self.boots_at_once = True
        self._pools = {pool.name: pool for pool in pools}
        self._sizes = Counter()
        self._short_since = None
        self.announce()

    def add_nodes(self, pool, count):
        """These were there before, and do not count as bought."""
        self.api.create(*(self._new_node(pool) for _ in range(count)))

    def boot(self):
        self.api.create(self.booting.pop(0))

    def run_until(self, check, timeout=PATIENCE):
        def step():
            self._loop()
            return check()

        return eventually(step, timeout)

    def run_for(self, seconds):
        end = time.monotonic() + seconds
        while time.monotonic() < end:
            self._loop()
            time.sleep(0.05)

    def scale_down(self):
        """Removes the empty nodes, as if their time were up, and returns their names."""
        rooms, pending = self._snapshot()
        pack(pending + self.booked(), rooms)
        unneeded = [room.node for room in rooms if room.empty and room.node not in self.booting]
        kept = [each for each in unneeded if each["metadata"].get("annotations", {}).get(self.KEEP) == "true"]
        removed = [name_of(each) for each in unneeded if each not in kept]
        for name in removed:
            self.api.delete(f"{NODES}/{name}")
        return removed

    def booked(self):
        return []

    def serve_a_request(self):
        pass

    def _loop(self):
        self.serve_a_request()
        rooms, pending = self._snapshot()
        left = pack(pending, rooms)
        self._short_since = (self._short_since or time.monotonic()) if left else None
        if left and time.monotonic() - self._short_since >= BATCH_SECONDS:
            for pool in self._pools:
                count, left = self._nodes_for(left, pool)
                self._buy(pool, count)
        while self.boots_at_once and self.booting:
            self.boot()

    def _snapshot(self):
        """Returns the nodes, with those on their way, and the pods that want one."""
        rooms = {name_of(each): Room(each) for each in self.api.items(NODES) + self.booting}
        pending = []
        for pod in self.api.items("/api/v1/pods"):
            if pod["status"]["phase"] in ("Succeeded", "Failed"):
                continue
            nominated = pod["status"].get("nominatedNodeName")
            place = pod["spec"].get("nodeName") or (self.COUNTS_NOMINATED and nominated)
            reason = (condition(pod, "PodScheduled") or {}).get("reason")
            if place in rooms:
                rooms[place].add(pod)
            elif not place and not nominated and reason == "Unschedulable" and not self.is_exempt(pod):
                pending.append(pod)
        for buffer in self._items(BUFFERS):
            pending += self._pods_of(buffer["spec"]["podTemplateRef"], buffer["spec"]["replicas"])
        return list(rooms.values()), pending

    def _nodes_for(self, pods, pool):
        """Returns how many nodes the pool would add, and the pods that are still left over."""
        count = 0
        while self._sizes[pool] + count < self._pools[pool].max_size:
            left = pack(pods, [Room(node("new", gpus=8, labels=self.labels(pool)))])
            if len(left) == len(pods):
                break
            count, pods = count + 1, left
        return count, pods

    def _buy(self, pool, count):
        self.bought += {pool: count}
        self.booting += [self._new_node(pool) for _ in range(count)]

    def _new_node(self, pool):
        self._sizes[pool] += 1
        return node(f"{pool}-{self._sizes[pool]}", gpus=8, labels=self.labels(pool))

    def _items(self, collection):
        return self.api.items(collection) if self.api.exists(collection) else []

    def _pods_of(self, reference, count):
        """Has none if the template is missing."""
        templates = [each for each in self.api.items(TEMPLATES) if name_of(each) == reference["name"]]
        return [each["template"] for each in templates] * count


class ClusterAutoscaler(Autoscaler):
    KEEP = "cluster-autoscaler.kubernetes.io/scale-down-disabled"
    COUNTS_NOMINATED = True

    def announce(self):
        name = STATUS.rpartition("/")[2]
        self.api.create(named("v1", "ConfigMap", name, "kube-system", data=self._status()))

    def close(self):
        self.api.delete(STATUS)

    def labels(self, pool):
        return {ZONE: pool}

    def is_exempt(self, pod):
        consumes = f"{GROUP}/consume-provisioning-request" in pod["metadata"].get("annotations", {})
        return consumes or pod["spec"].get("priority", 0) < -10

    def booked(self):
        provisioned = [each for each in self._items(REQUESTS) if is_true(each, "Provisioned")]
        return [pod for request in provisioned for pod in self._pods_in(request)]

    def serve_a_request(self):
        """It serves the atomic class: existing room first, then the whole rest from one pool, or nothing."""
        requests = [each for each in self._items(REQUESTS) if each["spec"]["provisioningClassName"] == ATOMIC]
        request = next((each for each in requests if not each.get("status")), None)
        if not request:
            return
        pods = self._pods_in(request)
        if len(pods) < sum(each["count"] for each in request["spec"]["podSets"]):
            self.answer(request, "Failed", True, "FailedToCreatePods", "a pod template is missing")
            return
        rooms, _ = self._snapshot()
        pack(self.booked(), rooms)
        pods = pack(pods, rooms)
        for pool in self._pools:
            count, left = self._nodes_for(pods, pool)
            if not left:
                self._buy(pool, count)
                self.answer(
                    request, "Provisioned", True, "CapacityIsProvisioned" if count else "CapacityIsFound"
                )
                return
        self.answer(request, "Provisioned", False, "CapacityIsNotFound", "no node group can take them all")

    def answer(self, request, *outcome):
        status = {"conditions": [new_condition("Accepted"), new_condition(*outcome)]}
        try:
            self.api.patch(f"{REQUESTS}/{name_of(request)}/status", {"status": status})
        except ApiError as error:
            if error.code != 404:
                raise

    def _pods_in(self, request):
        sets = request["spec"]["podSets"]
        return [pod for each in sets for pod in self._pods_of(each["podTemplateRef"], each["count"])]

    def _status(self):
        groups = []
        for name, max_size in self._pools.values():
            sizes = {"cloudProviderTarget": self._sizes[name], "minSize": 0, "maxSize": max_size}
            groups.append({"name": name, "health": {"status": "Healthy", **sizes}})
        return {"status": yaml.safe_dump({"autoscalerStatus": "Running", "nodeGroups": groups})}


class Karpenter(Autoscaler):
    """Needs the CRD of NodePools."""

    KEEP = "karpenter.sh/do-not-disrupt"
    COUNTS_NOMINATED = False

    def announce(self):
        self.api.create(*(named("karpenter.sh/v1", "NodePool", name, spec={}) for name in self._pools))

    def close(self):
        self.api.delete(NODE_POOLS)

    def labels(self, pool):
        return {ZONE: pool, "karpenter.sh/nodepool": pool}

    def is_exempt(self, pod):
        return "resourceClaims" in pod["spec"]
