"""Journal names, reduced to what their abbreviations keep."""

import polars as pl

from refcat.normalize import text

_DROPPED = "the of and for in on at to de der des du la le les et und fur fuer di da do y section series part ser sect"
# Abbreviations that do not begin with the word's first two letters.
_CONTRACTIONS = {
    "j": "journal jnl jrnl jl jour journ",
    "z": "zeitschrift zs ztschr",
    "q": "quarterly quart qtly",
    "n": "new",
    "management": "mgmt mgt",
    "marketing": "mktg",
    "manufacturing": "mfg",
    "japan": "jpn",
    "british": "brit",
    "zhurnal": "zh",
}
_REPLACEMENTS = {f" {word} ": " " for word in _DROPPED.split()} | {
    f" {word} ": f" {kept} " for kept, words in _CONTRACTIONS.items() for word in words.split()
}


def significant(normal: pl.Expr) -> pl.Expr:
    """` j chemical studies ` for the Journal of Chemical Studies."""
    return significant_words(text.view(normal, text.words))


def significant_words(spaced: pl.Expr) -> pl.Expr:
    # Twice, since neighbours share a space and only one of them can match at a time.
    kept = spaced.str.replace_many(_REPLACEMENTS).str.replace_many(_REPLACEMENTS)
    return pl.when(kept.str.len_bytes() > 2).then(kept)


def main_name(normal: pl.Expr) -> pl.Expr:
    """Without the subtitle, the place or the translation that references leave out."""
    return normal.str.extract(r"^(\.[a-z0-9 $,]{4,}?[a-z]{2})[.-]") + text.STOP
