"""Words as numbers, from which keys are made."""

import numpy as np
import polars as pl

from refcat.normalize.text import HYPHEN, SPACE, buffer

_PREFIX_MASKS = np.array([(1 << 8 * length) - 1 for length in range(9)], np.uint64)

# Words that say nothing of which work is meant: grammar, the particles of names, and the furniture of citations.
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
IS_NUMBER = pl.col("word") % 256 <= ord("9")
IS_NAME = ~IS_NUMBER & (pl.col("length") >= 2) & ~pl.col("word").is_in(_STOP_TOKENS)
IS_CONTENT = IS_NAME & (pl.col("length") >= 3)


def tokenize(normal: pl.Series) -> pl.DataFrame:
    """A row per word: the `row` that it is from, its first eight bytes as `word`, its `length` and the `gap` before."""
    rows = normal.is_not_null().arg_true().to_numpy()
    text = normal.drop_nulls()
    codes = np.frombuffer(buffer(text, "") + bytes(8), np.uint8)
    gaps = np.flatnonzero(codes[:-8] < ord("0"))
    lengths = np.diff(gaps) - 1
    starts, lengths = gaps[:-1][lengths > 0] + 1, lengths[lengths > 0]
    eights = np.ndarray(len(codes) - 7, "<u8", codes, strides=(1,))
    ends = np.searchsorted(starts, text.str.len_bytes().cast(pl.Int64).cum_sum().to_numpy())
    return pl.DataFrame(
        {
            "row": np.repeat(rows, np.diff(ends, prepend=0)),
            "word": eights[starts] & _PREFIX_MASKS[np.minimum(lengths, 8)],
            "length": np.minimum(lengths, 255).astype(np.uint8),
            "gap": codes[starts - 1],
        }
    )


def numbers(tokens: pl.DataFrame) -> pl.DataFrame:
    """The numbers, save ordinals: `row`, `number`, and whether it `ends_range`.

    `letter` is that of L45 or 121S, and `initial` that of the word before, which may end a journal's name.
    `is_legal_page` marks the 45 of `87 Harb. L. Rev. 45, 52`, where the volume comes before the journal.
    """
    word, gap = pl.col("word"), pl.col("gap")
    follows_number = IS_NUMBER.shift(1) & (pl.col("row") == pl.col("row").shift(1))
    after_hyphen = follows_number & (gap == ord(HYPHEN))
    is_glued = gap == ord(SPACE)
    is_suffix = follows_number & is_glued & (word == token("s"))
    after_prefix = (after_hyphen & (pl.col("length") <= 2) & ~IS_NUMBER).shift(1) & is_glued  # E101-E106
    after_suffix = (gap == ord(HYPHEN)) & is_suffix.shift(1)  # 121S-126S
    has_prefix = is_glued & word.shift(1).is_between(ord("a"), ord("z"))
    found = tokens.with_columns(
        ends_range=(after_hyphen | after_prefix | after_suffix).fill_null(False),
        letter=pl.when(has_prefix).then(word.shift(1)).when(is_suffix.shift(-1)).then(word.shift(-1)),
        follows_name=IS_NAME.shift(1) | (word.shift(1) == token("j")),
        precedes_name=(is_glued & ~IS_NUMBER & ~word.is_in(_STOP_TOKENS)).shift(-1),
        initial=pl.when(~IS_NUMBER & ~word.is_in(_BEFORE_VOLUME)).then(word % 256).forward_fill(),
    )
    found = found.filter(IS_NUMBER & (pl.col("length") <= 8) & ~word.shift(-1).is_in(_ORDINAL).fill_null(False))
    digits = found["word"].to_numpy().view(np.uint8).reshape(-1, 8)
    value = np.zeros(found.height, np.uint32)
    for digit in digits.T:
        value = np.where(digit > 0, value * 10 + (digit & 15), value)
    is_legal_page = (
        pl.col("follows_name") & pl.col("precedes_name").shift(1) & (pl.col("row") == pl.col("row").shift(1))
    )
    return found.select(
        "row", "ends_range", "letter", "initial", is_legal_page=is_legal_page.fill_null(False), number=pl.Series(value)
    )


def count_content_words(normal: pl.Series) -> pl.Series:
    rows = tokenize(normal).filter(IS_CONTENT)["row"].to_numpy()
    return pl.Series(normal.name, np.bincount(rows, minlength=len(normal)), pl.Int32)


def count_phrases(tokens: pl.DataFrame, count: int) -> pl.Series:
    """Runs of three or more content words with no punctuation between them, which a list of names does not have."""
    words = tokens.with_columns(phrase=(pl.col("gap") > ord(HYPHEN)).cum_sum()).filter(IS_CONTENT)
    phrase = pl.col("phrase")
    third = words.filter(phrase == phrase.shift(2), phrase.ne_missing(phrase.shift(3)))
    return pl.Series(np.bincount(third["row"].to_numpy(), minlength=count), dtype=pl.Int32)
