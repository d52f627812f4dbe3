"""explain, queue and ui for a user with a built-in role in one namespace, and nothing else."""

import http.client
import json
from contextlib import closing
from urllib.parse import urlsplit

import pytest
from selenium.webdriver import Keys

from api import eventually
from commands import command, explain
from objects import gang, named, node, pod
from processes import MUSTER
from tenants import accounts_with_built_in_roles, start_ui

RACK = "example.com/rack"
MAILBOX = "/apis/coordination.k8s.io/v1/namespaces/default/leases/muster-questions"
QUEUES = [
    {"name": "research", "namespaces": ["default"], "guarantee": {"nvidia.com/gpu": 16}},
    {"name": "secret-team", "namespaces": ["other"], "guarantee": {"nvidia.com/gpu": 16}},
]


@pytest.fixture(scope="module")
def accounts(control_plane, tmp_path_factory):
    return accounts_with_built_in_roles(control_plane, tmp_path_factory.mktemp("roles"))


@pytest.fixture
def as_user(launch, accounts, control_plane):
    clients = {**accounts, "admin": control_plane.admin}
    return lambda role: ("--kubeconfig", launch.kubeconfig(clients[role]))


def job(name, pods):
    marks = {"min-count": str(pods), "required-topology": RACK, "time-limit": "2h"}
    template = {
        "metadata": {"annotations": {f"muster.sched/{key}": value for key, value in marks.items()}},
        "spec": {**pod("", gpus=8)["spec"], "restartPolicy": "Never"},
    }
    spec = {"parallelism": pods, "completions": pods, "template": template}
    return named("batch/v1", "Job", name, "default", spec=spec)


@pytest.fixture
def shared_cluster(cluster, launch):
    """Another team has a node of each rack for an hour, and the Job train waits for a whole rack."""
    leader = launch.muster(
        "--config",
        launch.config(
            profiles=[
                {"schedulerName": "muster", "pluginConfig": [{"name": "Queues", "args": {"queues": QUEUES}}]}
            ]
        ),
    )
    launch.peer("kube-controller-manager", "--controllers=job-controller")
    cluster.create(*(node(f"r{i // 2}-{i % 2}", gpus=8, labels={RACK: f"r{i // 2}"}) for i in range(4)))
    limit = {"muster.sched/time-limit": "1h"}
    others = [
        pod(
            f"secret-{i}",
            gpus=8,
            annotations=limit,
            namespace="other",
            nodeSelector={"kubernetes.io/hostname": f"r{i}-0"},
        )
        for i in range(2)
    ]
    cluster.create(*others)
    cluster.await_bound(*others)
    cluster.create(job("train", 2))

    def planned():
        pods = cluster.api.items("/api/v1/pods?labelSelector=job-name")
        assert ["muster.sched/plan" in each["metadata"]["annotations"] for each in pods] == [True, True]

    eventually(planned)
    yield leader
    leader.terminate()
    cluster.api.delete(
        "/apis/coordination.k8s.io/v1/namespaces/kube-system/leases?fieldSelector=metadata.name=muster-usage"
    )


def test_an_editor_gets_the_leaders_answer_and_no_name_of_another_namespace(
    cluster, launch, shared_cluster, as_user
):
    outcome = explain("job/train", *as_user("edit"))
    assert outcome.code == 0 and "Not taken into account" not in outcome.out, outcome
    for part in ("queue research", "(bound)", "Fair share", "for itself", "fits with 1 more node like"):
        assert part in outcome.out
    answer = explain("job/train", *as_user("edit"), "-o", "json")
    assert "secret" not in outcome.out + answer.out and '"other"' not in answer.out, answer.out
    assert explain("-f", launch.write("job.json", job("train", 2)), *as_user("edit")).out == outcome.out

    (listed,) = command(MUSTER, "queue", *as_user("edit"), "--from", "leader", "-o", "json").json["jobs"]
    assert (listed["name"], listed["queue"], listed["position"]) == ("train", "research", 1)
    assert "secret-0" in command(MUSTER, "queue", "-A", *as_user("admin"), "--from", "leader").out
    for arguments in (("queue", "-A"), ("queue", "-n", "other"), ("explain", "secret-0", "-n", "other")):
        refused = command(MUSTER, *arguments, *as_user("edit"))
        assert (refused.code, refused.out) == (1, "")

    def emptied():
        assert "annotations" not in cluster.api.get(MAILBOX)["metadata"]

    eventually(emptied)


