"""The web stages under Luigi, behind the real matching stages."""

import shutil

import pytest
from refcat.tasks.commands.launch import launch
from refcat.tasks.web import CheckLiveWeb, LinkWebPages

from refcat.engine.storage import scan
from refcat.web.links import WEB_LINKS
from tests.archive_server import status
from tests.support import raw_ref, release, write_lines
from tests.web.support import capture

STATLANG, TOOLS = "http://statlang.example.org", "http://bio.example.org/tools"


@pytest.fixture
def settings(server, tmp_path):
    """Hard case: a popular URL that comes once with the DOI of another work."""
    texts = [
        f"Stat Core Team (2014). Statlang: an environment for computing. {STATLANG} doi:10.5555/978-3-540",
        f"Stat Core Team. Statlang. {STATLANG}/:",
        f"Some tools. {TOOLS}",
        f"Its own server. {server.put('page', b'text')}",
        "Roe, B. (2008). Enzyme kinetics handbook. https://doi.org/10.5555/978-3-540",
        "Not in the catalog. https://doi.org/10.5555/none",
    ]
    handbook = release("a", "Enzyme kinetics handbook", ["Ben Roe"], 2008, doi="10.5555/978-3-540")
    refs = [raw_ref(f"s{n}", text, cited_in=2015) for n, text in enumerate(texts)]
    return server.settings() | {
        "data_dir": tmp_path / "data",
        "releases": write_lines(tmp_path / "releases.jsonl", [handbook]),
        "refs": write_lines(tmp_path / "refs.jsonl", refs),
        "processes": 1,
    }


@pytest.fixture
def build(settings, pool, monkeypatch):
    monkeypatch.setattr("refcat.tasks.runtime.session.LocalPool", lambda workers, terms: pool)  # already started
    return lambda task=LinkWebPages, **more: launch(task, **settings, **more)


def statuses(task):
    links = scan(task.product()[WEB_LINKS]).select("target_url_surt", "target_archive_status").collect()
    return [(surt, status) for surt, status in sorted(links.rows()) if surt.startswith("org,")]


def test_answers_outlive_outages_months_and_the_cache(server, settings, build):
    server.captures[STATLANG] = [capture(STATLANG, 20150101)]
    unchecked = [("org,example,bio)/tools", "notchecked"), *[("org,example,statlang)/", "notchecked")] * 2]
    assert statuses(build()) == unchecked
    assert not server.requests

    server.fail("cdx", status(503), always=True)
    assert statuses(build(wayback_budget=5, month="2024-01")) == unchecked
    server.heal()
    answered = build(wayback_budget=5, month="2024-01")
    assert [status for _, status in statuses(answered)] == ["notarchived", "archived", "archived"]

    server.requests.clear()
    assert LinkWebPages(**settings, wayback_budget=5, month="2024-01").complete()
    assert build(wayback_budget=5, month="2024-02").fingerprint == answered.fingerprint
    shutil.rmtree(settings["data_dir"] / "work")
    assert statuses(build()) == statuses(answered)
    assert not server.requests


def test_the_live_check_takes_archived_pages_and_spares_loopback(server, build, tmp_path):
    (tmp_path / "index.cdx").write_text(capture(f"{server.url}/files/page", 20150101))
    checked = build(CheckLiveWeb, cdx=tmp_path / "index.cdx", live_sample=10)
    assert checked.product().counts == {"checked": 1, "alive": 0, "gone": 0, "unknown": 0, "refused": 1}
    assert not server.requests
