"""One wrong or malicious record does no harm to good works. All the cases are in one catalog."""

import json

import polars as pl
import pytest

from refcat.catalog.naming import resolve
from refcat.catalog.tables import DISOWNED
from refcat.engine.runner import Runner
from refcat.engine.storage import scan
from refcat.formats.blocks import Block
from refcat.normalize.titles import says_retracted
from refcat.schema import RECORDS
from refcat.sources import crossref
from tests.catalog.world import catalog, paper, related

MOSS, TAX = "Seasonal growth of mosses on basalt", "Tax reform and household debt"
A, B, BAD = "doi:10.5555/#a", "doi:10.5555/#b", "doi:10.5555/#bad"
GOOD_A = ("crossref", paper(A, MOSS, "Li Wang", "1 1 10-20"))
GOOD_B = ("crossref", paper(B, TAX, "Ida Berg", "7 1 50-60"))
SIBLING_B = ("crossref", paper(B, TAX, "Li Wang", "7 1 50-60"))
IN_PUBMED = ("pubmed", paper("pmid:#2", TAX, "Li Wang", "7 1 50-60"))
PUBMED_ONLY = ("pubmed", paper("pmid:#1", MOSS, "Li Wang", "1 1 10-20", doi="10.5555/#a"))
BOOK = ("crossref", paper(A, "Mosses of the north", "Li Wang", type="book"))


def declaring(kind, *targets, title=None, authors="", **fields):
    return "crossref", paper(BAD, title, authors, relations=related(kind, *targets), **fields)


def in_openalex(title=None, authors="", at=None, **fields):
    return "openalex", paper("openalex:W#9", title, authors, at, doi="10.5555/#a", **fields)


