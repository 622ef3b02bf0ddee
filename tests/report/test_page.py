"""The report, in a real browser."""

import json
import shutil

import pytest
from playwright.sync_api import sync_playwright

from refcat.report.page import render_report
from tests.publish.world import SCRIPT
from tests.support import refcat, stats

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
LAPTOP, PHONE = 1280, 360


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("no chromium on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=[*QUIET, "--no-first-run", "--disable-gpu"])


def read_in(browser, report, width):
    """The page's text, once it has been seen to load cleanly and to fit the screen."""
    with browser.new_context(viewport={"width": width, "height": 800}, offline=True) as context:
        page, requests, complaints = context.new_page(), [], []
        page.on("request", lambda request: requests.append(request.url))
        page.on("console", lambda message: complaints.append(message.text))
        page.on("pageerror", complaints.append)
        page.goto(report.as_uri())
        for summary in page.locator("summary").all():
            summary.click()
        assert (requests, complaints) == ([report.as_uri()], [])
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        assert page.locator("script, img").count() == 0
        assert page.locator("#years svg rect").count() > 0
        return page.inner_text("body")


def check_numbers(text, numbers):
    assert f"{numbers['references']['in']:,} references became {numbers['edges']['total']:,} edges" in text
    assert f"{numbers['edges']['exact']:,} exact, {numbers['edges']['fuzzy']:,} fuzzy" in text
    for match in numbers["matches"]:
        assert f"{match['provenance']} {match['status']} {match['reason']} {match['rows']:,}" in " ".join(text.split())


@pytest.mark.parametrize("width", [LAPTOP, PHONE])
def test_a_title_with_a_script_stays_text(browser, world, width):
    text = read_in(browser, world.current / "report.html", width)
    assert SCRIPT in text
    check_numbers(text, stats(world.data_dir))


def test_the_sections_that_a_first_build_lacks(browser, world, tmp_path):
    numbers = stats(world.data_dir)
    jump = numbers["most_cited"][0] | {"before": 1200, "after": 42}
    changes = {"previous": "earlier", "edges_before": 9, "compared": True, "added": 7, "removed": 1158}
    numbers["changes"] = changes | {"gains": [], "losses": [jump]}
    numbers["accuracy"] = {"sample": 5000, "in_catalog": 1000, "right": 990, "wrong": 2}
    numbers["web_pages"]["live_check"] = {"checked": 8, "alive": 5, "gone": 3, "unknown": 0, "refused": 0}
    report = tmp_path / "report.html"
    report.write_text(render_report(numbers, json.loads((world.current / "manifest.json").read_text())))
    text = " ".join(read_in(browser, report, PHONE).split())
    for expected in ("1,200 → 42 −1,158", "99.8% precision", "99.0% recall", "biased", "Gone 3 37.5%"):
        assert expected in text


def times(value, factor):
    if isinstance(value, dict):
        return {name: item if name == "year" else times(item, factor) for name, item in value.items()}
    if isinstance(value, list):
        return [times(item, factor) for item in value]
    return value * factor if type(value) is int else value


def test_billions_fit_on_a_phone(browser, world, tmp_path):
    numbers = times(stats(world.data_dir), 20_000_000)
    report = tmp_path / "report.html"
    report.write_text(render_report(numbers, json.loads((world.current / "manifest.json").read_text())))
    check_numbers(read_in(browser, report, PHONE), numbers)


def test_the_report_of_the_real_corpus(browser, shared, tmp_path):
    refcat("build", "--data-dir", tmp_path, "--releases", shared / "corpus/release_export_expanded.json.gz")
    for width in (LAPTOP, PHONE):
        check_numbers(read_in(browser, tmp_path / "current/report.html", width), stats(tmp_path))
