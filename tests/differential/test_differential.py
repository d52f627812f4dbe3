"""Muster decides as the real kube-scheduler does, on seeded random clusters and pods.

    MUSTER_SEEDS=100-299 /usr/bin/python3 -m pytest tests/differential -k same -s  # 50 cases a seed
    MUSTER_SEEDS=7.31 /usr/bin/python3 -m pytest tests/differential -k same        # One case
"""

import copy
import json
import os
import re
from contextlib import closing

import pytest

from duel import Duel
from scenario import Scenario
from tally import Tally

DEFAULT_SEEDS = "0-15"
DIFFERENCES_SHOWN = 5


@pytest.fixture(scope="module")
def duel(stage, contestants, tmp_path_factory):
    with closing(Duel(stage, tmp_path_factory.mktemp("differential"))) as duel:
        yield duel


def chosen_cases(choice):
    """Yields each scenario with its probes."""
    match = re.fullmatch(r"(\d+)(?:-(\d+)|\.(\d+))?", choice)
    assert match, f"MUSTER_SEEDS is {choice!r}; want SEED, FIRST-LAST or SEED.CASE"
    first, last, index = match.groups()
    for seed in range(int(first), int(last or first) + 1):
        scenario = Scenario(seed)
        probes = scenario.probes
        if index:
            probes = [*(probe for probe in probes[: int(index)] if probe.may_stay), probes[int(index)]]
        yield scenario, probes


def score_lines(decision):
    for node, scores in sorted(decision.scores.items()):
        yield f"    {node}: {sum(scores.values())} {dict(sorted(scores.items()))}"


def describe(outcome):
    lines = [
        f"Case {outcome.probe.case} differs in {outcome.difference()}. To run it alone:",
        f"  MUSTER_SEEDS={outcome.probe.case} /usr/bin/python3 -m pytest tests/differential -k same",
        f"  pod:            {json.dumps(outcome.probe.pod)}",
        f"  Muster:         {outcome.ours}",
        *score_lines(outcome.ours),
        f"  kube-scheduler: {outcome.theirs}",
        *score_lines(outcome.theirs),
    ]
    return "\n".join(lines)


def test_same_decisions_as_kube_scheduler(duel):
    choice = os.environ.get("MUSTER_SEEDS", DEFAULT_SEEDS)
    tally, differing = Tally(), []
    for scenario, probes in chosen_cases(choice):
        with closing(duel.play(scenario, probes)) as outcomes:
            for outcome in outcomes:
                tally.add(scenario, outcome)
                if outcome.difference():
                    differing.append(outcome)
                    (duel.folder / f"seed-{scenario.seed}/objects.json").write_text(
                        json.dumps(scenario.objects)
                    )
    print(tally.table())

    if differing:
        (duel.folder / "differences.txt").write_text("\n\n".join(map(describe, differing)))
        summary = (
            f"{len(differing)} cases differ. {duel.folder} has them all, with objects, profiles and logs."
        )
        pytest.fail("\n\n".join([summary, *map(describe, differing[:DIFFERENCES_SHOWN])]), pytrace=False)
    assert tally, f"MUSTER_SEEDS={choice} names no case"
    if choice == DEFAULT_SEEDS:
        assert tally.shortfalls() == {}, "the cases no longer exercise these enough"


def first_difference(duel, kind, edit_profile=None):
    for scenario, _ in chosen_cases(DEFAULT_SEEDS):
        profiles = copy.deepcopy(scenario.profiles)
        for profile in profiles if edit_profile else []:
            edit_profile(profile["plugins"])
        with closing(duel.play(scenario, our_profiles=profiles)) as outcomes:
            if found := next((outcome for outcome in outcomes if outcome.difference() == kind), None):
                return found
    return None


@pytest.mark.parametrize("kind, weight", [("scores", 2), ("choice", 100)])
def test_notices_a_changed_weight(duel, kind, weight):
    def edit(plugins):
        plugins["multiPoint"]["enabled"] = [{"name": "NodeResourcesBalancedAllocation", "weight": weight}]

    assert first_difference(duel, kind, edit)


@pytest.mark.parametrize("kind", ["feasibility", "message"])
def test_notices_a_missing_filter(duel, kind):
    def edit(plugins):
        plugins["filter"] = {"disabled": [{"name": "TaintToleration"}]}

    assert first_difference(duel, kind, edit)


def test_notices_ignored_disruption_budgets(duel, monkeypatch):
    monkeypatch.setattr(duel.ours, "hidden", {"poddisruptionbudgets"})
    assert first_difference(duel, "preemption")
