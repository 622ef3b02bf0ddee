"""`crossref:since=DATE`, against the stand-in for Crossref's API, whose clock starts at 02:17 on 1 January 2031."""

import gzip
import itertools
import json
from datetime import timedelta

import pytest

from refcat.errors import RefcatError
from tests.archive_server import cut, json_reply, status

SINCE = "crossref:since=2030-12-29"


def works(*numbers):
    return [{"DOI": f"10.5555/{number}"} for number in numbers]


def served(request, serve):
    return serve(request)


@pytest.fixture
def harvest(server, fetch):
    """Gives the numbers of the works in each file."""

    def run(**options):
        server.requests.clear()
        files = fetch(SINCE, setting="crossref", **options)
        return [[int(json.loads(line)["DOI"][8:]) for line in gzip.decompress(file).splitlines()] for file in files]

    return run


def cursors(server):
    return [request.query["cursor"] for request in server.requests if "cursor" in request.query]


def test_each_day_that_is_over_is_one_file_for_good(server, harvest, tmp_path):
    server.index("2030-12-20T10:00:00", *works(0))
    server.index("2030-12-29T00:00:00", *works(1, 2, 3))
    server.index("2030-12-31T23:59:59", *works(4))
    server.index("2031-01-01T01:00:00", *works(5))
    assert harvest(month="2031-01") == [[1, 2, 3], [4]]
    server.now += timedelta(days=1)
    server.index("2031-01-01T12:00:00", *works(2))
    assert harvest(month="2031-01") == [[1, 2, 3], [4]] and not server.requests
    assert harvest(month="2031-02") == [[1, 2, 3], [4], [4, 5, 2]]
    assert cursors(server).count("*") == 1
    assert sorted(path.name for path in tmp_path.rglob("indexed-*"))[-1] == "indexed-2031-01-01.jsonl.gz"


def test_a_day_that_has_just_ended_is_left_to_settle(server, harvest):
    server.index("2030-12-31T12:00:00", *works(1))
    server.now -= timedelta(hours=2)
    assert harvest() == []


@pytest.mark.parametrize("expired", [False, True])
def test_a_harvest_resumes_with_no_gap_and_no_repeat(server, harvest, tmp_path, expired):
    server.index("2030-12-29T12:00:00", *works(*range(1, 8)))
    server.fail("/works", *[served] * 4, cut(40))
    with pytest.raises(RefcatError, match="was cut"):
        harvest(retries=0)
    with next(tmp_path.rglob("*.partial")).open("ab") as file:
        file.write(b"\x1f\x8bhalf a page")
    if expired:
        server.expire_cursors()
    assert harvest() == [list(range(1, 8))]
    assert cursors(server)[0] != "*" and (cursors(server)[1] == "*") == expired
    assert not [*tmp_path.rglob("*.partial"), *tmp_path.rglob("*.bookmark")]


def test_a_work_that_is_indexed_again_meanwhile_costs_no_other(server, harvest):
    def reindex(request, serve):
        server.index("2030-12-30T12:00:00", *works(1, 4))
        return serve(request)

    server.index("2030-12-29T12:00:00", *works(1, 2, 3, 4, 5))
    server.fail("/works", *[served] * 3, reindex)
    assert harvest() == [[1, 2, 3, 5], [1, 4]]


def test_a_day_that_ends_too_soon_is_gone_through_again(server, harvest):
    server.index("2030-12-29T12:00:00", *works(1, 2, 3))
    server.fail("/works", *[served] * 3, lambda *_: json_reply({"message": {"items": [], "total-results": 3}}))
    assert harvest() == [[1, 2, 1, 2, 3]]


@pytest.mark.parametrize("fault", [status(429), status(200), status(200, body=b'{"status": "ok", "message": {}}')])
def test_a_bad_answer_does_not_end_a_day(server, harvest, fault):
    server.index("2030-12-29T12:00:00", *works(1, 2, 3))
    server.fail("/works", *[served] * 3, fault)
    assert harvest() == [[1, 2, 3]]


def test_it_keeps_to_the_stated_rate_and_says_who_asks(server, harvest, tmp_path):
    server.rate = (50, "1s")
    harvest(contact="me+refcat@example.org")
    assert min(later - earlier for earlier, later in itertools.pairwise(server.crossref_times)) >= 1 / 50
    assert {request.query["mailto"] for request in server.requests} == {"me+refcat@example.org"}
    assert not any(b"example.org" in path.read_bytes() for path in tmp_path.rglob("*") if path.is_file())
    with pytest.raises(RefcatError, match="--contact must be an email address"):
        harvest(contact="me")


def test_the_size_is_asked_for_first(server, mirror, harvest):
    server.index("2030-12-30T12:00:00", *works(*range(500)))
    assert mirror(SINCE, setting="crossref").forecast() == "3 files, about 1.0 MB"
    assert not cursors(server)
    server.page_size = 1000
    harvest()
    assert mirror(SINCE, setting="crossref").forecast() == ""
