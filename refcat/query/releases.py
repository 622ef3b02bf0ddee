"""Finds the releases of a snapshot by any of their identifiers, and formats them for display."""

from collections.abc import Iterable, Mapping
from typing import Any

import polars as pl

from refcat.normalize.schemes import RECORD_SCHEMES
from refcat.normalize.shown import shown_text, shown_title
from refcat.query.reader import SnapshotReader
from refcat.snapshot.columns import WORK
from refcat.snapshot.index_rows import NAME, name_of
from refcat.snapshot.layout import NAMES, WORKS

# The fields of the citing or cited work that are added to a row of results.
DETAILS = (
    *("doi", "title", "first_author", "year", "container", "volume", "issue", "pages", "authors", "retracted"),
    *(name for name in RECORD_SCHEMES if name != "doi"),
)
DESCRIBED = pl.Schema({name: WORK[name] for name in ("ident", "work", "preferred", *DETAILS)})
LABELLED = pl.Schema(
    {name: WORK[name] for name in ("ident", "work", "preferred", "title", "first_author", "year", "retracted")}
)


def releases(reader: SnapshotReader, idents: Iterable[str | None], schema: pl.Schema = DESCRIBED) -> pl.DataFrame:
    """Rows of works/."""
    found = reader.rows(WORKS, schema, pl.col("ident"), idents)
    if reader.snapshot.format_version == 1:  # later formats store them already cleaned for display
        found = found.with_columns(shown_title(pl.col("title")), shown_text(pl.col("^container$")))
    return found


def named(reader: SnapshotReader, idents: Iterable[str]) -> pl.DataFrame:
    """Resolve each identifier to its releases, with the identifier in `asked`. A fatcat work gives all of them."""
    asked = pl.DataFrame({"asked": list(set(idents))}, {"asked": pl.String}).with_columns(name=name_of(pl.col("asked")))
    listed = asked.join(reader.rows(NAMES, NAME, pl.col("name"), asked["name"]), on="name").drop("name")
    leads = listed.vstack(asked.select("asked", ident="asked"))
    return leads.join(releases(reader, leads["ident"], LABELLED), on="ident").unique().sort("asked", "ident")


def of_works(reader: SnapshotReader, works: Iterable[str], schema: pl.Schema = LABELLED) -> pl.DataFrame:
    """All the releases of these works, the preferred one first."""
    works = list(works)
    idents = [*works, *reader.rows(NAMES, NAME, pl.col("name"), works)["ident"]]
    found = releases(reader, idents, schema).filter(pl.col("work").is_in(works))
    return found.sort("work", ~pl.col("preferred").fill_null(False), "ident")


def with_details(reader: SnapshotReader, rows: pl.DataFrame, ident: pl.Expr) -> pl.DataFrame:
    idents = rows.select(ident).to_series()
    details = releases(reader, idents).select("ident", *DETAILS)
    return rows.with_columns(ident=idents).join(details, on="ident", how="left", maintain_order="left").drop("ident")


def texts(reader: SnapshotReader, idents: Iterable[str | None]) -> dict[str, str]:
    """A one-line description of each of these releases."""
    text = pl.concat_str("first_author", "title", "container", "year", separator=". ", ignore_nulls=True)
    return dict(releases(reader, idents).select("ident", text).iter_rows())


def label(release: Mapping[str, Any]) -> str:
    """`Mosses on basalt (Kay Imre, 2010)`"""
    credit = ", ".join(str(release[field]) for field in ("first_author", "year") if release.get(field))
    return (release.get("title") or release.get("ident") or "") + (f" ({credit})" if credit else "")


def citation(release: Mapping[str, Any]) -> str:
    """`Plant Notes 12(3):345-360`"""
    issue = f"({release['issue']})" if release.get("issue") else ""
    place = ":".join(filter(None, (f"{release.get('volume') or ''}{issue}", release.get("pages"))))
    return f"{release.get('container') or ''} {place}".strip()
