"""A harvest's growth over six months, or with --issn one journal's graph, against a stand-in for Crossref's API.

Each month the stand-in sends a quarter of its works again with new counts, 1% new works and 0.2% corrected ones.
A journal is built with --crossref-budget, and its links are compared with those of a build of all the works.
"""

import io
import random
import time
from argparse import ArgumentParser, Namespace
from datetime import timedelta
from pathlib import Path
from typing import Any

import orjson
import polars as pl
import pyarrow as pa
from isal import igzip

from refcat.fetch.client import Client
from refcat.fetch.mirror import Mirror
from refcat.fetch.service import Servers
from refcat.fetch.upstream import SERVER_SETTINGS, Upstream
from tests.living_services import LivingServices

from ..build import build, rows_digest
from ..result import Result, unmet
from ..tables import percent, seconds, table
from . import positive

_MONTHS = 6


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("works", type=Path, help="Crossref works as JSON lines, plain or compressed")
    parser.add_argument("--issn", action="append", help="a journal to build; can be repeated")
    parser.add_argument("--whole", type=Path, metavar="SNAPSHOT", help="a build of all the works, if there is one")
    parser.add_argument("--thinning", type=positive, default=1, metavar="N", help="harvest only one work in N")


def run(options: Namespace, scratch: Path) -> Result:
    with LivingServices() as server, io.BufferedReader(pa.input_stream(options.works)) as lines:
        server.page_size = 1000
        if not options.issn:
            works = [orjson.loads(line) for number, line in enumerate(lines) if number % options.thinning == 0]
            return _harvest(server, works, scratch)
        for work in map(orjson.loads, lines):  # only the journals' references are needed, and they take most memory
            is_wanted = set(options.issn) & set(work.get("ISSN", ()))
            server.index("2030-01-01T00:00:00", work if is_wanted else work | {"reference": []})
        whole = options.whole or build(scratch / "whole", "--crossref", options.works).snapshot
        found = [_journal(server, issn, whole, scratch) for issn in options.issn]
    columns = ("ISSN", "Articles", "References", "Requests", "Links in the whole build", "Found", "Others", "CPU time")
    rows = [
        [*list(each.values())[:5], *map(percent, (each["found"], each["others"])), seconds(each["cpu"])]
        for each in found
    ]
    checks = {"a journal missed its target": all(each["found"] >= 0.97 and each["others"] <= 0.003 for each in found)}
    return Result([table(columns, rows)], {"journals": found}, unmet(checks))


def _journal(server: Any, issn: str, whole: Path, scratch: Path) -> dict[str, Any]:
    server.requests.clear()
    asking = ("--crossref", f"crossref:filter=issn:{issn}", "--crossref-budget", "1000000")
    built = build(scratch / issn, *asking, *server.options(), "--contact", "benchmark@example.org")
    articles = [f"doi:{doi}" for doi, work in server.works.items() if issn in work.get("ISSN", ())]
    # Both sides' targets are taken for the whole build's works, since a work's name depends on which releases it has.
    works = pl.read_parquet(whole / "works/*.parquet", columns=["ident", "work"])
    wanted, got = (_links(snapshot, articles, works) for snapshot in (whole, built.snapshot))
    sizes = {"articles": len(articles), "references": built.references, "requests": len(server.requests)}
    shares = {"found": len(got & wanted) / len(wanted), "others": len(got - wanted) / len(wanted)}
    return {"issn": issn, **sizes, "links": len(wanted), **shares, "cpu": built.usage.cpu_seconds}


def _links(snapshot: Path, articles: list[str], works: pl.DataFrame) -> set[tuple[str, str]]:
    edges = pl.scan_parquet(snapshot / "edges/*.parquet").filter(pl.col("source_release_ident").is_in(articles))
    pairs = edges.select(source="source_release_ident", ident="target_release_ident").collect().join(works, on="ident")
    return set(pairs.select("source", "work").rows())


def _harvest(server: Any, works: list[dict], scratch: Path) -> Result:
    chance, rows, sent_bytes = random.Random(1), [], 0
    chance.shuffle(works)
    share, source = len(works) // 100, f"crossref:since={server.now:%Y-%m-%d}"
    known, coming = works[_MONTHS * share :], works[: _MONTHS * share]
    (everything := scratch / "sent").mkdir()
    upstream = Upstream(Servers(Client(2, 0.01), dict.fromkeys(SERVER_SETTINGS, server.url), "benchmark@example.org"))
    read: set[str] = set()
    for month in range(_MONTHS + 1):
        sent = list(known)  # at first every work, as after a year's harvest
        if month:
            numbers = chance.sample(range(len(known)), len(known) // 4)
            for number in numbers[: len(known) // 500]:
                known[number] = known[number] | {"reference": known[number].get("reference", [])[1:], "issue": "9"}
            new = coming[(month - 1) * share : month * share]
            sent = [known[number] | {"is-referenced-by-count": 1000 + month} for number in numbers] + new
            known += new
        server.index(f"{server.now + timedelta(hours=3):%Y-%m-%dT%H:%M:%S}", *sent)
        server.now += timedelta(days=1)
        lines = b"".join(orjson.dumps(server.works[work["DOI"].lower()]) + b"\n" for work in sent)
        sent_bytes += (everything / f"{month}.jsonl.gz").write_bytes(igzip.compress(lines))
        mirror, began = Mirror(scratch, "crossref", (source,), upstream, str(month)), time.process_time()
        mirror.update(lambda *progress: None)
        mirror.delete_unused()
        files, cpu = mirror.files()[source], time.process_time() - began
        on_disk = sum(path.stat().st_size for path in mirror.folder.rglob("*") if path.is_file())
        to_read = sum(file.size for file in files if file.sha256 not in read)
        rows.append(
            [month, len(sent), *(f"{count / 1e6:.2f} MB" for count in (sent_bytes, on_disk, to_read)), seconds(cpu)]
        )
        read |= {file.sha256 for file in files}
    harvested = [word for file in files for word in ("--crossref", file.path)]
    ours, full = build(scratch / "ours", *harvested), build(scratch / "full", "--crossref", everything)
    columns = ("Month", "Works sent", "All copies so far", "Harvest on disk", "New to read", "CPU time with stand-in")
    checks = {"the rows differ from those of all copies": rows_digest(ours.snapshot) == rows_digest(full.snapshot)}
    return Result([table(columns, rows)], {"months": rows}, unmet(checks))
