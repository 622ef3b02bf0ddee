"""Project the JSON result of `month` to a full-size graph, on one machine and on several."""

import json
from argparse import ArgumentParser, Namespace
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from refcat.candidates.key_filter import Shape

from .. import BenchmarkError
from ..result import Result
from ..tables import seconds, size, table
from . import positive

_READING = ("Read", "Deduplicate")
_RECORD_STAGES = (
    *("NormalizeRecords", "PickNewestRecords", "JoinReleases", "MergeRecords", "JoinWorks", "BuildCatalog"),
    *("IndexKeys", "ExportWorks", "IndexNames"),
)


@dataclass(frozen=True)
class Scale:
    """How many times the measured input."""

    records: float
    references: float

    def of(self, stage: str) -> float:
        if stage.startswith(_READING):
            return max(self.records, self.references)
        return self.records if stage in _RECORD_STAGES else self.references


@dataclass(frozen=True)
class Projection:
    cpu_seconds: float
    disk_bytes: float

    @staticmethod
    def of(built: dict[str, Any], scale: Scale) -> "Projection":
        """Each stage grows in step with its input. The time outside the stages, such as start-up, does not grow."""
        stages = built["stages"]
        cpu = sum(stage["cpu_seconds"] * scale.of(stage["name"]) for stage in stages)
        disk = sum(stage["disk_bytes"] * scale.of(stage["name"]) for stage in stages)
        return Projection(cpu, built["usage"]["disk_bytes"] * disk / sum(stage["disk_bytes"] for stage in stages))


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("result", type=Path, help="a file that --json wrote")
    parser.add_argument("--references", type=positive, default=5_000_000_000, metavar="N", help="default 5 billion")
    parser.add_argument("--records", type=positive, default=500_000_000, metavar="N", help="default 500 million")
    parser.add_argument("--cores", type=positive, default=16, metavar="N", help="of each machine (default 16)")
    parser.add_argument("--machines", type=positive, default=10, metavar="N", help="of the cluster (default 10)")


def run(options: Namespace, scratch: Path) -> Result:
    measured = _load(options.result)
    runs = measured["runs"]
    first = runs["First build"]
    scale = Scale(options.records / first["input_records"], options.references / first["references"])
    # The last month is the one that brings a new OpenAlex snapshot.
    names = ["First build", "Month 1", [name for name in runs if name.startswith("Month")][-1]]
    projections = {name: Projection.of(runs[name], scale) for name in names}
    rows = [
        [
            name,
            *(seconds(each.cpu_seconds / cores) for cores in (1, options.cores, options.cores * options.machines)),
            size(each.disk_bytes),
        ]
        for name, each in projections.items()
    ]
    columns = ("Run", "CPU time", f"On {options.cores} cores", f"On {options.machines} such machines", "Peak disk")
    shape = Shape.for_keys(round(first["keys"]["keys"] * scale.records))
    workers = options.cores * max(runs[name]["usage"]["process_bytes"] for name in names)
    blocks = [
        f"A projection, not a measurement: {options.references:,} references and {options.records:,} records, from "
        f"{first['references']:,} and {first['input_records']:,} on {measured['machine']}",
        table(columns, rows),
        f"A machine's workers need {size(workers)}, and share a key filter of {size(shape.bitmaps << shape.bits - 3)}.",
    ]
    return Result(blocks, {"machine": measured["machine"], "scale": scale, "projections": projections})


def _load(path: Path) -> dict[str, Any]:
    try:
        measured = json.loads(path.read_bytes())
    except ValueError:
        measured = None
    if not isinstance(measured, dict) or "runs" not in measured:
        raise BenchmarkError(f"{path} is no result of `month`")
    return measured
