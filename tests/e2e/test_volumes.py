"""Volumes, with the real PV and ephemeral-volume controllers. The tests play the provisioner."""

import pytest

from api import eventually
from cluster import Waiting
from objects import GANG, MIN_COUNT, named, node, pod

STORAGE = "storage.k8s.io/v1"
DRIVER = "csi.example.com"
HOST = "kubernetes.io/hostname"
ZONE = "topology.kubernetes.io/zone"
SELECTED_NODE = "volume.kubernetes.io/selected-node"
POOLS = f"/apis/{STORAGE}/namespaces/default/csistoragecapacities"
COLLECTIONS = [
    "/api/v1/namespaces/default/persistentvolumeclaims",
    "/api/v1/persistentvolumes",
    POOLS,
    *(f"/apis/{STORAGE}/{each}" for each in "storageclasses csidrivers csinodes volumeattachments".split()),
]


def storage_class(name, provisioner=DRIVER, **fields):
    fields = {"provisioner": provisioner, "volumeBindingMode": "WaitForFirstConsumer", **fields}
    return named(STORAGE, "StorageClass", name, **fields)


def local_class():
    return storage_class("local", "kubernetes.io/no-provisioner")


def claim(name, class_name, size="1Gi", mode="ReadWriteOnce", **spec):
    spec.update(storageClassName=class_name, accessModes=[mode], resources={"requests": {"storage": size}})
    return named("v1", "PersistentVolumeClaim", name, "default", spec=spec)


def only_on(key, value, kind="matchExpressions"):
    return {"required": {"nodeSelectorTerms": [{kind: [{"key": key, "operator": "In", "values": [value]}]}]}}


def volume(name, class_name, size="1Gi", mode="ReadWriteOnce", source=None, **spec):
    spec.update(source or {"csi": {"driver": DRIVER, "volumeHandle": name}})
    spec.update(storageClassName=class_name, accessModes=[mode], capacity={"storage": size})
    return named("v1", "PersistentVolume", name, spec=spec)


def bound(name, mode="ReadWriteOnce", labels=None, **spec):
    """A volume and its claim, as the controller would leave them."""
    made = volume(name, "", mode=mode, **spec)
    made["metadata"]["labels"] = labels
    owner = claim(name, "", mode=mode, volumeName=name)
    owner["metadata"]["annotations"] = {"pv.kubernetes.io/bind-completed": "yes"}
    return made, owner


def mounts(*claims):
    return [{"name": name, "persistentVolumeClaim": {"claimName": name}} for name in claims]


def volume_member(name, size, **fields):
    return pod(name, labels={GANG: "g"}, annotations={MIN_COUNT: str(size)}, volumes=mounts(name), **fields)


@pytest.fixture(autouse=True)
def storage_cleared(cluster):
    """As an autouse fixture it ends after the test's programs, so no controller undoes the clearing."""
    yield
    cluster.clear_collections(COLLECTIONS)


@pytest.fixture
def controllers(launch):
    wanted = "--controllers=persistentvolume-binder-controller,ephemeral-volume-controller"
    launch.peer("kube-controller-manager", wanted)


def await_selected_node(cluster, wanted):
    def check():
        assert cluster.api.exists(cluster.path_of(wanted))
        annotations = cluster.read(wanted)["metadata"].get("annotations", {})
        assert SELECTED_NODE in annotations
        return annotations[SELECTED_NODE]

    return eventually(check)


def provision(cluster, wanted):
    """Makes the claim's volume on the node that the scheduler selected, and returns that node."""
    host = await_selected_node(cluster, wanted)
    meta = cluster.read(wanted)["metadata"]
    reference = {key: meta[key] for key in ("namespace", "name", "uid")}
    cluster.create(
        volume(f"for-{meta['name']}", "fast", claimRef=reference, nodeAffinity=only_on(HOST, host))
    )
    return host


def test_the_members_of_a_gang_each_get_a_local_volume_of_their_own(cluster, muster, controllers):
    claims = [claim(f"m-{i}", "local") for i in range(3)]
    members = [volume_member(f"m-{i}", 3) for i in range(3)]
    hosts = {"v-0": "n-0", "v-1": "n-0", "v-2": "n-2"}
    volumes = [volume(name, "local", nodeAffinity=only_on(HOST, host)) for name, host in hosts.items()]
    cluster.create(*(node(f"n-{i}") for i in range(3)), local_class(), *volumes[:2], *claims, *members)
    cluster.await_waiting(
        members,
        "Unschedulable",
        "gang default/g: 2 of 3 fit. 0/3 nodes are available: "
        "3 node(s) didn't find available persistent volumes to bind.",
    )
    assert [call for call in cluster.calls("persistentvolumes") if call.verb == "patch"] == []

    cluster.create(volumes[2])
    nodes = cluster.await_bound(*members)
    names = [cluster.read(each)["spec"]["volumeName"] for each in claims]
    assert sorted(names) == sorted(hosts)
    assert [hosts[name] for name in names] == nodes
    stored = cluster.read(volumes[0])
    assert stored["metadata"]["annotations"]["pv.kubernetes.io/bound-by-controller"] == "yes"
    assert stored["spec"]["persistentVolumeReclaimPolicy"] == "Retain"


