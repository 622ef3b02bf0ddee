"""Articles in JATS or NLM's older XML, as PubMed Central and publishers give them: records and references."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import polars as pl
import pyarrow as pa
from lxml import etree

from refcat.formats.blocks import Block, Rejection
from refcat.formats.input_files import InputFile
from refcat.formats.json_lines import INTEGER, TEXTS, struct
from refcat.formats.xml import Element, Elements, children, split_xml, text_of
from refcat.normalize import fields, identifiers
from refcat.normalize.schemes import ident_of
from refcat.schema import RECORDS, REFERENCES
from refcat.sources import jats_citations, jats_files, papers
from refcat.sources.jats_citations import CITATION, HREF, citations, person_name
from refcat.sources.papers import Row
from refcat.sources.source import Parsed, Source

_TEXTS = (
    *("title", "subtitle", "original_title", "container", "container_abbrev", "publisher"),
    *("volume", "issue", "first_page", "last_page", "article_number"),
)
_ARTICLE = struct(
    *_TEXTS,
    *(
        "doi",
        "pmid",
        "pmcid",
        "local_ident",
        "version",
        "type",
        "stage",
        "year",
        "month",
        "day",
        "print_year",
        "online_year",
    ),
    **dict.fromkeys(("authors", "surnames", "orcids", "issns", "container_aliases"), TEXTS),
    entry=INTEGER,
    retracted=pa.bool_(),
    relations=papers.RELATED,
    references=pa.list_(CITATION),
)
_TYPES = {
    "preprint": "article",
    "book-review": "review-book",
    **dict.fromkeys(("abstract", "meeting-report"), "abstract"),
    **dict.fromkeys(("referee-report", "reviewer-report", "editor-report", "decision-letter"), "peer_review"),
    **dict.fromkeys(("author-comment", "aggregated-review-documents", "peer-review"), "peer_review"),
}
_RELATIONS = {"preprint": "preprint", "retracted-article": "retracts"}
_NOT_PUBLICATION = re.compile("release|submitted|received|accepted|updated|corrected|retracted|nihms")
_DOI = re.compile(r"10\.[0-9]{4,9}(?:\.[0-9]+)*/\S+")
_NO_DOI = "no citing work: a sub-article has references, and no DOI of its own"


def split(file: InputFile, block_bytes: int) -> Iterator[Block]:
    blocks = split_xml(file, block_bytes, ("article",), sets=jats_files.BUNDLE_ROOTS)
    return (replace(block, file_names=((0, file.name),)) for block in blocks)


def parse(block: Block) -> Parsed:
    elements = Elements(block.data)
    rows: list[Row] = []
    inner_rows: list[Row] = []
    for number, article in elements:
        if article.find("front") is None:
            elements.reject("not a JATS article: it has no <front>")
            continue
        row: Row = _article(article) | {"entry": number}
        rows.append(row)
        row["local_ident"] = papers.local_ident(block.file_name(number), elements.current_bytes, row["publishers_id"])
        for inner in _sub_articles(article, row):
            if inner["doi"]:
                inner_rows.append(inner | {"entry": elements.count + len(inner_rows) + 1})
            elif lost := len(inner["references"]):
                elements.rejections.append(Rejection(number, _NO_DOI, inner["title"] or "", lost, unreadable=False))
    records = _records(papers.frame_of(rows + inner_rows, _ARTICLE))
    # An article without an identifier cites, but is no record: the catalog could not tell it from its published copy.
    citing = records.with_columns(pl.coalesce("ident", "local_ident"))
    references = jats_citations.references(papers.listed_by(citing, "jats").unnest("references"))
    is_record = records["ident"].is_not_null() | records["local_ident"].is_null()
    parsed = papers.parsed(elements.count, elements.rejections, records.filter(is_record), references, citing)
    parsed.counts["without_identifier"] = int((~is_record).sum())
    return parsed


def _records(found: pl.DataFrame) -> pl.DataFrame:
    found = found.with_columns(
        papers.one_line(pl.col(_TEXTS)),
        fields.year_in(pl.col("year")),
        fields.issns(pl.col("issns")).alias("issns"),
        identifiers.doi(found["doi"]),
        identifiers.pmid(found["pmid"]),
        identifiers.pmcid(found["pmcid"]),
    )
    online_year = fields.year_in(pl.col("online_year"))
    return found.with_columns(
        ident=pl.coalesce(ident_of(scheme, pl.col(scheme)) for scheme in ("pmcid", "pmid", "doi")),
        revision=pl.col("version").str.extract(r"\.([0-9]{1,6})\s*$").cast(pl.Int64).fill_null(0),
        **fields.orcids(pl.col("orcids")),
        issn=pl.col("issns").list.first(),
        print_year=fields.year_in(pl.col("print_year")),
        online_year=online_year,
        other_year=pl.when(online_year != pl.col("year")).then(online_year),
        date=papers.iso_date(pl.col("year"), pl.col("month"), pl.col("day")),
        pages=papers.page_range(pl.col("first_page"), pl.col("last_page")),
    )


def _article(article: Element) -> Row:
    """An article or a sub-article. The second may have a `front-stub`, which is an `article-meta` by another name."""
    inside = children(article)
    front = children(inside.get("front"))
    meta = front.get("article-meta", inside.get("front-stub", etree.Element("none")))
    own = children(meta)
    is_preprint = article.get("article-type") == "preprint" or any(
        (version.text or "").lower() == "preprint"
        for version in own.get("article-version-alternatives", meta).iterchildren("article-version")
    )
    related = list(_related(meta))
    return {
        **_identifiers(meta),
        **_titles(own.get("title-group")),
        **_people(meta),
        **_dates(meta),
        **_journal(front.get("journal-meta")),
        "type": "article" if is_preprint else _TYPES.get(article.get("article-type", ""), "article-journal"),
        "stage": "submitted" if is_preprint else "published",
        "volume": text_of(own.get("volume")),
        "issue": text_of(own.get("issue")),
        "first_page": text_of(own.get("fpage")),
        "last_page": text_of(own.get("lpage")),
        "article_number": text_of(own.get("elocation-id")),
        "retracted": any(kind == "retraction-forward" for kind, _ in related) or None,
        "relations": [{"kind": _RELATIONS[kind], "ident": ident} for kind, ident in related if kind in _RELATIONS]
        or None,
        "references": citations(article),
    }


def _sub_articles(article: Element, outer: Row) -> Iterator[Row]:
    """Reviews, replies and translations. Only its own DOI identifies one: the other identifiers are the article's."""
    inherited = {name: outer.get(name) for name in ("year", "container", "container_abbrev", "issns", "publisher")}
    taken = {_doi_in(outer.get("doi"))}
    for inner in article.iter("sub-article", "response"):
        row = inherited | {name: value for name, value in _article(inner).items() if value is not None}
        doi = _doi_in(row.get("doi"))
        # An abstract or a translation is a paper. The rest is what was said about the article.
        is_paper = inner.get("article-type") in ("abstract", "meeting-report", "translation") or "first_page" in row
        yield {"title": None, **row, "pmid": None, "pmcid": None, "doi": None if doi in taken else doi} | (
            {} if is_paper else {"type": "peer_review"}
        )
        taken.add(doi)


