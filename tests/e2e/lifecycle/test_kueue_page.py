"""The steps of docs/with-kueue.md, with its commands and example files."""

import pytest

from commands import command
from control_plane import ROOT, run
from processes import MUSTER
from workloads import lone_pod

pytestmark = pytest.mark.usefixtures("add_ons")

SET_UP = ROOT / "examples/kueue-setup.yaml"


def test_the_set_up_admits_a_job_once_it_has_room(control_plane, scenario):
    here = ("--kubeconfig", control_plane.kubeconfig, "-n", scenario.namespace)
    kubectl = (control_plane.assets / "kubectl", *here)
    scenario.add_nodes(2)
    scenario.create(lone_pod("blocker", gpus=8, activeDeadlineSeconds=3600))
    blocker = scenario.runs("blocker", 1)
    run(*kubectl, "apply", "-f", SET_UP)
    try:
        run(*kubectl, "wait", "--for=condition=Active", "admissioncheck/placement", "clusterqueue/team-a")
        run(*kubectl, "apply", "-f", ROOT / "examples/kueue-job.yaml")

        def planned():
            rows = command(MUSTER, "queue", *here).out.splitlines()
            return [row for row in rows if row.startswith("train ") and "(bound, in" in row]

        (row,) = scenario.poll(planned, "the job to have an expected start")
        assert "held by Kueue" in row and "1 of 2 fit" in row
        assert scenario.live("train") == []
        scenario.delete(*blocker)
        scenario.runs("train", 2)
    finally:
        run(*kubectl, "delete", "jobs", "--all")
        run(*kubectl, "delete", "-f", SET_UP, "--timeout=60s")
