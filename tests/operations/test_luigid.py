"""Builds under a real luigid with the shipped configuration, as its web page shows them."""

import configparser
import contextlib
import os
import re
import shutil
import signal
import subprocess
from pathlib import Path

import psutil
import pytest
from playwright.sync_api import expect, sync_playwright

from tests.operations.support import failed, kill_group, stages_run, started, succeeded, wait_for
from tests.support import BIN

SHIPPED = Path(__file__).parents[2] / "luigi.cfg"
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
DAY = 86_400

# luigid's clock, which the file `ahead` puts forward by so many seconds.
SITECUSTOMIZE = """
import pathlib, time
now = time.time
time.time = lambda: now() + float(pathlib.Path("ahead").read_text() or 0)
"""


class Luigid:
    def __init__(self, folder, url, page):
        self.folder, self.url, self.page = folder, url, page

    def serve(self, site, settings=""):
        (site.folder / "luigi.cfg").write_text(f"[core]\nscheduler_url = {self.url}\n[refcat]\n{settings}")

    def let_pass(self, seconds):
        ahead = self.folder / "ahead"
        (self.folder / "next").write_text(str(float(ahead.read_text()) + seconds))
        (self.folder / "next").replace(ahead)
        self.page.request.get(f"{self.url}/api/prune")

    def row(self, site, task, status=""):
        """Found by the run's data directory."""
        self.page.goto("about:blank")
        self.page.goto(f"{self.url}/static/visualiser/index.html#search__search={task}")
        named = self.page.get_by_role("gridcell", name=task, exact=True)
        rows = self.page.locator("#taskTable tbody tr", has=named, has_text=str(site.data))
        return rows.filter(has_text=status)

    def message(self, row):
        row.locator(".statusMessage").click()
        return self.page.locator("#statusMessageModal")

    def error(self, site, task):
        """The cause, and the command to re-run."""
        self.row(site, task, "FAILED").locator(".showError").click()
        cause, command = self.page.locator("#errorModal pre").first, self.page.locator("#errorModal pre").last
        expect(cause).to_be_visible()
        self.page.screenshot(path=site.folder / "error.png", animations="disabled")
        return " ".join(cause.inner_text().split()), command.inner_text(), cause.inner_text().splitlines()


@pytest.fixture(scope="module")
def luigid(tmp_path_factory):
    if not (chromium := shutil.which("chromium")):
        pytest.skip("no chromium on PATH")
    folder = tmp_path_factory.mktemp("luigid")
    (folder / "sitecustomize.py").write_text(SITECUSTOMIZE)
    (folder / "ahead").write_text("0")
    environment = os.environ | {"PYTHONPATH": str(folder), "LUIGI_CONFIG_PATH": str(SHIPPED)}
    options = ("--address", "127.0.0.1", "--port", 0, "--state-path", folder / "state")
    expect.set_options(timeout=30_000)
    with (
        started("luigid", *options, cwd=folder, env=environment, stderr=subprocess.DEVNULL) as server,
        sync_playwright() as playwright,
        contextlib.closing(playwright.chromium.launch(executable_path=chromium, args=[*QUIET, "--disable-gpu"])) as web,
    ):
        [listening] = wait_for(psutil.Process(server.pid).net_connections)
        page = web.new_page(viewport={"width": 1400, "height": 900})
        page.route(lambda url: not url.startswith("http://127.0.0.1:"), lambda route: route.abort())
        yield Luigid(folder, f"http://127.0.0.1:{listening.laddr.port}", page)


def rerun(command, luigid):
    """As pasted into a shell, in another folder and with no luigi.cfg."""
    environment = {"PATH": f"{BIN}:{os.environ['PATH']}"}
    return started("/bin/sh", "-c", f"{command} --scheduler-url {luigid.url}", cwd="/", env=environment)


