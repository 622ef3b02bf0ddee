import json
import os
from pathlib import Path

import pytest

from refcat.errors import RefcatError
from refcat.fetch.client import public
from refcat.fetch.ledger import release_pins
from refcat.fetch.upstream import is_remote
from refcat.reading import inputs
from tests.archive_server import FATCAT_FILE, File, cut, status


def kept(folder):
    return sorted(path.name for path in folder.glob("downloads/*/*/*"))


def test_latest_is_the_newest_export_whose_data_is_uploaded(server, fetch, caplog):
    caplog.set_level("INFO", "refcat")
    server.add_fatcat("2023-09-24", b"older")
    server.add_fatcat("2024-02-18", b"newest")
    server.add_fatcat("2024-03-01")
    assert fetch("fatcat:latest") == [b"newest"]
    assert "is fatcat_bulk_exports_2024-02-18, since fatcat_bulk_exports_2024-03-01 has no data yet" in caplog.text
    assert not any("count" in request.query for request in server.requests)
    assert fetch("fatcat:fatcat_bulk_exports_2023-09-24") == [b"older"]


@pytest.mark.parametrize(
    ("setting", "source", "message"),
    [
        ("releases", "fatcat:latest", "no fatcat export whose data is uploaded"),
        ("releases", "fatcat:fatcat_bulk_exports_2024-03-01", "may not be uploaded yet"),
        ("releases", "fatcat:../nothing", "has no item of that name"),
        ("refs", "fatcat:latest", "belongs with --releases"),
        ("openlibrary", "openlibrary:2024", "write openlibrary:latest"),
        ("openlibrary", "openlibrary:latest", "ol_dump_editions_latest.txt.gz: HTTP 404"),
        ("datacite", "datacite:latest", "can't be fetched unattended"),
        ("refs", "s3://bucket/refs", "only http and https"),
        ("refs", "http:///refs", "URLs with a host"),
    ],
)
def test_what_cannot_be_resolved_says_why(server, fetch, setting, source, message):
    server.add_fatcat("2024-03-01")
    with pytest.raises(RefcatError, match=message):
        fetch(source, setting=setting)


@pytest.mark.parametrize(
    "fault", [status(503), status(200), *(status(200, body=body) for body in (b'{"error": "busy"}', b"{}", b"[]"))]
)
def test_trouble_with_the_newest_item_never_selects_an_older_one(server, fetch, fault):
    server.add_fatcat("2023-09-24", b"older")
    server.fail(f"metadata/{server.add_fatcat('2024-02-18', b'newest')}", fault, always=True)
    with pytest.raises(RefcatError, match="tries: 3"):
        fetch("fatcat:latest")


def test_real_metadata_gives_size_and_checksum(server, mirror, shared):
    recorded = (shared / "samples/archive_org/metadata_nasa.json").read_bytes()
    server.fail("metadata", status(200, body=recorded))
    [remote] = mirror().upstream.resolve("refs", f"{server.url}/download/nasa/globe_west_540.jpg").remotes
    assert (remote.size, remote.checksum) == (66065, "sha1=3e20a009994405f535cdf07cdc2974cef2fce8f2")


def test_an_item_without_checksums_is_known_by_its_headers(server, fetch):
    for data in (b"one", b"two"):
        server.add_fatcat("2024-02-18", data, listed={"md5": None, "sha1": None, "size": None})
        assert fetch("fatcat:latest") == fetch("fatcat:latest") == [data]
    assert len(server.downloads()) == 2


def test_open_library_dumps(server, fetch, tmp_path):
    server.add_openlibrary("2024-01-31", editions=b"e1", works=b"w1", authors=b"a1")
    assert fetch("openlibrary:latest", setting="openlibrary", month="2024-02") == [b"e1", b"w1", b"a1"]
    server.add_openlibrary("2024-02-29", editions=b"e2", works=b"w2", authors=b"a2", redirects=b"r2")
    next(tmp_path.rglob("ol_dump_works*")).unlink()
    assert fetch("openlibrary:latest", setting="openlibrary", month="2024-02") == [b"e1", b"w1", b"a1"]
    assert fetch("openlibrary:latest", setting="openlibrary", month="2024-03") == [b"e2", b"w2", b"a2", b"r2"]
    assert all("2024-02-29" in name for name in kept(tmp_path))


