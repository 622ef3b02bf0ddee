"""Lines up a record's lists of authors' names, surnames and ORCIDs."""

import polars as pl

from refcat.schema import TEXT

col = pl.col

_LISTS = {"name": "authors", "surname": "surnames", "given_name": "given_names", "orcid": "author_orcids"}


def author_details(records: pl.DataFrame) -> pl.Series:
    """The column of that name in works/, from RECORD."""
    name, surname = col("name"), col("surname")
    # Most sources' whole names are the given name and then the surname. An unsplit name is not guessed at.
    before = pl.when(name.str.ends_with(" " + surname)).then(name.str.strip_suffix(" " + surname))
    after = pl.when(name.str.starts_with(surname + ", ")).then(name.str.strip_prefix(surname + ", "))
    people = _people(records).with_columns(given_name=pl.coalesce("given_name", before, after))
    return _as_lists(people, pl.struct(*_LISTS).alias("author_details"), records.height)


def with_all_orcids(merged: pl.DataFrame, records: pl.DataFrame) -> pl.DataFrame:
    """Give each `group` the ORCIDs that its other records have for an author of the same position and surname."""
    having = records.drop_nulls("author_orcids")
    wanting = merged.filter(col("group").is_in(having["group"].implode()))
    last_word = pl.coalesce("surname", "name").str.to_lowercase().str.extract(r"(\w+)\W*$")
    own, others = (
        (people := _people(side)).with_columns(side["group"].gather(people["row"]), last_word=last_word)
        for side in (wanting, having)
    )
    author = ["group", "position", "last_word"]
    known = others.drop_nulls("orcid").unique(author, keep="first").select(*author, known="orcid")
    filled = own.join(known, on=author, how="left", maintain_order="left")
    orcids = _as_lists(filled, pl.coalesce("orcid", "known").alias("author_orcids"), wanting.height)
    return merged.update(wanting.select("group", orcids), on="group")


def _people(records: pl.DataFrame) -> pl.DataFrame:
    """A row for each author, with its record's `row`. A list that is not as long as that of the names is ignored."""
    count = col("authors").list.len()
    lists = {
        name: pl.when(col(field).list.len() == count).then(field).otherwise(pl.lit(None, TEXT).repeat_by(count))
        for name, field in _LISTS.items()
    }
    listed = records.select(*_LISTS.values()).with_row_index("row").filter(count > 0)
    return listed.select("row", position=pl.int_ranges(count), **lists).explode("position", *_LISTS)


def _as_lists(people: pl.DataFrame, item: pl.Expr, count: int) -> pl.Series:
    lists = people.select("row", item).group_by("row").agg(pl.all())
    rows = pl.DataFrame(height=count).with_row_index("row")
    return rows.join(lists, on="row", how="left", maintain_order="left").to_series(1)
