"""The reference that a cited-only work is shown by: as it travels through the grouping, and as it is published."""

import polars as pl

from refcat.normalize.fields import unless_empty
from refcat.normalize.shown import shown_text

col = pl.col

_FIELDS = ("unstructured", "authors", "title", "container", "volume", "issue", "pages", "publisher")
_BETWEEN_FIELDS, _BETWEEN_AUTHORS = "\x1f", "\x1e"


def spelling_of(references: pl.DataFrame) -> pl.Series:
    """The fields of REFERENCE as one text, which is shuffled much faster than many columns are."""
    texts = references.with_columns(col("authors").list.join(_BETWEEN_AUTHORS))
    fields = (col(name).fill_null("").str.replace_all(_BETWEEN_FIELDS, " ", literal=True) for name in _FIELDS)
    return texts.select(spelling=pl.concat_str(fields, separator=_BETWEEN_FIELDS)).to_series()


def as_shown(works: pl.DataFrame) -> pl.DataFrame:
    """Add the `text` and the fields, from `spelling`, `year`, `doi` and `identifier`."""
    fields = works["spelling"].str.splitn(_BETWEEN_FIELDS, len(_FIELDS)).struct.rename_fields(_FIELDS).struct.unnest()

    def joined(separator: str, *parts: str | pl.Expr) -> pl.Expr:
        return unless_empty(pl.concat_str(parts, separator=separator, ignore_nulls=True))

    who = joined(" ", col("authors").str.replace_all(_BETWEEN_AUTHORS, ", ", literal=True), pl.format("({})", "year"))
    from_fields = joined(". ", who, "title", joined(" ", "container", joined(":", "volume", "pages")))
    shown = works.hstack(fields.select(unless_empty(col(name)) for name in _FIELDS)).lazy()
    return shown.with_columns(
        text=shown_text(pl.coalesce("unstructured", from_fields, "doi:" + col("doi"), "identifier")),
        authors=col("authors").str.split(_BETWEEN_AUTHORS),
    ).collect()
