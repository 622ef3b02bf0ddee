"""Three months of the crontab's own command, with no fatcat, against the stand-ins for the living sources."""

import bz2
import os
import subprocess
from datetime import datetime

import polars as pl
import pytest

from tests.fetch import test_replies
from tests.living_services import LivingServices
from tests.operations.support import LUIGI, PATIENCE, cron_job, stages_run
from tests.support import biblioref, refcat, run
from tests.wikipedia_dumps import page, wiki

CONTACT = "graphs@example.org"
TITLES = {**test_replies.TITLES, "gulls": "Gulls that follow ferries"}


def doi(name):
    return f"10.5555/{name}"


def crossref(name, *cited):
    references = [{"key": each, "DOI": doi(each)} for each in cited]
    return {"DOI": doi(name), "type": "journal-article", "title": [TITLES[name]], "reference": references}


def article(pmid, name, *cited):
    def ids(each):
        return f'<ArticleIdList><ArticleId IdType="doi">{doi(each)}</ArticleId></ArticleIdList>'

    references = "".join(f"<Reference>{ids(each)}</Reference>" for each in cited)
    return (
        f"<PubmedArticle><MedlineCitation><PMID>{pmid}</PMID><Article><ArticleTitle>{TITLES[name]}</ArticleTitle>"
        f"</Article></MedlineCitation><PubmedData>{ids(name)}<ReferenceList>{references}</ReferenceList></PubmedData>"
        "</PubmedArticle>"
    )


def pubmed(*entries):
    return f"<PubmedArticleSet>{''.join(entries)}</PubmedArticleSet>".encode()


def openalex(number, name, updated, *cited):
    work = {"id": f"https://openalex.org/W{number}", "doi": f"https://doi.org/{doi(name)}", "title": TITLES[name]}
    return work | {"updated_date": updated, "referenced_works": [f"https://openalex.org/W{each}" for each in cited]}


def wikipedia(*cited):
    footnotes = "".join(f"<ref>{{{{Literatur|Titel={TITLES[each]}|DOI={doi(each)}}}}}</ref>" for each in cited)
    return bz2.compress(wiki(page("Meer", footnotes), language="de", database="dewiki"))


def links(data_dir):
    """Such as `kelp>tides`."""
    pairs = (
        (row.get("source_release_ident") or row["source_wikipedia_article"], row["target_release_ident"])
        for row in biblioref(data_dir)
        if "target_release_ident" in row
    )
    return {">".join(name.removeprefix("doi:10.5555/") for name in pair) for pair in pairs}


def graph(data_dir):
    rows = [{name: value for name, value in row.items() if name != "indexed_ts"} for row in biblioref(data_dir)]
    return rows, pl.read_parquet(data_dir / "current/works/*.parquet").sort("ident").to_dicts()


class Cron:
    def __init__(self, home, server):
        self.home, self.server, self.data = home, server, home / "data"
        settings = server.settings() | {"data_dir": self.data, "processes": 1, "evaluation_sample": 0}
        settings |= {"pubmed": "pubmed:latest", "crossref": "crossref:since=2030-12-30", "contact": CONTACT}
        settings |= {"wikipedia": "wikipedia:de", "openalex": "openalex:latest"}
        settings["max_shrink"] = 0.5  # one link is over a tenth of this graph
        (home / "luigi.cfg").write_text(
            "[refcat]\n" + "".join(f"{name} = {value}\n" for name, value in settings.items())
        )
        self.environment = {"PATH": os.defpath, "HOME": str(home), "LUIGI_CONFIG_PATH": str(home / "luigi.cfg")}

    def run(self, day, fails=False):
        """Returns what the run added to the log."""
        self.server.now = datetime.fromisoformat(f"{day}T02:17Z")
        self.server.requests.clear()
        command = cron_job("refcat monthly")[1].replace("refcat monthly", f"refcat monthly --month {day[:7]}")
        for log in self.home.glob("refcat-*.log"):
            log.unlink()
        options = {"cwd": self.home, "env": self.environment, "timeout": PATIENCE}
        done = subprocess.run(["/bin/sh", "-c", command], capture_output=True, text=True, check=False, **options)
        [log] = self.home.glob("refcat-*.log")
        is_mailed = bool(done.stdout + done.stderr)
        assert (done.returncode, is_mailed) == (fails, fails) and "Traceback" not in log.read_text(), log.read_text()
        return log.read_text()

    def from_nothing(self, *command):
        data_dir = self.home / f"fresh-{self.server.now:%m}"
        run(*command, "--data-dir", data_dir, cwd=self.home, env=self.environment)
        return graph(data_dir)


