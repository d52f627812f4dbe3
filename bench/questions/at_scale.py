"""Times explain, queue and the live page on a full cluster, with a real etcd, API server and Chromium.

Every node runs a job, and two gangs for each node wait. Nine tenths of them are in the namespace default,
where the user has only the role edit. Names are random, so that answers compress no better than real ones.
"""

import argparse
import http.client
import importlib
import json
import random
import statistics
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any

# The end-to-end tests' harness has no types, so it is imported where mypy does not follow.
sys.path.append(str(Path(__file__).resolve().parents[2] / "tests/e2e"))
api, browser, commands, control_plane, objects, processes, tenants = map(
    importlib.import_module, "api browser commands control_plane objects processes tenants".split()
)

RACK = "example.com/rack"
WRITERS = 8
RUNS = 5
# The page's own server shares an overview for two seconds, and each run must cause a new one.
PAUSE_SECONDS = 2.5


def full_cluster(nodes: int) -> Iterator[Any]:
    dice = random.Random(1)
    for i in range(nodes):
        yield objects.node(f"n-{i}", gpus=8, labels={RACK: f"r{i // 16}"})
        limit = {"muster.sched/time-limit": f"{dice.randint(2, 48)}h"}
        yield objects.pod(f"run-{dice.getrandbits(48):012x}", gpus=8, annotations=limit, nodeName=f"n-{i}")
    for i in range(2 * nodes):
        name = "asked" if i == nodes + 1 else f"train-{dice.getrandbits(48):012x}"
        size, gpus = dice.choice((2, 2, 2, 3, 4, 8)), dice.choice((8, 8, 4, 2))
        for member in objects.gang(name, size, gpus=gpus, namespace="other" if i % 10 == 0 else "default"):
            if i % 2 == 1:
                member["metadata"]["annotations"]["muster.sched/required-topology"] = RACK
            yield member


def create_all(admin: Any, wanted: list[Any]) -> None:
    def create(share: int) -> None:
        headers = {"Content-Type": "application/json", **admin.credentials()}
        server: http.client.HTTPConnection = admin.connect()
        with closing(server):
            for each in wanted[share::WRITERS]:
                server.request("POST", api.collection_of(each), json.dumps(each).encode(), headers)
                reply = server.getresponse()
                body = reply.read()
                assert reply.status == 201, body

    with ThreadPoolExecutor(WRITERS) as pool:
        list(pool.map(create, range(WRITERS)))


def await_quiet(log: Path) -> None:
    """The leader has written every pod's status and event once its audit log grows only by the Lease."""
    size = 0
    while log.stat().st_size > size + 50_000 or size == 0:
        size = log.stat().st_size
        time.sleep(10)


def show(name: str, action: Callable[[], None]) -> None:
    seconds = []
    for _ in range(RUNS):
        time.sleep(PAUSE_SECONDS)
        began = time.monotonic()
        action()
        seconds.append(time.monotonic() - began)
    print(f"{name:48}{statistics.median(seconds):8.2f}{max(seconds):8.2f}", flush=True)


def measure(user: str, flags: tuple[Any, ...], scope: str, launcher: Any, chromium: Any) -> None:
    def run(expected: str, *words: str) -> None:
        outcome = commands.command(processes.MUSTER, *words, *flags)
        assert expected in outcome.out and "Only the running scheduler" not in outcome.out, outcome

    def load() -> None:
        chromium.open(url)
        chromium.driver.execute_async_script("requestAnimationFrame(() => setTimeout(arguments[0]))")
        assert chromium.rows("queue")

    show(f"{user}: explain", lambda: run("Ahead of it", "explain", "gang/asked"))
    show(f"{user}: queue", lambda: run("asked", "queue", scope))
    _, url = tenants.start_ui(launcher, *flags)
    show(f"{user}: the page, until it is painted", load)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--nodes", type=int, default=5000)
    parser.add_argument("--screenshot", type=Path, help="a PNG file for the administrator's page")
    args = parser.parse_args()
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        plane = control_plane.ControlPlane(folder / "control-plane")
        plane.folder.mkdir()
        stack.callback(plane.script, "down")
        plane.up()
        launcher = stack.enter_context(closing(processes.Launcher(folder, plane)))
        editor = tenants.accounts_with_built_in_roles(plane, folder)["edit"]
        wanted = list(full_cluster(args.nodes))
        print(f"Creating {args.nodes} nodes and {len(wanted) - args.nodes} pods", flush=True)
        create_all(plane.admin, wanted)
        launcher.muster().await_log("Leading")
        await_quiet(plane.audit_log)

        chromium = stack.enter_context(closing(browser.Browser(folder)))
        print(f"{'Seconds, against a target of 2':48}{'Median':>8}{'Longest':>8}")
        for user, client, scope in (("editor", editor, "-n=default"), ("administrator", plane.admin, "-A")):
            measure(user, ("--kubeconfig", launcher.kubeconfig(client)), scope, launcher, chromium)
        if args.screenshot:
            chromium.driver.set_window_size(1400, 2000)
            chromium.driver.save_screenshot(str(args.screenshot))


if __name__ == "__main__":
    main()
