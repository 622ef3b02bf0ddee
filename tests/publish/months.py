"""Two monthly builds, between which something of every kind has changed."""

import functools
from dataclasses import dataclass
from pathlib import Path

import pytest

from tests.support import raw_ref, refcat, release, write_lines

CITERS = [f"citer{number}" for number in range(10)]
PAGE = "http://kept.example.org/page"
LICHEN = "Lichen cover on the limestone walls of old harbours"
KELP = "Kelp forests along the western shelf after the great storm"


def doi(ident):
    return f"10.5555/{ident}"


def _paper(ident, title=None, **fields):
    return release(ident, title or f"On {ident}", [f"Ann {ident.title()}"], 2001, doi=doi(ident), **fields)


def _releases(later):
    yield from (_paper(citer) for citer in CITERS)
    yield _paper("moss", "Growth of <i>Bryum</i> on basalt")
    yield _paper("mosscopy", work_id="wmoss" if later else "wmosscopy")
    yield _paper("fern")
    yield _paper("ferndraft", work_id="wferndraft" if later else "wfern")
    yield release("lichen", LICHEN if later else "Untitled deposit", ["Cy Imre"], 1999)
    yield release("kelp", KELP, ["Bo Rell"], 1998, doi=doi("kelp"))
    yield from map(_paper, ("reed", "fresh", "newcomer") if later else ("gone", "leaver"))


def _references(later):
    for citer in CITERS:
        yield raw_ref(citer, doi=doi("moss"))
        yield raw_ref(citer, doi=doi("mosscopy"), index=2)
    yield raw_ref("mosscopy", doi=doi("moss"))
    yield raw_ref("moss", doi=doi("kelp"))
    yield raw_ref("mosscopy", doi=doi("kelp"), index=2)
    cited = [(0, "fern"), (0, "ferndraft"), (1, "ferndraft"), (2, "gone"), (3, "fresh"), (6, "reed")]
    for index, (citer, ident) in enumerate([*cited, (4 if later else 5, "fern")], 3):
        yield raw_ref(CITERS[citer], doi=doi(ident), index=index)
    yield raw_ref(CITERS[7], title=LICHEN, contrib_raw_names=["C Imre"], year=1999, index=3)
    yield raw_ref(CITERS[8], url=PAGE, index=3, cited_in=2001)
    yield raw_ref("newcomer" if later else "leaver", doi=doi("fern"))
    # With its DOI hidden, this one is linked to the work that it describes, which counts as wrong.
    yield raw_ref(CITERS[9], title=KELP, contrib_raw_names=["B Rell"], year=1998, doi=doi("misprint"), index=3)


def _write_inputs(folder, later):
    write_lines(folder / "releases.jsonl", _releases(later))
    write_lines(folder / "refs.jsonl", _references(later))
    reed = {"DOI": doi("reed"), "type": "journal-article", "title": ["On reed"]}
    write_lines(folder / "crossref.jsonl", [reed | {"reference": [{"key": "1", "DOI": doi("moss")}]}])
    surt, url = ("org,example,kept)/page", PAGE) if later else ("org,example)/", "http://example.org/")
    (folder / "web.cdx").write_text(f"{surt} 20100101000000 {url} text/html 200 AAAA - - 10 0 a.warc.gz\n")


@dataclass(frozen=True)
class Months:
    data_dir: Path
    first: Path
    second: Path


@functools.cache
def _build(folder):
    files = {"releases": "releases.jsonl", "refs": "refs.jsonl", "crossref": "crossref.jsonl", "cdx": "web.cdx"}
    options = [f"--{option}={folder / name}" for option, name in files.items()]
    snapshots = []
    for later in (False, True):
        _write_inputs(folder, later)
        refcat("build", "--data-dir", "out", *options, "--workers=1", "--export=citation-counts", cwd=folder)
        snapshots.append((folder / "out/current").resolve())
    return Months(folder / "out", *snapshots)


@pytest.fixture(scope="session")
def months(tmp_path_factory):
    """Built once, so tests only read it."""
    return _build(tmp_path_factory.getbasetemp() / "months")