@pytest.mark.parametrize("server_kind", [{}, {"etag": False}, {"dated": False}])
def test_only_a_changed_file_is_downloaded_again(server, mirror, fetch, server_kind):
    url = server.put("refs", b"one", **server_kind)
    fetch(url)
    assert mirror(url).is_current()
    server.put("refs", b"two", **server_kind)
    assert fetch(url) == [b"two"]
    assert len(server.downloads()) == 2


def test_a_server_that_refuses_head(server, mirror, fetch):
    url = server.put("refs", b"signed", head=False)
    assert fetch(url) == [b"signed"]
    assert mirror(url).is_current()
    assert [request.headers.get("Range") for request in server.transfers()] == ["bytes=0-0", None, "bytes=0-0"]


def test_without_a_validator_every_run_downloads(server, fetch, tmp_path):
    for data in (b"one", b"two"):
        assert fetch(server.put("refs", data, etag=False, dated=False)) == [data]
    assert kept(tmp_path) == ["refs"]


def test_urls_that_differ_in_their_query_are_different_files(server, fetch):
    url = server.put("refs", b"one", etag=False)
    fetch(f"{url}?part=1", f"{url}?part=2")
    assert [request.query for request in server.transfers()] == [{"part": "1"}, {"part": "2"}]


def test_a_run_resolves_once(server, mirror):
    copies = mirror(server.put("refs", b"one"))
    copies.update(lambda *progress: None)
    server.put("refs", b"two")
    server.requests.clear()
    assert copies.is_current()
    assert not server.requests


def test_a_month_keeps_to_its_dumps(server, fetch):
    server.add_fatcat("2024-01-01", b"january's export")
    url = server.put("more", b"one")
    server.fail(FATCAT_FILE, cut(4))
    with pytest.raises(RefcatError):
        fetch(url, "fatcat:latest", month="2024-01", retries=0)
    server.add_fatcat("2024-01-20", b"later")
    server.put("more", b"two")
    assert fetch(url, "fatcat:latest", month="2024-01") == [b"one", b"january's export"]
    assert fetch(url, "fatcat:latest", month="2024-02") == [b"two", b"later"]


@pytest.mark.parametrize("fate", ["replaced", "deleted", "unreachable"])
def test_a_month_moves_on_from_a_dump_that_cannot_be_had(server, fetch, fate):
    item = server.add_fatcat("2024-01-01", b"the first try")
    server.fail(f"{item}/", cut(4), *[status(503)] * (9 if fate == "unreachable" else 0))
    with pytest.raises(RefcatError):
        fetch("fatcat:latest", month="2024-01", retries=0)
    server.add_fatcat("2024-01-01" if fate == "replaced" else "2024-01-02", b"a better try!")
    if fate == "deleted":
        del server.items[item]
    assert fetch("fatcat:latest", month="2024-01") == [b"a better try!"]


def test_a_released_pin_is_resolved_anew(server, fetch, tmp_path):
    url = server.put("refs", b"one")
    fetch(url, month="2024-01")
    release_pins(tmp_path, "2024-01", "a failed run")
    fetch(url, month="2024-01")
    assert len(server.downloads()) == 1
    server.put("refs", b"two")
    release_pins(tmp_path, "2024-01", "a failed run")
    assert fetch(url, month="2024-01") == [b"two"]


def test_superseded_downloads_go_and_other_files_stay(server, fetch, tmp_path):
    fetch(server.put("january", b"one"))
    (next(tmp_path.rglob("january")).parent / "notes.txt").write_text("mine")
    server.fail("abandoned", cut(2))
    with pytest.raises(RefcatError):
        fetch(server.put("abandoned", b"three"), retries=0)
    assert kept(tmp_path) == ["abandoned.partial", "january", "notes.txt"]
    fetch(server.put("february", b"two"))
    assert kept(tmp_path) == ["february", "notes.txt"]


def test_a_superseded_download_stays_until_a_snapshot_is_published(server, fetch, tmp_path):
    fetch(server.put("january", b"one"))
    assert fetch(server.put("february", b"two"), published=False) == [b"two"]
    assert kept(tmp_path) == ["february", "january"]


