"""Finds the rows of a citing work that cite the same thing, keeps the best one, and gives each kept row its `_id`."""

import base64
from collections.abc import Sequence

import polars as pl

from refcat.engine.hashes import differs_from_previous, factorize, first_rows, hash_pair, is_repeated, sums_by_number
from refcat.graph.likeness import alike_pairs
from refcat.graph.outcomes import IS_LINK, STEP_RANK
from refcat.graph.tables import FIELD_CODES
from refcat.snapshot.columns import EDGE_TARGET

col = pl.col

_OPENALEX_FIELD = 1 << list(FIELD_CODES.values()).index("openalex")
_IS_FROM_CROSSREF = col("match_provenance").str.contains("crossref", literal=True) & col("ref_key").is_not_null()
_CROSSREF_KEY = pl.when(_IS_FROM_CROSSREF).then(pl.struct("ref_key", "ref_index").hash())

# Ties are broken by a hash of the row, so that the choice does not depend on the order of the input.
_CONTENT = pl.struct(
    pl.when(~IS_LINK).then("cited"),
    *("ref_key", "ref_locator", "source_year", "source_release_stage", "source_work_ident"),
    *("ref_index", "match_status", "match_reason", "match_conflict"),
    *("target_release_ident", "target_openlibrary_work", "target_url", "target_wayback_url"),
)


def _packed(*fields: tuple[pl.Expr, int]) -> pl.Expr:
    packed = pl.lit(0, pl.UInt64)
    for value, bits in fields:
        packed = packed * (1 << bits) + value.cast(pl.UInt64) % (1 << bits)
    return packed


# Of duplicates, the lowest is kept: a link to a release, by the earliest step, from the best source, first in its list.
_DEDUPE_RANK = _packed(
    (col("target_release_ident").is_null(), 1),
    (STEP_RANK, 5),
    (col("provenance_rank"), 8),
    (col("ref_index").fill_null(0).clip(0, (1 << 20) - 1), 20),
    (_CONTENT.hash(), 29),
).alias("rank")


def provenance_rank(present: pl.Series, order: Sequence[str]) -> pl.Expr:
    """Lower is better: first those in `order`, then any other source, and last the lists that were read from a PDF."""
    names = sorted(present.unique(), key=lambda name: ("grobid" in name, (*order, name).index(name), name))
    return col("match_provenance").cast(pl.Enum(names)).to_physical()


def mark_duplicates(rows: pl.DataFrame, provenances: Sequence[str]) -> pl.DataFrame:
    """Add `kept`, which is true for the best row of each group of duplicates. That lists the group's sources in
    `others`, a line each. Also add `row`, `source_key` and `identity`, which is equal for rows that cite one thing.
    """
    rank = provenance_rank(rows["match_provenance"], provenances)
    rows = rows.rechunk().with_row_index("row").with_columns(provenance_rank=rank, source_key=col("source").hash())
    return _keep_best(_join_unmatched_duplicates(rows.with_columns(identity=_identity(rows))))


def _identity(rows: pl.DataFrame) -> pl.Expr:
    """A hash of a link's target, or of an unmatched reference's text and position in its list."""
    # If one reference reached a book as a release too, all links to the book count as links to that release.
    book = "target_openlibrary_work"
    release_of_book = pl.when(col(book).is_not_null()).then(col("target_work_ident").min().over("source", book))
    target = pl.coalesce("target_work_ident", release_of_book, EDGE_TARGET) if rows[book].count() else EDGE_TARGET
    text = hash_pair(col("cited"), hash_pair(col("match_provenance"), col("ref_index").fill_null(0)))
    return pl.when(IS_LINK).then(target.hash()).otherwise(text)


def _join_unmatched_duplicates(rows: pl.DataFrame) -> pl.DataFrame:
    """An unmatched reference that another list has too takes that row's identity, if that row ranks better.

    The cheap tests come first, and settle nearly all.
    """
    if not rows["provenance_rank"].max():
        return rows
    # OpenAlex's references are only its own identifiers, so they can resemble nothing but other such references.
    kinds = (col("fields") != _OPENALEX_FIELD, col("fields") & _OPENALEX_FIELD > 0)
    lists = rows.select("source_key", "provenance_rank", "fields")
    comparable = pl.concat(_with_several_lists(lists.filter(kind)) for kind in kinds)
    if comparable.is_empty():
        return rows
    listed = rows.filter(col("source_key").is_in(comparable.implode())).select(
        "row", _DEDUPE_RANK, "provenance_rank", "step", "cited", source="source_key", crossref_key=_CROSSREF_KEY
    )
    duplicates = _with_equal(listed, col("cited"))
    duplicates = pl.concat([duplicates, _with_equal(_undecided(listed, duplicates), col("crossref_key"))])
    if (left := _undecided(listed, duplicates)).height:
        duplicates = pl.concat([duplicates, _alike(left)])
    identity = rows["identity"]
    for _ in range(listed["provenance_rank"].n_unique()):  # An original may itself be a duplicate.
        identity = identity.clone().scatter(duplicates["row"], identity.gather(duplicates["original"]))
    return rows.with_columns(identity)


