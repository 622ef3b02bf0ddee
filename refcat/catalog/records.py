"""Normalises each source's records in the chunk that they were read in, so a new file reruns only its chunks."""

import numpy as np
import polars as pl

from refcat.catalog.addresses import GIVEN, MAX_CHUNK_ROWS, address, write_normal
from refcat.engine.chunks import Chunk
from refcat.engine.fingerprint import fingerprint
from refcat.engine.grouping import chunk_sources, largest_first
from refcat.engine.keys import BY_HASH
from refcat.engine.runner import Runner
from refcat.engine.storage import Output, Part, Product, Table
from refcat.normalize.records import normalize_records
from refcat.normalize.schemes import RELEASE_SCHEMES, ident_of
from refcat.schema import FLAG, KEY, RECORD, RECORDS, TEXT

# Each copy of a record, keyed by its source and its ident there.
COPIES = Table(
    "copies",
    pl.Schema(
        {
            **dict.fromkeys(("key", "address", "entry"), KEY),
            **dict.fromkeys(("revision", "revised"), pl.Int64()),
            "part": KEY,  # the reader's part that it is from
            "position": pl.UInt32(),  # it rises with the rows of that part
            "source": TEXT,
            "deleted": FLAG,
            "alias": TEXT,  # its own ident, if it is a redirect
            "redirect": TEXT,
            **dict.fromkeys(RELEASE_SCHEMES, KEY),  # its identifiers, as the hashes of idents
        }
    ),
    key=BY_HASH,
)
# The order in which the readers' parts were read.
PART_ORDER = Table("part-order", pl.Schema({"part": KEY, "order": pl.UInt32()}))


def normalize_sources(run: Runner, **sources: Product) -> Product:
    rows = max(min(run.partition_rows, MAX_CHUNK_ROWS) // 2, 1)
    packed, notes = chunk_sources(run, [product[RECORDS] for product in sources.values()], rows)
    source_of = {chunk: source for source, own in zip(sources, packed, strict=True) for chunk in own}
    in_order = [_number(part) for product in sources.values() for part in product[RECORDS]]
    # Even an empty catalog has a part of each table, which gives look-ups their columns.
    chunks = run.map(_normalize_chunk, [(chunk, source_of.get(chunk, "")) for chunk in largest_first(source_of)])
    chunks.notes |= notes
    for source, product in sources.items():
        names = ("records", f"records:{source}", "replaced", f"replaced:{source}")
        chunks.counts.update(dict.fromkeys(names, product.counts["repeated_records"]))
    return Product.gather([chunks, run.one(_write_part_order, in_order)])


def _number(part: Part) -> int:
    return int(fingerprint(part)[:15], 16)


def _write_part_order(out: Output, parts: list[int]) -> None:
    listed = pl.DataFrame({"part": parts}, {"part": KEY}).with_row_index("order")
    out.write(PART_ORDER, listed.unique("part", keep="last", maintain_order=True))


def _normalize_chunk(out: Output, chunk: Chunk, source: str) -> None:
    given = chunk.scan(RECORD).collect()
    if len(chunk.parts) == 1 and chunk.parts[0].rows == given.height:
        out.product[GIVEN] = list(chunk.parts)
    else:
        out.write(GIVEN, given)
    own_identifiers = (
        pl.coalesce(pl.col("ident").str.extract(f"^{name}:(.+)"), name).alias(name) for name in RELEASE_SCHEMES
    )
    normal = write_normal(out, given, normalize_records(given.with_columns(own_identifiers)), source)

    parts = np.repeat(np.array(list(map(_number, chunk.parts)), np.uint64), [part.rows for part in chunk.parts])
    row = pl.col("row")
    # A JATS paper without a PMCID is named by the PMID or DOI that it states, so two papers may clash.
    is_borrowed = pl.lit(source == "jats") & ~pl.col("ident").str.starts_with("pmcid:")
    copies = normal.select(
        *given.select("entry", "revision", "revised", "redirect", pl.col("deleted").fill_null(False)),
        *(
            pl.when(pl.col(name).is_not_null()).then(ident_of(name, pl.col(name)).hash()).alias(name)
            for name in RELEASE_SCHEMES
        ),
        "source",
        key=pl.struct("source", "ident", pl.when(is_borrowed).then("letters")).hash(),
        address=address(out.unit, row),
        part=pl.Series(parts[chunk.offset :][: given.height]),
        position=row + chunk.offset,
        alias=pl.when(given["redirect"].is_not_null()).then("ident"),
    )
    out.write(COPIES, copies)
    out.counts.update({"records": given.height, f"records:{source}": given.height})
