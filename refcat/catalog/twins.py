"""Finds twins: duplicate releases that no source declares to be one work."""

from collections.abc import Sequence

import polars as pl

from refcat.catalog import conditions as c
from refcat.catalog.addresses import by_address, filled_partitions
from refcat.catalog.conflicts import PAIR
from refcat.catalog.rules import LIKELY_PREPRINT, PREPRINTS, TWIN, TWINS
from refcat.catalog.shared_keys import paired_with_first
from refcat.catalog.ties import write_ties
from refcat.engine.keys import BY_HASH
from refcat.engine.runner import Runner
from refcat.engine.storage import Output, Part, Partition, Product, Table
from refcat.schema import KEY, TEXT
from refcat.verify.rule import LINKING

col = pl.col

MAX_SHARERS = 20  # a key that more releases have is ignored, since comparing all pairs is quadratic
KEY_COLUMNS = (
    *("type", "stage", "year", "letters", "head_letters", "is_generic", "is_placeholder", "surnames"),
    *("volume", "issue", "page"),
)

_OPENING_LETTERS = 24
_SURENESS = [name for name, rule in TWINS.rules.items() if rule.status in LINKING]  # surest first

ALIKE = by_address("alike", other=KEY, ident=TEXT, sureness=pl.Int32())
_NEIGHBOURHOODS = Table.transient("neighbourhoods", pl.Schema({"key": KEY, "address": KEY, "ident": TEXT}), key=BY_HASH)


def twin_keys(releases: pl.DataFrame) -> pl.DataFrame:
    """Blocking keys. Each tolerates another kind of difference: in the title's end, names, year or spelling."""
    releases = releases.filter(c.is_text(col), col("letters").is_not_null(), ~col("is_placeholder"))
    letters, head = (pl.when(~col("is_generic")).then(name) for name in ("letters", "head_letters"))
    releases = releases.with_columns(
        letters=letters,
        opening=pl.coalesce(head, letters).str.head(_OPENING_LETTERS),
        start=letters.str.replace("^(?:tutorial|panel|keynote|demo|poster)", "").str.head(4),
        surname=col("surnames").list.first(),
        team=col("surnames").list.sort().list.join(" "),
        place=pl.coalesce("page", -col("issue").cast(pl.Int64)),
    )
    keys = (("opening", "surname"), ("letters", "year"), ("surname", "volume", "place"), ("start", "team"))
    return pl.concat(
        releases.drop_nulls(key).select("address", key=pl.struct(key).hash(n)) for n, key in enumerate(keys)
    )


def write_alike(out: Output, facts: pl.DataFrame) -> None:
    """Compare every two releases that share a key: as twins, or as a preprint and its paper."""
    listing = pl.struct("key", "source", "container_letters", "year", "letters", "surnames").hash()
    # A long title that one source lists twice is a duplicate, and no column.
    may_be_column = col("container_letters").is_not_null() & (col("title_words") < c.LONG_TITLE_WORDS)
    recurs = may_be_column & (col("page").is_null().sum().over(listing) > 1)
    # A few rules read the first side alone, so the sides are ordered by ident. Addresses differ from build to build.
    sharers = facts.select("key", "address", "year", "stage", order=col("ident").rank("dense"), recurs=recurs)
    sharers = sharers.with_row_index("row")
    near = sharers.join(sharers, on="key", suffix="_b")
    near = near.filter(col("order") < col("order_b"), ~c.years_differ | c.other_stage)
    near = near.with_columns(recurs=c.either_is("recurs")).sort("recurs").unique(PAIR, keep="first")
    pairs = facts[near["row"]].hstack(facts.select(pl.all().name.suffix("_b"))[near["row_b"]]).hstack([near["recurs"]])
    if (with_preprint := pairs.filter(c.other_stage)).height:
        write_ties(out, PREPRINTS.accepted(with_preprint).with_columns(reason=pl.lit(LIKELY_PREPRINT)))
    sureness = col("rule").cast(pl.Enum(_SURENESS)).to_physical().cast(pl.Int32)
    alike = TWINS.accepted(pairs).with_columns(sureness=sureness)
    ways = [
        alike.select("sureness", key=f"address{a}", other=f"address{b}", ident=f"ident{a}")
        for a, b in (("", "_b"), ("_b", ""))
    ]
    out.write(ALIKE, pl.concat(ways))


def tie_twins(run: Runner, alike: Sequence[Part]) -> Product:
    """Twins must not chain, so two are tied only if they are like the very same others.

    A record without pages that is like two papers in different places thus joins neither, and does not join them.
    This is asked at each level of sureness, so that a doubtful third can't part two that are sure.
    """
    neighbourhoods = run.map(_name_neighbourhoods, [(some,) for some in filled_partitions(run, alike)])
    return run.map(_tie_neighbours, [(some,) for some in filled_partitions(run, neighbourhoods[_NEIGHBOURHOODS])])


def _name_neighbourhoods(out: Output, alike: Partition) -> None:
    """A release's neighbourhood is the set of itself and its twins. The sum of their hashes identifies it."""
    pairs = alike.read().unique(["key", "other"])
    names = [
        pairs.filter(col("sureness") <= level)
        .group_by("ident", address="key")
        .agg(key=col("other").hash().sum() + col("key").first().hash())
        for level in range(len(_SURENESS))
    ]
    out.write(_NEIGHBOURHOODS, pl.concat(names).unique())


def _tie_neighbours(out: Output, neighbourhoods: Partition) -> None:
    write_ties(out, paired_with_first(neighbourhoods.read().sort("ident"), "key").with_columns(reason=pl.lit(TWIN)))
