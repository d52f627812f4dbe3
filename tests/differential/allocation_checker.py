"""Judges the allocations that a scheduler has written for one pod."""

import json

from device_rules import Pick, key_of, requests_of, results_of, selects
from device_selectors import amount

FINALIZER = "resource.kubernetes.io/delete-protection"


def faults_of(inventory, pod, claims):
    """`pod` is bound, `claims` are its own as they are now, and `inventory` is from before."""
    node = inventory.nodes[pod["spec"]["nodeName"]]
    faults, requests, picks = [], [], []
    for written in claims:
        claim = inventory.claims[written["metadata"]["name"]]
        faults += bookkeeping_faults(claim, written, pod, node)
        if not results_of(claim) and results_of(written):
            its_requests = requests_of(claim)
            its_picks = read_picks(inventory, its_requests, written, node, faults)
            faults += config_faults(inventory, claim, written, its_picks)
            faults += reach_faults(inventory, written, its_picks, node)
            requests += its_requests
            picks += its_picks
    faults += inventory.conflicts(picks)
    return faults or list(preference_faults(inventory, requests, picks, node))


def bookkeeping_faults(claim, written, pod, node):
    status = written.get("status", {})
    if not results_of(written):
        yield "a claim is not allocated"
        return
    if results_of(claim) and status["allocation"] != claim["status"]["allocation"]:
        yield "an earlier allocation has changed"
    if not selects(status["allocation"].get("nodeSelector"), node):
        yield "the pod is on a node that its allocation excludes"
    consumer = {"resource": "pods", "name": pod["metadata"]["name"], "uid": pod["metadata"]["uid"]}
    if status.get("reservedFor") != [*claim.get("status", {}).get("reservedFor", []), consumer]:
        yield "reservedFor is not its earlier entries and the pod"
    if FINALIZER not in written["metadata"].get("finalizers", []):
        yield "the finalizer is missing"


def read_picks(inventory, requests, written, node, faults):
    results, picks = results_of(written), []
    if {each["request"] for each in results} - {choice.name for request in requests for choice in request}:
        faults.append("a result names no request")
    for request in requests:
        chosen = [choice for choice in request if any(each["request"] == choice.name for each in results)]
        if len(chosen) != 1:
            faults.append(f"{len(chosen)} alternatives serve {request[0].name}")
        for choice in chosen:
            own = [each for each in results if each["request"] == choice.name]
            matching = {device.key: device for device in inventory.matching(choice, node)}
            if len(own) != (len(matching) if choice.takes_all else choice.spec.get("count", 1)):
                faults.append(f"{choice.name} has the wrong number of devices")
            for result in own:
                if device := matching.get(key_of(result)):
                    picks.append(Pick(choice, device))
                    faults += result_faults(result, choice, device)
                else:
                    faults.append(f"{'/'.join(key_of(result))} is not on offer to {choice.name} on this node")
    return picks


def result_faults(result, choice, device):
    if result.get("adminAccess", False) != choice.admin:
        yield "adminAccess is not as requested"
    if result.get("tolerations") != choice.spec.get("tolerations"):
        yield "the tolerations are not those of the request"
    if any(
        result.get(name) != device.spec.get(name)
        for name in ("bindingConditions", "bindingFailureConditions")
    ):
        yield "the binding conditions are not those of the device"
    if ("shareID" in result) != device.shared:
        yield "a shareID is missing or out of place"
    consumed = {name: amount(each) for name, each in result.get("consumedCapacity", {}).items()}
    if consumed != (device.share_for(choice.capacity) if device.shared else {}):
        yield "consumedCapacity is wrong"


def config_faults(inventory, claim, written, picks):
    """Releases group the entries differently; what counts is which of them a request gets, in which order."""

    def effective(configs, choice):
        applying = (each for each in configs if choice.among(each.get("requests")))
        return list(
            dict.fromkeys(json.dumps([each["source"], each["opaque"]], sort_keys=True) for each in applying)
        )

    for choice in {each.choice for each in picks}:
        of_class = inventory.classes[choice.spec["deviceClassName"]]["spec"].get("config", [])
        wanted = [each | {"source": "FromClass"} for each in of_class]
        wanted += [each | {"source": "FromClaim"} for each in claim["spec"]["devices"].get("config", [])]
        found = written["status"]["allocation"]["devices"].get("config", [])
        if effective(found, choice) != effective(wanted, choice):
            yield f"the config of {choice.name} is wrong"


def reach_faults(inventory, written, picks, node):
    def reaches(device, other):
        return other is node if device.spec.get("bindsToNode") else device.reaches(other)

    for name, other in inventory.nodes.items():
        selected = selects(written["status"]["allocation"].get("nodeSelector"), other)
        if selected != all(reaches(each.device, other) for each in picks):
            yield f"the nodeSelector is wrong about {name}"


def preference_faults(inventory, requests, picks, node):
    before = ()
    for i, request in enumerate(requests):
        own = tuple(each for each in picks if each.choice in request)
        preferred = request[: request.index(own[0].choice)]
        if inventory.solve([preferred, *requests[i + 1 :]], node, before) is not None:
            yield f"an alternative before {own[0].choice.name} would have done"
        before += own
