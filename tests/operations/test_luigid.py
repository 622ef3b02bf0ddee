"""A build under a real luigid, as its web page shows it."""

import re
import shutil
import subprocess

import psutil
import pytest
from playwright.sync_api import expect, sync_playwright

from tests.operations.support import kill_group, started, succeeded, wait_for
from tests.report.test_page import QUIET


@pytest.fixture
def luigid(behind):
    options = ("--address", "127.0.0.1", "--port", 0, "--state-path", behind.folder / "state")
    with started("luigid", *options, cwd=behind.folder, stderr=subprocess.DEVNULL) as server:
        [listening] = wait_for(psutil.Process(server.pid).net_connections)
        url = f"http://127.0.0.1:{listening.laddr.port}"
        (behind.folder / "luigi.cfg").write_text(f"[core]\nscheduler_url = {url}\n")
        yield url


@pytest.fixture
def page():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("no chromium on PATH")
    expect.set_options(timeout=30_000)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=[*QUIET, "--no-first-run", "--disable-gpu"])
        page = browser.new_page(viewport={"width": 1400, "height": 900})
        page.route(lambda url: not url.startswith("http://127.0.0.1:"), lambda route: route.abort())
        yield page


def row_of(page, luigid, task):
    page.goto("about:blank")
    page.goto(f"{luigid}/static/visualiser/index.html#search__search={task}")
    return page.locator("#taskTable tbody tr", has=page.get_by_role("gridcell", name=task, exact=True))


def test_the_page_shows_the_dag_and_the_progress(behind, clean, luigid, page):
    with behind.held() as process:
        running = row_of(page, luigid, "KeyReferences")
        expect(running).to_contain_text("RUNNING")
        running.locator(".statusMessage").click()
        expect(page.locator("#statusMessageModal")).to_contain_text(
            re.compile(r"key references, partitions done: \d+ of \d+")
        )
        page.screenshot(path=behind.folder / "progress.png", animations="disabled")

        row_of(page, luigid, "Build").locator("a[href*='tab=graph']").click()
        expect(page.locator("#graphContainer")).to_contain_text("KeyReferences")
        page.screenshot(path=behind.folder / "graph.png", full_page=True)
        for task in ("VerifyCandidates", "MergeReferences", "WriteBiblioref"):
            assert task in page.locator("#graphContainer").text_content()
        assert str(behind.folder) not in page.content()
        behind.open_gate()
        succeeded(process)
    row_of(page, luigid, "MergeReferences").locator(".statusMessage").click()
    expect(page.locator("#statusMessageModal")).to_contain_text(f"{clean.stats()['references']['linked']} linked")
    page.goto("about:blank")
    page.goto(luigid)
    expect(page.locator("#taskTable")).to_contain_text("DONE")
    page.screenshot(path=behind.folder / "tasks.png")


def test_a_killed_run_that_the_scheduler_takes_to_be_running_does_not_hold_up_the_next(behind, clean, luigid):
    with behind.held() as process:
        kill_group(process)
    behind.build()
    assert behind.rows() == clean.rows()
