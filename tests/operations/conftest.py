import shutil

import pytest

from tests.operations.support import FEW_INPUTS, LUIGI, Site


@pytest.fixture(scope="session")
def clean(tmp_path_factory):
    """An undisturbed build of some of the sample. Tests only read it."""
    site = Site(tmp_path_factory.mktemp("clean"), FEW_INPUTS)
    site.build()
    return site


@pytest.fixture(scope="session")
def earlier(clean, tmp_path_factory):
    site = clean.copy(tmp_path_factory.mktemp("earlier") / "site")
    shutil.rmtree(site.data)
    site.build(refs=None)
    shutil.rmtree(site.work / "KeyReferences")  # so that all its partitions come to the gate
    return site


@pytest.fixture(scope="session")
def before_the_gate(earlier, tmp_path_factory):
    site = earlier.copy(tmp_path_factory.mktemp("halfway") / "site")
    site.build((*LUIGI, "CheckIdentifiers", "--local-scheduler"))
    return site


@pytest.fixture
def halfway(before_the_gate, tmp_path):
    """Like `behind`, but the stages before KeyReferences have run, so that a run reaches the gate at once."""
    return before_the_gate.copy(tmp_path / "site")


@pytest.fixture
def built(clean, tmp_path):
    """A site with nothing to do."""
    return clean.copy(tmp_path / "site")


@pytest.fixture
def behind(earlier, tmp_path):
    """A site whose current snapshot lacks one of the inputs. Its next must equal the clean one."""
    return earlier.copy(tmp_path / "site")


@pytest.fixture
def unbuilt(tmp_path):
    """A site with the inputs of the clean one."""
    return Site(tmp_path / "site", FEW_INPUTS)


@pytest.fixture
def fresh(tmp_path):
    """A site with every input."""
    return Site(tmp_path / "site")
