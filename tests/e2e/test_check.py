"""`muster check` on files."""

import json
import re

import pytest
import yaml

from check_command import check
from control_plane import RBAC, ROOT, run
from crds import COSCHEDULING, KAI, VOLCANO, objects_in
from installation import MANIFESTS, tool
from objects import GPU, MIN_COUNT, container, gang, gpu_nodes, named, node, pod
from processes import CONFIG_HEADER

BLOCK, RACK = "example.com/block", "example.com/rack"
RACKS = [node(f"n-{i}", gpus=8, labels={BLOCK: f"b{i // 2}", RACK: f"r{i % 2}"}) for i in range(4)]
REQUIRED, PREFERRED = "muster.sched/required-topology", "muster.sched/preferred-topology"
IN_GROUP = {"scheduling.k8s.io/group-name": "g"}


def template(annotations=None, labels=None, **spec):
    metadata = {"annotations": annotations, "labels": labels}
    return {"metadata": metadata, "spec": {"containers": [container(gpus=1)], **spec}}


def job(name, annotations=None, labels=None, **spec):
    pods = template(annotations, labels, restartPolicy="Never", **spec)
    return named("batch/v1", "Job", name, "default", spec={"parallelism": 2, "template": pods})


def volcano_queue(name, **spec):
    return named("scheduling.volcano.sh/v1beta1", "Queue", name, spec=spec)


def annotated(obj, annotations):
    obj["metadata"]["annotations"] = annotations
    return obj


@pytest.fixture
def config(tmp_path):
    def write(scheduler_name="muster", **args):
        plugins = [{"name": plugin, "args": each} for plugin, each in args.items()]
        profile = {"schedulerName": scheduler_name, "pluginConfig": plugins}
        (tmp_path / "config.json").write_text(json.dumps({**CONFIG_HEADER, "profiles": [profile]}))
        return f"--config={tmp_path / 'config.json'}"

    return write


def test_what_muster_reads_gives_no_finding():
    names = "gang job job-set kai kueue-pod-group leader-worker-set pod-group stateful-set volcano".split()
    for name in names:
        outcome = check("-f", ROOT / f"examples/{name}.yaml", "-f", ROOT / "examples/nodes.yaml")
        assert (outcome.code, outcome.json["findings"]) == (0, []), name
        assert outcome.json["pods"] > 0


