"""Builders for the workloads that muster simulate expands."""

from objects import named, pod


def workload(api_version, kind, name, **spec):
    return named(api_version, kind, name, spec=spec)


def template(gpus=8, **fields):
    made = pod("", gpus=gpus, **fields)
    return {
        "metadata": {key: made["metadata"][key] for key in ("labels", "annotations")},
        "spec": made["spec"],
    }


def with_meta(obj, **metadata):
    return {**obj, "metadata": {**obj["metadata"], **metadata}}


def job(name, pods=1, **spec):
    return workload("batch/v1", "Job", name, **{"parallelism": pods, "template": template(), **spec})


def replicas(count, gpus=8, **fields):
    return {"replicas": count, "template": template(gpus, **fields)}


def pytorch_job(workers=2, **spec):
    roles = {"Master": replicas(1), "Worker": replicas(workers)}
    return workload("kubeflow.org/v1", "PyTorchJob", "t", **{"pytorchReplicaSpecs": roles, **spec})


def ray_cluster(workers=2, **group):
    groups = [{"groupName": "g", **replicas(workers), **group}]
    return workload(
        "ray.io/v1", "RayCluster", "t", headGroupSpec={"template": template(0)}, workerGroupSpecs=groups
    )


def replicated_job(name, pods, gpus=8, **fields):
    spec = {"parallelism": pods, "completions": pods, "template": template(gpus)}
    return {"name": name, "template": {"spec": spec}, **fields}
