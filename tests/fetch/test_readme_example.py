"""The README's build from the living sources, with Crossref's folder laid out as the real one is."""

import bz2
import gzip
import json
from datetime import UTC, datetime

from tests.conftest import SHARED
from tests.operations.test_three_months import article, crossref, links, pubmed
from tests.support import refcat
from tests.wikipedia_dumps import page, wiki

BUILD = (
    "build --data-dir out --crossref crossref-2026/ --crossref crossref:since=2026-02-28 --contact you@example.org "
    "--pubmed pubmed:latest --wikipedia wikipedia:en"
)


def test_it_runs_from_start_to_end(server, tmp_path):
    def run(command, *more):
        return refcat(*command.split(), *more, cwd=tmp_path).stdout

    if SHARED.is_dir():
        server.use_recordings(SHARED)
    (yearly := tmp_path / "crossref-2026").mkdir()
    (yearly / "a.py").write_text("import os\n\nfor name in os.listdir('.'):\n    print(name)\n")
    tides = crossref("tides") | {"author": [{"given": "Tora", "family": "Vask"}], "issued": {"date-parts": [[1974]]}}
    for number, work in enumerate([tides, crossref("kelp", "tides")]):
        (yearly / f"{number}.jsonl.gz").write_bytes(gzip.compress(json.dumps(work).encode() + b"\n"))
    server.now = datetime(2026, 3, 3, 9, tzinfo=UTC)
    server.index("2026-03-01T10:00:00", crossref("silt", "dunes"))
    server.index("2026-03-03T08:55:00", crossref("dunes", "kelp"))  # it has just been cited
    server.add_pubmed("baseline", 26, 1, pubmed(article(1, "gulls")))
    server.add_pubmed("updatefiles", 26, 2, pubmed(article(2, "eels", "gulls")))
    footnote = "<ref>{{cite journal|title=Tides of the inner sea|doi=10.5555/tides}}</ref>"
    server.add_wikipedia("enwiki", "20260301", bz2.compress(wiki(page("Sea", footnote))))

    run(BUILD, *server.options(), "--workers", 1)
    assert links(tmp_path / "out") == {"kelp>tides", "silt>dunes", "dunes>kelp", "eels>gulls", "en:Sea>tides"}
    assert "Kelp forests" in run("refs-in 10.5555/tides --data-dir out")
    (tmp_path / "library.bib").write_text("@article{v, author={Vask, T.}, title={Tides of the inner sea}, year=1974}")
    assert "10.5555/tides" in run("match library.bib --data-dir out")
    assert "10.5555/tides" in run("explain --data-dir out", "Vask T. Tides of the inner sea (1974)")
