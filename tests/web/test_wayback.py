import contextlib
import json
import sqlite3
from urllib.parse import parse_qsl, urlsplit

import pytest

from refcat.engine.storage import Product
from refcat.errors import RefcatError
from refcat.fetch.client import Client, NetworkError
from refcat.web import cdx_api
from refcat.web.answers import STORE, read_answers
from refcat.web.cdx_api import CdxApi
from refcat.web.links import WEB_LINKS, link_pages
from refcat.web.wayback import ask_wayback, count_uncovered, stored
from tests.archive_server import EXCLUSION, Reply, cut, dropped, status
from tests.web.support import capture

A, B, C, D, E = (f"http://example.org/{name}" for name in "abcde")


@pytest.fixture
def api(server):
    return CdxApi(server.url, 1e6, Client(2, 0.001))


@pytest.fixture
def look_up(server, runner, pages, tmp_path):
    """Runs the stages from FindPages to LinkWebPages, and gives each cited page's status."""

    def run(*chunks, budget=10, month="2024-01", captures=None):
        server.requests.clear()
        cited, captures, store = pages(*chunks), captures or Product(), tmp_path / STORE
        counts = count_uncovered(runner("Count"), cited, captures)
        ask_wayback(runner("Ask"), counts, month, budget, store, server.url, 1e6, Client(1, 0.001))
        links = link_pages(runner("Link"), cited, captures, read_answers(runner("Answers"), stored(store)))
        return dict(row for part in links[WEB_LINKS] for row in part.read("target_url", "target_archive_status").rows())

    return run


def test_recorded_replies(server, api, shared):
    def replay(name):
        text = (shared / "samples/cdx_api" / name).read_text()
        exchange = json.loads(text)[0] if name.startswith("search") else {"status": 200, "body": text}
        server.heal()
        server.fail("cdx", status(exchange["status"], body=exchange["body"].encode()), status(200, body=b""))
        return api.ask(A)

    assert replay("search.json") == ("archived", ["19961231235847"])
    assert replay("search_raises_for_blocked_urls.json") == ("excluded", [])
    assert replay("search_multipage.json")[1][0] == "20010410213930"
    assert replay("output_json.json") == ("archived", ["19970126045828", "19971011050034", "19971211122953"])
    assert len(replay("output_json_resumekey.json")[1]) == 4
    assert replay("bad_timestamp_cdx.txt")[1] == ["20000125210430", "20000311052312", "20011120210446"]
    assert len(replay("zero_length_cdx.txt")[1]) == 5


def test_the_recorded_resume_keys_are_sent_back_as_recorded(server, api, shared):
    exchanges = json.loads((shared / "samples/cdx_api/search_multipage.json").read_text())
    server.fail("cdx", *(status(200, body=exchange["body"].encode()) for exchange in exchanges))
    assert api.ask(A)[1][-1] == "20010509235544"
    recorded = [dict(parse_qsl(urlsplit(exchange["url"]).query)).get("resumeKey") for exchange in exchanges]
    assert [request.query.get("resumeKey") for request in server.requests] == recorded


def test_a_much_captured_page_gets_its_late_captures_too(server, api):
    server.cdx_scan_limit = 3
    server.captures[A] = [capture(A, f"{year}0101", "404" if year < 2006 else "200") for year in range(2000, 2011)]
    assert api.ask(A) == ("archived", [f"{year}0101000000" for year in range(2006, 2011)])


@pytest.mark.parametrize("then", [status(200, body=b"\nkey\n"), status(400)], ids=["the same key", "refused"])
def test_early_captures_alone_are_no_answer(server, api, then):
    server.fail("cdx", status(200, body=f"{capture(A, 20000101)}\n\nkey\n".encode()), then)
    with pytest.raises(NetworkError, match="resume keys"):
        api.ask(A)


@pytest.mark.parametrize("body", [b"", b"[]\n", capture(A, 20100101, "404").encode()])
def test_no_successful_capture(server, api, body):
    server.captures[A] = Reply(body=body)
    assert api.ask(A) == ("notarchived", [])


