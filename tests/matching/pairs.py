"""One reference and one record that agree in everything, and named changes to them, from which test pairs are made."""

import orjson
import polars as pl

from refcat.formats.blocks import Block
from refcat.matching.clean import clean
from refcat.normalize.mentions import MENTION
from refcat.normalize.records import normalize_records
from refcat.normalize.schemes import RECORD_SCHEMES
from refcat.schema import RECORDS, REFERENCES
from refcat.sources import fatcat, raw_refs
from refcat.verify.features.versions import as_pairs
from refcat.verify.judge import judge, pair_up
from refcat.verify.rule import Scope
from tests.support import raw_ref, release

TITLE = "Seasonal growth of mosses on weathered basalt"
RECORD = {
    "title": TITLE,
    "authors": ["Kay Imre", "Tom Vale"],
    "year": 2010,
    "journal": "Plant Notes",
    "volume": "12",
    "issue": "2",
    "pages": "345-360",
}
CITED = {
    "title": TITLE,
    "contrib_raw_names": ["Imre"],
    "year": 2010,
    "container_name": "Plant Notes",
    "volume": "12",
    "pages": "345",
}
UNPRINTED = dict.fromkeys(("journal", "volume", "issue", "pages"))


def cited(**fields):
    return fields, {}


def recorded(**fields):
    return {}, fields


def on_both(**fields):
    return fields, fields


def string(text):
    return cited(**dict.fromkeys(CITED), text=text)


_TITLES = {
    "no-title": None,
    "other-title": "Tax reform and household debt",
    "typo": TITLE.replace("growth", "grwth"),
    "word-exchanged": TITLE.replace("basalt", "slate"),
    "word-less": TITLE.replace("weathered ", ""),
    "paraphrase": "Seasonal growth of moss on basalt",
    "with-subtitle": f"{TITLE}: new data from the northern islands",
    "title-twice": f"{TITLE} Crescimento sazonal de musgos",
    "erratum": f"Erratum: {TITLE}",
    "part-2": f"{TITLE}, part 2",
    "russian-title": "Сезонный рост мхов",
}
_ORIGINAL = {"title": "Moose seit 1900"}, {"title": "Mosses in the 20th century", "original_title": "Moose seit 1900"}
# The same on both sides.
_ALIKE = {
    "one-word-title": on_both(title="Mosses"),
    "generic-title": on_both(title="Introduction"),
    "low-page": ({"pages": "45"}, {"pages": "45-60"}),
    "page-one": ({"pages": "1"}, {"pages": "1-16"}),
}

