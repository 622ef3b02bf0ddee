from pathlib import Path

import pytest

from refcat.engine.pool import LocalPool
from refcat.engine.runner import Runner

SHARED = Path(__file__).parents[2] / "shared"


@pytest.fixture(scope="session")
def shared():
    """Real data that is too large, or not ours, to keep in the repository."""
    if not SHARED.is_dir():
        pytest.skip(f"no real data at {SHARED}")
    return SHARED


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