# The last record is the bad one. Each of the others must stay a work of its own, with its name and its identifiers.
ATTACKS = {
    "a namesake's version": [GOOD_A, declaring("version", A, title=TAX, authors="Jun Wang", retracted=True)],
    "a namesake with the same initial": [
        GOOD_A,
        declaring("version", A, title=TAX, authors="Lei Wang", retracted=True),
    ],
    "an untitled copy of one": [GOOD_A, declaring("identical", A, retracted=True)],
    "an untitled copy of two": [GOOD_A, GOOD_B, declaring("identical", A, B)],
    "a copy with both teams": [GOOD_A, GOOD_B, declaring("identical", A, B, title="X", authors="Li Wang; Ida Berg")],
    "a copy of one author's two papers": [
        GOOD_A,
        SIBLING_B,
        declaring("identical", A, B, title="X", authors="Li Wang"),
    ],
    "a twin of one that is a version of another": [
        GOOD_A,
        GOOD_B,
        ("crossref", paper("doi:10.7777/#z", MOSS, "Li Wang; Ida Berg", "1 1 10", relations=related("version", B))),
    ],
    "aliases": [GOOD_A, GOOD_B, declaring("alias", A, B, title="Kelp forests", authors="Gus Tarn", retracted=True)],
    "an alias that another has too": [
        ("crossref", GOOD_A[1] | {"relations": related("alias", "doi:10.5555/#gone")}),
        declaring("alias", "doi:10.5555/#gone", title=TAX, authors="Gus Tarn", retracted=True),
    ],
    "an old retraction": [GOOD_A, declaring("retracts", A, title="Retraction", year=1992)],
    "two identifiers and no title": [GOOD_A, IN_PUBMED, in_openalex(pmid="#2")],
    "two identifiers and one's title": [GOOD_A, IN_PUBMED, in_openalex(MOSS, "Li Wang", pmid="#2")],
    "two identifiers and the other's title": [GOOD_A, IN_PUBMED, in_openalex(TAX, "Li Wang", pmid="#2")],
    "two instalments' identifiers": [
        GOOD_A,
        ("pubmed", paper("pmid:#2", MOSS, "Li Wang", "1 2 50-60")),
        in_openalex(MOSS, "Li Wang", pmid="#2"),
    ],
    "a DOI that only PubMed has": [PUBMED_ONLY, in_openalex(TAX, "Gus Tarn")],
    "the same in fatcat": [PUBMED_ONLY, ("releases", paper("junk#", TAX, "Gus Tarn", doi="10.5555/#a"))],
    "the same in JATS": [PUBMED_ONLY, ("jats", paper(A, TAX, "Gus Tarn"))],
    "the same in PubMed, untitled": [PUBMED_ONLY, ("pubmed", paper("pmid:#0", None, "", doi="10.5555/#a"))],
    "a retracted paper of the same author": [
        GOOD_A,
        ("pubmed", paper("pmid:#1", TAX, "Li Wang", doi="10.5555/#a", retracted=True)),
    ],
    "a chapter with the book's DOI": [BOOK, in_openalex("Preface", "Li Wang", type="chapter")],
    "a chapter with the book's title too": [
        BOOK,
        in_openalex("Mosses of the north", "Li Wang", "- - 1-9", type="chapter"),
    ],
    "a sibling's PMID": [IN_PUBMED, ("jats", paper("pmcid:PMC#5", MOSS, "Li Wang", "7 1 90-99", pmid="#2"))],
    "the PMID of a sibling with a like title": [
        IN_PUBMED,
        ("jats", paper("pmcid:PMC#5", "Tax reform and household savings", "Li Wang", "7 1 90-99", pmid="#2")),
    ],
    "one's DOI and another's fatcat work": [
        GOOD_A,
        ("releases", paper("good#", TAX, "Ida Berg", work="w#")),
        ("releases", paper("junk#", MOSS, "Li Wang", doi="10.5555/#a", work="w#")),
    ],
    "a title in another script": [GOOD_A, in_openalex("Налоговая реформа и долги", "Gus Tarn", retracted=True)],
    "another title at the same pages": [GOOD_A, in_openalex(TAX, "", "1 1 10-20", retracted=True)],
    "a short title and a surname": [
        ("crossref", paper(A, "Machine learning", "Li Wang")),
        declaring("version", A, title="Machine learning", authors="Jun Wang", retracted=True),
    ],
    "two anonymous authors": [
        ("crossref", paper(A, MOSS, "Anonymous Anonymous")),
        declaring("version", A, title=TAX, authors="Anonymous Anonymous", retracted=True),
    ],
    "an untitled record in a fatcat work": [
        ("releases", paper("good#", TAX, work="w#")),
        ("releases", paper("junk#", None, "", work="w#", retracted=True)),
    ],
    "an untitled arXiv version": [
        ("arxiv", paper("arxiv:1901.00#", MOSS, "Li Wang", stage="submitted", arxiv="1901.00#")),
        ("releases", paper("junk#", None, "", arxiv="1901.00#v7", work="w#", retracted=True)),
    ],
    "a made-up arXiv version": [
        ("arxiv", paper("arxiv:1901.00#", MOSS, "Li Wang", stage="submitted", arxiv="1901.00#")),
        ("releases", paper("junk#", TAX, "Gus Tarn", arxiv="1901.00#v7", work="w#", retracted=True)),
    ],
}
RETRACTION = ("crossref", paper("doi:10.5555/#n", "Retraction", year=2005, relations=related("retracts", A)))
OTHERS = {
    "retitled": [GOOD_A, declaring("version", A, title=TAX, authors="Li Wang")],
    "placeholder": [("crossref", paper(A, "Deleted DOI 123", "")), declaring("alias", A, title=TAX)],
    "same year": [GOOD_A, declaring("retracts", A, title=f"Retracted: {MOSS}", at="9 9 900")],
    "reinstated": [GOOD_A, RETRACTION, declaring("reinstates", A, title="Reinstatement", year=2007)],
    "retracted again": [GOOD_A, RETRACTION, declaring("reinstates", A, title="Reinstatement", year=2003)],
    "title": [GOOD_A, ("pubmed", PUBMED_ONLY[1] | {"title": f"RETRACTED: {MOSS}"})],
    "two papers": [GOOD_A, ("jats", GOOD_A[1]), ("jats", paper(A, TAX, "Gus Tarn"))],
    "split": [GOOD_A, ("pubmed", paper("pmid:#2", MOSS, "Li Wang")), in_openalex(MOSS, "Li Wang", pmid="#2")],
}
CASES = ATTACKS | OTHERS


def own(name, value):
    """With the case's number in place of `#`, and a year of its own, so that cases are not twins of each other."""
    number = list(CASES).index(name)
    value = json.loads(json.dumps(value).replace("#", str(100 + number)))
    return value | {"year": value["year"] - 5 * number} if isinstance(value, dict) else value


