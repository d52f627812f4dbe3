"""The rules of resource.k8s.io, written plainly and apart from Muster's, and a search that tries all."""

import itertools
import math
from collections import Counter, defaultdict
from dataclasses import dataclass
from typing import NamedTuple

from device_selectors import MEANINGS, amount


def of_kind(objects, kind):
    return {each["metadata"]["name"]: each for each in objects if each["kind"] == kind}


def selects(node_selector, node):
    """An absent selector selects every node."""

    def holds(requirement, values):
        return (values.get(requirement["key"]) in requirement["values"]) == (requirement["operator"] == "In")

    return node_selector is None or any(
        all(holds(each, node["metadata"]["labels"]) for each in term.get("matchExpressions", []))
        and all(
            holds(each, {"metadata.name": node["metadata"]["name"]}) for each in term.get("matchFields", [])
        )
        for term in node_selector["nodeSelectorTerms"]
    )


class Device:
    def __init__(self, slice_spec, spec, rules):
        self.spec = spec
        self.key = self.driver, self.pool, self.name = (
            slice_spec["driver"],
            slice_spec["pool"]["name"],
            spec["name"],
        )
        self.reach = spec if slice_spec.get("perDeviceNodeSelection") else slice_spec
        self.shared = spec.get("allowMultipleAllocations", False)
        self.capacity = spec.get("capacity", {})
        identity = {"driver": self.driver, "pool": self.pool, "device": self.name}
        ruled = [rule["taint"] for rule in rules if rule["deviceSelector"].items() <= identity.items()]
        self.taints = spec.get("taints", []) + ruled
        self.counters = {
            (self.driver, self.pool, use["counterSet"], name): amount(counter["value"])
            for use in spec.get("consumesCounters", [])
            for name, counter in use["counters"].items()
        }

    def __repr__(self):
        return "/".join(self.key)

    def attribute(self, name):
        """Its type and value, or None."""
        short = name.removeprefix(f"{self.driver}/")
        attributes = self.spec["attributes"]
        found = attributes.get(short) or attributes.get(f"{self.driver}/{short}")
        return found and next(iter(found.items()))

    def value(self, name):
        return (self.attribute(name) or (None, None))[1]

    def reaches(self, node):
        name = node["metadata"]["name"]
        return self.reach.get("nodeName", name) == name and selects(self.reach.get("nodeSelector"), node)

    def share_for(self, requested):
        """What a request consumes of each capacity; None if the device cannot serve it."""
        if not requested.keys() <= self.capacity.keys():
            return None
        share = {name: rounded_up(requested.get(name), each) for name, each in self.capacity.items()}
        return (
            share
            if all(share[name] <= amount(each["value"]) for name, each in self.capacity.items())
            else None
        )


def rounded_up(quantity, capacity):
    policy = capacity.get("requestPolicy", {})
    if quantity is None:
        return amount(policy.get("default", capacity["value"]))
    wanted = amount(quantity)
    if "validValues" in policy:
        return min((each for each in map(amount, policy["validValues"]) if each >= wanted), default=math.inf)
    valid = {name: amount(each) for name, each in policy.get("validRange", {}).items()}
    wanted = max(wanted, valid.get("min", 0))
    if "step" in valid:
        wanted += -(wanted - valid["min"]) % valid["step"]
    return wanted if wanted <= valid.get("max", math.inf) else math.inf


def tolerates(toleration, taint):
    return all(toleration.get(field) in (None, taint[field]) for field in ("key", "effect")) and (
        toleration["operator"] == "Exists" or toleration.get("value") == taint.get("value")
    )


@dataclass(frozen=True, eq=False)
class Choice:
    """A request's `exactly`, or one of its alternatives."""

    claim: dict
    name: str  # As a result spells it.
    spec: dict

    @property
    def admin(self):
        return self.spec.get("adminAccess", False)

    @property
    def takes_all(self):
        return self.spec.get("allocationMode") == "All"

    @property
    def capacity(self):
        return self.spec.get("capacity", {}).get("requests", {})

    def among(self, names):
        return not names or self.name in names or self.name.split("/")[0] in names


def requests_of(claim):
    """For each request, its choices in the order of preference."""
    return [
        [Choice(claim, each["name"], each["exactly"])]
        if "exactly" in each
        else [Choice(claim, f"{each['name']}/{sub['name']}", sub) for sub in each["firstAvailable"]]
        for each in claim["spec"]["devices"].get("requests", [])
    ]


class Pick(NamedTuple):
    choice: Choice
    device: Device


def results_of(claim):
    return claim.get("status", {}).get("allocation", {}).get("devices", {}).get("results", [])


def key_of(result):
    return result["driver"], result["pool"], result["device"]


