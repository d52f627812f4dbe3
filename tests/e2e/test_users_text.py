"""What users write into annotations comes back as plain text."""

from api import eventually
from objects import condition, gang, gpu_nodes

CONTROLS = "\x1b[2J\r\n\x07\x7f\x9b\u2028\u202e"


def test_control_characters_reach_no_event_condition_or_log(cluster, launch):
    muster = launch.muster("-v=2")
    members = []
    for key in ("required-topology", "min-count", "when-domain-too-small"):
        members += gang(key, 1)
        members[-1]["metadata"]["annotations"]["muster.sched/required-topology"] = "rack"
        members[-1]["metadata"]["annotations"][f"muster.sched/{key}"] = f"odd{CONTROLS}value"
    cluster.create(*gpu_nodes(1), *members)
    for member in members:
        note = cluster.await_event(member, "FailedScheduling")["note"]
        assert "odd" in note and note.isprintable()

        def shows_the_same():
            assert (condition(cluster.read(member), "PodScheduled") or {}).get("message") == note

        eventually(shows_the_same)
    assert "odd" in muster.log() and muster.log().replace("\n", "").isprintable()
