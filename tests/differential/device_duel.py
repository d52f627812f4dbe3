"""Puts each pod of a device scenario before kube-scheduler, an exhaustive search, and Muster.

Only Muster changes the cluster: it allocates and binds for real, so later pods meet what earlier ones took.
"""

import time
from collections import Counter
from contextlib import contextmanager
from dataclasses import dataclass, field

from allocation_checker import faults_of
from api import PATIENCE
from device_rules import Inventory, key_of, results_of
from device_scenario import DeviceProbe
from duel import PEER_LOGS, decided, start_config
from logs import read_our_log, read_their_log
from objects import condition
from processes import Launcher
from random_claims import NAMESPACE, claim_of
from random_devices import CONDITION, EXTENDED, RESOURCE
from sandbox import Decision, Sandbox
from stage import PROTOBUF, path_of

CLAIMS = f"/apis/{RESOURCE}/namespaces/{NAMESPACE}/resourceclaims"
PEER_PROFILE = {
    "schedulerName": "peer",
    "percentageOfNodesToScore": 100,
    # Its writes would be refused, and the bind is what shows the node.
    "plugins": {point: {"disabled": [{"name": "*"}]} for point in ("preBind", "postFilter")},
}


@dataclass
class DeviceOutcome:
    probe: DeviceProbe
    feasible: set  # By the exhaustive search.
    theirs: Decision | None
    ours: Decision = field(default_factory=Decision)
    claims: list = field(default_factory=list)  # As Muster left them.
    faults: list = field(default_factory=list)

    def differences(self):
        found = list(self.faults)
        if self.ours.scores.keys() != self.feasible or bool(self.ours.node) != bool(self.feasible):
            found.append("Muster and the exhaustive search differ")
        if self.theirs and self.theirs.scores.keys() != self.ours.scores.keys():
            found.append("Muster and kube-scheduler differ")
        if "selector error" in self.probe.traits and "no such key" not in self.ours.message:
            found.append("the pod does not show its selector's error")
        return found


def extended_claim(probe, name, request_name):
    """The claim that stands for the pod's extended resource."""
    [(resource, count)] = probe.extended.items()
    exactly = {
        "deviceClassName": "gpu" if resource == EXTENDED else resource.split("/")[1],
        "count": int(count),
    }
    return claim_of(name, requests=[{"name": request_name, "exactly": exactly}])


