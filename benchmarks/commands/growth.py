"""Build one generated copy of the corpus and then many: how cost grows, and whether precision and recall hold."""

import shutil
from argparse import ArgumentParser, Namespace
from pathlib import Path

from .. import corpus
from ..build import Build, build
from ..generator.copies import Generated, generate
from ..generator.score import Score, score, works_across_copies
from ..generator.template import prepare
from ..result import Result, unmet
from ..tables import UNKNOWN, USAGE_COLUMNS, percent, seconds, stage_table, table, times, usage_cells
from . import add_corpus, add_scale

_COSTS = ("cpu_seconds", "wall_seconds", "process_bytes", "tree_bytes", "disk_bytes")
_SHOWN_STAGES = 8
_CHANCE_TWINS = 2e-4  # of the works: now and then two copies of a record draw the same title and surnames


def add_arguments(parser: ArgumentParser) -> None:
    add_corpus(parser)
    add_scale(parser)
    parser.add_argument("--keep", type=Path, metavar="DIR", help="a new folder to leave the inputs and builds in")


def run(options: Namespace, scratch: Path) -> Result:
    folder = (options.keep or scratch).resolve()
    one, many = _inputs(options, folder)
    floors = corpus.floor(one.releases), corpus.floor(many.releases)
    small, small_scores = _scored_build(one, options.keep)
    large, large_scores = _scored_build(many, options.keep)
    mixed = works_across_copies(large.snapshot)
    label = f"{options.copies}×"
    blocks = [
        _cost_table(small, large, floors, label),
        f"{mixed:,} of the {large.works:,} works at {label} have releases of several copies.",
        _score_table({"1×": small_scores, label: large_scores}),
        "Wrong copy: links to the wrong copy, among those of references whose exact target is not known.",
        _stage_growth_table(small, large, label),
        f"The stages at {label}:",
        stage_table(large),
    ]
    data = {
        "copies": options.copies,
        "seed": options.seed,
        "thinning": options.thinning,
        "input": corpus.shape(many.releases),
    }
    data |= {"floor": floors[1], "build": large, "scores": large_scores}
    data |= {"one_copy_floor": floors[0], "one_copy": small, "one_copy_scores": small_scores}
    return Result(
        blocks, data, unmet({"records of different copies were merged": mixed <= large.works * _CHANCE_TWINS})
    )


def _inputs(options: Namespace, folder: Path) -> tuple[Generated, Generated]:
    template = prepare(options.corpus)
    one = generate(template, folder / "one", 1, options.seed, options.thinning)
    return one, generate(template, folder / "many", options.copies, options.seed, options.thinning)


def _scored_build(generated: Generated, keep: Path | None) -> tuple[Build, dict[str, Score]]:
    data_dir = generated.folder / "refcat"
    built = build(data_dir, "--releases", generated.releases)
    if not keep:
        shutil.rmtree(data_dir / "work")
    return built, score(generated, built.snapshot)


def _cost_table(small: Build, large: Build, floors: tuple[corpus.Floor, corpus.Floor], label: str) -> str:
    rows: list[list[object]] = [
        [
            *(name, built.records, built.references, built.edges, seconds(floor.cpu_seconds)),
            *(*usage_cells(built.usage), built.cache_bytes // built.references, built.keys["skipped_keys"]),
        ]
        for name, built, floor in zip(("1×", label), (small, large), floors, strict=True)
    ]
    counts = [times(getattr(large, name), getattr(small, name)) for name in ("records", "references", "edges")]
    costs = [times(getattr(large.usage, name), getattr(small.usage, name)) for name in _COSTS]
    rows.append(["Ratio", *counts, times(floors[1].cpu_seconds, floors[0].cpu_seconds), *costs, *UNKNOWN * 2])
    sizes = ("Size", "Records", "References", "Edges", "Floor")
    return table((*sizes, *USAGE_COLUMNS, "Cached bytes per reference", "Keys too crowded"), rows)


def _score_table(sizes: dict[str, dict[str, Score]]) -> str:
    def cells(found: Score) -> list[object]:
        counts = found.with_target, found.without_target, found.wrong
        wrong_copy = f"{found.other_links_to_wrong_copy:,} of {found.other_links:,}"
        return [*counts, percent(found.precision, 3), percent(found.recall), wrong_copy]

    rows = [[form, size, *cells(scores[form])] for form in sizes["1×"] for size, scores in sizes.items()]
    return table(
        ("References", "Size", "Known target", "Known none", "Wrong", "Precision", "Recall", "Wrong copy"), rows
    )


def _stage_growth_table(small: Build, large: Build, label: str) -> str:
    before = {stage.name: stage.cpu_seconds for stage in small.stages}
    after = {stage.name: stage.cpu_seconds for stage in large.stages}
    costliest = sorted(after, key=lambda name: -after[name])[:_SHOWN_STAGES]
    rows = [[name, seconds(before[name]), seconds(after[name]), times(after[name], before[name])] for name in costliest]
    return table(("Costliest stages", "CPU time at 1×", f"CPU time at {label}", "Ratio"), rows)
