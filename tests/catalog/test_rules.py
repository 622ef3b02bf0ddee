"""Each rule of the catalog has a pair that it decides, and a near miss that another rule decides."""

import polars as pl
import pytest

from refcat.catalog import rules
from refcat.catalog.shared_keys import facts_of
from refcat.graph.likeness import SAME_REFERENCE
from refcat.schema import RECORD
from tests.catalog.cases import BOOK, LONG, PREPRINT, TALK
from tests.catalog.world import paper

MOSS, TAX = "Seasonal growth of mosses on basalt", "Tax reform and household debt"
FERNS = MOSS.replace("mosses", "ferns")
DOI, OWN_DOI, OTHER_DOI = {"doi": "10.5555/a"}, {"doi": "10.5555/b"}, {"doi": "10.7777/b"}
HERE, THERE, STRANGER = {"at": "3 1 10-20"}, {"at": "3 1 50-60"}, {"authors": "Gus Tarn"}
ERRATUM = {"title": f"Erratum: {MOSS}"}
PART_1, PART_2 = ({"title": f"{MOSS}. Part {part}"} for part in ("I", "II"))

# For each rule: the first record, the second, and the change to the second that makes a near miss.
CASES = {
    "unreliable-identifier": (HERE, THERE | {"is_reused": True}, {"is_reused": False}),
    "confirmed-identifier": (DOI, OWN_DOI, {"title": TAX}),
    "other-title-and-more": (HERE, HERE | STRANGER | {"title": TAX}, {"authors": "T. Vask"}),
    "other-title-elsewhere": (
        DOI | {"authors": "Li Wang"},
        DOI | {"title": TAX, "authors": "Bo Wang"},
        {"authors": "Li Wang"},
    ),
    "other-title-without-doi": ({}, {"title": TAX}, {"title": f"[{TAX}]"}),
    "other-authors-and-title": ({}, STRANGER | {"title": "Seasonal growth of debt"}, {"title": MOSS}),
    "sibling-paper": (HERE, THERE | {"title": FERNS}, {"at": "3 1 1-11"}),
    "years-and-place-apart": (HERE, {"at": "9 1 50", "year": 2007}, {"year": 2002}),
    "erratum-or-part": ({}, ERRATUM, {"title": f"{MOSS}: a survey"}),
    "part-of-book": (BOOK, {"type": "chapter", "at": "- - 1-12"}, {"at": "- - 1-320"}),
    "shared-identifier": (HERE, THERE, {"title": TAX}),
    "contradiction": ({}, ERRATUM, {"title": MOSS}),
    "other-doi-and-pmid": (DOI | {"pmid": "1"}, OWN_DOI | {"pmid": "2"}, {"pmid": "1"}),
    "unlike-records": (HERE, THERE, HERE),
    "other-doi-or-pmid": (DOI, OWN_DOI | PREPRINT, DOI),
    "compatible-records": (HERE, {}, STRANGER),
    "stranger-in-group": ({}, STRANGER | {"title": TAX, "kind": "arxivversion"}, {"authors": "Tova Vask"}),
    "fatcat-work": ({}, {"title": TAX, "kind": "workid"}, STRANGER),
    "arxiv-version": ({}, {"title": TAX, "kind": "arxivversion"}, STRANGER),
    "alias-of-placeholder": ({}, {"title": "Deleted DOI 12", "authors": "", "kind": "alias"}, {"title": TAX}),
    "no-resemblance": ({"authors": "Li Wang"}, {"title": TAX, "authors": "L. Wang"}, {"authors": "Wang, Li"}),
    "declared-erratum": ({}, ERRATUM, {"title": TAX}),
    "declared-part": (PART_1, PART_2, {"title": MOSS}),
    "declared-edition": (BOOK, BOOK | {"year": 2009}, {"year": 2001}),
    "unlike-siblings": ({}, {"title": TAX, "kind_b": "version"}, {"title": FERNS}),
    "declaration": ({}, {"title": TAX}, STRANGER),
    "not-a-text": ({}, {"type": "dataset"}, {"type": None}),
    "generic-title": ({}, {"title": "Editorial"}, {"title": "Editorial power"}),
    "other-kind": ({}, BOOK, {"type": "review"}),
    "other-year": (HERE, {"year": 2002}, HERE),
    "other-venue": ({}, TALK, {"container": None}),
    "other-place": (HERE, THERE, {"at": "3 1 -"}),
    "supplement-page": ({"at": "9 - 214"}, {"at": "9 - S214"}, {"at": "9 - p214"}),
    "other-part": (PART_1, PART_2, PART_1),
    "lookalike": ({"title": "Role of CD8+ cells"}, {"title": "Role of CD8- cells"}, {"title": "Role of CD8+ Cells"}),
    "one-publishers-dois": (DOI, OWN_DOI, OTHER_DOI),
    "first-chapters": (
        DOI | TALK | {"at": "- - 1-12"},
        OTHER_DOI | {"type": "chapter", "at": "- - 1-12"},
        {"doi": None},
    ),
    "short-title": (HERE | {"title": "On mosses"}, {"title": "On mosses", "container": None}, HERE),
    "two-identifiers": ({"pmid": "1", "at": "3 1 -"}, {"pmid": "2"}, {"at": "3 1 -"}),
    "other-title": (HERE, {"subtitle": "Further evidence"}, HERE),
    "other-authors": (HERE, {"authors": "Tova Vask"}, HERE),
    "same-title-and-pages": (HERE, HERE, STRANGER),
    "same-pages": (HERE, HERE | {"title": FERNS}, {"title": TAX}),
    "same-description": (HERE, {}, {"year": 2003}),
    "recurring-title": (HERE, {"recurs": True}, HERE),
    "similar-description": ({}, {"title": MOSS.replace("growth", "grwoth")}, {"title": FERNS}),
    "not-a-full-paper": (PREPRINT, {"type": "thesis"}, TALK),
    "preprint-out-of-time": (PREPRINT, {"year": 2006}, {"year": 2005}),
    "preprint-title-says-little": (PREPRINT, {"authors": "Tova Vask"}, {"authors": "T. Vask; P. Orlen"}),
    "preprint-of-other-team": (PREPRINT, {"authors": "Ken Vask; Bo Orlen"}, {"authors": "T. Vask; Bo Orlen"}),
    "preprint-with-same-title": (PREPRINT, {"title": f"The {MOSS}s"}, {"title": FERNS}),
    "preprint-with-edited-title": (PREPRINT | {"title": LONG}, {"title": f"{LONG}: a trial"}, {"year": 2004}),
    "preprint-with-other-title": (PREPRINT | {"title": LONG}, {"title": f"{LONG} revisited"}, {"title": LONG}),
    "next-item": (HERE, THERE, HERE),
    "numbered-papers": (DOI, {"doi": "10.5555/a.2"}, {"doi": "10.5555/a.v2"}),
    "doi-version": (DOI | HERE, {"doi": "10.5555/a.2"} | HERE, STRANGER),
    "placeholder-or-reprint": (HERE, HERE | {"title": FERNS}, THERE),
    "no-versions": ({}, ERRATUM, {"title": MOSS}),
    "two-papers": ({}, {"title": TAX}, PREPRINT),
    "compatible-releases": ({}, PREPRINT | {"title": TAX}, STRANGER),
}
# What the catalog's steps add to a pair. A case gives these with its second record.
CONTEXT = {"is_reused": False, "recurs": False, "kind": "version", "kind_b": rules.NAMED}