@pytest.mark.parametrize(
    "fault",
    [status(429), status(503), status(200), status(200, body=b"[1"), status(403), status(404), dropped(), cut(0)],
    ids=["429", "503", "a page", "bad JSON", "client blocked", "404", "dropped", "cut"],
)
def test_an_outage_is_no_answer(server, api, fault):
    server.captures[A] = [capture(A, 20100101)]
    server.fail("cdx", fault, always=True)
    with pytest.raises(NetworkError):
        api.ask(A)


def test_a_url_stays_one_exact_query(server, api):
    api.ask("http://example.org/a?b=1&limit=0&c=/*#d")
    query = server.requests[0].query
    assert (query["url"], query["limit"], query["matchType"]) == (
        "http://example.org/a?b=1&limit=0&c=/%2A",
        "1000",
        "exact",
    )


def test_the_rate_holds_for_retries_too(server, monkeypatch):
    class Clock:
        now = 0.0

        def monotonic(self):
            return self.now

        def sleep(self, seconds):
            self.now += seconds

    monkeypatch.setattr(cdx_api, "time", clock := Clock())
    server.fail("cdx", status(503))
    api = CdxApi(server.url, 24, Client(2, 0.001))
    assert [api.ask(A)[0], api.ask(B)[0]] == ["notarchived"] * 2
    assert (len(server.lookups()), clock.now) == (3, 5.0)


def test_most_cited_first_within_a_monthly_budget(server, look_up, index):
    server.captures = {B: [capture(B, 20100101)], C: Reply(403, EXCLUSION.encode())}
    chunks, files = ([A, A, A, B, C, C, E], [B, B, D, D]), index([capture(A, 20100101)])
    statuses = {A: "archived", B: "archived", C: "excluded", D: "notarchived", E: "notchecked"}
    assert look_up(*chunks, budget=3, captures=files) == statuses
    assert server.lookups() == [B, C, D]
    assert look_up(*chunks, budget=3, captures=files) == statuses
    assert server.lookups() == []
    assert look_up(*chunks, budget=3, captures=files, month="2024-02") == statuses | {E: "notarchived"}
    assert server.lookups() == [E]


def test_a_year_old_answer_is_renewed_after_the_new_pages(server, look_up):
    look_up([A])
    server.captures[A] = [capture(A, 20240601)]
    assert look_up([A, A, B], month="2025-01")[A] == "archived"
    assert server.lookups() == [B, A]


def test_an_outage_stops_the_asking_and_costs_no_budget(server, look_up):
    server.fail("cdx", lambda request, serve: serve(request), *[status(503)] * 6)
    assert list(look_up([A, B, C, D, E], budget=5).values()) == ["notarchived", *["notchecked"] * 4]
    assert server.lookups() == [A, B, B, C, C, D, D]
    assert set(look_up([A, B, C, D, E], budget=5).values()) == {"notarchived"}


def test_a_server_that_keeps_saying_429_is_left_alone(server, look_up):
    server.fail("cdx", status(429), always=True)
    assert set(look_up([A, B]).values()) == {"notchecked"}
    assert server.lookups() == [A, A]


def test_a_url_that_the_api_rejects_is_not_asked_again(server, look_up):
    server.captures[A] = Reply(400)
    assert look_up([A]) == look_up([A]) == {A: "notchecked"}
    assert server.lookups() == []


def test_the_api_can_confirm_a_line_break(server, look_up):
    server.captures[f"{A}/tools"] = [capture(A, 20100101)]
    assert look_up([f"{A}/ tools, last accessed", f"{B}/ used here", f"{C}/ tools."]) == {
        f"{A}/tools": "archived",
        f"{B}/": "notarchived",
    }
    assert sorted(server.lookups()) == [f"{A}/tools", f"{B}/", f"{C}/tools"]


def test_a_damaged_or_newer_store_is_refused_and_kept(look_up, tmp_path):
    look_up([A])
    with contextlib.closing(sqlite3.connect(tmp_path / STORE)) as store:
        store.execute("PRAGMA user_version = 99")
    with pytest.raises(RefcatError, match="written by a newer refcat"):
        look_up([A])
    (tmp_path / STORE).write_text("scribble" * 100)
    with pytest.raises(RefcatError, match=r"answers.sqlite: .*Restore it"):
        look_up([A])
    assert (tmp_path / STORE).read_text() == "scribble" * 100
