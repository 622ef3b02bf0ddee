"""One small build that the tests of look-ups, `match`, `explain` and `evaluate` share."""

import json
import shutil

import pytest

import refcat as package
from refcat.query.lists.read import read_list
from tests.support import raw_ref, refcat, release, write_lines

MOSS = "Imre K. Seasonal growth of mosses on basalt. Plant Notes 12:345 (2010)"
FERN = "Tarn G. Ferns of the upper valley. 2004."
PEAT = "Noor K, Vask A. Peat cutting and the silting of northern harbours. Harbour Review 3:20-44 (1999)"
BOOK = "Roan, R. The ledger of drowned towns. Polder Books, 1987."
LICHEN = "Bosk R. Lichens predict the winter storms. 2015."
FORMULA = '=HYPERLINK("x") [red]Tides\x1b[31m'
OLD_PAGE = "http://old.example.org/a"
ISBN, OTHER_EDITION = "978-0-306-40615-7", "1-55555-105-X"

_MOSS = ("Seasonal growth of mosses on basalt", ["Kay Imre"])
_PEAT = ("Peat cutting and the silting of northern harbours", ["Karim Noor", "Ada Vask"], 1999)
_AT_PEAT = {"journal": "Harbour Review", "volume": "3", "pages": "20-44"}
_SURVEY = ("A survey of the plants of the outer islands", ["Sam Ode", "Di Elm"], 2020)
_AT_SURVEY = {"journal": "Plant Notes", "volume": "22", "pages": "1-30"}
RELEASES = [
    release("s", *_SURVEY, doi="10.5555/s", **_AT_SURVEY),
    release("scopy", *_SURVEY, doi="10.5555/archive.s", **_AT_SURVEY),
    release("sbare", *_SURVEY, doi="10.5555/bare.s", work_id="ws"),
    release(
        "moss",
        *_MOSS,
        2010,
        journal="Plant Notes",
        volume="12",
        pages="345-360",
        doi="10.5555/moss",
        ids={"pmid": "123456", "pmcid": "PMC7654", "arxiv": "1001.00001v2", "jstor": "42424", "hdl": "2027.42/77"},
    ),
    {"ident": "oldmoss", "state": "redirect", "redirect": "moss"},
    release("letter", *_MOSS, 2011, journal="Plant Notes", volume="13", pages="9"),
    release("fern", "<i>Ferns</i> of the\n upper valley", ["Gus Tarn"], 2004, doi="10.5555/fern"),
    release("peat", *_PEAT, doi="10.5555/peat", **_AT_PEAT),
    release("peatcopy", *_PEAT, doi="10.5555/archive.peat", **_AT_PEAT),
    release("lichen", "Lichens predict the winter storms", ["Ravi Bosk"], 2015, withdrawn_status="retracted"),
    release("formula", FORMULA, ["@Bo Rell"], 2012, doi="10.5555/formula"),
    release("chapter", "Dykes", ["Bo Rell"], 1987, release_type="chapter", ids={"isbn13": "9780306406157"}),
]
REFS = [
    raw_ref("s", MOSS, index=1),
    raw_ref("s", "Our own page. http://lab.example.org/ \x1b[31m", index=2),
    raw_ref("s", doi="10.5555/moss", index=3),
    raw_ref("s", doi="10.5555/peat", index=4),
    raw_ref("s", BOOK, index=5),
    raw_ref("s", doi="10.5555/LACKING", index=6),
    raw_ref("s", LICHEN, index=7),
    raw_ref("s", doi="10.5555/formula", index=8),
    raw_ref("scopy", doi="10.5555/archive.peat"),
    raw_ref("scopy", doi="10.5555/lacking", index=2),
    raw_ref("t", MOSS, doi="10.5555/moss", cited_in=2021),
    raw_ref("u", FERN, doi="10.5555/unlisted"),
    raw_ref("v", "Tarn G. Farne des oberen Tals. 2004.", doi="10.5555/fern"),
    raw_ref("w", doi="10.5555/archive.peat", cited_in=2001),
    raw_ref("y", OLD_PAGE),
    raw_ref("x", "Orlen P. Lost harbours. https://doi.org/10.5555/lacking."),
]


def _write_books(path):
    book = {"title": "The ledger of drowned towns", "authors": [{"key": "/authors/OL1A"}]}
    edition = book | {"works": [{"key": "/works/OL7W"}]}
    rows = [
        ("author", "/authors/OL1A", {"name": "Rhea Roan"}),
        ("edition", "/books/OL1M", edition | {"isbn_13": [ISBN]}),
        ("edition", "/books/OL2M", edition | {"isbn_10": [OTHER_EDITION]}),
        ("work", "/works/OL7W", {"title": book["title"], "authors": [{"author": {"key": "/authors/OL1A"}}]}),
    ]
    lines = (f"/type/{kind}\t{key}\t1\t2020\t{json.dumps(body | {'key': key})}\n" for kind, key, body in rows)
    path.write_text("".join(lines))
    return path


def _write_captures(path):
    path.write_text("org,example,old)/a 20030405060708 http://old.example.org/a text/html 200 ABC 100\n")
    return path


def build(folder, releases=RELEASES):
    refcat(
        *("build", "--data-dir", folder / "out", "--workers", 1, "--accept-shrink"),
        *("--releases", write_lines(folder / "releases.jsonl", releases)),
        *("--refs", write_lines(folder / "refs.jsonl", REFS)),
        *("--openlibrary", _write_books(folder / "books.txt")),
        *("--cdx", _write_captures(folder / "captures.cdx")),
    )
    return folder / "out"


@pytest.fixture(scope="session")
def out(tmp_path_factory):
    return build(tmp_path_factory.mktemp("query"))


@pytest.fixture(scope="session")
def graph(out):
    return package.open(out)


@pytest.fixture(scope="session")
def rebuilt(out, tmp_path_factory):
    """A copy, built again with Tarn's paper gone and Orlen's new. With it, graphs that were opened before that."""
    folder = tmp_path_factory.mktemp("rebuilt")
    shutil.copytree(out, folder / "out", symlinks=True)
    used, unused = package.open(folder / "out"), package.open(folder / "out")
    used.match([MOSS])
    harbours = release("harbours", "Lost harbours", ["Pia Orlen"], 1998, doi="10.5555/lacking")
    build(folder, [*(record for record in RELEASES if record["ident"] != "fern"), harbours])
    return folder / "out", used, unused


@pytest.fixture
def read(tmp_path):
    def read(content, name="list", **options):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return list(read_list(str(tmp_path / name), **options))

    return read
