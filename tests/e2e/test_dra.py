"""Dynamic Resource Allocation as Kubernetes 1.34 serves it by default, with the real claim controller."""

import pytest

from api import eventually
from control_plane import ROOT, run
from devices import claim_controller, devices_cleared  # noqa: F401
from devices import (
    CLAIMS,
    DRIVER,
    await_devices,
    claim_template,
    device_claim,
    device_class,
    devices_of,
    from_templates,
    gpus,
    resource_slice,
    selecting,
    user,
    wanting,
)
from objects import gang, node, pod

NO_DEVICES = "cannot allocate all claims"


def device_nodes(*counts):
    names = [f"n-{i}" for i in range(len(counts))]
    return [device_class(), *map(node, names), *(resource_slice(n, gpus(c)) for n, c in zip(names, counts))]


def claim_writes(cluster):
    calls = [call for call in cluster.calls() if call.verb not in ("list", "watch")]
    return [(call.verb, call.resource) for call in calls if call.resource.startswith("resourceclaims")]


def test_the_example_gets_the_two_devices_that_it_describes(cluster, muster, launch, control_plane):
    kubectl = (control_plane.assets / "kubectl", "--kubeconfig", control_plane.kubeconfig, "create")
    files = ("-f", ROOT / "examples/nodes.yaml", "-f", ROOT / "examples/devices.yaml")
    run(*kubectl, *files, env={"HOME": str(launch.folder)})
    assert cluster.await_bound(pod("inference")) == ["gpu-2"]
    claim = cluster.read(device_claim("two-large-gpus"))
    assert devices_of(claim) == ["gpu-2/gpu-1", "gpu-2/gpu-2"]
    assert claim["metadata"]["finalizers"] == ["resource.kubernetes.io/delete-protection"]
    uid = cluster.read(pod("inference"))["metadata"]["uid"]
    assert claim["status"]["reservedFor"] == [{"resource": "pods", "name": "inference", "uid": uid}]
    assert claim_writes(cluster) == [("update", "resourceclaims"), ("update", "resourceclaims/status")]


@pytest.mark.usefixtures("claim_controller")
def test_a_gang_from_a_template_waits_whole_and_takes_the_devices_that_a_pod_gives_back(cluster, muster):
    first = pod("first", resourceClaims=from_templates("two"))
    cluster.create(*device_nodes(4, 2), claim_template("two", wanting(2)), first)
    cluster.await_bound(first)
    members = gang("g", 3, gpus=0, resourceClaims=from_templates("two"))
    cluster.create(*members)
    cluster.await_unfit(members, f"gang default/g: 2 of 3 fit. 0/2 nodes are available: 2 {NO_DEVICES}.")
    assert len(claim_writes(cluster)) == 2

    cluster.delete(first)
    assert sorted(cluster.await_bound(*members)) == ["n-0", "n-0", "n-1"]
    devices = [device for claim in cluster.api.items(CLAIMS) for device in devices_of(claim)]
    assert len(devices) == len(set(devices)) == 6


@pytest.mark.usefixtures("claim_controller")
def test_a_compute_domain_gang_goes_to_the_clique_whose_channels_are_free(cluster, muster):
    driver, clique = "compute-domain.nvidia.com", "nvidia.com/gpu.clique"
    channel = [{"name": "channel-0", "attributes": {"type": {"string": "channel"}, "id": {"int": 0}}}]
    parameters = {
        "apiVersion": "resource.nvidia.com/v1beta1",
        "kind": "ComputeDomainChannelConfig",
        "domainID": "d",
    }
    config = [{"requests": ["r"], "opaque": {"driver": driver, "parameters": parameters}}]
    cluster.create(device_class("channel", driver), claim_template("domain", wanting(1, "channel", config)))
    for name in "a-0 a-1 a-2 b-0 b-1 b-2 b-3".split():
        cluster.create(node(name, gpus=8, labels={clique: name[0]}), resource_slice(name, channel, driver))
    # Clique a is the tighter fit, and has the GPUs; but another domain has one of its channels.
    other = pod(
        "other", resourceClaims=from_templates("domain"), nodeSelector={"kubernetes.io/hostname": "a-0"}
    )
    cluster.create(other)
    cluster.await_bound(other)

    def domain_gang(name):
        members = gang(name, 3, gpus=4, resourceClaims=from_templates("domain"))
        for member in members:
            member["metadata"]["annotations"]["muster.sched/required-topology"] = clique
        cluster.create(*members)
        return members

    first = domain_gang("first")
    nodes = cluster.await_bound(*first)
    assert len(set(nodes)) == 3 and {name[0] for name in nodes} == {"b"}
    for member, name in zip(first, nodes):
        claim = cluster.read(
            device_claim(cluster.read(member)["status"]["resourceClaimStatuses"][0]["resourceClaimName"])
        )
        assert devices_of(claim) == [f"{name}/channel-0"]
        assert claim["status"]["allocation"]["devices"]["config"] == [{"source": "FromClaim", **config[0]}]

    # Three channels are free, but not in one clique.
    second = domain_gang("second")

    def refused():
        assert all(clique in getattr(state, "message", "") for state in cluster.states(*second))

    eventually(refused)
    assert sum(bool(devices_of(claim)) for claim in cluster.api.items(CLAIMS)) == 4
    cluster.delete(other)
    assert sorted(cluster.await_bound(*second)) == ["a-0", "a-1", "a-2"]


