"""Room that a waiting gang reserves, on the real API server and in real time."""

from api import eventually
from objects import gang, gpu_nodes, pod
from processes import free_port
from served import scrape

HELD = "Room that would do is held for gang default/big."


def start(launch, port=0, **args):
    profile = {"schedulerName": "muster", "pluginConfig": [{"name": "GangScheduling", "args": args}]}
    return launch.muster("--config", launch.config(profiles=[profile]), port=port)


def test_later_pods_wait_or_backfill_until_the_gang_has_started(control_plane, cluster, launch):
    blocker, big = pod("blocker", gpus=1, nodeName="gpu-1", activeDeadlineSeconds=3600), gang("big", 2)
    cluster.create(*gpu_nodes(2), blocker, *big)
    start(launch, port := free_port(), reserveAfter="1s")
    cluster.await_message(big, "Room is reserved for it on 2 node(s).")

    def only_the_free_node_is_nominated():
        nominated = [cluster.read(each)["status"].get("nominatedNodeName", "") for each in big]
        assert sorted(nominated) == ["", "gpu-0"]

    eventually(only_the_free_node_is_nominated)
    assert scrape(port, control_plane.admin.token).total("muster_reserved_pods") == 2

    later, brief = pod("later", gpus=1), pod("brief", gpus=1, activeDeadlineSeconds=60)
    cluster.create(later, brief)
    cluster.await_message([later], HELD)
    cluster.await_bound(brief)

    for each in (blocker, brief):
        cluster.patch(each, {"status": {"phase": "Succeeded"}}, "/status")
    assert sorted(cluster.await_bound(*big)) == ["gpu-0", "gpu-1"]
    cluster.settle()
    metrics = scrape(port, control_plane.admin.token)
    assert metrics.total("muster_reservations") == 0
    assert metrics.total("muster_reservation_outcomes_total", outcome="bound") == 1
    assert cluster.states(later)[0].reason == "Unschedulable"


def test_a_reservation_behind_a_service_expires(cluster, launch):
    big, later = gang("big", 2), pod("later", gpus=1)
    cluster.create(*gpu_nodes(2), pod("service", gpus=1, nodeName="gpu-1"), *big)
    start(launch, reserveAfter="1s", reserveTimeout="4s")
    cluster.await_message(big, "Room is reserved for it")
    cluster.create(later)
    cluster.await_message([later], HELD)
    cluster.await_bound(later)
    cluster.await_message(big, "Its reservation expired")
