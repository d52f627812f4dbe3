"""Random pods. The vocabulary is small, so that rules often meet the labels and ports that they name."""

from random import Random

from objects import GPU

HOST = "kubernetes.io/hostname"
ZONE = "topology.kubernetes.io/zone"
HUGE_PAGES = "hugepages-2Mi"
ZONES = ["z0", "z1", "z2"]
NODE_LABELS = {
    ZONE: ZONES,
    "rack": ["r0", "r1", "r2", "r3"],
    "disk": ["ssd", "hdd"],
    "year": ["9", "10", "x"],
}
TOPOLOGY_KEYS = [HOST, HOST, ZONE, ZONE, "rack"]
POD_LABELS = {"app": ["web", "db", "cache"], "tier": ["front", "back"], "release": ["1", "2"]}
NAMESPACES = {"blue": {"team": "a", "env": "prod"}, "green": {"team": "a"}, "red": {"team": "b"}}
HOME = "blue"  # Most pods and all claims live here.
TAINT_KEYS = ["dedicated", "spot", "slow"]
IMAGES = ["base:latest", "model:1", "model:2", "registry.test:5000/tool:latest"]
OWNERS = {"ReplicaSet": "apps/v1", "StatefulSet": "apps/v1", "ReplicationController": "v1"}
TOP_PRIORITY = 1000
REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
PREFERRED = "preferredDuringSchedulingIgnoredDuringExecution"


class Dice(Random):
    def chance(self, probability):
        return self.random() < probability

    def some(self, items, least=1, most=2):
        items = list(items)
        return self.sample(items, min(self.randint(least, most), len(items)))

    def several(self, make, most=2):
        return [make() for _ in range(self.randint(1, most))]

    def maybe(self, probability, **fields):
        return fields if self.chance(probability) else {}

    def labels(self, vocabulary, probability):
        return {key: self.choice(values) for key, values in vocabulary.items() if self.chance(probability)}


def expression(dice, vocabulary):
    key = dice.choice(list(vocabulary))
    operator = dice.choice(["In", "In", "In", "NotIn", "Exists", "DoesNotExist"])
    values = {"values": dice.some(vocabulary[key])} if operator.endswith("In") else {}
    return {"key": key, "operator": operator, **values}


def pod_selector(dice):
    if dice.chance(0.08):
        return dice.choice([None, {}])
    vocabulary = {key: POD_LABELS[key] for key in ("app", "tier")}
    if dice.chance(0.6):
        return {"matchLabels": {"app": dice.choice(POD_LABELS["app"])}}
    return {"matchExpressions": dice.several(lambda: expression(dice, vocabulary))}


def node_term(dice):
    if dice.chance(0.15):
        bound = {"key": "year", "operator": dice.choice(["Gt", "Lt"]), "values": [dice.choice(["8", "10"])]}
        return {"matchExpressions": [bound]}
    return {"matchExpressions": [expression(dice, NODE_LABELS) for _ in range(dice.choice([1, 1, 1, 2]))]}


def preferred_node_terms(dice):
    return dice.several(lambda: {"weight": dice.randint(1, 100), "preference": node_term(dice)}, 3)


def spread_constraints(dice, action):
    return [
        {
            "topologyKey": key,
            "whenUnsatisfiable": action,
            "maxSkew": dice.choice([1, 1, 1, 2, 3]),
            **dice.maybe(0.3 if action == "DoNotSchedule" else 0, minDomains=dice.randint(1, 5)),
            **dice.maybe(0.5, nodeAffinityPolicy=dice.choice(["Honor", "Ignore"])),
            **dice.maybe(0.5, nodeTaintsPolicy=dice.choice(["Honor", "Ignore"])),
        }
        for key in dice.some([HOST, ZONE, "rack"])
    ]


