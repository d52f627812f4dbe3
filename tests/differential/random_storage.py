"""Random volumes, claims and the CSI objects around them."""

from objects import named
from random_pods import HOME, HOST, ZONE, ZONES

STORAGE = "storage.k8s.io/v1"
DRIVER = "disk.csi.test"
METERED_DRIVER = "metered.csi.test"  # Publishes CSIStorageCapacity.
BETA_ZONE = "failure-domain.beta.kubernetes.io/zone"
REGION = "topology.kubernetes.io/region"


def storage_class(name, provisioner, mode="WaitForFirstConsumer", **fields):
    return named(STORAGE, "StorageClass", name, provisioner=provisioner, volumeBindingMode=mode, **fields)


def volume(dice, name, node_names, mebibytes, **spec):
    key, values = dice.choice([(ZONE, ZONES), (HOST, node_names)])
    term = {"matchExpressions": [{"key": key, "operator": "In", "values": dice.some(values, 1, 3)}]}
    spec = {
        "capacity": {"storage": f"{mebibytes}Mi"},
        "accessModes": ["ReadWriteOnce"],
        "csi": {"driver": DRIVER, "volumeHandle": name},
        **dice.maybe(0.5, nodeAffinity={"required": {"nodeSelectorTerms": [term]}}),
        **spec,
    }
    return named("v1", "PersistentVolume", name, spec=spec)


def claim(name, mebibytes, **spec):
    spec = {
        "accessModes": ["ReadWriteOnce"],
        "resources": {"requests": {"storage": f"{mebibytes}Mi"}},
        **spec,
    }
    return named("v1", "PersistentVolumeClaim", name, HOME, spec=spec)


def bound_claim(dice, name, node_names):
    modes = [dice.choice(["ReadWriteOnce", "ReadWriteMany", "ReadWriteOncePod"])]
    bound = claim(name, 100, volumeName=name, accessModes=modes)
    bound["metadata"]["annotations"] = {"pv.kubernetes.io/bind-completed": "yes"} if dice.chance(0.92) else {}
    if dice.chance(0.03):
        return [bound]
    disk = volume(dice, name, node_names, 100, accessModes=modes, claimRef={"namespace": HOME, "name": name})
    if dice.chance(0.7):
        zones = "__".join(dice.sample(ZONES, dice.choice([1, 1, 2])))
        disk["metadata"]["labels"] = dice.choice([{ZONE: zones}, {BETA_ZONE: zones}, {REGION: "north"}])
    return [bound, disk]


def waiting_claim(dice, name, node_names):
    class_name = dice.choice(["static"] * 4 + ["dynamic"] * 3 + ["metered"] * 4 + ["immediate"])
    spec = {
        **dice.maybe(0.1, selector={"matchLabels": {"speed": "fast"}}),
        **dice.maybe(0.05, volumeMode="Block"),
        **dice.maybe(0.05, accessModes=["ReadWriteMany"]),
    }
    waiting = claim(name, dice.choice([100, 300, 600]), storageClassName=class_name, **spec)
    if dice.chance(0.1):
        waiting["metadata"]["annotations"] = {"volume.kubernetes.io/selected-node": dice.choice(node_names)}
    return waiting


def free_volumes(dice, node_names, waiting):
    # Sizes differ, because kube-scheduler chooses among equal volumes by the order of a hash map.
    for size in dice.some(range(100, 1000, 50), 2, 5):
        spec = {
            "storageClassName": dice.choice(["static", "static", "static", "dynamic"]),
            **dice.maybe(0.1, volumeMode="Block"),
            **dice.maybe(0.3, accessModes=["ReadWriteOnce", "ReadWriteMany"]),
        }
        if waiting and dice.chance(0.1):
            spec["claimRef"] = {"namespace": HOME, "name": waiting.pop()}
        free = volume(dice, f"free-{size}", node_names, size, **spec)
        free["metadata"]["labels"] = dice.maybe(0.5, speed="fast")
        yield {**free, **dice.maybe(0.9, status={"phase": "Available"})}


def capacities(dice):
    for zone in dice.some(ZONES, 1, 3):
        fields = {
            "storageClassName": "metered",
            "nodeTopology": {"matchLabels": {ZONE: zone}},
            "capacity": dice.choice(["200Mi", "500Mi", "1Gi"]),
            **dice.maybe(0.3, maximumVolumeSize=dice.choice(["100Mi", "300Mi"])),
        }
        yield named(STORAGE, "CSIStorageCapacity", zone, HOME, **fields)


def csi_node(dice, name):
    drivers = [
        {
            "name": driver,
            "nodeID": name,
            **dice.maybe(0.8, allocatable={"count": dice.choice([0, 1, 1, 2, 3])}),
        }
        for driver in [DRIVER, *dice.some([METERED_DRIVER, "ebs.csi.aws.com", "pd.csi.storage.gke.io"], 0, 2)]
    ]
    return named(STORAGE, "CSINode", name, spec={"drivers": drivers})


def random_storage(dice, node_names):
    """Returns the objects, and the names of the claims among them."""
    bound = [f"bound-{i}" for i in range(dice.randint(5, 8))]
    waiting = [f"waiting-{i}" for i in range(dice.randint(3, 5))]
    topologies = [{"matchLabelExpressions": [{"key": ZONE, "values": dice.some(ZONES)}]}]
    objects = [
        storage_class("static", "kubernetes.io/no-provisioner"),
        storage_class("dynamic", DRIVER, **dice.maybe(0.6, allowedTopologies=topologies)),
        storage_class("metered", METERED_DRIVER),
        storage_class("immediate", DRIVER, "Immediate"),
        named(STORAGE, "CSIDriver", METERED_DRIVER, spec={"storageCapacity": dice.chance(0.9)}),
        *capacities(dice),
        *(csi_node(dice, name) for name in node_names if dice.chance(0.6)),
        *(obj for name in bound for obj in bound_claim(dice, name, node_names)),
        *(waiting_claim(dice, name, node_names) for name in waiting),
        *free_volumes(dice, node_names, list(waiting)),
    ]
    for name in dice.some(bound, 0, 2):
        spec = {
            "attacher": DRIVER,
            "nodeName": dice.choice(node_names),
            "source": {"persistentVolumeName": name},
        }
        objects.append(named(STORAGE, "VolumeAttachment", name, spec=spec))
    return objects, bound + waiting
