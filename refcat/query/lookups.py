"""What cites a work and what it cites, read from just the parts of a snapshot that can hold the answer."""

import io
import math
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import orjson
import polars as pl
import pyarrow as pa

from refcat.errors import RefcatError
from refcat.normalize.typed_names import read_names
from refcat.schema import EDGE_SOURCE
from refcat.snapshot.layout import BIBLIOREF, CITED_BY, EDGES, NAMES, WORKS
from refcat.snapshot.manifest import Snapshot
from refcat.storage import holding, rows_with, stable_buckets

_DETAILS = ("doi", "title", "first_author", "year")


@dataclass(frozen=True)
class Subject:
    """What an ID turned out to name."""

    label: str
    sources: list[str]  # what it is called as the citing side
    targets: list[str]  # and as the cited side
    in_catalog: bool = False


@dataclass(frozen=True)
class Answer:
    label: str
    edges: int
    total: int  # with the unmatched references, if they were asked for
    rows: Iterable[dict[str, Any]]  # up to the limit, each with the details of the work at its other end


def refs_in(snapshot: Snapshot, given: str, limit: int | None = None) -> Answer:
    """The edges to any release of a work, newest first."""
    subject = identify(snapshot, given)
    edges = _edges_to(snapshot, subject).sort(pl.col("source_year").neg(), EDGE_SOURCE, nulls_last=True)
    if edges.is_empty():
        _check_known(snapshot, subject)
    rows = _with_details(snapshot, edges[:limit], pl.col("source_release_ident"))
    return Answer(subject.label, edges.height, edges.height, rows)


def refs_out(snapshot: Snapshot, given: str, limit: int | None = None, with_unmatched: bool = False) -> Answer:
    """The edges from a release, a work or an article, in the order of its reference list."""
    subject = identify(snapshot, given)
    edges = _edges_from(snapshot, subject).sort(EDGE_SOURCE, "ref_index", "_id", nulls_last=True)
    if edges.is_empty():
        _check_known(snapshot, subject)
    rows = list(_with_details(snapshot, edges[:limit], pl.coalesce("target_release_ident", "target_openlibrary_work")))
    unmatched = list(_unmatched_rows(snapshot, subject)) if with_unmatched else []
    rows = sorted(rows + unmatched, key=lambda row: (_source(row), row.get("ref_index", math.inf)))
    return Answer(subject.label, edges.height, edges.height + len(unmatched), rows[:limit])


def identify(snapshot: Snapshot, given: str) -> Subject:
    """Take a DOI, a fatcat release or work, an Open Library work or a Wikipedia article, bare or as a URL."""
    name = read_names([given]).row(0, named=True)
    if name["article"]:
        language, _, title = name["article"].partition(":")
        return Subject(name["article"], [name["article"], f"{language}:{title[:1].lower()}{title[1:]}"], [])
    if name["doi"]:
        return _in_catalog(snapshot, name["doi"], "doi:" + name["doi"])
    return _in_catalog(snapshot, name["book"] or name["ident"], name["book"] or name["ident"])


def _in_catalog(snapshot: Snapshot, name: str, ident: str) -> Subject:
    idents = [ident, *rows_with(snapshot.parts(NAMES), pl.col("name"), pl.Series([name]))["ident"]]
    records = rows_with(snapshot.parts(WORKS), pl.col("ident"), pl.Series(idents)).sort("ident")
    if not records.height:
        return Subject(name, idents, [ident])
    record = records.row(0, named=True)
    label = record["title"] or name
    if credit := ", ".join(str(record[field]) for field in ("first_author", "year") if record[field]):
        label += f" ({credit})"
    return Subject(label, idents, records["work"].unique().to_list(), in_catalog=True)


def _edges_to(snapshot: Snapshot, subject: Subject) -> pl.DataFrame:
    edges = rows_with(snapshot.parts(CITED_BY), pl.col("cited"), pl.Series(subject.targets))
    work = pl.when(~pl.col("alias"), pl.col("target_release_ident").is_not_null()).then("cited")
    return edges.with_columns(target_work_ident=work).drop("cited", "alias")


def _edges_from(snapshot: Snapshot, subject: Subject) -> pl.DataFrame:
    return rows_with(snapshot.parts(EDGES), EDGE_SOURCE, pl.Series(subject.sources))


def _unmatched_rows(snapshot: Snapshot, subject: Subject) -> Iterator[dict[str, Any]]:
    mention = re.compile(b"|".join(re.escape(orjson.dumps(source)) for source in subject.sources))
    for part in holding(snapshot.parts(BIBLIOREF), stable_buckets(subject.sources)):
        with io.BufferedReader(pa.input_stream(part.path), 1 << 20) as lines:
            rows = map(orjson.loads, filter(mention.search, lines))
            yield from (row for row in rows if _source(row) in subject.sources and row["match_status"] == "unmatched")


def _source(row: dict[str, Any]) -> str:
    return row.get("source_release_ident") or row["source_wikipedia_article"]


def _with_details(snapshot: Snapshot, edges: pl.DataFrame, ident: pl.Expr) -> Iterator[dict[str, Any]]:
    idents = edges.select(ident).to_series()
    works = rows_with(snapshot.parts(WORKS), pl.col("ident"), idents).select("ident", *_DETAILS)
    described = edges.with_columns(ident=idents).join(works, on="ident", how="left", maintain_order="left")
    for row in described.drop("ident").iter_rows(named=True):
        yield {name: value for name, value in row.items() if value is not None}


def _check_known(snapshot: Snapshot, subject: Subject) -> None:
    """An ID that the graph has never heard of is more likely a slip than a work with no citations."""
    if subject.in_catalog or _edges_to(snapshot, subject).height or _edges_from(snapshot, subject).height:
        return
    if not any(_unmatched_rows(snapshot, subject)):
        raise RefcatError(
            f"{subject.label!r} is not in snapshot {snapshot.name}. An ID is a DOI, a fatcat ident, "
            "an Open Library work such as OL45804W, or a Wikipedia article such as en:Citation_graph"
        )
