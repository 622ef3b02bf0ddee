"""Estimates precision and recall on the user's own data, by hiding the DOIs of references that have one."""

import functools
from collections.abc import Iterable, Sequence

import polars as pl

from refcat.catalog.tables import WORKS
from refcat.engine.chunks import by_chunk
from refcat.engine.runner import Runner
from refcat.engine.storage import Output, Part, Product, Table, detached
from refcat.matching.citing import UNUSED
from refcat.matching.clean import MENTIONS, PIECES
from refcat.matching.matcher import Matcher
from refcat.normalize.mentions import MENTION
from refcat.normalize.references import PIECE
from refcat.normalize.text import GAPS_AS_PUNCTUATION
from refcat.schema import KEY, TEXTS

col = pl.col

SHOWN_CASES = 50
PIECE_TEXT = pl.coalesce(
    "raw", pl.concat_str("authors", "title", "container", "year", "volume", "page", separator=" ", ignore_nulls=True)
)
_DRAWN = Table("drawn", pl.Schema({**PIECE, "readings": TEXTS, "lot": KEY}))


def estimate_accuracy(
    run: Runner,
    references: Product,
    citing: Product,
    catalog: Product,
    index: Product,
    evaluation_sample: int,
    keys: Sequence[str],
    max_candidates: int,
) -> Product:
    chunks = by_chunk(references[PIECES], references[MENTIONS], citing[UNUSED])
    drawn = run.map(_draw_sample, [(*chunk, evaluation_sample) for chunk in chunks])
    matcher = Matcher(Product(catalog.parts), Product(index.parts), keys, max_candidates)
    return Product.gather([drawn, run.one(_match_sample, drawn[_DRAWN], matcher, catalog[WORKS], evaluation_sample)])


def _draw_sample(out: Output, pieces: Part, mentions: Part, unused: Part, size: int) -> None:
    out.write(_DRAWN, draw(pieces, mentions, unused, size=size))


def _match_sample(out: Output, drawn: list[Part], matcher: Matcher, works: list[Part], size: int) -> None:
    cases = hide_and_match(lowest_lots((part.read() for part in drawn), size), matcher, works)
    is_missed = col("wanted") & col("work").is_null()
    totals = cases.select(
        col("wanted", "right", "wrong").sum(),
        missed=is_missed.sum(),
        wrong_unwanted=(col("wrong") & ~col("wanted")).sum(),
        unjudged=col("unjudged").count(),
    )
    out.counts.update(sample=cases.height, **totals.row(0, named=True))
    wrong = cases.filter("wrong").head(SHOWN_CASES)
    out.notes["wrong_cases"] = wrong.select(
        "linked_doi",
        "linked_text",
        "reason",
        reference=_readable(PIECE_TEXT),
        doi=col("readings").list.first(),
        linked="ident",
    ).to_dicts()


def draw(pieces: Part, mentions: Part, unused: Part, *, size: int) -> pl.DataFrame:
    """The pieces that have one DOI and say more, each with a random `lot` that depends only on the piece."""
    described = pieces.scan().select("piece").join(unused.scan(), on="piece", how="anti")
    dois = (
        mentions.scan()
        .filter(col("scheme") == "doi")
        .join(described, on="piece", how="semi")
        .sort("piece", "position", "reading")
    )
    one = (
        dois.group_by("piece")
        .agg(readings="value", places=col("position").max())
        .filter(col("places") <= 1)
        .drop("places")
    )
    says_more = (col("raw").str.len_bytes() >= 20) | col("title").is_not_null() | col("container").is_not_null()
    drawn = pieces.scan().drop("revision").filter(says_more).join(one, on="piece")
    lot = pl.struct(*PIECE.names()[1:], col("readings").list.first()).hash()
    return drawn.with_columns(lot=lot).collect().unique("lot").bottom_k(size, by="lot")


def lowest_lots(draws: Iterable[pl.DataFrame], size: int) -> pl.DataFrame:
    return functools.reduce(lambda *both: detached(pl.concat(both).unique("lot").bottom_k(size, by="lot")), draws)


def hide_and_match(sample: pl.DataFrame, matcher: Matcher, works: Sequence[Part]) -> pl.DataFrame:
    """For each piece: whether a link is `wanted`, and whether the one made without its DOI is `right` or `wrong`.

    A link is right if it is to any release of the DOI's work. One that is neither has the cause as `unjudged`.
    """
    sample = sample.sort("lot").drop("piece").with_row_index("piece")
    hidden = sample.select("piece", value="readings", reading=pl.int_ranges(col("readings").list.len())).explode(
        "value", "reading"
    )
    hidden = hidden.with_columns(scheme=pl.lit("doi"), position=0, unsure=False).select(MENTION.names()).cast(MENTION)
    truth = matcher.named(hidden, "doi").group_by("piece").agg(works="work", idents="ident")
    made = matcher.match(sample.select(PIECE.names()), hidden.clear()).decisions.select(
        "piece", "ident", "work", "reason"
    )
    cases = sample.join(truth, on="piece", how="left").join(made, on="piece", how="left")
    cases = cases.join(_describe(made["ident"], works), on="ident", how="left").with_columns(unjudged=_why_unjudged())
    right = col("works").list.contains(col("work")).fill_null(False) & col("work").is_not_null()
    wrong = col("work").is_not_null() & ~right & col("unjudged").is_null()
    return cases.with_columns(wanted=col("works").is_not_null(), right=right, wrong=wrong).sort("piece")


def _describe(idents: pl.Series, works: Sequence[Part]) -> pl.DataFrame:
    shown = ("first_author", "title", "container", "year")
    found = WORKS.read_rows(works, idents, "ident", "doi", "work_doi", *shown)
    text = pl.concat_str(shown, separator=". ", ignore_nulls=True)
    return found.select("ident", linked_doi=pl.coalesce("doi", "work_doi"), linked_text=text)


def _why_unjudged() -> pl.Expr:
    """A DOI that the catalog lacks speaks against a link only if it is whole, and the linked work has another."""
    hidden, linked = (doi.str.replace_all("[^a-z0-9]", "") for doi in (col("readings").list.first(), col("linked_doi")))
    is_cut = hidden.str.starts_with(linked) | linked.str.starts_with(hidden)  # or has a word glued to its end
    cause = pl.when(col("linked_doi").is_null()).then(pl.lit("nodoi")).when(is_cut).then(pl.lit("garbled"))
    return pl.when(col("works").is_null(), col("work").is_not_null()).then(cause)


def _readable(normal: pl.Expr) -> pl.Expr:
    return normal.str.replace_many(GAPS_AS_PUNCTUATION).str.strip_chars(". ")
