"""What /metrics says, held against kube-scheduler, promtool, the dashboard, the alerts and the docs."""

import json
import re

import pytest
import yaml

from api import eventually
from control_plane import ROOT, run
from installation import MANIFESTS, tool
from objects import GATE, gang, gpu_nodes, pod
from processes import free_port
from served import scrape

METRIC_NAME = re.compile(r"\b(?:muster|scheduler|rest_client|process|leader_election)_\w+")
ALERTS = yaml.safe_load((MANIFESTS / "monitoring/alerts.yaml").read_text())["spec"]
PANELS = json.loads((MANIFESTS / "monitoring/dashboard.json").read_text())["panels"]
QUERIES = [target["expr"] for panel in PANELS for target in panel.get("targets", [])]


def await_totals(control_plane, port, *expected):
    """Each is a metric, some of its labels, and the sum of those series. Returns the scrape."""

    def check():
        metrics = scrape(port, control_plane.admin.token)
        assert [(name, labels, metrics.total(name, **labels)) for name, labels, _ in expected] == list(
            expected
        )
        return metrics

    return eventually(check)


def run_a_little_of_everything(control_plane, cluster, port, scheduler):
    pods = [
        pod(f"{scheduler}-fits", schedulerName=scheduler),
        pod(f"{scheduler}-too-large", gpus=99, schedulerName=scheduler),
        pod(f"{scheduler}-gated", schedulingGates=GATE, schedulerName=scheduler),
    ]
    cluster.create(*pods)
    return await_totals(
        control_plane,
        port,
        ("scheduler_schedule_attempts_total", {"result": "scheduled", "profile": scheduler}, 1),
        ("scheduler_pod_scheduling_sli_duration_seconds_count", {"attempts": "1"}, 1),
        ("scheduler_pending_pods", {"queue": "unschedulable"}, 1),
        ("scheduler_pending_pods", {"queue": "gated"}, 1),
        ("scheduler_unschedulable_pods", {"plugin": "NodeResourcesFit", "profile": scheduler}, 1),
        ("scheduler_queue_incoming_pods_total", {"queue": "active", "event": "UnschedulablePodAdd"}, 2),
    )


@pytest.fixture
def port(launch, cluster):
    port = free_port()
    cluster.create(*gpu_nodes(2))
    launch.muster(port=port)
    return port


@pytest.fixture
def metrics(control_plane, cluster, port):
    return run_a_little_of_everything(control_plane, cluster, port, "muster")


def form_of(metrics, family):
    samples = metrics.series(family) or metrics.series(f"{family}_bucket")
    names = {name for _, labels, _ in samples for name in labels}
    return metrics.types[family], names, {float(labels["le"]) for _, labels, _ in samples if "le" in labels}


def test_upstreams_names_have_upstreams_types_labels_buckets_and_counts(
    control_plane, cluster, launch, metrics
):
    control_plane.skip_before(34)  # Earlier peers name their queue events otherwise.
    launch.kube_scheduler(port := free_port(), "--leader-elect-resource-name=metrics-peer")
    await_totals(control_plane, port, ("leader_election_master_status", {}, 1))
    theirs = run_a_little_of_everything(control_plane, cluster, port, "default-scheduler")

    # kube-scheduler has the last from 1.35.
    ours_alone = ("muster_", "scheduler_resourceclaim_creates_total")
    shared = [family for family in metrics.types if not family.startswith(ours_alone)]
    assert len(shared) >= 18
    assert {name: form_of(metrics, name) for name in shared} == {
        name: form_of(theirs, name) for name in shared
    }


def test_promtool_accepts_the_page_and_the_docs_list_every_metric(metrics):
    documented = set(METRIC_NAME.findall((ROOT / "docs/metrics.md").read_text()))
    assert set(metrics.types) - documented == set()
    run(tool("promtool"), "check", "metrics", input=metrics.text)


