"""Selects the references that no paper matched, to be tried as books and then as web pages."""

import polars as pl

from refcat.catalog.tables import IDENTIFIER_KEY
from refcat.engine.chunks import Chunk, as_chunks, by_chunk
from refcat.engine.lookup import write_request
from refcat.engine.runner import Runner
from refcat.engine.storage import Output, Part, Product, Table
from refcat.matching.clean import GIVEN, IDENTIFIER_REQUESTS, MENTIONS, OWNERS, PIECES, is_among
from refcat.matching.verifying import UNUSED_REASON, decisions_of
from refcat.normalize.mentions import MENTION
from refcat.schema import conform
from refcat.snapshot.columns import WEB_QUERY
from refcat.web.links import URLS, cited_urls

_ALL_URLS = Table("all-urls", URLS.schema)


def book_queries(
    pieces: pl.DataFrame, mentions: pl.DataFrame, papers: pl.DataFrame
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The pieces and ISBNs to try. A piece that is linked to a book's release is tried as that release."""
    linked = papers.drop_nulls("ident")
    books = linked.drop_nulls("book_title").filter(pl.len().over("piece") == 1)
    as_releases = books.select("piece", title="book_title", authors="book_authors", has_publisher=True)
    their_isbns = books.select("piece", value="book_isbns").explode("value").drop_nulls()
    their_isbns = their_isbns.with_columns(scheme=pl.lit("isbn"), position=0, reading=0, unsure=False)
    taken = linked.join(books, on="piece", how="anti")
    own_isbns = mentions.filter(pl.col("scheme") == "isbn").join(taken, on="piece", how="anti")
    as_releases = conform(as_releases.with_columns(revision=as_releases.hash_rows()), pieces.schema)
    return (
        pl.concat([pieces.join(linked, on="piece", how="anti"), as_releases]),
        pl.concat([conform(own_isbns, MENTION), conform(their_isbns, MENTION)]),
    )


def select_book_queries(run: Runner, references: Product, papers: Product) -> Product:
    """A product in the shape of the cleaned references, for the same stages to match with books."""
    return run.map(_select_book_queries, by_chunk(references[PIECES], references[MENTIONS], decisions_of(papers)))


def _select_book_queries(out: Output, pieces: Part, mentions: Part, papers: Chunk) -> None:
    decisions = papers.read()
    is_used = ~is_among(decisions.filter(reason=UNUSED_REASON))
    described, isbns = book_queries(pieces.read().filter(is_used), mentions.read().filter(is_used), decisions)
    out.write(PIECES, described)
    out.write(MENTIONS, isbns)
    write_request(out, IDENTIFIER_REQUESTS["isbn"], isbns.select(IDENTIFIER_KEY).to_series())
    out.counts["queries"] = described.height


def web_queries(references: pl.LazyFrame) -> pl.DataFrame:
    may_hold_url = pl.col("url").is_not_null() | pl.col("unstructured").str.contains(r"(?i-u)https?:|www\.|ftp:")
    return references.with_row_index("ref").select(WEB_QUERY.names()).filter(may_hold_url).collect()


def unlinked(queries: pl.DataFrame, owners: pl.DataFrame, decisions: pl.DataFrame) -> pl.DataFrame:
    linked = owners.filter(is_among(decisions.drop_nulls("ident")))
    return queries.filter(~pl.col("ref").is_in(linked["ref"].implode()))


def find_pages(run: Runner, references: Product, papers: Product, books: Product) -> Product:
    """The URLs of linked references are kept too, so that a later month need not look for any again."""
    found = run.map(_find_urls, [(given,) for given in as_chunks(references[GIVEN]).values()])
    decisions = filter(None, map(decisions_of, (papers, books)))
    pages = run.map(_find_pages, by_chunk(found[_ALL_URLS], references[OWNERS], *decisions))
    return Product.gather([pages, found])


def _find_urls(out: Output, given: Chunk) -> None:
    out.write(_ALL_URLS, cited_urls(web_queries(given.scan())))


def _find_pages(out: Output, all_urls: Part, owners: Part, *decisions: Chunk) -> None:
    urls = unlinked(all_urls.read(), owners.read(), pl.concat(some.read("piece", "ident") for some in decisions))
    out.write(URLS, urls)
    out.counts["queries"] = urls["ref"].n_unique()
