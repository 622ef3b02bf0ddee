"""PubMed, Wikipedia, OpenAlex and arXiv, against their stand-in."""

import gzip
import io
import json
import random
import zipfile

import pytest

from refcat.errors import RefcatError
from tests.archive_server import Reply, corrupt, cut, status
from tests.living_services import KAGGLE, OPENALEX, recorded_index


def kept(folder):
    return sorted(path.name for path in folder.glob("downloads/*/*/*"))


@pytest.fixture
def pubmed(server, fetch):
    for number, folder in enumerate(("baseline", "baseline", "updatefiles"), 1):
        server.add_pubmed(folder, 30, number, b"30/%d" % number)

    def run(**options):
        server.requests.clear()
        return [gzip.decompress(data).decode() for data in fetch("pubmed:latest", setting="pubmed", **options)]

    return run


@pytest.mark.parametrize("bare_indexes", [False, True])
def test_pubmed_later_gives_only_the_new_and_the_replaced_files(server, pubmed, bare_indexes):
    server.bare_indexes = bare_indexes
    assert pubmed() == ["30/1", "30/2", "30/3"]
    server.add_pubmed("updatefiles", 30, 3, b"mended")
    server.add_pubmed("updatefiles", 30, 4, b"30/4")
    server.add_pubmed("updatefiles", 30, 5, b"half uploaded", md5=False)
    assert pubmed() == ["30/1", "30/2", "mended", "30/4"]
    assert server.downloads() == ["pubmed30n0003.xml.gz", "pubmed30n0004.xml.gz"]
    assert bare_indexes or len(server.requests) == 6


def test_a_new_years_baseline_replaces_the_old_once_it_is_whole(server, pubmed, tmp_path):
    pubmed()
    server.add_pubmed("baseline", 31, 1, b"31/1")
    assert pubmed() == ["30/1", "30/2", "30/3"]
    server.add_pubmed("baseline", 31, 2, b"31/2")
    assert pubmed() == ["31/1", "31/2"]
    assert kept(tmp_path) == ["pubmed31n0001.xml.gz", "pubmed31n0002.xml.gz"]


def test_a_gap_in_pubmeds_numbers_fails(server, pubmed):
    server.remove("/pubmed/baseline/pubmed30n0002")
    with pytest.raises(RefcatError, match=r"pubmed30n0002.xml.gz or its .md5 is not listed"):
        pubmed()


MAINTENANCE = status(200, body=b'<html><body><p>Down for maintenance.</p><a href="/">Home</a></body></html>')


@pytest.mark.parametrize("fault", [cut(150, sized=False), MAINTENANCE, status(403)])
def test_a_bad_index_page_hides_no_update(server, pubmed, fault):
    server.fail("updatefiles/", fault)
    assert pubmed() == ["30/1", "30/2", "30/3"]
    server.fail("updatefiles/", fault, always=True)
    with pytest.raises(RefcatError, match=r"updatefiles/: .*tries: 3"):
        pubmed()


def test_ncbis_recorded_index_page(server, mirror, shared):
    server.add_pubmed("updatefiles", 24, 1220, b"update")
    server.fail("baseline/", status(200, body=recorded_index(shared)))
    assert mirror("pubmed:latest", setting="pubmed").forecast().summary.startswith("1,220 files, about 4")


def test_pubmed_may_not_lose_its_updates_unless_that_is_accepted(server, pubmed, tmp_path):
    pubmed()
    server.remove("/pubmed/updatefiles/pubmed")
    with pytest.raises(RefcatError, match="is of pubmed30n0002, but pubmed30n0003 was downloaded before"):
        pubmed()
    assert len(kept(tmp_path)) == 3
    assert pubmed(accept_loss=True) == pubmed() == ["30/1", "30/2"]


def only_for_the_data(fault):
    """A fault for a file's first download, which lets the request for its checksum pass."""
    return (lambda request, serve: serve(request)), fault


@pytest.mark.parametrize("fault", [corrupt(), status(403)])
def test_each_of_pubmeds_files_has_its_own_retry(server, pubmed, fault):
    for number in (1, 2, 3):
        server.fail(f"n000{number}", *only_for_the_data(fault))
    assert pubmed() == ["30/1", "30/2", "30/3"]
    assert len(server.downloads()) == 6


