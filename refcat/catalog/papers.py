"""Writes the catalog of releases, each with its work, as the tables that matching and the snapshot read."""

import polars as pl

from refcat.catalog.addresses import NORMAL, RecordChunk, chunks_of, deliver, is_listed
from refcat.catalog.corrections import OVERRIDE, SPLIT
from refcat.catalog.journals import learn_journals, read_journals, with_all_names
from refcat.catalog.relations import FALSE_ALIASES, NOTICED, REDIRECTED, declared, is_retracted
from refcat.catalog.shelves import AMENDED, AMENDMENTS, DIRECTORY, make_directory, write_amendments
from refcat.catalog.tables import OUTDATED, WORKS, sort_identifiers, sort_works, write_identifiers, write_works
from refcat.catalog.ties import REASONS
from refcat.catalog.volumes import COUNTED_FIELDS, sum_volumes, write_volumes
from refcat.catalog.works import IN_WORK
from refcat.engine.runner import Runner
from refcat.engine.shuffle import Delivery
from refcat.engine.storage import Output, Part, Product
from refcat.errors import MachineError
from refcat.normalize.schemes import MENTIONED_SCHEMES, RECORD_SCHEMES, RELEASE_SCHEMES, ident_of
from refcat.snapshot.records import RELEASE_RECORDS

col = pl.col

MAX_REASONS = 20  # caps `joined`, since a dataset's DOI may be tied to thousands of versions
_DESCRIBING = ("stage", "issn", "isbns", "is_placeholder", "is_generic", *COUNTED_FIELDS)


def build_catalog(run: Runner, records: Product, newest: Product, releases: Product, works: Product) -> Product:
    chunks = chunks_of(releases)
    findings = (deliver(run, works, table, chunks) for table in (IN_WORK, REASONS, NOTICED, FALSE_ALIASES, REDIRECTED))
    journals = learn_journals(run, chunks)
    written = run.map(_write_chunk, [(journals, *call) for call in zip(chunks, *findings, strict=True)])
    lookups = sort_identifiers(run, written, MENTIONED_SCHEMES), sum_volumes(run, written)
    catalog = Product.gather([*lookups, Product(counts=written.counts)])
    catalog[WORKS], catalog[RELEASE_RECORDS] = sort_works(run, written), written[RELEASE_RECORDS]
    catalog[NORMAL], catalog[AMENDMENTS] = releases[NORMAL], written[AMENDMENTS]
    catalog[DIRECTORY] = make_directory(run, written)
    catalog[OUTDATED] = [part for part in newest[OUTDATED] + releases[OUTDATED] if part.rows]
    catalog.counts.update(records.counts + newest.counts)
    catalog.counts.update({name: n for name, n in releases.counts.items() if name.startswith(("kept", "replaced"))})
    _check_accounting(catalog)
    return catalog


def _check_accounting(catalog: Product) -> None:
    counts = catalog.counts
    if counts["records"] != counts["in_releases"] + counts["replaced"] + counts["deleted"]:
        raise MachineError(
            f"{counts['records']:,} records went in, but {counts['in_releases']:,} are in releases, "
            f"{counts['replaced']:,} were replaced and {counts['deleted']:,} deleted. "
            "This is a fault in refcat, not in the input: please report it"
        )


