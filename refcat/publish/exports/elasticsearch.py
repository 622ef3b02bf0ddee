"""Bulk files for fatcat's `fatcat_ref` index, in the form that fatcat's own reader needs.

That reader asks fatcat's API for every release ident that it meets, and fails the whole page on one that is unknown.
So only fatcat's idents are written, and any other target is written as a citation string.
"""

import hashlib

import polars as pl

from refcat.catalog.tables import WORKS
from refcat.engine.keys import by_text
from refcat.engine.packing import Packing
from refcat.engine.runner import Runner
from refcat.engine.shuffle import copartition
from refcat.engine.storage import Output, Part, Partition, Product, Table
from refcat.graph.biblioref import BIBLIOREF, json_documents, read_unmatched
from refcat.graph.tables import EDGES
from refcat.normalize.schemes import RELEASE_SCHEMES, SCHEMES, is_fatcat_ident
from refcat.normalize.shown import shown_text, shown_title
from refcat.publish.exports.by_work import IS_BOOK
from refcat.publish.exports.files import write_lines
from refcat.schema import TEXT
from refcat.snapshot.columns import EDGE, WORK

col = pl.col

BULK = Table("elasticsearch")
MAX_ID_BYTES = 512  # a longer `_id` makes the server refuse the whole request

_SHARED = (
    *("_id", "match_status", "match_reason", "match_provenance", "ref_index", "ref_key", "ref_locator"),
    *("source_release_ident", "source_work_ident", "source_release_stage", "source_wikipedia_article", "source_year"),
)
_LINK = ("target_release_ident", "target_work_ident", "target_openlibrary_work", "target_url_surt", "target_url")
_UNMATCHED = Table.transient(
    "unmatched", pl.Schema({name: EDGE[name] for name in _SHARED} | {"cited": TEXT}), Packing.QUICK, key=EDGES.key
)
_SHUFFLED = Table(
    "shuffled",
    pl.Schema({name: EDGE[name] for name in (*_SHARED, *_LINK, "target_wayback_url")}),
    key=by_text("target_work_ident", "target_openlibrary_work", "target_url_surt"),
)
# A release or book by its work. One of fatcat's has a `fatcat_work`, and any other a `text`.
_TARGETS = Table(
    "targets",
    pl.Schema({"work": TEXT, "ident": TEXT, "preferred": pl.Boolean(), "fatcat_work": TEXT, "text": TEXT}),
    key=by_text("work"),
)

_IN_FATCAT = is_fatcat_ident(col("ident")) & ~IS_BOOK
# Where refcat merged two of fatcat's works, fatcat still has both.
_FORMER_WORK = col("aliases").list.eval(pl.element().str.extract("^work_(.+)")).list.max()
_FATCAT_WORK = pl.when(_IN_FATCAT).then(pl.coalesce(_FORMER_WORK, "work")).alias("fatcat_work")


def export_elasticsearch(run: Runner, graph: Product, works: Product) -> Product:
    read = run.map(_shuffle_unmatched, [(file,) for file in graph[BIBLIOREF]])[_UNMATCHED]
    unmatched = run.map(_write_unmatched, copartition(run, read, works[WORKS], growth=2))
    shuffled = run.map(_shuffle_edges_by_target, copartition(run, graph[EDGES], works[WORKS]))
    targets = run.map(_shuffle_targets_by_work, [(part,) for part in works[WORKS]])[_TARGETS]
    edges = run.map(_write_edges, copartition(run, shuffled[_SHUFFLED], targets, growth=3))
    return Product.gather([edges, shuffled, unmatched]).only(BULK)


def _shuffle_unmatched(out: Output, biblioref: Part) -> None:
    out.write(_UNMATCHED, read_unmatched(biblioref, *_SHARED))


def _write_unmatched(out: Output, unmatched: Partition, works: Partition) -> None:
    _write_bulk(out, _cited_from_fatcat(out, unmatched.scan(_UNMATCHED.schema).drop("bucket").collect(), works))


def _shuffle_edges_by_target(out: Output, edges: Partition, works: Partition) -> None:
    rows = _cited_from_fatcat(out, edges.scan(EDGE).select(*_SHUFFLED.schema).collect(), works)
    out.write(_SHUFFLED, rows)


