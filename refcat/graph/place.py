"""Puts each reference beside all that was decided of it, and sends it to the bucket of its citing work."""

import polars as pl

from refcat.engine.runner import Runner
from refcat.engine.shuffle import partition
from refcat.graph import cited
from refcat.graph.clean import citing_names, starts_run
from refcat.schema import EDGE_SOURCE, WEB_LINK
from refcat.storage import Output, Part, Partition, Product, scan, stable_bucket
from refcat.verify.conditions import MAX_LEAD_YEARS
from refcat.verify.decide import DECISION

# The Internet Archive's codes for the fields of a raw reference. A reference's `fields` has a bit for each.
FIELD_CODES = {
    **{"ARXIV": "arxiv", "CN": "container", "CRN": "authors", "DOI": "doi", "IS": "issue", "ISBN": "isbn"},
    **{"P": "pages", "PMCID": "pmcid", "PMID": "pmid", "PUB": "publisher", "T": "title", "TID": "target_ident"},
    **{"U": "unstructured", "URL": "url", "V": "volume", "Y": "year"},
}
TARGETS = ("target_release_ident", "target_work_ident", "target_openlibrary_work", *WEB_LINK.names()[1:])


def place_references(
    run: Runner, references: Product, citing: Product, papers: Product, books: Product, pages: Product
) -> Product:
    calls = zip(
        *(references[name] for name in ("given", "owners", "cited-keys")),
        zip(citing["target"], citing["doi"], strict=True),
        papers["decisions"],
        (books["decisions"][chunk : chunk + 1] for chunk in range(len(papers["decisions"]))),
        pages["links"],
        strict=True,
    )
    placed = run.map(_place_references, list(calls))
    placed.parts["origins"] = run.map(_sort_origins, [(piece,) for piece in partition(run, placed["origins"])])[
        "origins"
    ]
    return placed


def _sort_origins(out: Output, origins: Partition) -> None:
    """Which chunks hold the references of each citing work, for `refcat explain`."""
    out.write_bucketed("origins", origins.read(), origins)


def _place_references(
    out: Output,
    given: Part,
    owners: Part,
    keys: Part,
    citing: tuple[Part, ...],
    papers: Part,
    books: list[Part],
    pages: Part,
) -> None:
    references = given.read()
    book_decisions = scan(books, DECISION).collect()
    outcomes = _outcomes(owners.read(), papers.read(), book_decisions, pages.read())
    present = (pl.col(name).is_not_null().cast(pl.UInt16) * (1 << bit) for bit, name in enumerate(FIELD_CODES.values()))
    described = pl.any_horizontal(pl.col("unstructured", "title", "container", "url").is_not_null())
    citing_side, runs = _citing_sides(references, scan(citing).collect())
    own = references.select(
        "list_version",
        keys.read().to_series(),
        ref_index="index",
        ref_key="key",
        ref_locator="locator",
        match_provenance="provenance",
        cited=cited.as_json(references),
        fields=pl.sum_horizontal(present).cast(pl.UInt16),
        described=described,
    )
    # The wide columns are moved once, straight into the order of the buckets.
    places = own.select(
        ref=pl.int_range(pl.len(), dtype=pl.UInt32), run=runs, bucket=citing_side["bucket"].gather(runs)
    )
    places = places.join(outcomes.select("ref").with_row_index("outcome"), on="ref", how="left").sort("bucket", "ref")
    placed = (
        citing_side[places["run"]]
        .hstack(own[places["ref"]])
        .hstack(outcomes.drop("ref").select(pl.all().gather(places["outcome"])))
    )
    otherwise = pl.when("described").then(pl.lit("nocandidate")).otherwise(pl.lit("toosparse"))
    cited_too_early = pl.col("target_year") - pl.col("source_year") > MAX_LEAD_YEARS
    placed = placed.with_columns(places["ref"]).with_columns(
        match_reason=pl.coalesce("match_reason", otherwise),
        match_conflict=pl.coalesce("match_conflict", pl.when(cited_too_early).then(pl.lit("citedbefore"))),
        is_first=starts_run("ref"),
    )
    out.write_bucketed("rows", placed.drop("described", "target_year"))
    out.write_bucketed(
        "origins", citing_side.select("bucket", EDGE_SOURCE).unique().with_columns(chunk=pl.lit(out.unit))
    )
    out.counts["references"] = references.height


def _citing_sides(references: pl.DataFrame, releases: pl.DataFrame) -> tuple[pl.DataFrame, pl.Series]:
    """The citing work of each run of references, under the catalog's idents where it has it; and each one's run."""
    given = references.select(pl.col("^source_.*$"))
    starts = given.select(starts_run(*given.columns)).to_series()
    runs = given.filter(starts)
    named = citing_names(runs).join(releases, on=["scheme", "value"], how="left")
    runs = runs.join(named, on=["source_ident", "source_doi"], how="left", nulls_equal=True, maintain_order="left")
    own_ident = pl.when(pl.col("source_ident").is_null()).then("doi:" + pl.col("value"))
    sides = runs.select(
        source_release_ident=pl.coalesce("ident", "source_ident", own_ident),
        source_work_ident=pl.coalesce("work", "source_work", own_ident),
        source_release_stage=pl.coalesce("source_stage", "stage"),
        source_wikipedia_article="source_article",
        source_year=pl.coalesce("source_year", "year"),
    )
    return sides.with_columns(stable_bucket(EDGE_SOURCE)), starts.cum_sum() - 1


def _outcomes(owners: pl.DataFrame, papers: pl.DataFrame, books: pl.DataFrame, pages: pl.DataFrame) -> pl.DataFrame:
    """For each `ref`, a row per link, or else one that says why there is none."""
    verdict = {"match_status": "status", "match_reason": "reason", "match_conflict": "conflict"}
    to_papers = papers.drop_nulls("ident").select(
        "piece", "step", **verdict, target_year="year", target_release_ident="ident", target_work_ident="work"
    )
    to_books = books.drop_nulls("ident").join(
        papers.select("piece", first_conflict="conflict").drop_nulls(), on="piece", how="left"
    )
    also_book = (
        to_books.sort("piece", "work").unique("piece", keep="first").select("piece", target_openlibrary_work="work")
    )
    only_books = to_books.join(to_papers, on="piece", how="anti").with_columns(
        conflict=pl.coalesce("first_conflict", "conflict")
    )
    only_books = only_books.select(
        "piece",
        **verdict,
        step=pl.when(pl.col("step") == "isbn").then("step").otherwise(pl.lit("book")),
        target_openlibrary_work="work",
    )
    links = pl.concat([to_papers.join(also_book, on="piece", how="left"), only_books], how="diagonal").join(
        owners, on="piece"
    )

    refusals = pl.concat([papers, books]).filter(pl.col("ident").is_null()).select("piece", "reason", "conflict")
    refusals = refusals.unique("piece", keep="first").join(owners, on="piece").sort("piece")
    refusals = refusals.filter(pl.col("ref").is_first_distinct()).join(links, on="ref", how="anti")
    refusals = refusals.select("ref", match_reason="reason", match_conflict="conflict")
    to_pages = pages.join(refusals.drop("match_reason"), on="ref", how="left").with_columns(
        step=pl.lit("web"), match_status=pl.lit("exact"), match_reason=pl.lit("url")
    )
    return pl.concat([links.drop("piece"), to_pages, refusals.join(pages, on="ref", how="anti")], how="diagonal")
