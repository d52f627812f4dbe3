"""A large gang is bound through a faulty network, and through crashes of all that takes part."""

import math
import random
import threading
from collections import Counter

from api import eventually
from objects import gang, gpu_nodes, pod
from proxy import JsonProxy, status_error


class FaultyProxy(JsonProxy):
    """Refuses some binds, loses the replies to others, and cuts the watches now and then.

    It lets the binds of only so many pods through, so a slow test cannot miss the middle of the gang.
    """

    def __init__(self, upstream):
        self.dice = random.Random(1)
        self.lock = threading.Lock()
        self.most_pods = 0
        self.admitted = set()
        self.bound = set()
        self.faults = Counter()
        super().__init__(upstream)

    def strikes(self, fault, chance):
        with self.lock:
            struck = self.dice.random() < chance
            self.faults[fault] += struck
        return struck

    def edit_request(self, request):
        path = request.path.partition("?")[0]
        if path.endswith("/binding"):
            with self.lock:
                if len(self.admitted) < self.most_pods:
                    self.admitted.add(path)
                if path not in self.admitted:
                    raise status_error(429, "Injected", "not yet")
            for code in (429, 500):
                if self.strikes(code, 0.04):
                    raise status_error(code, "Injected", "an injected fault")
            if self.strikes("cut", 0.02):
                self.cut_watches()
        return request

    def edit_reply(self, path, obj):
        if path.endswith("/binding"):
            with self.lock:
                self.bound.add(path)
            if self.strikes("lost", 0.04):
                raise ConnectionResetError()

    def let_more_pods_bind(self):
        """Returns when some have, while the others' binds are under way."""
        with self.lock:
            earlier = set(self.admitted)
            self.most_pods += 120

        def check():
            with self.lock:
                assert len(self.bound - earlier) >= 20

        eventually(check, timeout=120)


def test_a_gang_of_500_ends_whole_whatever_crashes_in_the_middle(control_plane, cluster, launch, serve):
    proxy = serve(FaultyProxy(control_plane.muster))
    flags = ("--leader-elect=false", "--kube-api-qps=150", "--kube-api-burst=40")
    train, rival = gang("train", 500, gpus=1), gang("rival", 8, gpus=1)
    cluster.create(*gpu_nodes(63), *train, *rival)
    first = launch.muster(*flags, kubeconfig=launch.kubeconfig(proxy.api))

    proxy.let_more_pods_bind()
    first.kill()
    # Between two leaders the Lease leaves this time, in which the last binds of the first one land.
    proxy.await_idle()
    launch.muster(*flags, kubeconfig=launch.kubeconfig(proxy.api))
    for program in ("kube-apiserver", "etcd"):
        proxy.let_more_pods_bind()
        control_plane.script("crash", program)
    proxy.most_pods = math.inf

    def all_bound():
        nodes = cluster.states(*train)
        assert all(isinstance(node, str) for node in nodes)
        return nodes

    assert max(Counter(eventually(all_bound, timeout=120)).values()) == 8
    assert min(proxy.faults[fault] for fault in (429, 500, "cut", "lost")) > 0

    # Just the four GPUs that are left are free: nothing stays held, and the rival got none.
    last = [pod(f"last-{index}", gpus=1) for index in range(4)]
    cluster.create(*last)
    cluster.await_bound(*last)
    assert not any(isinstance(node, str) for node in cluster.states(*rival))
