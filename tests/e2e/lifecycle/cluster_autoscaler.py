"""The real cluster-autoscaler. Its kwok provider makes Node objects in place of machines."""

import json
from collections import Counter

from api import eventually
from autoscaler import STATUS, ZONE
from objects import named, new_condition, node
from processes import free_port
from watch import Watch

GROUP = "example.com/node-group"
MAX_SIZE = 10
CONFIG_MAPS = "/api/v1/namespaces/kube-system/configmaps"
FLAGS = (
    "--cloud-provider=kwok",
    "--leader-elect=false",
    "--scan-interval=1s",
    "--kube-client-qps=100",
    "--kube-client-burst=100",
    "--enable-provisioning-requests",
    "--capacity-buffer-controller-enabled",
    "--capacity-buffer-pod-injection-enabled",
    "-v=2",
)
QUICK_SCALE_DOWN = (
    "--scale-down-unneeded-time=2s",
    "--scale-down-delay-after-add=0s",
    "--unremovable-node-recheck-timeout=1s",
    "--node-delete-delay-after-taint=0s",
)


def node_template(zone, name="template"):
    """Each zone has a node group of its name."""
    made = node(name, labels={GROUP: zone, ZONE: zone})
    made["metadata"]["annotations"] = {
        "cluster-autoscaler.kwok.nodegroup/name": zone,
        "cluster-autoscaler.kwok.nodegroup/max-count": str(MAX_SIZE),
        "kwok.x-k8s.io/node": "fake",
    }
    made["spec"]["providerID"] = f"kwok:{name}"
    made["status"].update(allocatable=made["status"]["capacity"], conditions=[new_condition("Ready")])
    return made


class ClusterAutoscaler:
    def __init__(self, launcher, program):
        self._launcher = launcher
        self._program = program
        self._api = launcher.control_plane.admin
        self._nodes = Watch(self._api, "/api/v1/nodes")
        self._zones = []
        self._given = set()
        self._process = None

    def add_groups(self, **nodes_by_zone):
        self._zones += nodes_by_zone
        for zone, count in nodes_by_zone.items():
            for index in range(count):
                self._given.add(f"{zone}-{index}")
                self._api.create(node_template(zone, f"{zone}-{index}"))

    def start(self, *flags):
        """Returns once it has written its status."""
        config = {
            "apiVersion": "v1alpha1",
            "readNodesFrom": "configmap",
            "configmap": {"name": "kwok-provider-templates"},
            "nodegroups": {"fromNodeLabelKey": GROUP},
            "nodes": {"skipTaint": True},
        }
        templates = {"apiVersion": "v1", "kind": "List", "items": list(map(node_template, self._zones))}
        for key, value in (("config", config), ("templates", templates)):
            data = {key: json.dumps(value)}
            self._api.create(named("v1", "ConfigMap", f"kwok-provider-{key}", "kube-system", data=data))

        kubeconfig = str(self._launcher.control_plane.kubeconfig)
        flags += (f"--address=127.0.0.1:{free_port()}", f"--kubeconfig={kubeconfig}")
        env = {"KWOK_PROVIDER_MODE": "local", "KUBECONFIG": kubeconfig, "POD_NAMESPACE": "kube-system"}
        self._process = self._launcher.program(self._program, *FLAGS, *flags, **env)

        def reported():
            assert self._api.exists(STATUS) and "nodeGroups:" in self._api.get(STATUS)["data"]["status"]

        eventually(reported)

    def bought(self):
        """How many nodes it has made in each zone, whether or not they still exist."""
        zones = {
            each["metadata"]["name"]: each["metadata"]["labels"][ZONE] for each in self._nodes.versions()
        }
        return Counter(zone for name, zone in zones.items() if name not in self._given)

    def nodes(self):
        return {each["metadata"]["name"] for each in self._nodes.live()}

    def close(self):
        self._nodes.close()
        if self._process:
            self._process.kill()
        for path in (STATUS, f"{CONFIG_MAPS}/kwok-provider-config", f"{CONFIG_MAPS}/kwok-provider-templates"):
            if self._api.exists(path):
                self._api.delete(path)