CRON = {"schedule": "@daily", "jobTemplate": {"spec": {"template": template({MIN_COUNT: "four"})}}}
NOTEBOOK = {"template": template({"muster.sched/time-limit": "soon"})}
SHARED = {"name": "main", "image": "pause", "resources": {"limits": {"volcano.sh/vgpu-number": "1"}}}
QUEUE_GATE = [{"name": "scheduling.volcano.sh/queue-allocation-gate"}]
FINDINGS = {
    'serious|Job default/a|did you mean "muster.sched/min-count"': [
        job("a", {"muster.sched/min-cuont": "2"})
    ],
    "serious|Pod default/running|a part of a GPU": [
        pod("running", annotations={"gpu-fraction": "0.5"}, nodeName="n-0", schedulerName="kai-scheduler")
    ],
    "serious|Pod default/gated|task-groups declares a gang": [
        pod(
            "gated",
            annotations={"yunikorn.apache.org/task-groups": "[]"},
            schedulingGates=[{"name": "a.b/c"}],
        )
    ],
    'serious|CronJob default/c|is "four"': [named("batch/v1", "CronJob", "c", spec=CRON)],
    'serious|Notebook default/n|"soon"': [named("kubeflow.org/v1", "Notebook", "n", spec=NOTEBOOK)],
    "serious|PodGroup default/g|which is no subgroup": [
        KAI.pod_group("g", subGroups=[{"name": "a", "parent": "b"}])
    ],
    "serious|Pod default/b-0|different schedulers": [gang("b", 2)[0], gang("b", 2, schedulerName="x")[1]],
    'warning|Job default/a|PodGroup "g" does not exist': [job("a", IN_GROUP)],
    'serious|Job default/a|does not exist; did you mean "team"': [
        volcano_queue("team"),
        VOLCANO.pod_group("g", minMember=2, queue="teem"),
        job("a", IN_GROUP),
    ],
    "serious|queue volcano/a|is invalid": [volcano_queue("a", parent="missing")],
    "warning|queue volcano/a|shrinks them": [volcano_queue("a", deserved={GPU: "64"})],
    "warning|queue volcano/a|which no node has": [volcano_queue("a", capability={"nvidia.com/gpus": "8"})],
    "serious|Queue a|spec.affinity is ignored": [
        volcano_queue(
            "a", affinity={"nodeGroupAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": ["x"]}}
        )
    ],
    "note|PodGroup default/g|scheduleTimeoutSeconds": [
        COSCHEDULING.pod_group("g", minMember=2, scheduleTimeoutSeconds=10)
    ],
    "warning|PodGroup default/g|sla-waiting-time is ignored": [
        annotated(VOLCANO.pod_group("g", minMember=2), {"sla-waiting-time": "1h"}),
        job("a", IN_GROUP),
    ],
    "serious|Job default/a|to choose the GPU": [job("a", containers=[SHARED])],
    "serious|Job default/a|only Volcano's scheduler lifts": [job("a", schedulingGates=QUEUE_GATE)],
    "serious|Job default/a|node-pool is ignored": [job("a", labels={"kai.scheduler/node-pool": "x"})],
    "serious|Job default/a|no quota would hold": [
        job("a", labels={"queue": "root.a"}, schedulerName="yunikorn")
    ],
    "serious|Namespace default|namespace.quota is ignored": [
        annotated(named("v1", "Namespace", "default"), {"yunikorn.apache.org/namespace.quota": "{}"}),
        job("a"),
    ],
    f'serious|Job default/a|did you mean "{RACK}"': [job("a", {MIN_COUNT: "2", REQUIRED: RACK + "s"})],
    "warning|Job default/a|no node has the label": [job("a", {MIN_COUNT: "2", PREFERRED: "a.b/shelf"})],
    "warning|Job default/a|the profile lacks that level": [job("a", {MIN_COUNT: "2", REQUIRED: RACK})],
    "serious|Job default/a|network tier 1, but neither": [
        job("a", {"volcano.sh/network-topology-highest-tier": "1"}, schedulerName="volcano")
    ],
}


@pytest.mark.parametrize("expected", FINDINGS)
def test_each_problem_is_one_finding_with_its_object_and_remedy(expected):
    severity, obj, fragment = expected.split("|")
    outcome = check(objects=[*RACKS, *FINDINGS[expected]])
    general = re.compile("look like levels|Inqueue")
    (finding,) = [each for each in outcome.json["findings"] if not general.search(each["message"])]
    assert (finding["severity"], finding["cases"][0]["objects"]) == (severity, [obj])
    assert fragment in finding["message"] and finding["remedy"]
    assert outcome.code == (1 if severity == "serious" else 0)


def test_a_kind_that_nothing_reads_is_said_to_be_unchecked():
    outcome = check(objects=[named("example.com/v1", "Widget", "w")])
    assert any("1 Widget" in each["what"] for each in outcome.json["notChecked"])


def test_a_spark_application_names_its_batch_scheduler():
    assert check("-f", ROOT / "examples/operators/spark-application.yaml").json["schedulerNames"] == [
        "volcano"
    ]


def test_the_files_need_no_priority_classes():
    assert check(objects=[job("a", priorityClassName="elsewhere")]).code == 0


def test_no_mark_that_is_called_ignored_is_read_by_a_plugin():
    table = (ROOT / "cmd/scheduler/subcommands/check/foreign_settings.cc").read_text()
    keys = re.findall(r'\{"([^" ]+?)\*?", k', table)
    code = "".join(path.read_text() for path in (ROOT / "plugins").rglob("*") if path.suffix in (".h", ".cc"))
    assert len(keys) > 20
    assert [key for key in keys if f'"{key}' in code] == []