def test_pubmeds_files_are_resumed_and_checked(server, pubmed):
    def the_data(fault):
        return lambda request, serve: serve(request) if request.path.endswith(".md5") else fault(request, serve)

    server.fail("n0001", the_data(cut(9)), the_data(cut(9)))
    server.fail("n0003", the_data(corrupt()), always=True)
    with pytest.raises(RefcatError, match=r"n0003.xml.gz: wrong checksum"):
        pubmed(month="2031-01")
    assert server.transfers()[1].headers["Range"] == "bytes=9-"
    server.heal()
    server.add_pubmed("updatefiles", 30, 4, b"after the month began")
    assert pubmed(month="2031-01") == ["30/1", "30/2", "30/3"]
    assert server.downloads() == ["pubmed30n0003.xml.gz"]


def test_the_size_is_told_before_the_download(server, mirror, pubmed, caplog, tmp_path):
    server.add_pubmed("updatefiles", 30, 4, random.Random(1).randbytes(2_000_000))
    assert mirror("pubmed:latest", setting="pubmed").forecast().summary == "4 files, about 2.0 MB"
    assert not server.transfers() and not list(tmp_path.iterdir())
    caplog.set_level("INFO", "refcat")
    server.fail("n0001", status(404))
    with pytest.raises(RefcatError):
        pubmed()
    assert caplog.messages == [
        "pubmed:latest is the baseline of 2030 and 2 update files",
        "Fetch pubmed: downloading 4 files, about 2.0 MB",
    ]


def test_wikipedias_newest_complete_dump_of_either_series(server, fetch, tmp_path):
    def newest():
        return fetch("wikipedia:zh-yue", setting="wikipedia")

    server.add_wikipedia("zh_yuewiki", "20301101", b"whole")
    server.add_wikipedia("zh_yuewiki", "20301120", b"part 1", b"part 2", status="in-progress")
    server.add_wikipedia_export("zh_yuewiki", "2030-11-01", b"all namespaces")
    server.add_wikipedia_export("zh_yuewiki", "2030-12-01", b"december 1", complete=False)
    assert newest() == [b"whole"]
    server.add_wikipedia("zh_yuewiki", "20301120", b"part 1", b"part 2")
    assert newest() == [b"part 1", b"part 2"]
    server.add_wikipedia_export("zh_yuewiki", "2030-12-01", b"december 1", b"december 2")
    server.remove("/zh_yuewiki/")  # the classic series ends
    assert newest() == [b"december 1", b"december 2"]
    assert len(kept(tmp_path)) == 2
    assert all(request.headers["User-Agent"].startswith("refcat/") for request in server.requests)


@pytest.mark.parametrize(
    ("path", "fault", "message"),
    [
        ("20301120/dumpstatus", status(503), "HTTP 503"),
        ("20301120/dumpstatus", status(200, body=b"{}"), "lists no jobs"),
        ("20301120/dewiki", corrupt(), "wrong checksum"),
    ],
)
def test_trouble_with_wikipedias_newest_dump_never_selects_an_older_one(server, fetch, path, fault, message):
    server.add_wikipedia("dewiki", "20301101", b"older")
    server.add_wikipedia("dewiki", "20301120", b"newest")
    server.fail(path, fault, always=True)
    with pytest.raises(RefcatError, match=message):
        fetch("wikipedia:de", setting="wikipedia")


@pytest.mark.parametrize("path", ["20301120/dumpstatus", "/other/"])
def test_a_404_at_wikimedia_does_not_bring_back_an_older_dump(server, fetch, tmp_path, path):
    server.add_wikipedia("dewiki", "20301101", b"older")
    if path == "/other/":
        server.add_wikipedia_export("dewiki", "2030-11-20", b"newest")
    else:
        server.add_wikipedia("dewiki", "20301120", b"newest")
    fetch("wikipedia:de", setting="wikipedia")
    server.fail(path, status(404))
    with pytest.raises(RefcatError, match="is of 2030-11-01, but 2030-11-20 was downloaded before"):
        fetch("wikipedia:de", setting="wikipedia")
    assert fetch("wikipedia:de", setting="wikipedia") == [b"newest"] and len(server.downloads()) == 1


