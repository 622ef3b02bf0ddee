"""A small build with every kind of input and export, which the tests of snapshots, exports and the report share."""

import functools
import json
from dataclasses import dataclass
from pathlib import Path

import pytest

from refcat.publish.exports.registry import OPTIONAL_EXPORTS
from tests.support import raw_ref, refcat, release, write_lines

# Tags that are never closed, which the catalog takes for text and leaves in the title.
SCRIPT = "<img src=//example.invalid/x onerror=document.title='taken'><script src=//example.invalid/y> Tides"
FORMULA = '=HYPERLINK("x") \x1b[31mred'
LACKING = "Orlen, P. (1998). Harbours that nobody catalogued. Lost Press."
PAPERS = 40


def paper(number):
    return f"paper{number:02}"


def doi(ident):
    return f"10.5555/{ident}"


def releases():
    vask = {"raw_name": "Ada Vask", "role": "author", "creator": {"orcid": "0000-0002-1825-0097"}}
    own = {"contribs": [vask], "container_id": "j1"}
    yield release("tides", SCRIPT, year=2001, doi=doi("tides"), release_date="2001-01-31", **own)
    yield release("tidespreprint", "Tides, a draft", ["Ada Vask"], 2000, doi=doi("tides.v1"), work_id="wtides")
    yield release("formula", FORMULA, ["@Bo Rell"], 2012, doi=doi("formula"))
    yield release("nodoi", "Moss growth on basalt in the northern islands", ["Cy Imre"], 1999, journal="Open Reports")
    yield release(
        "book", "The ledger of towns", ["R Roan"], 2000, ids={"isbn13": "978-0-306-40615-7"}, release_type="book"
    )
    yield release(paper(0), "Paper 0", year=2010, doi=doi(paper(0)), release_date="2010-03-01", **own)
    for number in range(1, PAPERS):
        venue = {"journal": "Odd <i>Notes</i>" if number % 2 else "Even Letters", "publisher": "Harbour Press"}
        yield release(paper(number), f"Paper {number}", ["Di Elm"], 2010 + number % 5, doi=doi(paper(number)), **venue)


def references():
    for number in range(PAPERS):
        cite = functools.partial(raw_ref, paper(number), cited_in=2010 + number % 5)
        yield cite(index=1, doi=doi("tides.v1" if number % 10 == 9 else "tides"))
        yield cite(LACKING if number < 12 else f"Notes {number}", index=2)
        if number % 2 == 0:
            yield cite(index=3, doi=doi("formula"))
        if number % 4 == 0:
            title = "Moss growth on basalt in the northern islands"
            yield cite(index=4, ref_source="grobid", title=title, contrib_raw_names=["C Imre"], year=1999)
    yield raw_ref(paper(0), index=5, cited_in=2010, isbn="0-306-40615-2")
    yield raw_ref(paper(0), index=6, cited_in=2010, url="http://kept.example.org/page")
    yield raw_ref(paper(1), index=6, cited_in=2011, url="http://kept.example.org/page")
    yield raw_ref(paper(1), index=7, cited_in=2011, url="http://other.example.org/")
    yield raw_ref(paper(2), index=8, cited_in=2012, doi=doi(paper(2)))
    yield raw_ref(paper(3), index=9, cited_in=2013, doi=doi("tides"))
    yield raw_ref("uncatalogued", doi=doi("tides"))


def _write_books(path):
    edition = {"title": "The ledger of towns", "isbn_10": ["0306406152"], "works": [{"key": "/works/OL7W"}]}
    rows = [("edition", "/books/OL1M", edition), ("work", "/works/OL7W", {"title": "The ledger of towns"})]
    path.write_text(
        "".join(f"/type/{kind}\t{key}\t1\t2020\t{json.dumps(body | {'key': key})}\n" for kind, key, body in rows)
    )


def _write_other_graphs(folder):
    rows = [(paper(number), "tides") for number in range(5)] + [("elsewhere", "tides"), (paper(0), "tides")]
    (folder / "graphs").mkdir(exist_ok=True)
    coci = [f"0{n},{doi(citing)},{doi(cited).upper()},2010,P1Y,no,no\n" for n, (citing, cited) in enumerate(rows)]
    (folder / "graphs/coci.csv").write_text("oci,citing,cited,creation,timespan,journal_sc,author_sc\n" + "".join(coci))
    (folder / "graphs/table.tsv").write_text(f"{doi(paper(0))}\t{doi('formula')}\n")
    works = [("W1", "formula", []), ("W2", paper(2), ["W1", "W3", "W404"]), ("W3", "elsewhere", [])]
    url = "https://openalex.org/{}".format
    lines = [
        {"id": url(key), "doi": f"https://doi.org/{doi(name)}", "referenced_works": list(map(url, cited))}
        for key, name, cited in works
    ]
    write_lines(folder / "openalex.jsonl", lines)


def write_inputs(folder):
    """Returns the options that name them."""
    write_lines(folder / "releases.jsonl", releases())
    with write_lines(folder / "refs.jsonl", references()).open("a") as refs:
        refs.write("\n{not json\n")
    _write_books(folder / "books.txt")
    (folder / "wiki.tsv").write_text(
        "page_id\tpage_title\trev_id\ttimestamp\ttype\tid\n"
        f"1\tTide pool\t2\t2015-01-01T00:00:00Z\tdoi\t{doi('tides')}\n"
        "1\tTide pool\t2\t2015-01-01T00:00:00Z\tisbn\t0306406152\n"
    )
    (folder / "web.cdx").write_text(
        "org,example,kept)/page 20100101000000 http://kept.example.org/page text/html 200 AAAA - - 10 0 a.warc.gz\n"
    )
    _write_other_graphs(folder)
    files = {"releases": "releases.jsonl", "refs": "refs.jsonl", "openlibrary": "books.txt", "wikipedia": "wiki.tsv"}
    named = [*files.items(), ("cdx", "web.cdx")]
    named += [("overlap-with", name) for name in ("graphs", "openalex.jsonl", "graphs/table.tsv")]
    return [f"--{option}={folder / name}" for option, name in named] + [f"--export={name}" for name in OPTIONAL_EXPORTS]


@dataclass(frozen=True)
class World:
    inputs: Path
    options: list[str]
    data_dir: Path
    output: str

    @property
    def current(self):
        return self.data_dir / "current"


@functools.cache
def _build(folder):
    # Partitions so small that every table is cut into several.
    options = [*write_inputs(folder), "--partition-rows=100", "--workers=2"]
    options += ["--wayback-url=http://me:secret@127.0.0.1:9/?token=secret"]
    return World(folder, options, folder / "out", refcat("build", "--data-dir", folder / "out", *options).stdout)


@pytest.fixture(scope="session")
def world(tmp_path_factory):
    """Built once, so tests only read it."""
    return _build(tmp_path_factory.getbasetemp() / "world")