def _with_several_lists(rows: pl.DataFrame) -> pl.Series:
    lists = rows.filter(differs_from_previous("source_key", "provenance_rank")).select("source_key", "provenance_rank")
    return lists.unique().filter(col("source_key").is_duplicated())["source_key"]


def _with_equal(rows: pl.DataFrame, value: pl.Expr) -> pl.DataFrame:
    """Pair the rows of different lists that have one value. A list's second such row goes with the other's second."""
    signed = rows.filter(value.is_not_null()).select(
        "row", "step", "rank", "provenance_rank", signature=hash_pair(col("source"), value)
    )
    signed = signed.sort("rank").with_columns(nth=pl.int_range(pl.len()).over("signature", "provenance_rank"))
    paired = signed.select("row", "step", original=col("row").first().over("signature", "nth"))
    return paired.filter(~IS_LINK, col("row") != col("original")).drop("step")


def _undecided(listed: pl.DataFrame, duplicates: pl.DataFrame) -> pl.DataFrame:
    """The rows of the citing works with an unmatched reference that is not yet known to be in another list."""
    left = listed.join(duplicates, on="row", how="anti")
    unpaired = left.filter(~IS_LINK).join(duplicates, left_on="row", right_on="original", how="anti")
    return left.join(unpaired, on="source", how="semi")


def _alike(rows: pl.DataFrame) -> pl.DataFrame:
    ranks = rows.select("row", "step", "rank")
    pairs = alike_pairs(rows).join(ranks, on="row").join(ranks, left_on="row_b", right_on="row", suffix="_b")
    worse = pairs.filter(~IS_LINK, col("rank") > col("rank_b")).sort("rank_b")
    return worse.unique("row", keep="first").select("row", original="row_b")


def _keep_best(rows: pl.DataFrame) -> pl.DataFrame:
    group = hash_pair(rows["source_key"], rows["identity"])
    repeated = is_repeated(group)
    ranked = rows.filter(repeated).select("row", "match_provenance", "target_openlibrary_work", _DEDUPE_RANK)
    rivals = ranked.with_columns(group=group.filter(repeated)).sort("rank")
    rivals = rivals.with_columns(factorize(rivals["group"])[1].alias("group"))
    best = rivals["row"][first_rows(rivals["group"])]
    books = rivals.drop_nulls("target_openlibrary_work").filter(col("group").is_first_distinct())
    return rows.with_columns(
        rows["target_openlibrary_work"].scatter(best[books["group"]], books["target_openlibrary_work"]),
        kept=(~repeated).scatter(best, True),
        others=rows["match_provenance"].clear(rows.height).scatter(best, _provenances(rivals, len(best))),
    )


def _provenances(rivals: pl.DataFrame, groups: int) -> pl.Series:
    """For each group, its provenances, a line each. Few combinations occur, so each is spelled out only once."""
    listed = rivals.select("group", "match_provenance").unique()
    _, combinations = factorize(pl.Series(sums_by_number(listed["group"], listed["match_provenance"].hash(), groups)))
    examples = listed.filter(col("group").is_in(first_rows(combinations))).sort("group", "match_provenance")
    spelled = examples.group_by("group", maintain_order=True).agg(col("match_provenance").str.join("\n"))
    return spelled["match_provenance"][combinations]


def with_ids(rows: pl.DataFrame) -> pl.DataFrame:
    """Add the `_id` as in the published dataset. Where kept rows would share one, the later ones get `-2`, `-3`..."""
    rows = rows.with_columns(_id=_plain_id(rows["source_wikipedia_article"].drop_nulls().unique()))
    kept = rows.select("row", id_key=col("_id").hash()).filter(rows["kept"])
    shared = rows[kept["row"].filter(is_repeated(kept["id_key"]))].sort(_DEDUPE_RANK, "identity")
    later = shared.select("row", "_id", nth=pl.int_range(1, pl.len() + 1).over("_id")).filter(col("nth") > 1)
    numbered = later.select(pl.format("{}-{}", "_id", "nth")).to_series()
    return rows.with_columns(rows["_id"].scatter(later["row"], numbered))


def _plain_id(articles: pl.Series) -> pl.Expr:
    from_release = pl.concat_str("source", col("ref_index").fill_null(0), separator="_")
    if articles.is_empty():
        return from_release
    prefix = col("source_wikipedia_article").replace_strict(
        articles, list(map(_article_prefix, articles)), default=None
    )
    target = pl.coalesce("target_release_ident", "target_openlibrary_work", pl.lit("0"))
    return pl.coalesce(pl.concat_str(prefix, target, separator="_"), from_release)


def _article_prefix(article: str) -> str:
    return "wikipedia_" + base64.b32encode(article.removeprefix("en:").encode()).decode().rstrip("=").lower()
