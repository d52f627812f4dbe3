"""Builders for jobs as their users write them. Keyword arguments in camelCase go into the spec."""

from objects import GANG, MIN_COUNT, container, named

RACK = "example.com/rack"


def template(gpus=8, min_count=None, gang=None, labels=None, annotations=None, **spec):
    """By default, its pods take a whole node each."""
    labels = {**(labels or {}), **({GANG: gang} if gang else {})}
    annotations = {**(annotations or {}), **({MIN_COUNT: str(min_count)} if min_count else {})}
    return {
        "metadata": {"labels": labels, "annotations": annotations},
        "spec": {"schedulerName": "muster", "containers": [container(cpu="100m", gpus=gpus)], **spec},
    }


def annotated(obj, annotations):
    obj["metadata"].setdefault("annotations", {}).update(annotations)
    return obj


def lone_pod(name, **fields):
    made = template(restartPolicy="Never", **fields)
    made["metadata"]["name"] = name
    return {"apiVersion": "v1", "kind": "Pod", **made}


def job_spec(size, pods, **spec):
    pods = {**pods, "spec": {**pods["spec"], "restartPolicy": "Never"}}
    return {"parallelism": size, "completions": size, "completionMode": "Indexed", "template": pods, **spec}


def job(name, size, pods, **spec):
    return named("batch/v1", "Job", name, spec=job_spec(size, pods, **spec))


def cron_job(name, size, pods, schedule):
    spec = {"schedule": schedule, "jobTemplate": {"spec": job_spec(size, pods)}}
    return named("batch/v1", "CronJob", name, spec=spec)


def replicated(kind, name, replicas, pods, **spec):
    pods["metadata"]["labels"]["app"] = name
    spec = {"replicas": replicas, "selector": {"matchLabels": {"app": name}}, "template": pods, **spec}
    return named("apps/v1", kind, name, spec=spec)


def deployment(name, replicas, pods, **spec):
    return replicated("Deployment", name, replicas, pods, **spec)


def stateful_set(name, replicas, pods, policy):
    return replicated("StatefulSet", name, replicas, pods, podManagementPolicy=policy, serviceName=name)


def role(name, size, pods, replicas=1, after=None, status="Complete", **spec):
    """One of a JobSet's replicated Jobs."""
    made = {"name": name, "replicas": replicas, "template": {"spec": job_spec(size, pods, **spec)}}
    return {**made, "dependsOn": [{"name": after, "status": status}]} if after else made


def job_set(name, *roles, **spec):
    return named("jobset.x-k8s.io/v1alpha2", "JobSet", name, spec={"replicatedJobs": list(roles), **spec})


def leader_worker_set(name, size, workers, leader=None, replicas=1, subgroup_size=None, **spec):
    group = {"size": size, "workerTemplate": workers}
    if leader:
        group["leaderTemplate"] = leader
    if subgroup_size:
        group["subGroupPolicy"] = {"subGroupSize": subgroup_size}
    spec = {"replicas": replicas, "leaderWorkerTemplate": group, **spec}
    return named("leaderworkerset.x-k8s.io/v1", "LeaderWorkerSet", name, spec=spec)


# Patches that start a rollout.
NEW_TEMPLATE = {"metadata": {"annotations": {"example.com/version": "2"}}}
ROLLOUT = {"spec": {"template": NEW_TEMPLATE}}
GROUP_ROLLOUT = {"spec": {"leaderWorkerTemplate": {"workerTemplate": NEW_TEMPLATE}}}
