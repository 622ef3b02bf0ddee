"""Finds the unmatched references that repeat another reference of the same citing work.

Rows have a `source`, and an `identity` that is equal for rows that cite one thing. A repeat takes the identity of
the row that it repeats: a linked one if there is any, and otherwise the one from the better source.
"""

import polars as pl

from refcat.graph.standing import STANDING
from refcat.normalize import text
from refcat.normalize.numbers import first_number
from refcat.normalize.tokens import IS_CONTENT, tokenize

col = pl.col

_CSL = pl.Struct(
    {
        **dict.fromkeys(("title", "volume", "page", "DOI", "PMID"), pl.String),
        "author": pl.List(pl.Struct({"name": pl.String})),
        "issued": pl.Struct({"date-parts": pl.List(pl.List(pl.Int32))}),
    }
)
_CITED = pl.Struct({"target_unstructured": pl.String, "target_csl": _CSL})
_UNMATCHED = col("step").is_null()
_MIN_TITLE_LETTERS = 15


def join_repeats(rows: pl.DataFrame) -> pl.DataFrame:
    """`rows` have `row`, their position."""
    rank = col("provenance_rank")
    if not rows["provenance_rank"].max():
        return rows
    several_lists = rows.filter(rank.min().over("source_key") != rank.max().over("source_key"))
    if several_lists.is_empty():
        return rows
    listed = several_lists.select(
        "row",
        STANDING,
        "provenance_rank",
        "match_provenance",
        "step",
        "cited",
        "ref_index",
        "ref_key",
        source="source_key",
    )
    is_crossref = col("match_provenance").str.contains("crossref", literal=True)
    repeats = _sharing(listed, col("cited").hash())
    left = _not_yet_paired(listed, repeats)
    repeats = pl.concat(
        [
            repeats,
            _sharing(
                left, pl.when(is_crossref & col("ref_key").is_not_null()).then(pl.struct("ref_key", "ref_index").hash())
            ),
        ]
    )
    left = _with_fields(_not_yet_paired(listed, repeats))
    repeats = pl.concat(
        [repeats, *(_sharing(left, col(name)) for name in ("doi", "pmid", "place", "text")), _by_title(left)]
    )
    repeats = repeats.unique("row", keep="first", maintain_order=True)
    identity = rows["identity"]
    for _ in range(listed["provenance_rank"].n_unique()):  # a repeat may repeat a repeat
        identity = identity.clone().scatter(repeats["row"], identity.gather(repeats["original"]))
    return rows.with_columns(identity)


def _not_yet_paired(listed: pl.DataFrame, repeats: pl.DataFrame) -> pl.DataFrame:
    """The rows of the works that still have an unmatched reference which one of their lists seems to lack."""
    left = listed.join(repeats, on="row", how="anti")
    open_ends = left.filter(_UNMATCHED).join(repeats, left_on="row", right_on="original", how="anti")
    return left.join(open_ends, on="source", how="semi")


def _sharing(rows: pl.DataFrame, signature: pl.Expr) -> pl.DataFrame:
    """Rows of different lists with one signature. The second such row of a list goes with the other's second."""
    signed = rows.with_columns(signature=signature).drop_nulls("signature").sort("standing")
    signed = signed.with_columns(nth=pl.int_range(pl.len()).over("source", "signature", "provenance_rank"))
    paired = signed.select("row", "step", original=col("row").first().over("source", "signature", "nth"))
    return paired.filter(_UNMATCHED, col("row") != col("original")).drop("step")


def _with_fields(rows: pl.DataFrame) -> pl.DataFrame:
    given = rows["cited"].str.json_decode(_CITED).struct.unnest().unnest("target_csl")
    year = col("issued").struct["date-parts"].list.first().list.first()
    place = [first_number(col("volume")), first_number(col("page")), year]
    normal = text.normalize(
        given.select(pl.concat_str("title", "target_unstructured", separator=". ", ignore_nulls=True)).to_series()
    )
    fields = given.select(
        doi=col("DOI").str.to_lowercase(),
        pmid="PMID",
        place=pl.when(place[1] > 1).then(pl.concat_str(place, separator=" ")),
        year=year,
        title=text.normalize(given["title"]),
        normal=normal,
        letters=text.letters(normal),
    )
    return rows.hstack(fields).with_columns(
        text=pl.when(col("letters").str.len_bytes() > 30).then(pl.struct("letters", "year").hash())
    )


def _by_title(rows: pl.DataFrame) -> pl.DataFrame:
    """One list gives the title as a field, and the other has it too, with the year, perhaps inside a string."""
    rows = rows.with_columns(needle=text.letters(rows["title"]))
    openings = _word_pairs(rows, "title").unique("row", keep="first")
    crowd = pl.len().over("source", "words")
    others = _word_pairs(rows, "normal").unique().filter(crowd <= 20)
    facts = rows.select("row", "standing", "provenance_rank", "step", "needle", "letters", "year")
    pairs = openings.join(others, on=["source", "words"], suffix="_b").join(facts, on="row")
    pairs = pairs.join(facts.select(pl.all().name.suffix("_b")), on="row_b").filter(
        col("provenance_rank") != col("provenance_rank_b"),
        col("needle").str.len_bytes() >= _MIN_TITLE_LETTERS,
        pl.when(col("needle_b").is_null())
        .then(col("letters_b").str.contains(col("needle"), literal=True))
        .otherwise(col("needle") == col("needle_b")),
        pl.coalesce(
            col("year") == col("year_b"), col("letters_b").str.contains(col("year").cast(pl.String), literal=True), True
        ),
    )
    a_is_repeat = col("standing") > col("standing_b")
    pairs = pairs.sort("standing", "standing_b").select(
        row=pl.when(a_is_repeat).then("row").otherwise("row_b"),
        original=pl.when(a_is_repeat).then("row_b").otherwise("row"),
        step=pl.when(a_is_repeat).then("step").otherwise("step_b"),
    )
    return pairs.filter(_UNMATCHED).drop("step")


def _word_pairs(rows: pl.DataFrame, column: str) -> pl.DataFrame:
    words = tokenize(rows[column]).filter(IS_CONTENT)
    pairs = words.select("row", words=col("word").hash() + col("word").shift(-1)).filter(
        col("row") == col("row").shift(-1)
    )
    return rows.select("row", "source")[pairs["row"]].with_columns(pairs["words"])
