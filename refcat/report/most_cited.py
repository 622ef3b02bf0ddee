"""How many things are cited, and which of them most."""

from collections.abc import Sequence
from typing import Any

import polars as pl

from refcat.engine.runner import Runner
from refcat.exports.indexes import citations, with_releases
from refcat.report.tally import count_by
from refcat.snapshot.layout import CITED_BY, WORKS
from refcat.storage import Output, Part, Product, rows_with

TOP = 20
# Of the statuses that a page's edges have, the first of these is the page's.
ARCHIVE_STATUSES = ("archived", "excluded", "notarchived", "notchecked")
_SHOWN = ("doi", "title", "first_author", "year", "container")


def rank_cited(run: Runner, index: Product, works: Product) -> Product:
    pieces = run.each(_rank_cited, [(part,) for part in index[CITED_BY]])
    ranked = Product.gather(pieces)
    for name in ("works", "pages"):
        leaders = [entry for piece in pieces for entry in piece.notes[name]]
        ranked.notes[name] = sorted(leaders, key=lambda entry: (-entry["citations"], entry["cited"]))[:TOP]
    ranked.notes["works"] = with_titles(run, works[WORKS], ranked.notes["works"])
    return ranked


def with_titles(run: Runner, works: Sequence[Part], entries: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Describe a few cited things, each by its `release` if it has one. Unset fields are left out."""
    idents = [entry["release"] or entry["cited"] for entry in entries]
    found = run.one(_find_titles, works, idents).notes if entries else {}
    described = [entry | found.get(ident, {}) for entry, ident in zip(entries, idents, strict=True)]
    return [{name: value for name, value in entry.items() if value is not None} for entry in described]


def _find_titles(out: Output, works: Sequence[Part], idents: list[str]) -> None:
    for row in rows_with(works, pl.col("ident"), pl.Series(idents)).iter_rows(named=True):
        out.notes[row["ident"]] = {name: row[name] for name in _SHOWN}


def _rank_cited(out: Output, part: Part) -> None:
    edges = citations(part.scan()).select("cited", "target_release_ident", "target_url", "target_archive_status")
    to_pages = pl.col("target_url").is_not_null()
    loaded = edges.collect()
    works, pages = loaded.filter(~to_pages), loaded.filter(to_pages)
    status = pl.col("target_archive_status").fill_null("notchecked").cast(pl.Enum(ARCHIVE_STATUSES))
    cited_works = works.group_by("cited").len("citations")
    cited_pages = pages.group_by("cited").agg(citations=pl.len(), status=status.min().cast(pl.String))
    out.counts.update(cited=cited_works.height + cited_pages.height, pages=cited_pages.height)
    count_by(out, "pages", cited_pages.lazy(), "status")
    out.notes["works"] = with_releases(_top(cited_works), works).to_dicts()
    out.notes["pages"] = (
        with_releases(_top(cited_pages), pages).select("cited", "url", "status", "citations").to_dicts()
    )


def _top(cited: pl.DataFrame) -> pl.DataFrame:
    return cited.top_k(TOP, by=["citations", "cited"], reverse=[False, True])