@pytest.fixture
def server():
    with LivingServices() as server:
        yield server


def test_three_months(server, tmp_path):
    cron = Cron(tmp_path, server)
    server.index("2030-12-30T10:00:00", crossref("tides"), crossref("kelp", "tides", "dunes"))
    server.add_pubmed("baseline", 30, 1, pubmed(article(1, "tides"), article(2, "eels", "tides")))
    server.add_pubmed("updatefiles", 30, 2, pubmed(article(3, "silt", "kelp")))
    server.add_wikipedia("dewiki", "20301220", wikipedia("tides", "silt"))
    unchanged = {"2030-07-01": [openalex(1001, "tides", "2030-07-01")]}
    server.set_openalex("2030-10-01", unchanged | {"2030-08-01": [openalex(1002, "gulls", "2030-08-01", 1001)]})
    assert "Fetch pubmed: downloading 2 files" in cron.run("2031-01-01")
    assert links(cron.data) == {"kelp>tides", "eels>tides", "silt>kelp", "gulls>tides", "de:Meer>tides", "de:Meer>silt"}
    january = (cron.data / "current").resolve()

    # Crossref adds a work and corrects a list. PubMed corrects one article and deletes another.
    server.index("2031-01-01T10:00:00", crossref("dunes", "tides"), crossref("kelp", "dunes"))
    deletion = "<DeleteCitation><PMID>3</PMID></DeleteCitation>"
    server.add_pubmed("updatefiles", 30, 3, pubmed(article(2, "eels", "kelp"), deletion))
    assert "the graph of 2031-01 is published" in cron.run("2031-01-02")
    by_hand = refcat("monthly", "--month", "2031-01", cwd=tmp_path, env=cron.environment)
    assert not stages_run(by_hand.stderr) and not server.requests  # January keeps to its dumps

    cut_off = wikipedia("tides", "silt", "dunes")[:-30]
    server.add_wikipedia("dewiki", "20310120", cut_off)
    assert "truncated" in cron.run("2031-02-01", fails=True)
    assert (cron.data / "current").resolve() == january
    assert list(cron.data.glob("downloads/wikipedia/*/dewiki-20301220-*"))  # January's snapshot was built from it
    server.add_wikipedia_export("dewiki", "2031-02-01", wikipedia("tides", "silt", "dunes"))
    assert "ReadOpenAlex" not in stages_run(cron.run("2031-02-09"))
    assert not [name for name in server.downloads() if name.startswith(("pubmed30n0001", "pubmed30n0002", "part_"))]
    february = {"kelp>dunes", "dunes>tides", "eels>kelp", "de:Meer>tides", "de:Meer>dunes"}
    assert links(cron.data) == february | {"gulls>tides"}
    assert graph(cron.data) == cron.from_nothing("refcat", "build")

    # A new baseline replaces PubMed's files. OpenAlex deletes a work, and adds one that cites a merged one.
    server.remove("/pubmed/")
    server.add_pubmed("baseline", 31, 1, pubmed(article(1, "tides"), article(2, "eels", "kelp", "dunes")))
    added = {"2031-02-10": [openalex(1003, "silt", "2031-02-10", 1004)]}
    withdrawn = {"deleted": [("W1002", "2031-02-01"), ("W1004", "2031-02-01")]}
    withdrawn["merged"] = [("W1004", "W1001", "2031-02-01")]
    server.set_openalex("2031-02-15", unchanged | added, **withdrawn)
    assert "ReadWikipedia" not in stages_run(cron.run("2031-03-01"))
    assert links(cron.data) == february | {"eels>dunes", "silt>tides", "de:Meer>silt"}
    assert graph(cron.data) == cron.from_nothing(*LUIGI, "Monthly", "--local-scheduler")

    assert [path.name for path in cron.data.glob("downloads/pubmed/*/*")] == ["pubmed31n0001.xml.gz"]
    assert len(list((cron.data / "snapshots").iterdir())) == 3
    assert not [path for path in cron.data.rglob("*") if path.is_file() and CONTACT.encode() in path.read_bytes()]
    refcat("check", january, "--data-dir", cron.data)
