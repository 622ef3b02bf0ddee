"""Combines the decisions on a chunk's papers, books and web pages into an outcome for each reference."""

import polars as pl

from refcat.normalize.schemes import MENTIONED_SCHEMES, SCHEMES

col = pl.col

# The steps that can link a reference, from the most reliable.
_SECOND_HAND = [name for name, scheme in SCHEMES.items() if scheme.is_second_hand]
_FIRST_HAND = [name for name in MENTIONED_SCHEMES if name not in _SECOND_HAND]
STEPS = ("override", *_FIRST_HAND, "fuzzy", "book", *_SECOND_HAND, "web")
STEP_RANK = col("step").cast(pl.Enum(STEPS)).to_physical().fill_null(len(STEPS))
IS_LINK = col("step").is_not_null()

_VERDICT = {"match_status": "status", "match_reason": "reason", "match_conflict": "conflict"}


def outcomes(owners: pl.DataFrame, papers: pl.DataFrame, books: pl.DataFrame, pages: pl.DataFrame) -> pl.DataFrame:
    """For each `ref`, a row per link, or else one that says why there is none. A `ref` with no candidate has none."""
    links = _links(papers, books).join(owners, on="piece").drop("piece")
    refusals = _refusals(owners, papers, books).join(links, on="ref", how="anti")
    to_pages = pages.with_columns(step=pl.lit("web"), match_status=pl.lit("exact"), match_reason=pl.lit("url"))
    rows = [
        links,
        to_pages.join(refusals.drop("match_reason"), on="ref", how="left"),
        refusals.join(pages, on="ref", how="anti"),
    ]
    return pl.concat(rows, how="diagonal_relaxed")


def _links(papers: pl.DataFrame, books: pl.DataFrame) -> pl.DataFrame:
    """A book that is a release too is one link with both targets."""
    release = {"target_release_ident": "ident", "target_work_ident": "work", "target_year": "year"}
    to_papers = papers.drop_nulls("ident").select("piece", "step", **_VERDICT, **release)
    to_books = books.drop_nulls("ident").rename({"work": "target_openlibrary_work"})
    also_book = to_books.group_by("piece").agg(col("target_openlibrary_work").min())
    earlier = papers.select("piece", earlier="conflict").drop_nulls()
    only_books = to_books.join(to_papers, on="piece", how="anti").join(earlier, on="piece", how="left")
    only_books = only_books.with_columns(
        col("step").replace("fuzzy", "book"), conflict=pl.coalesce("earlier", "conflict")
    )
    rows = [
        to_papers.join(also_book, on="piece", how="left"),
        only_books.select("piece", "step", "target_openlibrary_work", **_VERDICT),
    ]
    return pl.concat(rows, how="diagonal_relaxed")


def _refusals(owners: pl.DataFrame, papers: pl.DataFrame, books: pl.DataFrame) -> pl.DataFrame:
    """The reason of a reference's first piece, from papers before books."""
    refused = pl.concat([papers, books]).filter(col("ident").is_null()).select("piece", "reason", "conflict", "is_tied")
    refused = refused.with_columns(is_tied=col("piece").is_in(col("piece").filter(col("is_tied")).implode()))
    owned = refused.unique("piece", keep="first").join(owners, on="piece").sort("piece")
    return owned.filter(col("ref").is_first_distinct()).select(
        "ref", "is_tied", match_reason="reason", match_conflict="conflict"
    )
