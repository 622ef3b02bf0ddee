"""`refcat match --online`, against the stand-in for Crossref's API."""

import json

import polars as pl
import pytest

from refcat.catalog.replies import records_of
from refcat.fetch.client import Client
from refcat.fetch.crossref_api import CrossrefApi
from refcat.query.catalog import catalog_of
from refcat.query.lists.csl import from_item
from refcat.query.match import match_batch
from refcat.query.online import OnlineMatcher
from tests.archive_server import status
from tests.fetch.test_replies import TITLES, cited, questions, work
from tests.living_services import LivingServices
from tests.support import refcat

INVENTED = "Olm, B. (1990). Gulls that follow ferries at night. Coastal Notes, 4, 30-33."
PLACE = {"container-title": ["Coastal Notes"], "volume": "4"}
VOLUME = [work(f"{page}", title=[f"Survey of reef number {page}"], page=f"{page}", **PLACE) for page in range(1, 70)]


def text(name):
    return cited(name)["unstructured"]


@pytest.fixture
def server():
    with LivingServices() as server:
        server.page_size = 1000
        other = work("other", title=["Quarks at low energy"], author=[{"given": "Ed", "family": "Noor"}])
        server.index("2030-01-01T00:00:00", other | {"issued": {"date-parts": [[2011]]}}, *map(work, TITLES), *VOLUME)
        yield server


def test_a_list_is_checked_without_any_data_and_an_error_is_no_verdict(server, tmp_path):
    def match(*lines, check=True):
        options = ("--crossref-url", server.url, "--retries", 0, "--contact", "me@example.org")
        done = refcat("match", "--online", "--json", *options, input="\n".join(lines), cwd=tmp_path, check=check)
        rows = map(json.loads, done.stdout.splitlines())
        return [(row["verdict"], row.get("doi") or row["match_reason"]) for row in rows], done

    with_dois = f"{text('tides')} doi:10.5555/tides", f"{text('eels')} https://doi.org/10.5555/other"
    rows, done = match(*with_dois, text("kelp"), INVENTED)
    assert rows[:3] == [("confirmed", "10.5555/tides"), ("differs", "10.5555/eels"), ("confirmed", "10.5555/kelp")]
    assert rows[3][0] == "not_covered"
    assert "3 searches, in 3 requests, which take about" in done.stderr
    assert sorted(questions(server)) == sorted(
        ["doi:10.5555/tides,doi:10.5555/other", text("eels"), text("kelp"), INVENTED]
    )

    server.fail("/works", status(503), always=True)
    new = "Olm, B. (1991). Terns of the outer banks. Coastal Notes."
    rows, done = match(text("kelp"), new, check=False)
    assert rows == [("confirmed", "10.5555/kelp"), ("not_covered", "notasked")]
    assert done.returncode == 1 and "Crossref did not answer for 1 of the entries" in done.stderr
    assert questions(server) == [new]


def test_only_what_the_local_catalog_does_not_link_is_sent(server):
    class LocalGraph:
        """It has all of one volume, so it can say that an entry is not there."""

        records = records_of(json.dumps(each).encode() + b"\n" for each in [work("tides"), *VOLUME])
        catalog = catalog_of(records.with_columns(on_demand=False))

        def match_entries(self, entries, cited_in):
            return [match_batch(self.catalog, entries, 1, cited_in)]

    def verdicts(*lines):
        matcher = OnlineMatcher(CrossrefApi(Client(0, 0), server.url), LocalGraph())
        return pl.concat(matcher.match_entries(map(from_item, lines), None))["verdict"].to_list()

    assert verdicts(text("tides")) == ["confirmed"] and not server.requests
    assert verdicts(INVENTED, text("tides"), text("dunes")) == ["not_found", "confirmed", "confirmed"]
    assert questions(server) == [INVENTED, text("dunes")]
    server.fail("/works", status(503), always=True)
    assert verdicts(INVENTED.replace("Gulls", "Terns")) == ["not_covered"]
