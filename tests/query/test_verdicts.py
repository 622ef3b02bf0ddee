"""Whether an entry is true, against a catalog of invented journals."""

import json

import polars as pl
import pytest

import refcat as package
from refcat.query.catalog import catalog_of
from refcat.query.lists.csl import from_item
from refcat.query.match import match_batch
from refcat.schema import RECORD
from tests.query.conftest import LICHEN, MOSS
from tests.support import refcat

TITLE = "Salt wedges and the silting of northern harbours"
INVENTED = "Orlen P, Quist B. Lunar rhythms in the price of pickled herring"


def record(name, journal, volume, pages, **fields):
    described = {"title": f"Survey {name}", "authors": ["Ida Lund"], "year": 1990 + volume, "type": "article-journal"}
    return (
        {"ident": f"doi:10.5555/{name}", "container": journal, "volume": str(volume), "pages": pages}
        | described
        | fields
    )


def volume(journal, number, pages=lambda n: f"{10 * n + 1}-{10 * n + 10}", count=12, **fields):
    return [record(f"{journal[-4:]}{number}x{n}", journal, number, pages(n), **fields) for n in range(count)]


WEDGES = {"title": TITLE, "subtitle": "Evidence from six estuaries", "authors": ["Karim Noor", "Ada Müller"]}
RECORDS = [
    record("wedges", "Journal of Tidal Studies", 20, "121-140", **WEDGES, other_year=2009, pmid="1234567"),
    record("first", "Harbour Review", 3, "1-19", title="Peat cutting along the lower river", authors=["Bo Rell"]),
    record("stub", "Harbour Review", 15, "50-60", title="Dredging under sail in the delta", authors=["Tarn"]),
    record("eels", "Harbour Review", 9, "5-9", title="Eel traps of the eastern marshes", pmid="7654321"),
    record(
        "sibling", "Harbour Review", 11, "5-9", title="Oyster beds after the flood", authors=["Karim Noor"], pmid="55"
    ),
    record("cover", "Harbour Review", 15, None, title="The Harbour Review", authors=None),
    *(each for number in (19, 20, 21) for each in volume("Journal of Tidal Studies", number)),
    *volume("Journal of Tidal Studies Research", 5),
    *volume("Estuary Letters", 7, on_demand=True),
    *volume("Marsh Papers", 7, lambda n: f"{50 * n + 1}-{50 * n + 10}"),
    *volume("Open Coasts", 7, lambda n: "1-12"),
    *volume("Numbered Dunes", 7, lambda n: str(n + 1)),
]


def cited(
    authors="Noor K, Müller A", title=TITLE, journal="Journal of Tidal Studies", place="2010;20(2):121-140", end=""
):
    return f"{authors}. {title}. {journal}. {place}. {end}"