def _write_chunk(
    out: Output,
    journals: list[Part],
    chunk: RecordChunk,
    in_work: Delivery,
    reasons: Delivery,
    noticed: Delivery,
    false_aliases: Delivery,
    redirected: Delivery,
) -> None:
    releases = chunk.rows([*AMENDED, *_DESCRIBING, "idents", "records", "joined", "retracted"])
    given = chunk.given.read()[releases["row"]]
    releases = releases.join(in_work.read(), on="row", how="left", suffix="_joined", maintain_order="left")
    releases = releases.with_columns(
        col("preferred").fill_null(True),
        work=pl.coalesce("work_joined", "work", "ident"),
        fatcat_work=pl.when(~col("is_misfiled").fill_null(False)).then("work"),
        key=col("ident").hash(),
        retracted=col("work_retracted").fill_null(False) | is_retracted(releases, noticed.read(), "row"),
    )
    aliases = declared(given.select("relations", releases["row"])).filter(kind="alias").select("row", alias="ident")
    aliases = aliases.join(
        false_aliases.read(), left_on=["row", col("alias").hash()], right_on=["row", "alias_key"], how="anti"
    )
    releases = _with_aliases(releases, pl.concat([redirected.read(), aliases], how="diagonal"))
    releases = _with_reasons(out, releases, reasons.read())
    write_identifiers(out, releases, MENTIONED_SCHEMES)
    write_works(out, given, releases)
    settled = releases.select("ident", "work", *RECORD_SCHEMES, "retracted", "preferred", "idents", "aliases")
    out.write(RELEASE_RECORDS, given.with_columns(settled).select(*RELEASE_RECORDS.schema))
    normal = chunk.normal.read("row", "digest", *AMENDED)[releases["row"]]
    releases = with_all_names(releases, read_journals(journals))
    write_amendments(out, chunk.unit, normal, releases)
    write_volumes(out, releases.with_columns(given["on_demand"]))
    _count(out, releases)


def _listed(releases: pl.DataFrame, items: pl.DataFrame, name: str) -> pl.Series:
    """For each release, a sorted list of the distinct `name` values of the items with its `row`, or null."""
    lists = items.select("row", name).drop_nulls().unique().sort(name).group_by("row").agg(name)
    return releases.select("row").join(lists, on="row", how="left", maintain_order="left")[name]


def _with_aliases(releases: pl.DataFrame, further: pl.DataFrame) -> pl.DataFrame:
    """`aliases` are the idents that lead to a release and that its other columns don't show."""
    shown = [col("ident"), *(ident_of(name, col(name)) for name in RELEASE_SCHEMES)]
    several = releases.filter(col("records").list.len() > 1).explode("idents")
    unshown = several.filter(col("idents").ne_missing(ident) for ident in shown).select("row", alias="idents")
    former = releases.filter(col("fatcat_work") != col("work")).select("row", alias="work_" + col("fatcat_work"))
    return releases.with_columns(
        aliases=_listed(releases, pl.concat([further, unshown, former], how="diagonal"), "alias")
    )


def _with_reasons(out: Output, releases: pl.DataFrame, reasons: pl.DataFrame) -> pl.DataFrame:
    is_parted = is_listed(releases.select("row", "is_parted").filter("is_parted"))
    reasons = reasons.filter(~is_parted | col("reason").is_in([OVERRIDE, SPLIT]))
    of_work = _listed(releases, reasons.with_columns(why=pl.format("{} {}", "reason", "other")), "why")
    for reason, count in reasons.unique(["row", "reason"])["reason"].value_counts().rows():
        out.counts[f"joined:{reason}"] = count
    out.counts["joined:shared"] = releases["joined"].count()
    joined = pl.concat_list(col("joined").fill_null([]), pl.lit(of_work).fill_null([]).list.head(MAX_REASONS))
    return releases.with_columns(joined=pl.when(joined.list.len() > 0).then(joined))


def _count(out: Output, releases: pl.DataFrame) -> None:
    works = releases.filter("preferred").select(records=pl.coalesce("work_records", "records"))
    for name, rows in (("releases", releases), ("works", works)):
        sources = rows.select("records").with_row_index("row").explode("records").drop_nulls()
        sources = sources.select("row", source=col("records").str.head(col("records").str.find(" ", literal=True)))
        sources = sources.filter((col("source").hash() + col("row")).is_first_distinct())
        out.counts.update({f"{name}:{source}": count for source, count in sources["source"].value_counts().rows()})
        out.counts[name] = rows.height
    out.counts.update(in_releases=int(releases["records"].list.len().sum()), retracted=int(releases["retracted"].sum()))