def test_the_page_shows_the_dag_the_progress_and_the_outcomes(halfway, clean, luigid):
    luigid.serve(halfway)
    page = luigid.page
    with halfway.held() as process:
        shown = luigid.message(luigid.row(halfway, "KeyReferences", "RUNNING"))
        expect(shown).to_contain_text(
            re.compile(r"Stage \d+ of \d+: \d+% done, .*left.*\n.*partitions done: \d+ of \d+")
        )
        page.screenshot(path=halfway.folder / "progress.png", animations="disabled")

        luigid.row(halfway, "Build").locator("a[href*='tab=graph']").click()
        page.get_by_text("D3", exact=True).click()
        for task in ("KeyReferences", "VerifyCandidates", "MergeReferences", "WriteBiblioref"):
            expect(page.locator("#graphContainer")).to_contain_text(task)
        nodes, edges = (page.locator(f"#graphContainer g.{kind}").count() for kind in ("node", "edgePath"))
        assert nodes - 1 <= edges < 2 * nodes
        halfway.open_gate()
        total = len(stages_run(succeeded(process)))
    linked = clean.stats()["references"]["linked"]
    expect(luigid.message(luigid.row(halfway, "MergeReferences"))).to_contain_text(
        re.compile(rf"\b{linked}\s[\w\s]*linked")
    )
    expect(luigid.message(luigid.row(halfway, "Build"))).to_contain_text(f"Stage {total} of {total}: published")


def test_last_weeks_failure_has_its_cause_and_a_command_that_runs_it_again(unbuilt, luigid):
    luigid.serve(unbuilt)
    awkward = 'in/$HOME `x` "it\'s" <b>.jsonl'
    (unbuilt.folder / awkward).write_text("no reference\n" * 30)
    unbuilt.fail(refs=["in/refs.jsonl", awkward], keys=None)
    for seconds in (120, 1000, 7 * DAY):
        luigid.let_pass(seconds)
    cause, command, lines = luigid.error(unbuilt, "ReadRefs")
    assert awkward in cause and "line 1" in cause
    assert len(lines) > 1 and all(len(line) <= 66 or " " not in line for line in lines)
    write = (unbuilt.folder / awkward).write_text
    write((unbuilt.inputs / "refs.jsonl").read_text().splitlines(keepends=True)[0])
    with rerun(command, luigid) as process:
        assert stages_run(succeeded(process)) == {"ReadRefs"}


def test_a_missing_input_is_on_the_page_and_a_password_is_not(unbuilt, luigid):
    luigid.serve(unbuilt, "wayback_url = http://me:hunter2@127.0.0.1:9/")
    unbuilt.fail(cdx="lost.cdx", keys=None)
    cause, command, _ = luigid.error(unbuilt, "Build")
    assert cause == "lost.cdx: no such file" and "hunter2" not in command + luigid.page.content()
    with rerun(command, luigid) as process:
        assert "the scheduler was not told --wayback-url" in failed(process)


def test_a_stopped_run_and_a_killed_one_say_so_and_do_not_hold_up_the_next(halfway, clean, luigid):
    luigid.serve(halfway)
    with halfway.held() as process:
        process.send_signal(signal.SIGTERM)
        failed(process)
    assert luigid.error(halfway, "KeyReferences")[0].startswith("The run was stopped by SIGTERM")

    killed = halfway.copy(halfway.folder.with_name("killed"))
    for file in killed.gate.glob("*.waiting"):
        file.unlink()
    with killed.held() as process:
        kill_group(process)
    killed.build()
    assert killed.rows() == clean.rows()
    luigid.let_pass(120)
    assert "it was killed" in luigid.error(killed, "KeyReferences")[0]


def test_a_failure_outlasts_its_run_on_the_page():
    shipped = configparser.ConfigParser()
    shipped.read(SHIPPED)
    assert shipped.getint("scheduler", "retry_delay") > shipped.getint("scheduler", "remove_delay") > 31 * DAY
