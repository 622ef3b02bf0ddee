"""Counts and ranks the cited works and web pages, and describes the works in a ranking."""

from collections.abc import Iterable, Sequence
from typing import Any

import polars as pl

from refcat.catalog.tables import WORKS
from refcat.engine.runner import Runner
from refcat.engine.storage import Output, Part, Product
from refcat.normalize.captures import ARCHIVE_STATUSES, NOT_CHECKED
from refcat.normalize.shown import shown_text, shown_title
from refcat.publish.exports.by_work import IS_BOOK, count_citations
from refcat.publish.exports.indexes import CITATION_INDEX, citations
from refcat.publish.report.tally import count_by
from refcat.schema import conform
from refcat.snapshot.columns import CITING_WORK, EDGE_SOURCE, WORK

Entry = dict[str, Any]

TOP = 20
FIRST_CITING = 5

IS_PAGE = pl.col("target_url").is_not_null()
PAGE_STATUS = (
    pl.col("target_archive_status").fill_null(NOT_CHECKED).cast(pl.Enum(ARCHIVE_STATUSES)).min().cast(pl.String)
)


def rank_cited(run: Runner, index: Product, works: Product) -> Product:
    """Rank `works` and `pages` in the notes. Each work's `cited_by` has its newest citing works."""
    products = run.each(_rank_cited, [(part,) for part in index[CITATION_INDEX]])
    top_works, top_pages = (most_cited(products, name, TOP) for name in ("works", "pages"))
    citing = [entry for work in top_works for entry in work["cited_by"]]
    names = [work["cited"] for work in top_works] + [entry["citing"] for entry in citing]
    described = describe_works(run, works[WORKS], names)
    for entry in citing:
        entry.update(described.get(entry["citing"], {}))
    top_works = [
        work | described.get(work["cited"], {}) | {"cited_by": list(map(without_unset, work["cited_by"]))}
        for work in top_works
    ]
    return Product(counts=Product.gather(products).counts, notes={"works": top_works, "pages": top_pages})


def most_cited(products: list[Product], note: str, count: int) -> list[Entry]:
    """Merge the partitions' rankings, and keep the first `count` entries."""
    entries = (entry for product in products for entry in product.notes[note])
    return sorted(entries, key=lambda entry: (-entry["citations"], entry["cited"], entry.get("before")))[:count]


def _rank_cited(out: Output, part: Part) -> None:
    edges = citations(part.scan()).select("cited", "^source_.*$", "^target_.*$").collect()
    works, pages = edges.filter(~IS_PAGE), edges.filter(IS_PAGE)
    cited_works, cited_pages = (
        count_citations(some.lazy()).drop("from_wikipedia").collect() for some in (works, pages)
    )
    cited_pages = cited_pages.join(pages.group_by("cited").agg(status=PAGE_STATUS), on="cited")
    out.counts.update(cited=cited_works.height + cited_pages.height, pages=cited_pages.height)
    count_by(out, "pages", cited_pages.lazy(), "status")
    out.notes["works"] = _with_first_citing(top_cited(cited_works), works).to_dicts()
    top_pages = top_cited(cited_pages)
    urls = pages.join(top_pages, on="cited", how="semi").group_by("cited").agg(url=pl.col("target_url").mode().min())
    top_pages = top_pages.join(urls, on="cited", maintain_order="left")
    out.notes["pages"] = top_pages.select("cited", "url", "status", "citations").to_dicts()


def top_cited(cited: pl.DataFrame) -> pl.DataFrame:
    return cited.top_k(TOP, by=["citations", "cited"], reverse=[False, True])


def _with_first_citing(top: pl.DataFrame, edges: pl.DataFrame) -> pl.DataFrame:
    newest_first = edges.join(top, on="cited", how="semi").sort(
        pl.col("source_year").neg(), EDGE_SOURCE, nulls_last=True
    )
    citing = newest_first.select(
        "cited", CITING_WORK, year="source_year", release="source_release_ident", article="source_wikipedia_article"
    )
    distinct = citing.unique(["cited", "citing"], keep="first", maintain_order=True)
    first = distinct.group_by("cited").agg(
        cited_by=pl.struct("citing", "release", "year", "article").head(FIRST_CITING)
    )
    return top.join(first, on="cited")


def describe_works(run: Runner, works: Sequence[Part], names: Iterable[str]) -> dict[str, Entry]:
    """For each of these works that the catalog has: its preferred `release`, and that one's DOI, title and so on."""
    wanted = sorted(set(names))
    found = run.each(_find_releases, [(part, wanted) for part in works] if wanted else [])
    rows = [row for product in found for row in product.notes["releases"]]
    # Format 1 marks no release as preferred, so there the first ident stands for the work.
    best_last = sorted(rows, key=lambda row: (not row["preferred"], row["release"] or ""), reverse=True)
    return {row["work"]: without_unset(row | {"work": None, "preferred": None}) for row in best_last}


def without_unset(entry: Entry) -> Entry:
    return {name: value for name, value in entry.items() if value is not None}


def _find_releases(out: Output, works: Part, names: list[str]) -> None:
    shown = pl.col("^(?:ident|work|preferred|doi|title|first_author|year|container|retracted)$")  # Some are newer.
    releases = conform(works.scan().filter(pl.col("work").is_in(names)).select(shown).collect(), WORK)
    best = releases.sort("preferred", "ident", descending=[True, False], nulls_last=True).unique("work", keep="first")
    out.notes["releases"] = best.select(
        "work",
        "preferred",
        pl.when(~IS_BOOK).then("ident").alias("release"),
        "doi",
        shown_title(pl.col("title")),
        shown_text(pl.col("first_author")),
        "year",
        shown_text(pl.col("container")),
        pl.when("retracted").then(True).alias("retracted"),
    ).to_dicts()
