"""muster simulate refuses what it would otherwise drop, and nothing that is real."""

import copy
import json
import os
from pathlib import Path

import pytest
import yaml

from commands import simulate
from control_plane import run
from crds import objects_in
from objects import GPU, gpu_nodes, named, node, pod, pod_group
from job_manifests import job, pytorch_job, ray_cluster, template, workload


def edited(obj, path, **fields):
    made = copy.deepcopy(obj)
    place = made
    for step in filter(None, path.split(".")):
        place = place[int(step)] if isinstance(place, list) else place.setdefault(step, {})
    place.update(fields)
    return made


POD, JOB = pod("p"), job("j")
CLAIM = workload("resource.k8s.io/v1", "ResourceClaim", "c", devices={"requests": [{"name": "r"}]})
MISTAKES = [
    (POD, "spec", {"nodeSelecter": {"a": "b"}}, '"nodeSelector"'),
    (POD, "spec", {"node_selector": {"a": "b"}}, '"nodeSelector"'),
    (POD, "spec", {"Tolerations": []}, '"tolerations"'),
    (POD, "spec", {"priorityClass": "high"}, '"priorityClassName"'),
    (POD, "spec", {"tolerations": [{"operator": "Exist"}]}, '"Exists"'),
    (POD, "spec", {"resources": {"limits": {GPU: 8}}}, "to put it in a container"),
    (POD, "spec.affinity.nodeAffinity", {"requiredDuringScheduling": {}}, '"requiredDuringSchedulingIgn'),
    (POD, "metadata", {"lables": {}}, '"labels"'),
    (POD, "metadata", {"labels": {"muster.shed/gang": "g"}}, '"muster.sched/gang"'),
    (POD, "spec.containers.0", {"resource": {}}, '"resources"'),
    (POD, "spec.containers.0", {"nodeSelector": {}}, "to put it in the pod's spec"),
    (POD, "spec.containers.0", {"limits": {}}, "to put it in a container's resources"),
    (POD, "spec.containers.0.resources", {"limts": {}}, '"limits"'),
    (POD, "spec.containers.0.resources", {GPU: 8}, "to indent it further"),
    (POD, "spec.containers.0.resources", {"requests": {"memroy": "1Gi"}}, '"memory"'),
    (POD, "spec.containers.0.resources", {"limits": {"gpu": 1}}, f'"{GPU}"'),
    (JOB, "spec", {"paralelism": 8}, '"parallelism"'),
    (JOB, "spec", {"replicas": 8}, 'to put it beside a template, or a Job\'s "parallelism"'),
    (JOB, "spec", {"nodeSelector": {}}, "to put it in the pod's spec"),
    (JOB, "spec.template", {"labels": {}}, "to put it in metadata"),
    (
        pytorch_job(),
        "spec",
        {"suspend": True},
        "to put it in the job's spec, or in a Kubeflow job's runPolicy",
    ),
    (pytorch_job(), "spec.pytorchReplicaSpecs.Worker", {"replica": 8}, '"replicas"'),
    (pytorch_job(), "spec.pytorchReplicaSpecs", {"Workers": {}}, '"Worker"'),
    (ray_cluster(), "spec", {"workerGroupSpec": []}, '"workerGroupSpecs"'),
    (pytorch_job(), "spec", {"Master": {"template": template()}}, "to indent it otherwise"),
    (ray_cluster(), "spec.headGroupSpec", {"workerGroupSpecs": [{"template": template()}]}, "to indent it"),
    (ray_cluster(), "spec", {"numOfHosts": 4}, "to put it in one of Ray's workerGroupSpecs"),
    (
        POD,
        "metadata",
        {"annotations": {"kueue.x-k8s.io/podset-requierd-topology": "r"}},
        '"kueue.x-k8s.io/pods',
    ),
    (node("n"), "spec", {"taint": []}, '"taints"'),
    (node("n"), "spec", {"taints": [{"key": "k", "effect": "NoShedule"}]}, '"NoSchedule"'),
    (node("n"), "status", {"alocatable": {}}, '"allocatable"'),
    (node("n"), "metadata", {"annotations": {"muster.sched/maintenence": ""}}, '"muster.sched/maintenance"'),
    (pod_group("g", 2), "spec.schedulingPolicy.gang", {"mincount": 2}, '"minCount"'),
    (CLAIM, "spec.devices.requests.0", {"exacty": {}}, '"exactly"'),
    (JOB, "", {"kind": "job"}, '"Job"'),
    (JOB, "", {"apiVersion": "v1"}, 'apiVersion "batch/v1"'),
    (JOB, "", {"apiVersion": "bacth/v1"}, 'apiVersion "batch/v1"'),
    (pytorch_job(), "", {"kind": "PytorchJob"}, '"PyTorchJob"'),
    (node("n"), "", {"apiVersion": "apps/v1"}, 'apiVersion "v1"'),
    (node("n"), "", {"kind": "Nodes"}, '"Node"'),
    (CLAIM, "", {"apiVersion": "resource.k8s.io/v1beta1"}, 'apiVersion "resource.k8s.io/v1"'),
]


