"""All that one seed stands for: a small cluster, the profiles, and the pods to probe it with."""

import json
from dataclasses import dataclass

from objects import GPU, named, node
from random_pods import (
    HOME,
    HOST,
    HUGE_PAGES,
    IMAGES,
    NAMESPACES,
    NODE_LABELS,
    OWNERS,
    POD_LABELS,
    REQUIRED,
    TAINT_KEYS,
    TOP_PRIORITY,
    TRAITS,
    ZONE,
    Dice,
    PodBuilder,
    pod_selector,
)
from random_profiles import random_profiles
from random_storage import BETA_ZONE, REGION, random_storage
from themes import THEMES

PROBES_PER_SCENARIO = 50


@dataclass
class Probe:
    case: str  # SEED.INDEX
    pod: dict
    traits: list
    # It is really bound if one node is best, so that later probes meet a cluster that has changed.
    may_stay: bool

    @property
    def name(self):
        return self.pod["metadata"]["name"]


def drop_ports_in_use(pod, in_use):
    """No kubelet admits two pods with one host port, and kube-scheduler frees it when either of them goes."""
    for container in pod["spec"]["containers"] + pod["spec"].get("initContainers", []):
        for port in list(container.get("ports", [])):
            key = (
                pod["spec"]["nodeName"],
                port["hostPort"],
                port.get("protocol"),
                port.get("hostIP", "0.0.0.0"),
            )
            if key in in_use:
                container["ports"].remove(port)
            in_use.add(key)


def drop_claims_in_use(pod, exclusive, in_use):
    """The same holds for a ReadWriteOncePod claim."""
    for volume in list(pod["spec"].get("volumes", [])):
        if volume["name"] in exclusive & in_use:
            pod["spec"]["volumes"].remove(volume)
        in_use.add(volume["name"])


