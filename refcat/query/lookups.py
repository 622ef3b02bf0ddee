"""What cites a work and what it cites, read from just the parts of a snapshot that can hold the answer."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import orjson
import polars as pl

from refcat.query import releases
from refcat.query.reader import SnapshotReader, buckets_of
from refcat.query.subjects import Subject, identify, unknown
from refcat.schema import FLAG, TEXT, conform
from refcat.snapshot.columns import CITING_WORK, EDGE, EDGE_SOURCE
from refcat.snapshot.index_rows import CITATION, CITED_ONLY_EDGE, LIST_PART, NAMING
from refcat.snapshot.layout import BIBLIOREF, CITED_BY, CITED_ONLY_EDGES, EDGES, LISTS, MISSING_DOIS
from refcat.snapshot.manifest import PublishedPart

col = pl.col

_CITING_ROW = pl.Schema(
    {
        **{name: dtype for name, dtype in CITATION.items() if name not in ("cited", "alias")},
        **{"target_work_ident": TEXT, "target_doi": TEXT, "target_in_catalog": FLAG},
    }
)
CITED = pl.coalesce("target_release_ident", "target_openlibrary_work")  # an edge's target in works/
_REFERENCE_TEXT = ("target_unstructured", "target_csl")


@dataclass(frozen=True)
class Answer:
    subject: Subject
    edges: int
    total: int  # with the unmatched references, if they were asked for
    rows: list[dict[str, Any]]  # up to the limit, each with the details of the work at its other end


def refs_in(reader: SnapshotReader, given: str, limit: int | None = None) -> Answer:
    """A row for each work that cites any release of a work, newest first."""
    subject = identify(reader, given)
    citing = citing_known(reader, subject)
    rows = releases.with_details(reader, citing[:limit], col("source_release_ident"))
    return Answer(subject, citing.height, citing.height, rows.to_dicts())


def refs_out(reader: SnapshotReader, given: str, limit: int | None = None, with_unmatched: bool = False) -> Answer:
    """The edges from a release, a work or an article, in the order of its reference list."""
    return reference_list(reader, identify(reader, given), limit, with_unmatched)


def citing_known(reader: SnapshotReader, subject: Subject) -> pl.DataFrame:
    """`citing_works`, or an error: an ID that occurs nowhere is more likely a typo than a work with no citations."""
    citing = citing_works(reader, subject)
    if citing.is_empty() and not _is_citing(reader, subject):
        raise unknown(reader, subject)
    return citing


def citing_each(reader: SnapshotReader, works: Sequence[str]) -> pl.DataFrame:
    """`citing_works` for many works at once, with the cited work in `via`."""
    edges = _edges_to(reader, works)
    citing = conform(edges, _CITING_ROW).with_columns(via=edges["cited"])
    return _once_per_citing_work(reader, citing, "via").sort("via", maintain_order=True)


def cited_by_known(reader: SnapshotReader, subject: Subject) -> pl.DataFrame:
    """The edges of `refs_out`, without the details of each work."""
    edges = edges_from(reader, citing_sides(reader, subject)).sort(EDGE_SOURCE, "ref_index", "_id", nulls_last=True)
    if not (edges.height or _is_citing(reader, subject) or _is_cited(reader, subject)):
        raise unknown(reader, subject)
    return edges


def citing_works(reader: SnapshotReader, subject: Subject) -> pl.DataFrame:
    """The rows of `refs_in`, without the details of each work."""
    citing = _edges_to(reader, subject.targets)
    if citing.is_empty():
        citing = _unlinked_citations(reader, subject)
    return _once_per_citing_work(reader, conform(citing, _CITING_ROW))


def reference_list(
    reader: SnapshotReader, subject: Subject, limit: int | None = None, with_unmatched: bool = False
) -> Answer:
    """`refs_out`, for an ID that is already resolved."""
    edges = cited_by_known(reader, subject)
    described = releases.with_details(reader, edges[:limit], CITED)
    if not with_unmatched:
        return Answer(subject, edges.height, edges.height, described.to_dicts())
    unmatched = list(_unmatched_rows(reader, citing_sides(reader, subject)))
    blank = dict.fromkeys([*described.columns, *_REFERENCE_TEXT])
    rows = sorted(
        (blank | row for row in described.to_dicts() + unmatched),
        key=lambda row: (_source(row), row["ref_index"] is None, row["ref_index"]),
    )
    return Answer(subject, edges.height, edges.height + len(unmatched), rows[:limit])


def citing_sides(reader: SnapshotReader, subject: Subject) -> Sequence[str]:
    """The releases whose references to list. If the named release has none, use all the releases of its work."""
    if not subject.in_catalog or edges_from(reader, subject.sources).height:
        return subject.sources
    whole_work = releases.of_works(reader, subject.targets)["ident"].to_list()
    if len(whole_work) <= len(subject.sources) or any(_unmatched_rows(reader, subject.sources)):
        return subject.sources
    return whole_work


def _edges_to(reader: SnapshotReader, targets: Sequence[str]) -> pl.DataFrame:
    edges = reader.rows(CITED_BY, CITATION, col("cited"), targets)
    return edges.with_columns(target_work_ident=pl.when(~col("alias"), col("target_release_ident") != "").then("cited"))


def edges_from(reader: SnapshotReader, sources: Sequence[str] | pl.Series) -> pl.DataFrame:
    return reader.rows(EDGES, EDGE, EDGE_SOURCE, sources)


def _unlinked_citations(reader: SnapshotReader, subject: Subject) -> pl.DataFrame:
    """The references to a cited-only work, or those that name a DOI which the catalog lacks."""
    if subject.is_cited_only:
        found = reader.rows(CITED_ONLY_EDGES, CITED_ONLY_EDGE, col("cited_only_work"), subject.targets)
        return found.with_columns(match_status=pl.lit("unmatched"), target_in_catalog=False)
    if not (doi := subject.missing_doi):
        return NAMING.to_frame()
    if reader.parts(MISSING_DOIS):
        found = reader.rows(MISSING_DOIS, NAMING, col("target_doi"), [doi])
    else:
        from refcat.query.format_1 import scan_for_doi  # late, since it loads much of a build's code

        found = scan_for_doi(reader, doi)
    return found.with_columns(target_in_catalog=False)


def _once_per_citing_work(reader: SnapshotReader, citing: pl.DataFrame, *within: str) -> pl.DataFrame:
    """Deduplicate by citing work. Prefer the row of the release that the work is named after, then the newest."""
    if reader.snapshot.format_version == 1:
        works = releases.releases(reader, citing["source_release_ident"])
        work = col("source_release_ident").replace_strict(
            works["ident"], works["work"], default=None, return_dtype=TEXT
        )
        citing = citing.with_columns(source_work_ident=pl.coalesce("source_work_ident", work))
    newest_first = (col("source_year").neg(), EDGE_SOURCE)
    names_work = col("source_release_ident").eq_missing(col("source_work_ident"))
    best_first = citing.lazy().sort(~names_work, *newest_first, "ref_index", "match_provenance", nulls_last=True)
    kept = best_first.filter(pl.struct(CITING_WORK, *within).is_first_distinct())
    return kept.sort(newest_first, nulls_last=True).collect(engine="in-memory")


def _unmatched_rows(reader: SnapshotReader, sources: Sequence[str]) -> Iterator[dict[str, Any]]:
    quoted = [orjson.dumps(source).decode() for source in sources]
    for part in _parts_with(reader, sources):
        for lines in reader.lines(part, quoted):
            rows = map(orjson.loads, lines)
            yield from (row for row in rows if _source(row) in sources and row["match_status"] == "unmatched")


def _parts_with(reader: SnapshotReader, sources: Sequence[str]) -> list[PublishedPart]:
    """The files of biblioref/ that have these sources' rows, found through lists/ or, in format 1, by bucket."""
    parts, numbers = reader.parts(BIBLIOREF), reader.rows(LISTS, LIST_PART, col("source"), sources)["part"]
    if reader.parts(LISTS) and not numbers.has_nulls():
        return [parts[number] for number in numbers.unique().sort()]
    buckets = buckets_of(sources)
    return [part for part in parts if any(part.start <= bucket < part.stop for bucket in buckets)]


def _source(row: dict[str, Any]) -> str:
    return row.get("source_release_ident") or row["source_wikipedia_article"]


def _is_citing(reader: SnapshotReader, subject: Subject) -> bool:
    sources = subject.sources
    return subject.in_catalog or edges_from(reader, sources).height > 0 or any(_unmatched_rows(reader, sources))


def _is_cited(reader: SnapshotReader, subject: Subject) -> bool:
    return _edges_to(reader, subject.targets).height > 0 or _unlinked_citations(reader, subject).height > 0
