"""Titles and names as a reader should see them. Matching uses the normal form instead."""

import polars as pl

from refcat.normalize.text import mend, unescape, where

# `Vector<T>` is text, so a tag that is never closed counts only if it is a usual one.
_HAS_MARKUP = r"(?i)</[a-z][\w:-]*>|<[a-z][^<>]*/>|<(?:br|p|em|su[bp]|scp|italic|bold|mml:\w+)[ >]|<[ibu]>"
_SECOND_FORM = r"(?s)<(?:mml:)?annotation[ >].*?</(?:mml:)?annotation>"  # a formula's TeX, beside its MathML
_BREAKING_TAG = r"(?i)</?(?:br|p|div|break)\s*/?>"
_TAG = r"</?[A-Za-z][\w:-]*(?:\s+[\w:-]+=[^<>]*)?\s*/?>"
_ODD_SPACE = r"^\s|\s$|\s\s|[\s--[ ]]"
_FOOTNOTE_MARK = r"(\p{L}{3}[?)”]?|[0-9]{4}| ) ?[*☆★†‡]+(: |$)"
_CONTENT_WORD = r"\p{L}{4,}|[0-9]+"
_LINKING_WORDS = ["with", "from", "upon", "into", "versus"]


def shown_title(title: pl.Expr) -> pl.Expr:
    """Without markup, line breaks, a footnote's mark or a running head. It can be applied twice.

    `The <i>Tides</i> of the\\n Inner Sea*: TIDES OF THE INNER SEA` gives `The Tides of the Inner Sea`.
    """
    return title.map_batches(_shown_title, pl.String, is_elementwise=True)


def shown_text(text: pl.Expr) -> pl.Expr:
    """Without markup or line breaks: for a journal's or an author's name."""
    return text.map_batches(_shown_text, pl.String, is_elementwise=True)


def _shown_title(title: pl.Series) -> pl.Series:
    title = mend(_shown_text(title), r"[*☆★†‡]", _without_footnote_mark)
    return where(title, _may_have_running_head(title), _without_running_head)


def _shown_text(text: pl.Series) -> pl.Series:
    text = mend(mend(text, "&", unescape), "<", lambda some: mend(some, _HAS_MARKUP, _without_tags))
    return mend(text, _ODD_SPACE, lambda some: some.str.replace_all(r"\s+", " ").str.strip_chars())


def _without_tags(text: pl.Series) -> pl.Series:
    return text.str.replace_all(_SECOND_FORM, "").str.replace_all(_BREAKING_TAG, " ").str.replace_all(_TAG, "")


def _without_footnote_mark(title: pl.Series) -> pl.Series:
    return title.str.replace_all(_FOOTNOTE_MARK, "$1$2").str.replace_all(" : ", ": ", literal=True).str.strip_chars()


def _may_have_running_head(title: pl.Series) -> pl.Series:
    """A cheap prefilter: the first content word of the title's last part must also occur earlier in the title."""
    whole, last = pl.col("whole"), pl.col("last")
    parts = title.to_frame("whole").select(
        pl.when(whole.str.contains(": ", literal=True)).then(whole).str.to_lowercase()
    )
    parts = parts.with_columns(last=whole.str.split(": ").list.last())
    word = last.str.replace_all("versus", " ", literal=True).str.extract("[a-z]{5,}", 0)
    stands_before = whole.str.strip_suffix(last).str.contains(word, literal=True)
    return parts.select(whole.is_not_null() & stands_before.fill_null(True)).to_series()


def _without_running_head(title: pl.Series) -> pl.Series:
    """Publishers deposit a page's running head as a subtitle. It has the title's words again, and no others."""
    # The head may have a colon of its own, so the last two parts are tried together first.
    for head_pattern in (r"^(.+): ([^:]+: [^:]+)$", r"^(.+): ([^:]+)$"):
        parts = title.str.extract_groups(head_pattern).struct.rename_fields(["main", "head"]).struct.unnest()
        main, head = (pl.col(name).str.to_lowercase() for name in ("main", "head"))
        words = head.str.extract_all(_CONTENT_WORD).list.set_difference(_LINKING_WORDS)
        new_words = words.list.set_difference(main.str.extract_all(_CONTENT_WORD))
        repeats = (head == main) | ((words.list.len() >= 2) & (new_words.list.len() == 0))
        title = parts.select(pl.when(repeats).then("main").otherwise(title).alias(title.name)).to_series()
    return title
