"""Sends each reference to the bucket of its citing work, as three tables: its list, its wording and its verdicts.

Only the lists and the verdicts depend on the catalog, and they are narrow. The wording is sent only once.
"""

import polars as pl

from refcat.engine.chunks import by_chunk
from refcat.engine.runner import Runner
from refcat.engine.shuffle import partition
from refcat.funnel.verifying import DECISIONS
from refcat.graph.outcomes import outcomes
from refcat.graph.wording import Addresses, has_any, reference_id, send_wording, with_refs
from refcat.normalize.schemes import is_fatcat_ident
from refcat.references.citing import CITING, REPLACED
from refcat.references.clean import CITED_KEYS, GIVEN, GIVEN_LISTS, OWNERS
from refcat.schema import EDGE, EDGE_SOURCE, FLAG, KEY, NUMBER, REFERENCE, TEXT
from refcat.storage import Output, Part, Partition, Product, Table, rows_with, scan, stable_bucket
from refcat.verify.decision import DECISION
from refcat.verify.thresholds import MAX_LEAD_YEARS
from refcat.web.links import WEB_LINKS

col = pl.col

# A list is the references `first` to `first + length` of its chunk.
PLACED_LISTS = Table(
    "placed-lists",
    pl.Schema(
        {"list_id": KEY, "chunk": TEXT, "first": pl.UInt32(), "length": pl.UInt32(), "is_replaced": FLAG}
        | {name: dtype for name, dtype in EDGE.items() if name.startswith("source_") or name == "match_provenance"}
    ),
)
# A row for each link of a reference, or one that says why it has none. A reference without candidates has no row.
VERDICTS = Table(
    "verdicts",
    pl.Schema(
        {"reference_id": KEY, "step": TEXT, "match_status": TEXT, "match_reason": TEXT, "match_conflict": TEXT}
        | {name: dtype for name, dtype in EDGE.items() if name.startswith("target_")}
        | {"target_year": NUMBER}
    ),
)

_IS_DESCRIBED = has_any("unstructured", "title", "container", "url")
_NO_CANDIDATE = pl.when(_IS_DESCRIBED).then(pl.lit("nocandidate")).otherwise(pl.lit("toosparse"))
_CITED_TOO_EARLY = col("target_year") - col("source_year") > MAX_LEAD_YEARS


def place_references(
    run: Runner, references: Product, citing: Product, papers: Product, books: Product, pages: Product
) -> Product:
    own = (references[GIVEN_LISTS], citing[CITING], citing[REPLACED], references[OWNERS], pages[WEB_LINKS])
    decisions = filter(None, (papers[DECISIONS], books[DECISIONS]))  # there are no books without Open Library
    placed = run.map(_send_verdicts, by_chunk(*own, *decisions))
    chunks = by_chunk(references[GIVEN], references[CITED_KEYS], placed[PLACED_LISTS])
    calls = [(given, keys, Addresses(lists, placed.notes[lists.chunk])) for given, keys, lists in chunks]
    wording = run.map(send_wording, calls)
    lists = run.map(_sort_lists, [(some,) for some in partition(run, placed[PLACED_LISTS])])
    return Product(placed.parts | wording.parts | lists.parts, placed.counts)


def _send_verdicts(
    out: Output, given: Part, citing: Part, replaced: Part, owners: Part, pages: Part, papers: Part, *books: Part
) -> None:
    lists = _with_citing_works(given.read(), citing.read()).with_columns(
        list_id=reference_id(out.chunk, "first"),
        chunk=pl.lit(out.chunk),
        is_replaced=col("entry").is_in(replaced.read()["entry"].implode()).fill_null(False),
    )
    out.write_bucketed(PLACED_LISTS, lists.select(*PLACED_LISTS.schema, "bucket"))
    out.notes[out.chunk] = Addresses.identity_of(lists)
    found = outcomes(owners.read(), papers.read(), scan(books, DECISION).collect(), pages.read())
    buckets = lists["bucket"].gather(lists["first"].search_sorted(found["ref"], side="right") - 1)
    out.write_bucketed(VERDICTS, found.with_columns(buckets, reference_id=reference_id(out.chunk, "ref")).drop("ref"))
    out.counts["references"] = int(lists["length"].sum())
    out.counts["replaced"] = int(lists.filter("is_replaced")["length"].sum())


def _with_citing_works(lists: pl.DataFrame, releases: pl.DataFrame) -> pl.DataFrame:
    """Each list's citing work, under the catalog's idents where it has it."""
    own_ident = pl.when(~is_fatcat_ident(col("value"))).then("value")
    named = lists.join(releases, on="value", how="left", maintain_order="left").with_columns(
        source_release_ident=pl.coalesce("ident", "value"),
        source_work_ident=pl.coalesce("work", "source_work", own_ident),
        source_release_stage=pl.coalesce("source_stage", "stage"),
        source_wikipedia_article="source_article",
        source_year=pl.coalesce("source_year", "year"),
        match_provenance="provenance",
    )
    return named.with_columns(stable_bucket(EDGE_SOURCE))


def _sort_lists(out: Output, lists: Partition) -> None:
    """So that a question about one citing work opens one file, and not one for each chunk."""
    out.write_bucketed(PLACED_LISTS, lists.read(), lists)


def placed_references(lists: Partition, wording: Partition) -> pl.DataFrame:
    """The references of some buckets, each with its list's columns and numbered as `reference`."""
    current = lists.read().filter(~col("is_replaced")).select("list_id", col("^(source|match)_.*$"), EDGE_SOURCE)
    return wording.read().join(current, on="list_id", maintain_order="left").drop("list_id").with_row_index("reference")


def with_verdicts(references: pl.DataFrame, verdicts: Partition) -> pl.DataFrame:
    """A row for each link of a reference, or one if it has none."""
    rows = references.join(verdicts.read().drop("bucket"), on="reference_id", how="left", maintain_order="left_right")
    return rows.with_columns(
        match_reason=pl.coalesce("match_reason", _NO_CANDIDATE),
        match_conflict=pl.coalesce("match_conflict", pl.when(_CITED_TOO_EARLY).then(pl.lit("citedbefore"))),
    ).drop("reference_id", "target_year")


def given_references(placed: Product, cleaned: Product, sources: list[str]) -> pl.DataFrame:
    """A few citing works' references as they were given (REFERENCE), each with its `source`."""
    lists = rows_with(placed[PLACED_LISTS], EDGE_SOURCE, pl.Series(sources, dtype=TEXT)).filter(~col("is_replaced"))
    found = [REFERENCE.to_frame().with_columns(source=pl.lit(None, TEXT))]
    chunks = set(lists["chunk"])
    for given in (part for part in cleaned[GIVEN] if part.chunk in chunks):
        rows = with_refs(lists.filter(chunk=given.chunk)).sort("ref")
        found.append(given.read()[rows["ref"]].with_columns(rows.select("source_year", EDGE_SOURCE)))
    return pl.concat(found)