def test_only_the_names_that_are_taken_over_count(config):
    typo = {"muster.sched/qeue": "a"}
    objects = [job("theirs", typo, schedulerName="default-scheduler"), job("ours", schedulerName="volcano")]
    unasked = check(objects=objects)
    assert (unasked.code, unasked.json["schedulerNames"]) == (0, ["volcano"])
    assert "other schedulers: default-scheduler" in unasked.out
    assert check("--scheduler-name=default-scheduler", objects=objects).code == 1
    assert check(config("default-scheduler"), objects=objects).code == 1
    assert (
        'did you mean "volcano"' in check("--scheduler-name=vulcano", objects=objects).messages("warning")[0]
    )
    assert (
        "has no profile"
        in check(config(), "--scheduler-name=volcano", objects=objects).messages("serious")[0]
    )


def test_levels_in_the_profile_answer_the_findings_on_topology(config):
    levels = [{"nodeLabel": BLOCK}, {"nodeLabel": RACK}]
    objects = [*RACKS, job("a", {MIN_COUNT: "2", REQUIRED: RACK})]
    assert f'"{BLOCK}", "{RACK}"' in check(objects=objects).messages("note")[0]

    objects.append(named("kueue.x-k8s.io/v1beta2", "Topology", "t", spec={"levels": levels}))
    (lacking,) = check(config(TopologyPlacement={"levels": [RACK]}), objects=objects).messages("warning")
    assert f'Kueue\'s level "{BLOCK}"' in lacking
    whole = check(config(TopologyPlacement={"levels": [BLOCK, RACK]}), objects=objects).json
    assert whole["findings"] == []
    assert whole["topology"] == [{"schedulerName": "muster", "levels": [BLOCK, RACK], "nodes": 4}]


def test_queues_are_shown_as_muster_understands_them(config):
    objects = [
        *gpu_nodes(2),
        volcano_queue("a", weight=3, deserved={GPU: "24"}, capability={GPU: "32"}),
        VOLCANO.pod_group("g", minMember=1, queue="a"),
        pod("running", gpus=8, annotations=IN_GROUP, nodeName="gpu-0"),
        job("b", labels={"yunikorn.apache.org/queue": "root.b", "muster.sched/queue": "b"}),
    ]
    flag = config(Queues={"queues": [{"name": "b", "guarantee": {GPU: 4}}]})
    outcome = check(flag, objects=objects)
    queues = {each["name"]: each for each in outcome.json["queues"]}
    gpus = next(each for each in queues["volcano/a"]["resources"] if each["name"] == GPU)
    assert [gpus[key] for key in ("guarantee", "effectiveGuarantee", "limit", "allocated")] == [24, 12, 32, 8]
    assert [(queues[name]["jobs"], queues[name]["reclaim"]) for name in ("volcano/a", "b")] == [
        (1, "Never"),
        (1, "Guarantee"),
    ]
    assert outcome.code == 0 and "another quota holds" in outcome.messages("note")[0]
    row = rf"volcano/a +- +open +1 +3 +Never +{GPU} +24, cut to 12 +32 +8"
    text = check(flag, objects=objects, output="text").out
    assert re.search(row, text), text


def test_a_profile_must_do_what_volcano_does_today(config):
    settings = {"actions": "enqueue, allocate, preempt, reclaim", "tiers": [{"plugins": [{"name": "tdm"}]}]}
    tasks = [{"name": "worker", "replicas": 2, "template": template()}]
    objects = [
        named("v1", "ConfigMap", "any", data={"volcano-scheduler.conf": yaml.dump(settings)}),
        named("batch.volcano.sh/v1alpha1", "Job", "a", spec={"minAvailable": 2, "tasks": tasks}),
    ]
    serious = " ".join(check(objects=objects).messages("serious"))
    assert "Inqueue" in serious and "reclaim action" in serious
    args = {"GangScheduling": {"admitVolcanoGroups": True}, "Queues": {"reclaim": {"volcano": "Guarantee"}}}
    mended = check(config("volcano", **args), objects=objects)
    assert mended.code == 0 and "plugin tdm" in mended.messages("warning")[0]


