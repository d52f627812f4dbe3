"""muster simulate with --config twice."""

import json

import pytest

from commands import simulate
from objects import gang, gpu_nodes, named, node, pod
from processes import CONFIG_HEADER

RACK = "example.com/rack"
LIMIT = {"name": "Queues", "args": {"queues": [{"name": "all", "namespaces": ["*"], "limit": {"gpu": 8}}]}}
OBJECTS = [*gpu_nodes(3), pod("z-first", gpus=8), *gang("train", 2)]


@pytest.fixture
def config(tmp_path):
    def write(name, *entries, scheduler="muster"):
        profile = {"schedulerName": scheduler, "pluginConfig": entries}
        (path := tmp_path / f"{name}.json").write_text(json.dumps({**CONFIG_HEADER, "profiles": [profile]}))
        return ("--config", path)

    return write


def figures_of(outcome):
    return {each["name"]: each["values"] for each in outcome.json["figures"]}


def test_each_side_is_what_its_profile_gives_alone_and_standard_input_is_read_once(config):
    free, limited = config("free"), config("limited", LIMIT)
    objects = [*OBJECTS, named("v1", "ConfigMap", "skipped")]
    both = simulate("-o", "json", *free, *limited, objects=objects)
    alone = [simulate("-o", "json", *each, objects=objects) for each in (free, limited)]
    assert both.json["runs"] == [each.json for each in alone]
    assert ([each.code for each in alone], both.code) == ([0, 1], 1)
    assert both.err == alone[0].err and "ConfigMap" in both.err
    assert figures_of(both)["pods placed"] == [3, 1]
    (difference,) = both.json["differences"]
    assert difference["name"] == "default/train" and difference["outcomes"][1].startswith("0/2 placed: ")

    text = simulate(*free, *limited, objects=objects).out
    assert ["pods", "placed", "3", "1", "-2"] in [line.split() for line in text.splitlines()]
    assert f"A is {free[1]}\nB is {limited[1]}\n" in text


def test_profiles_of_different_names_place_the_same_pods_in_the_same_order(config):
    objects = [*gpu_nodes(1), pod("z", gpus=8, schedulerName="other"), pod("a", gpus=8)]
    outcome = simulate("-o", "json", "--config", "", *config("other", scheduler="other"), objects=objects)
    assert (outcome.err, outcome.json["differences"]) == ("", [])
    assert [[each.get("node") for each in run["pods"]] for run in outcome.json["runs"]] == [
        [None, "gpu-0"]
    ] * 2


def test_a_trace_is_compared_job_by_job_and_each_profile_gets_a_page(config, tmp_path):
    (trace := tmp_path / "jobs.csv").write_text(
        "job,submit_time,duration,gpus,cost\na,0,3600,8,1\nb,0,60,8,1\n"
    )
    flags = ("--trace", trace, *config("free"), *config("limited", LIMIT), "--report", tmp_path / "out.html")
    outcome = simulate("-o", "json", *flags, objects=gpu_nodes(2))
    assert (outcome.code, outcome.err.count("not read: cost")) == (0, 1)
    assert figures_of(outcome)["hours waited, longest"] == [0, 1]
    assert outcome.json["differences"] == [
        {"name": "b", "outcomes": ["waited 00:00:00, ended 00:01:00", "waited 01:00:00, ended 01:01:00"]}
    ]
    assert "free.json" in (tmp_path / "out.html").read_text()
    assert "limited.json" in (tmp_path / "out-b.html").read_text()


def test_racks_are_counted_alike_when_only_one_profile_knows_them(config, tmp_path):
    nodes = [node(f"n-{i}", gpus=8, labels={RACK: f"r{i}"}) for i in range(2)]
    flags = (
        "-o",
        "json",
        *config("flat"),
        *config("racks", {"name": "TopologyPlacement", "args": {"levels": [RACK]}}),
    )
    assert figures_of(simulate(*flags, objects=[*nodes, *gang("g", 2)]))["domains per gang"] == [2, 2]
    (trace := tmp_path / "jobs.csv").write_text("submit_time,duration,gpus\n0,60,16\n")
    assert figures_of(simulate(*flags, "--trace", trace, objects=nodes))["racks per multi-node gang"] == [
        2,
        2,
    ]


def test_a_third_profile_is_refused(config):
    outcome = simulate(*config("a"), *config("b"), *config("c"), objects=OBJECTS)
    assert (outcome.code, outcome.out) == (2, "") and "--config is given 3 times" in outcome.err


def test_a_live_cluster_is_listed_once_for_both(cluster, launch, config):
    cluster.create(*OBJECTS)
    live = ("-o", "json", "--from-cluster", "--kubeconfig", launch.kubeconfig())
    both = simulate(*live, *config("free"), *config("limited", LIMIT))
    assert figures_of(both)["pods placed"][0] == 3 > figures_of(both)["pods placed"][1]
    assert sum(call.verb == "list" for call in cluster.calls("nodes")) == 1


def test_both_sides_follow_start_orders_and_lose_the_pods_of_removed_nodes(config):
    template = {"spec": pod("", gpus=8)["spec"]}
    in_turn = named("apps/v1", "StatefulSet", "s", spec={"replicas": 2, "template": template})
    objects = [*gpu_nodes(3), pod("bare", nodeName="gpu-2"), in_turn]
    flags = ("-o", "json", "--remove-nodes", "gpu-2")
    alone = simulate(*flags, objects=objects).json
    assert (len(alone["pods"]), len(alone["lost"])) == (2, 1)
    both = simulate(*flags, "--config", "", *config("other", scheduler="other"), objects=objects)
    assert both.json["runs"] == [alone, alone]
