"""PubMed's baseline and update files, and replies of efetch: records, references and deletions."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import polars as pl
import pyarrow as pa

from refcat.formats.blocks import Block
from refcat.formats.input_files import InputFile
from refcat.formats.json_lines import INTEGER, TEXTS, struct
from refcat.formats.streams import open_stream
from refcat.formats.xml import Element, Elements, children, split_xml, text_of
from refcat.normalize import fields, identifiers
from refcat.normalize.schemes import ident_of
from refcat.schema import RECORDS, REFERENCES
from refcat.sources import papers
from refcat.sources.papers import Row, one_line
from refcat.sources.source import Parsed, Source

_DELETIONS = ("DeleteCitation", "DeleteDocument")
_TAGS = ("PubmedArticle", "PubmedBookArticle", *_DELETIONS)
_TAGS_UNTIL_2016 = ("MedlineCitation", *_DELETIONS)
_SETS = ("PubmedArticleSet", "PubmedBookArticleSet", "MedlineCitationSet")

# A revision is the PMID's version, then the year and number of its file.
# A file without NLM's name has no revision, so its records are placed by the day on which they were last revised.
_FILE_NAME = re.compile(r"(?:pubmed|medline)([0-9]{2})n([0-9]{4,5})", re.IGNORECASE)
_FILES_A_YEAR = 100_000
_LAST_DAY = 99_999_999  # days are numbers such as 20260130
_DATE_REVISED = re.compile(
    rb"<DateRevised>\s*<Year>([0-9]{4})</Year>\s*<Month>([0-9]{1,2})</Month>\s*<Day>([0-9]{1,2})<"
)
_PMID = re.compile(r"\s*0*[1-9][0-9]{0,8}\s*")

# Publication types, by their MeSH identifiers, since their labels change.
_PREPRINT, _RETRACTED = "D000076942", "D016441"
# `UpdateOf` also links the editions of a living review. It names a preprint only if it cites one of these servers.
_PREPRINT_SERVER = re.compile(r"\s*(?:[a-z]*r[xχ]iv|res sq|research square|ssrn|preprints)\b", re.IGNORECASE)
_DOI_IN_SOURCE = re.compile(r"doi: *(10\.\S+?)\.?(?:\s|$)")
_SCHEMES = {"pubmed": "pmid", "doi": "doi", "pmc": "pmcid", "pmcid": "pmcid"}

_TEXTS = ("title", "original_title", "container", "container_abbrev", "volume", "issue", "pages", "publisher")
_PAPER = struct(
    *_TEXTS,
    *("pmid", "version", "doi", "pmcid", "type", "stage", "medline_name", "article_number", "edition"),
    *("year", "month", "day", "print_year", "online_year", "revised"),
    **dict.fromkeys(("authors", "surnames", "orcids", "issns", "isbns"), TEXTS),
    **dict.fromkeys(("deleted", "retracted"), pa.bool_()),
    entry=INTEGER,
    relations=papers.RELATED,
    references=pa.list_(struct("unstructured", "pmid", "doi", "pmcid")),
)


def split(file: InputFile, block_bytes: int) -> Iterator[Block]:
    """A block's context is the place of its file in NLM's order, and the day of its deletions."""
    named = _FILE_NAME.search(file.name)
    order = int(named[1]) * _FILES_A_YEAR + int(named[2]) if named else 0
    with open_stream(file.path) as stream:
        tags = _TAGS_UNTIL_2016 if b"<MedlineCitationSet" in stream.peek() else _TAGS
    newest_day = 0
    for block in split_xml(file, block_bytes, tags, _SETS):
        # A deletion has no date. It stands at the end of its file, and is as new as the newest record in that.
        for year, month, day in () if named else _DATE_REVISED.findall(block.data):
            newest_day = max(newest_day, int(year + month.zfill(2) + day.zfill(2)))
        deleted_on = newest_day if b"<Delete" in block.data else 0
        yield replace(block, context=f"{order} {deleted_on or _LAST_DAY}")


def parse(block: Block) -> Parsed:
    elements = Elements(block.data)
    rows: list[Row] = []
    lines = elements.count
    for number, element in elements:
        if element.tag in _DELETIONS:
            found = [_identity(pmid) | {"deleted": True} for pmid in element.iterchildren("PMID")]
        else:
            found = [_paper(element)]
        valid = [row | {"entry": number} for row in found if _has_pmid(row)]
        lines += len(found) - 1
        rows += valid
        for _ in range(len(found) - len(valid)):
            elements.reject("no PMID")
    file_order, deleted_on = map(int, block.context.split())
    records = _records(papers.frame_of(rows, _PAPER)).with_columns(**_recency(file_order, deleted_on))
    references = papers.listed_by(records, "pubmed").unnest("references")
    references = references.with_columns(one_line(pl.col("unstructured")), fields.pmcid(pl.col("pmcid")))
    return papers.parsed(lines, elements.rejections, records, references)


def _has_pmid(row: Row) -> bool:
    return bool(_PMID.fullmatch(row.get("pmid") or ""))


def _recency(file_order: int, deleted_on: int) -> dict[str, pl.Expr]:
    """`file_order` is 0 for a file without NLM's name."""
    version = pl.col("version").cast(pl.UInt16, strict=False).fill_null(1).cast(pl.Int64) * (_LAST_DAY + 1)
    own_day = pl.col("revised").cast(pl.Int64, strict=False).fill_null(0).clip(0, _LAST_DAY)
    day = pl.when("deleted").then(deleted_on).otherwise(own_day)
    if not file_order:
        return {"revision": pl.lit(None), "revised": version + day}
    # A year's files have all that was revised before November of the year before.
    current_on = (1999 + file_order // _FILES_A_YEAR) * 10_000 + 1101
    return {"revision": version + file_order, "revised": version + day.clip(current_on)}


def _records(found: pl.DataFrame) -> pl.DataFrame:
    found = found.with_columns(
        one_line(pl.col(_TEXTS)),
        identifiers.pmid(found["pmid"]),
        year=fields.year_in(pl.col("year")),
        issns=fields.issns(pl.col("issns")),
    )
    # PubMed ends every title with a full stop, and brackets one that it has translated.
    title, original = (pl.col(name).str.replace(r"([^.])\.$", "$1") for name in ("title", "original_title"))
    title = title.str.replace(r"^\[(.*)\]$", "$1").str.replace(r"(?i)^(?:not available|in process citation)$", "")
    online_year, container = fields.year_in(pl.col("online_year")), pl.col("container")
    # `Lancet (London, England)`, and `Memory & cognition : a journal of the Psychonomic Society`
    bare_name = container.str.replace(r" [:=] .*| \([^()]*\)$", "")
    aliases = pl.concat_list("medline_name", bare_name).list.set_difference(
        pl.concat_list(container, "container_abbrev")
    )
    return found.with_columns(
        ident=ident_of("pmid", pl.col("pmid")),
        title=pl.coalesce(fields.unless_empty(title), original),
        original_title=pl.when(title != "").then(original),
        **fields.orcids(pl.col("orcids")),
        issn=pl.col("issns").list.first(),
        print_year=fields.year_in(pl.col("print_year")),
        online_year=online_year,
        year=pl.coalesce("year", online_year),
        other_year=pl.when(online_year != pl.col("year")).then(online_year),
        date=papers.iso_date(pl.col("year"), pl.col("month"), pl.col("day")),
        container_aliases=fields.filled_list(aliases),
        pages=_with_whole_last_page(pl.col("pages")),
        # A `pii` is the article's number, such as `e1004141`, an arXiv id, or the publisher's long identifier.
        article_number=pl.col("article_number").str.extract("^[A-Za-z]{0,4}[0-9]{1,8}$", 0),
        pmcid=fields.pmcid(pl.col("pmcid")),
        arxiv=identifiers.without_version(pl.col("article_number").str.extract(r"^arXiv:(\S+)")),
    )


def _with_whole_last_page(pages: pl.Expr) -> pl.Expr:
    """`1057-83` is 1057 to 1083."""
    first, last = (pages.str.extract("^([0-9]+)-([0-9]+)$", group) for group in (1, 2))
    left_out = (first.str.len_bytes().cast(pl.Int64) - last.str.len_bytes()).clip(0)
    return pl.coalesce(first + "-" + first.str.head(left_out) + last, pages)


def _identity(pmid: Element | None) -> Row:
    return {} if pmid is None else {"pmid": pmid.text, "version": pmid.get("Version")}


def _items(element: Element | None) -> Iterator[Element]:
    return iter(() if element is None else element)


def _paper(element: Element) -> Row:
    """Every path is exact: a search among descendants would find the identifiers of references and comments."""
    inside = children(element)
    citation = children(inside.get("MedlineCitation", inside.get("BookDocument", element)))
    data = inside.get("PubmedData", inside.get("PubmedBookData"))
    links = list(_items(citation.get("CommentsCorrectionsList")))
    described = _book(citation) if "Book" in citation else _article(citation, links)
    identified = _identifiers(citation.get("ArticleIdList")) | _identifiers(children(data).get("ArticleIdList"))
    holder = inside.get("BookDocument", data)
    references = [] if holder is None else [_reference(reference) for reference in holder.iter("Reference")]
    return {
        **described,
        **identified,
        **_identity(citation.get("PMID")),
        "revised": "".join([(part.text or "").zfill(2) for part in _items(citation.get("DateRevised"))]),
        "references": references or [_cited_by_link(link) for link in links if link.get("RefType") == "Cites"],
    }


def _article(citation: dict[Any, Element], links: list[Element]) -> Row:
    article, listing = children(citation.get("Article")), children(citation.get("MedlineJournalInfo"))
    journal, pagination = children(article.get("Journal")), children(article.get("Pagination"))
    issue = children(journal.get("JournalIssue"))
    kinds = {kind.get("UI") for kind in _items(article.get("PublicationTypeList"))}
    locations = {
        location.get("EIdType"): location.text
        for location in _items(citation.get("Article"))
        if location.tag == "ELocationID" and location.get("ValidYN") != "N"
    }
    is_preprint = _PREPRINT in kinds
    date, online_year = _date(issue.get("PubDate")), _date(article.get("ArticleDate"))["year"]
    # The date is the online one in a journal that is only online, and for an article that is ahead of print.
    is_online_only = "Article" in citation and citation["Article"].get("PubModel") == "Electronic"
    is_online_date = is_online_only or (online_year and not issue.keys() & {"Volume", "Issue"})
    return {
        **date,
        **_people(article.get("AuthorList")),
        "type": "article" if is_preprint else "article-journal",
        "stage": "submitted" if is_preprint else "published",
        "title": text_of(article.get("ArticleTitle")),
        "original_title": text_of(article.get("VernacularTitle")),
        "print_year": None if is_online_date else date["year"],
        "online_year": online_year or (date["year"] if is_online_date else None),
        "container": text_of(journal.get("Title")),
        "container_abbrev": text_of(journal.get("ISOAbbreviation", listing.get("MedlineTA"))),
        "medline_name": text_of(listing.get("MedlineTA")),
        "issns": [text_of(listing.get("ISSNLinking")), text_of(journal.get("ISSN"))],
        "volume": text_of(issue.get("Volume")),
        "issue": text_of(issue.get("Issue")),
        "pages": text_of(pagination.get("MedlinePgn")) or text_of(pagination.get("StartPage")),
        "article_number": locations.get("pii"),
        "doi": locations.get("doi"),
        "retracted": _RETRACTED in kinds or any(link.get("RefType") == "RetractionIn" for link in links) or None,
        "relations": _relations(links, is_preprint) or None,
    }


def _book(document: dict[Any, Element]) -> Row:
    book = children(document["Book"])
    chapter, title = text_of(document.get("ArticleTitle")), text_of(book.get("BookTitle"))
    return {
        **_date(book.get("PubDate")),
        **_people(document.get("AuthorList", None if chapter else book.get("AuthorList"))),
        "type": "chapter" if chapter else "book",
        "stage": "published",
        "title": chapter or title,
        "container": title if chapter else text_of(book.get("CollectionTitle")),
        "publisher": text_of(children(book.get("Publisher")).get("PublisherName")),
        "volume": text_of(book.get("Volume")),
        "pages": text_of(children(document.get("Pagination")).get("MedlinePgn")),
        "edition": text_of(book.get("Edition")),
        "isbns": [isbn.text for isbn in document["Book"].iterchildren("Isbn") if isbn.text] or None,
    }


def _date(date: Element | None) -> Row:
    """A `MedlineDate` is free text, such as `2021 Mar-Apr`."""
    inside = {child.tag: child.text for child in _items(date)}
    return {
        "year": inside.get("Year", inside.get("MedlineDate")),
        "month": inside.get("Month"),
        "day": inside.get("Day"),
    }


def _people(listed: Element | None) -> Row:
    names, surnames, orcids = [], [], []
    for author in _items(listed):
        if author.get("ValidYN") == "N":  # a misspelling that an erratum has corrected
            continue
        given = surname = group = orcid = None
        for child in author:
            tag = child.tag
            if tag == "LastName":
                surname = child.text
            elif tag == "ForeName" or (tag == "Initials" and not given):
                given = child.text
            elif tag == "CollectiveName":
                group = text_of(child)
            elif tag == "Identifier" and child.get("Source") == "ORCID":
                orcid = child.text
        if name := f"{given} {surname}" if given and surname else surname or group:
            names.append(name)
            surnames.append(surname)
            orcids.append(orcid)
    return {"authors": names, "surnames": surnames, "orcids": orcids} if names else {}


def _relations(links: list[Element], is_preprint: bool) -> list[Row]:
    # A preprint that became two articles is neither of them.
    has_one_article = is_preprint and sum(link.get("RefType") == "UpdateIn" for link in links) == 1
    found = []
    for link in links:
        kind, source = link.get("RefType"), link.findtext("RefSource") or ""
        if kind == "RetractionOf":
            found += [{"kind": "retracts", "ident": ident} for ident in _linked(link, source)]
        elif (kind == "UpdateIn" and has_one_article) or (kind == "UpdateOf" and _PREPRINT_SERVER.match(source)):
            found += [{"kind": "preprint", "ident": ident} for ident in _linked(link, source)]
    return found


def _linked(link: Element, source: str) -> list[str]:
    """The idents of the linked paper. Its DOI is included, since the catalog may know it only from another source."""
    pmid, doi = (link.findtext("PMID") or "").strip(), _DOI_IN_SOURCE.search(source)
    return [ident for ident in (pmid and f"pmid:{pmid}", doi and f"doi:{doi[1].lower()}") if ident]


def _identifiers(listed: Element | None) -> Row:
    """The first identifier of each scheme."""
    found: Row = {}
    for identifier in _items(listed):
        if (scheme := _SCHEMES.get(identifier.get("IdType", "pubmed"))) and (value := identifier.text):
            found.setdefault(scheme, value)
    return found


def _reference(reference: Element) -> Row:
    row: Row = {}
    for child in reference:
        if child.tag == "Citation":
            row["unstructured"] = text_of(child)
        else:
            row |= _identifiers(child)
    return row


def _cited_by_link(link: Element) -> Row:
    """A reference in the form that files had until 2018."""
    return {"unstructured": link.findtext("RefSource"), "pmid": link.findtext("PMID")}


SOURCE = Source(
    setting="pubmed",
    task="ReadPubmed",
    help="PubMed's baseline and update files, or pubmed:latest",
    description="PubMed's XML",
    credit="Courtesy of the U.S. National Library of Medicine, which does not endorse this graph",
    terms="NLM's terms and conditions. This graph is as of its build, and may not reflect NLM's most current data",
    tables=(RECORDS, REFERENCES),
    provenances=("pubmed",),
    split=split,
    parse=parse,
    not_data=r".*_stats\.html",
)
