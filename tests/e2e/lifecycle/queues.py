"""Sets up Kueue for one scenario, and acts on its Workloads as an administrator or a check would."""

from kubelet import now
from objects import GPU, named
from workloads import RACK

API_VERSION = "kueue.x-k8s.io/v1beta2"
KUEUE = "kueue.x-k8s.io/"
QUEUE = "team"
POOL = {"example.com/pool": "gpu"}


def queued(obj):
    obj["metadata"].setdefault("labels", {})[KUEUE + "queue-name"] = QUEUE
    return obj


class Kueue:
    def __init__(self, scenario):
        self._scenario = scenario
        # Kueue may remember an earlier test's objects for a moment, so names are not used twice.
        self._name = scenario.namespace

    def add_queue(self, nodes=16, pool=False, topology=False, check=False):
        """Has quota for that many nodes, whether or not they exist. A pool or a topology selects POOL."""
        flavor = {"nodeLabels": POOL} if pool or topology else {}
        if topology:
            self._create("Topology", levels=[{"nodeLabel": RACK}, {"nodeLabel": "kubernetes.io/hostname"}])
            flavor["topologyName"] = self._name
        self._create("ResourceFlavor", **flavor)

        quotas = [{"name": "cpu", "nominalQuota": 100}, {"name": GPU, "nominalQuota": 8 * nodes}]
        group = {"coveredResources": ["cpu", GPU], "flavors": [{"name": self._name, "resources": quotas}]}
        spec = {"namespaceSelector": {}, "resourceGroups": [group]}
        if check:
            self._add_check()
            spec["admissionChecksStrategy"] = {"admissionChecks": [{"name": self._name}]}
        self._create("ClusterQueue", **spec)
        local = named(API_VERSION, "LocalQueue", QUEUE, spec={"clusterQueue": self._name})
        self._scenario.await_condition(self._scenario.create(local), "Active")

    def workload(self):
        (only,) = self._scenario.poll(lambda: self._scenario.items(API_VERSION, "workloads"), "a Workload")
        return only

    def evict(self):
        """Deactivates the Workload, and returns once its pods have ended and its quota is free."""
        pods = self._scenario.live()
        self._scenario.change(self.workload(), active=False)
        self._scenario.await_gone(pods)
        self._scenario.poll(lambda: "admission" not in self.workload()["status"], "the quota to be freed")

    def requeue(self):
        self._scenario.change(self.workload(), active=True)

    def pass_check(self, *pod_set_updates):
        self._scenario.await_condition(self.workload(), "QuotaReserved")
        state = {"name": self._name, "state": "Ready", "message": "", "lastTransitionTime": now()}
        status = {"admissionChecks": [{**state, "podSetUpdates": pod_set_updates}]}
        self._scenario.cluster.patch(self.workload(), {"status": status}, "/status")

    def _add_check(self):
        check = self._create("AdmissionCheck", controllerName="example.com/capacity")
        active = {"type": "Active", "status": "True", "reason": "Active", "lastTransitionTime": now()}
        status = {"conditions": [{**active, "message": ""}]}
        self._scenario.cluster.patch(check, {"status": status}, "/status")

    def _create(self, kind, **spec):
        return self._scenario.create_cluster_wide(named(API_VERSION, kind, self._name, spec=spec))
