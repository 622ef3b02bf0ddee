"""The Crossref harvest, against the stand-in for Crossref's API, whose clock starts at 02:17 on 1 January 2031."""

import gzip
import json
from datetime import UTC, datetime, timedelta

import pytest

from refcat.errors import RefcatError
from refcat.fetch.client import Client
from refcat.fetch.crossref_api import CrossrefApi
from refcat.fetch.harvest.windows import DAY, Window, WindowDownload
from tests.archive_server import cut, json_reply, status
from tests.living_services import recorded_exchanges, replayed

SINCE = "crossref:since=2030-12-29"
CONTACT = "me+refcat@example.org"


def works(*numbers, **fields):
    return [{"DOI": f"10.5555/{number}", **fields} for number in numbers]


def spoil_pages(server, *faults):
    """Each fault spoils one request for a page of works, and None lets one pass. Counts are not spoiled."""
    waiting = iter(faults)

    def fault(request, serve):
        spoil = next(waiting, None) if "cursor" in request.query else None
        return spoil(request, serve) if spoil else serve(request)

    server.heal()
    server.fail("/works", fault, always=True)


def page(total, *numbers):
    return lambda *_: json_reply({"message": {"items": works(*numbers), "total-results": total}})


@pytest.fixture
def harvest(server, fetch):
    """Gives the numbers of the works in each file."""

    def run(source=SINCE, **options):
        server.requests.clear()
        files = fetch(source, setting="crossref", **options)
        return [[int(json.loads(line)["DOI"][8:]) for line in gzip.decompress(file).splitlines()] for file in files]

    return run


def cursors(server):
    return [request.query["cursor"] for request in server.requests if "cursor" in request.query]


def test_a_run_adds_what_was_indexed_since_the_last_one_up_to_this_moment(server, harvest):
    server.index("2030-12-20T10:00:00", *works(0))
    server.index("2030-12-29T00:00:00", *works(1, 2, 3))
    server.index("2030-12-31T23:59:59", *works(4))
    server.index("2031-01-01T02:00:00", *works(5))
    assert harvest(month="2031-01") == [[1, 2, 3], [4], [5]]
    server.now += timedelta(days=1)
    server.index("2031-01-01T12:00:00", *works(2, title="Corrected"))
    assert harvest(month="2031-01") == [[1, 2, 3], [4], [5]] and not server.requests
    assert harvest(month="2031-02") == [[1, 2, 3], [4], [5], [2]]
    assert cursors(server).count("*") == 2
    assert harvest() == [[1, 2, 3], [4], [5], [2]] and not cursors(server)


def test_a_work_that_is_cited_during_the_harvest_is_not_missed(server, harvest):
    def cite(request, serve):
        server.now += timedelta(days=2)  # a harvest can take that long
        server.index("2031-01-02T09:00:00", *works(4))
        server.index("2031-01-03T02:00:00", *works(6))
        return serve(request)

    server.index("2030-12-29T12:00:00", *works(1, 2, 3, 4, 5))
    server.index("2030-12-30T12:00:00", *works(6))
    spoil_pages(server, None, cite)
    assert harvest() == [[1, 2, 3, 5], [4], [6]]


@pytest.mark.parametrize("expired", [False, True])
def test_a_harvest_resumes_with_no_gap_and_no_repeat(server, harvest, tmp_path, expired):
    server.index("2030-12-29T12:00:00", *works(*range(1, 8)))
    spoil_pages(server, None, None, cut(40))
    with pytest.raises(RefcatError, match="was cut"):
        harvest(retries=0)
    with next(tmp_path.rglob("*.partial")).open("ab") as file:
        file.write(b"\x1f\x8bhalf a page")
    if expired:
        server.expire_cursors()
    assert harvest() == [list(range(1, 8))]
    assert cursors(server)[0] != "*" and (cursors(server)[1] == "*") == expired
    assert not [*tmp_path.rglob("*.partial"), *tmp_path.rglob("*.bookmark")]


@pytest.mark.parametrize(
    "fault", [page(3), page(0), status(429), status(200), status(200, body=b'{"status": "ok", "message": {}}')]
)
def test_a_bad_answer_does_not_end_a_day(server, harvest, fault):
    server.index("2030-12-29T12:00:00", *works(1, 2, 3))
    spoil_pages(server, None, fault)
    assert harvest() == [[1, 2, 3]]


@pytest.mark.parametrize("accepted", [False, True])
def test_a_day_that_is_short_twice_fails_the_run_and_is_harvested_again(server, harvest, accepted):
    server.index("2030-12-29T12:00:00", *works(1, 2, 3))
    spoil_pages(server, None, page(3), None, page(3))
    if accepted:
        assert harvest(accept_loss=True) == [[1, 2]]
    else:
        with pytest.raises(RefcatError, match=r"counts 3 works for .*until-index-date:2030-12-29, but twice sent"):
            harvest()
    assert harvest() == [[1, 2], [3]]