# Changes to the reference, and to the record.
OF_REFERENCES = {
    **_ALIKE,
    **{name: cited(title=title) for name, title in _TITLES.items()},
    "other-subtitles": (
        {"title": "Mosses: a field guide to the north"},
        {"title": "Mosses: a short field guide to the north"},
    ),
    "short-title-reworded": ({"title": "Weathered dark basalts"}, {"title": "Weathered basalts"}),
    "homophone-author": ({"contrib_raw_names": ["王玮"]}, {"authors": ["王伟"]}),
    "no-author": cited(contrib_raw_names=None),
    "stranger": cited(contrib_raw_names=["Zorn P"]),
    "initial": cited(contrib_raw_names=["Imre K"]),
    "other-initial": cited(contrib_raw_names=["Imre P"]),
    "other-initial-and-coauthor": cited(contrib_raw_names=["Imre P", "Vale T"]),
    "both-authors": cited(contrib_raw_names=["Imre K", "Vale T"]),
    "other-coauthor": cited(contrib_raw_names=["Imre K", "Zorn P"]),
    "three-authors": cited(contrib_raw_names=["Imre K", "Vale T", "Zorn P"]),
    "second-author": cited(contrib_raw_names=["Vale"]),
    "later-authors": ({"contrib_raw_names": ["Vale", "Roan"]}, {"authors": ["Kay Imre", "Tom Vale", "Rex Roan"]}),
    "respelled-author": ({"contrib_raw_names": ["Mueller"]}, {"authors": ["Jo Müller"]}),
    "common-surname": ({"contrib_raw_names": ["Wang L"]}, {"authors": ["Li Wang"]}),
    "other-group": ({"contrib_raw_names": ["TERN Collaboration"]}, {"authors": ["PUFFIN Collaboration"]}),
    "other-group-same-member": (
        {"contrib_raw_names": ["TERN Collaboration", "Vale"]},
        {"authors": ["PUFFIN Collaboration", "Tom Vale"]},
    ),
    "no-year": cited(year=None),
    "next-year": cited(year=2011),
    "2-years-later": cited(year=2012),
    "2-years-earlier": cited(year=2008),
    "9-years-later": cited(year=2019),
    "20-years-later": cited(year=2030),
    "20-years-earlier": cited(year=1990),
    "cited-in-2007": cited(cited_in=2007, year=None),
    "no-journal": cited(container_name=None),
    "other-journal": cited(container_name="Stone Lore"),
    "former-name": cited(container_name="Acta Plantarum Orientalia"),
    "abbreviation": cited(container_name="PlN"),
    "proceedings": cited(container_name="Proceedings of the Moss Workshop"),
    "other-section": ({"volume": "B12"}, {"journal": "Plant Notes A"}),
    "no-volume": cited(volume=None),
    "other-volume": cited(volume="3"),
    "no-page": cited(pages=None),
    "other-page": cited(pages="900"),
    "electronic-page": cited(pages="e345"),
    "inner-page": cited(pages="350"),
    "page-range": cited(pages="345-360"),
    "no-place": cited(volume=None, pages=None),
    "no-venue": cited(container_name=None, volume=None, pages=None),
    "issue": cited(issue="2"),
    "other-issue": cited(issue="3"),
    "publisher": cited(publisher="Moor Press"),
    "edition-2": cited(version="2"),
    "bare-identifier": cited(**dict.fromkeys(CITED)),
    "label-only": string("Official project documentation"),
    "string-other-pages": string(f"Imre K. {TITLE}. In Lichen Days, 900-910, 2010."),
    "string-other-end": string("Imre K. Tax reform and household debt. Plant Notes 12:345-399 (2010)"),
    "string-whole-book": string(f"Imre K. 2010. {TITLE}. Lectures on Botany 6, 3, 1-212."),
    "string-longer-title": string(f"Imre K. Notes from the north: {TITLE}. Moor Press, 2010."),
    "string-same-journal": string(f"Imre K. {TITLE}. Plant Notes, 900-910, 2010."),
    "string-pinpoint": string(f"Imre K. {TITLE}. Moor Press, 2010, ch. 3, p. 900."),
    "string-issue-other-end": string("Imre K. Plant Notes, 2010, no. 2, 345-399."),
    "string-later-talk": string(f"Imre K. {TITLE}. Moss Workshop, 2009."),
    "string-talk-in-journal": string(f"Imre K. {TITLE}. Moss Workshop. Plant Notes, 2009."),
    "string-talk": string(f"Zorn P, Ash B, Roan R, Imre K. {TITLE}. Moss Workshop. Moor Press, 2010."),
    "string-erratum-noted": string(f"Imre K. {TITLE}. 2010. Erratum in: Stone Lore."),
    "original-title": _ORIGINAL,
    "record-anonymous": recorded(authors=[]),
    "record-brief": recorded(pages="345-346"),
    "record-unprinted": recorded(**UNPRINTED),
    "record-without-volume": recorded(volume=None),
    "record-of-update": recorded(volume=None, pages="CD345"),
    "record-with-section": recorded(journal="Plant Notes A"),
    "record-digest": recorded(title=f"MossInform Abstract: {TITLE}"),
    "record-deleted": recorded(title="Deleted DOI"),
    "record-edition-2": recorded(version="2"),
    "book": recorded(**UNPRINTED, release_type="book"),
    "book-in-series": recorded(release_type="book"),
    "book-in-long-series": recorded(release_type="book", volume="812"),
    "chapter": recorded(release_type="chapter", volume=None, issue=None),
    "talk": recorded(release_type="paper-conference", volume=None, issue=None),
    "dataset": recorded(release_type="dataset"),
    "figure": recorded(release_type="component"),
    "whole-issue": recorded(title=None, release_type="journal-issue"),
    "unsure": cited(unsure=True),
    **{f"by-{scheme}": cited(scheme=scheme) for scheme in ("target", *RECORD_SCHEMES, "isbn")},
}


def dois(first, second):
    return {"doi": first}, {"doi": second}


def ids(first, second):
    return {"ids": first}, {"ids": second}


_VERSION_OF = {"datacite": {"relations": [{"relationType": "IsVersionOf", "relatedIdentifier": "10.5281/Z.1"}]}}