class PodBuilder:
    """Each method named in TRAITS adds one trait, with dice of its own, so that it can be varied alone."""

    def __init__(self, name, node_names, claim_names):
        self.node_names = node_names
        self.claim_names = claim_names
        self.metadata = {"name": name, "namespace": HOME}
        self.spec = {"containers": [{"name": "main", "image": "pause"}], "priority": 0}

    def build(self, seeds):
        for trait in TRAITS:
            if trait in seeds:
                getattr(self, trait)(Dice(seeds[trait]))
        return {"apiVersion": "v1", "kind": "Pod", "metadata": self.metadata, "spec": self.spec}

    def _containers(self):
        return self.spec["containers"] + self.spec.get("initContainers", [])

    def _container(self, dice, name, **fields):
        requests = {
            **dice.maybe(0.8, cpu=f"{dice.choice([0, 50, 100, 250, 333, 500, 1000])}m"),
            **dice.maybe(0.8, memory=f"{dice.choice([0, 64, 200, 512, 1000, 2048])}Mi"),
        }
        resources = {"limits" if dice.chance(0.1) else "requests": requests}
        return {"name": name, "image": "pause", "resources": resources, **fields}

    def _request(self, name, amount, kind="requests"):
        self.spec["containers"][0].setdefault("resources", {}).setdefault(kind, {})[name] = amount

    def _rules(self, kind):
        return self.spec.setdefault("affinity", {}).setdefault(kind, {})

    def _pod_term(self, dice):
        term = {"topologyKey": dice.choice(TOPOLOGY_KEYS), "labelSelector": pod_selector(dice)}
        teams = dice.choice([{}, {"matchLabels": {"team": "a"}}, {"matchLabels": {"team": "b"}}])
        term |= dice.maybe(0.2, namespaces=dice.some(NAMESPACES)) | dice.maybe(0.25, namespaceSelector=teams)
        if term["labelSelector"] is not None and dice.chance(0.15):
            term[dice.choice(["matchLabelKeys", "mismatchLabelKeys"])] = ["release"]
        return term

    def _weighted_pod_terms(self, dice):
        return dice.several(lambda: {"weight": dice.randint(1, 100), "podAffinityTerm": self._pod_term(dice)})

    def _spread(self, dice, action):
        for constraint in spread_constraints(dice, action):
            app = self.metadata.get("labels", {}).get("app")
            selector = {"matchLabels": {"app": app}} if app and dice.chance(0.6) else pod_selector(dice)
            keys = dice.maybe(0.25 if selector is not None else 0, matchLabelKeys=["release"])
            constraints = self.spec.setdefault("topologySpreadConstraints", [])
            constraints.append({**constraint, "labelSelector": selector, **keys})

    def labels(self, dice):
        self.metadata["labels"] = dice.labels(POD_LABELS, 0.85)

    def namespace(self, dice):
        self.metadata["namespace"] = dice.choice(["green", "red"])

    def owner(self, dice):
        kind = dice.choice(list(OWNERS))
        owner = {"apiVersion": OWNERS[kind], "kind": kind, "name": "owner", "uid": "0", "controller": True}
        self.metadata["ownerReferences"] = [owner]

    def priority(self, dice):
        self.spec["priority"] = dice.choice([-5, 10, 10, 100, 100, TOP_PRIORITY, TOP_PRIORITY])

    def never_preempts(self, dice):
        self.spec["preemptionPolicy"] = "Never"

    def requests(self, dice):
        self.spec["containers"] = [self._container(dice, f"c{i}") for i in range(dice.choice([1, 1, 2]))]

    def large_request(self, dice):
        self.spec["containers"][0]["resources"] = {}
        self._request("cpu", f"{dice.choice([1500, 2000, 3000, 3500, 4000, 6000, 7500])}m")
        self._request("memory", f"{dice.choice([512, 2048, 4096, 7000, 14000])}Mi")

    def init_containers(self, dice):
        self.spec["initContainers"] = [self._container(dice, f"init{i}") for i in range(dice.randint(1, 2))]

    def sidecars(self, dice):
        containers = self.spec.setdefault("initContainers", [])
        for i in range(dice.randint(1, 2)):
            sidecar = self._container(dice, f"sidecar{i}", restartPolicy="Always")
            containers.insert(dice.randint(0, len(containers)), sidecar)

    def overhead(self, dice):
        self.spec["overhead"] = {"cpu": f"{dice.randint(1, 600)}m", **dice.maybe(0.5, memory="300Mi")}

    def pod_level_requests(self, dice):
        requests = {}
        for name, unit in dice.some([("cpu", "m"), ("memory", "Mi")]):
            # The API server wants at least what the containers ask for.
            lists = [each for one in self._containers() for each in one.get("resources", {}).values()]
            total = sum(int(each.get(name, "0").removesuffix(unit)) for each in lists)
            requests[name] = f"{total + dice.choice([0, 100, 700])}{unit}"
        self.spec["resources"] = {"requests": requests}

    def extended_resources(self, dice):
        self._request(GPU, str(dice.choice([1, 1, 2, 4])), "limits")

    def other_resources(self, dice):
        if dice.chance(0.5) or "resources" in self.spec:
            self._request("ephemeral-storage", dice.choice(["1G", "4Gi", "15e9"]))
        else:
            self._request(HUGE_PAGES, dice.choice(["64Mi", "256Mi"]), "limits")
            self._request("memory", "0")

    def images(self, dice):
        for container in self._containers():
            container["image"] = dice.choice(IMAGES).removesuffix(dice.choice(["", ":latest"]))

    def host_ports(self, dice):
        container = dice.choice(self._containers())
        container["ports"] = [
            {
                "containerPort": port,
                "hostPort": port,
                **dice.maybe(0.2, protocol="UDP"),
                **dice.maybe(0.4, hostIP=dice.choice(["0.0.0.0", "127.0.0.1", "127.0.0.2", "::"])),
            }
            for port in dice.some([80, 443])
        ]

    def tolerations(self, dice):
        def toleration():
            key = dice.choice([*TAINT_KEYS, "node.kubernetes.io/unschedulable", ""])
            match = {"value": dice.choice("ab")} if key and dice.chance(0.4) else {"operator": "Exists"}
            effect = dice.choice(["", "", "NoSchedule", "NoExecute", "PreferNoSchedule"])
            return {"key": key, "effect": effect, **match}

        self.spec["tolerations"] = dice.several(toleration, 3)

    def node_selector(self, dice):
        self.spec["nodeSelector"] = {
            key: dice.choice(NODE_LABELS[key]) for key in dice.some(NODE_LABELS, 1, 1)
        }

    def node_affinity(self, dice):
        terms = dice.several(lambda: {} if dice.chance(0.05) else node_term(dice))
        self._rules("nodeAffinity")[REQUIRED] = {"nodeSelectorTerms": terms}

    def node_names_pinned(self, dice):
        def field():
            operator = dice.choice(["In", "In", "In", "NotIn"])
            name = dice.choice([*self.node_names, "absent"])
            return {"key": "metadata.name", "operator": operator, "values": [name]}

        required = self._rules("nodeAffinity").setdefault(REQUIRED, {})
        for term in required.setdefault("nodeSelectorTerms", dice.several(dict, 3)):
            term["matchFields"] = [field() for _ in range(dice.choice([1, 1, 1, 2]))]

    def preferred_node_affinity(self, dice):
        self._rules("nodeAffinity")[PREFERRED] = preferred_node_terms(dice)

    def pod_affinity(self, dice):
        self._rules("podAffinity")[REQUIRED] = [self._pod_term(dice) for _ in range(dice.choice([1, 1, 2]))]

    def pod_anti_affinity(self, dice):
        self._rules("podAntiAffinity")[REQUIRED] = dice.several(lambda: self._pod_term(dice))

    def preferred_pod_affinity(self, dice):
        self._rules("podAffinity")[PREFERRED] = self._weighted_pod_terms(dice)

    def preferred_pod_anti_affinity(self, dice):
        self._rules("podAntiAffinity")[PREFERRED] = self._weighted_pod_terms(dice)

    def hard_spread(self, dice):
        self._spread(dice, "DoNotSchedule")

    def soft_spread(self, dice):
        self._spread(dice, "ScheduleAnyway")

    def claims(self, dice):
        if not self.claim_names:
            return
        self.metadata["namespace"] = HOME
        volumes = self.spec.setdefault("volumes", [])
        for name in dice.some(self.claim_names, 1, dice.choice([1, 2, 3])):
            volumes.append({"name": name, "persistentVolumeClaim": {"claimName": name}})

    def absent_claim(self, dice):
        spec = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}
        sources = [
            {"persistentVolumeClaim": {"claimName": "absent"}},
            {"ephemeral": {"volumeClaimTemplate": {"spec": spec}}},
        ]
        self.spec.setdefault("volumes", []).append({"name": "absent", **dice.choice(sources)})

    def inline_disk(self, dice):
        mode = {"readOnly": dice.chance(0.4)}
        sources = [
            {"iscsi": {"targetPortal": "portal.test", "iqn": "iqn.2001-04.test.disks:a", "lun": 0, **mode}},
            {"rbd": {"monitors": dice.some(["a.test", "b.test"]), "image": "disk", **mode}},
            {"gcePersistentDisk": {"pdName": "disk", **mode}},
            {"awsElasticBlockStore": {"volumeID": "vol-1", **mode}},
        ]
        self.spec.setdefault("volumes", []).append({"name": "inline", **dice.choice(sources)})


# In the order in which they are applied, with the chance that a pod has each.
TRAITS = {
    "labels": 0.95,
    "namespace": 0.2,
    "owner": 0.2,
    "priority": 0.7,
    "never_preempts": 0.06,
    "requests": 0.9,
    "large_request": 0.2,
    "init_containers": 0.12,
    "sidecars": 0.12,
    "overhead": 0.08,
    "pod_level_requests": 0.08,
    "extended_resources": 0.1,
    "other_resources": 0.06,
    "images": 0.4,
    "host_ports": 0.12,
    "tolerations": 0.4,
    "node_selector": 0.07,
    "node_affinity": 0.1,
    "node_names_pinned": 0.04,
    "preferred_node_affinity": 0.25,
    "pod_affinity": 0.1,
    "pod_anti_affinity": 0.08,
    "preferred_pod_affinity": 0.15,
    "preferred_pod_anti_affinity": 0.15,
    "hard_spread": 0.15,
    "soft_spread": 0.2,
    "claims": 0.3,
    "absent_claim": 0.01,
    "inline_disk": 0.08,
}
