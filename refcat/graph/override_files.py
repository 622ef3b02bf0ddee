"""Reads the user's links to force or forbid, and finds the works that they name in the catalogs."""

from collections.abc import Sequence

import polars as pl

from refcat.catalog.naming import resolve
from refcat.catalog.tables import IDENTIFIERS, WORKS
from refcat.engine.runner import Runner
from refcat.engine.storage import Output, Part, Product
from refcat.formats.input_files import InputFile
from refcat.graph.overrides import GIVEN_COLUMNS, IS_FORCED, OVERRIDE, OVERRIDES, TARGET_WORKS, Faults, set_aside
from refcat.schema import conform
from refcat.snapshot.columns import EDGE_SOURCE
from refcat.sources.overrides import LINK_ACTIONS, read_overrides

col = pl.col


def resolve_overrides(run: Runner, files: Sequence[InputFile], catalog: Product, books: Product) -> Product:
    releases = Product(catalog.only(IDENTIFIERS["target"]).parts)
    resolved = run.one(_resolve_overrides, files, releases, books[WORKS])
    for line in resolved.notes["lines"]:
        line["file"] = files[line["file"]].location
    return resolved


def _resolve_overrides(out: Output, files: Sequence[InputFile], releases: Product, books: list[Part]) -> None:
    lines = [(number, line) for number, file in enumerate(files) for line in read_overrides(file.path)]
    out.notes["lines"] = [{"file": number, **line._asdict()} for number, line in lines]
    for file in files:
        file.check_unchanged()
    given = pl.DataFrame([line[1:] for _, line in lines if line.action in LINK_ACTIONS], GIVEN_COLUMNS, orient="row")
    citing, cited = resolve(given["citing"], releases), resolve(given["cited"], releases)
    overrides = given.with_columns(
        source_release_ident=citing["ident"],
        source_work_ident=citing["work"],
        source_release_stage=citing["stage"],
        source_wikipedia_article=citing["article"],
        source_year=citing["year"],
        target_release_ident=cited["ident"],
        target_work_ident=cited["work"],
        target_openlibrary_work=cited["book"],
    ).with_columns(EDGE_SOURCE, target=pl.coalesce(TARGET_WORKS))
    known_books = WORKS.read_rows(books, cited["book"], "ident")["ident"] if books else cited["book"]
    is_known = col("target_work_ident").is_not_null() | col("target").is_in(known_books.implode()).fill_null(False)
    overrides, out.notes["faults"] = _without_faulty(overrides, is_known)
    out.write(OVERRIDES, conform(overrides, OVERRIDE))
    out.counts["overrides"] = given.height


def _without_faulty(overrides: pl.DataFrame, target_is_known: pl.Expr) -> tuple[pl.DataFrame, Faults]:
    faults: Faults = []
    named = pl.coalesce("target_release_ident", "target")
    overrides = set_aside(
        overrides, col("source").is_null(), faults, "error", "{source} is a book, and books cite nothing here"
    )
    for is_faulty, severity, cause, missing in (
        (IS_FORCED & ~target_is_known, "stale", "{target} is not in the catalog, so nothing can link to it", named),
        (IS_FORCED & (named == col("source")), "stale", "{source} and {target} are one release", None),
        (
            col("action").n_unique().over("source", named) > 1,
            "stale",
            "the link from {source} to {target} is both forced and forbidden",
            None,
        ),
        (
            IS_FORCED & (col("target") == col("source_work_ident")),
            "warning",
            "{source} and {target} are one work, so the link is a self-loop: split them to keep it",
            None,
        ),
        (
            ~IS_FORCED & IS_FORCED.any().over("source", "target") & col("target").is_not_null(),
            "warning",
            "{target} is one work with a release that another line links to, so the link stays",
            None,
        ),
    ):
        overrides = set_aside(overrides, is_faulty, faults, severity, cause, missing)
    return overrides, faults
