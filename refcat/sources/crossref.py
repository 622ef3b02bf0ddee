"""Crossref works: records, and the references inside them."""

from collections import Counter

import polars as pl
import pyarrow as pa

from refcat.formats.blocks import Block
from refcat.formats.json_documents import split_json
from refcat.formats.json_lines import INTEGER, TEXTS, read_json_lines, struct
from refcat.normalize import fields
from refcat.normalize.schemes import ident_of
from refcat.schema import RECORD, RECORDS, REFERENCE, REFERENCES, conform
from refcat.sources import papers
from refcat.sources.source import Parsed, Source

_DATE = struct(**{"date-parts": pa.list_(pa.list_(INTEGER))})
_DATES = ("issued", "published-print", "published-online")
_PEOPLE = pa.list_(struct("given", "family", "name", "ORCID"))
_REFERENCE = struct(
    *("key", "DOI", "ISBN", "unstructured", "author", "year", "volume", "issue", "first-page", "edition"),
    *("article-title", "journal-title", "volume-title", "series-title"),
)
_RELATIONS = {
    **dict.fromkeys(("is-preprint-of", "has-preprint"), "preprint"),
    **dict.fromkeys(("is-version-of", "has-version", "is-replaced-by", "replaces"), "version"),
    **dict.fromkeys(("is-identical-to", "is-same-as"), "identical"),
}
_RELATED_SCHEMES = ["doi", "pmid", "pmcid", "arxiv"]
# Depositors spell these in many ways. A partial retraction leaves the paper standing.
_UPDATES = {"^(?:retrac|retrat|remov|withdr)": "retracts", "^reinstat": "reinstates", "^new.?version": "version"}
_WORK = struct(
    *("DOI", "type", "publisher", "volume", "issue", "page", "article-number", "edition-number"),
    **dict.fromkeys(("title", "subtitle", "original-title", "container-title", "short-container-title"), TEXTS),
    **dict.fromkeys(_DATES, _DATE),
    **{"journal-issue": struct(**{"published-print": _DATE})},
    ISSN=TEXTS,
    ISBN=TEXTS,
    aliases=TEXTS,
    relation=struct(**dict.fromkeys(_RELATIONS, pa.list_(struct("id", "id-type")))),
    **dict.fromkeys(("update-to", "updated-by"), pa.list_(struct("DOI", "type", updated=_DATE))),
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

# A record's revision is its timestamp, and below that a hash of its content, which breaks ties.
_TIE_BREAKS = 1 << 21
_LAST_TIMESTAMP = (1 << 63) // _TIE_BREAKS - 1


def parse_records(block: Block) -> Parsed:
    return parse(block, unread="reference")


def parse(block: Block, unread: str = "") -> Parsed:
    lines = read_json_lines(block.data, _WORK, unread)
    lines.require(pl.col("DOI").str.contains(papers.HAS_DOI), "no DOI")
    dates = (pl.col(name).struct["date-parts"].list.first().list.drop_nulls() for name in _DATES)
    works = (
        lines.rows.rename({"reference": "references", "line": "entry"})
        .with_columns(
            doi=fields.ident(pl.col("DOI")),
            indexed=_timestamp(pl.col("indexed")),
            issued=pl.coalesce(pl.when(fields.year(parts.list.first()).is_not_null()).then(parts) for parts in dates),
            stage=pl.when(pl.col("type") == "posted-content").then(pl.lit("submitted")).otherwise(pl.lit("published")),
        )
        .with_columns(ident=ident_of("doi", pl.col("doi")), year=fields.year(pl.col("issued").list.first()))
    )
    references = _references(works)
    counts = Counter(records=works.height, references=int(works["references"].list.len().sum()))
    return Parsed(lines.lines, {RECORDS: _records(works, references), REFERENCES: references}, lines.rejections, counts)


def index_time(revision: pl.Expr) -> pl.Expr:
    """When Crossref indexed the copy that has this revision."""
    return pl.from_epoch(revision // _TIE_BREAKS, "ms")


def _timestamp(indexed: pl.Expr) -> pl.Expr:
    written = indexed.struct["date-time"].str.head(19).str.to_datetime("%Y-%m-%dT%H:%M:%S", strict=False)
    return pl.coalesce(indexed.struct["timestamp"], written.dt.epoch("ms"), 0).clip(0, _LAST_TIMESTAMP)


def _records(works: pl.DataFrame, references: pl.DataFrame) -> pl.DataFrame:
    person = pl.element().struct
    name = fields.filled(pl.concat_str(person["given"], person["family"], separator=" ", ignore_nulls=True))
    people = pl.when(pl.col("author").list.len() > 0).then("author").otherwise("editor")
    years = [_year_of(pl.col(name)) for name in _DATES[1:]]
    records = works.with_columns(
        people=people, issns=fields.issns(pl.col("ISSN")), history=_own_history(works, years)
    ).select(
        *("ident", "entry", "doi", "stage", "year", "publisher", "volume", "issue", "issns"),
        *(fields.unless_empty(pl.col(name).list.first()) for name in ("title", "subtitle")),
        revision=pl.col("indexed") * _TIE_BREAKS,
        type=pl.col("type").replace(_TYPES),
        original_title=pl.col("original-title").list.first(),
        authors=pl.col("people").list.eval(pl.coalesce(name, person["name"])),
        surnames=pl.col("people").list.eval(person["family"]),
        date=pl.col("issued").list.head(3).list.eval(pl.element().cast(pl.String).str.zfill(2)).list.join("-"),
        container=pl.col("container-title").list.first(),
        container_abbrev=pl.col("short-container-title").list.first(),
        container_aliases=pl.when(pl.col("container-title").list.len() > 1).then(
            pl.col("container-title").list.slice(1)
        ),
        **fields.orcids(pl.col("people").list.eval(person["ORCID"])),
        print_year=pl.coalesce(years[0], _year_of(pl.col("journal-issue").struct["published-print"])),
        online_year=years[1],
        other_year=pl.coalesce(pl.when(year != pl.col("year")).then(year) for year in years),
        edition=pl.when(pl.col("edition-number") != "0").then("edition-number"),
        retracted=pl.when(pl.col("history").list.last() == "retracts").then(True),
        relations=_relations(),
        issn=pl.col("issns").list.first(),
        pages="page",
        article_number="article-number",
        isbns=pl.col("ISBN").list.drop_nulls(),
    )
    return _with_ties_broken(conform(records, RECORD), references)


def _year_of(date: pl.Expr) -> pl.Expr:
    return fields.year(date.struct["date-parts"].list.first().list.first())


def _update_kind() -> pl.Expr:
    kind = pl.element().struct["type"].str.to_lowercase()
    return pl.coalesce(pl.when(kind.str.contains(pattern)).then(pl.lit(name)) for pattern, name in _UPDATES.items())


def _own_history(works: pl.DataFrame, other_years: list[pl.Expr]) -> pl.Series:
    """For each work, its retractions and reinstatements in order of time. One from before it appeared is an error."""
    kind, day = pl.col("kind"), pl.col("day")
    update = pl.struct(kind=_update_kind(), day=pl.element().struct["updated"].struct["date-parts"].list.first())
    updated = works.filter(pl.col("updated-by").list.len() > 0)
    if updated.is_empty():
        return pl.Series(dtype=pl.List(pl.String)).extend_constant(None, works.height)
    updates = updated.select(
        "entry", pl.col("updated-by").list.eval(update), since=pl.min_horizontal("year", *other_years)
    )
    updates = updates.explode("updated-by").unnest("updated-by")
    updates = updates.filter(kind != "version", (day.list.first() >= pl.col("since")).fill_null(True))
    in_order = updates.sort(*(day.list.get(part, null_on_oob=True) for part in range(3)), kind == "reinstates")
    histories = in_order.group_by("entry").agg(history=kind)
    return works.select("entry").join(histories, on="entry", how="left", maintain_order="left")["history"]


def _relations() -> pl.Expr:
    item = pl.element().struct
    scheme = item["id-type"].str.to_lowercase().fill_null("doi").replace("uri", "doi")  # a URI may be a DOI's
    ident = pl.when(scheme.is_in(_RELATED_SCHEMES)).then(scheme + ":" + item["id"])
    lists = [
        *(
            pl.col("relation").struct[name].list.eval(fields.relation(pl.lit(kind), ident))
            for name, kind in _RELATIONS.items()
        ),
        pl.col("aliases").list.eval(fields.relation(pl.lit("alias"), ident_of("doi", pl.element()))),
        pl.col("update-to").list.eval(fields.relation(_update_kind(), ident_of("doi", item["DOI"]))),
    ]
    # After a reinstatement, the record's own history overrules the notices, which stay as they were.
    history = pl.col("history")
    last_word = fields.relation(history.list.last(), ident_of("doi", pl.col("doi")))
    lists.append(pl.when(history.list.contains("reinstates")).then(pl.concat_list(last_word)))
    return fields.filled_list(pl.concat_list(some.fill_null([]) for some in lists))


def _with_ties_broken(records: pl.DataFrame, references: pl.DataFrame) -> pl.DataFrame:
    """Of two copies of a work that were indexed at one time, the same one wins in whichever order they are read."""
    said = pl.struct("index", "key", "doi", "unstructured", "title", "container", "volume", "pages").hash()
    lists = references.group_by("entry").agg(listed=said.sum())
    listed = records.select("entry").join(lists, on="entry", how="left", maintain_order="left")["listed"].fill_null(0)
    content = pl.struct(
        "title",
        "year",
        "container",
        "volume",
        "pages",
        pl.col("authors").list.join(";"),
        "retracted",
        pl.col("relations").list.len(),
    ).hash()
    return records.with_columns(pl.col("revision") + ((content + listed) % _TIE_BREAKS).cast(pl.Int64))


def _references(works: pl.DataFrame) -> pl.DataFrame:
    entries = papers.listed_by(works, "crossref").unnest("references")
    titles = (pl.col(f"{kind}-title") for kind in ("article", "journal", "volume", "series"))
    references = entries.with_columns(
        *fields.title_and_container(*titles),
        locator="first-page",
        pages="first-page",
        authors=fields.list_of(pl.col("author")),
        year=fields.year_in(pl.col("year")),
        doi=pl.col("DOI").str.to_lowercase(),
        unstructured=fields.unless_empty(pl.col("unstructured")),
        isbn=pl.col("ISBN").str.replace(r"^https?://id\.crossref\.org/isbn/", ""),
    )
    return conform(references, REFERENCE)


SOURCE = Source(
    setting="crossref",
    task="ReadCrossref",
    help="Crossref works, crossref:since=DATE, or crossref:filter=issn:ISSN and the like",
    description="a file of Crossref works",
    credit="Crossref and its members",
    terms="bibliographic metadata is free to reuse",
    tables=(RECORDS, REFERENCES),
    provenances=("crossref",),
    split=split_json,
    parse=parse,
    parse_records=parse_records,
)
