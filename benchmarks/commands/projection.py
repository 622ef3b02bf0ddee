"""Project the JSON result of `speed`, `growth` or `month` to a full-size graph, on one machine and on several."""

import json
from argparse import ArgumentParser, Namespace
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .. import BenchmarkError
from ..result import Result
from ..tables import seconds, size, table
from . import positive

_RUNS = {"build": "First build", "second_month": "Second month"}
_READING = "Read"
_RECORD_STAGES = (
    *("NormalizeRecords", "PickNewestRecords", "JoinReleases", "MergeRecords", "JoinWorks", "BuildCatalog"),
    *("IndexKeys", "ExportWorks", "IndexNames"),
)


@dataclass(frozen=True)
class Scale:
    """How many times the measured input."""

    records: float
    references: float
    text: float

    def of(self, stage: str) -> float:
        return self.text if stage.startswith(_READING) else self.records if stage in _RECORD_STAGES else self.references


@dataclass(frozen=True)
class Projection:
    run: str
    machines: int
    cpu_seconds: float
    wall_seconds: float
    bytes_per_machine: float
    disk_bytes: float


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("result", type=Path, help="a file that --json wrote")
    parser.add_argument("--references", type=positive, default=5_000_000_000, metavar="N", help="default 5 billion")
    parser.add_argument("--records", type=positive, default=500_000_000, metavar="N", help="default 500 million")
    parser.add_argument("--cores", type=positive, default=16, metavar="N", help="of each machine (default 16)")
    parser.add_argument("--machines", type=positive, default=10, metavar="N", help="of the cluster (default 10)")


def run(options: Namespace, scratch: Path) -> Result:
    measured = _load(options.result)
    built, share = measured["build"], measured["input"]["reference_share"]
    records, references = options.records / built["records"], options.references / built["references"]
    scale = Scale(records, references, share * references + (1 - share) * records)
    projections = [
        project(measured, run, scale, machines, options.cores)
        for run in _RUNS
        if run in measured
        for machines in (1, options.machines)
    ]
    columns = ("Projected", "CPU time", "Wall time", "Memory per machine", "Disk")
    rows = [
        [
            f"{_RUNS[each.run]}, {each.machines} × {options.cores} cores",
            *map(seconds, (each.cpu_seconds, each.wall_seconds)),
            *map(size, (each.bytes_per_machine, each.disk_bytes)),
        ]
        for each in projections
    ]
    heading = (
        f"A projection, not a measurement: {options.references:,} references and {options.records:,} records, from "
        f"{built['references']:,} and {built['records']:,} on {measured['machine']}"
    )
    blocks = [heading, table(columns, rows), "It assumes:", _assumptions(measured, scale)]
    return Result(blocks, {"machine": measured["machine"], "scale": scale, "projections": projections})


def project(measured: dict[str, Any], run: str, scale: Scale, machines: int, cores: int) -> Projection:
    usage, stages = measured[run]["usage"], measured[run]["stages"]

    def growth(cost: str) -> float:
        return sum(stage[cost] * scale.of(stage["name"]) for stage in stages) / sum(stage[cost] for stage in stages)

    cpu, disk = (usage[cost] * growth(cost) for cost in ("cpu_seconds", "disk_bytes"))
    wall = cpu / (machines * cores * _utilisation(measured))
    return Projection(run, machines, cpu, wall, (cores + 1) * usage["process_bytes"], disk)


def _utilisation(measured: dict[str, Any]) -> float:
    usage = measured["build"]["usage"]
    return min(1.0, usage["cpu_seconds"] / usage["wall_seconds"] / measured["cores"])


def _assumptions(measured: dict[str, Any], scale: Scale) -> str:
    shape, largest = measured["input"], size(measured["build"]["usage"]["process_bytes"])
    text, packed = (size(shape[name] * scale.text) for name in ("text_bytes", "gzip_bytes"))
    assumptions = [
        f"Time and disk grow linearly: the catalog's stages with the records ({scale.records:,.0f}×), reading "
        f"with the text ({scale.text:,.0f}×), and all else with the references ({scale.references:,.0f}×).",
        "Nothing is added for more crowded keys, for a larger share of references that find a candidate, or for the "
        "further passes of a shuffle over thousands of partitions. Each of these costs more at full size.",
        f"Records and references are as long as the measured ones, which makes {text} of JSON, or {packed} in gzip. "
        "That input is not counted under Disk, and a dump with abstracts and file records is larger.",
        "The input is as fast to read as a fatcat export, and comes in enough files to keep every core busy.",
        f"Cores are as fast as the measured ones, and as busy ({_utilisation(measured):.0%}). Neither the disk, the "
        "shared filesystem nor the scheduler holds them up.",
        f"Partitions keep their size, so each worker and the main process need at most the measured {largest}.",
        "Disk is at its peak: the cache and one snapshot, or in a second month two, with what is being replaced.",
    ]
    return "\n".join(f"- {assumption}" for assumption in assumptions)


def _load(path: Path) -> dict[str, Any]:
    try:
        measured = json.loads(path.read_bytes())
    except ValueError:
        measured = None
    if not isinstance(measured, dict) or not {"build", "input"} <= measured.keys():
        raise BenchmarkError(f"{path} is no result of `speed`, `growth` or `month`")
    return measured
