"""The report, in a real browser."""

import contextlib
import json
import re
import shlex
import shutil

import pytest
from playwright.sync_api import sync_playwright

from refcat.publish.report.page import render_report
from refcat.verify.reasons import SENTENCES
from tests.publish.months import KELP, PAGE
from tests.publish.world import LACKING, SCRIPT
from tests.support import refcat, stats

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
LAPTOP, PHONE = 1280, 360


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("no chromium on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=[*QUIET, "--no-first-run", "--disable-gpu"])


@contextlib.contextmanager
def opened(browser, report, width=LAPTOP):
    """The page, once it has been seen to load cleanly."""
    with browser.new_context(viewport={"width": width, "height": 800}, offline=True) as context:
        page, requests, complaints = context.new_page(), [], []
        page.on("request", lambda request: requests.append(request.url))
        page.on("console", lambda message: complaints.append(message.text))
        page.on("pageerror", complaints.append)
        page.goto(report.as_uri())
        assert (requests, complaints) == ([report.as_uri()], [])
        assert page.locator("script, img").count() == 0
        yield page


def unfold(page):
    page.evaluate("document.querySelectorAll('details').forEach(details => details.open = true)")
    assert page.evaluate("document.documentElement.scrollWidth") <= page.viewport_size["width"]


def text(page, selector="body"):
    return " ".join(page.inner_text(selector).split())


def counts(page, selector):
    """The whole numbers in a table's cells."""
    cells = page.locator(f"{selector} td.number").all_inner_texts()
    return [int(cell.replace(",", "")) for cell in cells if re.fullmatch("[0-9,]+", cell)]


def rendered(snapshot, numbers, folder):
    (folder / "report.html").write_text(
        render_report(numbers, json.loads((snapshot / "manifest.json").read_text()), folder)
    )
    return folder / "report.html"


@pytest.mark.parametrize("width", [LAPTOP, PHONE])
def test_text_stays_text_and_every_reason_is_explained_in_view(browser, world, width):
    numbers = stats(world.data_dir)
    with opened(browser, world.current / "report.html", width) as page:
        unfold(page)
        assert SCRIPT in text(page, "#most-cited")
        assert "Odd Notes" in text(page, "#journals") and "Harbour Press" in text(page, "#publishers")
        assert sum(counts(page, "#citing-years")) == numbers["rows"]["total"]
        assert counts(page, "#journals")[0] == numbers["match_rates"]["journals"]["most_unmatched"][0]["unmatched"]
        assert f"{LACKING} {numbers['most_cited_lacking'][0]['cited']} 12" in text(page, "#lacking")
        assert page.locator("#years svg rect").count() > 0
        for match in numbers["matches"]:
            assert f"{match['reason']} {SENTENCES[match['reason']]}" in text(page, "#matches")
        assert counts(page, "#matches") == [match["rows"] for match in numbers["matches"]]


def test_each_quantity_has_one_name_and_one_base(browser, world):
    with opened(browser, world.current / "report.html") as page:
        read, *set_aside, distinct = counts(page, "#set-aside")
        assert read - sum(set_aside) == distinct < read
        headline, linked, base = re.search(
            r"([0-9.]+)% linked ([0-9]+) of ([0-9,]+) distinct", text(page, "header")
        ).groups()
        assert int(linked) == stats(world.data_dir)["references"]["linked"]
        widths = [float(rect.get_attribute("width")[:-1]) for rect in page.locator("#funnel .stack rect").all()]
        assert (round(sum(widths[:2]), 1), distinct) == (float(headline), int(base))
        unfold(page)
        assert not re.search(r"\bexact\b", text(page))


def test_a_most_cited_work_leads_to_what_cites_it(browser, months, tmp_path):
    with opened(browser, months.second / "report.html", PHONE) as page:
        assert "Growth of Bryum on basalt Ann Moss · 2001 10.5555/moss 11" in text(page, "#most-cited")
        first = page.locator("#most-cited details.citing").first
        assert not first.locator("li").first.is_visible()
        first.locator("summary").click()
        titles, (program, *arguments) = (
            first.locator("li a").all_inner_texts(),
            shlex.split(first.locator(".command").inner_text()),
        )
    answer = refcat(*arguments, cwd=tmp_path).stdout
    assert program == "refcat" and "--limit 0" in shlex.join(arguments) and "Cited by 11" in answer
    assert len(titles) == 5 and all(title in answer for title in titles)


def test_precision_is_a_headline_whose_figures_add_up(browser, months):
    with opened(browser, months.second / "report.html") as page:
        assert "0% precision of fuzzy links 0 right and 1 wrong" in text(page, "header")
        page.click("header >> text=1 wrong")
        assert page.url.endswith("#accuracy")
        assert counts(page, "#sample") == [0, 0, 0, 0, 1, 0, 1, 0]
        assert re.search(
            f"10.5555/misprint was linked to Bo Rell. {KELP}. 1998 10.5555/kelp", text(page, "#wrong-cases")
        )


@pytest.mark.parametrize("width", [LAPTOP, PHONE])
def test_change_says_what_and_why(browser, months, width):
    with opened(browser, months.second / "report.html", width) as page:
        unfold(page)
        assert "--refs 1 changed" in text(page, "#changed-inputs")
        assert "The cited record is new 1 25.0% --releases: 1" in text(page, "#added")
        assert "The reference list changed or is gone 1 33.3% --refs: 1" in text(page, "#removed")
        assert "wmosscopy → wmoss" in text(page, "#merged") and "wreed" in text(page, "#renamed")
        assert f"{PAGE} was not checked" in text(page, "#newly-archived")
        assert "11 edges fewer because works or releases merged" in text(page, "#changes")


@pytest.mark.parametrize("through_link", [True, False])
def test_the_previous_report_is_one_click_away(browser, months, through_link):
    with opened(browser, (months.data_dir / "current" if through_link else months.second) / "report.html") as page:
        page.click("#previous-report a")
        assert months.first.name in text(page, ".eyebrow") and "old report" in text(page, "#old-report")
        page.click("#old-report a")
        assert months.second.name in text(page, ".eyebrow") and not page.locator("#old-report").count()


def test_one_of_a_thing_is_singular(browser, months, tmp_path):
    def ones(value):
        if isinstance(value, dict):
            return {name: item if name == "year" else ones(item) for name, item in value.items()}
        return list(map(ones, value)) if isinstance(value, list) else min(value, 1) if type(value) is int else value

    with opened(browser, rendered(months.second, ones(stats(months.data_dir)), tmp_path)) as page:
        unfold(page)
        assert "1 reference became 1 edge." in text(page, "header")
        sentences = " | ".join(page.locator("p, small, .figure").all_inner_texts())
        assert (
            re.findall(
                r"\b1\s(?:\w+ )?(?:edges|references|links|rows|keys|works|releases|records|were|are)\b", sentences
            )
            == []
        )


def times(value, factor):
    if isinstance(value, dict):
        return {name: item if name == "year" else times(item, factor) for name, item in value.items()}
    if isinstance(value, list):
        return [times(item, factor) for item in value]
    return value * factor if type(value) is int else value


def test_billions_fit_on_a_phone(browser, world, months, tmp_path):
    numbers = stats(world.data_dir) | {"changes": stats(months.data_dir)["changes"]}
    sample = {"sample": 5000, "in_catalog": 1000, "right": 990, "wrong": 3, "wrong_not_in_catalog": 1}
    numbers = times(numbers, 20_000_000) | {"accuracy": sample | {"missed": 8, "unjudged": 4, "wrong_cases": []}}
    numbers["web_pages"]["live_check"] = {"checked": 8, "alive": 5, "gone": 3, "unknown": 0, "refused": 0}
    with opened(browser, rendered(world.current, numbers, tmp_path), PHONE) as page:
        unfold(page)
        assert counts(page, "#sample") == [1000, 990, 2, 8, 4000, 3995, 1, 4]
        for expected in ("1,540,000,000 edges", "99.7% precision", "99.0% recall", "Gone 3 37.5%"):
            assert expected in text(page)
