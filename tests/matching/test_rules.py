"""Each rule has a pair that it decides, and a near miss: the same pair with one change, which it does not."""

import dataclasses
from pathlib import Path

import orjson
import polars as pl
import pytest

import refcat
from refcat.formats.blocks import Block
from refcat.normalize.mentions import MENTION
from refcat.normalize.records import normalize_records
from refcat.normalize.schemes import RECORD_SCHEMES
from refcat.references.clean import clean
from refcat.schema import RECORDS, REFERENCES
from refcat.sources import fatcat, raw_refs
from refcat.verify.features.versions import as_pairs
from refcat.verify.judge import judge, pair_up
from refcat.verify.manual import rules_page
from refcat.verify.rule import Scope
from refcat.verify.rules import RULES
from tests.support import raw_ref, release

TITLE = "Seasonal growth of mosses on weathered basalt"
OTHER_TITLE = "Tax reform and household debt"
AUTHORS = ["Kay Imre", "Tom Vale"]
RECORD = {
    "title": TITLE,
    "authors": AUTHORS,
    "year": 2010,
    "journal": "Plant Notes",
    "volume": "12",
    "pages": "345-360",
}
CITED = {
    "title": TITLE,
    "contrib_raw_names": ["Imre K"],
    "year": 2010,
    "container_name": "Plant Notes",
    "volume": "12",
    "pages": "345",
}

NOWHERE = {"volume": None, "pages": None}
UNPRINTED = {**NOWHERE, "journal": None}
TITLE_ONLY = {**NOWHERE, "container_name": None}
BOOK = {**UNPRINTED, "release_type": "book"}
STRANGER = {"contrib_raw_names": ["Zorn P"]}
NOTHING = dict.fromkeys(CITED)


@dataclasses.dataclass
class Pair:
    """Changes to the usual reference (or first record) and record, and the further change that is a near miss."""

    scope: Scope
    reason: str
    first: dict
    second: dict
    miss: dict
    missed_side: str = "first"


def named(reason, cited, record, miss, side="first", scheme="doi"):
    return Pair(Scope.IDENTIFIED, reason, {"scheme": scheme} | cited, record, miss, side)


def cited(reason, reference, record, miss, side="first"):
    return Pair(Scope.DESCRIBED, reason, reference, record, miss, side)


def records(reason, first, second, miss):
    return Pair(Scope.RECORDS, reason, first, second, miss, "second")


def same_id(reason, name, value, other, **fields):
    return records(reason, {"ids": {name: value}, **fields}, {"ids": {name: value}, **fields}, {"ids": {name: other}})


