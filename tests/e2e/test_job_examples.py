"""The examples of jobs and the recipes for operators, on the pods and groups that those make of them."""

import pytest

from api import eventually
from control_plane import ROOT
from crds import COSCHEDULING, VOLCANO, create_example
from objects import GPU, MIN_COUNT, gpu_nodes, named, node, pod
import operators
from operators import await_pods, become_ready, grouped, start_controllers, succeed


@pytest.fixture(autouse=True)
def no_jobs_left(cluster):
    yield
    operators.clear_jobs(cluster.api)
    assert [call for call in cluster.calls() if call.code in (401, 403)] == []


def start_muster(launch):
    """After the CRDs are there, which saves the wait for Muster to look for them again."""
    launch.muster("--config", ROOT / "examples/operators/scheduler.yaml")


def binds_only_with_one_more_node(cluster, pods):
    cluster.await_message(pods, f"short of 8 {GPU}")
    assert cluster.calls("pods/binding") == []
    cluster.create(node("late", gpus=8))
    cluster.await_bound(*pods)


def is_kept_waiting(cluster, title, **requests):
    between = pod("between", **requests)
    cluster.create(between)
    cluster.await_message([between], f"gang default/{title}")


def test_kueue_pod_group(cluster, launch):
    cluster.create(*gpu_nodes(1))
    pods = create_example(cluster.api, "kueue-pod-group")
    start_muster(launch)
    binds_only_with_one_more_node(cluster, pods)


def test_kueue_job(cluster, launch):
    cluster.create(*gpu_nodes(1))
    operators.admit(cluster, operators.JOBS.create_example(cluster.api, "kueue-job"), 2)
    start_muster(launch)
    start_controllers(launch)
    binds_only_with_one_more_node(cluster, await_pods(cluster, "train", 2))


def test_stateful_set(cluster, launch):
    cluster.create(*gpu_nodes(2))
    operators.STATEFUL_SETS.create_example(cluster.api, "stateful-set")
    start_muster(launch)
    start_controllers(launch)
    binds_only_with_one_more_node(cluster, await_pods(cluster, "serve", 1))
    is_kept_waiting(cluster, "serve", gpus=8)
    for index in range(3):
        (member,) = await_pods(cluster, f"serve-{index}", 1)
        cluster.await_bound(member)
        become_ready(cluster, member)


def test_leader_worker_set(cluster, launch):
    lws = operators.LEADER_WORKER_SETS.create_example(cluster.api, "leader-worker-set")
    leader, *workers = operators.leader_and_workers(lws)
    cluster.create(*gpu_nodes(1), leader)
    start_muster(launch)
    binds_only_with_one_more_node(cluster, [leader])
    is_kept_waiting(cluster, "serve-0", gpus=8)
    cluster.create(*workers)
    cluster.await_bound(*workers)


@pytest.mark.parametrize("maker", ["user", "Kubeflow Trainer"])
def test_job_set(cluster, launch, maker):
    job_set = operators.JOB_SETS.create_example(cluster.api, "job-set")
    if maker != "user":
        COSCHEDULING.install(cluster.api)
        job_set = operators.as_trainer_makes_it(cluster, job_set)
    download, workers = operators.jobs_of(job_set)
    cluster.create(*gpu_nodes(1), download)
    start_muster(launch)
    start_controllers(launch)
    first = await_pods(cluster, "train-download", 1)
    binds_only_with_one_more_node(cluster, first)
    is_kept_waiting(cluster, "train", gpus=8)
    succeed(cluster, *first)

    def complete():
        assert cluster.read(download)["status"].get("succeeded") == 1

    eventually(complete)
    cluster.create(workers)
    cluster.await_bound(*await_pods(cluster, "train-workers", 2))


def test_kubeflow(cluster, launch):
    VOLCANO.install(cluster.api)
    job = operators.PYTORCH_JOBS.create_example(cluster.api, "operators/pytorch-job")
    pods = operators.kubeflow_pods(job, job["spec"]["pytorchReplicaSpecs"], "pytorchjob-controller")
    group = grouped(VOLCANO, "train", job, pods)
    cluster.create(*gpu_nodes(1), group)
    start_muster(launch)

    def admitted():
        assert cluster.read(group).get("status", {}).get("phase") == "Inqueue"

    eventually(admitted)
    cluster.create(*pods)
    binds_only_with_one_more_node(cluster, pods)