def _doi_in(text: str | None) -> str | None:
    found = _DOI.search(text or "")
    return found[0].lower() if found else None


def _identifiers(meta: Element) -> Row:
    """Of two DOIs, the one with a `specific-use` is that of a version."""
    listed = sorted(meta.iterchildren("article-id"), key=lambda identifier: "specific-use" in identifier.attrib)
    given = {identifier.get("pub-id-type"): identifier.text for identifier in reversed(listed)}
    return {
        "doi": None if papers.TEMPLATE_DOI.search(given.get("doi") or "") else given.get("doi"),
        "pmid": given.get("pmid"),
        "pmcid": given.get("pmcid") or given.get("pmc") or given.get("pmcid-ver"),
        "publishers_id": given.get("publisher-id") or given.get("manuscript"),
        "version": given.get("pmcid-ver"),
    }


def _titles(group: Element | None) -> Row:
    if group is None:
        return {}
    for line_break in group.iter("break"):
        line_break.text = " "
    etree.strip_elements(group, "xref", "fn", "tex-math", with_tail=False)
    return {
        "title": text_of(group.find("article-title")),
        "subtitle": text_of(group.find("subtitle")),
        "original_title": text_of(group.find(".//trans-title")),
    }


def _people(meta: Element) -> Row:
    names, surnames, orcids = [], [], []
    for group in meta.iterchildren("contrib-group"):
        for contributor in group.iterchildren("contrib"):
            if contributor.get("contrib-type", group.get("content-type", "author")) not in ("author", "authors"):
                continue
            name, surname = next((found for found in map(person_name, contributor) if found[0]), (None, None))
            if name:
                names.append(" ".join(name.split()))
                surnames.append(surname)
                orcids.append(contributor.findtext("contrib-id[@contrib-id-type='orcid']"))
    return {"authors": names, "surnames": surnames, "orcids": orcids} if names else {}