@pytest.fixture(scope="module")
def built(tmp_path_factory, pool):
    folder = tmp_path_factory.mktemp("bad")
    records = [(source, own(name, record)) for name, case in CASES.items() for source, record in case]
    files = [(source, [record for its, record in records if its == source]) for source in dict(records)]
    split = own("split", ["split", "pmid:#2", "10.5555/#a"])
    return catalog(lambda stage, rows: Runner(folder / stage, pool, rows, lambda *_: None), files, corrections=[split])


def release(built, name, ident):
    return built[1][resolve(pl.Series([own(name, ident)]), built[0])["ident"].item()]


@pytest.mark.parametrize("name", ATTACKS)
def test_good_works_are_unharmed(built, name):
    good = [own(name, record) for _, record in ATTACKS[name][:-1]]
    found = [release(built, name, record["ident"]) for record in good]
    assert len({row["work"] for row in found}) == len(good)
    for record, row in zip(good, found, strict=True):
        assert (row["title"], row["retracted"], row["preferred"]) == (record["title"], False, True)
        assert row["work"] == record.get("work", row["ident"])
        if "doi" in record:
            assert [one["ident"] for one in built[1].values() if one["doi"] == record["doi"]] == [row["ident"]]


@pytest.mark.parametrize("name", [name for name in ATTACKS if "chapter" in name or "sibling" in name])
def test_another_publication_is_another_release(built, name):
    assert len({release(built, name, record["ident"])["ident"] for _, record in ATTACKS[name]}) == 2


def test_a_false_alias_is_not_listed(built):
    assert release(built, "aliases", BAD)["aliases"] is None


@pytest.mark.parametrize("name", ["retitled", "placeholder"])
def test_a_credible_declaration_holds(built, name):
    assert release(built, name, A)["work"] == release(built, name, BAD)["work"]


def test_the_latest_notice_decides_and_a_title_may_say_so(built):
    names = ("same year", "reinstated", "retracted again", "title")
    assert [release(built, name, A)["retracted"] for name in names] == [True, False, True, True]
    assert not release(built, "same year", BAD)["retracted"]


def test_a_paper_with_the_doi_of_another_does_not_replace_it_and_is_listed(built):
    assert release(built, "two papers", A)["records"] == own("two papers", [f"crossref {A}", f"jats {A}"])
    cause = own("two papers", f"its identifier {A} is also that of a different publication")
    assert ("jats", cause, TAX) in scan(built[0][DISOWNED]).collect().rows()


def test_a_split_parts_the_records_of_one_release(built):
    assert release(built, "split", A)["work"] != release(built, "split", "pmid:#2")["work"]


def test_titles_that_say_retracted():
    marked = ["RETRACTED: Moss", "Retracted:Moss", "RETRACTED\xa0ARTICLE: Moss", "[Retracted] Moss", "Moss (Retracted)"]
    marked += ["REMOVED: Moss", "Moss (Retracted article. See vol. 3, pg. 5, 2011)", "<b>RETRACTED</b> Moss on basalt"]
    others = ["Retracted publications: a survey", "Retraction: Moss", "Erratum to: RETRACTED ARTICLE: Moss"]
    others += ["Moss (Partially Retracted)", "RETRACTED NIPPLES IN INFANTS", "Why papers are retracted", "Removed"]
    titles = pl.DataFrame({"title": marked + others})
    assert titles.filter(says_retracted(pl.col("title")))["title"].to_list() == marked


@pytest.mark.parametrize(
    ("updates", "retracted", "last_word"),
    [
        ([("Removal", 2003)], True, None),
        ([("retraction", 1992)], None, None),
        ([("partial_retraction", 2003)], None, None),
        ([("reinstatement", 2005), ("retraction", 2003)], None, "reinstates"),
        ([("retraction", 2003), ("reinstatement", 2005), ("retraction", 2007)], True, "retracts"),
    ],
)
def test_crossrefs_history_of_a_work(updates, retracted, last_word):
    history = [{"DOI": "10.5555/n", "type": kind, "updated": {"date-parts": [[year, 1]]}} for kind, year in updates]
    work = {"DOI": "10.5555/a", "issued": {"date-parts": [[2001]]}, "updated-by": history}
    record = crossref.parse(Block(json.dumps(work).encode())).tables[RECORDS].row(0, named=True)
    assert (record["retracted"], record["relations"]) == (retracted, last_word and related(last_word, "doi:10.5555/a"))