def create_marked(cluster, api, size):
    marked = named(f"{api.group}/{api.version}", api.kind, "marked", "default", spec={})
    marked["metadata"]["annotations"] = {MIN_COUNT: str(size)}
    return {**marked, **cluster.api.create(marked)[0]}


@pytest.mark.parametrize("api", [operators.PYTORCH_JOBS, operators.RAY_CLUSTERS], ids=lambda api: api.kind)
def test_a_size_on_an_operators_job(cluster, launch, api):
    api.install(cluster.api)
    cluster.create(*gpu_nodes(1))
    launch.muster()
    pods = [pod(f"marked-{index}", gpus=8) for index in range(2)]
    owners = operators.owned_by(create_marked(cluster, api, 2))
    for each in pods:
        each["metadata"]["ownerReferences"] = owners
    cluster.create(*pods)
    binds_only_with_one_more_node(cluster, pods)


def test_a_size_on_a_train_job(cluster, launch):
    operators.TRAIN_JOBS.install(cluster.api)
    job_set = operators.JOB_SETS.create_example(cluster.api, "job-set")
    roles = job_set["spec"]["replicatedJobs"]
    for role in roles:
        role["template"]["spec"]["template"]["metadata"] = {}
    owners = operators.owned_by(create_marked(cluster, operators.TRAIN_JOBS, 3))
    metadata = {"ownerReferences": owners, "annotations": None, "labels": None}
    job_set = cluster.patch(job_set, {"metadata": metadata, "spec": {"replicatedJobs": roles}})
    cluster.create(*gpu_nodes(1), operators.jobs_of(job_set)[0])
    launch.muster()
    start_controllers(launch)
    binds_only_with_one_more_node(cluster, await_pods(cluster, "train-download", 1))
    is_kept_waiting(cluster, "marked", gpus=8)


def test_mpi(cluster, launch):
    COSCHEDULING.install(cluster.api)
    job = operators.MPI_JOBS.create_example(cluster.api, "operators/mpi-job")
    launcher, *workers = operators.kubeflow_pods(job, job["spec"]["mpiReplicaSpecs"], "mpi-operator")
    cluster.create(*gpu_nodes(1), grouped(COSCHEDULING, "train", job, [launcher, *workers]), *workers)
    start_muster(launch)
    binds_only_with_one_more_node(cluster, workers)
    filler = pod("filler", cpu="4")
    cluster.create(filler)
    cluster.await_bound(filler)
    is_kept_waiting(cluster, "train", cpu="4")
    cluster.create(launcher)
    cluster.await_bound(launcher)


def test_kuberay(cluster, launch):
    COSCHEDULING.install(cluster.api)
    ray = operators.RAY_CLUSTERS.create_example(cluster.api, "operators/ray-cluster")
    pods = operators.ray_pods(ray)
    cluster.create(*gpu_nodes(1), grouped(COSCHEDULING, "train", ray, pods), *pods)
    start_muster(launch)
    binds_only_with_one_more_node(cluster, pods)


@pytest.mark.parametrize("readable", [True, False], ids=["application", "minResources alone"])
def test_of_ten_spark_drivers_with_room_for_two_applications_two_bind(cluster, launch, readable):
    VOLCANO.install(cluster.api)
    example = operators.SPARK_APPLICATIONS.create_example(cluster.api, "operators/spark-application")
    applications = [
        {**example, "metadata": {"name": f"pi-{i}", "namespace": "default", "uid": str(i)}} for i in range(10)
    ]
    if readable:
        applications = cluster.create(*applications)
    groups, drivers, executors = zip(*map(operators.spark_parts, applications))
    cluster.create(node("a", cpu="5"), node("b", cpu="5"), *groups, *drivers)
    start_muster(launch)

    def judged():
        states = cluster.states(*drivers)
        assert None not in states
        return [i for i, state in enumerate(states) if isinstance(state, str)]

    started = eventually(judged)
    assert len(started) == 2
    for turn in zip(*(executors[i] for i in started)):
        cluster.create(*turn)
        cluster.await_bound(*turn)
    cluster.settle()
    assert judged() == started
