"""A build from many small TEI files, against parsing them with ElementTree; and again with one file changed.

The files have the corpus's references, as GROBID would write them. No catalog is given, so reading dominates.
"""

import itertools
import shutil
import time
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from xml.etree import ElementTree
from xml.sax.saxutils import escape

import orjson

from ..build import Build, build
from ..corpus import releases
from ..result import Result, unmet
from ..tables import seconds, size, table, times
from . import add_corpus, positive

MAX_TIMES_THE_FLOOR = 20
MAX_FILES_LEFT = 2000
JUDGED_AT = (10_000, 20)  # files, and references in each

_CONTROLS = dict.fromkeys(range(32), " ")
_PAPER = (
    '<TEI xmlns="http://www.tei-c.org/ns/1.0"><teiHeader><fileDesc><sourceDesc><biblStruct><idno type="DOI">'
    "10.5555/{}</idno></biblStruct></sourceDesc></fileDesc></teiHeader><text><back><listBibl>{}</listBibl></back>"
    "</text></TEI>"
)
_REFERENCE = (
    '<biblStruct><analytic><title level="a">{}</title><author><persName><surname>{}</surname></persName></author>'
    '</analytic><monogr><title level="j">{}</title><imprint><biblScope unit="volume">{}</biblScope>'
    '<date type="published" when="{}"/></imprint></monogr></biblStruct>\n'
)


def add_arguments(parser: ArgumentParser) -> None:
    add_corpus(parser)
    parser.add_argument("--files", type=positive, default=JUDGED_AT[0], metavar="N", help="(default 10,000)")
    parser.add_argument("--references", type=positive, default=JUDGED_AT[1], metavar="N", help="in each (default 20)")
    parser.add_argument("--archive", choices=("tar", "gztar", "zip"), help="pack the files, in place of one folder")


def run(options: Namespace, scratch: Path) -> Result:
    folder, data_dir = scratch / "tei", scratch / "refcat"
    paths = _write_papers(options.corpus, folder, options.files, options.references)

    def given() -> str | Path:
        return shutil.make_archive(str(folder), options.archive, folder) if options.archive else folder

    floor = _floor(paths)
    full = build(data_dir, "--grobid", given())
    changed = paths[len(paths) // 2]
    changed.write_bytes(changed.read_bytes().replace(b"10.5555/", b"10.5556/", 1))
    again = build(data_dir, "--grobid", given())
    runs = {f"{options.files:,} files": full, "One changed": again}
    rows = [
        [
            name,
            *map(seconds, (floor, _reading_seconds(built), built.usage.cpu_seconds)),
            times(built.usage.cpu_seconds, floor),
            size(built.usage.main_bytes),
            built.usage.files,
            len(orjson.loads((built.snapshot / "manifest.json").read_bytes())["inputs"]),
        ]
        for name, built in runs.items()
    ]
    checks = {"references were lost": full.references == again.references == options.files * options.references}
    if (options.files, options.references) == JUDGED_AT:
        is_fast = full.usage.cpu_seconds <= MAX_TIMES_THE_FLOOR * floor
        checks[f"the build took over {MAX_TIMES_THE_FLOOR} times the floor"] = is_fast
        checks[f"it left over {MAX_FILES_LEFT:,} files"] = full.usage.files < MAX_FILES_LEFT
    costs = ("Floor", "Reading, CPU", "Build, CPU", "Build to floor", "Main process", "Files left", "Manifest entries")
    return Result([table(("Run", *costs), rows)], {"floor": floor, "full": full, "changed": again}, unmet(checks))


def _write_papers(corpus: Path, folder: Path, files: int, references: int) -> list[Path]:
    folder.mkdir()
    entries = itertools.cycle(_entries(corpus))
    paths = [folder / f"{number}.tei.xml" for number in range(files)]
    for number, path in enumerate(paths):
        path.write_bytes(_PAPER.format(number, "".join(itertools.islice(entries, references))).encode())
    return paths


def _entries(corpus: Path) -> Iterator[str]:
    for release in releases(corpus):
        for reference in release.get("refs") or []:
            extra: dict[str, Any] = reference.get("extra") or {}
            title, author = (
                reference.get("title") or extra.get("unstructured"),
                next(iter(extra.get("authors", [])), ""),
            )
            values = title, author, reference.get("container_name"), extra.get("volume"), reference.get("year")
            yield _REFERENCE.format(*(escape(str(value or "").translate(_CONTROLS)) for value in values))


def _floor(paths: list[Path]) -> float:
    began = time.process_time()
    for path in paths:
        ElementTree.parse(path)
    return time.process_time() - began


def _reading_seconds(built: Build) -> float:
    return next(stage.cpu_seconds for stage in built.stages if stage.name == "ReadGrobid")
