import polars as pl
import pytest

from refcat.engine.storage import Output
from refcat.reading.files import read_files
from refcat.reading.inputs import identify
from refcat.snapshot.columns import WEB_QUERY
from refcat.sources.cdx import SOURCE as CDX
from refcat.web.captures import index_captures
from refcat.web.links import URLS, cited_urls
from tests.archive_server import ArchiveServer


@pytest.fixture
def server():
    with ArchiveServer() as server:
        yield server


@pytest.fixture
def pages(tmp_path):
    """Makes FindPages' product from chunks of strings, or of pairs of a string and the citing year."""

    def make(*chunks):
        folder = tmp_path / "work/FindPages" / str(abs(hash(repr(chunks))))
        folder.mkdir(parents=True, exist_ok=True)
        out = Output(folder, folder.name)
        for chunk in chunks:
            pairs = [(cited, 2015) if isinstance(cited, str) else cited for cited in chunk]
            rows = [(ref, year, None, text) for ref, (text, year) in enumerate(pairs)]
            out.write(URLS, cited_urls(pl.DataFrame(rows, WEB_QUERY, orient="row")))
        return out.product

    return make


@pytest.fixture
def index(tmp_path, runner):
    """Makes IndexCaptures' product from the lines of CDX files."""

    def make(*files, partition_rows=200_000):
        paths = [tmp_path / f"{number}.cdx" for number in range(len(files))]
        for path, lines in zip(paths, files, strict=True):
            path.write_text("\n".join(lines))
        read = read_files(runner("ReadCaptures", partition_rows), CDX, identify(paths, tmp_path / "memo"), 0)
        return index_captures(runner("IndexCaptures", partition_rows), read)

    return make
