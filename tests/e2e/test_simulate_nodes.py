"""muster simulate with nodes that are added, removed or missing."""

import json

import pytest

from commands import simulate
from control_plane import ROOT
from objects import GPU, gang, gpu_nodes, named, node, pod
from job_manifests import job, template, with_meta, workload

RACK = "example.com/rack"
PROFILE = ("--config", ROOT / "examples/scheduler-topology.yaml")
RACKS = [
    node(f"r{i // 2}-{i}", gpus=8, labels={"example.com/block": "b", RACK: f"r{i // 2}"}) for i in range(4)
]


def what_if(*flags, objects):
    return simulate("-o", "json", *PROFILE, *flags, objects=objects)


def owned(obj, kind):
    return with_meta(obj, ownerReferences=[{"kind": kind, "name": "o", "uid": kind, "controller": True}])


def in_one_rack(size):
    annotations = {"muster.sched/min-count": str(size), "muster.sched/required-topology": RACK}
    return job("j", size, template=template(annotations=annotations))


@pytest.mark.parametrize("order", ["2", "2:r0-0", "r0-0:2", "r0-0=2", "2:example.com/block=b"])
def test_added_nodes_are_like_the_usual_one_with_accelerators(order):
    objects = [*RACKS, *(node(f"cpu-{i}") for i in range(5)), *gang("g", 6)]
    assert what_if(objects=objects).code == 1
    outcome = what_if("--add-nodes", order, objects=objects)
    assert outcome.code == 0 and {"added-1", "added-2"} < set(outcome.nodes().values())
    assert f'added 2 nodes like "r0-0", in {RACK} new-1' in outcome.err


@pytest.mark.parametrize("level", [RACK, "example.com/fabric"])
def test_added_nodes_form_no_larger_domain_where_the_profile_lists_no_levels(level):
    objects = json.loads(json.dumps([*RACKS, in_one_rack(3)]).replace(RACK, level))
    outcome = simulate("--add-nodes", "8", objects=objects)
    assert outcome.code == 1 and f"in {level} new-1, new-2" in outcome.err


def test_added_nodes_fill_racks_of_the_clusters_size_unless_the_selector_names_one():
    assert what_if("--add-nodes", "8", objects=[*RACKS, in_one_rack(3)]).code == 1
    outcome = what_if("--add-nodes", f"1:{RACK}=r1", objects=[*RACKS, in_one_rack(3)])
    assert sorted(outcome.nodes().values()) == ["added-1", "r1-2", "r1-3"]
    assert what_if("--add-nodes", "1", objects=[*RACKS[:2], in_one_rack(3)]).code == 0


def test_a_copy_is_healthy_and_has_the_daemons_and_devices_of_its_model():
    pool = {"name": "n", "generation": 1, "resourceSliceCount": 1}
    request = {"requests": [{"name": "r", "exactly": {"deviceClassName": "gpu"}}]}
    claiming = template(0, cpu="1", resourceClaims=[{"name": "gpu", "resourceClaimTemplateName": "one"}])
    objects = [
        node("n", unschedulable=True),
        owned(pod("agent", cpu="3", nodeName="n"), "DaemonSet"),
        named("resource.k8s.io/v1", "DeviceClass", "gpu"),
        workload(
            "resource.k8s.io/v1",
            "ResourceSlice",
            "s",
            driver="d",
            nodeName="n",
            pool=pool,
            devices=[{"name": "a"}, {"name": "b"}],
        ),
        workload("resource.k8s.io/v1", "ResourceClaimTemplate", "one", spec={"devices": request}),
        job("j", 3, template=claiming),
    ]
    where = list(what_if("--add-nodes", "2", objects=objects).nodes().values())
    assert sorted(where[:2]) == ["added-1", "added-2"] and where[2] is None


def test_nodes_are_added_from_a_file_and_serve_a_trace(tmp_path):
    (file := tmp_path / "new.json").write_text(json.dumps(node("big", gpus=16)))
    assert what_if("--add-nodes", file, objects=[pod("p", gpus=16)]).nodes() == {"p": "big"}
    assert what_if("--add-nodes", f"1:{file}", objects=[*RACKS, pod("p", gpus=16)]).nodes() == {
        "p": "added-1"
    }
    (trace := tmp_path / "jobs.csv").write_text("submission_time,duration,num_gpu\n0,60,8\n")
    changes = ("--add-nodes", "3", "--remove-nodes", f"{RACK}=r0")
    assert what_if("--trace", trace, *changes, objects=RACKS).json["gpus"] == 40


@pytest.mark.parametrize(
    "selectors",
    [
        [f"{RACK}=r0"],
        [f"{RACK}!=r1"],
        [f"{RACK} in (r0, r7),!spot"],
        [f"{RACK} notin (r1)"],
        ["r0-0,r0-1"],
        ["r0-0", f"{RACK}==r0"],
    ],
)
def test_the_pods_of_removed_nodes_come_back_or_are_lost(selectors):
    objects = [
        *RACKS,
        owned(pod("moves", gpus=8, nodeName="r0-0", schedulerName="default-scheduler"), "ReplicaSet"),
        owned(pod("waits", gpus=8, nodeName="r0-1"), "Job"),
        owned(pod("agent", nodeName="r0-1"), "DaemonSet"),
        pod("bare", nodeName="r0-1"),
        pod("stays", gpus=8, nodeName="r1-2"),
    ]
    outcome = what_if(*(word for each in selectors for word in ("--remove-nodes", each)), objects=objects)
    assert (outcome.code, outcome.nodes()) == (1, {"moves": "r1-3", "waits": None})
    assert outcome.json["lost"] == [{"namespace": "default", "name": "bare", "node": "r0-1"}]


def test_a_lost_pod_is_no_success():
    outcome = simulate("--remove-nodes", "gpu-0", objects=[*gpu_nodes(2), pod("bare", nodeName="gpu-0")])
    assert outcome.code == 1 and "default/bare" in outcome.out and "1 pod is lost" in outcome.out


@pytest.mark.parametrize(
    "flag, value, error",
    [
        ("--remove-nodes", "rack=r0", f'matches no node; did you mean "{RACK}"?'),
        ("--remove-nodes", f"{RACK}=R0", 'matches no node; did you mean "r0"?'),
        ("--remove-nodes", "r0-0,r0-11", '"r0-11" matches no node; did you mean "r0-1"?'),
        ("--remove-nodes", f"{RACK}=west-wing", "the label's values are r0, r1"),
        ("--remove-nodes", "rack in r0", "expected names of nodes, or a label selector"),
        ("--remove-nodes", "", "expected names of nodes, or a label selector"),
        ("--add-nodes", f"2:{GPU}=1", "matches no node"),
        ("--add-nodes", f"{RACK}=1", "expected a count"),
        ("--add-nodes", "0", "expected from 1 to 50000 nodes"),
        ("--add-nodes", "9999999999", "expected from 1 to 50000 nodes"),
    ],
)
def test_a_what_if_that_means_nothing_is_an_error(flag, value, error):
    outcome = what_if(flag, value, objects=RACKS)
    assert outcome.code == 2 and f"error: {flag}: " in outcome.err and error in outcome.err


def test_a_pod_on_a_node_that_is_not_in_the_input_is_named():
    ended = {**pod("ended", nodeName="gone"), "status": {"phase": "Succeeded"}}
    outcome = what_if(objects=[node("n"), pod("p", nodeName="gone"), ended])
    assert outcome.json["onMissingNodes"] == [{"namespace": "default", "name": "p", "node": "gone"}]
    assert "default/p on gone" in outcome.err
