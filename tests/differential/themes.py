"""Each cluster has a theme. With all rules equally likely, the first filters would hide the later ones."""

from dataclasses import dataclass, field

from random_pods import TRAITS

# These keep a pod off most nodes.
RESTRICTIVE = [
    "large_request",
    "extended_resources",
    "other_resources",
    "node_selector",
    "node_affinity",
    "node_names_pinned",
    "pod_affinity",
    "pod_anti_affinity",
    "hard_spread",
    "claims",
]
RELAXED = TRAITS | {trait: TRAITS[trait] / 4 for trait in RESTRICTIVE}


@dataclass(frozen=True)
class Theme:
    chances: dict  # Of each trait.
    running: dict = field(default_factory=dict)  # Other chances for the pods that run already.
    node_counts: tuple = (2, 3, 4, 5, 6)
    pods_per_node: tuple = (2, 4)
    storage: float = 0.2
    budgets: tuple = (0, 2)


def relaxed(**chances):
    return RELAXED | chances


THEMES = {
    "everything": Theme(TRAITS, node_counts=(4, 6, 9, 12), pods_per_node=(1, 3), storage=0.8),
    "preemption": Theme(
        relaxed(large_request=0.8, priority=0.95, labels=1, namespace=0.1, tolerations=0.7),
        running={"large_request": 0.1, "requests": 1, "priority": 0.4, "sidecars": 0.4},
        node_counts=(3, 4, 5),
        pods_per_node=(5, 7),
        budgets=(2, 4),
    ),
    "scores": Theme(
        relaxed(preferred_pod_affinity=0.3, preferred_pod_anti_affinity=0.3, soft_spread=0.4, owner=0.5),
        running={"pod_affinity": 0.3},
        node_counts=(6, 8, 10, 12),
        pods_per_node=(1, 3),
    ),
    "resources": Theme(
        relaxed(
            extended_resources=0.4,
            other_resources=0.4,
            init_containers=0.4,
            sidecars=0.4,
            overhead=0.3,
            pod_level_requests=0.3,
            node_names_pinned=0.2,
        ),
        node_counts=(3, 5, 8),
    ),
    "volumes": Theme(relaxed(claims=0.9, node_names_pinned=0.3), running={"claims": 0.3}, storage=1),
    "pod affinity": Theme(
        relaxed(pod_affinity=0.4, pod_anti_affinity=0.4, namespace=0.35, node_names_pinned=0.1),
        running={"pod_anti_affinity": 0.15},
    ),
    "spread": Theme(
        relaxed(
            hard_spread=0.8, soft_spread=0.4, node_selector=0.2, node_affinity=0.25, node_names_pinned=0.15
        ),
        node_counts=(4, 5, 6, 8),
        pods_per_node=(3, 5),
    ),
    "ports and disks": Theme(
        relaxed(host_ports=0.5, inline_disk=0.7, node_names_pinned=0.3), node_counts=(2, 3, 4)
    ),
}
