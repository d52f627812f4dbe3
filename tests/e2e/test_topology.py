"""Placement by topology on the real API server, with the real Job and StatefulSet controllers."""

import pytest

from api import eventually
from crds import CRDS, KAI, VOLCANO, install_crd
from objects import GPU, MIN_COUNT, gang, named, node, pod
from operators import clear_jobs, live_pods, start_controllers

BLOCK, RACK = "example.com/block", "example.com/rack"
REQUIRED = "muster.sched/required-topology"


@pytest.fixture(autouse=True)
def no_jobs_left(cluster):
    yield
    clear_jobs(cluster.api)


@pytest.fixture
def kueue_topology(cluster):
    """A Topology of blocks and racks, not yet created, and Kueue's own CRD if MUSTER_DATA_DIR has it."""
    install_crd(cluster.api, "kueue.x-k8s.io", "Topology", ["v1beta2"], scope="Cluster")
    levels = [{"nodeLabel": key} for key in (BLOCK, RACK, "kubernetes.io/hostname")]
    yield named("kueue.x-k8s.io/v1beta2", "Topology", "fabric", spec={"levels": levels})
    cluster.api.delete(f"{CRDS}/topologies.kueue.x-k8s.io")


@pytest.fixture
def hyper_nodes(cluster):
    """Leaves over the racks a1, b1 and b2, and a spine over the first two, not yet created."""
    install_crd(cluster.api, "topology.volcano.sh", "HyperNode", ["v1alpha1"], scope="Cluster")

    def hyper_node(name, tier, kind, *selectors):
        members = [{"type": kind, "selector": each} for each in selectors]
        spec = {"tier": tier, "tierName": "leaf" if tier == 1 else "spine", "members": members}
        return named("topology.volcano.sh/v1alpha1", "HyperNode", name, spec=spec)

    yield [
        hyper_node("s0", 1, "Node", {"exactMatch": {"name": "a1-0"}}),
        hyper_node("s1", 1, "Node", {"regexMatch": {"pattern": "^b1-"}}),
        hyper_node("s2", 1, "Node", {"labelMatch": {"matchLabels": {RACK: "rack-2"}}}),
        hyper_node("up", 2, "HyperNode", {"exactMatch": {"name": "s0"}}, {"exactMatch": {"name": "s1"}}),
    ]
    cluster.api.delete(f"{CRDS}/hypernodes.topology.volcano.sh")


@pytest.fixture
def kai_topology(cluster):
    """A Topology in which a rack is also called a shelf, not yet created."""
    install_crd(cluster.api, "kai.scheduler", "Topology", ["v1alpha1"], scope="Cluster")
    levels = [{"nodeLabel": BLOCK}, {"nodeLabel": RACK, "alias": "shelf"}]
    yield named("kai.scheduler/v1alpha1", "Topology", "fabric", spec={"levels": levels})
    cluster.api.delete(f"{CRDS}/topologies.kai.scheduler")


def racks(**sizes):
    """For a2=3, nodes a2-0 to a2-2 in rack-2 of block-a."""
    return [
        node(f"{rack}-{i}", gpus=8, labels={BLOCK: f"block-{rack[0]}", RACK: f"rack-{rack[1]}"})
        for rack, size in sizes.items()
        for i in range(size)
    ]


def start_with_levels(launch):
    args = {"name": "TopologyPlacement", "args": {"levels": [BLOCK, RACK]}}
    config = launch.config(profiles=[{"schedulerName": "muster", "pluginConfig": [args]}])
    return launch.muster("--config", config, "--leader-elect=false")


def template(size, annotations, **spec):
    metadata = {"labels": {"app": "train"}, "annotations": {MIN_COUNT: str(size), **annotations}}
    return {"metadata": metadata, "spec": pod("", gpus=8, **spec)["spec"]}


def indexed_job(size, annotations):
    spec = {"completionMode": "Indexed", "completions": size, "parallelism": size}
    spec["template"] = template(size, annotations, restartPolicy="Never")
    return named("batch/v1", "Job", "train", "default", spec=spec)


def stateful_set(size, annotations):
    """Unlike a Job, it replaces a pod with no backoff."""
    spec = {"replicas": size, "podManagementPolicy": "Parallel", "template": template(size, annotations)}
    spec["selector"] = {"matchLabels": {"app": "train"}}
    return named("apps/v1", "StatefulSet", "train", "default", spec=spec)


def await_racks(cluster, expected):
    """An empty name stands for a pod that waits. Returns the pods."""

    def check():
        pods = sorted(live_pods(cluster), key=lambda each: int(each["metadata"]["name"].split("-")[1]))
        assert [each["spec"].get("nodeName", "")[:2] for each in pods] == expected
        return pods

    return eventually(check)


