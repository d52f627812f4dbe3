"""What only the logs tell: the feasible nodes, their scores, and the victims.

Deletions would not do for the victims: nobody deletes a pod that is terminating, or one pod twice.
"""

import re

OUR_SCORES = re.compile(r"Scored a node pod=\w+/(\S+) node=(\w+) scores=(\S+)")
OUR_VICTIM = re.compile(r"Chose a victim preemptor=\w+/(\S+) victim=\w+/(\S+)")
THEIR_SCORE = re.compile(
    r'"Plugin scored node for pod" pod="\w+/(\S+)" plugin="(\w+)" node="(\w+)" score=(\d+)'
)
THEIR_TOTAL = re.compile(r'node\'s final score for pod" pod="\w+/(\S+)" node="(\w+)" score=(\d+)')
THEIR_VICTIM = re.compile(r'potential preemption victim on node".* pod="\w+/(\S+)" node="(\w+)"')


def about(pod_name, pattern, log):
    return [rest for name, *rest in pattern.findall(log) if name == pod_name]


def read_our_log(log, pod_name, decision):
    decision.victims = {victim for victim, in about(pod_name, OUR_VICTIM, log)}
    for node, scores in about(pod_name, OUR_SCORES, log):
        decision.scores[node] = {plugin: int(score) for plugin, score in re.findall(r"(\w+):(\d+)", scores)}


def read_their_log(log, pod_name, decision):
    potential_victims = THEIR_VICTIM.findall(log)
    decision.victims = {name for name, node in potential_victims if node == decision.nominated}
    decision.candidates = {node for _, node in potential_victims}
    assert bool(decision.victims) == bool(decision.nominated), "kube-scheduler's log has changed"

    totals = {node: int(total) for node, total in about(pod_name, THEIR_TOTAL, log)}
    scores = {node: {} for node in totals}
    for plugin, node, score in about(pod_name, THEIR_SCORE, log):
        scores[node][plugin] = int(score)
    assert {node: sum(each.values()) for node, each in scores.items()} == totals
    # It does not score the only feasible node.
    decision.scores = {decision.node: {}} if decision.node and not scores else scores