def _cited_from_fatcat(out: Output, rows: pl.DataFrame, works: Partition) -> pl.DataFrame:
    """The rows whose citing side fatcat can show, which is one of its releases or a Wikipedia article."""
    kept = rows.filter(is_fatcat_ident(col("source_release_ident")).fill_null(True))
    out.counts["left_out"] += rows.height - kept.height
    releases = works.scan(WORK).select(_FATCAT_WORK, source_release_ident="ident").collect()
    named = kept.join(releases, on="source_release_ident", how="left", maintain_order="left")
    work = pl.coalesce("fatcat_work", "source_work_ident")
    return named.with_columns(source_work_ident=pl.when(is_fatcat_ident(work)).then(work)).drop("fatcat_work")


def _shuffle_targets_by_work(out: Output, works: Part) -> None:
    names = ("work", "ident", "preferred", _FATCAT_WORK)
    ours = works.scan().filter(_IN_FATCAT).select(*names, text=pl.lit(None, TEXT))
    others = works.scan().filter(~_IN_FATCAT).select(*names, text=_citation_string())
    out.write(_TARGETS, pl.concat([ours, others]).collect())


def _citation_string() -> pl.Expr:
    """Such as `Ada Vask. 2001. Tides. Open Reports. DOI 10.5555/tides`."""
    identifier = pl.coalesce(*(f"{SCHEMES[name].label} " + col(name) for name in RELEASE_SCHEMES), "ident")
    words = (shown_text(col("first_author")), col("year"), shown_title(col("title")), shown_text(col("container")))
    return pl.concat_str(*words, identifier, separator=". ", ignore_nulls=True)


def _write_edges(out: Output, shuffled: Partition, targets: Partition) -> None:
    known = targets.scan(_TARGETS.schema).drop("bucket").collect()
    # An edge to a release that fatcat lacks goes to another release of the same work, if fatcat has one.
    substitutes = (
        known.drop_nulls("fatcat_work")
        .sort("preferred", "ident", descending=[True, False], nulls_last=True)
        .unique("work", keep="first")
        .select(target_work_ident="work", substitute="ident", substitute_work="fatcat_work")
    )
    cited = pl.coalesce("target_release_ident", "target_openlibrary_work")
    edges = (
        shuffled.scan(_SHUFFLED.schema)
        .collect()
        .with_columns(ident=cited)
        .join(known.drop("work", "preferred"), on="ident", how="left", maintain_order="left")
        .join(substitutes, on="target_work_ident", how="left", maintain_order="left")
    )
    release = pl.when(col("fatcat_work").is_not_null()).then("ident").otherwise("substitute")
    work = pl.coalesce("fatcat_work", "substitute_work")
    words = pl.struct(target_unstructured=pl.coalesce("text", "target_url", "ident")).struct.json_encode()
    rows = edges.select(
        *_SHARED,
        "target_openlibrary_work",
        "target_url_surt",
        target_release_ident=release,
        target_work_ident=pl.when(is_fatcat_ident(work)).then(work),
        target_url=pl.coalesce("target_wayback_url", "target_url"),  # fatcat links only an address at web.archive.org
        cited=pl.when(release.is_null()).then(words),
    )
    _write_bulk(out, rows.filter(col("cited").is_null()).drop("cited"), rows.drop_nulls("cited"))


def _write_bulk(out: Output, *groups: pl.DataFrame) -> None:
    if bulk := [_actions_and_documents(rows) for rows in groups if rows.height]:
        write_lines(out, BULK, pl.concat(bulk).to_frame(), ".ndjson")


def _actions_and_documents(rows: pl.DataFrame) -> pl.Series:
    has_key = col("ref_key").str.contains(r"\S")  # fatcat's reader fails on a key of only spaces
    documents = json_documents(rows.drop("_id").with_columns(pl.when(has_key).then("ref_key")))
    return ('{"index":' + json_documents(_short_ids(rows["_id"]).to_frame()) + "}\n" + documents).alias("bulk")


def _short_ids(ids: pl.Series) -> pl.Series:
    """Replace ids over the length limit by their SHA-256. A long Wikipedia title with a DOI can exceed it."""
    long = (ids.str.len_bytes() > MAX_ID_BYTES).arg_true()
    digests = [hashlib.sha256(given.encode()).hexdigest() for given in ids.gather(long)]
    return ids.clone().scatter(long, pl.Series(digests, dtype=TEXT))