def test_an_ephemeral_volume_is_provisioned_where_there_is_capacity(cluster, muster, controllers):
    wanted = claim("p-scratch", "fast")
    source = {"volumeClaimTemplate": {"spec": wanted["spec"]}}
    user = pod("p", volumes=[{"name": "scratch", "ephemeral": source}])
    driver = named(STORAGE, "CSIDriver", DRIVER, spec={"storageCapacity": True})
    cluster.create(node("n-0"), node("n-1"), storage_class("fast"), driver)
    cluster.settle()
    cluster.create(user)

    def short_of_space():
        assert "2 node(s) did not have enough free storage" in str(cluster.states(user))

    eventually(short_of_space)
    pool = {"storageClassName": "fast", "capacity": "1Gi", "nodeTopology": {"matchLabels": {HOST: "n-1"}}}
    cluster.api.request("POST", POOLS, named(STORAGE, "CSIStorageCapacity", "pool", "default", **pool))
    assert await_selected_node(cluster, wanted) == "n-1"
    cluster.settle()
    assert cluster.calls("pods/binding") == []
    provision(cluster, wanted)
    assert cluster.await_bound(user) == ["n-1"]


def test_no_member_binds_while_one_volume_cannot_be_provisioned(cluster, muster, controllers):
    good, bad = claim("good", "fast"), claim("bad", "fast")
    members = [volume_member("good", 2), volume_member("bad", 2)]
    cluster.create(node("n-0"), node("n-1"), storage_class("fast"), good, bad, *members)
    good_node = provision(cluster, good)
    failed_node = await_selected_node(cluster, bad)
    cluster.patch(bad, {"metadata": {"annotations": {SELECTED_NODE: None}}})
    cluster.await_error(members, 'binding volumes: provisioning failed for PVC "bad"')

    other = pod("other")
    cluster.create(other)
    cluster.await_bound(other)
    assert await_selected_node(cluster, bad) != failed_node
    assert [call.name for call in cluster.calls("pods/binding")] == ["other"]

    bad_node = provision(cluster, bad)
    assert cluster.await_bound(*members) == [good_node, bad_node]


def test_kube_scheduler_turns_down_the_same_pods_in_the_same_words(control_plane, cluster, launch):
    control_plane.skip_before(34)  # The words have changed.
    ebs = "ebs.csi.aws.com"
    drivers = [{"name": name, "nodeID": "id", "allocatable": {"count": 2}} for name in (DRIVER, ebs)]
    csi_node = named(STORAGE, "CSINode", "n", spec={"drivers": drivers})
    csi_node["metadata"]["annotations"] = {
        "storage.alpha.kubernetes.io/migrated-plugins": "kubernetes.io/aws-ebs"
    }
    attachment = {"attacher": DRIVER, "nodeName": "n", "source": {"persistentVolumeName": "stale"}}
    iscsi = {"name": "d", "iscsi": {"targetPortal": "portal", "iqn": "iqn.2001-04.com.example:d", "lun": 0}}
    nfs = {"nfs": {"server": "nfs.example.com", "path": "/"}}
    in_tree = {"awsElasticBlockStore": {"volumeID": "vol-1"}}
    elsewhere = [{"matchLabelExpressions": [{"key": ZONE, "values": ["b"]}]}]
    cluster.create(
        node("n", labels={ZONE: "a"}),
        csi_node,
        local_class(),
        storage_class("narrow", "other.example.com", allowedTopologies=elsewhere),
        storage_class("counted", "counted.example.com"),
        storage_class("fast"),
        named(STORAGE, "CSIDriver", "counted.example.com", spec={"storageCapacity": True}),
        *bound("single", mode="ReadWriteOncePod"),
        *bound("stale"),
        *bound("third"),
        *bound("far", source=nfs, nodeAffinity=only_on(ZONE, "b")),
        *bound("zoned", source=nfs, labels={"failure-domain.beta.kubernetes.io/zone": "b__c"}),
        *bound("migrated", source=in_tree, nodeAffinity=only_on(ZONE, "a")),
        *bound("by-field", source=nfs, nodeAffinity=only_on("metadata.name", "other", "matchFields")),
        bound("orphan")[1],
        *(claim(name, name) for name in ("local", "narrow", "counted", "fast", "unknown")),
        named(STORAGE, "VolumeAttachment", "stale", spec=attachment),
        pod("running", nodeName="n", volumes=[*mounts("single"), iscsi]),
    )
    claims = "missing single stale third far zoned migrated by-field orphan local narrow counted fast unknown"
    cases = {name: mounts(name) for name in claims.split()}
    cases["both"] = mounts("far", "counted")
    cases["disk"] = [iscsi]
    cases["disks"] = [{"name": f"d{i}", "awsElasticBlockStore": {"volumeID": f"vol-{i}"}} for i in range(3)]
    cases["ephemeral"] = [
        {"name": "v", "ephemeral": {"volumeClaimTemplate": {"spec": claim("", "fast")["spec"]}}}
    ]

    def verdicts(scheduler):
        pods = [pod(name, volumes=volumes, schedulerName=scheduler) for name, volumes in cases.items()]
        cluster.create(*pods)

        def judged():
            states = cluster.states(*pods)
            assert None not in states
            return states

        states = eventually(judged)
        cluster.delete(*pods)
        # What follows the reasons is said by other plugins.
        reasons = [
            each.message.split(". ")[0].rstrip(".") if isinstance(each, Waiting) else each for each in states
        ]
        return dict(zip(cases, reasons))

    launch.peer("kube-scheduler")
    launch.muster()
    ours = verdicts("muster")
    assert ours == verdicts("default-scheduler")
    assert [name for name, verdict in ours.items() if verdict == "n"] == ["by-field"]
