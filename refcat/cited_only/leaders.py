"""Finds, for each description, a better one of the same work: its leader.

A description follows only one leader, which ranks above it. So the groups are trees, and a vague or wrong reference
can join a group, but cannot join two better described groups to each other.
"""

import polars as pl
from rapidfuzz import fuzz

from refcat.cited_only.descriptions import DESCRIPTION, LONG_TITLE
from refcat.engine.hashes import differs_from_previous, is_repeated
from refcat.normalize.names import COMMON_SURNAMES
from refcat.normalize.tokens import token
from refcat.schema import KEY
from refcat.verify.evidence import fails, holds, similarity

col = pl.col

# A description in one of its blocks, whose hash is the `key`. Only descriptions in one block are compared.
BLOCK_MEMBER = pl.Schema(
    {"key": KEY, "member": KEY, "rank": KEY, "references": pl.UInt32(), **DESCRIPTION, "doi": KEY, "identifier": KEY}
)
# A leader that fits the description `key`, with the number of references that `support` it in that block. For a vague
# description, `guess` tells rival leaders apart: by their year if it has none, and by their key if it is bare.
PROPOSAL = pl.Schema({"key": KEY, "leader": KEY, "rank": KEY, "guess": KEY, "support": pl.UInt32()})

_IS_BARE = pl.all_horizontal(col("name", "title", "page").is_null())  # it has only an identifier
_IS_UNDATED = pl.all_horizontal(col("year", "page", "doi", "identifier").is_null())
_CLEAR_LEAD = 0.75
# A block is compared with at most this many leaders, which keeps the work linear however crowded it is.
_LEADERS_PER_BLOCK = 5
_KEY_LETTERS = 10
_SHORTEST_TITLE = 8
_BLOCKS = (("doi",), ("identifier",), ("long", "year"), ("venue_initial", "year", "volume", "page"))
_BLOCKS_WITH_NAME = (("start",), ("year", "page"), ("year", "end"))
_COMMON_NAMES = [token(name) for name in COMMON_SURNAMES]


def block_members(described: pl.DataFrame) -> pl.DataFrame:
    """BLOCK_MEMBER, from distinct descriptions with their `key` and their number of `references`."""
    title = col("title")
    hashed = (pl.when(col(name).is_not_null()).then(col(name).hash()).alias(name) for name in ("doi", "identifier"))
    members = described.with_columns(*hashed, member="key", rank=_rank()).select(BLOCK_MEMBER.names()[1:])
    starts = {"start": title.str.head(_KEY_LETTERS), "long": title.str.head(LONG_TITLE)}
    rows = members.with_row_index("row").with_columns(**starts, end=title.str.tail(_KEY_LETTERS))
    by_other_name = rows.filter(col("name") != col("other_name")).with_columns(name="other_name")
    blocks: list[tuple[pl.DataFrame, tuple[str, ...]]] = [(rows, fields) for fields in _BLOCKS]
    blocks += [(some, ("name", *fields)) for some in (rows, by_other_name) for fields in _BLOCKS_WITH_NAME]
    keys = pl.concat(
        some.select("row", *fields).drop_nulls().select("row", key=pl.struct(pl.lit(str(fields)), *fields).hash())
        for some, fields in blocks
    )
    return members.rechunk()[keys["row"]].with_columns(keys["key"])


def _rank() -> pl.Expr:
    """Higher is better: the description that says more, and then the one that more references share."""
    year, name, title, page, volume = (
        col(field).is_not_null() for field in ("year", "name", "title", "page", "volume")
    )
    says = (year, name, title & ~col("is_container"), page, title, volume)
    bits = (flag.cast(KEY) * (1 << (48 - place)) for place, flag in enumerate(says))
    return pl.sum_horizontal(bits) + col("references").cast(KEY)


def propose_leaders(members: pl.DataFrame) -> pl.DataFrame:
    """PROPOSAL, from whole blocks. The best member leads all that fit it, then the best of the rest, and so on."""
    order = members.select("key", "rank", "member").with_row_index("row").filter(is_repeated(members["key"]))
    left = members.rechunk()[order.sort("key", "rank", "member", descending=True)["row"]]
    left, proposals = left.with_columns(is_bare=_IS_BARE, is_vague=_IS_BARE | _IS_UNDATED), []
    for _ in range(_LEADERS_PER_BLOCK):
        leads = left.select(differs_from_previous("key")).to_series()
        leaders = left.filter(leads)[(leads.cum_sum() - 1).filter(~leads)]
        pairs = left.filter(~leads).hstack(leaders.select(pl.all().name.suffix("_b")))
        fits = _are_one_work(pairs)
        proposals.append(_as_proposals(pairs.filter(fits)))
        # A vague description stays, to see whether it fits a rival of this leader too.
        left = pairs.select(left.columns).filter(~fits | col("is_vague"))
    return pl.concat(proposals)


