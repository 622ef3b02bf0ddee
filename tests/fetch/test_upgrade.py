"""`released/` has the downloads and ledgers that refcat 0.2.0 wrote against the stand-in."""

import gzip
import json
import shutil
from pathlib import Path

import pytest

from refcat.errors import RefcatError


@pytest.fixture(autouse=True)
def downloads(tmp_path):
    return shutil.copytree(Path(__file__).with_name("released") / "downloads", tmp_path / "downloads")


def test_a_dump_is_not_downloaded_again_and_may_not_go_backwards(server, mirror, fetch, downloads):
    ledger = downloads / "pubmed/ledger.json"
    [old_key] = json.loads(ledger.read_text())["pins"]  # which depends on the server's port
    ledger.write_text(ledger.read_text().replace(old_key, mirror().upstream.key("pubmed:latest")))
    for number, folder in enumerate(("baseline", "updatefiles"), 1):
        server.add_pubmed(folder, 30, number, b"30/%d" % number)
        server.tree[f"/pubmed/{folder}/pubmed30n000{number}.xml.gz"].time = 30_000_000
        if folder == "baseline":
            with pytest.raises(RefcatError, match="pubmed30n0002 was downloaded before"):
                fetch("pubmed:latest", setting="pubmed")
    assert [gzip.decompress(data) for data in fetch("pubmed:latest", setting="pubmed")] == [b"30/1", b"30/2"]
    assert not server.downloads()
    assert json.loads(ledger.read_text())["format"] == 2


def test_a_harvest_is_kept_and_its_empty_day_is_completed(server, fetch, downloads):
    def dois(**options):
        files = fetch("crossref:since=2030-12-29", setting="crossref", **options)
        return [json.loads(line)["DOI"][8:] for file in files for line in gzip.decompress(file).splitlines()]

    old_files = list(downloads.glob("crossref/*/indexed-*"))
    server.index("2030-12-30T12:00:00", {"DOI": "10.5555/missed"})  # and the server no longer has the other works
    assert dois(published=False) == ["1", "2", "3", "missed"]
    assert [path.exists() for path in old_files] == [True] * 3
    assert dois() == ["1", "2", "3", "missed"]
    assert [path.exists() for path in old_files] == [False] * 3
