"""Links that the user forces or forbids. They name works by DOI or ident, and so hold from month to month."""

from collections.abc import Sequence

import polars as pl

from refcat.catalog.naming import resolve
from refcat.engine.runner import Runner
from refcat.errors import RefcatError
from refcat.graph.place import TARGETS
from refcat.inputs import InputFile
from refcat.schema import EDGE, EDGE_SOURCE, NUMBER, TEXT, conform
from refcat.sources.overrides import read_overrides
from refcat.storage import Output, Product, stable_bucket

col = pl.col

_SOURCE = [name for name in EDGE if name.startswith("source_")]
OVERRIDE = pl.Schema(
    {
        "action": TEXT,
        "source": TEXT,
        "target": TEXT,
        **{name: EDGE[name] for name in (*_SOURCE, "ref_index", *TARGETS[:3])},
    }
)
_GIVEN = pl.Schema(
    {"file": TEXT, "line": pl.Int64(), "action": TEXT, "citing": TEXT, "cited": TEXT, "ref_index": NUMBER}
)


def resolve_overrides(run: Runner, files: Sequence[InputFile], catalog: Product) -> Product:
    return run.one(_resolve_overrides, files, Product({name: catalog[name] for name in ("target", "doi")}))


def _resolve_overrides(out: Output, files: Sequence[InputFile], catalog: Product) -> None:
    given = pl.DataFrame(
        [(file.path, *row) for file in files for row in read_overrides(file.path)], _GIVEN, orient="row"
    )
    for file in files:
        file.check_unchanged()
    citing, cited = resolve(given["citing"], catalog), resolve(given["cited"], catalog)
    overrides = given.with_columns(
        source_release_ident=citing["ident"],
        source_work_ident=citing["work"],
        source_release_stage=citing["stage"],
        source_wikipedia_article=citing["article"],
        source_year=citing["year"],
        target_release_ident=cited["ident"],
        target_work_ident=cited["work"],
        target_openlibrary_work=cited["book"],
    ).with_columns(EDGE_SOURCE, target=pl.coalesce("target_work_ident", "target_openlibrary_work"))
    forced = col("action") == "force"
    _refuse(overrides, col("source").is_null(), "{citing} is a book, and books cite nothing here")
    _refuse(overrides, forced & col("target").is_null(), "{cited} is not in the catalog, so nothing can link to it")
    _refuse(overrides, forced & (col("target") == col("source_work_ident")), "{citing} and {cited} are one work")
    both_ways = col("action").n_unique().over("source", "target") > 1
    _refuse(overrides, forced & both_ways, "the link from {citing} to {cited} is both forced and forbidden")
    known = conform(overrides.drop_nulls("target"), OVERRIDE).unique()
    out.write_bucketed("overrides", known.with_columns(stable_bucket(col("source"))))
    out.counts.update(overrides=given.height, unknown=overrides["target"].null_count())


def _refuse(overrides: pl.DataFrame, condition: pl.Expr, cause: str) -> None:
    for row in overrides.filter(condition).head(1).iter_rows(named=True):
        raise RefcatError(f"{row['file']}: line {row['line']}: {cause.format_map(row)}")


def apply_overrides(rows: pl.DataFrame, overrides: pl.DataFrame) -> pl.DataFrame:
    """`rows` are placed references, with `source` and `reference`."""
    if overrides.is_empty():
        return rows
    rows = _forbid(rows, overrides.filter(col("action") == "forbid"))
    return _force(rows, overrides.filter(col("action") == "force").drop("action"))


def _names(rows: pl.DataFrame, overrides: pl.DataFrame) -> pl.Series:
    """For each row, whether an override is about its link."""
    named = overrides.select(pl.concat_str("source", "target", separator="\n")).to_series().implode()
    links = (pl.concat_str("source", target, separator="\n") for target in TARGETS[1:3])
    return rows.select(pl.any_horizontal(link.is_in(named).fill_null(False) for link in links)).to_series()


def _forbid(rows: pl.DataFrame, overrides: pl.DataFrame) -> pl.DataFrame:
    forbidden = _names(rows, overrides)
    allowed = rows.filter(~forbidden)
    unlinked = rows.filter(forbidden).join(allowed, on="reference", how="anti").unique("reference")
    blank = (pl.lit(None, TEXT).alias(name) for name in (*TARGETS, "step", "match_status"))
    return pl.concat([allowed, unlinked.with_columns(*blank, match_reason=pl.lit("override"))])


def _force(rows: pl.DataFrame, overrides: pl.DataFrame) -> pl.DataFrame:
    """A forced link replaces the links of the reference that `ref_index` names, or marks the link that is there.

    Failing both, it is an edge of its own, with no reference behind it.
    """
    place = ["source", "ref_index"]
    targets = overrides.select(*place, *TARGETS[:3])
    redirected = rows.unique("reference").drop(TARGETS).join(targets, on=place)
    others = rows.join(targets, on=place, how="anti")
    marked = _names(others, overrides)
    forced = pl.concat([redirected, others.filter(marked)], how="diagonal")
    for target in TARGETS[1:3]:
        overrides = overrides.join(forced, left_on=["source", "target"], right_on=["source", target], how="anti")
    added = overrides.drop("target", "bucket").with_columns(
        stable_bucket(col("source")), match_provenance=pl.lit("override")
    )
    forced = pl.concat([forced, added], how="diagonal").with_columns(
        step=pl.lit("override"), match_status=pl.lit("exact"), match_reason=pl.lit("override")
    )
    return pl.concat([others.filter(~marked), forced.select(rows.columns)])
