"""How many things are cited, which of them most, and by what."""

import polars as pl

from refcat.catalog.tables import WORKS
from refcat.engine.runner import Runner
from refcat.engine.storage import Output, Part, Product
from refcat.normalize.captures import ARCHIVE_STATUSES, NOT_CHECKED
from refcat.publish.exports.by_work import CITING_WORK, count_citations
from refcat.publish.exports.indexes import CITATION_INDEX, citations, with_releases
from refcat.publish.report.describe import Entry, describe_works, without_unset
from refcat.publish.report.tally import count_by
from refcat.schema import EDGE_SOURCE

TOP = 20
FIRST_CITING = 5

IS_PAGE = pl.col("target_url").is_not_null()
PAGE_STATUS = (
    pl.col("target_archive_status").fill_null(NOT_CHECKED).cast(pl.Enum(ARCHIVE_STATUSES)).min().cast(pl.String)
)


def rank_cited(run: Runner, index: Product, works: Product) -> Product:
    """Notes `works` and `pages`. Each work has its first citing works as `cited_by`, newest first like `refs-in`."""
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
    """The top of the partitions' own rankings."""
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
    out.notes["works"] = _with_first_citing(_top(cited_works), works).to_dicts()
    top_pages = with_releases(_top(cited_pages), pages)
    out.notes["pages"] = top_pages.select("cited", "url", "status", "citations").to_dicts()


def _top(cited: pl.DataFrame) -> pl.DataFrame:
    return cited.top_k(TOP, by=["citations", "cited"], reverse=[False, True])


def _with_first_citing(top: pl.DataFrame, edges: pl.DataFrame) -> pl.DataFrame:
    newest_first = edges.join(top, on="cited", how="semi").sort(
        pl.col("source_year").neg(), EDGE_SOURCE, nulls_last=True
    )
    citing = newest_first.select("cited", CITING_WORK, year="source_year", article="source_wikipedia_article")
    distinct = citing.unique(["cited", "citing"], keep="first", maintain_order=True)
    first = distinct.group_by("cited").agg(cited_by=pl.struct("citing", "year", "article").head(FIRST_CITING))
    return top.join(first, on="cited")
