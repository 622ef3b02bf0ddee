import shutil

import pytest

from tests.operations.support import Site


@pytest.fixture(scope="package")
def clean(tmp_path_factory):
    """An undisturbed build of the whole sample. Tests only read it."""
    site = Site(tmp_path_factory.mktemp("clean"))
    site.build()
    return site


@pytest.fixture(scope="package")
def earlier(clean, tmp_path_factory):
    site = clean.copy(tmp_path_factory.mktemp("earlier") / "site")
    shutil.rmtree(site.data)
    site.build(refs=None)
    shutil.rmtree(site.work / "KeyReferences")  # so that all its partitions come to the gate
    return site


@pytest.fixture
def built(clean, tmp_path):
    """A site with nothing to do."""
    return clean.copy(tmp_path / "site")


@pytest.fixture
def behind(earlier, tmp_path):
    """A site whose current snapshot lacks one of the inputs. Its next must equal the clean one."""
    return earlier.copy(tmp_path / "site")


@pytest.fixture
def fresh(tmp_path):
    return Site(tmp_path / "site")
