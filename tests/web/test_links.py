import random
from datetime import datetime, timedelta

import polars as pl
import pytest

from refcat.engine.storage import Product, scan, total_rows
from refcat.snapshot.columns import WEB_LINK, WEB_QUERY
from refcat.web.captures import CAPTURES
from refcat.web.links import WEB_LINKS, explain_links, link_pages
from tests.web.support import capture

PAGE = "http://example.org/page"
BROKEN = "(http://bio.example.org/ tools/create, last accessed 2013)"
DOUBTFUL = "(http://bio.example.org/ tools, last accessed 2013)"


@pytest.fixture
def link(runner, pages):
    def run(texts, captures=None):
        return link_pages(runner(), pages(texts), captures or Product(), Product())[WEB_LINKS][0].read()

    return run


def dates(links):
    return links["target_wayback_url"].str.extract(r"/web/(\d{8})").to_list()


@pytest.mark.parametrize("with_files", [False, True])
def test_a_part_per_chunk_and_a_row_per_page(runner, pages, index, with_files):
    captures = index([capture("http://other.example.org/", 20100101)]) if with_files else Product()
    chunks = (
        [f"{PAGE}, also at https://www.example.org/page/ and {PAGE}2", "In WWW. ACM"],
        [],
        ["https://doi.org/10.1/a"],
    )
    parts = link_pages(runner(), pages(*chunks), captures, Product())[WEB_LINKS]
    assert [(part.rows, part.read().schema) for part in parts] == [(2, WEB_LINK), (0, WEB_LINK), (0, WEB_LINK)]
    assert parts[0].read().rows() == [
        (0, PAGE, "org,example)/page", None, "notchecked"),
        (0, f"{PAGE}2", "org,example)/page2", None, "notchecked"),
    ]


def test_the_successful_capture_nearest_to_the_citing_year(link, index):
    times = [(20050101, "200"), (20100702, "404"), (20100703, "301"), (20101120, "200"), (20180101, "200")]
    captures = index([capture("https://www.example.org/Page/", *time) for time in times])
    links = link([(PAGE, year) for year in (1990, 2010, 2016, None)], captures)
    assert dates(links) == ["20050101", "20101120", "20180101", "20180101"]
    assert links.row(0)[3:] == ("https://web.archive.org/web/20050101000000/https://www.example.org/Page/", "archived")


def test_a_revisit_counts_only_if_it_saw_what_a_success_saw(link, index):
    revisits = [capture(PAGE, 20100101, "-", "GOOD"), capture(PAGE, 20150101, "-", "MOVED")]
    captures = index([capture(PAGE, 20000101, digest="sha1:GOOD"), capture(PAGE, 20140101, "301", "MOVED")], revisits)
    assert dates(link([(PAGE, 2015)], captures)) == ["20100101"]


@pytest.mark.parametrize("captured", [None, ["", "tools"], ["", "tools/create"]])
def test_a_sure_line_break_is_closed_whatever_is_captured(link, index, captured):
    captures = captured and index([capture(f"http://bio.example.org/{path}", 20130101) for path in captured])
    status = "archived" if "tools/create" in (captured or []) else "notchecked"
    links = link([BROKEN], captures)
    assert links["target_url", "target_archive_status"].rows() == [("http://bio.example.org/tools/create", status)]


@pytest.mark.parametrize(("captured", "paths"), [(None, []), ([""], []), (["", "tools"], ["tools"])])
def test_a_doubtful_one_is_linked_only_when_a_capture_confirms_it(link, index, captured, paths):
    captures = captured and index([capture(f"http://bio.example.org/{path}", 20130101) for path in captured])
    assert link([DOUBTFUL], captures)["target_url"].to_list() == [f"http://bio.example.org/{path}" for path in paths]


def test_a_year_after_a_url_is_not_part_of_it_but_a_full_stop_can_be(link, index):
    captures = index([capture(f"http://example.org/{path}", 20130101) for path in ("2013", "Acme_Inc.")])
    links = link(["http://example.org/ 2013.", "http://example.org/Acme_Inc."], captures)
    assert links["target_url"].to_list() == ["http://example.org/", "http://example.org/Acme_Inc."]


def test_explain_shows_the_readings(index):
    table = index([capture("http://bio.example.org/usedhere", 20130101)])[CAPTURES]
    query = pl.DataFrame([{"ref": 7, "unstructured": "http://bio.example.org/used here"}], WEB_QUERY)
    read, links = explain_links(query, table)
    assert read["url", "status", "chosen"].rows() == [
        ("http://bio.example.org/used", "notchecked", False),
        ("http://bio.example.org/usedhere", "archived", True),
    ]
    assert links["ref", "target_url"].rows() == [(7, "http://bio.example.org/usedhere")]
    assert explain_links(query, [])[1]["target_url"].to_list() == ["http://bio.example.org/used"]
    assert explain_links(query.clear(), table)[1].is_empty()


@pytest.mark.parametrize("partition_rows", [150, 200_000])
def test_thinning_and_partitions_never_lose_the_nearest_capture(runner, pages, index, partition_rows):
    rng = random.Random(7)
    times = {
        f"{PAGE}{n}": [datetime(2000, 1, 1) + timedelta(seconds=rng.randrange(5 * 10**8)) for _ in range(n)]
        for n in range(1, 60)
    }
    lines = [capture(url, f"{time:%Y%m%d%H%M%S}") for url in times for time in times[url]]
    rng.shuffle(lines)
    cited = [(url, year) for url in times for year in range(1999, 2018)]
    captures = index(lines[:900], lines[900:], partition_rows=partition_rows)
    linked = link_pages(runner("Link", partition_rows), pages(cited[:500], cited[500:]), captures, Product())
    nearest = [min(times[url], key=lambda time: abs(time - datetime(year, 7, 2))) for url, year in cited]
    assert dates(scan(linked[WEB_LINKS]).collect()) == [f"{time:%Y%m%d}" for time in nearest]


def test_a_page_with_a_million_captures_costs_three_rows_a_year(link, index):
    times = pl.datetime_range(datetime(2001, 1, 1), datetime(2020, 1, 7), "10m", eager=True)
    captures = index(times.dt.strftime(f"k %Y%m%d%H%M%S {PAGE} text/html 200 D%s 1").to_list())
    assert len(times) > 1_000_000
    assert total_rows(captures[CAPTURES]) <= 60
    assert dates(link([(PAGE, 2010)], captures)) == ["20100702"]
