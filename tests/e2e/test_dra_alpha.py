"""What Kubernetes 1.34 has of Dynamic Resource Allocation behind gates, on a server of its own."""

import pytest

from api import eventually
from control_plane import ROOT, ControlPlane, run
from devices import claim_controller, devices_cleared  # noqa: F401
from devices import (
    CLAIMS,
    DRIVER,
    await_devices,
    device_class,
    devices_of,
    gpus,
    resource_slice,
    results_of,
    user,
    wanting,
)
from objects import GPU, container, named, node, pod

GATES = "DeviceTaints PartitionableDevices ConsumableCapacity DeviceBindingConditions ExtendedResource"
NO_DEVICES = "0/1 nodes are available: 1 cannot allocate all claims."


@pytest.fixture(scope="module")
def control_plane(tmp_path_factory):
    plane = ControlPlane(tmp_path_factory.mktemp("gated-control-plane"))
    plane.skip_before(34)
    try:
        gates = (f"--feature-gates=DRA{gate}=true" for gate in GATES.split())
        plane.up(*gates, "--runtime-config=resource.k8s.io/v1alpha3=true")
        yield plane
    finally:
        plane.script("down")


def test_a_taint_rule_keeps_off_all_but_the_claim_that_tolerates_it(cluster, launch):
    taint = {"deviceSelector": {"driver": DRIVER}, "taint": {"key": "hot", "effect": "NoSchedule"}}
    rule = named("resource.k8s.io/v1alpha3", "DeviceTaintRule", "hot", spec=taint)
    tolerations = [{"key": "hot", "operator": "Exists"}]
    plain, tolerant = user("plain"), user("tolerant", wanting(tolerations=tolerations))
    cluster.create(device_class(), node("n-0"), resource_slice("n-0", gpus(2)), rule, *plain, *tolerant)
    launch.muster()
    cluster.await_bound(tolerant[1])
    assert results_of(cluster.read(tolerant[0]))[0]["tolerations"] == tolerations
    cluster.await_unfit(plain[1:], NO_DEVICES)
    cluster.delete(rule)
    cluster.await_bound(plain[1])


@pytest.mark.usefixtures("claim_controller")
def test_the_examples_four_notebooks_share_the_two_gpus_of_one_node(cluster, muster, launch, control_plane):
    kubectl = (control_plane.assets / "kubectl", "--kubeconfig", control_plane.kubeconfig, "create")
    run(*kubectl, "-f", ROOT / "examples/half-gpu.yaml", env={"HOME": str(launch.folder)})
    assert len(set(cluster.await_bound(*(pod(f"notebook-{i}") for i in range(1, 5))))) == 1
    results = [results_of(claim)[0] for claim in cluster.api.items(CLAIMS)]
    assert sorted(each["device"] for each in results) == ["gpu-0", "gpu-0", "gpu-1", "gpu-1"]
    assert {each["consumedCapacity"]["memory"] for each in results} == {"40Gi"}


def test_shares_of_a_partition_use_up_its_capacity_and_its_cards_counters(cluster, muster):
    def partition(name, memory):
        return {
            "name": name,
            "allowMultipleAllocations": True,
            "capacity": {"memory": {"value": memory}},
            "consumesCounters": [{"counterSet": "card", "counters": {"memory": {"value": memory}}}],
        }

    card = [{"name": "card", "counters": {"memory": {"value": "40Gi"}}}]
    pool = resource_slice("n-0", [partition("half", "20Gi"), partition("whole", "40Gi")], sharedCounters=card)
    users = [user(f"p-{i}", wanting(capacity={"requests": {"memory": "8Gi"}})) for i in range(3)]
    cluster.create(device_class(), node("n-0"), pool)
    for claim, its_pod in users[:2]:
        cluster.create(claim, its_pod)
        cluster.await_bound(its_pod)
    cluster.create(*users[2])
    cluster.await_unfit(users[2][1:], NO_DEVICES)
    results = [results_of(cluster.read(claim))[0] for claim, _ in users[:2]]
    assert [(each["device"], each["consumedCapacity"]) for each in results] == [
        ("half", {"memory": "8Gi"})
    ] * 2
    assert results[0]["shareID"] != results[1]["shareID"]


def test_the_bind_waits_for_the_driver_and_a_failure_deallocates(cluster, muster):
    fabric = gpus(1, bindingConditions=["Attached"], bindingFailureConditions=["Broken"])
    claim, its_pod = user("p")
    cluster.create(device_class(), node("n-0"), resource_slice("n-0", fabric), claim, its_pod)

    def report(kind):
        def allocated_afresh():
            live = cluster.read(claim)
            assert devices_of(live) == ["n-0/d0"] and "devices" not in live["status"]

        eventually(allocated_afresh)
        assert cluster.calls("pods/binding") == []
        condition = {"type": kind, "status": "True", "reason": "Test", "message": ""}
        condition["lastTransitionTime"] = "2026-01-01T00:00:00Z"
        device = {"driver": DRIVER, "pool": "n-0", "device": "d0", "conditions": [condition]}
        cluster.patch(claim, {"status": {"devices": [device]}}, "/status")

    report("Broken")
    cluster.await_error([its_pod], f'condition "Broken" of device {DRIVER}/n-0/d0 is True')
    report("Attached")
    cluster.await_bound(its_pod)
    await_devices(cluster, claim, ["n-0/d0"])


def serve_with_init_container(cluster, gpus_for_init):
    its_pod = pod("p", gpus=2, initContainers=[container("init", gpus=gpus_for_init)])
    cluster.create(
        device_class(extendedResourceName=GPU), node("n-0"), resource_slice("n-0", gpus(3)), its_pod
    )
    return its_pod


@pytest.mark.parametrize("for_init", [1, 2])
def test_an_extended_resource_is_served_through_a_claim_of_the_pods_own(cluster, muster, for_init):
    its_pod = serve_with_init_container(cluster, for_init)
    cluster.await_bound(its_pod)
    [claim] = cluster.api.items(CLAIMS)
    live = cluster.read(its_pod)
    assert claim["metadata"]["ownerReferences"][0]["uid"] == live["metadata"]["uid"]
    request = "container-1-request-0"
    assert [result["request"] for result in results_of(claim)] == [request] * 2
    assert live["status"]["extendedResourceClaimStatus"] == {
        "resourceClaimName": claim["metadata"]["name"],
        "requestMappings": [
            {"containerName": name, "resourceName": GPU, "requestName": request} for name in ("init", "main")
        ],
    }


def test_an_init_container_that_needs_two_requests_is_told_why_1_34_refuses_it(cluster, muster):
    if cluster.api.get("/version")["minor"] != "34":
        pytest.skip("the limit is that of Kubernetes 1.34")
    its_pod = serve_with_init_container(cluster, 3)
    cluster.await_error([its_pod], "an init container asks for more devices than any later container")