def installed_without(resource):
    objects = [
        *objects_in(ROOT / "manifests/base/cluster-role.yaml"),
        *objects_in(ROOT / "manifests/base/rbac.yaml"),
    ]
    for rule in objects[0]["rules"]:
        rule["resources"] = [each for each in rule["resources"] if each != resource]
    return objects


def test_permissions_are_read_from_the_roles_in_the_files():
    assert check(objects=installed_without("nothing")).json["findings"] == []
    assert check(objects=installed_without("pods/binding")).messages("serious") == [
        "Muster may not create pods/binding"
    ]
    assert check(objects=installed_without("queues")).code == 0
    assert check(objects=[*installed_without("queues"), volcano_queue("a")]).messages("serious") == [
        "Muster may not list, watch queues of scheduling.volcano.sh"
    ]
    (other,) = check("--service-account=team/other", objects=installed_without("nothing")).messages("serious")
    assert "not installed" in other


def test_many_missing_permissions_are_one_finding():
    role = objects_in(ROOT / "manifests/base/cluster-role.yaml")[0]
    del role["rules"][8:]
    (finding,) = [each for each in check(objects=[role]).json["findings"] if each["severity"] == "serious"]
    assert len(finding["cases"]) > 10 and "helm upgrade" in finding["remedy"]


def test_the_needed_permissions_follow_the_profile_and_the_chart(config):
    protects = config(NodeProvisioning={"protectHeldNodes": True})
    assert check(protects, objects=installed_without("nothing")).messages("serious") == [
        "Muster may not patch nodes"
    ]
    rendered = run(tool("helm"), "template", "trial", MANIFESTS, "--namespace=ml", "--set=patchNodes=true")
    assert check(protects, "-f", "-", stdin=rendered.encode()).json["findings"] == []


def test_wildcards_groups_and_aggregation_grant_permissions():
    rules = [{"apiGroups": ["*"], "resources": ["*/binding"], "verbs": ["*"]}]
    part = named(f"{RBAC}/v1", "ClusterRole", "part", rules=rules)
    part["metadata"]["labels"] = {"in": "whole"}
    selectors = {"clusterRoleSelectors": [{"matchLabels": {"in": "whole"}}]}
    whole = named(f"{RBAC}/v1", "ClusterRole", "whole", aggregationRule=selectors)
    subjects = [{"kind": "Group", "name": "system:serviceaccounts:kube-system"}]
    fields = {"roleRef": {"kind": "ClusterRole", "name": "whole"}, "subjects": subjects}
    lacking = [*installed_without("pods/binding"), part, whole]
    assert check(objects=[*lacking, named(f"{RBAC}/v1", "ClusterRoleBinding", "b", **fields)]).code == 0
    assert check(objects=[*lacking, named(f"{RBAC}/v1", "RoleBinding", "b", "default", **fields)]).code == 1


def test_alike_findings_are_one_and_users_text_stays_text():
    jobs = [job(f"job-{i}", {MIN_COUNT: f"\x1b[2J{i}"}) for i in range(500)]
    text = check(objects=jobs, output="text").out
    assert len(text.splitlines()) < 30 and "in 500 objects in all" in text and "\x1b" not in text
    assert "Job default/job-499" in check("--all", objects=jobs, output="text").out
    assert [each["count"] for each in check(objects=jobs).json["findings"]] == [500]


@pytest.mark.parametrize(
    "flags, stdin, cause",
    [
        (["-f", "-"], b"a: b", "found no Kubernetes object"),
        (["-f", "/nonexistent"], b"", "/nonexistent"),
        (["-f", "-", "--context=a"], b"", "cannot go with"),
        (["-f", "-", "--service-account=muster"], b"", "expected NAMESPACE/NAME"),
        (["-f", "-"], f"{{apiVersion: {RBAC}/v1, kind: Role, rules: [{{verb: [get]}}]}}".encode(), '"verbs"'),
    ],
)
def test_bad_input_is_named(flags, stdin, cause):
    outcome = check(*flags, stdin=stdin)
    assert (outcome.code, outcome.out) == (2, "") and cause in outcome.err
