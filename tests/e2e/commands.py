"""Runs Muster's subcommands, and grpcurl, as a user would."""

import json
import os
import subprocess
from typing import NamedTuple

from processes import MUSTER, SANITIZER_OPTIONS


class Outcome(NamedTuple):
    code: int
    out: str
    err: str

    @property
    def json(self):
        assert self.out, self.err
        return json.loads(self.out)

    def nodes(self):
        """Of `simulate -o json`: each pod's node, or None."""
        return {each["name"]: each.get("node") for each in self.json["pods"]}


def command(*words, stdin=b"", path=os.environ["PATH"]):
    """It sees none of the user's clusters, credentials or proxies."""
    env = {"PATH": path, "HOME": "/nonexistent", **SANITIZER_OPTIONS}
    done = subprocess.run(
        [str(word) for word in words], input=stdin, capture_output=True, env=env, timeout=120
    )
    assert b"Sanitizer" not in done.stderr, done.stderr.decode()
    return Outcome(done.returncode, done.stdout.decode(), done.stderr.decode())


def explain(*arguments):
    return command(MUSTER, "explain", *arguments)


def simulate(*arguments, objects=None, stdin=b""):
    if objects is not None:
        arguments += ("-f", "-")
        stdin = json.dumps({"apiVersion": "v1", "kind": "List", "items": objects}).encode()
    return command(MUSTER, "simulate", *arguments, stdin=stdin)
