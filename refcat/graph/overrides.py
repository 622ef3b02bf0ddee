"""Links that the user forces or forbids. They name works by DOI or ident, and so hold from month to month."""

from collections.abc import Sequence
from typing import Any

import polars as pl

from refcat.catalog.naming import resolve
from refcat.catalog.tables import IDENTIFIERS, WORKS
from refcat.engine.runner import Runner
from refcat.engine.storage import Output, Part, Product, Table, rows_with
from refcat.formats.input_files import InputFile
from refcat.graph.standing import provenance_rank
from refcat.schema import NUMBER, TEXT, conform
from refcat.snapshot.columns import EDGE, EDGE_SOURCE
from refcat.sources.overrides import LINK_ACTIONS, read_overrides
from refcat.storage import stable_bucket

col = pl.col

_WORKS = ("target_work_ident", "target_openlibrary_work")  # what an override's `target` can be
_LINK = ("target_release_ident", *_WORKS)
_TARGETS = [name for name in EDGE if name.startswith("target_")]
_SOURCE = [name for name in EDGE if name.startswith("source_")]
_GIVEN = pl.Schema({"action": TEXT, "citing": TEXT, "cited": TEXT, "ref_index": NUMBER})
OVERRIDE = pl.Schema({**_GIVEN, "source": TEXT, "target": TEXT, **{name: EDGE[name] for name in (*_SOURCE, *_LINK)}})
OVERRIDES = Table("overrides", OVERRIDE)

_IS_FORCED = col("action") == "force"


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
    given = pl.DataFrame([line[1:] for _, line in lines if line.action in LINK_ACTIONS], _GIVEN, orient="row")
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
    ).with_columns(EDGE_SOURCE, target=pl.coalesce(_WORKS))
    known_books = rows_with(books, col("ident"), cited["book"])["ident"] if books else cited["book"]
    is_known = col("target_work_ident").is_not_null() | col("target").is_in(known_books.implode()).fill_null(False)
    overrides, out.notes["faults"] = _without_faulty(overrides, is_known)
    out.write_bucketed(OVERRIDES, conform(overrides, OVERRIDE).with_columns(stable_bucket(col("source"))))
    out.counts["overrides"] = given.height


def _without_faulty(overrides: pl.DataFrame, target_is_known: pl.Expr) -> tuple[pl.DataFrame, list[dict[str, Any]]]:
    faults: list[dict[str, Any]] = []
    named = pl.coalesce("target_release_ident", "target")
    overrides = _set_aside(
        overrides, col("source").is_null(), faults, "error", "{source} is a book, and books cite nothing here"
    )
    for is_faulty, severity, cause, missing in (
        (_IS_FORCED & ~target_is_known, "stale", "{target} is not in the catalog, so nothing can link to it", named),
        (_IS_FORCED & (named == col("source")), "stale", "{source} and {target} are one release", None),
        (
            col("action").n_unique().over("source", named) > 1,
            "stale",
            "the link from {source} to {target} is both forced and forbidden",
            None,
        ),
        (
            _IS_FORCED & (col("target") == col("source_work_ident")),
            "warning",
            "{source} and {target} are one work, so the link is a self-loop: split them to keep it",
            None,
        ),
        (
            ~_IS_FORCED & _IS_FORCED.any().over("source", "target") & col("target").is_not_null(),
            "warning",
            "{target} is one work with a release that another line links to, so the link stays",
            None,
        ),
    ):
        overrides = _set_aside(overrides, is_faulty, faults, severity, cause, missing)
    return overrides, faults


def applicable(rows: pl.DataFrame, overrides: pl.DataFrame) -> tuple[pl.DataFrame, list[dict[str, Any]]]:
    """The overrides that these references allow, and the faults of the others."""
    faults: list[dict[str, Any]] = []
    if overrides.is_empty():
        return overrides, faults

    def is_absent(own: Sequence[str], theirs: Sequence[str]) -> pl.Expr:
        present = rows.select(pl.concat_str(theirs, separator="\n")).to_series().drop_nulls().implode()
        return ~pl.concat_str(own, separator="\n").is_in(present).fill_null(False)

    is_unknown = _IS_FORCED & col("source_work_ident").is_null() & is_absent(["source"], ["source"])
    unknown = "{source} is no release of the catalog, and no input lists references of it"
    overrides = _set_aside(overrides, is_unknown, faults, "stale", unknown, col("source"))
    place = ("source", "ref_index")
    is_unlisted = col("ref_index").is_not_null() & is_absent(place, place)
    overrides = _set_aside(overrides, is_unlisted, faults, "stale", "{source} has no reference {ref_index}")
    is_idle = pl.all_horizontal(~_IS_FORCED, *(is_absent(["source", "target"], ["source", work]) for work in _WORKS))
    return _set_aside(overrides, is_idle, faults, "warning", "it forbids a link that was not made"), faults


