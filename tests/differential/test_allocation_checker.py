"""The checker passes a right allocation, and names each fault that is planted in it."""

import pytest

from allocation_checker import FINALIZER, faults_of
from device_rules import Inventory
from device_selectors import GPU, MIG, NIC, NUMA, G, cel, of_driver
from objects import named, node
from random_claims import claim_of
from random_devices import RESOURCE, counters

POD = {"metadata": {"name": "p", "uid": "u"}, "spec": {"nodeName": "a"}}
CONFIG = {"opaque": {"driver": GPU, "parameters": {"n": 1}}}


def gpu(name, model="h100", numa=0, **more):
    return {"name": name, "attributes": {"model": {"string": model}, NUMA: {"int": numa}}, **more}


def partition(name, cores):
    use = {"counterSet": "card", "counters": counters(cores=cores)}
    return {"name": name, "attributes": {}, "consumesCounters": [use]}


def nic(name, address):
    bandwidth = {"value": "10G", "requestPolicy": {"default": "1G", "validValues": ["1G", "4G"]}}
    shared = {"allowMultipleAllocations": True, "capacity": {"bandwidth": bandwidth}}
    return {"name": name, "attributes": {"address": {"string": address}}, **shared}


def slice_of(driver, pool, *devices, generation=2, count=1, node_name="a", **more):
    pool_spec = {"name": pool, "generation": generation, "resourceSliceCount": count}
    spec = {"driver": driver, "pool": pool_spec, "nodeName": node_name, "devices": devices, **more}
    return named(RESOURCE, "ResourceSlice", f"{driver}-{pool}-{generation}", spec=spec)


def result(request, driver, device, bandwidth=None):
    share = {"shareID": device, "consumedCapacity": {"bandwidth": bandwidth}} if bandwidth else {}
    return {"request": request, "driver": driver, "pool": "a", "device": device, **share}


def our_claim():
    alternatives = [{"name": name, "deviceClassName": MIG} for name in ("best", "worse")]
    nics = {"deviceClassName": NIC, "count": 2, "capacity": {"requests": {"bandwidth": "3G"}}}
    requests = [
        {
            "name": "g",
            "exactly": {"deviceClassName": GPU, "count": 2, "selectors": cel(f'{G}.model == "h100"')},
        },
        {"name": "m", "firstAvailable": alternatives},
        {"name": "n", "exactly": nics},
    ]
    constraints = [
        {"requests": ["g"], "matchAttribute": NUMA},
        {"requests": ["n"], "distinctAttribute": f"{NIC}/address"},
    ]
    return claim_of(
        "ours", requests=requests, constraints=constraints, config=[{"requests": ["m"], **CONFIG}]
    )


def inventory():
    held = [result("r", GPU, "used"), result("r", MIG, "used"), result("r", NIC, "busy", "7G")]
    tainted = gpu("tainted", taints=[{"key": "k", "effect": "NoSchedule"}])
    gpus = [gpu("g0"), gpu("g1"), gpu("used"), gpu("small", model="t4"), gpu("far", numa=1), tainted]
    card = [{"name": "card", "counters": counters(cores=4)}]
    return Inventory(
        [
            *(node(name) for name in "ab"),
            *(
                named(RESOURCE, "DeviceClass", d, spec={"selectors": cel(of_driver(d))})
                for d in (GPU, MIG, NIC)
            ),
            slice_of(GPU, "a", *gpus),
            slice_of(GPU, "a", gpu("stale"), generation=1),
            slice_of(GPU, "b", gpu("g1"), node_name="b"),
            slice_of(GPU, "incomplete", gpu("g1"), count=2),
            slice_of(
                MIG, "a", partition("half", 2), partition("used", 2), partition("big", 3), sharedCounters=card
            ),
            slice_of(NIC, "a", nic("n0", "x"), nic("n1", "y"), nic("twin", "x"), nic("busy", "z")),
            claim_of("theirs") | {"status": {"allocation": {"devices": {"results": held}}}},
            our_claim(),
        ]
    )


def written_claim():
    results = [result("g", GPU, "g0"), result("g", GPU, "g1"), result("m/best", MIG, "half")]
    results += [result("n", NIC, "n0", "4G"), result("n", NIC, "n1", "4000M")]
    on_a = {"matchFields": [{"key": "metadata.name", "operator": "In", "values": ["a"]}]}
    allocation = {
        "devices": {"results": results, "config": [{"source": "FromClaim", "requests": ["m"], **CONFIG}]},
        "nodeSelector": {"nodeSelectorTerms": [on_a]},
    }
    claim = our_claim()
    claim["metadata"]["finalizers"] = [FINALIZER]
    return claim | {
        "status": {"allocation": allocation, "reservedFor": [{"resource": "pods", **POD["metadata"]}]}
    }


def test_passes_a_right_allocation():
    assert faults_of(inventory(), POD, [written_claim()]) == []


RESULTS = "status allocation devices results"


@pytest.mark.parametrize(
    "path, value, fault",
    [
        (f"{RESULTS} 1 device", "used", "is in use"),
        (f"{RESULTS} 1 device", "g0", "is taken twice"),
        (f"{RESULTS} 1 device", "tainted", "untolerated taint"),
        (f"{RESULTS} 1 device", "far", f"constraint on {NUMA}"),
        (f"{RESULTS} 1 device", "small", "not on offer"),
        (f"{RESULTS} 1 device", "stale", "not on offer"),
        (f"{RESULTS} 1 pool", "b", "not on offer"),
        (f"{RESULTS} 1 pool", "incomplete", "not on offer"),
        (f"{RESULTS} 1", None, "wrong number of devices"),
        (f"{RESULTS} 1 request", "other", "names no request"),
        (f"{RESULTS} 1 adminAccess", True, "adminAccess"),
        (f"{RESULTS} 1 tolerations", [{"operator": "Exists"}], "tolerations"),
        (f"{RESULTS} 1 bindingConditions", ["ready"], "binding conditions"),
        (f"{RESULTS} 2 device", "big", "is overdrawn"),
        (f"{RESULTS} 2 request", "m/worse", "would have done"),
        (f"{RESULTS} 2", None, "0 alternatives"),
        (f"{RESULTS} 4 device", "busy", "too little bandwidth"),
        (f"{RESULTS} 4 device", "twin", f"constraint on {NIC}/address"),
        (f"{RESULTS} 4 consumedCapacity bandwidth", "3G", "consumedCapacity"),
        (f"{RESULTS} 4 shareID", None, "shareID"),
        ("status allocation devices config 0", None, "config of m/best"),
        ("status allocation devices config 0 requests", [], "config of g"),
        ("status allocation nodeSelector", None, "wrong about b"),
        ("status allocation nodeSelector nodeSelectorTerms 0 matchFields 0 values", ["b"], "excludes"),
        ("status allocation", None, "not allocated"),
        ("status reservedFor 0 uid", "other", "reservedFor"),
        ("metadata finalizers", None, "finalizer"),
    ],
)
def test_names_a_planted_fault(path, value, fault):
    """Sets the field at `path`, or for None removes it."""
    claim = parent = written_claim()
    *way, last = (int(step) if step.isdigit() else step for step in path.split())
    for step in way:
        parent = parent[step]
    if value is None:
        del parent[last]
    else:
        parent[last] = value
    assert any(fault in found for found in faults_of(inventory(), POD, [claim]))
