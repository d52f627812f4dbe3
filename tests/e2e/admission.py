"""Kueue's AdmissionCheck protocol, for the tests that run Kueue and those that play it."""

from api import collection_of
from objects import named, now

API_VERSION = "kueue.x-k8s.io/v1beta2"
CONTROLLER = "muster.sched/placement"
ROOM_HELD = "Room is held for"
PODS_PLACED = "Its pods have their nodes."


def entry_of(workload, check):
    """Empty if the Workload has no entry for that check."""
    entries = workload.get("status", {}).get("admissionChecks", [])
    return next((each for each in entries if each["name"] == check), {})


def has_quota(workload):
    return "admission" in workload.get("status", {})


def apply_answer(api, workload, check, state, **fields):
    """Writes one entry as a check's controller does, and leaves the others."""
    entry = {"name": check, "state": state, "message": "", "lastTransitionTime": now(), **fields}
    name, namespace = workload["metadata"]["name"], workload["metadata"]["namespace"]
    patch = named(API_VERSION, "Workload", name, namespace, status={"admissionChecks": [entry]})
    path = f"{collection_of(patch)}/{name}/status?fieldManager={check}&force=true"
    api.request("PATCH", path, patch, "application/apply-patch+yaml")