@pytest.mark.usefixtures("claim_controller")
def test_a_preemptor_gets_its_victims_device_once_the_controller_has_freed_it(cluster, muster):
    low = [user(f"low-{i}") for i in range(2)]
    cluster.create(*device_nodes(2), *low[0], *low[1])
    cluster.await_bound(low[0][1], low[1][1])
    claim, urgent = user("urgent", priorityClassName="high")
    cluster.create(claim, urgent)
    cluster.await_bound(urgent)
    survivors = [each for each, its_pod in low if cluster.api.exists(cluster.path_of(its_pod))]
    assert len(survivors) == 1
    assert sorted(devices_of(cluster.read(claim)) + devices_of(cluster.read(survivors[0]))) == [
        "n-0/d0",
        "n-0/d1",
    ]


@pytest.mark.usefixtures("claim_controller")
def test_a_gang_takes_the_devices_of_a_lower_gang(cluster, muster):
    low = gang("low", 4, gpus=0, resourceClaims=from_templates("one"))
    cluster.create(*device_nodes(2, 2), claim_template("one"), claim_template("two", wanting(2)), *low)
    cluster.await_bound(*low)
    urgent = gang("urgent", 2, gpus=0, resourceClaims=from_templates("two"), priorityClassName="high")
    cluster.create(*urgent)
    assert sorted(cluster.await_bound(*urgent)) == ["n-0", "n-1"]
    devices = [device for claim in cluster.api.items(CLAIMS) for device in devices_of(claim)]
    assert sorted(devices) == ["n-0/d0", "n-0/d1", "n-1/d0", "n-1/d1"]


def test_opaque_parameters_reach_the_allocation_however_they_were_spelled(cluster, muster):
    # json.dumps writes blanks and keeps this order, so the server stores them in a form that is not its own.
    parameters = {"z": "<&>\u00e9", "a": [1, {"b": None}]}
    config = [{"opaque": {"driver": DRIVER, "parameters": parameters}}]
    claim, its_pod = user("p", wanting(config=config))
    claim["metadata"]["labels"] = {"kept": "yes"}
    cluster.create(device_class(config=config), *device_nodes(1)[1:], claim, its_pod)
    cluster.await_bound(its_pod)
    live = cluster.read(claim)
    assert live["status"]["allocation"]["devices"]["config"] == [
        {"source": "FromClass", "requests": ["r"], **config[0]},
        {"source": "FromClaim", **config[0]},
    ]
    assert live["metadata"]["labels"] == {"kept": "yes"}


def test_over_json_a_claim_is_allocated_unless_its_parameters_are_oddly_spelled(cluster, launch):
    profile = {"apiVersion": "kubescheduler.config.k8s.io/v1", "kind": "KubeSchedulerConfiguration"}
    profile["clientConnection"] = {"contentType": "application/json", "kubeconfig": str(launch.kubeconfig())}
    launch.muster("--config", launch.write("config.json", profile), kubeconfig=False)
    config = [{"opaque": {"driver": DRIVER, "parameters": {"z": 1, "a": None}}}]
    plain, odd = user("plain"), user("odd", wanting(config=config))
    cluster.create(device_class(config=config), *device_nodes(2)[1:], *plain, *odd)
    cluster.await_bound(plain[1])
    assert (
        cluster.read(plain[0])["status"]["allocation"]["devices"]["config"][0]["opaque"]
        == config[0]["opaque"]
    )
    cluster.await_error(odd[1:], "field is immutable")


def test_a_pod_joins_an_allocation_however_its_parameters_were_spelled(cluster, muster):
    claim, its_pod = user("p")
    *_, live = cluster.create(*device_nodes(1), claim)
    device = {"driver": DRIVER, "pool": "n-0", "device": "d0"}
    config = {"source": "FromClass", "opaque": {"driver": DRIVER, "parameters": {"z": 1, "a": 2}}}
    network = {"interfaceName": "net0", "ips": ["10.0.0.1/24"], "hardwareAddress": "ea:9f:cb:40:b1:7b"}
    live["status"] = {
        "allocation": {"devices": {"results": [{"request": "r", **device}], "config": [config]}},
        "devices": [{**device, "data": {"a": 1}, "networkData": network}],
    }
    before = cluster.api.request("PUT", f"{cluster.path_of(claim)}/status", live)["status"]
    cluster.create(its_pod)
    cluster.await_bound(its_pod)
    after = cluster.read(claim)["status"]
    assert [each["name"] for each in after.pop("reservedFor")] == ["p"]
    assert after == before


def test_32_devices_of_31_are_refused_and_a_failing_selector_is_shown(cluster, muster):
    greedy = user("greedy", wanting(32))
    mistaken = user(
        "mistaken", wanting(selectors=selecting(f"device.attributes['{DRIVER}'].colour == 'red'"))
    )
    cluster.create(*device_nodes(31), *greedy, *mistaken)
    cluster.await_unfit(greedy[1:], f"0/1 nodes are available: 1 {NO_DEVICES}.")
    cluster.await_error(mistaken[1:], f"on device {DRIVER}/n-0/d0: CEL runtime error: no such key")


def test_an_allocation_that_a_dead_leader_left_is_cleared(cluster, launch):
    claim, its_pod = user("p", nodeSelector={"kubernetes.io/hostname": "n-9"})
    *_, live_pod = cluster.create(*device_nodes(1), claim, its_pod)
    result = {"request": "r", "driver": DRIVER, "pool": "n-0", "device": "d0"}
    consumer = {"resource": "pods", "name": "p", "uid": live_pod["metadata"]["uid"]}
    status = {"allocation": {"devices": {"results": [result]}}, "reservedFor": [consumer]}
    cluster.patch(claim, {"status": status}, "/status")
    launch.muster()
    await_devices(cluster, claim, [])

    def unreserved():
        assert cluster.read(claim)["status"] == {}

    eventually(unreserved)
