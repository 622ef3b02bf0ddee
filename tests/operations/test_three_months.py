"""Three months of cron, against the stand-in for archive.org and Open Library."""

import gzip

from tests.archive_server import FATCAT_FILE, ArchiveServer
from tests.operations.support import INPUTS, LUIGI, files_in, stages_run
from tests.support import refcat

MONTHLY = ("refcat", "monthly")
KINDS = ("edition", "work", "author", "redirect")


def book_dumps(site):
    lines = (site.inputs / "openlibrary.txt").read_bytes().splitlines(keepends=True)
    kinds = {kind: [line for line in lines if line.startswith(b"/type/" + kind.encode())] for kind in KINDS}
    return {f"{kind}s": gzip.compress(b"".join(lines)) for kind, lines in kinds.items()}


def test_three_months(fresh):
    def snapshots():
        return sorted(path.name for path in (fresh.data / "snapshots").iterdir())

    def new_downloads():
        names = server.downloads()
        server.requests.clear()
        return names

    releases = (fresh.inputs / "releases.jsonl").read_bytes().splitlines(keepends=True)
    with ArchiveServer() as server:
        server.add_fatcat("2031-01-01", gzip.compress(b"".join(releases[:-3])))
        server.add_openlibrary("2030-12-31", **book_dumps(fresh))
        fresh.settings |= dict.fromkeys((*INPUTS, "overrides")) | server.settings()
        fresh.settings |= {"releases": "fatcat:latest", "openlibrary": "openlibrary:latest"}
        fresh.settings["refs"] = server.put("refs.jsonl", (fresh.inputs / "refs.jsonl").read_bytes())

        fresh.build((*LUIGI, "Monthly", "--local-scheduler", "--workers", 2), month="2031-01")
        books = {f"ol_dump_{kind}s_2030-12-31.txt.gz" for kind in KINDS}
        assert sorted(new_downloads()) == sorted([*books, "refs.jsonl", FATCAT_FILE])
        [january], rows, files = snapshots(), fresh.rows(), len(files_in(fresh.work))
        assert any("target_openlibrary_work" in row for row in rows)

        assert fresh.build(MONTHLY, month="2031-02") == ""
        assert (new_downloads(), snapshots()) == ([], [january])

        whole = gzip.compress(b"".join(releases))
        server.add_fatcat("2031-02-20", whole)
        assert fresh.build(MONTHLY, month="2031-02") == ""  # February keeps to its dumps

        ran = stages_run(fresh.build(MONTHLY, month="2031-03"))
        assert {stage for stage in ran if stage.startswith(("Fetch", "Read"))} == {"Fetch releases", "ReadReleases"}
        assert "BuildBookCatalog" not in ran and new_downloads() == [FATCAT_FILE]
        march = fresh.current()
        assert snapshots() == [january, march] and len(fresh.rows()) > len(rows)

        # Cut off in the middle of the stream, and then at the end of a line, which only its size gives away.
        server.add_fatcat("2031-03-20", whole[: len(whole) // 2])
        assert "the file is truncated" in fresh.fail(MONTHLY, month="2031-04")
        server.add_fatcat("2031-03-21", gzip.compress(b"".join(releases[:15])))
        assert "--accept-shrink" in fresh.fail((*LUIGI, "Monthly", "--local-scheduler"), month="2031-04")
        assert new_downloads() == [FATCAT_FILE] * 2

        server.add_fatcat("2031-03-22", whole)
        assert not stages_run(fresh.build(MONTHLY, month="2031-04")) - {"Fetch releases", "Build", "Monthly"}
        assert (fresh.current(), snapshots()) == (march, [january, march])
    assert len(list(fresh.data.glob(f"downloads/**/{FATCAT_FILE}"))) == 1
    assert len(files_in(fresh.work)) < 1.2 * files
    refcat("check", january, "--data-dir", fresh.data)
