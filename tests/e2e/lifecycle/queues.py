"""Sets up Kueue for one scenario, and acts on its Workloads as an administrator or a check would."""

from itertools import groupby

from admission import API_VERSION, CONTROLLER, apply_answer, entry_of
from kubelet import name_of
from objects import GPU, named, new_condition
from watch import Watch
from workloads import RACK, lone_pod

KUEUE = "kueue.x-k8s.io/"
QUEUE = "team"
POOL = {"example.com/pool": "gpu"}


def queued(obj, queue=QUEUE):
    obj["metadata"].setdefault("labels", {})[KUEUE + "queue-name"] = queue
    return obj


def group_member(name, size, annotations=None, **fields):
    labels = {KUEUE + "pod-group-name": "train"}
    annotations = {KUEUE + "pod-group-total-count": str(size), **(annotations or {})}
    return queued(lone_pod(name, labels=labels, annotations=annotations, **fields))


def job_of(workload):
    """The name of its job, or of its group of plain pods."""
    owners = [each for each in workload["metadata"].get("ownerReferences", []) if each["kind"] != "Pod"]
    return owners[0]["name"] if owners else name_of(workload)


class Kueue:
    def __init__(self, scenario):
        self._scenario = scenario
        # Kueue may remember an earlier test's objects for a moment, so names are not used twice.
        self._name = scenario.namespace
        self._checks = []
        self.placement = f"{self._name}-placement"
        self.watch = Watch(scenario.api, f"/apis/{API_VERSION}/namespaces/{scenario.namespace}/workloads")

    def close(self):
        self.watch.close()

    def add_queue(
        self, nodes=16, pool=False, topology=False, check=False, placement=False, flavor=None, **queue
    ):
        """Has quota for that many nodes, whether or not they exist. A pool or a topology selects POOL.

        `placement` adds Muster's AdmissionCheck, and `check` one that the test answers.
        """
        flavor = {**({"nodeLabels": POOL} if pool or topology else {}), **(flavor or {})}
        if topology:
            self._create("Topology", levels=[{"nodeLabel": RACK}, {"nodeLabel": "kubernetes.io/hostname"}])
            flavor["topologyName"] = self._name
        self._create("ResourceFlavor", **flavor)
        if check:
            self._add_check()
        if placement:
            self._checks.append(self._create("AdmissionCheck", self.placement, controllerName=CONTROLLER))
        self.add_queue_beside(QUEUE, nodes, **queue)

    def add_queue_beside(self, name, nodes, resource=GPU, **spec):
        """It has the first queue's flavor and checks."""
        quotas = [{"name": "cpu", "nominalQuota": 100}, {"name": resource, "nominalQuota": int(8 * nodes)}]
        flavors = [{"name": self._name, "resources": quotas}]
        spec["resourceGroups"] = [{"coveredResources": ["cpu", resource], "flavors": flavors}]
        if self._checks:
            checks = [{"name": name_of(each)} for each in self._checks]
            spec["admissionChecksStrategy"] = {"admissionChecks": checks}
        queue = self._create("ClusterQueue", f"{self._name}-{name}", namespaceSelector={}, **spec)
        local = named(API_VERSION, "LocalQueue", name, spec={"clusterQueue": name_of(queue)})
        self._scenario.await_condition(self._scenario.create(local), "Active")

    def workload(self, job=None):
        def find():
            workloads = self._scenario.items(API_VERSION, "workloads")
            return [each for each in workloads if job in (None, job_of(each))]

        (only,) = self._scenario.poll(find, "a Workload")
        return only

    def evict(self, job=None):
        """Deactivates the Workload, and returns once its pods have ended and its quota is free."""
        pods = self._scenario.live(job or "")
        self._scenario.change(self.workload(job), active=False)
        self._scenario.await_gone(pods)
        self._scenario.poll(lambda: "admission" not in self.workload(job)["status"], "the quota to be freed")

    def requeue(self, job=None):
        self._scenario.change(self.workload(job), active=True)

    def pass_check(self, *pod_set_updates, job=None):
        self._scenario.await_condition(self.workload(job), "QuotaReserved")
        fields = {"podSetUpdates": pod_set_updates}
        apply_answer(self._scenario.api, self.workload(job), self._name, "Ready", **fields)

    def entries(self, job):
        """Each version of Muster's entry. Kueue soon resets a Retry, so polling would miss it."""
        entries = [entry_of(each, self.placement) for each in self.watch.versions() if job_of(each) == job]
        return [entry for entry, _ in groupby(entries) if entry]

    def states(self, job):
        return [state for state, _ in groupby(entry["state"] for entry in self.entries(job))]

    def await_answer(self, job, state, fragment="", since=0):
        """Returns the first such entry, leaving out the first `since` of entries()."""

        def find():
            entries = self.entries(job)[since:]
            return [each for each in entries if each["state"] == state and fragment in each["message"]]

        try:
            return self._scenario.poll(find, f"{job} to be {state} with {fragment!r}", interval=0.02)[0]
        except AssertionError as error:
            raise AssertionError("\n  ".join(map(str, [error, *self.entries(job)]))) from None

    def _add_check(self):
        check = self._create("AdmissionCheck", controllerName="example.com/capacity")
        self._scenario.cluster.patch(check, {"status": {"conditions": [new_condition("Active")]}}, "/status")
        self._checks.append(check)

    def _create(self, kind, name=None, **spec):
        return self._scenario.create_cluster_wide(named(API_VERSION, kind, name or self._name, spec=spec))