def test_fatcat_and_open_library_may_not_go_backwards(server, fetch):
    server.add_fatcat("2024-01-01", b"older")
    newest = server.add_fatcat("2024-02-18", b"newest")
    fetch("fatcat:latest")
    del server.items[newest]
    with pytest.raises(RefcatError, match="is of 2024-01-01, but 2024-02-18 was downloaded before"):
        fetch("fatcat:latest")
    dumps = {"editions": b"e", "works": b"w", "authors": b"a"}
    server.add_openlibrary("2024-01-31", **dumps, redirects=b"r")
    fetch("openlibrary:latest", setting="openlibrary")
    server.add_openlibrary("2024-02-29", **dumps)
    with pytest.raises(RefcatError, match="it has no ol_dump_redirects"):
        fetch("openlibrary:latest", setting="openlibrary")


def test_a_ledger_of_a_newer_format_is_refused(server, fetch, tmp_path):
    fetch(url := server.put("refs", b"one"))
    next(tmp_path.rglob("ledger.json")).write_text(json.dumps({"format": 3, "pins": {}, "written": {}}))
    with pytest.raises(RefcatError, match="written by a newer refcat"):
        fetch(url)


def test_a_ledger_cannot_name_a_file_outside_its_folder(server, fetch, tmp_path):
    fetch(server.put("refs", b"one"))
    precious = tmp_path / "precious"
    precious.write_text("mine")
    ledger = next(tmp_path.rglob("ledger.json"))
    ledger.write_text(json.dumps({"pins": {}, "written": {"../../precious": ""}}))
    fetch(server.put("refs", b"two"))
    assert precious.exists()


@pytest.mark.parametrize(
    ("harm", "downloads"), [(os.utime, 1), (Path.unlink, 2), (lambda path: path.write_bytes(b"eno"), 2)]
)
def test_a_damaged_copy_is_fetched_again_and_a_touched_one_is_not(server, fetch, tmp_path, harm, downloads):
    url = server.put("refs", b"one")
    fetch(url)
    harm(next(tmp_path.rglob("refs")))
    assert fetch(url) == [b"one"]
    assert len(server.downloads()) == downloads


def test_a_url_cannot_choose_where_its_file_goes(server, fetch, tmp_path):
    server.files["../../x y"] = File(b"one")
    assert fetch(f"{server.url}/files/..%2F..%2Fx%20y") == [b"one"]
    assert kept(tmp_path) == ["_.._x_y"]


@pytest.mark.parametrize(
    ("url", "shown"),
    [
        ("https://me:p@ss@example.org:8443/a@b.gz?token=1#x", "https://example.org:8443/a@b.gz"),
        ("https://example.org?token=a/b", "https://example.org"),
        ("https://example.org?user=a@b&token=1", "https://example.org"),
        ("fatcat:latest", "fatcat:latest"),
        ("dumps/what?.gz", "dumps/what?.gz"),
    ],
)
def test_public(url, shown):
    assert public(url) == shown


def test_a_password_with_a_slash_is_not_shown(fetch):
    with pytest.raises(RefcatError, match="percent-encode") as raised:
        fetch("http://me:hunter/2@127.0.0.1/refs")
    assert "hunter" not in str(raised.value)


def test_is_remote():
    assert all(map(is_remote, ["HTTPS://example.org/a", "fatcat:latest", "openlibrary:latest"]))
    assert not any(map(is_remote, ["fatcat/latest.gz", "./fatcat:latest", "dumps/http://x", "a:b.gz"]))


def test_each_file_is_hashed_once_and_not_checked_after_every_download(server, fetch, monkeypatch):
    stamped, hashed, stamp_of, sha256_of = [], [], inputs.stamp_of, inputs.sha256_of
    monkeypatch.setattr(inputs, "stamp_of", lambda path: stamped.append(path) or stamp_of(path))
    monkeypatch.setattr(inputs, "sha256_of", lambda path: hashed.append(path) or sha256_of(path))
    server.files |= {f"part{n}": File(b"%d" % n) for n in range(12)}
    fetch(*(f"{server.url}/files/part{n}" for n in range(12)), setting="refs")
    assert len(hashed) == 12
    assert stamped.count(hashed[0]) == stamped.count(hashed[-1])
