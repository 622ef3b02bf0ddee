"""Field clean-ups that every source needs. An unusable value becomes null, and the rest of its row is kept."""

import polars as pl

from refcat.normalize.text import per_distinct

EARLIEST_YEAR, LATEST_YEAR = 1000, 2200
_PLACEHOLDER_ISSNS = ["00000000", "0000000X", "12345678", "99999999"]


def year(number: pl.Expr) -> pl.Expr:
    return pl.when(number.is_between(EARLIEST_YEAR, LATEST_YEAR)).then(number).cast(pl.Int32)


def year_in(text: pl.Expr) -> pl.Expr:
    """The year in `2001a`, `April 10, 1998`, or `19741983`, where a range has lost its dash."""
    number = year(text.cast(pl.Int64, strict=False))
    other = pl.when(number.is_null()).then(text)
    alone = other.str.extract(r"(?:^|[^0-9])([12][0-9]{3})(?:[^0-9]|$)")
    return pl.coalesce(number, year(pl.coalesce(alone, other.str.extract(r"((?:1[5-9]|20)[0-9]{2})")).cast(pl.Int32)))


def index(number: pl.Expr) -> pl.Expr:
    return pl.when(number >= 0).then(number).cast(pl.Int32, strict=False)


def filled(text: pl.Expr) -> pl.Expr:
    stripped = text.str.strip_chars()
    return pl.when(stripped != "").then(stripped)


def ident(text: pl.Expr) -> pl.Expr:
    return filled(text).str.to_lowercase()


def title_and_container(title: pl.Expr, journal: pl.Expr, volume: pl.Expr, series: pl.Expr) -> list[pl.Expr]:
    """Map Crossref's four title fields to our two. Beside a journal, `volume-title` is the cited work's title."""
    return [
        pl.coalesce(title, pl.when(journal != volume).then(volume)).alias("title"),
        pl.coalesce(journal, volume, series).alias("container"),
    ]


def list_of(text: pl.Expr) -> pl.Expr:
    """A list of one, or null."""
    return pl.when(text != "").then(pl.concat_arr(text).arr.to_list())


def pmcid(text: pl.Expr) -> pl.Expr:
    """Add the `PMC` prefix, which Wikipedia leaves out."""
    return text.str.replace(r"^([0-9])", "PMC$1")


def unless_empty(text: pl.Expr) -> pl.Expr:
    return pl.when(text != "").then(text)


def relation(kind: pl.Expr, ident: pl.Expr) -> pl.Expr:
    """One of a record's `relations`, or null if either part is. For use in `list.eval`."""
    return pl.when(kind.is_not_null(), ident.is_not_null()).then(pl.struct(kind=kind, ident=ident))


def orcid(text: pl.Expr) -> pl.Expr:
    """`0000-0002-1825-0097`, from that, its URL or its bare digits."""
    digits = text.str.to_uppercase().str.replace_all("-", "").str.extract("([0-9]{15}[0-9X])")
    return digits.str.replace("(....)(....)(....)(....)", "$1-$2-$3-$4")


def orcids(given: pl.Expr) -> dict[str, pl.Expr]:
    """A record's `author_orcids` and `orcids`, from a list that has an item for each author."""
    each = pl.when(given.list.drop_nulls().list.len() > 0).then(given).list.eval(orcid(pl.element()))
    return {"author_orcids": each, "orcids": filled_list(each)}


def issn(text: pl.Expr) -> pl.Expr:
    """`0028-0836`, also from its bare digits. A placeholder such as `0000-0000` is no ISSN."""
    digits = text.str.to_uppercase().str.replace_all("ISSN|[^0-9A-Z]", "")
    is_issn = digits.str.contains("^[0-9]{7}[0-9X]$") & ~digits.is_in(_PLACEHOLDER_ISSNS)
    return pl.when(is_issn).then(digits.str.head(4) + "-" + digits.str.tail(4))


def issns(given: pl.Expr) -> pl.Expr:
    """The distinct ISSNs of a list, in its order, or null."""

    def cleaned(joined: pl.Expr) -> pl.Expr:
        each = joined.str.split("\0").list.eval(issn(pl.element()))
        return unless_empty(each.list.unique(maintain_order=True).list.join(" "))

    return per_distinct(given.list.join("\0"), cleaned).str.split(" ")


def filled_list(items: pl.Expr) -> pl.Expr:
    """The list without its nulls, or null if that leaves it empty."""
    filled = items.list.drop_nulls()
    return pl.when(filled.list.len() > 0).then(filled)
