"""The command line. Tables go to standard output, and a failed check gives a non-zero exit."""

import argparse
import json
import sys
import tempfile
from dataclasses import asdict
from pathlib import Path
from typing import Any

from . import BenchmarkError, machine
from .commands import (
    cited_only,
    crossref,
    generate,
    growth,
    index,
    key_filter,
    match,
    memory,
    month,
    one_file,
    partitions,
    projection,
    readers,
    rerun,
    skew,
    small_files,
    speed,
)

COMMANDS = (
    speed,
    readers,
    small_files,
    one_file,
    match,
    generate,
    growth,
    key_filter,
    cited_only,
    index,
    memory,
    skew,
    rerun,
    month,
    crossref,
    partitions,
    projection,
)


def main() -> int:
    options = _parser().parse_args()
    described = machine.description()
    try:
        with tempfile.TemporaryDirectory(prefix="refcat-benchmark-", dir=options.scratch) as scratch:
            result = options.command.run(options, Path(scratch).resolve())
    except (BenchmarkError, OSError) as error:
        print(f"benchmarks: {error}", file=sys.stderr)
        return 1
    if options.json:
        data = {"machine": described, "cores": machine.cores(), "failures": result.failures, **result.data}
        options.json.write_text(json.dumps(data, indent=1, default=_plain) + "\n")
    blocks = result.blocks if "machine" in result.data else [*result.blocks, described]
    print(*blocks, sep="\n\n")
    for failure in result.failures:
        print(f"FAILED: {failure}", file=sys.stderr)
    return 1 if result.failures else 0


def _parser() -> argparse.ArgumentParser:
    common = argparse.ArgumentParser(add_help=False)
    common.add_argument("--json", type=Path, metavar="FILE", help="also write the figures here")
    common.add_argument("--scratch", type=Path, metavar="DIR", help="where to build; default: the temporary folder")
    parser = argparse.ArgumentParser("python -m benchmarks", description="Measure refcat's speed and scale, on Linux.")
    commands = parser.add_subparsers(required=True, metavar="BENCHMARK")
    for module in COMMANDS:
        name, text = module.__name__.rpartition(".")[2].replace("_", "-"), module.__doc__ or ""
        command = commands.add_parser(name, parents=[common], help=text.partition("\n")[0], description=text)
        command.set_defaults(command=module)
        module.add_arguments(command)
    return parser


def _plain(value: Any) -> Any:
    return value.name if isinstance(value, Path) else asdict(value)


if __name__ == "__main__":
    sys.exit(main())
