"""One test's view of the cluster: what became of its pods, and what Muster asked of the API server."""

import json
import os
import uuid
from datetime import datetime, timezone
from typing import NamedTuple

from api import EVENTS, LEASES, NODES, PODS, collection_of, eventually
from objects import condition, pod


class Waiting(NamedTuple):
    reason: str
    message: str


class Call(NamedTuple):
    verb: str
    resource: str  # Such as "pods/binding".
    name: str
    code: int
    user: str
    time: str


def state_of(live_pod):
    """The node's name, else Waiting, else None for a pod that nobody has judged."""
    if "nodeName" in live_pod["spec"]:
        return live_pod["spec"]["nodeName"]
    scheduled = condition(live_pod, "PodScheduled")
    if scheduled is None:
        return None
    assert scheduled["status"] == "False"
    return Waiting(scheduled["reason"], scheduled["message"])


def key_of(obj):
    return obj["metadata"]["namespace"], obj["metadata"]["name"]


class Cluster:
    def __init__(self, control_plane):
        self.api = control_plane.admin
        self.create = self.api.create
        self._audit_log = control_plane.audit_log
        self._audit_start = os.path.getsize(self._audit_log)
        self._started = datetime.now(timezone.utc).strftime("%Y-%m-%dT%H:%M:%S.%fZ")

    def read(self, obj):
        return self.api.get(self.path_of(obj))

    def patch(self, obj, patch, subresource=""):
        return self.api.patch(self.path_of(obj) + subresource, patch)

    def delete(self, *objects):
        for obj in objects:
            self.api.delete(self.path_of(obj))

    def ungate(self, gated_pod):
        self.patch(gated_pod, {"spec": {"schedulingGates": None}})

    def path_of(self, obj):
        return f"{collection_of(obj)}/{obj['metadata']['name']}"

    def states(self, *pods):
        live = {key_of(item): item for item in self.api.items("/api/v1/pods")}
        return [state_of(live[key_of(wanted)]) for wanted in pods]

    def await_bound(self, *pods):
        """Returns the pods' nodes."""

        def check():
            states = self.states(*pods)
            assert [state for state in states if not isinstance(state, str)] == []
            return states

        return eventually(check)

    def await_waiting(self, pods, reason, message):
        def check():
            assert self.states(*pods) == [Waiting(reason, message)] * len(pods)

        eventually(check)

    def await_unfit(self, pods, message):
        """Like await_waiting for Unschedulable, whatever preemption adds to the message."""

        def check():
            for state in self.states(*pods):
                assert isinstance(state, Waiting)
                assert (state.reason, state.message.split(" preemption: ")[0]) == ("Unschedulable", message)

        eventually(check)

    def await_message(self, pods, fragment):
        def check():
            for state in self.states(*pods):
                assert isinstance(state, Waiting) and fragment in state.message

        eventually(check)

    def await_error(self, pods, fragment):
        def check():
            for state in self.states(*pods):
                assert isinstance(state, Waiting)
                assert state.reason == "SchedulerError"
                assert fragment in state.message

        eventually(check)

    def settle(self):
        """Returns once Muster has dealt with every earlier change to a pod.

        It is how a test knows that something did not happen: a pod that fits nowhere comes last in the
        watch and in the queue, and statuses are written after binds.
        """
        name = f"last-{uuid.uuid4()}"
        last = pod(name, nodeSelector={"no-such-label": "x"}, priorityClassName="lowest")
        self.create(last)

        def judged():
            assert isinstance(self.states(last)[0], Waiting)

        eventually(judged)
        self.delete(last)

    def await_event(self, about, reason):
        def check():
            selector = f"regarding.name={about['metadata']['name']},reason={reason}"
            events = self.api.items(f"{EVENTS}?fieldSelector={selector}")
            assert events
            return events[0]

        return eventually(check)

    def calls(self, resource=None):
        """The calls that Muster has made for objects during this test, from the audit log."""
        with open(self._audit_log, "rb") as log:
            log.seek(self._audit_start)
            records = [json.loads(line) for line in log if line.endswith(b"\n")]
        calls = []
        for record in records:
            if target := record.get("objectRef"):
                calls.append(
                    Call(
                        record["verb"],
                        "/".join(target[part] for part in ("resource", "subresource") if part in target),
                        target.get("name", ""),
                        record["responseStatus"]["code"],
                        record["user"].get("username", ""),
                        record["requestReceivedTimestamp"],
                    )
                )
        # A watch is logged when it ends, which may be after its own test.
        return [call for call in calls if call.time >= self._started and resource in (None, call.resource)]

    def clear_collections(self, collections):
        """Whatever finalizers their objects have."""
        for collection in collections:
            self.api.delete_at_once(collection)
            for item in self.api.items(collection):
                self.api.patch(f"{collection}/{item['metadata']['name']}", {"metadata": {"finalizers": None}})

    def clear(self):
        self.api.delete_at_once("/apis/batch/v1/namespaces/default/jobs")
        for collection in (PODS, "/api/v1/namespaces/other/pods"):
            for item in self.api.items(collection):
                if item["metadata"].get("finalizers"):
                    self.api.patch(
                        f"{collection}/{item['metadata']['name']}", {"metadata": {"finalizers": None}}
                    )
            self.api.delete_at_once(collection)
        leases = [
            f"{LEASES}?fieldSelector=metadata.name={name}"
            for name in ("muster", "muster-run-times", "muster-moves")
        ]
        for collection in (NODES, EVENTS, *leases):
            self.api.delete_at_once(collection)
