"""Stand-ins for operators and for the kubelet: the pods and groups that they make of a job."""

import copy
from collections import Counter
from typing import NamedTuple

from api import PODS, eventually
from crds import ANY_OBJECT, COSCHEDULING, VOLCANO, create_example, install_crd
from objects import container, named, pod

KUEUE = "kueue.x-k8s.io/"
LWS = "leaderworkerset.sigs.k8s.io/"
JOB_SET = "jobset.sigs.k8s.io/"
KUBEFLOW = "training.kubeflow.org/"


class JobApi(NamedTuple):
    group: str
    version: str
    kind: str

    def collection(self):
        return f"/apis/{self.group}/{self.version}/namespaces/default/{self.kind.lower()}s"

    def install(self, admin):
        install_crd(admin, self.group, self.kind, [self.version], status=ANY_OBJECT)

    def create_example(self, admin, name):
        """Returns the object as it is stored."""
        if "." in self.group:
            self.install(admin)
        create_example(admin, name)
        (created,) = admin.items(self.collection())
        return {"apiVersion": f"{self.group}/{self.version}", "kind": self.kind, **created}


JOBS = JobApi("batch", "v1", "Job")
STATEFUL_SETS = JobApi("apps", "v1", "StatefulSet")
WORKLOADS = JobApi("kueue.x-k8s.io", "v1beta2", "Workload")
LEADER_WORKER_SETS = JobApi("leaderworkerset.x-k8s.io", "v1", "LeaderWorkerSet")
JOB_SETS = JobApi("jobset.x-k8s.io", "v1alpha2", "JobSet")
PYTORCH_JOBS = JobApi("kubeflow.org", "v1", "PyTorchJob")
MPI_JOBS = JobApi("kubeflow.org", "v2beta1", "MPIJob")
RAY_CLUSTERS = JobApi("ray.io", "v1", "RayCluster")
TRAIN_JOBS = JobApi("trainer.kubeflow.org", "v1alpha1", "TrainJob")
SPARK_APPLICATIONS = JobApi("sparkoperator.k8s.io", "v1beta2", "SparkApplication")


def clear_jobs(admin):
    apis = (
        STATEFUL_SETS,
        JobApi("apps", "v1", "ControllerRevision"),
        WORKLOADS,
        LEADER_WORKER_SETS,
        JOB_SETS,
    )
    for api in (*apis, PYTORCH_JOBS, MPI_JOBS, RAY_CLUSTERS, TRAIN_JOBS, SPARK_APPLICATIONS):
        if admin.exists(api.collection()):
            admin.delete_at_once(api.collection())
    for groups in (COSCHEDULING, VOLCANO):
        groups.clear(admin)


def start_controllers(launch):
    """The real Job and StatefulSet controllers."""
    plane = launch.control_plane
    flags = ("--controllers=job,statefulset", "--leader-elect=false", "--secure-port=0")
    speed = ("--concurrent-job-syncs=60", "--kube-api-qps=1000", "--kube-api-burst=1000")
    launch.program(
        plane.optional_program("kube-controller-manager"), f"--kubeconfig={plane.kubeconfig}", *flags, *speed
    )


def live_pods(cluster):
    return [{"apiVersion": "v1", "kind": "Pod", **each} for each in cluster.api.items(PODS)]


def await_pods(cluster, prefix, count):
    def check():
        pods = [each for each in live_pods(cluster) if each["metadata"]["name"].startswith(prefix)]
        assert len(pods) == count
        return pods

    return eventually(check)


