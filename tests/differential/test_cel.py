"""The API server agrees with tests/cel/cases.txt, to which the Catch2 tests hold our evaluator.

It runs the lines as the validation rules of a custom resource, which have the libraries of a device selector.
"""

import json
import re

import pytest

from api import ApiError, eventually
from control_plane import ROOT
from objects import named

GROUP = "cel.muster.test"
FAILS = " // fails: "


def definition_with(expressions):
    rules = [{"rule": rule, "message": f"<{i}>"} for i, rule in enumerate(expressions)]
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-validations": rules}}
    spec = {
        "group": GROUP,
        "scope": "Cluster",
        "names": {"kind": "Trial", "plural": "trials"},
        "versions": [{"name": "v1", "served": True, "storage": True, "schema": schema}],
    }
    return named("apiextensions.k8s.io/v1", "CustomResourceDefinition", f"trials.{GROUP}", spec=spec)


def test_api_server_agrees_with_our_cases(stage):
    text = (ROOT / "tests/cel/cases.txt").read_text(encoding="utf-8").split("# Ours alone")[0]
    lines = [line for line in text.splitlines() if line and not line.startswith("#")]
    stage.api.create(definition_with(lines))

    def complaints():
        with pytest.raises(ApiError) as refusal:
            stage.api.create(named(f"{GROUP}/v1", "Trial", "trial"))
        assert refusal.value.code == 422
        return [cause["message"] for cause in json.loads(refusal.value.body)["details"]["causes"]]

    outcomes = dict.fromkeys(lines, "true")
    for message in eventually(complaints):
        index = int(re.search(r"<(\d+)>", message)[1])
        outcomes[lines[index]] = (
            "false" if message.endswith(f": <{index}>") and "rule" not in message else "error"
        )
    assert [
        (line, got) for line, got in outcomes.items() if got != ("error" if FAILS in line else "true")
    ] == []
