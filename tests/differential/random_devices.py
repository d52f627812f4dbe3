"""Random ResourceSlices, DeviceClasses and DeviceTaintRules."""

from device_selectors import GPU, LINK, MIG, NIC, NUMA, SELECTORS, cel, of_driver
from objects import named

RESOURCE = "resource.k8s.io/v1"
RACK = "example.com/rack"
RACKS = ["r0", "r1", "r2"]
TAINT_KEYS = ["example.com/hot", "example.com/old"]
EXTENDED = "example.com/accelerator"
CONDITION = "example.com/attached"
# The driver whose devices each class holds; None stands for any.
CLASSES = {"gpu": GPU, "picky-gpu": GPU, "mig": MIG, "nic": NIC, "link": LINK, "any": None}
BANDWIDTH_POLICIES = [
    {},
    {"requestPolicy": {"default": "2G"}},
    {"requestPolicy": {"default": "1G", "validValues": ["1G", "4G", "6G"]}},
    {"requestPolicy": {"default": "2G", "validRange": {"min": "2G"}}},
    {"requestPolicy": {"default": "1G", "validRange": {"min": "1G", "max": "7G", "step": "2G"}}},
]


def opaque(dice):
    return {
        "opaque": {"driver": GPU, "parameters": {"n": dice.randrange(10**6), "nested": {"a": [True, "é"]}}}
    }


def random_taint(dice):
    effect = dice.choice(["NoSchedule", "NoExecute"])
    return {"key": dice.choice(TAINT_KEYS), "effect": effect, **dice.maybe(0.5, value="very")}


def counters(**values):
    return {name: {"value": str(value)} for name, value in values.items()}


def gpus(dice, _):
    models = dice.some(["h100", "a100", "t4"])
    for index in range(dice.randint(2, 8)):
        model = dice.choice(models)
        attributes = {
            dice.choice(["model", f"{GPU}/model"]): {"string": model},
            "index": {"int": index},
            "healthy": {"bool": dice.chance(0.8)},
            "firmware": {"version": dice.choice(["1.9.0", "1.10.0"])},
        }
        memory = {"h100": "80Gi", "a100": "40Gi", "t4": "16Gi"}[model]
        yield {"attributes": attributes, "capacity": {"memory": {"value": memory}}}


def partitions(dice, _):
    """Two cards, each on offer in more ways than it has room for."""
    for card in range(2):
        for size in dice.some([1, 1, 1, 2, 2, 4], 3, 5):
            use = counters(cores=size, memory=f"{size * dice.choice([10, 15])}Gi")
            yield {
                "attributes": {"profile": {"string": f"{size}g"}, "parent": {"int": card}},
                "consumesCounters": [{"counterSet": f"card-{card}", "counters": use}],
            }


def nics(dice, theme):
    for index in range(dice.randint(1, 3)):
        # kube-scheduler tells values apart only if they belong to different devices.
        address = f"10.{dice.randint(0, 1)}.0.{index if theme.has_peer else 1}"
        device = {"attributes": {"address": {"string": address}}, "capacity": {"bandwidth": {"value": "10G"}}}
        if dice.chance(0.85):
            device["allowMultipleAllocations"] = True
            device["capacity"]["bandwidth"] |= dice.choice(BANDWIDTH_POLICIES)
            if dice.chance(0.4):
                device["capacity"]["queues"] = {"value": "3", "requestPolicy": {"default": "1"}}
        yield device


def links(dice, theme):
    for _ in range(dice.randint(3, 4)):
        device = {"attributes": {"modes": {"string": dice.choice(["ib", "ib,roce", "roce"])}}}
        if theme.conditions and dice.chance(0.7):
            device |= {"bindingConditions": [CONDITION], "bindingFailureConditions": ["example.com/lost"]}
            device |= dice.maybe(0.5, bindsToNode=True)
        yield device


MAKERS = {GPU: gpus, MIG: partitions, NIC: nics, LINK: links}


def far_reach(dice):
    if dice.chance(0.3):
        return {"allNodes": True}
    racks = {"key": RACK, "operator": dice.choice(["In", "NotIn"]), "values": dice.some(RACKS)}
    return {"nodeSelector": {"nodeSelectorTerms": [{"matchExpressions": [racks]}]}}


def random_devices(dice, theme, driver):
    devices = list(MAKERS[driver](dice, theme))
    for index, device in enumerate(devices):
        device["name"] = f"d{index}"
        if dice.chance(0.9):
            device["attributes"][NUMA] = {"int": dice.randint(0, 1)}
        if theme.taints and dice.chance(0.25):
            device["taints"] = [random_taint(dice)]
    return devices


def random_pool(dice, theme, driver, name, reach, node_names):
    devices = random_devices(dice, theme, driver)
    common = {"driver": driver, **reach}
    parts = [devices]
    if driver == MIG:
        common["sharedCounters"] = [
            {"name": f"card-{card}", "counters": counters(cores=4, memory="50Gi")} for card in range(2)
        ]
    elif theme.singly:
        parts = [[device] for device in devices]
    elif driver == GPU and not theme.conditions and dice.chance(0.3):
        parts = [devices[:1], devices[1:]]
    if "perDeviceNodeSelection" in reach:
        for device in devices:
            device |= dice.choice([{"nodeName": dice.choice(node_names)}, far_reach(dice)])

    pool = {"name": name, "generation": 5, "resourceSliceCount": len(parts)}
    specs = [{**common, "pool": pool, "devices": part} for part in parts]
    if driver == GPU and dice.chance(0.25):
        stale = [
            {**device, "name": f"old-{device['name']}"} for device in random_devices(dice, theme, driver)
        ]
        where = {} if theme.has_peer else {"nodeName": dice.choice(node_names)}
        specs.append({**common, **where, "pool": {**pool, "generation": 4}, "devices": stale})
    if theme.broken_pools and driver != MIG and dice.chance(0.3):
        pool["resourceSliceCount"] += 1
        if dice.chance(0.5):
            specs.append({**common, "pool": pool, "devices": devices[:1]})
    return [
        named(RESOURCE, "ResourceSlice", f"{name}-{i}.{driver}", spec=spec) for i, spec in enumerate(specs)
    ]


def random_slices(dice, theme, node_names):
    slices = []
    for driver in dict.fromkeys(theme.drivers):
        reaches = {name: {"nodeName": name} for name in node_names if dice.chance(0.85)}
        if driver == LINK:
            reaches = {f"fabric-{i}": far_reach(dice) for i in range(3)}
        if driver in (LINK, MIG) and theme.per_device_nodes:
            reaches["scattered"] = {"perDeviceNodeSelection": True}
        for name, reach in reaches.items():
            slices += random_pool(dice, theme, driver, name, reach, node_names)
    return slices


def random_classes(dice, theme):
    for name, driver in CLASSES.items():
        spec = {"selectors": cel(of_driver(driver)) if driver else []}
        if name == "picky-gpu":
            spec["selectors"] += cel(dice.choice(list(SELECTORS[GPU])))
        if name == "gpu" and theme.extended:
            spec["extendedResourceName"] = EXTENDED
        spec |= dice.maybe(0.5, config=dice.several(lambda: opaque(dice)))
        yield named(RESOURCE, "DeviceClass", name, spec=spec)


def random_taint_rules(dice, node_names):
    for i in range(2):
        selector = {"driver": GPU, **dice.choice([{"pool": dice.choice(node_names)}, {"device": f"d{i}"}])}
        spec = {"deviceSelector": selector, "taint": random_taint(dice)}
        yield named("resource.k8s.io/v1alpha3", "DeviceTaintRule", f"rule-{i}", spec=spec)