# fmt: off
PAIRS = [
    named("placeholder", {}, {"title": "Deleted DOI"}, {"title": "Deleted genes"}, "second"),
    named("containerdoi", {}, {"title": None, "release_type": "journal-issue"}, NOTHING),
    named("contradicted", {"title": OTHER_TITLE, **STRANGER, **NOWHERE}, {}, {"contrib_raw_names": ["Imre"]}),
    named("contradicted", {"title": None, **STRANGER, "volume": "3", "pages": "9"}, {}, {"pages": None}),
    named("unconfirmed", {**NOTHING, "unsure": True}, {}, {"contrib_raw_names": ["Imre"]}),
    *(named(reason, {}, {}, {"title": OTHER_TITLE, **STRANGER, **NOWHERE}, scheme=scheme)
      for reason, scheme in (("targetid", "target"), *zip(RECORD_SCHEMES, RECORD_SCHEMES, strict=True))),
    named("isbn", {"title": OTHER_TITLE, **STRANGER}, BOOK, {"title": "Deleted DOI"}, "second", scheme="isbn"),

    same_id("doi", "doi", "10.5555/a", "10.5555/b"),
    same_id("pmid", "pmid", "1", "2"),
    same_id("pmcid", "pmcid", "PMC1", "PMC2"),
    records("workid", {"work_id": "w"}, {"work_id": "w"}, {"work_id": "v"}),
    same_id("arxiv", "arxiv", "1501.04294v1", "1501.04294v2"),
    same_id("isbn", "isbn13", "978-0-306-40615-7", "978-1-86197-271-2", **BOOK),
    records("arxivversion", {"ids": {"arxiv": "1501.04294v1"}}, {"ids": {"arxiv": "1501.04294v3"}}, {"ids": {"arxiv": "1501.04295v1"}}),
    records("figshareversion", {"doi": "10.6084/m9.figshare.12"}, {"doi": "10.6084/m9.figshare.12.v1"}, {"doi": "10.6084/m9.figshare.13.v1"}),
    records("versioneddoi", {"doi": "10.5555/a.v1"}, {"doi": "10.5555/a.v2"}, {"title": OTHER_TITLE}),
    records("dataciterelatedid", {"doi": "10.5281/z.1"},
            {"extra": {"datacite": {"relations": [{"relationType": "IsVersionOf", "relatedIdentifier": "10.5281/Z.1"}]}}},
            {"extra": {"datacite": {"relations": [{"relationType": "Cites", "relatedIdentifier": "10.5281/z.1"}]}}}),
    records("custombsiundated", {"doi": "10.3403/302"}, {"doi": "10.3403/302u"}, {"doi": "10.3403/303u"}),
    records("custombsisubdoc", {"doi": "10.3403/302"}, {"doi": "10.3403/bs1", "subtitle": "Pipettes"}, {"doi": "10.5555/bs1"}),
    records("component", {}, {"release_type": "component"}, {"release_type": "article"}),
    records("datasetdoi", {"release_type": "dataset", "doi": "10.5555/a"}, {"release_type": "dataset", "doi": "10.5555/b"}, {"doi": None}),
    records("releasetype", {}, BOOK, {"release_type": "paper-conference"}),
    records("generictitle", {"title": "Editorial"}, {"title": "Editorial", "pages": "9"}, {"pages": "345"}),
    records("subtitle", {"subtitle": "Spring in the north"}, {"subtitle": "A laboratory model"}, {"subtitle": "Spring in the North."}),
    records("shareddoiprefix", {"doi": "10.5555/a"}, {"doi": "10.5555/b", "volume": "13"}, {"volume": "12"}),
    records("otherplace", {}, {"pages": "900"}, {"journal": "Stone Lore"}),
    records("bookchapter", {"release_type": "chapter"}, {"release_type": "chapter", "journal": "Stone Lore", **NOWHERE}, {"journal": "Plant Notes"}),
    records("firstauthor", {}, {"authors": ["Pia Zorn", "Tom Vale"]}, {"authors": ["Pia Zorn", "Kay Imre"]}),
    records("followup", {}, {"authors": ["Tom Vale"], "year": 2011, **UNPRINTED}, {"year": 2010}),
    records("year", {}, {"year": 2016}, {"year": 2014}),

    cited("citedbefore", {"cited_in": 2007}, {}, {"cited_in": 2008}),
    cited("notarticle", {}, {"release_type": "component"}, {"release_type": "article"}, "second"),
    cited("notbook", {}, BOOK, TITLE_ONLY),
    cited("releasetype", {}, {**UNPRINTED, "release_type": "dataset"}, TITLE_ONLY),
    cited("bookreview", {**TITLE_ONLY, "publisher": "Moor"}, {}, {"publisher": None}),
    cited("notice", {"title": f"Erratum: {TITLE}", "pages": None}, {}, {"pages": "345"}),
    cited("numdiff", {"title": f"{TITLE} II", "pages": None}, {"title": f"{TITLE}, part 1"}, {"title": f"{TITLE} I"}),
    cited("contribintersectionempty", {**STRANGER, **TITLE_ONLY}, {}, {"contrib_raw_names": ["Vale"]}),
    cited("namesake", {**TITLE_ONLY, "contrib_raw_names": ["Imre P"]}, BOOK, {"contrib_raw_names": ["K. Imre"]}),
    cited("year", {"year": 2011, "container_name": None, "volume": "3", "pages": None}, {}, {"year": 2010}),
    cited("year", {"year": 2008, **NOWHERE, "container_name": "Working Papers"}, {}, {"year": 2009}),
    cited("year", {"year": 2014, **TITLE_ONLY}, {}, {"year": 2013}),
    cited("otherplace", {"volume": "3", "pages": "9"}, {}, {"volume": "12"}),
    cited("followup", {"pages": "900"}, {"pages": "345-346"}, {"pages": "345-360"}, "second"),
    cited("followup", {"contrib_raw_names": AUTHORS, "pages": "900"}, {"authors": AUTHORS[:1]}, {"pages": "345"}),
    cited("shorttitle", {"title": "Mosses", "year": None, **TITLE_ONLY}, {"title": "Mosses"}, {"year": 2010}),

    records("notice", {}, {"title": f"Erratum: {TITLE}", **UNPRINTED}, {"title": TITLE}),
    records("numdiff", {"title": f"{TITLE} II"}, {"title": f"{TITLE}, part 1", **UNPRINTED}, {"title": f"{TITLE} II"}),
    records("namesake", BOOK, {**BOOK, "authors": ["Pia Imre"]}, {"authors": ["K. Imre"]}),
    records("title", {}, {"title": OTHER_TITLE, **UNPRINTED}, {"title": None}),
    records("insufficient", {}, {"title": None, **UNPRINTED}, {"title": TITLE}),
    records("preprintpublished", {"doi": "10.5555/a"}, {"ids": {"arxiv": "1001.0001v1"}, "authors": AUTHORS[::-1], **UNPRINTED}, {"ids": {}}),
    records("customieeearxiv", {"doi": "10.1109/a", "authors": []}, {"ids": {"arxiv": "1001.0001v1"}, **UNPRINTED}, {"year": 2012}),
    records("titleauthormatch", {}, UNPRINTED, {"authors": AUTHORS[:1]}),
    cited("titleauthormatch", {"contrib_raw_names": AUTHORS}, {}, {"contrib_raw_names": AUTHORS[:1]}),
    records("slugtitleauthormatch", {}, {"authors": ["Kay Imre", "Pia Zorn"], **UNPRINTED}, {"authors": ["Pia Zorn"]}),
    cited("slugtitleauthormatch", {}, {}, {"title": OTHER_TITLE}),
    records("jaccardauthors", {}, {"authors": ["Imre Kay Vale Tom"], **UNPRINTED}, {"authors": ["Pia Zorn"]}),
    records("tokenizedauthors", {"authors": ["Flores Montes Manuel"]}, {"authors": ["Manuel Flores Montes"]}, {"authors": ["Pia Zorn"]}),
    cited("tokenizedauthors", {"contrib_raw_names": ["Mueller"]}, {"authors": ["Jo Müller"]}, {"contrib_raw_names": ["Malone"]}),
    records("contribintersectionempty", {}, {"authors": ["Pia Zorn"]}, {"authors": []}),
    records("pmiddoipair", {"authors": [], "doi": "10.5555/a"}, {"authors": [], "ids": {"pmid": "1"}}, {"year": 2011}),
    records("titleartifact", {}, {"title": f"{TITLE} Crescimento sazonal de musgos"}, {"year": 2011}),
    records("similartitle", {}, {"title": TITLE.replace("mosses", "moses"), **UNPRINTED}, {"authors": AUTHORS[:1]}),

    cited("titleplace", {"title": "Seasonal growth of moss on basalt"}, {}, {"pages": None}),
    cited("titleplace", {"title": "Seasonal growth of moss on basalt", "volume": None}, {}, {"year": 2011}),
    cited("authorplace", {"title": None}, {}, {"container_name": "Stone Lore"}),
    cited("authorplace", {"title": OTHER_TITLE, "issue": "2"}, {"issue": "2"}, {"issue": "3"}),
    cited("genericplace", {"title": "Introduction", "pages": None}, {"title": "Introduction"}, {"year": 2011}),
    cited("titleartifact", {"title": f"{TITLE}: a field guide", **TITLE_ONLY}, BOOK, STRANGER),
    cited("titleartifact", {"title": f"{TITLE}: new data", **TITLE_ONLY}, {}, {"year": 2012}),
    cited("similartitle", {"title": TITLE.replace("growth", "grwth"), **TITLE_ONLY}, {}, {"title": TITLE.replace("growth", "death")}),
    cited("similartitle", {"title": TITLE.replace("basalt", "slate"), "pages": "350"}, {}, {"pages": "900"}),
    cited("similartitle", {"title": TITLE.replace("weathered ", ""), **TITLE_ONLY}, {}, {"title": TITLE.replace("weathered", "fresh")}),
    cited("titlejournal", {"contrib_raw_names": None, **NOWHERE}, {}, {"container_name": None}),
    cited("title", {"title": OTHER_TITLE, "pages": None}, {}, {"title": None}),
    cited("journalplace", {"title": None, "contrib_raw_names": None}, {}, {"year": 2011}),
    cited("authorvolume", {"title": None, "pages": "1-16"}, {}, {"pages": "900"}),
    cited("insufficient", {"title": None, **NOWHERE}, {}, {"volume": "12"}),
]
# fmt: on


