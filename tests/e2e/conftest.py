"""Each test gets an empty cluster on one shared control plane, and starts its own Muster."""

from contextlib import ExitStack, closing

import pytest

pytest.register_assert_rewrite(
    "cluster", "control_plane", "crds", "installation", "operators", "processes", "served", "workload_proxy"
)

from browser import Browser  # noqa: E402
from cluster import Cluster  # noqa: E402
from control_plane import ControlPlane  # noqa: E402
from installation import arguments_outside_a_pod, kustomized  # noqa: E402
from processes import MUSTER, Launcher  # noqa: E402

LOG_LINES_SHOWN = 60


@pytest.fixture(scope="session")
def control_plane(tmp_path_factory):
    if not MUSTER.exists():
        pytest.exit(f"{MUSTER} does not exist; run make build", returncode=1)
    plane = ControlPlane(tmp_path_factory.mktemp("control-plane"))
    try:
        plane.up()
        yield plane
    finally:
        plane.script("down")


@pytest.fixture(scope="module")
def deployment_arguments(control_plane, tmp_path_factory):
    return arguments_outside_a_pod(kustomized(control_plane), tmp_path_factory.mktemp("mount") / "config")


@pytest.fixture
def cluster(control_plane):
    cluster = Cluster(control_plane)
    yield cluster
    cluster.clear()


@pytest.fixture
def launch(tmp_path, control_plane, cluster):
    """Asks for `cluster` so that its programs end before that is cleared."""
    launcher = Launcher(tmp_path, control_plane)
    yield launcher
    for process in launcher.close():
        pytest.fail(f"{process.popen.args} ended with {process.popen.returncode}:\n{process.log()}")
    for process in launcher.processes:
        assert control_plane.muster.token not in process.log(), "a credential was logged"
        assert "Sanitizer" not in process.log(), process.log()


@pytest.fixture
def muster(launch, cluster, deployment_arguments):
    """Muster as the manifests run it, and watching already."""
    process = launch.muster(*deployment_arguments)
    cluster.settle()
    yield process
    refused = [call for call in cluster.calls() if call.code in (401, 403)]
    assert [call for call in refused if not call.user.endswith(":viewer")] == []


@pytest.fixture
def serve():
    """Closes a loopback server at the end of the test."""
    with ExitStack() as servers:
        yield lambda server: servers.enter_context(closing(server))


@pytest.fixture(scope="module")
def chromium(tmp_path_factory):
    with closing(Browser(tmp_path_factory.mktemp("browser"))) as started:
        yield started


@pytest.fixture
def browser(chromium):
    yield chromium
    errors = chromium.errors()
    chromium.open("about:blank")
    assert errors == []


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(item):
    report = (yield).get_result()
    launcher = (getattr(item, "funcargs", None) or {}).get("launch")
    if report.failed and launcher:
        for process in launcher.processes:
            tail = process.log().splitlines()[-LOG_LINES_SHOWN:]
            report.sections.append((str(process.log_file), "\n".join(tail)))
