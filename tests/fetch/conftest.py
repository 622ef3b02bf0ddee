import itertools
from pathlib import Path

import pytest

from refcat.fetch.client import Client
from refcat.fetch.mirror import Mirror
from refcat.fetch.service import Servers
from refcat.fetch.upstream import SERVER_SETTINGS, Upstream
from tests.living_services import LivingServices


@pytest.fixture
def server():
    with LivingServices() as server:
        yield server


@pytest.fixture
def mirror(tmp_path, server):
    """Makes the mirror of a new run."""
    runs = itertools.count()

    def make(
        *sources,
        setting="releases",
        month="",
        retries=2,
        retry_wait=0.001,
        contact="",
        accept_loss=False,
        beside="none",
    ):
        upstream = Upstream(Servers(Client(retries, retry_wait), dict.fromkeys(SERVER_SETTINGS, server.url), contact))
        return Mirror(tmp_path, setting, sources, upstream, f"run {next(runs)}", month, accept_loss, lambda: beside)

    return make


@pytest.fixture
def fetch(mirror):
    """Fetches in a new run, and gives the files' contents. If `published`, it cleans up as a build does."""

    def run(*sources, published=True, **options):
        copies = mirror(*sources, **options)
        if not copies.is_current():
            copies.update(lambda *progress: None)
        assert copies.is_current()
        if published:
            copies.delete_unused()
        return [Path(file.path).read_bytes() for files in copies.files().values() for file in files]

    return run
