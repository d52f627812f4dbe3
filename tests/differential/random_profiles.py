"""Random scheduler profiles, which Muster and kube-scheduler both load."""

from objects import GPU
from random_pods import HUGE_PAGES, PREFERRED, REQUIRED, node_term, preferred_node_terms, spread_constraints

SCORERS = [
    "TaintToleration",
    "NodeAffinity",
    "NodeResourcesFit",
    "PodTopologySpread",
    "InterPodAffinity",
    "NodeResourcesBalancedAllocation",
    "ImageLocality",
]
STRATEGIES = ["LeastAllocated", "MostAllocated", "RequestedToCapacityRatio"]
RESOURCES = ["cpu", "memory", GPU, "ephemeral-storage", HUGE_PAGES]


def default_profile(name):
    plugins = {
        # It adds a clause about claims to every message.
        "multiPoint": {"disabled": [{"name": "DynamicResources"}]},
        # It would wait for a volume controller, and the bind is what shows the node.
        "preBind": {"disabled": [{"name": "VolumeBinding"}]},
    }
    return {"schedulerName": name, "percentageOfNodesToScore": 100, "plugins": plugins}


def fit_args(dice, strategy):
    scoring = {"type": strategy}
    if dice.chance(0.7):
        names = dice.some(RESOURCES[:2]) + dice.some(RESOURCES[2:], 0, 2)
        scoring["resources"] = [{"name": name, "weight": dice.randint(1, 5)} for name in names]
    if strategy == "RequestedToCapacityRatio":
        steps = sorted(dice.some(range(0, 101, 10), 2, 4))
        shape = [{"utilization": step, "score": dice.randint(0, 10)} for step in steps]
        scoring["requestedToCapacityRatio"] = {"shape": shape}
    ignored = dice.choice([{"ignoredResources": [GPU]}, {"ignoredResourceGroups": [GPU.split("/")[0]]}])
    return {"scoringStrategy": scoring, **dice.maybe(0.15, **ignored)}


def random_profile(dice, strategy):
    """It is named after its scoring strategy."""
    args = {"NodeResourcesFit": fit_args(dice, strategy)}
    if dice.chance(0.4):
        resources = [{"name": name, "weight": 1} for name in dice.some(RESOURCES, 2, 4)]
        args["NodeResourcesBalancedAllocation"] = {"resources": resources}
    if dice.chance(0.5):
        args["InterPodAffinity"] = {
            "hardPodAffinityWeight": dice.choice([0, 1, 30, 100]),
            "ignorePreferredTermsOfExistingPods": dice.chance(0.4),
        }
    if dice.chance(0.3):
        rules = [
            {REQUIRED: {"nodeSelectorTerms": [node_term(dice)]}},
            {PREFERRED: preferred_node_terms(dice)},
        ]
        args["NodeAffinity"] = {"addedAffinity": dice.choice(rules)}
    if dice.chance(0.3):
        actions = dice.some(["DoNotSchedule", "ScheduleAnyway"], 0, 2)
        constraints = [each for action in actions for each in spread_constraints(dice, action)]
        args["PodTopologySpread"] = {"defaultingType": "List", "defaultConstraints": constraints}

    profile = default_profile(strategy.lower())
    profile["pluginConfig"] = [{"name": name, "args": each} for name, each in args.items()]
    # With few scorers left, a small error in one of them changes the winner.
    kept = dice.some(SCORERS, 2, 3) if dice.chance(0.4) else SCORERS
    profile["plugins"]["score"] = {
        "enabled": [{"name": name, "weight": dice.randint(1, 9)} for name in kept if dice.chance(0.6)],
        "disabled": [{"name": name} for name in SCORERS if name not in kept],
    }
    return profile


def random_profiles(dice):
    return [default_profile("default"), *(random_profile(dice, strategy) for strategy in STRATEGIES)]
