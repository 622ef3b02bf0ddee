"""`refcat match` on lists of three lengths, and `refs_in` from Python, against a build of the corpus."""

import gzip
import random
import statistics
import sysconfig
import time
from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import Any

import orjson
import polars as pl

import refcat

from ..build import build
from ..corpus import releases
from ..meter import Usage, measure
from ..result import Result, unmet
from ..tables import percent, size, table
from . import add_corpus, positive

_LENGTHS = (50, 100_000, 400_000)
_LOOK_UPS = 300
_LEAST_LINKED = 0.8


def add_arguments(parser: ArgumentParser) -> None:
    add_corpus(parser)
    parser.add_argument(
        "--lists-one-in", type=positive, default=1, metavar="N", help="build with 1 in N reference lists"
    )
    parser.add_argument("--keep", type=Path, metavar="DIR", help="a folder to build in, and to reuse the next time")


def run(options: Namespace, scratch: Path) -> Result:
    folder = (options.keep or scratch).resolve()
    folder.mkdir(exist_ok=True)
    data_dir = folder / "refcat"
    built = build(data_dir, "--releases", _thinned(options.corpus, options.lists_one_in, folder))
    strings = printed_records(built.snapshot, max(_LENGTHS))
    runs = {length: match_strings(strings.head(length), data_dir, scratch) for length in _LENGTHS}
    rows = [
        [
            *(f"{length:,}", percent(linked, 1), f"{used.cpu_seconds:.2f} s", f"{used.wall_seconds:.2f} s"),
            *(round(length / used.cpu_seconds), size(used.process_bytes)),
        ]
        for length, (used, linked) in runs.items()
    ]
    look_ups = _look_ups(data_dir)
    blocks = [
        f"{built.records:,} records and {built.edges:,} edges.",
        table(("Strings", "Linked", "CPU time", "Wall time", "Strings a CPU-second", "Memory"), rows),
        table(
            ("`refs_in` of", "Median rows", "Median CPU time", "Median wall time", "90th percentile of CPU time"),
            [[name, *figures.values()] for name, figures in look_ups.items()],
        ),
    ]
    checks = {f"of {n:,} strings too few were linked": linked >= _LEAST_LINKED for n, (_, linked) in runs.items()}
    return Result(blocks, {"match": {str(n): run for n, run in runs.items()}, "refs_in": look_ups}, unmet(checks))


def _thinned(corpus: Path, one_in: int, folder: Path) -> Path:
    """The whole catalog with fewer references. It builds faster, and `match` uses only the catalog."""
    path = folder / f"one-in-{one_in}.json.gz"
    if one_in > 1 and not path.exists():
        with gzip.open(path.with_suffix(".partial"), "wb", compresslevel=1) as file:
            for number, release in enumerate(releases(corpus)):
                file.write(orjson.dumps(release | {"refs": []} if number % one_in else release) + b"\n")
        path.with_suffix(".partial").rename(path)
    return path if one_in > 1 else corpus


def printed_records(snapshot: Path, count: int) -> pl.Series:
    """References to random records, without identifiers. A string that has its target costs more than one without."""
    place = pl.concat_str("volume", "pages", separator=", ", ignore_nulls=True)
    authors = pl.col("authors").list.head(6).list.join(", ")
    printed = pl.format("{} ({}). {}. {}, {}.", authors, "year", "title", "container", place)
    strings = (
        pl.scan_parquet(snapshot / "works").sort("ident").select(printed.str.replace_all(r"\s+", " ")).drop_nulls()
    )
    found = strings.collect().to_series()
    return found.sample(count, with_replacement=len(found) < count, shuffle=True, seed=1)


def match_strings(strings: pl.Series, data_dir: Path, scratch: Path) -> tuple[Usage, float]:
    """The command's cost from its start to its end, and the share of the strings that it linked."""
    listed, answer = scratch / "list.txt", scratch / "answer.jsonl"
    listed.write_text("".join(f"{string}\n" for string in strings))
    command = [f"{sysconfig.get_path('scripts')}/refcat", "match", str(listed), "--json", f"--data-dir={data_dir}"]
    used = measure(["sh", "-c", 'exec "$@" > "$0"', answer, *command], scratch / "empty")
    rows = pl.read_ndjson(answer, schema={"entry": pl.Int64, "target_release_ident": pl.String})
    used.timeline.clear()
    return used, rows.drop_nulls()["entry"].n_unique() / len(strings)


def _look_ups(data_dir: Path) -> dict[str, dict[str, Any]]:
    """By DOI. The graph has answered other look-ups before, and is asked for each of these only once."""
    works = pl.scan_parquet(data_dir / "current/works").select("doi", target_release_ident="ident").drop_nulls()
    cited = pl.scan_parquet(data_dir / "current/edges").join(works, on="target_release_ident")
    dois = cited.select("doi").sort("doi").collect().to_series()
    chance = random.Random(1)
    kinds = {"A cited work": dois.unique(maintain_order=True), "The work of a random citation": dois}
    figures = {}
    for name, pool in kinds.items():
        graph = refcat.open(data_dir)
        asked = list(dict.fromkeys(pool[chance.randrange(len(pool))] for _ in range(2 * _LOOK_UPS)))
        timings = []
        for doi in asked:
            began = time.process_time(), time.perf_counter()
            rows = len(graph.refs_in(doi))
            timings.append((rows, time.process_time() - began[0], time.perf_counter() - began[1]))
        counts, cpu, wall = zip(*timings[len(timings) // 2 :], strict=True)
        times = {
            "cpu": statistics.median(cpu),
            "wall": statistics.median(wall),
            "cpu_90": sorted(cpu)[len(cpu) * 9 // 10],
        }
        figures[name] = {"rows": statistics.median_low(counts)} | {n: f"{1000 * t:.1f} ms" for n, t in times.items()}
    return figures