@pytest.mark.parametrize("obj, path, fields, meant", MISTAKES, ids=[str(each[2])[:40] for each in MISTAKES])
def test_a_mistake_that_would_change_the_answer_is_an_error(obj, path, fields, meant):
    assert simulate(objects=[*gpu_nodes(3), obj]).code == 0
    outcome = simulate(objects=[*gpu_nodes(3), edited(obj, path, **fields)])
    assert (outcome.code, outcome.out) == (2, "")
    assert f"; did you mean {meant}" in outcome.err


def test_a_field_that_is_new_or_changes_nothing_passes():
    new = edited(edited(POD, "spec", teleportPolicy="Always"), "spec.containers.0", imagePullPolcy="Never")
    others = [named("serving.knative.dev/v1", "Service", "s"), named("longhorn.io/v1beta2", "Node", "n")]
    assert simulate("-o", "json", objects=[node("n"), new, *others]).nodes() == {"p": "n"}


UNEXPANDABLE = [
    workload("apps/v1", "DaemonSet", "x", template=template()),
    workload("v1", "ReplicationController", "x", template=template()),
    workload("workload.codeflare.dev/v1beta2", "AppWrapper", "x", components=[{"template": JOB}]),
    workload("example.com/v1", "Trainer", "x", workers={"resources": {"limits": {GPU: 8}}}),
    workload("flink.apache.org/v1beta1", "FlinkDeployment", "x", taskManager={"resource": {"cpu": 4}}),
    workload("argoproj.io/v1alpha1", "Workflow", "x", templates=[{"script": {"image": "python"}}]),
    workload("sparkoperator.k8s.io/v1beta2", "ScheduledSparkApplication", "x", template={"driver": {}}),
]


@pytest.mark.parametrize("owner", UNEXPANDABLE, ids=lambda each: each["kind"])
def test_a_kind_that_cannot_be_expanded_is_an_error_unless_its_pods_are_given(owner):
    kind = owner["kind"]
    refused = simulate(objects=[node("n"), owner])
    assert refused.code == 2 and f'{kind} "x"' in refused.err and f"--skip {kind}" in refused.err
    skipped = simulate("--skip", kind.lower(), objects=[node("n"), owner])
    assert skipped.code == 0 and f"1 {kind}" in skipped.err
    its_pod = edited(POD, "metadata", ownerReferences=[{"kind": kind, "name": "x", "controller": True}])
    assert simulate("-o", "json", objects=[node("n"), owner, its_pod]).nodes() == {"p": "n"}