def test_arxivs_zip_is_downloaded_when_it_has_changed(server, fetch):
    def papers():
        [data] = fetch("arxiv:latest", setting="arxiv")
        return zipfile.ZipFile(io.BytesIO(data)).read("arxiv-metadata-oai-snapshot.json").split()

    server.set_arxiv(1)
    assert papers() == papers() == [b"1"]
    assert [request.headers.get("Range") for request in server.transfers()] == ["bytes=0-0", None, "bytes=0-0"]
    server.set_arxiv(1, 2)
    assert papers() == [b"1", b"2"]
    server.set_arxiv(1, time=1_600_000_000)
    with pytest.raises(RefcatError, match="arxiv:latest has gone backwards"):
        papers()
    server.fail(KAGGLE, lambda *_: Reply(200, b"<html>Sign in</html>", {"Content-Type": "text/html"}))
    with pytest.raises(RefcatError, match="is a web page, not arXiv's zip file"):
        papers()


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("wikipedia:../en", "name a language"),
        ("wikipedia:xx", "no complete dump of xxwiki"),
        ("pubmed:2030", "write pubmed:latest"),
        ("openalex:2030", "write openalex:latest"),
        ("crossref:latest", "write crossref:since=YYYY-MM-DD"),
        ("crossref:since=01/02/2030", "write crossref:since=YYYY-MM-DD"),
        ("crossref:since=2031-01-02", "still to come"),
    ],
)
def test_a_source_that_cannot_be_resolved_says_why(fetch, source, message):
    with pytest.raises(RefcatError, match=message):
        fetch(source, setting=source.partition(":")[0])


@pytest.fixture
def openalex(fetch):
    def run(**options):
        files = fetch("openalex:latest", setting="openalex", **options)
        texts = [gzip.decompress(data) if data.startswith(b"\x1f") else data for data in files]
        return [json.loads(line) if line.isdigit() else line.decode() for text in texts for line in text.splitlines()]

    return run


@pytest.mark.parametrize("layout", [{}, {"key": "entries", "deleted_as": "deleted_ids.csv"}])
def test_openalex_keeps_what_is_unchanged_and_drops_what_is_unlisted(server, openalex, tmp_path, layout):
    server.set_openalex("2030-10-01", {"2030-07-01": [1], "2030-08-01": [2, 3], "2030-09-01": [4]}, **layout)
    assert openalex() == [1, 2, 3, 4]
    server.requests.clear()
    changed = {"2030-07-01": [1], "2030-08-01": [2], "2030-12-01": [3]}
    server.set_openalex("2031-01-01", changed, [("W4", "2030-12-01")], **layout)
    assert openalex() == [1, 2, 3, "work_id,deleted_date", "W4,2030-12-01"]
    assert (len(server.downloads()), len(kept(tmp_path))) == (3, 4)


@pytest.mark.parametrize("lost", ["deleted_ids", "merged_ids"])
def test_openalexs_lists_are_fetched_and_may_not_vanish(server, openalex, lost):
    lists = {"deleted": [("W4", "2030-09-01")], "merged": [("W5", "W1", "2030-09-02")]}
    server.set_openalex("2030-10-01", {"2030-07-01": [1]}, **lists)
    assert openalex()[2::2] == ["W4,2030-09-01", "W5,W1,2030-09-02"]
    server.remove(f"{OPENALEX}/{lost}")
    with pytest.raises(RefcatError, match=f"it has no {lost}, which the last download had"):
        openalex()
    server.set_openalex("2030-07-01", {"2030-07-01": [1]}, **lists)
    with pytest.raises(RefcatError, match="is of 2030-07-01, but 2030-10-01 was"):
        openalex()


@pytest.mark.parametrize("replaced_at", ["2030-07-01", "2030-08-01"], ids=["before a file", "after the last"])
def test_a_snapshot_that_is_replaced_during_its_download_is_not_mixed(server, openalex, replaced_at):
    def replace_it(request, serve):
        reply = serve(request)
        server.set_openalex("2031-01-01", {"2030-07-01": [1], "2030-12-01": [2, 3]})
        return reply

    server.set_openalex("2030-10-01", {"2030-07-01": [1, 2], "2030-08-01": [3]})
    server.fail(replaced_at, replace_it)
    assert openalex(month="2031-01") == [1, 2, 3]
    assert openalex(month="2031-01") == openalex(month="2031-02")
    assert "2030-12-01" in server.transfers()[-1].path


def test_a_snapshot_whose_manifest_is_not_yet_written_fails(server, openalex):
    server.set_openalex("2030-10-01", {"2030-07-01": [1, 2]})
    manifest = server.tree[f"{OPENALEX}/manifest.json"]
    server.set_openalex("2031-01-01", {"2030-07-01": [1]})
    server.tree[f"{OPENALEX}/manifest.json"] = manifest
    with pytest.raises(RefcatError, match="may be replacing its snapshot"):
        openalex()


def test_a_file_of_openalex_is_resumed(server, openalex):
    server.set_openalex("2030-10-01", {"2030-07-01": [1, 2]})
    server.fail("part_0000", cut(9))
    assert openalex() == [1, 2]
    assert server.transfers()[-1].headers["Range"] == "bytes=9-"
