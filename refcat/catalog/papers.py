"""The catalog of releases: fatcat's records and Crossref's, as one."""

import polars as pl

from refcat.catalog.tables import IDENTIFIER_KEY, record_key, sort_identifiers, write_identifiers, write_works
from refcat.engine.chunks import Chunk, pack
from refcat.engine.lookup import write_table
from refcat.engine.runner import Runner
from refcat.engine.shuffle import copartition, partition
from refcat.normalize import identifiers
from refcat.normalize.records import normalize_records
from refcat.normalize.schemes import MENTIONED_SCHEMES
from refcat.schema import RECORD
from refcat.storage import Output, Part, Partition, Product, total_rows

MAX_REDIRECTS = 8

# Crossref's fields win, save these: fatcat's types are finer, and its dates and ISSNs are curated.
_FATCAT_FIRST = ("ident", "work", "type", "stage", "issn")
_FIELDS = [name for name in RECORD if name not in ("doi", "revision", "redirect")]


def build_catalog(run: Runner, **sources: Product) -> Product:
    chunks = pack([source["records"] for source in sources.values()], run.partition_rows // 2)
    spread = run.map(_bucket_records, [(chunk,) for chunk in chunks])
    merged = run.map(_merge_records, [(piece,) for piece in partition(run, spread["records"], growth=3)])
    merged.parts["target"] += _follow_redirects(run, spread["redirects"], merged["target"])
    sorted_tables = Product.gather(sort_identifiers(run, merged[scheme], scheme) for scheme in MENTIONED_SCHEMES)
    return Product({"records": merged["records"], "works": merged["works"], **sorted_tables.parts}, merged.counts)


def _bucket_records(out: Output, chunk: Chunk) -> None:
    records = chunk.scan(RECORD).collect()
    redirects = records.filter(pl.col("redirect").is_not_null()).select(alias="ident", value="redirect")
    write_table(out, "redirects", redirects.with_columns(IDENTIFIER_KEY))
    records = records.with_columns(identifiers.doi(records["doi"])).filter(
        pl.col("redirect").is_null(), pl.col("deleted").is_null()
    )
    named = records.with_columns(value=pl.coalesce("doi", "ident")).drop_nulls("value")
    write_table(out, "records", named.with_columns(IDENTIFIER_KEY).drop("value"))


def _merge_records(out: Output, piece: Partition) -> None:
    given = _one_record_per_release(piece.read())
    normal = normalize_records(given).with_columns(given.select(record_key(pl.col("key"), pl.col("ident"))))
    write_identifiers(out, normal, MENTIONED_SCHEMES)
    write_works(out, given, normal)
    write_table(out, "records", normal.drop("author_keys"), piece)
    out.counts["records"] = normal.height


def _one_record_per_release(records: pl.DataFrame) -> pl.DataFrame:
    """fatcat gives the idents. For each other field, the most recently indexed Crossref record that has it wins."""
    is_crossref = pl.col("ident").str.starts_with("doi:")
    releases = _fullest_first(records.filter(~is_crossref), "ident")
    works = records.filter(is_crossref)
    if works.is_empty():
        return releases.with_columns(pl.col("work").fill_null(pl.col("ident")))
    works = _fullest_first(works, "doi")
    both = releases.join(works, on="doi", how="full", coalesce=True, suffix="_crossref")
    chosen = [
        pl.coalesce([name, f"{name}_crossref"] if name in _FATCAT_FIRST else [f"{name}_crossref", name]).alias(name)
        for name in (*_FIELDS, "key")
    ]
    own_ident = pl.col("ident")
    return both.select("doi", *chosen).with_columns(pl.col("work").fill_null(own_ident))


def _fullest_first(records: pl.DataFrame, by: str) -> pl.DataFrame:
    """One row for each value of `by`, with each field from the newest row that has it."""
    lists = [name for name, dtype in RECORD.items() if dtype == pl.List]
    records = records.with_columns(pl.when(pl.col(name).list.len() > 0).then(name) for name in lists)
    repeated = pl.col(by).is_duplicated()
    # The text breaks ties, so that the order of the input does not.
    ranked = records.filter(repeated).sort("revision", pl.struct(_FIELDS).struct.json_encode(), descending=True)
    filled = ranked.group_by(by).agg(pl.all().first(ignore_nulls=True))
    return pl.concat([records.filter(~repeated), filled.select(records.columns)])


def _follow_redirects(run: Runner, redirects: list[Part], targets: list[Part]) -> list[Part]:
    """Entries that lead from each merged-away ident to the release at the end of its chain."""
    found: list[Part] = []
    for _ in range(MAX_REDIRECTS):
        if not total_rows(redirects) or not total_rows(targets):
            break
        targets = run.map(_follow_one_step, copartition(run, redirects, targets))["target"]
        found += targets
    return found


def _follow_one_step(out: Output, redirects: Partition, targets: Partition) -> None:
    entries = targets.read()
    followed = entries.join(redirects.read("value", "alias"), on="value").with_columns(value="alias")
    write_table(out, "target", followed.with_columns(IDENTIFIER_KEY).select(entries.columns))