@pytest.fixture(scope="module")
def verdicts():
    """For each table, the rules that decide each case and then its near miss."""
    pairs = [(first, second | change) for first, second, miss in CASES.values() for change in ({}, miss)]
    first, second = (
        facts_of(pl.DataFrame([paper(**{"ident": "a", "title": MOSS} | fields) for fields in side], RECORD))
        for side in zip(*pairs, strict=True)
    )
    context = pl.DataFrame([{name: second.get(name, usual) for name, usual in CONTEXT.items()} for _, second in pairs])
    pairs = pl.concat([first, second.select(pl.all().name.suffix("_b")), context], how="horizontal")
    return {table: table.judge(pairs)["rule"].to_list() for table in rules.TABLES}


@pytest.mark.parametrize(("name", "table"), [(name, table) for table in rules.TABLES for name in table.rules])
def test_a_rule_decides_its_case_but_not_its_near_miss(verdicts, name, table):
    row = 2 * list(CASES).index(name)
    assert verdicts[table][row] == name
    assert verdicts[table][row + 1] != name


REFERENCE = {"year": 2001, "page": 10, "name": "vask", "has_authors": True, "is_titled": True, "by_place": False}
REFERENCE |= {"title": "growthofmosses", "letters": "vaskgrowthofmosses"}
REFERENCE_CASES = {
    "other-year-or-page": ({"page_b": 11}, {"page_b": None}),
    "same-cited-place": ({"by_place": True, "title_b": None}, {"title_b": "taxreformanddebt"}),
    "same-cited-title": ({"title_b": "growthofmoses"}, {"title_b": "growthofmosses2"}),
    "other-reference": ({"title_b": None, "letters_b": "vaskferns"}, {"letters_b": "vaskgrowthofmosses2001"}),
}


@pytest.mark.parametrize("name", SAME_REFERENCE.rules)
def test_a_rule_for_references_decides_its_case_but_not_its_near_miss(name):
    pair = REFERENCE | {f"{column}_b": value for column, value in REFERENCE.items()}
    case, miss = REFERENCE_CASES[name]
    decided, missed = SAME_REFERENCE.judge(
        pl.DataFrame([pair | case, pair | case | miss], pl.DataFrame([pair]).schema)
    )["rule"]
    assert decided == name != missed
