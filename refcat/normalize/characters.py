"""Chinese characters, which transliteration loses: 王伟 and 王玮 are both Wang Wei."""

import polars as pl

from refcat.normalize.text import evaluate_where

_HAN = r"\u3400-\u9fff"


def han(text: pl.Expr) -> pl.Expr:
    """The Chinese characters of a text, or null if it has none."""
    return _if_any(text, _characters(text))


def han_title(title: pl.Expr) -> pl.Expr:
    """The characters of a Chinese title, without its subtitle or a remark. A part number, such as (上), is kept."""
    main = title.str.replace(f"([{_HAN}]{{4}}.*?)(?:[:：—]|--|[(（][^)）]{{3}}).*", "$1")
    return _if_any(title, pl.when(_characters(main).str.len_chars() * 2 > main.str.len_chars()).then(_characters(main)))


def han_name(text: pl.Expr) -> pl.Expr:
    """The characters of the Chinese name at the start of a reference string or a list of authors."""
    return _if_any(text, _characters(text.str.extract(f"^[^A-Za-z{_HAN}]*((?:[{_HAN}] ?){{2,5}})")))


def _characters(text: pl.Expr) -> pl.Expr:
    return text.str.replace_all(f"[^{_HAN}]+", "")


def _if_any(text: pl.Expr, found: pl.Expr) -> pl.Expr:
    return evaluate_where(text.str.contains(f"[{_HAN}]"), found, pl.String)
