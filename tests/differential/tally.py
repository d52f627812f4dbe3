"""Counts what the cases have exercised, judging by kube-scheduler's answers."""

from collections import Counter

from random_pods import TRAITS
from random_profiles import SCORERS, STRATEGIES

REASONS = [
    "were unschedulable",
    "untolerated taint",
    "Pod's node affinity/selector",
    "scheduler-enforced node affinity",
    "didn't satisfy plugin(s) [NodeAffinity]",
    "free ports",
    "Too many pods",
    "Insufficient cpu",
    "Insufficient memory",
    "Insufficient nvidia.com/gpu",
    "Insufficient ephemeral-storage",
    "no available disk",
    "ReadWriteOncePod",
    "exceed max volume count",
    "PersistentVolume's node affinity",
    "didn't find available persistent volumes",
    "enough free storage",
    "no available volume zone",
    "unbound immediate",
    "not found",
    "topology spread constraints",
    "missing required label",
    "match pod affinity rules",
    "match pod anti-affinity rules",
    "existing pods anti-affinity rules",
    "No preemption victims found",
    "Preemption is not helpful",
    "preemptionPolicy=Never",
]

# The least that a few hundred cases must reach.
MINIMUMS = {
    "outcome: fits several nodes": 100,
    "outcome: fits one node": 20,
    "outcome: fits nowhere": 50,
    "outcome: preempts": 20,
    "preemption: several victims": 5,
    "preemption: several candidate nodes": 5,
    "preemption: a victim is terminating": 1,
    "cluster: probe stays": 8,
    "cluster: has a nominated pod": 1,
    **{f"reason: {reason}": 1 for reason in REASONS},
    **{f"scorer tells nodes apart: {scorer}": 15 for scorer in SCORERS},
    **{f"scored by profile: {name.lower()}": 15 for name in ["default", *STRATEGIES]},
    **{f"trait: {trait}": 2 for trait in TRAITS},
}


class Tally(Counter):
    def add(self, scenario, outcome):
        theirs, probe = outcome.theirs, outcome.probe
        self.update(f"trait: {trait}" for trait in probe.traits)
        self.update(f"reason: {reason}" for reason in REASONS if reason in theirs.message)
        self["cluster: probe stays"] += outcome.stayed
        self["cluster: has a nominated pod"] += scenario.has_nominees
        if theirs.nominated:
            self["outcome: preempts"] += 1
            self["preemption: a victim is terminating"] += bool(theirs.victims & scenario.terminating)
            self["preemption: several victims"] += len(theirs.victims) > 1
            self["preemption: several candidate nodes"] += len(theirs.candidates) > 1
        elif not theirs.node:
            self["outcome: fits nowhere"] += 1
        elif len(theirs.scores) == 1:
            self["outcome: fits one node"] += 1
        else:
            self["outcome: fits several nodes"] += 1
            if outcome.scores_comparable:
                self[f"scored by profile: {probe.pod['spec']['schedulerName']}"] += 1
                for scorer in SCORERS:
                    distinct = {each.get(scorer) for each in theirs.scores.values()}
                    self[f"scorer tells nodes apart: {scorer}"] += len(distinct) > 1

    def shortfalls(self):
        return {name: self[name] for name, least in MINIMUMS.items() if self[name] < least}

    def table(self):
        return "\n".join(f"{self[name]:6} {name}" for name in sorted({*self, *MINIMUMS}))