def _lines(objects):
    return Block(b"\n".join(map(orjson.dumps, objects)))


def _records(changes, prefix):
    releases = [release(f"{prefix}{number}", **RECORD | change) for number, change in enumerate(changes)]
    return normalize_records(fatcat.parse(_lines(releases)).tables[RECORDS])


def deciding_rules(scope, firsts, seconds):
    if scope is Scope.RECORDS:
        return judge(as_pairs(_records(firsts, "a"), _records(seconds, "b")), scope)["rule"].to_list()
    owners, pieces, _ = clean(
        raw_refs.parse(_lines(raw_ref("s", **CITED | first) for first in firsts)).tables[REFERENCES]
    )
    pairs = pl.DataFrame(
        [
            (owners["piece"][number], number, first.get("scheme"), first.get("unsure", False))
            for number, first in enumerate(firsts)
        ],
        {"piece": pl.UInt32, "record": pl.UInt32, "scheme": MENTION["scheme"], "unsure": pl.Boolean},
        orient="row",
    )
    paired = pair_up(pairs, pieces, _records(seconds, "b").with_row_index("key").with_columns(preferred=True))
    return judge(paired, scope).sort("record")["rule"].to_list()


@pytest.fixture(scope="module")
def decided():
    """For each pair, the numbers of the rules that decide it and its near miss."""
    found = {}
    for scope in Scope:
        pairs = {number: pair for number, pair in enumerate(PAIRS) if pair.scope is scope}
        hits = deciding_rules(scope, [pair.first for pair in pairs.values()], [pair.second for pair in pairs.values()])
        changed = [
            [getattr(pair, side) | (pair.miss if pair.missed_side == side else {}) for pair in pairs.values()]
            for side in ("first", "second")
        ]
        found |= zip(pairs, zip(hits, deciding_rules(scope, *changed), strict=True), strict=True)
    return found


