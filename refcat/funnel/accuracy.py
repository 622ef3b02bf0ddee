"""Estimates precision and recall on the user's own data, by hiding the DOIs of references that have one."""

import functools
from collections.abc import Iterable, Sequence

import polars as pl

from refcat.engine.runner import Runner
from refcat.funnel.matcher import Matcher
from refcat.normalize.mentions import MENTION
from refcat.normalize.references import PIECE
from refcat.storage import Output, Part, Product

col = pl.col


def estimate_accuracy(
    run: Runner,
    references: Product,
    catalog: Product,
    index: Product,
    evaluation_sample: int,
    keys: Sequence[str],
    max_candidates: int,
) -> Product:
    chunks = zip(references["pieces"], references["mentions"], strict=True)
    drawn = run.map(_draw_sample, [(*chunk, evaluation_sample) for chunk in chunks])
    matcher = Matcher(Product(catalog.parts), Product(index.parts), keys, max_candidates)
    return Product.gather([drawn, run.one(_match_sample, drawn["drawn"], matcher, evaluation_sample)])


def _draw_sample(out: Output, pieces: Part, mentions: Part, size: int) -> None:
    out.write("drawn", draw(pieces, mentions, size))


def _match_sample(out: Output, drawn: list[Part], matcher: Matcher, size: int) -> None:
    cases = hide_and_match(lowest_lots((part.read() for part in drawn), size), matcher)
    out.counts.update(sample=cases.height, **cases.select(col("wanted", "right", "wrong").sum()).row(0, named=True))
    out.write("cases", cases)


def draw(pieces: Part, mentions: Part, size: int) -> pl.DataFrame:
    """The pieces that have one DOI and say more, each with a `lot` that depends on nothing but the piece itself."""
    described = pieces.scan().select("piece")
    dois = (
        mentions.scan()
        .filter(col("scheme") == "doi")
        .join(described, on="piece", how="semi")
        .sort("piece", "place", "reading")
    )
    one = (
        dois.group_by("piece")
        .agg(readings="value", places=col("place").max())
        .filter(col("places") <= 1)
        .drop("places")
    )
    says_more = (col("raw").str.len_bytes() >= 20) | col("title").is_not_null() | col("container").is_not_null()
    drawn = pieces.scan().filter(says_more).join(one, on="piece")
    lot = pl.struct(*PIECE.names()[1:], col("readings").list.first()).hash()
    return drawn.with_columns(lot=lot).collect().unique("lot").bottom_k(size, by="lot")


def lowest_lots(draws: Iterable[pl.DataFrame], size: int) -> pl.DataFrame:
    return functools.reduce(lambda kept, more: pl.concat([kept, more]).unique("lot").bottom_k(size, by="lot"), draws)


def hide_and_match(sample: pl.DataFrame, matcher: Matcher) -> pl.DataFrame:
    """For each piece: whether a link is `wanted`, and whether the one made without its DOI is `right` or `wrong`."""
    sample = sample.sort("lot").drop("piece").with_row_index("piece")
    hidden = sample.select("piece", value="readings", reading=pl.int_ranges(col("readings").list.len())).explode(
        "value", "reading"
    )
    hidden = hidden.with_columns(scheme=pl.lit("doi"), place=0, unsure=False).select(MENTION.names()).cast(MENTION)
    truth = matcher.named(hidden, "doi").group_by("piece").agg(works="work", idents="ident")
    made = matcher.match(sample.select(PIECE.names()), hidden.clear()).decisions.select(
        "piece", "ident", "work", "reason"
    )
    cases = sample.join(truth, on="piece", how="left").join(made, on="piece", how="left")
    right = col("works").list.contains(col("work")).fill_null(False) & col("work").is_not_null()
    return cases.with_columns(wanted=col("works").is_not_null(), right=right, wrong=col("work").is_not_null() & ~right)
