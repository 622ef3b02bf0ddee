"""Follows the README and the guides as a new user would, with stand-ins for the services, and checks the links."""

import bz2
import csv
import gzip
import json
import os
import re
import runpy
import shutil
import subprocess
from datetime import UTC, datetime
from pathlib import Path

import pytest

from refcat.demo import SAMPLE
from tests.conftest import SHARED
from tests.living_services import LivingServices
from tests.operations.test_three_months import article, crossref, links, pubmed
from tests.support import BIN, biblioref
from tests.wikipedia_dumps import page, wiki

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").rglob("*.md"))]
TIDES = crossref("tides") | {"author": [{"given": "Tora", "family": "Vask"}], "issued": {"date-parts": [[1974]]}}
MY_PAPER = """<TEI xmlns="http://www.tei-c.org/ns/1.0"><teiHeader/><text><back><listBibl><biblStruct xml:id="b0">
<note type="raw_reference">Vask T. Tides of the inner sea (1974). doi:10.5555/tides</note>
</biblStruct></listBibl></back></text></TEI>"""


def blocks(name, language="sh"):
    return re.findall(rf"(?s)```{language}\n(.*?)```", (ROOT / name).read_text())


@pytest.fixture
def server():
    with LivingServices() as server:
        if SHARED.is_dir():
            server.use_recordings(SHARED)
        yield server


@pytest.fixture
def shell(tmp_path, server):
    """Runs commands in a folder like a clone, whose luigi.cfg sends every request to the stand-ins."""
    settings = "".join(f"{name} = {value}\n" for name, value in server.settings().items())
    (tmp_path / "luigi.cfg").write_text(f"[refcat]\nprocesses = 1\n{settings}")
    shutil.copytree(SAMPLE, tmp_path / "refcat/demo/sample")
    (tmp_path / "library.bib").write_text("@article{v, author={Vask, T.}, title={Tides of the inner sea}, year=1974}")

    def run(commands):
        environment = os.environ | {"PATH": f"{BIN}{os.pathsep}{os.environ['PATH']}"}
        command = ["bash", "-e", "-o", "pipefail", "-c", f": {BIN}\n{commands}"]
        done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
        assert done.returncode == 0, f"{commands}\n{done.stderr}"
        return done.stdout

    return run


def table(path):
    return list(csv.DictReader(path.read_text("utf-8-sig").splitlines()))


def test_checking_a_list_and_following_citations(shell, server, tmp_path):
    server.index("2026-03-01T10:00:00", TIDES)
    demo, online, explain, strict = blocks("docs/guides/check-a-list.md")
    assert "DIFFERS" in shell(demo)
    shell(online)
    assert [(row["verdict"], row["doi"]) for row in table(tmp_path / "checked.csv")] == [("confirmed", TIDES["DOI"])]
    assert "strong (authorplace)" in shell(explain)
    assert shell(strict) == "exit status 3\n"
    assert "Cited by" in shell(*blocks("docs/guides/analyse.md"))
    assert {row["hop"] for row in table(tmp_path / "citing.csv")} == {"1", "2"}
    assert online in blocks("README.md")


def test_a_journal_and_ones_own_papers(shell, server, tmp_path):
    server.index("2026-03-01T10:00:00", TIDES, crossref("kelp", "tides") | {"ISSN": ["0143-2095"]})
    (tmp_path / "papers").mkdir()
    (tmp_path / "papers/my-paper.tei.xml").write_text(MY_PAPER)
    journal, own, offline = blocks("docs/guides/small-graph.md")
    assert "Download" in shell(journal)
    assert links(tmp_path / "journal") == {"kelp>tides"}
    assert "Tides of the inner sea" in shell(own)
    requests = len(server.requests)
    shell(offline)
    assert [row["target_release_ident"] for row in biblioref(tmp_path / "offline")] == ["doi:10.5555/tides"]
    assert len(server.requests) == requests
    assert any(block in journal for block in blocks("README.md"))


def test_the_whole_graph(shell, server, tmp_path):
    (yearly := tmp_path / "crossref-2026").mkdir()
    (yearly / "a.py").write_text("import os\n\nfor name in os.listdir('.'):\n    print(name)\n")
    for number, work in enumerate([TIDES, crossref("kelp", "tides")]):
        (yearly / f"{number}.jsonl.gz").write_bytes(gzip.compress(json.dumps(work).encode() + b"\n"))
    server.now = datetime(2026, 3, 3, 9, tzinfo=UTC)
    server.index("2026-03-01T10:00:00", crossref("silt", "dunes"))
    server.index("2026-03-03T08:55:00", crossref("dunes", "kelp"))  # It has just been cited.
    server.add_pubmed("baseline", 26, 1, pubmed(article(1, "gulls")))
    server.add_pubmed("updatefiles", 26, 2, pubmed(article(2, "eels", "gulls")))
    footnote = "<ref>{{cite journal|title=Tides of the inner sea|doi=10.5555/tides}}</ref>"
    server.add_wikipedia("enwiki", "20260301", bz2.compress(wiki(page("Sea", footnote))))
    wanted = {"kelp>tides", "silt>dunes", "dunes>kelp", "eels>gulls", "en:Sea>tides"}

    assert "Kelp forests" in shell(blocks("README.md")[-1].replace("10.1257/aer.89.4.703", TIDES["DOI"]))
    assert links(tmp_path / "out") == wanted

    (settings,) = blocks("docs/guides/monthly.md", "ini")
    (tmp_path / "monthly.cfg").write_text(settings.replace("/srv/dumps/", "").replace("/srv/refcat", "monthly"))
    printed = shell("".join(blocks("docs/guides/monthly.md")).replace("/etc/refcat/luigi.cfg", "monthly.cfg"))
    assert "Duration" in printed and "succeeded" in printed
    assert links(tmp_path / "monthly") == wanted


def test_the_generated_pages_are_current():
    for name, text in runpy.run_path(str(ROOT / "docs/generate.py"))["PAGES"].items():
        assert (ROOT / f"docs/reference/{name}.md").read_text() == text(), "run `make docs`"


def prose(path):
    return re.sub(r"(?s)```.*?```", "", path.read_text())


def test_every_link_resolves():
    broken = []
    for path in PAGES:
        for link in re.findall(r"\]\((?!https?:)([^)]+)\)", prose(path)):
            file, _, anchor = link.partition("#")
            target = path.parent / file if file else path
            headings = re.findall(r"(?m)^#+ (.*)", prose(target)) if anchor and target.exists() else []
            anchors = [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]
            if not target.exists() or (anchor and anchor not in anchors):
                broken.append(f"{path.relative_to(ROOT)}: {link}")
    assert broken == []
