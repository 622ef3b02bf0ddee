"""Links that the user forces or forbids. They name works by DOI or ident, and so hold from month to month."""

import logging
from collections.abc import Sequence

import polars as pl

from refcat.catalog.naming import resolve
from refcat.catalog.tables import IDENTIFIERS, WORKS
from refcat.engine.runner import Runner
from refcat.engine.storage import Output, Part, Product, Table, rows_with
from refcat.errors import RefcatError
from refcat.formats.input_files import InputFile
from refcat.graph.standing import provenance_rank
from refcat.schema import NUMBER, TEXT, conform
from refcat.snapshot.columns import EDGE, EDGE_SOURCE
from refcat.sources.overrides import LINK_ACTIONS, read_overrides
from refcat.storage import stable_bucket

col = pl.col
log = logging.getLogger("refcat")

_WORKS = ("target_work_ident", "target_openlibrary_work")  # what an override's `target` can be
_LINK = ("target_release_ident", *_WORKS)
_TARGETS = [name for name in EDGE if name.startswith("target_")]
_SOURCE = [name for name in EDGE if name.startswith("source_")]
_GIVEN = pl.Schema(
    {"file": TEXT, "line": pl.Int64(), "action": TEXT, "citing": TEXT, "cited": TEXT, "ref_index": NUMBER}
)
OVERRIDE = pl.Schema({**_GIVEN, "source": TEXT, "target": TEXT, **{name: EDGE[name] for name in (*_SOURCE, *_LINK)}})
OVERRIDES = Table("overrides", OVERRIDE)

_IS_FORCED = col("action") == "force"


def resolve_overrides(run: Runner, files: Sequence[InputFile], catalog: Product, books: Product) -> Product:
    releases = Product(catalog.only(IDENTIFIERS["target"]).parts)
    resolved = run.one(_resolve_overrides, files, releases, books[WORKS])
    for warning in resolved.notes["warnings"]:
        log.warning("%s", warning)
    return resolved


def _resolve_overrides(out: Output, files: Sequence[InputFile], releases: Product, books: list[Part]) -> None:
    lines = [
        (file.location, *line) for file in files for line in read_overrides(file.path) if line.action in LINK_ACTIONS
    ]
    for file in files:
        file.check_unchanged()
    given = pl.DataFrame(lines, _GIVEN, orient="row")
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
    _check(overrides, col("target_work_ident").is_not_null() | col("target").is_in(known_books.implode()))
    overrides, out.notes["warnings"] = _without_merged_away(overrides)
    out.write_bucketed(OVERRIDES, conform(overrides, OVERRIDE).with_columns(stable_bucket(col("source"))))
    out.counts["overrides"] = given.height


def _check(overrides: pl.DataFrame, target_is_known: pl.Expr) -> None:
    _refuse(overrides.filter(col("source").is_null()), "{citing} is a book, and books cite nothing here")
    named = pl.coalesce("target_release_ident", "target")
    forced = overrides.with_columns(both_ways=col("action").n_unique().over("source", named) > 1).filter(_IS_FORCED)
    _refuse(
        forced.filter(~target_is_known.fill_null(False)), "{cited} is not in the catalog, so nothing can link to it"
    )
    _refuse(forced.filter(col("target_release_ident") == col("source")), "{citing} and {cited} are one release")
    _refuse(forced.filter("both_ways"), "the link from {citing} to {cited} is both forced and forbidden")


def _without_merged_away(overrides: pl.DataFrame) -> tuple[pl.DataFrame, list[str]]:
    """Works merge from month to month, and a line that made sense before must not stop the build."""
    is_loop = _IS_FORCED & (col("target") == col("source_work_ident"))
    is_overruled = ~_IS_FORCED & _IS_FORCED.any().over("source", "target") & col("target").is_not_null()
    cause = (
        pl.when(is_loop)
        .then(pl.format("{} and {} are one work, so the link is a self-loop: split them to keep it", "citing", "cited"))
        .when(is_overruled)
        .then(pl.format("{} is one work with a release that another line links to, so the link stays", "cited"))
    )
    warned = overrides.with_columns(warning=pl.format("{}: line {}: {}", "file", "line", cause))
    return warned.filter(col("warning").is_null()), warned["warning"].drop_nulls().to_list()


def _refuse(faulty: pl.DataFrame, cause: str) -> None:
    for row in faulty.sort("line").head(1).iter_rows(named=True):
        raise RefcatError(f"{row['file']}: line {row['line']}: {cause.format_map(row)}")


def idle_overrides(rows: pl.DataFrame, overrides: pl.DataFrame) -> list[str]:
    """The lines that forbid a link which is not there. That is no error, since matching improves, but may be a typo."""
    idle = overrides.filter(~_IS_FORCED)
    for work in _WORKS if idle.height else ():
        idle = idle.join(rows, left_on=["source", "target"], right_on=["source", work], how="anti")
    return [f"{file}: line {line}" for file, line in idle.select("file", "line").iter_rows()]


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
    unknown = overrides.filter(col("source_work_ident").is_null()).join(rows, on="source", how="anti")
    _refuse(unknown, "{citing} is no release of the catalog, and no input lists references of it")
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
    _refuse(indexed.join(rows, on=place, how="anti"), "{citing} has no reference {ref_index}")
    numbered = rows.join(indexed, on=place, how="semi").unique("reference")
    rank = provenance_rank(numbered["match_provenance"])
    return numbered.join(numbered.filter(rank == rank.min().over(place)), on=[*place, "cited"], how="semi")
