import gzip
import hashlib
import random
import shutil
import time
from email.utils import formatdate

import pytest
import urllib3

from refcat.errors import RefcatError
from refcat.fetch import client
from tests.archive_server import FATCAT_FILE, Reply, corrupt, cut, dropped, ignore_range, status

DATA = random.Random(1).randbytes(5000)
OTHER = random.Random(2).randbytes(5000)


def ranges(server):
    return [request.headers.get("Range") for request in server.transfers()]


@pytest.fixture
def pauses(monkeypatch):
    slept = []
    monkeypatch.setattr(client.time, "sleep", slept.append)
    return slept


@pytest.mark.parametrize("sized", [True, False])
def test_a_cut_download_is_resumed_from_the_original_url(server, fetch, sized):
    server.add_fatcat("2024-02-18", DATA)
    server.fail(FATCAT_FILE, cut(1000, sized), cut(500, sized))
    assert fetch("fatcat:latest") == [DATA]
    assert ranges(server) == [None, "bytes=1000-", "bytes=1500-"]
    assert len({request.path for request in server.transfers()}) == 3
    assert all(request.headers["User-Agent"].startswith("refcat/0.") for request in server.requests)


def test_tries_that_make_progress_are_not_counted(server, fetch):
    server.fail("refs", cut(500), always=True)
    assert fetch(server.put("refs", DATA), retries=1) == [DATA]
    assert len(server.transfers()) == 10


def test_the_next_run_resumes(server, fetch):
    url = server.put("refs", DATA)
    server.fail("refs", cut(1200))
    with pytest.raises(RefcatError, match=r"files/refs: the connection .*was cut"):
        fetch(url, retries=0)
    assert fetch(url) == [DATA]
    assert ranges(server) == [None, "bytes=1200-"]


def test_a_download_that_was_whole_but_unchecked_is_not_repeated(server, fetch, tmp_path):
    url = server.put("refs", DATA)
    server.fail("refs", cut(10))
    with pytest.raises(RefcatError):
        fetch(url, retries=0)
    next(tmp_path.rglob("refs.partial")).write_bytes(DATA)
    assert fetch(url) == [DATA]
    assert ranges(server) == [None, "bytes=4999-"]


def test_an_ignored_range_starts_over(server, fetch):
    server.fail("refs", cut(1000), ignore_range())
    assert fetch(server.put("refs", DATA)) == [DATA]


@pytest.mark.parametrize("reply", [Reply(416), Reply(206, DATA[2000:], {"Content-Range": "bytes 2000-4999/5000"})])
def test_a_wrong_range_is_never_appended(server, fetch, reply):
    server.fail("refs", cut(1000), lambda request, serve: reply)
    assert fetch(server.put("refs", DATA)) == [DATA]


def test_a_server_that_never_gets_further_is_given_up(server, fetch):
    server.fail("refs", lambda request, serve: cut(100)(request, lambda r: ignore_range()(r, serve)), always=True)
    with pytest.raises(RefcatError, match="tries: 3"):
        fetch(server.put("refs", DATA))


@pytest.mark.parametrize("validator", [{"etag": False}, {"dated": False}, {"etag": False, "dated": False}])
def test_a_file_replaced_in_mid_download_is_not_spliced(server, fetch, validator):
    def replace_it(request, serve):
        reply = cut(1000)(request, serve)
        server.put("refs", OTHER, **validator)
        return reply

    server.fail("refs", replace_it)
    assert fetch(server.put("refs", DATA, **validator)) == [OTHER]


def test_a_spoiled_transfer_is_repeated_once(server, fetch):
    server.add_fatcat("2024-02-18", DATA)
    server.fail(FATCAT_FILE, corrupt())
    assert fetch("fatcat:latest") == [DATA]


