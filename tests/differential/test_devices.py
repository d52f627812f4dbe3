"""Muster finds devices on the same nodes as kube-scheduler does, and each allocation passes the checker.

    MUSTER_DEVICE_SEEDS=100-163 /usr/bin/python3 -m pytest tests/differential -k equal_devices -s
"""

import json
import os
import re
from collections import Counter
from contextlib import closing

import pytest

from device_duel import DeviceDuel
from device_rules import results_of
from device_scenario import DeviceScenario
from objects import named
from random_claims import NAMESPACE

DEFAULT_SEEDS = "0-7"
TAINTS_SEED = 1
TRAITS = [
    "All",
    "adminAccess",
    "capacity",
    "claim of an earlier pod",
    "distinctAttribute",
    "extended resource",
    "firstAvailable",
    "matchAttribute",
    "several claims",
    "tolerations",
]
RESULT_FIELDS = ["bindingConditions", "shareID"]
# The least that the default seeds must reach.
MINIMUMS = {
    **{f"compared with kube-scheduler: fits {where}": 15 for where in ("nowhere", "some nodes")},
    **{f"allocated: {trait}": 1 for trait in TRAITS + RESULT_FIELDS},
    "refused: selector error": 1,
}


@pytest.fixture(scope="module")
def duel(stage, contestants, tmp_path_factory):
    namespace = named("v1", "Namespace", NAMESPACE)
    namespace["metadata"]["labels"] = {"resource.kubernetes.io/admin-access": "true"}
    stage.api.create(namespace)
    with closing(DeviceDuel(stage, tmp_path_factory.mktemp("devices"))) as duel:
        yield duel


def exercised(scenario, outcome):
    node_count = sum(each["kind"] == "Node" for each in scenario.objects)
    where = {0: "nowhere", node_count: "every node"}.get(len(outcome.feasible), "some nodes")
    how = "compared with kube-scheduler" if outcome.theirs else "judged by the search alone"
    yield f"{how}: fits {where}"
    for trait in outcome.probe.traits:
        yield f"{'allocated' if outcome.ours.node else 'refused'}: {trait}"
    for name in RESULT_FIELDS:
        if any(name in result for claim in outcome.claims for result in results_of(claim)):
            yield f"allocated: {name}"


def describe(scenario, outcome):
    probe = outcome.probe
    specs = [each["spec"] for each in scenario.objects if each["metadata"]["name"] in probe.claims]
    lines = [
        f"Case {probe.case} ({scenario.theme.name}): {'; '.join(outcome.differences())}",
        f"  claims:            {json.dumps(specs or probe.extended)}",
        f"  exhaustive search: {sorted(outcome.feasible)}",
        *(
            f"  {who:18} {sorted(each.scores)} {each.node} {each.message}"
            for who, each in (("kube-scheduler:", outcome.theirs), ("Muster:", outcome.ours))
            if each
        ),
        f"  written:           {json.dumps([claim.get('status') for claim in outcome.claims])}",
    ]
    return "\n".join(lines)


def test_equal_devices_and_valid_allocations(duel):
    choice = os.environ.get("MUSTER_DEVICE_SEEDS", DEFAULT_SEEDS)
    match = re.fullmatch(r"(\d+)(?:-(\d+))?", choice)
    assert match, f"MUSTER_DEVICE_SEEDS is {choice!r}; want SEED or FIRST-LAST"
    tally, differing = Counter(), []
    for seed in range(int(match[1]), int(match[2] or match[1]) + 1):
        scenario = DeviceScenario(seed)
        with closing(duel.play(scenario)) as outcomes:
            for outcome in outcomes:
                tally.update(exercised(scenario, outcome))
                if outcome.differences():
                    differing.append(describe(scenario, outcome))
                    (duel.folder / f"seed-{seed}/objects.json").write_text(json.dumps(scenario.objects))
    print("".join(f"\n{count:6} {name}" for name, count in sorted(tally.items())))

    if differing:
        (duel.folder / "differences.txt").write_text("\n\n".join(differing))
        summary = f"{len(differing)} cases differ. {duel.folder} has them all, with objects and logs."
        pytest.fail("\n\n".join([summary, *differing[:5]]), pytrace=False)
    assert tally, f"MUSTER_DEVICE_SEEDS={choice} names no seed"
    if choice == DEFAULT_SEEDS:
        assert [name for name, least in MINIMUMS.items() if tally[name] < least] == []


def notices(outcomes, difference):
    with closing(outcomes):
        return any(difference in found for outcome in outcomes for found in outcome.differences())


def test_notices_a_peer_that_knows_no_taint_rules(duel, monkeypatch):
    monkeypatch.setattr(duel.sandbox, "hidden", {"devicetaintrules"})
    assert notices(duel.play(DeviceScenario(TAINTS_SEED)), "Muster and kube-scheduler differ")


def test_notices_a_device_that_another_scheduler_has_allocated(duel):
    scenario = DeviceScenario(0)
    foreign = [each for each in scenario.objects if results_of(each)]
    assert notices(duel.play(scenario, withheld=foreign), "is in use")
