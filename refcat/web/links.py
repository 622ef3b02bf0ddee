"""Links references to web pages, and each page to its capture nearest in time."""

from collections.abc import Sequence

import polars as pl

from refcat.engine.lookup import Lookup, look_up, request_table, write_request
from refcat.engine.runner import Runner
from refcat.engine.storage import Output, Part, Product, Table, total_rows
from refcat.normalize.captures import ARCHIVED, KEY, NOT_CHECKED, capture_time, distance
from refcat.normalize.urls import FOUND_URL, READING, find_urls, readings
from refcat.schema import NUMBER, conform
from refcat.snapshot.columns import WEB_LINK
from refcat.web.captures import CAPTURES

URLS = Table("urls", pl.Schema({**FOUND_URL, "year": NUMBER}))  # with the year of the citing work
WEB_LINKS = Table("links", WEB_LINK)
READINGS = Table("readings", pl.Schema({**READING, "key": pl.UInt64(), "year": NUMBER}))
CAPTURE_REQUESTS = request_table("requests")

PLAYBACK = "https://web.archive.org/web/"
_UNDATED = 9999  # so that a work without a year gets the newest capture
_CITED_URL = ("ref", "plain")


def cited_urls(queries: pl.DataFrame) -> pl.DataFrame:
    """The rows of URLS for these rows of WEB_QUERY."""
    if queries.is_empty():  # common for some sources, and compiling the patterns is slow
        return URLS.empty()
    years = queries.select("ref", year=pl.col("source_year").fill_null(_UNDATED))
    return find_urls(queries).join(years, on="ref", maintain_order="left")


def link_pages(run: Runner, pages: Product, captures: Product, answers: Product) -> Product:
    """Write a file of WEB_LINKS for each file of URLS."""
    table = captures[CAPTURES] + answers[CAPTURES]
    if not total_rows(table):
        return run.map(_link_unchecked, [(urls,) for urls in pages[URLS]])
    read = read_urls(run, pages)
    linked = look_up(run, _link, table, read[CAPTURE_REQUESTS], [(part,) for part in read[READINGS]])
    return Product(read.parts | linked.parts, linked.counts)  # with the readings, so that they stay cached


def read_urls(run: Runner, pages: Product) -> Product:
    """Write the possible READINGS of each URL, and the CAPTURE_REQUESTS that look them up."""
    return run.map(_read_urls, [(urls,) for urls in pages[URLS]])


def explain_links(queries: pl.DataFrame, table: Sequence[Part]) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The readings of the URLs in WEB_QUERY rows, each with its `status` and whether it was `chosen`; and the links.

    `table` is the CAPTURES of IndexCaptures and ReadWaybackAnswers, and may be empty.
    """
    read = _readings(cited_urls(queries))
    judged = _with_nearest_capture(read, CAPTURES.read_rows(table, read["key"]))
    chosen = _choose(judged)
    marks = chosen.select(*_CITED_URL, "surt", chosen=True)
    shown = judged.join(marks, on=[*_CITED_URL, "surt"], how="left", maintain_order="left")
    return shown.select("ref", "url", "surt", "status", pl.col("chosen").fill_null(False)), _links(chosen)


def captures_of_edges(run: Runner, edges: Sequence[Part]) -> Product:
    """CAPTURES for a snapshot that is without its CDX files: what its own edges say of the pages that they cite."""
    return run.map(_read_captures, [(part,) for part in edges])


def _read_captures(out: Output, edges: Part) -> None:
    checked = edges.scan().filter(pl.col("target_archive_status") != NOT_CHECKED)
    playback = pl.col("target_wayback_url").str.strip_prefix(PLAYBACK)
    captures = checked.select(
        capture_time(playback.str.head(14)),
        surt="target_url_surt",
        status="target_archive_status",
        original=playback.str.slice(15),
    )
    if (found := captures.unique().with_columns(KEY).collect()).height:
        out.write(CAPTURES, found)


def _link_unchecked(out: Output, urls: Part) -> None:
    found = urls.read().filter("whole").unique(["ref", "surt"], keep="first", maintain_order=True)
    found = found.select("ref", target_url="url", target_url_surt="surt", target_archive_status=pl.lit(NOT_CHECKED))
    links = conform(found, WEB_LINK)
    out.write(WEB_LINKS, links)
    out.counts["links"] += links.height


def _read_urls(out: Output, urls: Part) -> None:
    read = _readings(urls.read())
    out.write(READINGS, read)
    write_request(out, CAPTURE_REQUESTS, read["key"])


def _readings(urls: pl.DataFrame) -> pl.DataFrame:
    years = urls.select("ref", "year").unique()
    return readings(urls.drop("year")).with_columns(KEY).join(years, on="ref", maintain_order="left")


def _link(out: Output, captures: Lookup, read: Part) -> None:
    links = _links(_choose(_with_nearest_capture(read.read(), captures.read())))
    out.write(WEB_LINKS, links)
    out.counts["links"] += links.height
    out.counts["archived"] += int((links["target_archive_status"] == ARCHIVED).sum())


def _with_nearest_capture(read: pl.DataFrame, captures: pl.DataFrame) -> pl.DataFrame:
    nearest = (
        read.select("surt", "year")
        .unique()
        .join(captures.drop("key"), on="surt")
        .sort(distance(pl.col("year")), "time", "original", nulls_last=True)
        .unique(["surt", "year"], keep="first")
    )
    judged = read.join(nearest, on=["surt", "year"], how="left", maintain_order="left")
    return judged.with_columns(pl.col("status").fill_null(NOT_CHECKED))


def _choose(judged: pl.DataFrame) -> pl.DataFrame:
    confirmed = pl.col("status") == ARCHIVED
    eligible = judged.filter(confirmed | (pl.col("rank") == 0))
    ordered = eligible.sort("ref", ~confirmed, "rank", maintain_order=True)
    return ordered.unique(_CITED_URL, keep="first", maintain_order=True)


def _links(chosen: pl.DataFrame) -> pl.DataFrame:
    return chosen.unique(["ref", "surt"], keep="first", maintain_order=True).select(
        "ref",
        target_url="url",
        target_url_surt="surt",
        target_wayback_url=PLAYBACK + pl.col("time").dt.strftime("%Y%m%d%H%M%S/") + pl.col("original"),
        target_archive_status="status",
    )