TRAINER_ROLE = {"name": "node", "template": {"spec": {"template": template()}}}
WITHOUT_EFFECT = {
    "a line with --- missing": yaml.dump(job("large", 200)) + yaml.dump(job("small")),
    'duplicate key "resources"': json.dumps(JOB).replace(
        '"image"', '"resources": {"limits": {"cpu": 9}}, "image"'
    ),
    'expected "items"': json.dumps({"apiVersion": "v1", "kind": "List", "item": [JOB]}),
    "minAvailable: expected at most": json.dumps(
        workload("batch.volcano.sh/v1alpha1", "Job", "j", minAvailable=3, tasks=[{"template": template()}])
    ),
    "memoryOverhead: expected a size": json.dumps(
        workload("sparkoperator.k8s.io/v1beta2", "SparkApplication", "s", executor={"memoryOverhead": "0.4t"})
    ),
    "gpu.name": json.dumps(
        workload("sparkoperator.k8s.io/v1beta2", "SparkApplication", "s", executor={"gpu": {"quantity": 1}})
    ),
    "numNodes: it would have no effect": yaml.dump_all(
        workload("trainer.kubeflow.org/v1alpha1", kind, "t", **spec)
        for kind, spec in (
            ("ClusterTrainingRuntime", {"template": {"spec": {"replicatedJobs": [TRAINER_ROLE]}}}),
            ("TrainJob", {"runtimeRef": {"name": "t"}, "trainer": {"numNodes": 200}}),
        )
    ),
}


@pytest.mark.parametrize("error", WITHOUT_EFFECT)
def test_what_a_file_states_in_vain_is_an_error(error):
    outcome = simulate("-f", "-", stdin=WITHOUT_EFFECT[error].encode())
    assert outcome.code == 2 and error in outcome.err


def test_a_written_job_beside_pods_of_its_name_is_a_new_run_or_must_agree_with_them():
    owner = {"apiVersion": "kubeflow.org/v1", "kind": "PyTorchJob", "controller": True}
    owner["name"] = pytorch_job()["metadata"]["name"]

    def beside(phase, count):
        pods = [
            edited(pod(f"p-{i}", nodeName="gpu-0"), "metadata", ownerReferences=[owner]) for i in range(count)
        ]
        given = [edited(each, "status", phase=phase) for each in pods]
        return simulate("-o", "json", objects=[*gpu_nodes(2), *given, pytorch_job(workers=4)])

    assert beside("Succeeded", 5).code == 1 and len(beside("Succeeded", 5).nodes()) == 5
    assert beside("Running", 5).nodes() == {}
    assert beside("Running", 1).code == 2 and "has 5 pods, and the input has 1" in beside("Running", 1).err


def test_an_empty_file_is_an_error_also_beside_others(tmp_path):
    (tmp_path / "job.yaml").touch()
    assert "job.yaml: found no Kub" in simulate("-f", tmp_path / "job.yaml", objects=[node("n")]).err
    assert simulate("-f", tmp_path, objects=[node("n")]).code == 0


def test_a_node_with_more_pods_than_it_holds_is_named():
    pods = [pod(f"p-{i}", gpus=8, nodeName="gpu-1") for i in range(2)]
    assert "ask for more than is there: gpu-1\n" in simulate(objects=[*gpu_nodes(2), *pods]).err


def with_every_field(schema, definitions, choice, within=()):
    """An object that has all the schema's fields, and the value number `choice` of each enumeration."""
    reference = schema.get("$ref") or schema.get("allOf", [{}])[0].get("$ref")
    if reference in within:
        return None
    if reference:
        return with_every_field(
            definitions[reference.split("/")[-1]], definitions, choice, (*within, reference)
        )
    inner = schema.get("items") or schema.get("additionalProperties")
    if "properties" in schema:
        return {
            name: with_every_field(each, definitions, choice, within)
            for name, each in schema["properties"].items()
        }
    if isinstance(inner, dict):
        item = with_every_field(inner, definitions, choice, within)
        return [item] if "items" in schema else {"Worker" if isinstance(item, dict) else "cpu": item}
    return schema["enum"][choice % len(schema["enum"])] if "enum" in schema else None


def full_objects(api_version, kind, schema, definitions):
    for choice in range(6):
        full = with_every_field(schema, definitions, choice)
        yield {**full, "apiVersion": api_version, "kind": kind, "metadata": full.get("metadata") or {}}


def is_checked_and_passes(obj):
    """The mistake comes last, and only the first is reported. False if the kind's fields are not read."""
    error = simulate(objects=[{**obj, "metdata": {}}]).err
    assert not any(f"unknown {what}" in error for what in ("field", "value", "key")) or '"metdata"' in error
    assert "no kind" not in error
    return '"metdata"' in error