class Scenario:
    """An object's `status` is to be written after it is created; a `deletionTimestamp` means: delete it."""

    def __init__(self, seed):
        self.seed = seed
        self._dice = dice = Dice(seed)
        self._theme = theme = list(THEMES.values())[seed % len(THEMES)]
        self._node_names = [f"n{i}" for i in range(dice.choice(theme.node_counts))]
        storage, self._claim_names = [], []
        if dice.chance(theme.storage):
            storage, self._claim_names = random_storage(dice, self._node_names)
        self.profiles = random_profiles(dice)
        # kube-scheduler's spread never counts a terminating pod, yet subtracts it as a victim. So either no
        # probe outranks those pods, or no probe with a hard spread preempts.
        self._terminating_pods_outrank = dice.chance(0.2 + theme.chances["hard_spread"])
        self.has_nominees = seed % 7 == 5
        self.objects = [
            *self._nodes(),
            *storage,
            *self._owners(),
            *self._running_pods(storage),
            *(self._nominee(i) for i in range(dice.randint(1, 2)) if self.has_nominees),
            *(self._budget(i) for i in range(dice.randint(*theme.budgets))),
        ]
        self.terminating = {
            o["metadata"]["name"] for o in self.objects if "deletionTimestamp" in o["metadata"]
        }
        self.probes = list(self._probes())

    def _nodes(self):
        dice = self._dice
        # One size for each image: kube-scheduler keeps that of the node which it happens to see first.
        sizes = {image: dice.randint(10, 2500) << 20 for image in IMAGES}
        for name in self._node_names:
            labels = dice.labels(NODE_LABELS, 0.88) | dice.labels({REGION: ["north", "south"]}, 0.4)
            if ZONE in labels and dice.chance(0.2):
                labels[BETA_ZONE] = labels[ZONE]
            effects = ["NoSchedule", "NoExecute"] + ["PreferNoSchedule"] * 3
            taints = [
                {"key": key, "value": dice.choice("ab"), "effect": dice.choice(effects)}
                for key in TAINT_KEYS
                if dice.chance(0.13)
            ]
            made = node(
                name,
                cpu=dice.choice(["2", "3500m", "4", "4", "8"]),
                memory=dice.choice(["4Gi", "8G", "8Gi", "16Gi"]),
                pods=dice.choice([3, 5] + [110] * 8),
                labels=labels,
                taints=taints,
                unschedulable=dice.chance(0.06),
            )
            if dice.chance(0.04):
                del made["metadata"]["labels"][HOST]
            extras = {
                GPU: ["1", "4", "8"],
                "ephemeral-storage": ["10G", "20Gi"],
                HUGE_PAGES: ["256Mi", "1Gi"],
            }
            made["status"]["capacity"] |= dice.labels(extras, 0.6)
            images = dice.some(IMAGES, 0, 3)
            made["status"]["images"] = [{"names": [image], "sizeBytes": sizes[image]} for image in images]
            yield made

    def _owners(self):
        """What the default spread constraints take their selector from."""
        dice = self._dice
        for i in range(dice.randint(0, 3)):
            selector = {key: dice.choice(POD_LABELS[key]) for key in dice.some(POD_LABELS, 0, 2)}
            namespace = HOME if dice.chance(0.8) else "green"
            yield named("v1", "Service", f"s{i}", namespace, spec={"clusterIP": "None", "selector": selector})
        for kind in dice.some(OWNERS, 1, 3):
            labels = {key: dice.choice(POD_LABELS[key]) for key in dice.some(POD_LABELS, 1, 1)}
            template = {
                "metadata": {"labels": labels},
                "spec": {"containers": [{"name": "c", "image": "pause"}]},
            }
            selector = labels if kind == "ReplicationController" else {"matchLabels": labels}
            yield named(OWNERS[kind], kind, "owner", HOME, spec={"selector": selector, "template": template})

    def _roll(self, **chances):
        chances = self._theme.chances | chances
        return {trait: self._dice.getrandbits(32) for trait in TRAITS if self._dice.chance(chances[trait])}

    def _pod(self, name, seeds, **spec):
        pod = PodBuilder(name, self._node_names, self._claim_names).build(seeds)
        pod["spec"] |= spec
        if self.has_nominees and "nodeName" not in spec:
            # In Muster a nominated pod repels others from its whole domain; upstream, from its node.
            for term in pod["spec"].get("affinity", {}).get("podAntiAffinity", {}).get(REQUIRED, []):
                term["topologyKey"] = HOST
        return pod

    def _running_pods(self, storage):
        dice = self._dice
        count = min(int(len(self._node_names) * dice.uniform(*self._theme.pods_per_node)), 30)
        exclusive = {o["metadata"]["name"] for o in storage if "ReadWriteOncePod" in json.dumps(o)}
        ports_in_use, claims_in_use = set(), set()
        # No two start together, so that the order of victims and the choice among nodes have no ties.
        for i, minute in enumerate(dice.sample(range(60), count)):
            seeds = self._roll(**{"priority": 0.5, **self._theme.running})
            pod = self._pod(f"running-{i}", seeds, nodeName=dice.choice(self._node_names))
            drop_ports_in_use(pod, ports_in_use)
            drop_claims_in_use(pod, exclusive, claims_in_use)
            pod["status"] = {"phase": "Succeeded" if dice.chance(0.03) else "Running"}
            if i > 0:
                pod["status"]["startTime"] = f"2024-01-01T00:{minute:02}:00Z"
            if dice.chance(0.1):
                pod["status"] |= self._resize(pod["spec"]["containers"][0])
            if dice.chance(0.15):
                pod["metadata"]["deletionTimestamp"] = True
                if self._terminating_pods_outrank:
                    pod["spec"]["priority"] = TOP_PRIORITY
            yield pod

    def _resize(self, container):
        dice = self._dice
        amounts = {"cpu": ["100m", "700m", "2"], "memory": ["100Mi", "3Gi"]}
        status = {
            "name": container["name"],
            "resources": {"requests": dice.labels(amounts, 0.9)},
            "allocatedResources": dice.labels(amounts, 0.7),
        }
        pending = {
            "type": "PodResizePending",
            "status": "True",
            "reason": dice.choice(["Infeasible", "Deferred"]),
        }
        return {"containerStatuses": [status], **dice.maybe(0.5, conditions=[pending])}

    def _nominee(self, index):
        """It fits nowhere and may not preempt, so it keeps its nomination; no probe outranks it."""
        pod = self._pod(
            f"nominee-{index}",
            self._roll(large_request=0.5, claims=0, absent_claim=0, node_names_pinned=0),
            schedulerName="default",
            priority=TOP_PRIORITY,
            preemptionPolicy="Never",
            nodeSelector={"no-such-label": "x"},
        )
        return {**pod, "status": {"nominatedNodeName": self._dice.choice(self._node_names)}}

    def _budget(self, index):
        dice = self._dice
        disrupted = {f"running-{dice.randint(0, 9)}": "2024-01-01T01:00:00Z"}
        status = {"disruptionsAllowed": dice.choice([0, 0, 1, 2]), **dice.maybe(0.3, disruptedPods=disrupted)}
        namespace = HOME if dice.chance(0.85) else dice.choice(list(NAMESPACES))
        spec = {"selector": pod_selector(dice), "minAvailable": 1}
        return named("policy/v1", "PodDisruptionBudget", f"b{index}", namespace, spec=spec, status=status)

    def _probes(self):
        dice = self._dice
        earlier = []
        for index in range(PROBES_PER_SCENARIO):
            seeds, profile = self._roll(), dice.choice(self.profiles)
            if earlier and dice.chance(0.3):
                # A twin, or nearly one, finds a cache that is stale or whose key leaves something out.
                seeds, profile = dice.choice(earlier)
                seeds = seeds | {trait: dice.getrandbits(32) for trait in dice.some(seeds, 0, 1)}
            earlier.append((seeds, profile))
            traits = [trait for trait in seeds if trait != "claims" or self._claim_names]
            may_stay = "claims" not in traits and dice.chance(0.12)
            # One that stays has no start time, and so must not be a victim.
            rank = {"priority": TOP_PRIORITY} if may_stay else {}
            pod = self._pod(f"probe-{index}", seeds, schedulerName=profile["schedulerName"], **rank)
            if "DoNotSchedule" in json.dumps([pod, profile]) and not self._terminating_pods_outrank:
                pod["spec"]["preemptionPolicy"] = "Never"
            yield Probe(f"{self.seed}.{index}", pod, traits, may_stay)