def _as_proposals(fitting: pl.DataFrame) -> pl.DataFrame:
    guess = pl.when("is_bare").then("member_b").otherwise(col("year_b").cast(KEY))
    return fitting.select(
        key="member",
        leader="member_b",
        rank="rank_b",
        guess=pl.when("is_vague", ~col("is_vague_b")).then(guess),
        support=col("references_b") + (col("references") * ~col("is_vague")).sum().over("key"),
    )


def choose_leaders(proposals: pl.DataFrame) -> pl.DataFrame:
    """The best `leader` for each `key`. A vague description that fits rivals gets one only if it has a clear lead."""
    guesses = proposals.drop_nulls("guess").group_by("key", "guess").agg(col("support").max())
    doubtful = guesses.filter(col("support") < _CLEAR_LEAD * col("support").sum().over("key"))
    clear = proposals.join(doubtful, on=["key", "guess"], how="anti")
    return clear.sort("rank", "leader").unique("key", keep="last").select("key", "leader")


def _same(field: str) -> pl.Expr:
    """Null where either side lacks the field."""
    return col(field) == col(f"{field}_b")


def _title_findings(pairs: pl.DataFrame) -> pl.DataFrame:
    """Titles are compared up to the end of the shorter one, since subtitles are often left out."""
    own, leaders = col("title"), col("title_b")
    shorter = pl.min_horizontal(own.str.len_bytes(), leaders.str.len_bytes())
    heads = pairs.select(own, leaders, shorter=shorter, head=own.str.head(shorter), head_b=leaders.str.head(shorter))
    scored = heads.with_columns(likeness=similarity(fuzz.ratio, col("head"), col("head_b"), fails(_same("head"))))
    digits, digits_b = (
        pl.when(col("likeness") >= 92).then(name).str.replace_all("[a-z]+", "") for name in ("head", "head_b")
    )
    return scored.select(
        same_title=holds(_same("title") | _same("head") & (col("shorter") >= _SHORTEST_TITLE) | (digits == digits_b)),
        unlike_title=holds(col("likeness") < 65),
        long_title=holds(col("shorter") >= LONG_TITLE),
        # A leader without a number must not unite `Standard 141` with `Standard 142`.
        adds_number=holds(own.str.slice(col("shorter")).str.contains("[0-9]")),
    )


def _are_one_work(pairs: pl.DataFrame) -> pl.Series:
    names = pl.any_horizontal(col(a) == col(f"{b}_b") for a in ("name", "other_name") for b in ("name", "other_name"))
    author, other_author = holds(names), fails(names)
    year, volume, page = (holds(_same(field)) for field in ("year", "volume", "page"))
    other_year, other_volume, other_page = (fails(_same(field)) for field in ("year", "volume", "page"))
    near_year = holds((col("year") - col("year_b")).abs() <= 1)
    title, long_title = col("same_title"), col("same_title") & col("long_title")
    other_title = col("unlike_title") & ~col("is_container") & ~col("is_container_b")
    other_work = fails(_same("doi")) | col("part").ne_missing(col("part_b")) | col("adds_number")
    shared_words = col("venue") & col("venue_b")
    venue = holds((shared_words > 0) & ((shared_words == col("venue")) | (shared_words == col("venue_b"))))
    may_be_venue = ~fails(_same("venue_initial")) & ~col("name").is_in(pl.Series(_COMMON_NAMES, dtype=KEY).implode())
    same_identifier = holds(_same("doi")) | holds(_same("identifier"))
    rules = (
        same_identifier & (author | page | title | ~other_title & ~other_author),
        title & author & page & (near_year | ~other_year | volume),
        title & author & volume & near_year & ~other_work & (~other_page | holds(_same("title"))),
        (title & author | long_title & ~other_author) & ~other_year & ~other_page & ~other_work,
        long_title & year & page,
        # Without a title to go by, it takes the venue too, since each year has many papers by a Wang on each page.
        author & page & volume & (near_year | ~other_year) & ~other_title & (venue | may_be_venue),
        venue & page & year & ~other_title & (author & ~other_volume | volume & ~other_author & (col("page") > 1)),
    )
    return pairs.hstack(_title_findings(pairs)).select(holds(pl.any_horizontal(rules))).to_series()
