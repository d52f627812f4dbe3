"""Puts each probe of a scenario before Muster and kube-scheduler at once, and compares their decisions.

Both start afresh on the finished cluster, so neither can lag behind it. From then on only probes change, one
at a time and in the order of one watch.
"""

from contextlib import contextmanager
from dataclasses import dataclass

from logs import read_our_log, read_their_log
from processes import Launcher
from sandbox import Decision, Sandbox
from scenario import Probe

FIT = "NodeResourcesFit"
PEER_LOGS = "--vmodule=schedule_one=10,default_preemption=5"  # Every score and every victim.
PEER_FLAGS = [
    "--secure-port=0",
    PEER_LOGS,
    # So that it is done with a probe once it has written the status.
    "--feature-gates=SchedulerAsyncPreemption=false,SchedulerPopFromBackoffQ=false",
]


@dataclass
class Outcome:
    probe: Probe
    ours: Decision
    theirs: Decision
    # A nominated pod counts in Muster's scores and not in kube-scheduler's.
    scores_comparable: bool
    stayed: bool = False

    def best_nodes(self):
        """By kube-scheduler's scores."""
        totals = {node: sum(each.values()) for node, each in self.theirs.scores.items()}
        return {node for node, total in totals.items() if total == max(totals.values())}

    def difference(self):
        """Names the first thing that differs, or is None."""
        ours, theirs = self.ours, self.theirs
        if ours.scores.keys() != theirs.scores.keys() or bool(ours.node) != bool(theirs.node):
            return "feasibility"
        if ours.node:
            if ours.node not in (self.best_nodes() if self.scores_comparable else theirs.scores):
                return "choice"
            return (
                "scores" if self.scores_comparable and not same_scores(ours.scores, theirs.scores) else None
            )
        if (ours.nominated, ours.victims) != (theirs.nominated, theirs.victims):
            return "preemption"
        return "message" if (ours.reason, ours.message) != (theirs.reason, theirs.message) else None


def same_scores(ours, theirs):
    """Either side may skip a plugin that gives all nodes the same score."""
    for plugin in {plugin for side in (ours, theirs) for each in side.values() for plugin in each}:
        columns = [[side[node].get(plugin) for node in theirs] for side in (ours, theirs)]
        skipped = any(None in column for column in columns)
        if columns[0] != columns[1] and not (skipped and all(len(set(column)) == 1 for column in columns)):
            return False
    return True


def adopt_fit_scores(ours, theirs):
    """For a pod with pod-level requests, which kube-scheduler 1.34 leaves out of this one score."""
    for node, scores in theirs.scores.items():
        if FIT in scores and FIT in ours.scores.get(node, {}):
            scores[FIT] = ours.scores[node][FIT]


def decided(decision):
    return decision.node or decision.reason


def without_packing(profile):
    """kube-scheduler has no such score."""
    off = {"name": "TopologyPlacement", "args": {"packAccelerators": False}}
    return {**profile, "pluginConfig": [*profile.get("pluginConfig", []), off]}


def start_config(launcher, kubeconfig, profiles, content_type="application/json"):
    """With it, a scheduler tries a pod only once."""
    connection = {
        "kubeconfig": str(kubeconfig),
        "contentType": content_type,
        "acceptContentTypes": "application/vnd.kubernetes.protobuf,application/json",
        "qps": 10000,
        "burst": 10000,
    }
    return launcher.config(
        profiles=profiles,
        clientConnection=connection,
        leaderElection={"leaderElect": False},
        podInitialBackoffSeconds=3600,
        podMaxBackoffSeconds=3600,
        parallelism=1,
    )


class Duel:
    def __init__(self, stage, folder):
        self.stage = stage
        self.folder = folder
        self.ours = Sandbox(stage.api)
        self.theirs = Sandbox(stage.api)

    def close(self):
        self.ours.close()
        self.theirs.close()

    def play(self, scenario, probes=None, our_profiles=None):
        """Yields an Outcome for each probe. Close it before the next call."""
        self.stage.replace_all(scenario.objects)
        with self._schedulers(scenario, our_profiles or scenario.profiles) as logs:
            chosen = set()
            for probe in probes or scenario.probes:
                outcome = self._probe(probe, scenario, *logs)
                chosen |= outcome.ours.victims - scenario.terminating
                yield outcome
            assert (
                self.ours.deleted == chosen
            ), f"seed {scenario.seed}: Muster deletes other pods than it logs"

    @contextmanager
    def _schedulers(self, scenario, our_profiles):
        folder = self.folder / f"seed-{scenario.seed}"
        folder.mkdir(exist_ok=True)
        launcher = Launcher(folder, control_plane=None)

        def config(sandbox, profiles):
            return start_config(launcher, launcher.kubeconfig(sandbox.api, user={}), profiles)

        try:
            binary = self.stage.assets / "kube-scheduler"
            peer = launcher.program(binary, "--config", config(self.theirs, scenario.profiles), *PEER_FLAGS)
            ours = config(self.ours, [without_packing(profile) for profile in our_profiles])
            muster = launcher.muster("--config", ours, "--v=10", kubeconfig=False)
            with open(muster.log_file) as our_log, open(peer.log_file) as their_log:
                yield our_log, their_log
        finally:
            died = launcher.close()
            self.ours.reset()
            self.theirs.reset()
            assert not died, f"{died[0].popen.args} ended:\n{died[0].log()[-3000:]}"

    def _probe(self, probe, scenario, our_log, their_log):
        ours, theirs = Decision(), Decision()
        self.stage.create(probe.pod)
        assert self.theirs.follow(probe.name, theirs, decided), f"kube-scheduler ignores case {probe.case}"
        assert self.ours.follow(probe.name, ours, decided), f"Muster ignores case {probe.case}"

        read_our_log(our_log.read(), probe.name, ours)
        # Muster deletes victims only while their preemptor exists.
        doomed = ours.victims - scenario.terminating
        self.ours.follow(None, None, lambda _: self.ours.deleted >= doomed)
        read_their_log(their_log.read(), probe.name, theirs)
        if "resources" in probe.pod["spec"]:
            adopt_fit_scores(ours, theirs)

        outcome = Outcome(probe, ours, theirs, not scenario.has_nominees)
        outcome.stayed = probe.may_stay and outcome.best_nodes() == {ours.node}
        for sandbox, decision in ((self.ours, ours), (self.theirs, theirs)):
            if decision.node:
                sandbox.bind_answers.put(outcome.stayed)
        if outcome.stayed:
            self.stage.bind(probe.pod, ours.node)
            return outcome
        self.stage.delete(probe.pod)
        if theirs.node:
            # It frees the room on another thread, and then reports the refusal.
            assert self.theirs.follow(probe.name, Decision(), decided)
        return outcome