def _set_aside(
    overrides: pl.DataFrame,
    is_faulty: pl.Expr,
    faults: list[dict[str, Any]],
    severity: str,
    cause: str,
    missing: pl.Expr | None = None,
) -> pl.DataFrame:
    """The other overrides. The faulty ones are added to `faults`, for `check_overrides` to report or refuse."""
    is_faulty = is_faulty.fill_null(False)
    lines = overrides.filter(is_faulty).select("action", "ref_index", source="citing", target="cited", missing=missing)
    faults += [line | {"severity": severity, "cause": cause.format_map(line)} for line in lines.iter_rows(named=True)]
    return overrides.filter(~is_faulty)


def apply_overrides(rows: pl.DataFrame, overrides: pl.DataFrame) -> pl.DataFrame:
    """`rows` are placed references, with `source` and `reference`."""
    if overrides.is_empty():
        return rows
    return _force(_forbid(rows, overrides.filter(~_IS_FORCED)), overrides.filter(_IS_FORCED))


def _is_named(rows: pl.DataFrame, overrides: pl.DataFrame) -> pl.Series:
    """For each row, whether an override is about its link."""
    named = overrides.select(pl.concat_str("source", "target", separator="\n")).to_series().drop_nulls().implode()
    links = (pl.concat_str("source", work, separator="\n") for work in _WORKS)
    return rows.select(pl.any_horizontal(link.is_in(named).fill_null(False) for link in links)).to_series()


def _forbid(rows: pl.DataFrame, overrides: pl.DataFrame) -> pl.DataFrame:
    forbidden = _is_named(rows, overrides)
    allowed = rows.filter(~forbidden)
    unlinked = rows.filter(forbidden).join(allowed, on="reference", how="anti").unique("reference")
    blank = (pl.lit(None, TEXT).alias(name) for name in (*_TARGETS, "step", "match_status"))
    return pl.concat([allowed, unlinked.with_columns(*blank, match_reason=pl.lit("override"))])


def _force(rows: pl.DataFrame, overrides: pl.DataFrame) -> pl.DataFrame:
    """A forced link replaces the links of the reference that `ref_index` names, or marks the link that is there.

    Failing both, it is an edge of its own, with no reference behind it.
    """
    redirected = (
        _indexed_references(rows, overrides)
        .drop(_TARGETS)
        .join(overrides.select("source", "ref_index", *_LINK), on=["source", "ref_index"])
    )
    others = rows.join(redirected, on="reference", how="anti")
    marked = _is_named(others, overrides)
    forced = pl.concat([redirected, others.filter(marked)], how="diagonal")
    for work in _WORKS:
        overrides = overrides.join(forced, left_on=["source", "target"], right_on=["source", work], how="anti")
    added = overrides.select(
        "source", *_SOURCE, *_LINK, stable_bucket(col("source")), match_provenance=pl.lit("override")
    )
    forced = pl.concat([forced, added], how="diagonal").with_columns(
        step=pl.lit("override"), match_status=pl.lit("exact"), match_reason=pl.lit("override")
    )
    return pl.concat([others.filter(~marked), forced.select(rows.columns)])


def _indexed_references(rows: pl.DataFrame, overrides: pl.DataFrame) -> pl.DataFrame:
    """Each list has its own numbers. An index means the best list that has it, and that reference in any other."""
    place = ["source", "ref_index"]
    indexed = overrides.drop_nulls("ref_index")
    numbered = rows.join(indexed, on=place, how="semi").unique("reference")
    rank = provenance_rank(numbered["match_provenance"])
    return numbered.join(numbered.filter(rank == rank.min().over(place)), on=[*place, "cited"], how="semi")