@pytest.mark.parametrize("number", range(len(PAIRS)), ids=[f"{pair.scope.name}-{pair.reason}" for pair in PAIRS])
def test_the_rule_decides_its_case_and_not_its_near_miss(decided, number):
    hit, miss = decided[number]
    assert RULES[hit].reason == PAIRS[number].reason
    assert miss != hit


def test_every_rule_decides_something(decided):
    deciding = {hit for hit, _ in decided.values()}
    assert set(RULES) - deciding == set()


def test_the_documented_table_is_the_one_in_the_code():
    page = Path(__file__).parents[2] / "docs" / "rules.md"
    assert page.read_text() == rules_page(), "run `make docs`"


def test_compare_gives_strings_and_is_the_same_both_ways_round():
    first = release("a", **RECORD)
    second = release("b", **RECORD | {"authors": ["Kay Imre", "Pia Zorn"], **UNPRINTED})
    verdict = refcat.compare(first, second)
    assert (verdict.status, verdict.reason) == ("strong", "slugtitleauthormatch")
    assert type(verdict.status) is type(verdict.reason) is str
    assert refcat.compare(second, first) == verdict


@pytest.mark.parametrize(
    "odd", [{}, {"title": None}, {"title": 7, "contribs": [None], "release_year": "2001a", "ext_ids": None}]
)
def test_compare_links_nothing_on_no_evidence(odd):
    assert refcat.compare(odd, odd).status == "weak"


def test_compare_agrees_with_the_labelled_pairs(shared):
    pairs = [orjson.loads(line) for line in (shared / "eval" / "pairs.jsonl").read_bytes().splitlines()]
    agreed = sum(
        refcat.compare(pair["a"], pair["b"]).is_link == (pair["status"] in ("exact", "strong")) for pair in pairs
    )
    assert agreed / len(pairs) >= 0.96