@pytest.mark.parametrize(
    ("listed", "message"),
    [
        ({"sha1": "0" * 40}, "wrong checksum: its sha1"),
        ({"sha1": None, "md5": "0" * 32}, "wrong checksum: its md5"),
        ({"size": "6000"}, "sends 5,000 bytes, not 6,000"),
    ],
)
def test_a_file_unlike_its_description_fails_and_is_not_kept(server, fetch, tmp_path, listed, message):
    server.add_fatcat("2024-02-18", DATA, listed=listed)
    with pytest.raises(RefcatError, match=f"{FATCAT_FILE}: .*{message}"):
        fetch("fatcat:latest")
    assert len(server.transfers()) == 2
    assert not list(tmp_path.rglob("release_export*"))


def test_a_checksum_can_be_stated_with_a_url(server, fetch):
    url = server.put("refs", DATA, etag=False, dated=False)
    for _ in range(2):
        assert fetch(f"{url}#sha256={hashlib.sha256(DATA).hexdigest().upper()}") == [DATA]
    assert len(server.transfers()) == 1
    with pytest.raises(RefcatError, match="wrong checksum"):
        fetch(f"{url}#md5={'0' * 32}")
    with pytest.raises(RefcatError, match="takes 64 hexadecimal digits"):
        fetch(f"{url}#sha256=abc")


@pytest.mark.parametrize(
    ("name", "content", "encoding"),
    [("refs.jsonl", DATA, "gzip"), ("refs.gz", gzip.compress(DATA), "gzip"), ("refs.gz", gzip.compress(DATA), "label")],
    ids=["plain file", "compressed twice", "only labelled"],
)
def test_content_encoding_spoils_neither_sizes_nor_ranges(server, fetch, name, content, encoding):
    server.fail(name, cut(700))
    assert fetch(server.put(name, content, encoding=encoding)) == [content]
    assert ranges(server) == [None, "bytes=700-"]
    assert {request.headers["Accept-Encoding"] for request in server.requests} == {"identity"}


def test_bytes_of_two_encodings_are_not_mixed(server, fetch):
    def then_plain(request, serve):
        reply = cut(700)(request, serve)
        server.files["refs"].encoding = ""
        return reply

    server.fail("refs", then_plain)
    assert fetch(server.put("refs", DATA, encoding="gzip")) == [DATA]


def test_pauses_double_and_obey_retry_after(server, fetch, pauses):
    in_five_minutes = formatdate(time.time() + 300, usegmt=True)
    faults = status(503), dropped(), status(500), status(429, 77), status(503, in_five_minutes), status(429)
    server.fail("refs", *faults)
    assert fetch(server.put("refs", DATA), retries=6, retry_wait=1.5) == [DATA]
    assert pauses == [1.5, 3, 6, 77, pytest.approx(300, abs=60), 48]


def test_a_very_long_retry_after_ends_the_run(server, fetch, pauses):
    server.fail("refs", status(429, 86400))
    with pytest.raises(RefcatError, match="HTTP 429, and it asks for 86400 s"):
        fetch(server.put("refs", DATA))
    assert not pauses


def test_a_missing_file_is_not_retried(server, fetch, pauses):
    with pytest.raises(RefcatError, match="files/none: HTTP 404"):
        fetch(f"{server.url}/files/none")
    assert not pauses


def test_a_download_needs_no_method_that_only_new_urllib3_has(server, fetch, monkeypatch):
    monkeypatch.setattr(urllib3.HTTPResponse, "read1", None, raising=False)
    assert fetch(server.put("refs", DATA)) == [DATA]


def test_a_403_for_a_users_url_is_final(server, fetch, pauses):
    server.fail("refs", status(403))
    with pytest.raises(RefcatError, match="files/refs: HTTP 403"):
        fetch(server.put("refs", DATA))
    assert not pauses


def test_free_disk_is_checked_first(server, fetch, tmp_path):
    server.add_fatcat("2024-02-18", DATA, listed={"size": str(2 * shutil.disk_usage(tmp_path).total)})
    with pytest.raises(RefcatError, match=r"needs [\d,]+ MB more, and only [\d,]+ MB is free"):
        fetch("fatcat:latest")
    assert not server.transfers()


def test_progress_is_shown(server, mirror):
    shown = []
    mirror(server.put("refs", bytes(3_000_000))).update(lambda *progress: shown.append(progress))
    assert ("downloading, MB", 3, 3) in shown