def become_ready(cluster, *pods):
    for each in pods:
        status = {"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]}
        cluster.patch(each, {"status": status}, "/status")


def succeed(cluster, *pods):
    for each in pods:
        cluster.patch(each, {"status": {"phase": "Succeeded"}}, "/status")


def owned_by(owner):
    names = {key: owner["metadata"][key] for key in ("name", "uid")}
    return [{"apiVersion": owner["apiVersion"], "kind": owner["kind"], "controller": True, **names}]


def from_template(name, template, owner, labels=None, annotations=None, **spec):
    made = pod(
        name, labels=dict(labels or {}), annotations=dict(annotations or {}), **{**template["spec"], **spec}
    )
    made["metadata"]["ownerReferences"] = owned_by(owner)
    return made


def total_requests(pods):
    """For whole numbers only."""
    total = Counter()
    for each in pods:
        resources = each["spec"]["containers"][0]["resources"]
        total.update(
            {
                name: int(n)
                for name, n in {**resources.get("limits", {}), **resources.get("requests", {})}.items()
            }
        )
    return {name: str(amount) for name, amount in total.items()}


def grouped(api, name, owner, pods, min_member=None, min_resources=None):
    """Links the pods to a new PodGroup, which it returns, and gives them the scheduler that goes with it."""
    for each in pods:
        if api is VOLCANO:
            each["metadata"]["annotations"]["scheduling.k8s.io/group-name"] = name
        else:
            each["metadata"]["labels"]["scheduling.x-k8s.io/pod-group"] = name
        each["spec"]["schedulerName"] = "volcano" if api is VOLCANO else "scheduler-plugins-scheduler"
    group = api.pod_group(
        name, minMember=min_member or len(pods), minResources=min_resources or total_requests(pods)
    )
    group["metadata"]["ownerReferences"] = owned_by(owner)
    return group


def admit(cluster, job, count):
    """What Kueue does to a Job for which it has quota."""
    WORKLOADS.install(cluster.api)
    name = f"job-{job['metadata']['name']}-1a2b3"
    sets = [{"name": "main", "count": job["spec"]["parallelism"], "template": job["spec"]["template"]}]
    workload = named("kueue.x-k8s.io/v1beta2", "Workload", name, "default", spec={"podSets": sets})
    workload["metadata"]["ownerReferences"] = owned_by(job)
    cluster.create(workload)
    admission = {"clusterQueue": "team-a", "podSetAssignments": [{"name": "main", "count": count}]}
    cluster.patch(workload, {"status": {"admission": admission}}, "/status")
    marks = {"labels": {f"{KUEUE}podset": "main"}, "annotations": {f"{KUEUE}workload": name}}
    cluster.patch(job, {"spec": {"suspend": False, "parallelism": count, "template": {"metadata": marks}}})


def leader_and_workers(lws):
    name, templates = lws["metadata"]["name"], lws["spec"]["leaderWorkerTemplate"]
    group = {f"{LWS}name": name, f"{LWS}group-index": "0", f"{LWS}group-key": "4f" * 20}
    return [
        from_template(
            f"{name}-0-{index}" if index else f"{name}-0",
            templates["workerTemplate" if index else "leaderTemplate"],
            lws,
            {**group, f"{LWS}worker-index": str(index)},
            {f"{LWS}size": str(templates["size"])},
        )
        for index in range(templates["size"])
    ]


def jobs_of(job_set):
    """The first Job of each replicated Job."""
    jobs = []
    for role in job_set["spec"]["replicatedJobs"]:
        name = f"{job_set['metadata']['name']}-{role['name']}-0"
        marks = {
            "jobset-name": job_set["metadata"]["name"],
            "jobset-uid": job_set["metadata"]["uid"],
            "replicatedjob-name": role["name"],
            "restart-attempt": "0",
            "job-index": "0",
            "job-key": name,
        }
        spec = {"completionMode": "Indexed", "completions": 1, **copy.deepcopy(role["template"]["spec"])}
        for field in ("labels", "annotations"):
            spec["template"]["metadata"].setdefault(field, {}).update(
                {JOB_SET + key: value for key, value in marks.items()}
            )
        metadata = {"name": name, "namespace": "default", "ownerReferences": owned_by(job_set)}
        jobs.append({"apiVersion": "batch/v1", "kind": "Job", "metadata": metadata, "spec": spec})
    return jobs


def as_trainer_makes_it(cluster, job_set):
    """Returns the JobSet with its templates linked to one PodGroup, as Kubeflow Trainer 2 makes it."""
    name, roles = job_set["metadata"]["name"], job_set["spec"]["replicatedJobs"]
    pods = []
    for job in (role["template"]["spec"] for role in roles):
        job["template"]["metadata"] = {"labels": {"scheduling.x-k8s.io/pod-group": name}}
        pods += [job["template"]] * job.get("parallelism", 1)
    group = COSCHEDULING.pod_group(
        name, minMember=len(pods), minResources=total_requests(pods), scheduleTimeoutSeconds=60
    )
    cluster.create(group)
    return cluster.patch(job_set, {"spec": {"replicatedJobs": roles}})


def kubeflow_pods(job, replica_specs, operator):
    name = job["metadata"]["name"]
    pods = []
    for role, spec in replica_specs.items():
        labels = {
            f"{KUBEFLOW}operator-name": operator,
            f"{KUBEFLOW}job-name": name,
            f"{KUBEFLOW}job-role": role.lower(),
        }
        for index in range(spec["replicas"]):
            rank = {} if role == "Launcher" else {f"{KUBEFLOW}replica-index": str(index)}
            pods.append(
                from_template(f"{name}-{role.lower()}-{index}", spec["template"], job, {**labels, **rank})
            )
    return pods


def ray_pods(ray):
    name, spec = ray["metadata"]["name"], ray["spec"]
    pods = [
        from_template(f"{name}-head", spec["headGroupSpec"]["template"], ray, {"ray.io/node-type": "head"})
    ]
    for group in spec["workerGroupSpecs"]:
        labels = {"ray.io/node-type": "worker", "ray.io/group": group["groupName"]}
        pods += [
            from_template(f"{name}-worker-{i}", group["template"], ray, labels)
            for i in range(group["replicas"])
        ]
    return pods


def spark_parts(application):
    """The PodGroup, driver and executors. The operator cannot read memory such as 4g, and leaves it out."""
    name, spec = application["metadata"]["name"], application["spec"]

    def make(pod_name, role):
        heap = int(spec[role]["memory"].removesuffix("g")) * 1024
        main = container(cpu=str(spec[role]["cores"]), memory=f"{heap + max(384, heap // 10)}Mi")
        labels = {"spark-role": role, "sparkoperator.k8s.io/app-name": name}
        return from_template(pod_name, {"spec": {"containers": [main]}}, application, labels)

    driver = make(f"{name}-driver", "driver")
    executors = [make(f"{name}-exec-{i}", "executor") for i in range(spec["executor"]["instances"])]
    cores = spec["driver"]["cores"] + len(executors) * spec["executor"]["cores"]
    return (
        grouped(VOLCANO, f"spark-{name}-pg", application, [driver, *executors], 1, {"cpu": str(cores)}),
        driver,
        executors,
    )
