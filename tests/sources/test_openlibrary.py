import json
import random

import pytest

from refcat.catalog.openlibrary import join_openlibrary
from refcat.schema import RECORDS
from refcat.sources.openlibrary import SOURCE as OPENLIBRARY
from tests.sources.reader import rows

FOLDERS = {"M": "books", "W": "works", "A": "authors"}
KINDS = {"M": "edition", "W": "work", "A": "author"}


def path(key):
    return f"/{FOLDERS[key[-1]]}/{key}"


def line(key, kind=None, revision=1, **document):
    return f"/type/{kind or KINDS[key[-1]]}\t{path(key)}\t{revision}\t2020-01-01T00:00:00\t{json.dumps(document)}\n"


def links(*keys):
    return [{"key": path(key)} for key in keys]


def redirect(key, location, revision=2):
    return line(key, "redirect", revision, location=path(location))


@pytest.fixture
def books(read, runner):
    def join(*files, partition_rows=200_000):
        dumps = read(OPENLIBRARY, *files, partition_rows=max(partition_rows, 500)).product
        records = rows(join_openlibrary(runner(f"Join{partition_rows}", partition_rows), dumps)[RECORDS])
        assert len({record["ident"] for record in records}) == len(records)
        return {record.pop("ident"): record for record in records}

    return join


def test_an_edition_is_joined_with_its_work_and_authors(books):
    edition = {
        "title_prefix": "The ",
        "title": "ledger",
        "subtitle": "what towns owe",
        "publish_date": "April 10, 1998",
    }
    edition |= {"isbn_10": ["0-306-40615-2"], "isbn_13": ["9780306406157"], "publishers": ["Harbour"]}
    found = books(
        line("OL1M", works=links("OL1W"), authors=links("OL2A", "OL1A"), **edition),
        line("OL1W", title="Das Hauptbuch", authors=[{"author": "/authors/OL1A", "type": {"key": "x"}}, {}]),
        line("OL1A", name="R. Roan") + line("OL2A", personal_name="A. Lund"),
    )
    assert found == {
        "OL1M": {"work": "OL1W", "type": "book", "title": "The ledger", "subtitle": "what towns owe", "year": 1998}
        | {"original_title": "Das Hauptbuch", "authors": ["A. Lund", "R. Roan"], "publisher": "Harbour"}
        | {"isbns": ["9780306406157", "0-306-40615-2"]},
        "OL1W": {"work": "OL1W", "type": "book", "title": "Das Hauptbuch", "authors": ["R. Roan"], "isbns": []},
    }


def test_what_an_edition_lacks(books):
    found = books(
        line("OL1M", works=links("OL1W"), authors=links("OL9A"), by_statement="by Someone Else")
        + line("OL2M", works=links("OL9W"), by_statement="edited by P. Orlen and T. Vask ; drawings by C. Berg.")
        + line("OL3M", title_prefix="L'", title="île")
        + line("OL1W", title="Tides", authors=[{"author": {"key": "/authors/OL1A"}}])
        + line("OL1A", name="R. Roan")
    )
    assert {key: (book["work"], book.get("title"), book.get("authors")) for key, book in found.items()} == {
        "OL1M": ("OL1W", "Tides", ["R. Roan"]),
        "OL2M": ("OL9W", None, ["P. Orlen", "T. Vask"]),
        "OL3M": ("OL3M", "L'île", None),
        "OL1W": ("OL1W", "Tides", ["R. Roan"]),
    }


def test_editions_alone_and_authors_alone(books):
    assert books(line("OL1M", works=links("OL1W"), authors=links("OL1A")))["OL1M"]["work"] == "OL1W"
    assert books(line("OL1A", name="R. Roan")) == {}


def test_redirects_are_followed_to_their_end_and_loops_are_left(books):
    chain = "".join(redirect(f"OL{n}W", f"OL{n + 1}W") for n in range(1, 20))
    loop = redirect("OL31W", "OL32W") + redirect("OL32W", "OL33W") + redirect("OL33W", "OL31W")
    found = books(
        line("OL1M", works=links("OL1W")) + line("OL2M", works=links("OL31W"), authors=links("OL1A")),
        line("OL20W", title="Tides", authors=[{"author": {"key": "/authors/OL1A"}}]) + line("OL2A", name="R. Roan"),
        chain + loop + redirect("OL1A", "OL2A"),
    )
    assert [found["OL1M"][name] for name in ("work", "title", "authors")] == ["OL20W", "Tides", ["R. Roan"]]
    assert (found["OL2M"]["work"], found["OL2M"]["authors"]) == ("OL31W", ["R. Roan"])


def test_the_highest_revision_wins(books):
    old = (
        line("OL1M", title="Old")
        + line("OL2M", title="Deleted")
        + line("OL3M", "delete")
        + line("OL1W", title="Merged")
    )
    new = (
        line("OL1M", revision=10, title="New") + line("OL2M", "delete", 2) + line("OL3M", revision=2, title="Restored")
    )
    found = books(new + redirect("OL1W", "OL2W"), old, old)
    assert {key: book["title"] for key, book in found.items()} == {"OL1M": "New", "OL3M": "Restored"}


def test_partitions_change_nothing(books):
    chance = random.Random(1)
    lines = [line(f"OL{n}A", name=f"Author {n}") for n in range(100)]
    lines += [line(f"OL{n}W", title=f"Work {n}", authors=[{"author": links(f"OL{n}A")[0]}]) for n in range(100)]
    lines += [redirect(f"OL{n}W", f"OL{n - 50}W") for n in range(100, 250)]
    lines += [line(f"OL{n}M", works=links(f"OL{n}W")) for n in range(250)]
    chance.shuffle(lines)
    found = books("".join(lines), partition_rows=25)
    assert found == books("".join(lines))
    assert (len(found), found["OL249M"]["authors"]) == (350, ["Author 99"])


def test_bad_lines_are_rejected_and_other_types_counted(read):
    good = "".join(line(f"OL{n}W", title='A "quoted" title') for n in range(12))
    bad = b'no tabs\n\n/type/work\t/works/OL20W\t1\t2020\t{"title": "cut\n/type/work\t/works/OL21W\t1\t2020\t\n'
    bad += b'/type/work\t/works/OL22W\t1\t2020\t{"title": "\xe9"}\n/type/page\t/about\t1\t2020\t{}\n'
    found = read(OPENLIBRARY, b"\xef\xbb\xbf" + good.encode().replace(b"\n", b"\r\n") + bad)
    assert [(number, cause[:8]) for _, number, cause in found.rejected] == [
        *[(13, "not five"), (15, "not JSON"), (16, "not a JS"), (17, "not UTF-")]
    ]
    assert (found.counts["works"], found.counts["other_types"], found.counts["lines"]) == (12, 1, 17)


def test_no_real_line_is_lost(books, read, shared):
    paths = sorted((shared / "samples/openlibrary").iterdir())
    lines = [text.split(b"\t") for each in paths for text in each.read_bytes().splitlines()]
    counts = read(OPENLIBRARY, *paths).counts
    assert counts["editions"] + counts["works"] + counts["authors"] == len(lines)
    assert set(books(*paths)) == {key.decode().rpartition("/")[2] for kind, key, *_ in lines if kind != b"/type/author"}