# Changes to the first record, and to the second.
OF_RECORDS = {
    **{name: recorded(title=title) for name, title in _TITLES.items()},
    "one-word-title": _ALIKE["one-word-title"],
    "generic-title": _ALIKE["generic-title"],
    "original-title": _ORIGINAL,
    "subtitle": recorded(subtitle="Pipettes"),
    "same-subtitle": on_both(subtitle="Spring in the north"),
    "mistyped-subtitle": ({"subtitle": "Spring in the north"}, {"subtitle": "Sprng in the north"}),
    "other-subtitles": (
        {"subtitle": "Spring in the north of Norway"},
        {"subtitle": "A laboratory model with pipettes"},
    ),
    "comment-as-subtitle": recorded(subtitle="Comment"),
    "anonymous": recorded(authors=[]),
    "stranger": recorded(authors=["Pia Zorn"]),
    "first-author-only": recorded(authors=["Kay Imre"]),
    "second-author-only": recorded(authors=["Tom Vale"]),
    "other-first-author": recorded(authors=["Pia Zorn", "Tom Vale"]),
    "other-coauthor": recorded(authors=["Kay Imre", "Pia Zorn"]),
    "names-run-together": recorded(authors=["Imre Kay Vale Tom"]),
    "name-rotated": ({"authors": ["Flores Montes Manuel"]}, {"authors": ["Manuel Flores Montes"]}),
    "namesake": recorded(authors=["Pia Imre"]),
    "namesake-and-coauthor": recorded(authors=["Pia Imre", "Tom Vale"]),
    "lone-namesakes": ({"authors": ["Kay Imre"]}, {"authors": ["Pia Imre"]}),
    "next-year": recorded(year=2011),
    "2-years-later": recorded(year=2012),
    "9-years-later": recorded(year=2019),
    "unprinted": recorded(**UNPRINTED),
    "other-journal": recorded(journal="Stone Lore"),
    "other-volume": recorded(volume="13"),
    "other-page": recorded(pages="900"),
    "no-page": recorded(pages=None),
    "books": on_both(**UNPRINTED, release_type="book"),
    "chapters": on_both(release_type="chapter"),
    "datasets": on_both(release_type="dataset"),
    "book": recorded(**UNPRINTED, release_type="book"),
    "figure": recorded(release_type="component"),
    "one-work": on_both(work_id="w"),
    "one-doi": on_both(doi="10.5555/a"),
    "one-pmid": on_both(ids={"pmid": "1"}),
    "one-pmcid": on_both(ids={"pmcid": "PMC1"}),
    "one-arxiv": on_both(ids={"arxiv": "1501.04294v1"}),
    "one-isbn": on_both(ids={"isbn13": "978-0-306-40615-7"}),
    "two-dois": dois("10.5555/a", "10.5555/b"),
    "doi-versions": dois("10.5555/a.v1", "10.5555/a.v2"),
    "figshare-versions": dois("10.6084/m9.figshare.12", "10.6084/m9.figshare.12.v1"),
    "two-figshare-items": dois("10.6084/m9.figshare.12", "10.6084/m9.figshare.13.v1"),
    "undated-standard": dois("10.3403/302", "10.3403/302u"),
    "doi-with-u": dois("10.5555/302", "10.5555/302u"),
    "two-standards": dois("10.3403/302", "10.3403/bs1"),
    "arxiv-versions": ids({"arxiv": "1501.04294v1"}, {"arxiv": "1501.04294v3"}),
    "declared-version": ({"doi": "10.5281/z.1"}, {"extra": _VERSION_OF}),
    "preprint": ({"doi": "10.5555/a"}, {"ids": {"arxiv": "1001.0001v1"}, **UNPRINTED}),
    "ieee-preprint": ({"doi": "10.1109/a"}, {"ids": {"arxiv": "1001.0001v1"}, **UNPRINTED}),
    "ieee-paper": ({"doi": "10.1109/a"}, {}),
    "doi-and-pmid": ({"doi": "10.5555/a"}, {"ids": {"pmid": "1"}}),
}


def judged(scope, pairs):
    """A row for each pair, which is the names of its changes with spaces between. Later changes win."""
    changes = OF_RECORDS if scope is Scope.RECORDS else OF_REFERENCES
    firsts, seconds = (
        [{field: value for name in pair.split() for field, value in changes[name][side].items()} for pair in pairs]
        for side in (0, 1)
    )
    if scope is Scope.RECORDS:
        return judge(as_pairs(_records(firsts, "a"), _records(seconds, "b")), scope)
    owners, pieces = as_pieces(raw_ref("s", **CITED | first) for first in firsts)
    scheme = "doi" if scope is Scope.IDENTIFIED else None
    named = pl.DataFrame(
        {
            "piece": owners["piece"].head(len(pairs)),
            "scheme": pl.Series([first.get("scheme", scheme) for first in firsts], dtype=MENTION["scheme"]),
            "unsure": [first.get("unsure", False) for first in firsts],
        }
    ).with_row_index("record")
    records = _records(seconds, "b").with_row_index("key").with_columns(preferred=True)
    return judge(pair_up(named, pieces, records), scope).sort("record")


def as_pieces(lines):
    return clean(raw_refs.parse(_block(lines)).tables[REFERENCES])[:2]


def as_records(releases):
    return normalize_records(fatcat.parse(_block(releases)).tables[RECORDS])


def _records(changes, prefix):
    return as_records(release(f"{prefix}{number}", **RECORD | change) for number, change in enumerate(changes))


def _block(objects):
    return Block(b"\n".join(map(orjson.dumps, objects)))
