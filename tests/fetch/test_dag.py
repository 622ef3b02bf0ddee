"""Fetch under Luigi, in front of a real reading stage."""

import gzip
import json

import pytest
from refcat.tasks.commands.launch import launch
from refcat.tasks.fetch import Fetch
from refcat.tasks.publish import CheckHarvest
from refcat.tasks.read import ReadRefs, ReadReleases, ReadWikipedia
from refcat.tasks.runtime.stage import Stage

from refcat.engine.storage import Product
from refcat.errors import RefcatError
from tests.archive_server import status
from tests.support import raw_ref, release, run, write_lines


def lines(*objects):
    return "".join(json.dumps(item) + "\n" for item in objects).encode()


def export(count):
    return gzip.compress(lines(*(release(f"r{n}", f"Title {n}") for n in range(count))))


@pytest.fixture
def settings(server, tmp_path):
    return server.settings() | {"data_dir": tmp_path / "data", "processes": 1}


@pytest.fixture
def read(settings):
    return lambda task, **inputs: launch(task, **settings, **inputs)


def test_an_unchanged_dump_is_complete_and_a_changed_one_is_read(server, settings, read, tmp_path):
    inputs = {"refs": [server.put("refs.jsonl", lines(raw_ref("a", "One"))), tmp_path / "local.jsonl"]}
    write_lines(tmp_path / "local.jsonl", [raw_ref("b", "Two")])
    first = read(ReadRefs, **inputs)
    assert [file.origin for file in first.files()] == [inputs["refs"][0], ""]
    assert ReadRefs(**settings, **inputs).complete()

    server.put("refs.jsonl", lines(raw_ref("a", "One")))  # uploaded again
    assert read(ReadRefs, **inputs).fingerprint == first.fingerprint
    server.put("refs.jsonl", lines(raw_ref("a", "One"), raw_ref("a", "Three", index=2)))
    assert read(ReadRefs, **inputs).product().counts["references"] == 3


def test_a_broken_dump_does_not_hold_up_its_month(server, read):
    inputs = {"releases": "fatcat:latest", "month": "2024-03"}
    server.add_fatcat("2024-03-01", export(50)[:-20])
    with pytest.raises(RefcatError, match="failed"):
        read(ReadReleases, **inputs)
    server.add_fatcat("2024-03-02", export(50))
    assert read(ReadReleases, **inputs).product().counts["lines"] == 50
    server.add_fatcat("2024-03-03", export(60))
    assert read(ReadReleases, **inputs).product().counts["lines"] == 50


class RefuseFewLines(Stage):
    needs = {"releases": ReadReleases}

    @staticmethod
    def function(run, releases):
        if releases.counts["lines"] < 50:
            raise RefcatError("too few")
        return Product()


def test_nor_does_a_dump_that_a_later_stage_refuses(server, read):
    server.add_fatcat("2024-03-01", export(20))
    with pytest.raises(RefcatError, match="failed"):
        read(RefuseFewLines, releases="fatcat:latest", month="2024-03")
    server.add_fatcat("2024-03-01", export(50))
    assert read(RefuseFewLines, releases="fatcat:latest", month="2024-03").complete()


def test_a_failure_of_the_machine_keeps_the_months_dumps(server, read, tmp_path):
    inputs = {"releases": "fatcat:latest", "month": "2024-03"}
    server.add_fatcat("2024-03-01", export(50))
    obstacle = write_lines(tmp_path / "data/work/ReadReleases", [])
    with pytest.raises(RefcatError, match="failed"):
        read(ReadReleases, **inputs)
    obstacle.unlink()
    server.add_fatcat("2024-03-02", export(60))
    assert read(ReadReleases, **inputs).product().counts["lines"] == 50


def test_since_may_move_on_only_with_a_yearly_file_that_covers_the_days_before_it(server, mirror, fetch, settings):
    def check(*inputs, **options):
        return launch(CheckHarvest, **settings, crossref=[*inputs, "crossref:since=2030-12-31"], **options)

    def harvested():
        return len(list(settings["data_dir"].glob("downloads/*/*/indexed-*")))

    settings["data_dir"] = mirror().data_dir
    for day in (29, 30, 31):
        server.index(f"2030-12-{day}T12:00:00", {"DOI": f"10.5555/Day{day}"})
    fetch("crossref:since=2030-12-29", setting="crossref")
    first, second, _ = server.works.values()
    yearly = write_lines(settings["data_dir"] / "2030.jsonl", [first, second | {"indexed": first["indexed"]}])
    with pytest.raises(RefcatError, match="failed"):
        check(yearly)
    assert harvested() == 3
    assert check(yearly, accept_shrink=True).complete()
    [download] = check(write_lines(yearly, [first, second])).upstream["crossref"].downloads()
    assert harvested() == 3
    download.mirror.delete_unused()
    assert harvested() == 1


def test_a_labelled_url(server, settings):
    task = ReadWikipedia(**settings, wikipedia=f"de={server.put('cites.tsv', b'page_id')}?a=b")
    [fetch] = task.requires()
    fetch.run()
    assert [(file.label, file.origin) for file in task.files()] == [("de", f"{server.url}/files/cites.tsv")]


def test_a_server_that_is_down_is_waited_for_once(server, read):
    server.fail("scrape", status(503), always=True)
    with pytest.raises(RefcatError, match="failed"):
        read(ReadReleases, releases="fatcat:latest")
    assert len(server.requests) == 3


def test_secrets_reach_the_server_and_nothing_else(server, settings, tmp_path):
    url = server.put("refs.jsonl", lines(raw_ref("a", "One"))).replace("://", "://me:hunter2@") + "?token=sesame"
    server.fail("refs.jsonl", status(503))
    options = ["--data-dir", settings["data_dir"], "--refs", url, *server.options()]
    done = run("luigi", "--module", "refcat.tasks.read", "ReadRefs", *options, "--local-scheduler", "--workers", 2)
    request = server.transfers()[-1]
    assert (request.query, request.headers["Authorization"]) == ({"token": "sesame"}, "Basic bWU6aHVudGVyMg==")
    assert "files/refs.jsonl: HTTP 503" in done.stderr
    assert list(tmp_path.glob("data/work/ReadRefs/*/references-0.parquet"))

    [fetch] = ReadRefs(**settings, refs=url).requires()
    written = b"".join(path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()).decode(errors="ignore")
    shown = f"{done.stdout} {done.stderr} {written} {fetch} {fetch.task_id} {fetch.to_str_params()}"
    assert "hunter2" not in shown
    assert "sesame" not in shown


def test_a_fetch_runs_by_itself_and_says_beforehand_what_it_would_do(server, settings):
    server.add_wikipedia("dewiki", "20301101", bytes(300_000))
    settings |= {"setting": "wikipedia", "wikipedia": ["local.xml", "de=wikipedia:de"]}
    assert Fetch(**settings).would_do() == "would download 1 file, 300 kB"
    assert not settings["data_dir"].exists()
    Fetch(**settings).run()
    assert (len(server.downloads()), Fetch(**settings).would_do()) == (1, "")
