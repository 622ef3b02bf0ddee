"""Spends the month's budget of CDX API requests on the most cited pages that the CDX files lack."""

import logging
import sqlite3
from collections import Counter
from pathlib import Path

import polars as pl

from refcat.engine.keys import BY_HASH
from refcat.engine.lookup import Lookup, look_up
from refcat.engine.pool import Progress
from refcat.engine.runner import Runner
from refcat.engine.shuffle import copartition
from refcat.engine.storage import Output, Part, Partition, Product, Table
from refcat.errors import RefcatError
from refcat.fetch.client import FAILURES_OF_AN_OUTAGE, Client, NetworkError, Overloaded, check_url
from refcat.formats.input_files import InputFile
from refcat.reading.inputs import HASHES, identify
from refcat.web import answers
from refcat.web.captures import CAPTURE, CAPTURES
from refcat.web.cdx_api import CdxApi
from refcat.web.links import CAPTURE_REQUESTS, READINGS, read_urls
from refcat.web.shortlist import a_year_before, shortlist

log = logging.getLogger("refcat")

_Page = tuple[str, str]  # its SURT and its URL
_CITED_PAGE = {"surt": pl.String(), "url": pl.String(), "cited": pl.UInt32()}
UNCOVERED = Table("uncovered", pl.Schema({"key": pl.UInt64(), **_CITED_PAGE}), key=BY_HASH)
_TOP_PAGES = Table("top-pages", pl.Schema({**_CITED_PAGE, "again": pl.Boolean()}))


def count_uncovered(run: Runner, pages: Product, captures: Product) -> Product:
    """Write to UNCOVERED how often each chunk cites each page that the CDX files lack."""
    read = read_urls(run, pages)
    calls = [(part,) for part in read[READINGS]]
    if not captures[CAPTURES]:
        counted = run.map(_count, [(None, *call) for call in calls])
    else:
        counted = look_up(run, _count, captures[CAPTURES], read[CAPTURE_REQUESTS], calls)
    return Product(read.parts | counted.parts, counted.counts)  # with the readings, so that they stay cached


def _count(out: Output, captures: Lookup | None, read: Part) -> None:
    covered = pl.col("key").is_in((captures.read() if captures else CAPTURE.to_frame())["key"].implode())
    # Of a URL's readings, ask about those that rank above the best one with a capture, or else about the first.
    best_covered = pl.col("rank").filter(covered).min().over("ref", "plain").fill_null(1)
    wanted = read.read().filter("likely", pl.col("rank") < best_covered)
    counts = wanted.group_by("key").agg(pl.col("surt").first(), pl.col("url").min(), cited=pl.col("ref").n_unique())
    out.write(UNCOVERED, counts)
    out.counts["citations"] = int(counts["cited"].sum())


def ask_wayback(
    run: Runner,
    cited: Product,
    month: str,
    wayback_budget: int,
    store: Path,
    wayback_url: str,
    wayback_rate: float,
    client: Client,
) -> Product:
    """Add answers to the store. `unanswered` counts the pages that an outage left for the next run."""
    if not wayback_rate:
        raise RefcatError("--wayback-rate must be above 0; --wayback-budget 0 turns the look-ups off")
    check_url(wayback_url)
    api = CdxApi(wayback_url, wayback_rate, client)
    with answers.open_store(store) as connection:
        budget = wayback_budget - answers.asked_in(connection, month)
        wanted = _most_wanted(run, cited, stored(store), month, budget) if budget > 0 else []
        counts = _ask(api, wanted, connection, month, run.progress)
    return Product(counts=counts, notes={"store": stored(store)[0].sha256})


def stored(store: Path) -> list[InputFile]:
    """The store as an input, if there is one."""
    if not store.exists():
        return []
    if store.with_name(f"{store.name}-journal").exists():
        with answers.open_store(store):  # undoes the write that a killed run began
            pass
    return identify([store], store.with_name(HASHES))


def _ask(api: CdxApi, wanted: list[_Page], store: sqlite3.Connection, month: str, progress: Progress) -> Counter:
    answered = failures = 0
    for position, (surt, url) in enumerate(wanted):
        progress("asking", position, len(wanted))
        try:
            status, timestamps = api.ask(url)
        except NetworkError as error:
            log.warning("No answer about %s, which stays not checked until the next run: %s", surt, error)
            failures += 1
            if failures == FAILURES_OF_AN_OUTAGE or isinstance(error, Overloaded):
                break
        else:
            answers.add(store, answers.Answer(surt, url.partition("#")[0], month, status, " ".join(timestamps)))
            answered, failures = answered + 1, 0
    return Counter(answered=answered, unanswered=len(wanted) - answered)


def _most_wanted(run: Runner, cited: Product, store: list[InputFile], month: str, budget: int) -> list[_Page]:
    """The pages to ask about, in order."""
    a_year_ago = a_year_before(month)
    pairs = copartition(run, cited[UNCOVERED], answers.read_answers(run, store)[answers.ASKED])
    top_pages = run.map(_rank, [(*pair, a_year_ago, budget) for pair in pairs if pair[0].parts])[_TOP_PAGES]
    return [(page["surt"], page["url"]) for page in shortlist(run, top_pages, _top_pages, budget)]


def _rank(out: Output, cited: Partition, asked: Partition, a_year_ago: str, budget: int) -> None:
    pages = cited.scan().group_by("key").agg(pl.col("surt").first(), pl.col("url").min(), pl.col("cited").sum())
    pages = pages.join(asked.scan(answers.ASKED.schema), on="key", how="left").with_columns(
        again=pl.col("month").is_not_null()
    )
    out.write(_TOP_PAGES, _top_pages(pages.filter(~pl.col("again") | (pl.col("month") <= a_year_ago)), budget))


def _top_pages(pages: pl.LazyFrame, budget: int) -> pl.DataFrame:
    """Pages never asked for come before those whose answer is a year old."""
    ordered = pages.sort("again", "cited", "surt", descending=[False, True, False])
    return ordered.select(_TOP_PAGES.schema.names()).head(budget).collect()