class Inventory:
    """The usable devices of a cluster, and what its claims hold of them."""

    def __init__(self, objects):
        self.nodes, self.classes = of_kind(objects, "Node"), of_kind(objects, "DeviceClass")
        self.claims = {}
        self.devices, self.counters = {}, {}
        self.taken, self.consumed = set(), defaultdict(Counter)
        rules = [each["spec"] for each in of_kind(objects, "DeviceTaintRule").values()]
        pools = defaultdict(list)
        for each in of_kind(objects, "ResourceSlice").values():
            pools[each["spec"]["driver"], each["spec"]["pool"]["name"]].append(each["spec"])
        for pool, slices in pools.items():
            newest = max(each["pool"]["generation"] for each in slices)
            self._add_pool(pool, [each for each in slices if each["pool"]["generation"] == newest], rules)
        for claim in of_kind(objects, "ResourceClaim").values():
            self.record(claim)

    def _add_pool(self, pool, slices, rules):
        devices = [Device(each, device, rules) for each in slices for device in each["devices"]]
        by_key = {device.key: device for device in devices}
        if len(slices) != slices[0]["pool"]["resourceSliceCount"] or len(by_key) != len(devices):
            return
        self.devices |= by_key
        for counter_set in (counter_set for each in slices for counter_set in each.get("sharedCounters", [])):
            for name, counter in counter_set["counters"].items():
                self.counters[(*pool, counter_set["name"], name)] = amount(counter["value"])

    def record(self, claim):
        self.claims[claim["metadata"]["name"]] = {**claim, "status": {}}
        self.take_status(claim)

    def take_status(self, written):
        claim = self.claims[written["metadata"]["name"]]
        counted = results_of(claim)
        claim["status"] = written.get("status", {})
        for result in [] if counted else results_of(claim):
            if not result.get("adminAccess"):
                self.taken.add(key_of(result))
                for name, quantity in result.get("consumedCapacity", {}).items():
                    self.consumed[key_of(result)][name] += amount(quantity)

    def matching(self, choice, node):
        selectors = self.classes[choice.spec["deviceClassName"]]["spec"]["selectors"]
        meanings = [
            MEANINGS[each["cel"]["expression"]] for each in selectors + choice.spec.get("selectors", [])
        ]
        return [
            device
            for device in self.devices.values()
            if device.reaches(node)
            and all(holds(device) for holds in meanings)
            and device.share_for(choice.capacity) is not None
        ]

    def conflicts(self, picks):
        """Yields why these picks cannot be made together, each of which matches its request."""
        for i, (choice, device) in enumerate(picks):
            tolerations = choice.spec.get("tolerations", [])
            if not all(any(tolerates(each, taint) for each in tolerations) for taint in device.taints):
                yield f"{device} has an untolerated taint"
            if not device.shared and not choice.admin and device.key in self.taken:
                yield f"{device} is in use"
            if any(
                each.device is device and (not device.shared or each.choice is choice) for each in picks[:i]
            ):
                yield f"{device} is taken twice"
        yield from self._overdrafts(picks)
        for claim in {id(each.choice.claim): each.choice.claim for each in picks}.values():
            yield from broken_constraints(claim, [each for each in picks if each.choice.claim is claim])

    def _overdrafts(self, picks):
        for device in {each.device for each in picks if each.device.shared}:
            shares = [device.share_for(each.choice.capacity) for each in picks if each.device is device]
            for name, capacity in device.capacity.items():
                if self.consumed[device.key][name] + sum(each[name] for each in shares) > amount(
                    capacity["value"]
                ):
                    yield f"{device} has too little {name}"
        for counter in {counter for each in picks for counter in each.device.counters}:
            active = (self.taken & self.devices.keys()) | {each.device.key for each in picks}
            if sum(self.devices[key].counters.get(counter, 0) for key in active) > self.counters[counter]:
                yield f"counter {counter} is overdrawn"

    def solve(self, requests, node, picks=()):
        """`picks` and more of them that satisfy `requests`, or None."""
        if not requests:
            return picks
        for choice in requests[0]:
            devices = self.matching(choice, node)
            count = max(len(devices), 1) if choice.takes_all else choice.spec.get("count", 1)
            usable = [each for each in devices if not any(self.conflicts((*picks, Pick(choice, each))))]
            for chosen in itertools.combinations(usable, count):
                more = (*picks, *(Pick(choice, device) for device in chosen))
                if (
                    not any(self.conflicts(more))
                    and (solved := self.solve(requests[1:], node, more)) is not None
                ):
                    return solved
        return None

    def fits(self, claims, node):
        allocations = [each["status"]["allocation"] for each in claims if results_of(each)]
        requests = [request for each in claims if not results_of(each) for request in requests_of(each)]
        return (
            all(selects(each.get("nodeSelector"), node) for each in allocations)
            and all(self.solve([request], node) is not None for request in requests)
            and self.solve(requests, node) is not None
        )


def broken_constraints(claim, picks):
    for constraint in claim["spec"]["devices"].get("constraints", []):
        name = constraint.get("matchAttribute") or constraint["distinctAttribute"]
        values = [each.device.attribute(name) for each in picks if each.choice.among(constraint["requests"])]
        allowed = min(len(values), 1) if "matchAttribute" in constraint else len(values)
        if None in values or len(set(values)) != allowed:
            yield f"the constraint on {name} is broken"
