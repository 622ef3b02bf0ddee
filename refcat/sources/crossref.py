"""Crossref works: records, and the references inside them."""

from collections import Counter

import polars as pl
import pyarrow as pa

from refcat.schema import RECORD, REFERENCE, conform
from refcat.sources import fields
from refcat.sources.json_documents import split_json
from refcat.sources.json_lines import INTEGER, TEXTS, read_json_lines, struct
from refcat.sources.source import Block, Parsed, Source

_DATE = struct(**{"date-parts": pa.list_(pa.list_(INTEGER))})
_DATES = ("issued", "published-print", "published-online")
_PEOPLE = pa.list_(struct("given", "family", "name"))
_REFERENCE = struct(
    *("key", "DOI", "ISBN", "unstructured", "author", "year", "volume", "issue", "first-page"),
    *("article-title", "journal-title", "volume-title", "series-title"),
)
_WORK = struct(
    *("DOI", "type", "publisher", "volume", "issue", "page", "article-number"),
    **dict.fromkeys(("title", "subtitle", "original-title", "container-title", "short-container-title"), TEXTS),
    **dict.fromkeys(_DATES, _DATE),
    ISSN=TEXTS,
    ISBN=TEXTS,
    indexed=struct("date-time", timestamp=INTEGER),
    author=_PEOPLE,
    editor=_PEOPLE,
    reference=pa.list_(_REFERENCE),
)

# Types that are not here keep their name: fatcat has the same one, or it calls them all `stub`.
_TYPES = {
    "journal-article": "article-journal",
    "proceedings-article": "paper-conference",
    "posted-content": "article",
    "dissertation": "thesis",
    "reference-entry": "entry",
    "peer-review": "peer_review",
    **dict.fromkeys(("book-chapter", "book-part", "book-section"), "chapter"),
    **dict.fromkeys(("monograph", "edited-book", "reference-book", "proceedings"), "book"),
    **dict.fromkeys(("journal", "book-series", "book-set", "proceedings-series", "report-series"), "stub"),
    "other": None,
}

# A list's version is its work's timestamp, and below that a hash of the list, which breaks ties.
_TIE_BREAKS = 1 << 21
_LAST_TIMESTAMP = (1 << 63) // _TIE_BREAKS - 1


def parse(block: Block) -> Parsed:
    lines = read_json_lines(block.data, _WORK)
    lines.require(pl.col("DOI").str.contains(r"10\.[0-9.]+(?:/|%2[Ff])\S"), "no DOI")
    dates = (pl.col(name).struct["date-parts"].list.first().list.drop_nulls() for name in _DATES)
    works = lines.rows.with_columns(
        doi=fields.ident(pl.col("DOI")),
        indexed=_timestamp(pl.col("indexed")),
        issued=pl.coalesce(pl.when(fields.year(parts.list.first()).is_not_null()).then(parts) for parts in dates),
        stage=pl.when(pl.col("type") == "posted-content").then(pl.lit("submitted")).otherwise(pl.lit("published")),
    ).with_columns(year=fields.year(pl.col("issued").list.first()))
    tables = {"records": _records(works), "references": _references(works)}
    return Parsed(lines.lines, tables, lines.rejections, Counter(references=int(works["reference"].list.len().sum())))


def _timestamp(indexed: pl.Expr) -> pl.Expr:
    written = indexed.struct["date-time"].str.head(19).str.to_datetime("%Y-%m-%dT%H:%M:%S", strict=False)
    return pl.coalesce(indexed.struct["timestamp"], written.dt.epoch("ms"), 0).clip(0, _LAST_TIMESTAMP)


def _records(works: pl.DataFrame) -> pl.DataFrame:
    person = pl.element().struct
    name = fields.filled(pl.concat_str(person["given"], person["family"], separator=" ", ignore_nulls=True))
    people = pl.when(pl.col("author").list.len() > 0).then("author").otherwise("editor")
    records = works.with_columns(people=people).select(
        *("doi", "indexed", "stage", "year", "publisher", "volume", "issue"),
        *(fields.unless_empty(pl.col(name).list.first()) for name in ("title", "subtitle")),
        type=pl.col("type").replace(_TYPES),
        original_title=pl.col("original-title").list.first(),
        authors=pl.col("people").list.eval(pl.coalesce(name, person["name"])),
        surnames=pl.col("people").list.eval(person["family"]),
        date=pl.col("issued").list.head(3).list.eval(pl.element().cast(pl.String).str.zfill(2)).list.join("-"),
        container=pl.col("container-title").list.first(),
        container_abbrev=pl.col("short-container-title").list.first(),
        issn=pl.col("ISSN").list.first(),
        pages="page",
        article_number="article-number",
        isbns=pl.col("ISBN").list.drop_nulls(),
    )
    return conform(records, RECORD)


def _references(works: pl.DataFrame) -> pl.DataFrame:
    listed = works.select(
        *("reference", "indexed", "line"),
        index=pl.int_ranges(1, pl.col("reference").list.len() + 1),
        source_doi="doi",
        source_year="year",
        source_stage="stage",
    )
    entries = listed.explode("reference", "index", empty_as_null=False, keep_nulls=False).unnest("reference")
    content = pl.struct("index", *_REFERENCE.names).hash() % _TIE_BREAKS
    titles = (pl.col(f"{kind}-title") for kind in ("article", "journal", "volume", "series"))
    references = entries.with_columns(content=content.cast(pl.Int64)).with_columns(
        *fields.title_and_container(*titles),
        provenance=pl.lit("crossref"),
        list_version=pl.col("indexed") * _TIE_BREAKS + pl.col("content").sum().over("line") % _TIE_BREAKS,
        locator="first-page",
        pages="first-page",
        authors=fields.list_of(pl.col("author")),
        year=fields.year_in(pl.col("year")),
        doi=pl.col("DOI").str.to_lowercase(),
        unstructured=fields.unless_empty(pl.col("unstructured")),
        isbn=pl.col("ISBN").str.replace(r"^https?://id\.crossref\.org/isbn/", ""),
    )
    return conform(references, REFERENCE)


CROSSREF = Source("a file of Crossref works", split_json, parse)