def test_a_viewer_or_a_stopped_leader_leaves_what_the_pods_say(shared_cluster, as_user):
    shown = explain("job/train", *as_user("view")).out
    assert "expected start: 2" in shown and "as the role edit allows" in shown
    assert explain("job/train", *as_user("view"), "--from", "leader").code == 1
    assert "the scheduler may know more" in explain("job/absent", *as_user("view")).err
    shared_cluster.terminate()
    assert "no scheduler answered within 2s" in explain("job/train", *as_user("edit")).out


def test_a_file_of_pods_is_explained_once_for_each_gang(cluster, launch, muster, as_user):
    members = gang("wide", 30)
    cluster.create(*members)
    cluster.settle()
    file = launch.write(
        "pods.json", "".join(f"---\n{json.dumps(each)}\n" for each in (*members, pod("absent")))
    )
    outcome = explain("-f", file, *as_user("edit"))
    assert outcome.out.count("gang default/wide") == 1
    assert outcome.code == 1 and 'pod "absent" is not in namespace "default"' in outcome.err


def test_the_live_page_shows_a_tenant_its_own_and_refreshes(
    cluster, launch, shared_cluster, as_user, browser
):
    process, url = start_ui(launch, *as_user("edit"))
    browser.open(url)
    assert [row[:4] for row in browser.rows("queue")] == [
        ["default/train", "research", "1", "2 pods, 16 GPUs"]
    ]
    assert {row[0] for row in browser.rows("teams")} == {"research"}
    assert len(browser.texts(".rack .node")) == 4 and "secret" not in browser.driver.page_source

    browser.press("/", Keys.TAB, Keys.TAB, Keys.ENTER)
    browser.await_text("dialog pre", "fits with 1 more node like")
    browser.press(Keys.ESCAPE)
    cluster.create(pod("late", gpus=9))
    browser.await_text("#queue", "default/late")
    assert browser.focused() == "default/train"

    assert process.terminate() == 0
    browser.await_text("#error", "This page is out of date")

    browser.open(start_ui(launch, *as_user("admin"))[1])
    assert {"research", "secret-team"} == {row[0] for row in browser.rows("teams")}
    assert [row[0] for row in browser.rows("running")] == ["other/secret-0", "other/secret-1"]
    browser.open(start_ui(launch, *as_user("view"))[1])
    assert len(browser.rows("queue")) == 2 and browser.texts(".rack") == []
    assert "nodes and teams are not shown" in browser.texts("#totals")[0]


def test_the_live_page_is_served_only_to_its_user(launch, muster, as_user):
    address = urlsplit(start_ui(launch, *as_user("edit"))[1])
    assert address.hostname == "127.0.0.1"

    def status(path=address.path, method="GET", **headers):
        with closing(http.client.HTTPConnection(address.netloc)) as server:
            server.request(
                method, path, headers={key.replace("_", "-"): each for key, each in headers.items()}
            )
            reply = server.getresponse()
            assert reply.headers["X-Frame-Options"] == "DENY"
            assert "Access-Control-Allow-Origin" not in reply.headers
            return reply.status

    assert [status(), status(Host="localhost:9000"), status(Sec_Fetch_Site="same-origin")] == [200] * 3
    assert [status("/"), status(address.path[:-2] + "/"), status(method="POST")] == [404, 404, 405]
    assert [status(Host="site.example"), status(Host="localhost.site.example")] == [403] * 2
    assert [status(Origin="http://site.example"), status(Sec_Fetch_Site="cross-site")] == [403] * 2
    assert status(f"{address.path}?explain=%7B") == 400
    taken = command(MUSTER, "ui", "--port", address.port, *as_user("edit"))
    assert taken.code == 1 and "cannot listen on 127.0.0.1" in taken.err
