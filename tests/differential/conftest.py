import pytest

from processes import MUSTER
from stage import Stage


@pytest.fixture(scope="session")
def stage(tmp_path_factory):
    stage = Stage(tmp_path_factory.mktemp("control-plane"))
    try:
        stage.up()
        yield stage
    finally:
        stage.down()


@pytest.fixture(scope="session")
def contestants(stage):
    if not MUSTER.exists():
        pytest.exit(f"{MUSTER} does not exist; run make build", returncode=1)
    if not (stage.assets / "kube-scheduler").exists():
        pytest.skip(f"{stage.assets} has no kube-scheduler")