class DeviceDuel:
    def __init__(self, stage, folder):
        self.stage = stage
        self.folder = folder
        self.sandbox = Sandbox(stage.api)

    def close(self):
        self.sandbox.close()

    def play(self, scenario, withheld=()):
        """Yields a DeviceOutcome for each probe. Only the search and the checker know of `withheld`."""
        self.stage.replace_all([each for each in scenario.objects if each not in withheld])
        self._inventory = Inventory(scenario.objects)
        self._counted = Counter()  # What is used of the nodes' own extended resource.
        with self._schedulers(scenario) as (our_log, their_log):
            for probe in scenario.probes:
                theirs = self._ask_peer(probe, their_log) if scenario.theme.has_peer else None
                outcome = DeviceOutcome(probe, self._feasible_nodes(probe), theirs)
                self._ask_muster(outcome, our_log)
                yield outcome

    @contextmanager
    def _schedulers(self, scenario):
        folder = self.folder / f"seed-{scenario.seed}"
        folder.mkdir(exist_ok=True)
        launcher = Launcher(folder, control_plane=None)
        try:
            config = start_config(
                launcher, launcher.kubeconfig(self.stage.api), [{"schedulerName": "muster"}], PROTOBUF
            )
            muster = peer = launcher.muster("--config", config, "--v=10", kubeconfig=False)
            if scenario.theme.has_peer:
                config = start_config(
                    launcher, launcher.kubeconfig(self.sandbox.api, user={}), [PEER_PROFILE]
                )
                gates = ",".join(
                    ["SchedulerPopFromBackoffQ=false", *(f"{g}=true" for g in scenario.theme.peer_gates)]
                )
                binary = self.stage.assets / "kube-scheduler"
                peer = launcher.program(
                    binary, "--config", config, "--secure-port=0", PEER_LOGS, f"--feature-gates={gates}"
                )
            with open(muster.log_file) as our_log, open(peer.log_file) as their_log:
                yield our_log, their_log
        finally:
            died = launcher.close()
            self.sandbox.reset()
            self._remove_finalizers()
            assert not died, f"{died[0].popen.args} ended:\n{died[0].log()[-3000:]}"

    def _remove_finalizers(self):
        for claim in self.stage.get(CLAIMS)["items"]:
            if claim["metadata"].get("finalizers"):
                self.stage.patch(f"{CLAIMS}/{claim['metadata']['name']}", {"metadata": {"finalizers": None}})

    def _counts_itself(self, probe, node):
        return EXTENDED in probe.extended and EXTENDED in node["status"]["capacity"]

    def _feasible_nodes(self, probe):
        def fits(name, node):
            if self._counts_itself(probe, node):
                return self._counted[name] + int(probe.extended[EXTENDED]) <= int(
                    node["status"]["capacity"][EXTENDED]
                )
            claims = [self._inventory.claims[each] for each in probe.claims]
            return self._inventory.fits([extended_claim(probe, "", "r0")] if probe.extended else claims, node)

        nodes = {} if "selector error" in probe.traits else self._inventory.nodes
        return {name for name, node in nodes.items() if fits(name, node)}

    def _ask_peer(self, probe, log):
        # It waits for this empty claim, and has by then seen all that Muster wrote before.
        barrier = f"barrier-{probe.case}"
        self.stage.create(claim_of(barrier))
        if not probe.extended:
            return self._peer_decision(probe.pod("peer", [barrier]), log)
        # Beside a claim, it would ask for devices even on a node that has the resource itself.
        self._peer_decision(DeviceProbe(barrier).pod("peer", [barrier]), log)
        return self._peer_decision(probe.pod("peer"), log)

    def _peer_decision(self, pod, log):
        name, decision = pod["metadata"]["name"], Decision()
        self.stage.create(pod)
        assert self.sandbox.follow(name, decision, decided), f"kube-scheduler ignores {name}"
        read_their_log(log.read(), name, decision)
        if decision.node:
            self.sandbox.bind_answers.put(False)
            assert self.sandbox.follow(name, Decision(), decided)
        self.stage.delete(pod)
        return decision

    def _ask_muster(self, outcome, log):
        probe, ours = outcome.probe, outcome.ours
        pod = probe.pod("muster")
        self.stage.create(pod)
        live = self._await_verdict(probe, pod)
        read_our_log(log.read(), pod["metadata"]["name"], ours)
        ours.node = live["spec"].get("nodeName", "")
        outcome.claims = self._claims_of(probe, live)
        if status := live["status"].get("extendedResourceClaimStatus"):
            [mapping] = status["requestMappings"]
            self._inventory.record(extended_claim(probe, status["resourceClaimName"], mapping["requestName"]))
        outcome.faults = self._judge(probe, live, outcome.claims)
        for claim in outcome.claims:
            self._inventory.take_status(claim)
        if not ours.node:
            ours.message = condition(live, "PodScheduled")["message"]
            self.stage.delete(pod)

    def _judge(self, probe, live_pod, claims):
        node = self._inventory.nodes.get(live_pod["spec"].get("nodeName"))
        if not node:
            before = [self._inventory.claims[each["metadata"]["name"]]["status"] for each in claims]
            return [] if before == [each["status"] for each in claims] else ["a refused pod's claim changed"]
        if self._counts_itself(probe, node):
            self._counted[node["metadata"]["name"]] += int(probe.extended[EXTENDED])
            return ["a claim stands for a resource that the node has"] if claims else []
        return faults_of(self._inventory, live_pod, claims) if claims else ["the pod has no claim"]

    def _claims_of(self, probe, live_pod):
        created = live_pod["status"].get("extendedResourceClaimStatus")
        return [
            self.stage.get(f"{CLAIMS}/{name}")
            for name in ([created["resourceClaimName"]] if created else probe.claims)
        ]

    def _await_verdict(self, probe, pod):
        deadline = time.monotonic() + PATIENCE
        while time.monotonic() < deadline:
            time.sleep(0.01)
            live = self.stage.get(path_of(pod))
            if condition(live, "PodScheduled"):
                return live
            # The pod's status names the claim for an extended resource only after the wait.
            for claim in self.stage.get(CLAIMS)["items"] if probe.extended else self._claims_of(probe, live):
                self._attach(claim)
        raise AssertionError(f"Muster ignores case {probe.case}")

    def _attach(self, claim):
        """Plays the driver, which meets the binding conditions."""
        met = {
            "type": CONDITION,
            "status": "True",
            "reason": "Done",
            "lastTransitionTime": "2025-01-01T00:00:00Z",
        }
        devices = [
            dict(zip(("driver", "pool", "device"), key_of(result)), conditions=[met | {"message": ""}])
            for result in results_of(claim)
            if "bindingConditions" in result
        ]
        if devices and "devices" not in claim["status"]:
            self.stage.patch(f"{CLAIMS}/{claim['metadata']['name']}/status", {"status": {"devices": devices}})
