"""Builders for the kinds of resource.k8s.io, and fixtures for the tests that use them."""

import pytest

from api import eventually
from objects import named, pod

API = "resource.k8s.io/v1"
DRIVER = "gpu.example.com"
CLAIMS = f"/apis/{API}/namespaces/default/resourceclaims"
DEVICE_COLLECTIONS = [
    CLAIMS,
    f"/apis/{API}/namespaces/default/resourceclaimtemplates",
    f"/apis/{API}/resourceslices",
    f"/apis/{API}/deviceclasses",
]


def selecting(expression):
    return [{"cel": {"expression": expression}}]


def device_class(name="gpu", driver=DRIVER, **spec):
    return named(
        API, "DeviceClass", name, spec={"selectors": selecting(f"device.driver == '{driver}'"), **spec}
    )


def gpus(count, **fields):
    return [{"name": f"d{i}", "attributes": {"index": {"int": i}}, **fields} for i in range(count)]


def resource_slice(pool, devices, driver=DRIVER, **spec):
    """A whole pool, on the node of its name."""
    pool_of_one = {"name": pool, "generation": 1, "resourceSliceCount": 1}
    spec = {"driver": driver, "pool": pool_of_one, "nodeName": pool, "devices": devices, **spec}
    return named(API, "ResourceSlice", f"{pool}-{driver}", spec=spec)


def wanting(count=1, class_name="gpu", config=None, **fields):
    request = {"name": "r", "exactly": {"deviceClassName": class_name, "count": count, **fields}}
    return {"devices": {"requests": [request], "config": config}}


def device_claim(name, spec=None):
    return named(API, "ResourceClaim", name, "default", spec=spec or wanting())


def claim_template(name, spec=None):
    return named(API, "ResourceClaimTemplate", name, "default", spec={"spec": spec or wanting()})


def from_templates(*names):
    return [{"name": name, "resourceClaimTemplateName": name} for name in names]


def user(name, spec=None, **fields):
    """A claim, and a pod of the same name that uses it."""
    return device_claim(name, spec), pod(
        name, resourceClaims=[{"name": "c", "resourceClaimName": name}], **fields
    )


def results_of(live_claim):
    return live_claim.get("status", {}).get("allocation", {}).get("devices", {}).get("results", [])


def devices_of(live_claim):
    return [f"{result['pool']}/{result['device']}" for result in results_of(live_claim)]


def await_devices(cluster, claim, devices):
    def check():
        assert devices_of(cluster.read(claim)) == devices

    eventually(check)


@pytest.fixture(autouse=True)
def devices_cleared(control_plane, cluster):
    """As an autouse fixture it ends after the test's programs, so no controller undoes the clearing."""
    control_plane.skip_before(34)
    yield
    # A patch would spell the opaque parameters otherwise than these tests do, which is refused as a change.
    for claim in cluster.api.items(CLAIMS):
        if claim["metadata"].pop("finalizers", None):
            cluster.api.request("PUT", f"{CLAIMS}/{claim['metadata']['name']}", claim)
    cluster.clear_collections(DEVICE_COLLECTIONS)


@pytest.fixture
def claim_controller(launch):
    launch.peer("kube-controller-manager", "--controllers=resourceclaim-controller")