FIELDS = {"title": TITLE, "authors": "Noor, K.; Müller, A.", "year": 2010, "journal": "J Tidal Stud", "volume": "20"}
HARMLESS = [
    cited(),
    cited(authors="Noor, Karim J., and Ada Mueller"),
    cited(authors="Noor K, et al", journal="J. Tidal Stud.", place="2009;20:121-40"),
    cited(title=f"{TITLE}: evidence from six estuaries", place="2010;20:133"),
    cited(title=TITLE.replace("harbours", "harbors"), end="doi:10.5555/wedg"),
    f'K. Noor and A. Müller, "{TITLE}," J Tidal Stud, vol. 20, pp. 121-141, 2010.',
    cited(place="2010;20:121F-40F"),
    "Noor K (2010) J Tidal Stud 20:121",
    "doi:10.5555/wedges",
    cited(end="PMID: 1234567. doi:10.5555/wedges"),
    "Rell B. Peat cutting along the lower river. Harbour Review. 1993;3:1-19. PMID: 999",  # the record has none
    cited(end="Epub 2008 Jan 5. Erratum in: J Tidal Stud. 2013;23(1):77."),
    cited(end="Reprinted in Elm D, Essays on the northern harbours, 2016."),
    cited(end="Oslo, Norway, Fenn University Press, 2010."),
    "Available at https://doi.org/10.5555/wedges",
    "Tarn G, Elm D. Dredging under sail in the delta. Harbour Review 15:50-60 (2006)",
    FIELDS,
    {"doi": "10.5555/wedges", "year": 2009},
    {"doi": "10.5555/wedges", "journal": "J Tidal Stud"},
    {"doi": "10.5555/wedges", "journal": TITLE},
]
WRONG = [
    (cited(place="2013;20:121-140"), "year", "Year: the entry has 2013, the record 2010."),
    (cited(place="2011;20:121-140"), "year", "has 2011"),
    (cited(place="2010;26:121-140"), "volume", "Volume: the entry has 26, the record 20."),
    (cited(place="2010;20:521-540"), "pages", "Pages: the entry has 521-540, the record 121-140."),
    (cited(place="2010;20:121-150"), "pages", "has 121-150"),
    ("Rell B. Peat cutting along the lower river. Harbour Review. 1993;3:301-319.", "pages", "the record 1-19"),
    (cited(journal="Annals of Bryology"), "journal", "the entry has Annals of Bryology, the record Journal of Tidal"),
    (cited(journal="Journal of Tidal Studies Research"), "journal", "has Journal of Tidal Studies Research,"),
    (cited(authors="Noor K, Müller A, Quist B"), "authors", "the entry has Quist B, the record Karim Noor, Ada Müller"),
    (cited(authors="Orlen P, Quist B", end="doi:10.5555/wedges"), "authors", "has Orlen P, Quist B,"),
    (cited(title="Lunar rhythms in the price of pickled herring"), "title", f"herring”, the record “{TITLE}"),
    (cited(title=TITLE.replace("northern", "tropical")), "title", "Title:"),
    (cited(end="doi:10.5555/invented"), "doi", "DOI: the entry has 10.5555/invented, the record 10.5555/wedges."),
    (cited(end="doi:10.5555/first"), "doi", "has 10.5555/first"),
    (cited(end="PMID: 1234567. doi:10.5555/invented"), "doi", "has 10.5555/invented"),
    (cited(end="PMID: 7654321. doi:10.5555/wedges"), "doi", "PMID: the entry has 7654321, the record 1234567."),
    ("Rell B. Peat cutting along the lower river. 1993. PMID: 7654321", "doi", "the entry has one of another work."),
    (cited(end="PMID: 999"), "doi", "PMID: the entry has 999, the record 1234567."),
    (cited(end="PMID: 999. doi:10.5555/wedges"), "doi", "PMID: the entry has 999, the record 1234567."),
    (cited(end="PMID: 55. doi:10.5555/wedges"), "doi", "PMID: the entry has 55, the record 1234567."),
    (cited(end="PMID: 1234567. doi:10.5555/sibling"), "doi", "DOI: the entry has 10.5555/sibling"),
    ({"doi": "10.5555/wedges", "pmid": "999"}, "doi", "PMID: the entry has 999"),
    (cited(end="doi:10.5555/wedges73"), "doi", "has 10.5555/wedges73"),
    ({"doi": "10.5555/wedges", "year": 1987}, "year", "has 1987"),
    ({"doi": "10.5555/wedges", "journal": "Annals of Bryology"}, "journal", "has Annals of Bryology"),
    (FIELDS | {"pages": "121-140", "volume": "31"}, "volume", "has 31"),
    (FIELDS | {"authors": "Noor, K.; Quist, Berit"}, "authors", "Quist"),
]
MISSING = [
    ("Journal of Tidal Studies. 2010;20:900-910", "not_found", "has 13 articles of this volume, and none is this one"),
    ("J. Tidal Stud. 19, 55-58 (2009). https://example.org/a", "not_found", "12 articles of this volume"),
    ("Journal of Tidal Studies, 2010", "not_found", "13 articles of this journal from 2010"),
    ("Journal of Tidal Studies. 2010;88:55-58", "not_found", "from 2010"),
    ("Numbered Dunes. 1997;7:5", "not_found", "12 articles"),
    ("Journal of Tidal Studies. 2011;21:900-910", "not_covered", "may lack others"),  # the catalog may end in it
    ("Journal of Tidal Studies. 2030;40:55-58", "not_covered", "has this journal, but not this volume or year"),
    ("Scand. J. Tidal Stud. 2010;20:55-58", "not_covered", "does not cover"),
    ("Estuary Letters. 1997;7:55-58", "not_covered", "does not cover"),
    ("Marsh Papers. 1997;7:75-78", "not_covered", "may lack others"),
    ("Open Coasts. 1997;7:5", "not_covered", "may lack others"),
    ("The Harbour Review. 2005;15:70-80", "not_covered", "may lack others"),
    ("https://example.org/herring", "not_covered", "URL"),
]
NEAR = cited(place="2016;26:521-540")
TALK = f"Noor K, Müller A. {TITLE}. In: Proceedings of the Coastal Conference, 2004, pp. 5-9."


@pytest.fixture(scope="module")
def catalog():
    return catalog_of(pl.DataFrame(RECORDS, RECORD))


