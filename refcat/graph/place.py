"""Puts each reference beside all that was decided of it, and sends it to the bucket of its citing work."""

import polars as pl

from refcat.engine.chunks import by_chunk
from refcat.engine.runner import Runner
from refcat.engine.shuffle import partition
from refcat.funnel.verifying import DECISIONS
from refcat.graph import cited
from refcat.graph.outcomes import outcomes
from refcat.normalize.schemes import SCHEMES, is_fatcat_ident
from refcat.references.citing import CITING, REPLACED
from refcat.references.clean import CITED_KEYS, GIVEN, OWNERS, citing_idents, starts_run
from refcat.schema import EDGE, EDGE_SOURCE, FLAG, TEXT, UNMATCHED
from refcat.storage import Output, Part, Partition, Product, Table, scan, stable_bucket
from refcat.verify.decision import DECISION
from refcat.verify.thresholds import MAX_LEAD_YEARS
from refcat.web.links import WEB_LINKS

# The Internet Archive's codes for the fields of a raw reference. A reference's `fields` has a bit for each.
_CODES = {
    **{"CN": "container", "CRN": "authors", "IS": "issue", "P": "pages", "PUB": "publisher", "T": "title"},
    **{"TID": "target_ident", "U": "unstructured", "URL": "url", "V": "volume", "Y": "year"},
    **{name.upper(): name for name in SCHEMES},
}
FIELD_CODES = dict(sorted(_CODES.items()))

# A row for each link of a reference, or one if it has none. `is_first` marks one row of each reference.
PLACED = Table(
    "rows",
    pl.Schema(
        {name: dtype for name, dtype in {**EDGE, **UNMATCHED}.items() if name not in ("_id", "match_provenances")}
        | {"ref": pl.UInt32(), "fields": pl.UInt32(), "step": TEXT, "is_first": FLAG}
    ),
)
# The chunks that hold references of each citing work, for `refcat explain`.
ORIGINS = Table("origins", pl.Schema({"source": TEXT, "chunk": TEXT}))

_NO_CANDIDATE = pl.when("described").then(pl.lit("nocandidate")).otherwise(pl.lit("toosparse"))
_CITED_TOO_EARLY = pl.col("target_year") - pl.col("source_year") > MAX_LEAD_YEARS


def place_references(
    run: Runner, references: Product, citing: Product, papers: Product, books: Product, pages: Product
) -> Product:
    own = (references[GIVEN], references[CITED_KEYS], references[OWNERS], citing[CITING], citing[REPLACED])
    decisions = filter(None, (papers[DECISIONS], books[DECISIONS]))  # there are no books without Open Library
    placed = run.map(_place_references, by_chunk(*own, pages[WEB_LINKS], *decisions))
    origins = run.map(_sort_origins, [(share,) for share in partition(run, placed[ORIGINS])])
    return Product(placed.parts | origins.parts, placed.counts)


def _sort_origins(out: Output, origins: Partition) -> None:
    out.write_bucketed(ORIGINS, origins.read(), origins)


def _place_references(
    out: Output,
    given: Part,
    keys: Part,
    owners: Part,
    citing: Part,
    replaced: Part,
    pages: Part,
    papers: Part,
    *books: Part,
) -> None:
    references = given.read()
    sides, runs = _citing_sides(references, citing.read())
    own = _own_columns(references).with_columns(keys.read())
    found = outcomes(owners.read(), papers.read(), scan(books, DECISION).collect(), pages.read())
    # The order is worked out on row numbers, so that the wide columns are moved only once.
    order = pl.DataFrame({"run": runs, "bucket": sides["bucket"].gather(runs)}).with_row_index("ref")
    is_replaced = references["entry"].is_in(replaced.read()["entry"].implode()).fill_null(False)
    order = order.filter(~is_replaced)
    order = order.join(found.select("ref").with_row_index("outcome"), on="ref", how="left").sort("bucket", "ref")
    verdicts = found.drop("ref").select(pl.all().gather(order["outcome"]))
    placed = pl.DataFrame([order["ref"], *sides[order["run"]], *own[order["ref"]], *verdicts]).with_columns(
        match_reason=pl.coalesce("match_reason", _NO_CANDIDATE),
        match_conflict=pl.coalesce("match_conflict", pl.when(_CITED_TOO_EARLY).then(pl.lit("citedbefore"))),
        is_first=starts_run("ref"),
    )
    out.write_bucketed(PLACED, placed.drop("described", "target_year"))
    out.write_bucketed(ORIGINS, sides.select("bucket", EDGE_SOURCE, chunk=pl.lit(out.chunk)).unique())
    out.counts.update(references=references.height, replaced=int(is_replaced.sum()))


def _own_columns(references: pl.DataFrame) -> pl.DataFrame:
    present = (pl.col(name).is_not_null().cast(pl.UInt32) * (1 << bit) for bit, name in enumerate(FIELD_CODES.values()))
    return references.select(
        ref_index="index",
        ref_key="key",
        ref_locator="locator",
        match_provenance="provenance",
        cited=cited.as_json(references),
        fields=pl.sum_horizontal(present).cast(pl.UInt32),
        described=pl.any_horizontal(pl.col("unstructured", "title", "container", "url").is_not_null()),
    )


def _citing_sides(references: pl.DataFrame, releases: pl.DataFrame) -> tuple[pl.DataFrame, pl.Series]:
    """The citing work of each run of references, under the catalog's idents where it has it; and each one's run."""
    given = references.select(pl.col("^source_.*$"))
    starts = given.select(starts_run(*given.columns)).to_series()
    runs = given.filter(starts)
    named = citing_idents(runs).join(releases, on="value", how="left")
    runs = runs.join(named, on="source_ident", how="left", maintain_order="left")
    own_ident = pl.when(~is_fatcat_ident(pl.col("value"))).then("value")
    sides = runs.select(
        source_release_ident=pl.coalesce("ident", "value"),
        source_work_ident=pl.coalesce("work", "source_work", own_ident),
        source_release_stage=pl.coalesce("source_stage", "stage"),
        source_wikipedia_article="source_article",
        source_year=pl.coalesce("source_year", "year"),
    )
    return sides.with_columns(stable_bucket(EDGE_SOURCE)), starts.cum_sum() - 1
