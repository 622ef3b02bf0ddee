import subprocess
from pathlib import Path

import pytest

from refcat.engine.pool import LocalPool
from refcat.engine.runner import Runner
from tests.support import BIN

SHARED = Path(__file__).parents[2] / "shared"


def pytest_addoption(parser):
    parser.addoption("--quick", action="store_true", help="skip the tests that run a command or read the real data")


@pytest.fixture(scope="session", autouse=True)
def _without_commands(pytestconfig):
    """Starting refcat, luigi or a server takes seconds, and is what makes a test slow. So no test needs a marker."""
    start = subprocess.Popen.__init__

    def skip_or_start(process, args, *more, **options):
        if str(BIN) in str(args):
            pytest.skip("runs a command")
        start(process, args, *more, **options)

    with pytest.MonkeyPatch.context() as patch:
        if pytestconfig.getoption("quick"):
            patch.setattr(subprocess.Popen, "__init__", skip_or_start)
        yield


@pytest.fixture(scope="session")
def shared(pytestconfig):
    """Real data that is too large, or not ours, to keep in the repository."""
    if pytestconfig.getoption("quick"):
        pytest.skip("reads the real data")
    if not SHARED.is_dir():
        pytest.skip(f"no real data at {SHARED}")
    return SHARED


@pytest.fixture(scope="session", autouse=True)
def index_cache(tmp_path_factory):
    """Keeps the indexes of snapshots out of the cache of whoever runs the tests."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("REFCAT_CACHE_DIR", str(folder := tmp_path_factory.mktemp("indexes")))
        yield folder


@pytest.fixture(scope="session")
def pool():
    workers = LocalPool(2)
    yield workers
    workers.close()


@pytest.fixture
def runner(tmp_path, pool):
    """Makes a stage's runner, with real workers."""

    def make(stage="Stage", partition_rows=200_000):
        return Runner(tmp_path / "work" / stage, pool, partition_rows, lambda *progress: None)

    return make