@pytest.fixture(scope="module")
def answer(catalog):
    entries = [*HARMLESS, *(case[0] for case in WRONG), *(f"{INVENTED}. {case[0]}" for case in MISSING), NEAR, TALK, ""]
    rows = match_batch(catalog, list(map(from_item, entries)), 0, None)
    return lambda entry: rows.filter(entry=entries.index(entry)).to_dicts()[0]


@pytest.mark.parametrize("entry", HARMLESS)
def test_harmless_variation_is_confirmed(answer, entry):
    assert (answer(entry)["verdict"], answer(entry)["differences"]) == ("confirmed", [])


@pytest.mark.parametrize(("entry", "field", "note"), WRONG)
def test_a_wrong_field_is_named_with_both_values(answer, entry, field, note):
    assert (answer(entry)["verdict"], answer(entry)["differences"]) == ("differs", [field])
    assert note in answer(entry)["note"]


@pytest.mark.parametrize(("place", "verdict", "note"), MISSING)
def test_not_found_needs_a_covered_volume_or_year(answer, place, verdict, note):
    row = answer(f"{INVENTED}. {place}")
    assert (row["verdict"], row["doi"]) == (verdict, None)
    assert note in row["note"]


def test_a_true_reference_does_not_vouch_for_one_that_is_run_together_with_it(catalog):
    false = f"{INVENTED}. Journal of Tidal Studies. 2010;20:900-910."
    peat = "Rell, B. (1993). Peat cutting along the lower river. Harbour Review, 3, 1-19."
    wedges, first = "10.5555/wedges", "10.5555/first"
    wanted = {
        cited(end=false): [("not_found", wedges)],
        cited(end=f"doi:10.5555/wedges [2] {false}"): [("not_found", wedges)],
        f"{cited().strip('. ')}; {false}": [("not_found", wedges)],
        f"{false} {cited()}": [("not_found", wedges)],
        cited(end="Herring Board (1987). Lunar rhythms in prices. Oslo: Fenn."): [("not_covered", wedges)],
        f"{peat} doi:10.5555/first {NEAR}": [("differs", first)],
        cited(end=f"doi:10.5555/wedges {peat}"): [("confirmed", wedges), ("confirmed", first)],
        cited(end=f"doi:10.5555/wedges {peat} {false}"): [("not_found", wedges), ("not_found", first)],
    }
    rows = match_batch(catalog, list(map(from_item, wanted)), 1, None)
    assert {text: rows.filter(input=text).select("verdict", "doi").rows() for text in wanted} == wanted
    assert rows["note"][0].startswith(f"It also cites “{false}”, which has no link. The catalog has 13 articles")


def test_a_near_miss_shows_its_record_but_is_no_link(answer):
    row = answer(NEAR)
    assert (row["verdict"], row["differences"]) == ("differs", ["year", "volume", "pages"])
    assert (row["doi"], row["nearest_ident"]) == ("10.5555/wedges", "doi:10.5555/wedges")
    assert (row["match_status"], row["target_release_ident"], row["target_work_ident"]) == ("unmatched", None, None)
    assert (answer(TALK)["verdict"], answer("")["verdict"]) == ("not_covered", "unreadable")


@pytest.mark.parametrize(
    ("entry", "status"), [("Nobody. Nothing. 1900", 0), (MOSS.replace("2010", "2014"), 3), (LICHEN, 3)]
)
def test_strict_fails_on_a_problem(out, entry, status):
    done = refcat("match", "--strict", "--format", "lines", "--data-dir", out, input=f"{MOSS}\n{entry}\n", check=False)
    assert (done.returncode, done.stderr.startswith("2 entries: ")) == (status, True)


def test_altered_references_are_caught(shared, tmp_path):
    corpus = shared / "corpus/crossref-works.jsonl.zst"
    refcat("build", "--data-dir", tmp_path, "--crossref", corpus, "--references-from", "none")
    cases = pl.DataFrame(map(json.loads, (shared / "eval/altered/cases.jsonl").read_bytes().splitlines()))
    rows = pl.DataFrame(package.open(tmp_path).match(cases["reference"]), infer_schema_length=None)
    both = cases.hstack(rows.unique("entry", keep="first", maintain_order=True).select("differences", found="verdict"))
    is_named = (pl.col("verdict") != "differs") | pl.col("differences").list.contains(pl.col("change"))
    right = dict(both.group_by("change").agg(((pl.col("found") == pl.col("verdict")) & is_named).mean()).rows())
    assert all(share >= {"unchanged": 0.995, "invented": 0.92}.get(change, 0.97) for change, share in right.items()), (
        right
    )
    assert both.filter(pl.col("verdict") != "confirmed", found="confirmed").height <= 5