def test_no_field_of_the_api_servers_schema_is_taken_for_a_mistake(control_plane):
    checked = set()
    for path in control_plane.admin.get("/openapi/v3")["paths"]:
        definitions = control_plane.admin.get(f"/openapi/v3/{path}").get("components", {}).get("schemas", {})
        for schema in definitions.values():
            kinds = schema.get("x-kubernetes-group-version-kind", [])
            if len(kinds) != 1 or kinds[0]["kind"].endswith("List") or "properties" not in schema:
                continue
            api_version, kind = "{group}/{version}".format(**kinds[0]).lstrip("/"), kinds[0]["kind"]
            if all(map(is_checked_and_passes, full_objects(api_version, kind, schema, definitions))):
                checked.add(kind)
    assert checked >= {"Pod", "Node", "Job", "CronJob", "StatefulSet", "ResourceClaim", "PersistentVolume"}


def data_files(pattern):
    folder = os.environ.get("MUSTER_DATA_DIR") or pytest.skip("MUSTER_DATA_DIR is not set")
    return sorted(Path(folder).glob(pattern))


def test_no_field_of_a_real_crd_is_taken_for_a_mistake():
    checked = set()
    for crd in (each["spec"] for file in data_files("crds/*.yaml") for each in objects_in(file)):
        for version in crd["versions"]:
            api_version, kind = f"{crd['group']}/{version['name']}", crd["names"]["kind"]
            schema = version["schema"]["openAPIV3Schema"]
            if all(map(is_checked_and_passes, full_objects(api_version, kind, schema, {}))):
                checked.add(kind)
    assert checked >= {"PodGroup", "Workload", "Queue"}


def test_no_field_of_a_later_kubernetes_is_taken_for_a_mistake():
    objects = [json.loads(file.read_text()) for file in data_files("wire/*/*.json")]
    # The fixtures' maps have made-up keys, which are no resources.
    for each in objects:
        text = json.dumps(each).replace('"limitsKey"', '"cpu"').replace('"requestsKey"', '"cpu"')
        assert is_checked_and_passes(json.loads(text)) or each["kind"] not in ("Pod", "Node", "PodGroup")


API_VERSIONS = {
    "Pod": "v1",
    "JobSet": "jobset.x-k8s.io/v1alpha2",
    "LeaderWorkerSet": "leaderworkerset.x-k8s.io/v1",
    "Workload": "kueue.x-k8s.io/v1beta2",
    "PodGroup": "scheduling.volcano.sh/v1beta1",
    **dict.fromkeys(("Job", "CronJob"), "batch/v1"),
    **dict.fromkeys(("Deployment", "ReplicaSet", "StatefulSet"), "apps/v1"),
}


def test_what_real_controllers_made_is_not_made_again():
    for file in data_files("controller-output/*.json"):
        objects = [
            {"apiVersion": API_VERSIONS[each["kind"]], **each} for each in json.loads(file.read_text())
        ]
        outcome = simulate("-o", "json", objects=objects)
        assert set(outcome.nodes()) <= {each["metadata"]["name"] for each in objects}, file.name


def test_a_dump_of_kubectl_get_all_is_read(control_plane, cluster):
    selecting = {
        "selector": {"matchLabels": {"app": "agent"}},
        "template": template(0, labels={"app": "agent"}),
    }
    agents = named("apps/v1", "DaemonSet", "agent", "default", spec=selecting)
    cluster.create(node("n"), agents, pod("p"))
    try:
        kubectl = (control_plane.assets / "kubectl", "--kubeconfig", control_plane.kubeconfig)
        dump = run(*kubectl, "get", "all,nodes", "-o", "yaml", "--show-managed-fields")
    finally:
        cluster.delete(agents)
    outcome = simulate("-o", "json", "-f", "-", stdin=dump.encode())
    assert list(outcome.nodes()) == ["p"] and "1 DaemonSet" in outcome.err
