"""Splits normalised text into words, each encoded as an integer. Blocking keys are built from these."""

import numpy as np
import polars as pl

from refcat.normalize.text import HYPHEN, SPACE, buffer

_PREFIX_MASKS = np.array([(1 << 8 * length) - 1 for length in range(9)], np.uint64)

# Words that don't identify a work: function words, the particles of names, and citation boilerplate.
STOP_WORDS = (
    "a an and are as at be by can do does for from how in into is it its not of on or that the their to via what when "
    "why with das de del della den der des di die du el en et la las le les los und une van von zur "
    "al eds ed jr no pp vol volume issue page pages http https www doi url isbn pmid arxiv "
    "accessed available online retrieved"
).split()


def token(word: str) -> int:
    return int.from_bytes(word.encode()[:8], "little")


def spelling(value: int) -> str:
    return value.to_bytes(8, "little").rstrip(b"\0").decode()


def _tokens(words: list[str]) -> pl.Expr:
    return pl.lit(pl.Series([token(word) for word in words], dtype=pl.UInt64)).implode()


_STOP_TOKENS = _tokens(STOP_WORDS)
_BEFORE_VOLUME = _tokens("v vol volume bd t part ser series sect a b c d e f g h".split())

_ORDINAL = [token(ending) for ending in ("st", "nd", "rd", "th")]

IS_YEAR = pl.col("number").is_between(1800, 2099)
BEFORE_RANGE_END = pl.col("ends_range").shift(-1) & (pl.col("row") == pl.col("row").shift(-1))
IS_NUMBER = pl.col("word").cast(pl.UInt8, wrap_numerical=True) <= ord("9")
IS_NAME = ~IS_NUMBER & (pl.col("length") >= 2) & ~pl.col("word").is_in(_STOP_TOKENS)
IS_CONTENT = IS_NAME & (pl.col("length") >= 3)


def tokenize(normal: pl.Series) -> pl.DataFrame:
    """A row per word: the `row` that it is from, its first eight bytes as `word`, its `length` and the `gap` before."""
    rows = normal.is_not_null().arg_true().to_numpy()
    text = normal.drop_nulls()
    codes = np.frombuffer(buffer(text, "", padding="\0" * 8), np.uint8)
    is_gap = codes < ord("0")
    gaps, last_letters = np.flatnonzero(is_gap[:-1] != is_gap[1:]).reshape(-1, 2).T
    gaps, lengths = gaps.copy(), last_letters - gaps
    eights_after = np.ndarray(len(codes) - 8, "<u8", codes, offset=1, strides=(1,))
    ends = np.searchsorted(gaps, text.str.len_bytes().to_numpy().cumsum(dtype=np.int64))
    return pl.DataFrame(
        {
            "row": np.repeat(rows, np.diff(ends, prepend=0)),
            "word": eights_after[gaps] & _PREFIX_MASKS.take(lengths, mode="clip"),
            "length": np.minimum(lengths, 255).astype(np.uint8),
            "gap": codes.take(gaps),
        }
    )


def numbers(tokens: pl.DataFrame) -> pl.DataFrame:
    """The numbers other than ordinals: `row`, `number`, and whether it `ends_range`.

    `letter` is that of L45 or 121S, and `initial` that of the word before, which may end a journal's name.
    `is_legal_page` marks the 45 of `87 Harb. L. Rev. 45, 52`, where the volume comes before the journal.
    """
    # The padding lets each number look two words back and one ahead.
    row, word, length, gap = (np.pad(tokens[name].to_numpy(), 2) for name in ("row", "word", "length", "gap"))
    first = word.astype(np.uint8)
    is_number = (first <= ord("9")) & (length > 0)
    opens_row = np.append(True, (row[1:] != row[:-1]) | (length[1:] == 0) | (length[:-1] == 0))
    at = np.flatnonzero(is_number & (length <= 8))
    at = at[opens_row[at + 1] | ~np.isin(word[at + 1], _ORDINAL)]
    before, after = word[at - 1], word[at + 1]

    # The first word of a row has neither of these gaps.
    is_glued, is_hyphened = gap == ord(SPACE), gap == ord(HYPHEN)
    after_hyphen = is_hyphened[at] & is_number[at - 1]
    after_prefix = is_glued[at] & is_hyphened[at - 1] & is_number[at - 2] & ~is_number[at - 1] & (length[at - 1] <= 2)
    after_suffix = is_hyphened[at] & (before == token("s")) & is_glued[at - 1] & is_number[at - 2]  # 121S-126S
    has_prefix = is_glued[at] & (before >= ord("a")) & (before <= ord("z"))  # E101-E106
    letter = np.where(has_prefix, before, np.where(is_glued[at + 1] & (after == token("s")), after, 0))

    follows_name = ~is_number[at - 1] & (length[at - 1] >= 2) & ~_is_among(before, _STOP_TOKENS) | (
        before == token("j")
    )
    precedes_name = is_glued[at + 1] & ~is_number[at + 1] & ~_is_among(after, _STOP_TOKENS)
    is_legal_page = np.zeros(len(at), bool)
    is_legal_page[1:] = follows_name[1:] & precedes_name[:-1] & (row[at[1:]] == row[at[:-1]])

    is_named = ~is_number & ~_is_among(word, _BEFORE_VOLUME)
    named = np.maximum.accumulate(np.arange(len(word), dtype=np.uint32) * (is_named | opens_row))[at]

    value = np.zeros(len(at), np.uint32)
    for digit in word[at].view(np.uint8).reshape(-1, 8).T:
        value = np.where(digit > 0, value * 10 + (digit & 15), value)
    found = {
        "row": row[at],
        "ends_range": after_hyphen | after_prefix | after_suffix,
        "letter": letter,
        "initial": (first[named] * is_named[named]).astype(np.uint64),
        "is_legal_page": is_legal_page,
        "number": value,
    }
    return pl.DataFrame(found).with_columns(pl.when(pl.col(name) > 0).then(name) for name in ("letter", "initial"))


def _is_among(words: np.ndarray, tokens: pl.Expr) -> np.ndarray:
    return pl.select(pl.lit(pl.Series(words)).is_in(tokens)).to_series().to_numpy()


def count_content_words(normal: pl.Series) -> pl.Series:
    rows = tokenize(normal).filter(IS_CONTENT)["row"].to_numpy()
    return pl.Series(normal.name, np.bincount(rows, minlength=len(normal)), pl.Int32)


def count_phrases(tokens: pl.DataFrame, count: int) -> pl.Series:
    """Runs of three or more content words with no punctuation between them, which a list of names does not have."""
    words = tokens.with_columns(phrase=(pl.col("gap") > ord(HYPHEN)).cum_sum()).filter(IS_CONTENT)
    phrase = pl.col("phrase")
    third = words.filter(phrase == phrase.shift(2), phrase.ne_missing(phrase.shift(3)))
    return pl.Series(np.bincount(third["row"].to_numpy(), minlength=count), dtype=pl.Int32)