def test_gangs_the_client_and_the_process_are_measured(control_plane, cluster, launch, port):
    cluster.create(*gang("train", 2), *gang("incomplete", 1, min_count=3))
    metrics = await_totals(
        control_plane,
        port,
        ("muster_gang_size_sum", {}, 2),
        ("muster_gang_wait_seconds_count", {"size": "1-8"}, 1),
        ("muster_pending_gangs", {"queue": "gated"}, 1),
        # The read of the stored moves goes ahead of the two binds.
        ("muster_api_queue_duration_seconds_count", {"lane": "bind"}, 3),
        ("muster_api_requests_in_flight", {"lane": "bind"}, 0),
        ("muster_watch_lists_total", {"resource": "nodes"}, 1),
        ("muster_watch_events_total", {"resource": "nodes"}, 2),
        ("leader_election_master_status", {"name": "muster"}, 1),
        ("muster_accelerators", {"resource": "nvidia.com/gpu"}, 16),
        ("muster_accelerators_idle", {}, 0),
    )
    assert metrics.total("rest_client_requests_total", code="201", host=control_plane.url.split("/")[2]) >= 2
    status = open(f"/proc/{launch.processes[0].popen.pid}/status").read()
    resident = int(re.search(r"VmRSS:\s+(\d+) kB", status)[1]) * 1024
    assert metrics.total("process_resident_memory_bytes") == pytest.approx(resident, rel=0.3)

    launch.muster(port=(standby := free_port()))
    await_totals(
        control_plane, standby, ("leader_election_master_status", {}, 0), ("scheduler_pending_pods", {}, 0)
    )


def test_the_dashboards_queries_parse(tmp_path):
    rules = [
        {"record": f"query{i}", "expr": query.replace("$__rate_interval", "5m")}
        for i, query in enumerate(QUERIES)
    ]
    (tmp_path / "rules.yaml").write_text(json.dumps({"groups": [{"name": "dashboard", "rules": rules}]}))
    assert f"{len(QUERIES)} rules found" in run(tool("promtool"), "check", "rules", tmp_path / "rules.yaml")


# A healthy replica's series, a sample a minute, and the change of one that must fire an alert.
HEALTHY = {
    "up{}": "1+0x40",
    "leader_election_master_status{}": "1+0x40",
    "muster_loop_delay_seconds_sum{}": "0+1x40",
    'scheduler_schedule_attempts_total{result="scheduled"}': "0+100x40",
    'scheduler_schedule_attempts_total{result="error"}': "0+1x40",
    'rest_client_requests_total{code="201"}': "0+100x40",
    'rest_client_requests_total{code="404"}': "0+100x40",
    'rest_client_requests_total{code="<error>"}': "0+1x40",
    'muster_watch_failures_total{resource="pods"}': "3+0x40",
    "muster_short_gangs{}": "0+0x30 1+0x10",
}
FAULTS = {
    "MusterHasNoLeader": {"leader_election_master_status{}": "0+0x40"},
    "MusterReplicaDown": {"up{}": "0+0x40"},
    "MusterLoopIsSlow": {"muster_loop_delay_seconds_sum{}": "0+45x40"},
    "MusterAttemptsFail": {'scheduler_schedule_attempts_total{result="error"}': "0+50x40"},
    "MusterApiRequestsFail": {'rest_client_requests_total{code="<error>"}': "0+50x40"},
    "MusterWatchFails": {'muster_watch_failures_total{resource="pods"}': "0+50x40"},
    "MusterGangIsHalfBound": {"muster_short_gangs{}": "1+0x40"},
}


def alert_case(changes, *firing):
    series = {
        name.replace("{", '{job="muster",instance="a",'): values
        for name, values in {**HEALTHY, **changes}.items()
    }
    query = 'count by (alertname) (ALERTS{alertstate="firing"})'
    samples = [{"labels": f'{{alertname="{name}"}}', "value": 1} for name in firing]
    return {
        "interval": "1m",
        "input_series": [{"series": name, "values": values} for name, values in series.items()],
        "promql_expr_test": [{"expr": query, "eval_time": "40m", "exp_samples": samples}],
    }


def test_each_alert_fires_on_its_fault_alone(tmp_path):
    assert set(FAULTS) == {rule["alert"] for group in ALERTS["groups"] for rule in group["rules"]}
    cases = [alert_case({}), *(alert_case(changes, alert) for alert, changes in FAULTS.items())]
    (tmp_path / "rules.yaml").write_text(json.dumps(ALERTS))
    (tmp_path / "cases.yaml").write_text(json.dumps({"rule_files": ["rules.yaml"], "tests": cases}))
    run(tool("promtool"), "test", "rules", tmp_path / "cases.yaml")