def test_a_job_fills_the_fewest_racks_of_one_block_in_rank_order(cluster, launch):
    cluster.create(*racks(a1=8, a2=6, a3=6, b1=4, b2=4, b3=4))
    start_with_levels(launch)
    start_controllers(launch)
    cluster.create(indexed_job(12, {REQUIRED: BLOCK}))
    await_racks(cluster, ["a2"] * 6 + ["a3"] * 6)
    assert [call for call in cluster.calls() if call.code in (401, 403)] == []


def test_a_kueue_topology_tells_racks_of_one_name_apart_until_a_node_is_relabelled(
    cluster, launch, kueue_topology
):
    members = gang("g", 4)
    for member in members:
        member["metadata"]["annotations"][REQUIRED] = RACK
    [stray] = racks(b2=1)
    cluster.create(kueue_topology, *racks(a1=2, a2=3), stray, *members)
    launch.muster()
    cluster.await_message(members, f"needs 4 pods in one {RACK}; the roomiest, block-a/rack-2, fits 3")

    cluster.patch(stray, {"metadata": {"labels": {BLOCK: "block-a"}}})
    assert sorted(cluster.await_bound(*members)) == ["a2-0", "a2-1", "a2-2", "b2-0"]


def test_volcanos_subgroups_take_a_rack_each_inside_one_block(cluster, launch):
    VOLCANO.install(cluster.api)
    pairs = {"name": "tp", "subGroupSize": 2, "matchLabelKeys": ["part"], "labelSelector": {}}
    pairs["networkTopology"] = {"mode": "hard", "highestTierAllowed": 1}
    group = VOLCANO.pod_group(
        "g", minMember=4, networkTopology={"mode": "hard", "highestTierAllowed": 2}, subGroupPolicy=[pairs]
    )
    link = {"scheduling.k8s.io/group-name": "g"}
    members = [pod(f"g-{i}", gpus=8, labels={"part": str(i // 2)}, annotations=link) for i in range(4)]
    cluster.create(*racks(a1=3, a2=1, b1=3, b2=3), group, *members)
    start_with_levels(launch)
    assert [name[:2] for name in cluster.await_bound(*members)] == ["b1", "b1", "b2", "b2"]


@pytest.mark.parametrize(("tier", "expected"), [("leaf", ["b2", "b2"]), ("spine", ["a1", "b1", "b1", "b1"])])
def test_a_volcano_group_lies_in_one_hyper_node_of_its_tier(cluster, launch, hyper_nodes, tier, expected):
    VOLCANO.install(cluster.api)
    topology = {"mode": "hard", "highestTierName": tier}
    group = VOLCANO.pod_group("g", minMember=len(expected), networkTopology=topology)
    link = {"scheduling.k8s.io/group-name": "g"}
    members = [pod(f"g-{i}", gpus=8, annotations=link) for i in range(len(expected))]
    cluster.create(*racks(a1=1, b1=3, b2=2), *hyper_nodes, group, *members)
    launch.muster()
    assert [name[:2] for name in cluster.await_bound(*members)] == expected


def test_a_kai_group_names_a_level_by_its_alias(cluster, launch, kai_topology):
    KAI.install(cluster.api)
    constraint = {"topology": "fabric", "requiredTopologyLevel": "shelf"}
    group = KAI.pod_group("g", minMember=2, topologyConstraint=constraint)
    members = [pod(f"g-{i}", gpus=8, annotations={"pod-group-name": "g"}) for i in range(2)]
    cluster.create(*racks(a1=1, b1=1, b2=3), kai_topology, group, *members)
    launch.muster()
    assert [name[:2] for name in cluster.await_bound(*members)] == ["b2", "b2"]


@pytest.mark.parametrize("choice", ["wait", "widen", "restart"])
def test_a_gang_whose_rack_loses_a_node_does_as_it_chose(cluster, launch, choice):
    cluster.create(*racks(a1=3, a2=4, b1=1))
    first = start_with_levels(launch)
    start_controllers(launch)
    chosen = {"muster.sched/when-domain-too-small": choice, "muster.sched/restart-after": "1s"}
    cluster.create(stateful_set(3, {REQUIRED: RACK, **chosen}))
    lost = await_racks(cluster, ["a1"] * 3)[1]

    first.kill()
    cluster.delete(node(lost["spec"]["nodeName"]), lost)
    start_with_levels(launch)
    if choice == "widen":
        await_racks(cluster, ["a1", "a2", "a1"])
    elif choice == "restart":
        await_racks(cluster, ["a2"] * 3)
    else:
        replacement = await_racks(cluster, ["a1", "", "a1"])[1]
        why = f"in block-a/rack-1, the {RACK} of its 2 bound members; it fits 0, which leaves 16 {GPU} idle"
        cluster.await_message([replacement], why)
        cluster.create(node("a1-9", gpus=8, labels={BLOCK: "block-a", RACK: "rack-1"}))
        await_racks(cluster, ["a1"] * 3)
