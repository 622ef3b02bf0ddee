import pytest

from tests.sources.reader import Reader


@pytest.fixture
def read(runner, tmp_path):
    return Reader(runner, tmp_path)
