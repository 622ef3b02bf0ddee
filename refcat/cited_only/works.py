"""The steps from the graph's unmatched rows to cited-only works and their edges, partition by partition."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from refcat.cited_only.descriptions import DESCRIPTION, describe
from refcat.cited_only.leaders import BLOCK_MEMBER, PROPOSAL, block_members, choose_leaders, propose_leaders
from refcat.cited_only.typical import as_shown, spelling_of
from refcat.engine.keys import BY_HASH, by_hash, by_text
from refcat.engine.packing import Packing
from refcat.engine.runner import Runner
from refcat.engine.shuffle import copartition, partition
from refcat.engine.storage import Output, Part, Partition, Product, Table
from refcat.graph.biblioref import BIBLIOREF, read_unmatched
from refcat.graph.cited import as_references
from refcat.graph.missing import NOT_FOUND, WAS_LINKED
from refcat.graph.tables import NAMINGS, TIES
from refcat.normalize.pieces import split_references
from refcat.schema import FLAG, KEY, NUMBER, TEXT
from refcat.snapshot import layout
from refcat.snapshot.columns import CITING_WORK, EDGE_SOURCE
from refcat.snapshot.index_rows import CITED_ONLY_EDGE, CITED_ONLY_PREFIX, CITED_ONLY_WORK
from refcat.snapshot.parquet import write_parquet

col = pl.col

_WORK = "cited_only_work"
WORKS = Table(layout.CITED_ONLY, CITED_ONLY_WORK, key=by_text(_WORK))
EDGES = Table(layout.CITED_ONLY_EDGES, CITED_ONLY_EDGE, key=by_text(_WORK))

_CITING = {name: dtype for name, dtype in CITED_ONLY_EDGE.items() if name != _WORK}
# `in_catalog` counts references that are no citations of a cited-only work, but a sign that the catalog has the work.
_COUNTS = {"references": pl.UInt32(), "in_catalog": pl.UInt32()}
_SUMMARY = {
    "key": KEY,
    **_COUNTS,
    "doi": TEXT,
    "identifier": TEXT,
    "year": NUMBER,
    "has_title": FLAG,
    "has_author": FLAG,
    "spelling": TEXT,
}

# The `key` is that of a description. _SPELLINGS has a row for each way in which the references of one file spell it.
_SPELLINGS = Table.transient(
    "spellings", pl.Schema({"key": KEY, **_COUNTS, **DESCRIPTION, "spelling": TEXT}), Packing.QUICK, BY_HASH
)
_DESCRIPTIONS = Table.transient("descriptions", pl.Schema(_SUMMARY), Packing.QUICK, BY_HASH)
_CITATIONS = Table.transient("citations", pl.Schema({"key": KEY, **_CITING}), key=BY_HASH)
_BLOCKS = Table.transient("blocks", BLOCK_MEMBER, key=BY_HASH)
_PROPOSALS = Table.transient("proposals", PROPOSAL, key=BY_HASH)
_LEADERS = Table.transient("leaders", pl.Schema({"key": KEY, "leader": KEY}), key=BY_HASH)
_FOLLOWERS = Table.transient("followers", _LEADERS.schema, key=by_hash("leader"))
_MEMBERS = Table.transient("members", pl.Schema({_WORK: TEXT, **_SUMMARY}), Packing.QUICK, WORKS.key)
_UNSORTED_EDGES = Table.transient("unsorted-edges", CITED_ONLY_EDGE, key=WORKS.key)

_DOI_MAJORITY = 2 / 3
_SMALL_GROUP = 10  # references


def export_cited_only(run: Runner, graph: Product) -> Product:
    read = run.map(_describe_references, list(zip(graph[BIBLIOREF], graph[NAMINGS], graph[TIES], strict=True)))
    distinct = run.map(_list_blocks, [(some,) for some in partition(run, read[_SPELLINGS], growth=1.5)])
    compared = run.map(_compare_blocks, [(some,) for some in partition(run, distinct[_BLOCKS], growth=1.5)])
    roots = _find_roots(
        run, run.map(_choose_leaders, [(some,) for some in partition(run, compared[_PROPOSALS], growth=2)])
    )
    named = run.map(_name_works, copartition(run, distinct[_DESCRIPTIONS], read[_CITATIONS], roots))
    return run.map(_write_works, copartition(run, named[_MEMBERS], named[_UNSORTED_EDGES], growth=1.5))


def _describe_references(out: Output, biblioref: Part, missing_dois: Part, ties: Part) -> None:
    rows = read_unmatched(biblioref, *_CITING, "_id", "match_conflict")
    # An identifier that the catalog has was rejected as the wrong one, so it says nothing of the cited work.
    rejected = ~col("match_conflict").str.contains(NOT_FOUND).fill_null(True)
    rows = rows.with_columns(rejected=rejected, in_catalog=col("_id").is_in(ties.read()["_id"].implode()))
    rows = rows.with_columns(ref=pl.struct("cited", "rejected").hash())
    distinct = rows.group_by("ref").agg(
        col("cited", "rejected").first(), references=(~col("in_catalog")).sum(), in_catalog=col("in_catalog").sum()
    )
    references = as_references(distinct["cited"]).with_columns(distinct["ref"])
    # A reference that was linked in spite of an unknown DOI shows that the catalog has that work under another.
    linked = missing_dois.scan().filter(WAS_LINKED).group_by(doi="target_doi").len("in_catalog").collect()
    linked = linked.with_columns(ref=col("doi").hash(), rejected=False, references=pl.lit(0, pl.UInt32))
    pieces = split_references(pl.concat([references, linked.select("ref", "doi")], how="diagonal"))
    counts = pl.concat(some.select("ref", "rejected", *_COUNTS) for some in (distinct, linked))
    counts = pieces.select("ref").join(counts, on="ref", maintain_order="left")
    described = describe(pieces, ~counts["rejected"]).with_columns(spelling_of(pieces), *counts).drop_nulls("key")
    out.write(_SPELLINGS, described.select(_SPELLINGS.schema.names()))
    citations = rows.filter(~col("in_catalog")).select("ref", *_CITING).join(described.select("ref", "key"), on="ref")
    out.write(_CITATIONS, citations.drop("ref"))


def _list_blocks(out: Output, spellings: Partition) -> None:
    """Each description keeps its commonest spelling."""
    rows = spellings.read()
    counts = rows.select("key", *_COUNTS, spelling=col("spelling").hash()).with_row_index("row")
    summed = counts.group_by("key", "spelling").agg(col(*_COUNTS).sum(), col("row").first())
    best = summed.sort("references", "spelling").group_by("key").agg(col(*_COUNTS).sum(), col("row").last())
    described = rows[best["row"]].with_columns(best.select(*_COUNTS))
    flagged = described.with_columns(has_title=col("title").is_not_null(), has_author=col("name").is_not_null())
    out.write(_DESCRIPTIONS, flagged.select(*_SUMMARY), spellings)
    out.write(_BLOCKS, block_members(described))


def _compare_blocks(out: Output, blocks: Partition) -> None:
    out.write(_PROPOSALS, propose_leaders(blocks.read(*BLOCK_MEMBER)))


def _choose_leaders(out: Output, proposals: Partition) -> None:
    _write_leaders(out, choose_leaders(proposals.read(*PROPOSAL)))


def _find_roots(run: Runner, links: Product) -> Sequence[Part]:
    """Replace each leader by its own leader, until all are the roots of their trees. That halves the depth each time.

    Connected components would name each group by its lowest key, which puts all large groups in the first partition.
    """
    while True:
        links = run.map(_follow_leaders, copartition(run, links[_FOLLOWERS], links[_LEADERS], growth=2))
        if not links.counts["moved"]:
            return links[_LEADERS]


def _follow_leaders(out: Output, followers: Partition, leaders: Partition) -> None:
    above = leaders.read("key", "leader").select(leader="key", above="leader")
    joined = followers.read("key", "leader").join(above, on="leader", how="left")
    out.counts["moved"] = joined["above"].count()
    _write_leaders(out, joined.select("key", leader=pl.coalesce("above", "leader")))


def _write_leaders(out: Output, links: pl.DataFrame) -> None:
    out.write(_LEADERS, links)
    out.write(_FOLLOWERS, links)


def _name_works(out: Output, descriptions: Partition, citations: Partition, roots: Partition) -> None:
    members = descriptions.read(*_SUMMARY).join(roots.read("key", "leader"), on="key", how="left")
    digits = members.select(pl.coalesce("leader", "key")).to_series().to_numpy().astype(">u8").tobytes().hex()
    names = pl.Series(_WORK, np.frombuffer(digits.encode(), "S16"), pl.Binary).cast(TEXT)
    members = members.with_columns((CITED_ONLY_PREFIX + names).alias(_WORK)).drop("leader")
    out.write(_MEMBERS, members)
    out.write(_UNSORTED_EDGES, citations.read("key", *_CITING).join(members.select("key", _WORK), on="key").drop("key"))


def _write_works(out: Output, members: Partition, edges: Partition) -> None:
    rows = members.read().with_columns(group=col(_WORK).hash())
    # A bare identifier would not have been linked anyway, so it has no say in whether the catalog has the work.
    described = (col("references") * (col("has_title") | col("has_author"))).sum()
    groups = (
        rows.select("group", "key", "has_title", "has_author", *_COUNTS)
        .with_row_index("row")
        .sort(col("references") > 0, "has_title", "has_author", "references", "key")
        .group_by("group")
        .agg(col("row").last(), col(*_COUNTS).sum(), described=described)
        .filter(col("references") > 0, (col("in_catalog") == 0) | (col("in_catalog") < col("described")))
    )
    links = edges.read().with_columns(group=col(_WORK).hash(), citing=EDGE_SOURCE.hash())
    links = links.join(groups, on="group", how="semi").sort(
        "bucket", "group", "citing", "ref_index", "source_year", nulls_last=True
    )
    links = links.filter(pl.struct("group", "citing").is_first_distinct())
    citations = links.select("group", CITING_WORK.hash()).unique().group_by("group").len("citations")
    works = rows[groups["row"]].drop("doi").join(citations, on="group").join(_agreed_dois(rows), on="group", how="left")
    write_parquet(out, WORKS, as_shown(works.sort("bucket", "group")).select(*CITED_ONLY_WORK, "bucket"), members)
    write_parquet(out, EDGES, links.select(*CITED_ONLY_EDGE, "bucket"), members)
    out.counts.update(works=works.height, edges=links.height)


def _agreed_dois(members: pl.DataFrame) -> pl.DataFrame:
    """One reference among many is no agreement: a book is often cited with the DOI of a review of it."""
    members = members.select("group", "doi", "references", total=col("references").sum().over("group"))
    given = members.drop_nulls("doi").group_by("group", "doi", "total").agg(col("references").sum())
    is_majority = col("references") > _DOI_MAJORITY * col("references").sum().over("group")
    return given.filter(is_majority, (col("references") > 1) | (col("total") <= _SMALL_GROUP)).select("group", "doi")