@pytest.mark.parametrize(("shown", "months"), [((), 3), ((1,), 1)], ids=["empty", "short"])
def test_a_day_that_crossref_also_counted_wrongly_is_completed_later(server, harvest, shown, months):
    server.index("2030-12-29T12:00:00", *works(*shown))
    for month in range(months):
        server.index(f"{server.now:%Y-%m-%dT%H:%M:%S}", *works(10 + month))
        harvest()
        server.now += timedelta(days=8)
    server.index("2030-12-29T12:00:00", *works(1, 2))
    assert sorted(number for file in harvest() for number in file)[:2] == [1, 2]


def test_the_works_of_a_damaged_file_are_fetched_again_wherever_they_are_now(server, harvest, tmp_path):
    server.index("2030-12-29T12:00:00", *works(1, 2))
    server.index("2030-12-30T12:00:00", *works(3))
    harvest()
    server.index("2031-01-01T02:00:00", *works(2))
    next(tmp_path.rglob("indexed-2030-12-29*")).write_bytes(b"damaged")
    assert harvest() == [[3], [1], [2]]
    assert len(list(tmp_path.rglob("indexed-*"))) == 3


@pytest.mark.parametrize(("contact", "connections"), [("", 1), (CONTACT, 3)])
def test_it_uses_the_connections_and_the_rate_that_crossref_allows(server, harvest, contact, connections):
    server.rate, server.latency = (100, "1s"), 0.15
    assert harvest("crossref:since=2030-12-27", contact=contact) == []
    assert server.most_connections == connections
    times = server.crossref_times
    assert times[-1] - times[0] >= (len(times) - 1) / 100
    server.rate, server.latency, times[:] = (20, "1s"), 0, []
    harvest("crossref:since=2030-12-27", contact=contact)
    assert times[-1] - times[1] >= (len(times) - 3) / 20 > 0


def test_the_contact_is_sent_and_not_stored(server, harvest, tmp_path):
    server.index("2030-12-29T12:00:00", *works(1))
    harvest(contact=CONTACT)
    assert {request.query["mailto"] for request in server.requests} == {CONTACT}
    assert not any(b"example.org" in path.read_bytes() for path in tmp_path.rglob("*") if path.is_file())
    with pytest.raises(RefcatError, match="--contact must be an email address"):
        harvest(contact="me")


def test_the_size_is_asked_for_first(server, mirror, harvest, tmp_path):
    server.index("2030-12-30T12:00:00", *works(*range(500)))
    assert mirror(SINCE, setting="crossref").forecast().summary == "500 works from Crossref, about 1.0 MB, in about 5 s"
    assert not cursors(server) and not list(tmp_path.iterdir())
    server.page_size = 1000
    harvest()
    assert mirror(SINCE, setting="crossref").forecast().summary == ""


@pytest.mark.parametrize("few_works", [100, 1], ids=["a journal", "a publisher"])
def test_a_filter_gives_all_its_works_and_later_only_the_changed_ones(server, harvest, monkeypatch, few_works):
    monkeypatch.setattr("refcat.fetch.harvest.harvest._FEW_WORKS", few_works)
    server.now = datetime(2000, 6, 1, tzinfo=UTC)
    server.index("2000-01-05T12:00:00", *works(1, 2, ISSN=["1111-1111"]), *works(9, ISSN=["9999-9999"]))
    server.index("2000-05-01T12:00:00", *works(3, ISSN=["2222-2222"]))
    first = harvest("crossref:filter=issn:1111-1111,issn:2222-2222")
    assert first == ([[1, 2], [3]] if few_works == 1 else [[1, 2, 3]])
    assert few_works == 1 or len(server.requests) == 4
    server.now += timedelta(days=30)
    server.index("2000-06-10T12:00:00", *works(1, ISSN=["1111-1111"]), *works(2, 4, ISSN=["1111-1111"], title="New"))
    assert harvest("crossref:filter=ISSN: 2222-2222, issn:1111-1111") == [*first, [2, 4]]
    assert all("from-index-date:2000-0" in each.query["filter"] for each in server.requests if "cursor" in each.query)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("0143-2095", "write filters as NAME:VALUE"),
        ("issn:0000-0000", "Crossref has no such works"),
        ("isn:0143-2095", "HTTP 400: Filter 'isn' specified but there is no such filter"),
        ("issn:0143-2095,from-index-date:2020", "sets the index dates itself"),
    ],
)
def test_a_wrong_filter_says_why(harvest, text, message):
    with pytest.raises(RefcatError, match=message):
        harvest(f"crossref:filter={text}")


def test_crossrefs_recorded_walk_with_its_two_429s(server, shared, tmp_path):
    exchanges = recorded_exchanges(shared)[:6]
    server.fail("/works", *map(replayed, exchanges))
    download = WindowDownload(tmp_path, Window(DAY, 2 * DAY), "")
    bookmark = download.run(CrossrefApi(Client(2, 0.001), server.url), lambda works: None)
    assert (bookmark.received, bookmark.is_short) == (3, False)
    assert len(gzip.decompress(download.file.read_bytes()).splitlines()) == 3
    recorded = [exchange["url"].partition("cursor=")[2].partition("&")[0] for exchange in exchanges]
    assert [cursor.replace("=", "%3D").replace("*", "%2A") for cursor in cursors(server)] == recorded
