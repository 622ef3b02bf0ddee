"""Authors' surnames, as the one word of each that a reference is surest to have."""

import polars as pl

from refcat.normalize import text

MAX_AUTHORS = 30

_NOBODY = r"^ (?:n a|na|anon|anonymous|unknown|et al|none|the editors?|editors?|no authors? listed) $"
_PARTICLES = r"\b(?:van|von|der|den|del|della|dos|das|jr|sr|iii|junior|filho|neto)\b"
_SUFFIX = r"(?:,? +(?:Jr|Sr|II|III|IV|MD|PhD|[0-9]{4})\.?)+$| *\([^()]*\)"
_TRAILING_INITIALS = r"(\p{Ll})(?: +\p{Lu}{1,3}\.?| +(?:\p{Lu}\.[ -]?)+)+$"
_SURNAME_FIRST = r"^([\p{Han}\p{Hangul}])"


def normalize_authors(records: pl.DataFrame) -> pl.DataFrame:
    """For each record: its first authors' `surnames`, whole `names` in the normal form, and `author_keys`."""
    authors = pl.col("authors").list.head(MAX_AUTHORS)
    people = records.select(name=authors, surname=pl.col("surnames").list.head(MAX_AUTHORS)).with_row_index("row")
    unsplit = pl.lit(None, pl.String).repeat_by(pl.col("name").list.len())
    aligned = pl.when(pl.col("surname").list.len() == pl.col("name").list.len()).then("surname").otherwise(unsplit)
    people = people.with_columns(surname=aligned).filter(pl.col("name").list.len() > 0).explode("name", "surname")
    people = people.select(
        "row",
        name=text.view(pl.col("name").str.head(200), text.normalize),
        surname=text.view(text.view(_surname().str.head(200), text.normalize), text.words),
    ).filter(~text.view(pl.col("name"), text.words).str.contains(_NOBODY))
    people = people.with_columns(surname=_longest_word(people["surname"])).drop_nulls()
    people = people.with_columns(key=pl.concat_str("surname", _initial(), separator=" ", ignore_nulls=True))
    listed = people.group_by("row").agg(surnames="surname", names="name", author_keys="key")
    listed = listed.with_columns(
        pl.col("names").list.join("").str.replace_all("..", ".", literal=True),
        first_name=text.view(pl.col("names").list.first(), text.words),
        first_surname=" " + pl.col("surnames").list.first() + " ",
    )
    return (
        pl.DataFrame(height=records.height)
        .with_row_index("row")
        .join(listed, on="row", how="left", maintain_order="left")
        .drop("row")
    )


def _surname() -> pl.Expr:
    name = pl.when(pl.col("surname").is_null()).then("name").str.strip_chars().str.replace_all(_SUFFIX, "")
    name = name.str.replace(_TRAILING_INITIALS, "$1,")
    return pl.coalesce(
        "surname", name.str.extract(_SURNAME_FIRST), name.str.extract("^([^,]+),"), name.str.extract(r"(\S+)$")
    )


def _initial() -> pl.Expr:
    name, surname = pl.col("name").str.slice(1), pl.col("surname")
    return (
        pl.when(name.str.starts_with(surname))
        .then(name.str.slice(surname.str.len_bytes() + 1))
        .otherwise(name)
        .str.head(1)
    )


def _longest_word(surnames: pl.Series) -> pl.Series:
    def longest(compounds: pl.Series) -> pl.Series:
        words = compounds.str.replace_all(_PARTICLES, "-").str.split(" ").list.reverse()
        chosen = words.list.get(words.list.eval(pl.element().str.len_bytes()).list.arg_max())
        return chosen.zip_with(chosen != "-", compounds.str.extract(r"(\S+)$"))

    bare = surnames.str.strip_chars()
    return text.where(bare, bare.str.contains(" ", literal=True), longest)
