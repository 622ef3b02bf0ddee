"""Chinese characters, which transliteration loses: 王伟 and 王玮 are both Wang Wei."""

import polars as pl


def _if_foreign(text: pl.Expr) -> pl.Expr:
    return pl.when(text.str.len_bytes() > text.str.len_chars() + 3).then(text)


def han(text: pl.Expr) -> pl.Expr:
    """Just the characters, or null."""
    return _if_foreign(text).str.replace_all(r"\P{Han}+", "").replace("", None)


def han_title(title: pl.Expr) -> pl.Expr:
    """Those of a title that is written in them, without its subtitle or a remark in brackets."""
    main = _if_foreign(title).str.replace(r"(\p{Han}{4}.*?)(?:[:：(（]|—|--).*", "$1")
    return pl.when(han(main).str.len_chars() * 2 > main.str.len_chars()).then(han(main))


def han_name(text: pl.Expr) -> pl.Expr:
    """Those of the name that a string or a list of authors opens with."""
    return han(_if_foreign(text).str.extract(r"^[\W0-9]*((?:\p{Han} ?){2,5})"))
