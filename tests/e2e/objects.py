"""Builders for the objects that tests create. Keyword arguments in camelCase go into the spec."""

from datetime import datetime, timezone

GPU = "nvidia.com/gpu"
GANG = "muster.sched/gang"
MIN_COUNT = "muster.sched/min-count"
GATE = [{"name": "example.com/quota"}]


def node(name, cpu="4", memory="16Gi", gpus=0, pods=110, labels=None, **spec):
    capacity = {"cpu": cpu, "memory": memory, "pods": str(pods), **({GPU: str(gpus)} if gpus else {})}
    return {
        "apiVersion": "v1",
        "kind": "Node",
        "metadata": {"name": name, "labels": {"kubernetes.io/hostname": name, **(labels or {})}},
        "spec": spec,
        "status": {"capacity": capacity},
    }


def gpu_nodes(count):
    return [node(f"gpu-{i}", gpus=8) for i in range(count)]


def container(name="main", cpu=None, memory=None, gpus=0, **fields):
    requests = {key: value for key, value in (("cpu", cpu), ("memory", memory)) if value}
    resources = {"requests": requests, "limits": {GPU: str(gpus)} if gpus else {}}
    return {"name": name, "image": "pause", "resources": resources, **fields}


def pod(name, cpu=None, memory=None, gpus=0, labels=None, annotations=None, namespace="default", **spec):
    return {
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": {"name": name, "namespace": namespace, "labels": labels, "annotations": annotations},
        "spec": {
            "schedulerName": "muster",
            "terminationGracePeriodSeconds": 0,
            "containers": [container(cpu=cpu, memory=memory, gpus=gpus)],
            **spec,
        },
    }


def member(gang_name, index, min_count, gpus=8, **fields):
    labels, annotations = {GANG: gang_name}, {MIN_COUNT: str(min_count)}
    return pod(f"{gang_name}-{index}", gpus=gpus, labels=labels, annotations=annotations, **fields)


def gang(name, size, min_count=None, **fields):
    return [member(name, index, min_count or size, **fields) for index in range(size)]


def pod_group(name, min_count=None):
    policy = {"gang": {"minCount": min_count}} if min_count else {"basic": {}}
    return {
        "apiVersion": "scheduling.k8s.io/v1beta1",
        "kind": "PodGroup",
        "metadata": {"name": name, "namespace": "default"},
        "spec": {"schedulingPolicy": policy},
    }


def group_members(group, size):
    return [pod(f"{group}-{i}", gpus=8, schedulingGroup={"podGroupName": group}) for i in range(size)]


def named(api_version, kind, name, namespace=None, **fields):
    metadata = {"name": name, **({"namespace": namespace} if namespace else {})}
    return {"apiVersion": api_version, "kind": kind, "metadata": metadata, **fields}


def condition(obj, condition_type):
    conditions = obj.get("status", {}).get("conditions", [])
    return next((entry for entry in conditions if entry["type"] == condition_type), None)


def now():
    return datetime.now(timezone.utc).strftime("%Y-%m-%dT%H:%M:%SZ")


def new_condition(condition_type, status=True, reason=None, message=""):
    fields = {"status": str(status), "reason": reason or condition_type, "message": message}
    return {"type": condition_type, "lastTransitionTime": now(), **fields}


def is_true(obj, condition_type):
    return (condition(obj, condition_type) or {}).get("status") == "True"
