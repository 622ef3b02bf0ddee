"""From judged pairs to one decision for each piece of a reference: its links, or why it has none."""

import polars as pl

from refcat.normalize.mentions import SCHEMES
from refcat.schema import NUMBER, TEXT, conform
from refcat.verify.choose import REFUSED, TIED, WINNER, WORSE, choose
from refcat.verify.conditions import book, cites_chapter, first_author, fitting_title, located, some_author
from refcat.verify.evidence import col, record
from refcat.verify.judge import LINKS, REASON, STATUS, judge, pair_up
from refcat.verify.rule import DIFFERENT, Scope
from refcat.verify.rules import RULES

DECISION = pl.Schema(
    {
        "piece": pl.UInt32(),
        "ident": TEXT,  # null if nothing is linked
        "work": TEXT,
        "year": NUMBER,  # null for a book, whose editions have many
        "status": TEXT,
        "reason": TEXT,
        "step": TEXT,
        "conflict": TEXT,
        "settled": pl.Boolean(),  # whether it is spared the fuzzy step
        # Only for a book, which Open Library may have too.
        "book_title": TEXT,
        "book_authors": TEXT,
        "book_isbns": pl.List(TEXT),
    }
)

_IDENTIFIED = pl.Schema({**DECISION, "named": TEXT})
_REASONS = [(rule.reason, rule.scope) for rule in RULES]
_PLAIN_RULES = {
    scheme: _REASONS.index(("targetid" if scheme == "target" else scheme, Scope.IDENTIFIED)) for scheme in SCHEMES
}

_NEAR_FIT = 7  # a candidate that fits worse shared a key by chance, and is no reason for anything
_IS_ISBN = col("scheme") == "isbn"
_DESCRIBED = pl.any_horizontal(col("raw", "title", "authors").is_not_null()) | col("page").is_not_null()
# Nothing in the reference confirms its identifier, or it may be to a chapter of the book that it names.
_DOUBTED = _DESCRIBED & (book & cites_chapter | ~fitting_title & (_IS_ISBN | ~some_author & ~located))
_BOOK = {
    f"book_{name}": pl.when(record("type") == "book").then(record(field))
    for name, field in (("title", "title"), ("authors", "names"), ("isbns", "isbns"))
}
_LINK = {
    "ident": record("ident"),
    "work": record("work"),
    "year": pl.when(~book).then(record("year")),
    "status": STATUS,
    "reason": REASON,
    **_BOOK,
}


def sort_out_bare(pairs: pl.DataFrame, pieces: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The pairs that need judging, and the links of the rest: lone identifiers, which nothing can speak against."""
    is_bare = (
        col("is_ordinary") & ~col("unsure") & col("piece").is_unique() & ~col("piece").is_in(pieces["piece"].implode())
    )
    bare = pairs.select(is_bare).to_series()
    rule = col("scheme").replace_strict(_PLAIN_RULES, return_dtype=pl.UInt8)
    links = (
        pairs.filter(bare)
        .with_columns(rule=rule)
        .select(
            "piece", "ident", "work", "year", status=STATUS, reason=REASON, step=col("scheme").cast(TEXT), settled=True
        )
    )
    return pairs.filter(~bare), conform(links, _IDENTIFIED)


def judge_identified(pairs: pl.DataFrame, pieces: pl.DataFrame, records: pl.DataFrame) -> pl.DataFrame:
    """The first DOI of a piece competes with its first PMID, and so on. A second DOI is a second citation."""
    slot = pl.when(_IS_ISBN).then(1).otherwise(col("place").rank("dense").over("piece", "scheme"))
    judged = judge(
        pair_up(pairs.with_columns(slot=slot).drop("ident", "work", "year"), pieces, records), Scope.IDENTIFIED
    )
    # Records that one reference names together are one work unless they are plainly not.
    return choose(judged, records, ["piece", "slot"], (STATUS != DIFFERENT) | first_author)


def judge_described(pairs: pl.DataFrame, pieces: pl.DataFrame, records: pl.DataFrame) -> pl.DataFrame:
    return choose(judge(pair_up(pairs, pieces, records), Scope.DESCRIBED), records, ["piece"], LINKS)


def decide_identified(chosen: pl.DataFrame, mentions: pl.DataFrame) -> pl.DataFrame:
    """A row for each link, and one for each piece whose identifiers all came to nothing."""
    outcome, named = col("outcome"), pl.format("{}:{}", "scheme", "value")
    links = chosen.filter(outcome == WINNER).select(
        "piece", **_LINK, step=col("scheme").cast(TEXT), settled=~_DOUBTED, named=named
    )
    fault = pl.when(outcome == REFUSED).then(REASON).otherwise(pl.lit("identifierconflict"))
    faults = chosen.filter((outcome == REFUSED) | (outcome == TIED) | (outcome == WORSE) & ~_IS_ISBN & _DOUBTED).select(
        "piece", reason=fault, conflict=pl.format("{} {}", named, fault)
    )
    faults = (
        faults.sort("piece", "conflict").group_by("piece").agg(col("reason").first(), col("conflict").str.join("; "))
    )
    links = links.join(faults.drop("reason"), on="piece", how="left")
    unknown = mentions.filter(col("piece").is_first_distinct()).join(chosen, on="piece", how="anti")
    unknown = unknown.select("piece", named=pl.when(~_IS_ISBN).then(named), reason=pl.lit("identifiernotfound"))
    failures = pl.concat([faults.join(links, on="piece", how="anti"), unknown], how="diagonal").with_columns(
        settled=False
    )
    return conform(pl.concat([links, failures], how="diagonal"), _IDENTIFIED)


def decide(exact: pl.DataFrame, chosen: pl.DataFrame) -> pl.DataFrame:
    """The final word of one catalog, from `decide_identified` and `judge_described`."""
    fuzzy = chosen.lazy().filter(col("outcome") == WINNER).select("piece", **_LINK, step=pl.lit("fuzzy")).collect()
    doubted = exact.filter(~col("settled"))
    confirmed = doubted.join(fuzzy, on=["piece", "work"], how="semi")
    fuzzy = fuzzy.join(confirmed, on="piece", how="anti")
    fault = (
        pl.when(col("ident").is_null())
        .then(pl.lit("identifiernotfound"))
        .when(col("step") != "isbn")
        .then(pl.lit("identifierconflict"))
    )
    overruled = (
        doubted.sort("piece", "named")
        .unique("piece", keep="first")
        .select("piece", conflict=pl.coalesce("conflict", pl.format("{} {}", "named", fault)))
    )
    fuzzy = fuzzy.join(overruled, on="piece", how="left")
    standing = pl.concat([exact.filter("settled"), doubted.join(fuzzy, on="piece", how="anti")])
    misses = chosen.select("piece", "rule", "fit", tied=col("outcome") == TIED).filter(col("fit") >= _NEAR_FIT)
    nearest = _nearest_misses(misses.join(fuzzy, on="piece", how="anti").join(exact, on="piece", how="anti"))
    return conform(pl.concat([standing, fuzzy, nearest], how="diagonal"), DECISION)


def _nearest_misses(misses: pl.DataFrame) -> pl.DataFrame:
    """Why each piece's best candidate was not linked."""
    best = misses.sort("piece", "tied", "fit", "rule", descending=[False, True, True, False]).filter(
        col("piece").is_first_distinct()
    )
    return best.select("piece", reason=pl.when("tied").then(pl.lit("ambiguous")).otherwise(REASON))