def _dates(meta: Element) -> Row:
    """Prefers the date of the issue to the online date, since that is the year that references give."""
    dates: dict[str, dict[Any, str | None]] = {}
    for date in meta.iterchildren("pub-date"):
        kind = " ".join(date.get(name, "") for name in ("pub-type", "date-type", "publication-format"))
        inside = {child.tag: child.text for child in date}
        if inside.get("year") and not _NOT_PUBLICATION.search(kind):
            dates.setdefault("issue" if re.search(r"ppub|\bprint|collection", kind) else "online", inside)
    issue, online = dates.get("issue", {}), dates.get("online", {})
    chosen = online if online.get("year") == issue.get("year") else issue or online
    return {name: chosen.get(name) for name in ("year", "month", "day")} | {
        "print_year": issue.get("year"),
        "online_year": online.get("year"),
    }


def _journal(meta: Element | None) -> Row:
    if meta is None:
        return {}
    short = {name.get("journal-id-type"): name.text for name in meta.iterchildren("journal-id")}
    given = (short.get("iso-abbrev"), short.get("nlm-ta"), text_of(meta.find(".//abbrev-journal-title")))
    abbreviations = list(dict.fromkeys(filter(None, given)))
    # The linking ISSN is nearly always the printed journal's.
    issns = sorted(meta.iterchildren("issn"), key=lambda issn: not {"ppub", "print"} & set(issn.values()))
    return {
        "container": text_of(meta.find(".//journal-title")),
        "container_abbrev": next(iter(abbreviations), None),
        "container_aliases": abbreviations[1:] or None,
        "issns": [meta.findtext("issn-l"), *(issn.text for issn in issns)],
        "publisher": text_of(meta.find("publisher/publisher-name")),
    }


def _related(meta: Element) -> Iterator[tuple[str, str]]:
    """How the article says that it is related to each other one, and that one's ident."""
    for link in meta.iter("related-article", "self-uri"):
        kind = link.get("related-article-type") or link.get("content-type") or ""
        named = [(link.get("ext-link-type"), link.get(HREF))]
        named += [(identifier.get("pub-id-type"), identifier.text) for identifier in link.iter("pub-id")]
        for scheme, value in named:
            # The address of a preprint's page has its DOI with a version: `/content/10.1101/123456v2`.
            if (doi := _doi_in(value)) and (scheme == "doi" or re.search(r"(?:^|doi(?:\.org)?[/:])10\.", value or "")):
                yield kind, f"doi:{doi}"
            elif scheme in ("pubmed", "pmid") and value:
                yield kind, f"pmid:{value.strip()}"
            elif scheme in ("pmc", "pmcid") and value:
                yield kind, f"pmcid:PMC{value.strip().removeprefix('PMC')}"


SOURCE = Source(
    setting="jats",
    task="ReadJats",
    help="articles in JATS XML, one or many in a file",
    description="JATS XML",
    credit="The articles' authors and publishers, through PubMed Central, Europe PMC or their own JATS files",
    terms="each article states its licence; only bibliographic facts and references are taken",
    tables=(RECORDS, REFERENCES),
    provenances=("jats",),
    split=split,
    parse=parse,
    not_data=jats_files.NOT_DATA,
    why_stray=jats_files.why_stray,
    is_bundle=jats_files.is_bundle,
    paper_bytes=4 << 20,
)
