"""Sends what each reference says to the bucket of its citing work. This is the only time that its text is moved."""

import hashlib
from dataclasses import dataclass

import polars as pl

from refcat.graph import cited
from refcat.normalize.schemes import SCHEMES
from refcat.schema import KEY, UNMATCHED
from refcat.storage import Output, Part, Table

# The Internet Archive's codes for the fields of a raw reference. A reference's `fields` has a bit for each.
_CODES = {
    **{"CN": "container", "CRN": "authors", "IS": "issue", "P": "pages", "PUB": "publisher", "T": "title"},
    **{"TID": "target_ident", "U": "unstructured", "URL": "url", "V": "volume", "Y": "year"},
    **{name.upper(): name for name in SCHEMES},
}
FIELD_CODES = dict(sorted(_CODES.items()))

WORDING = Table(
    "wording",
    pl.Schema(
        {"list_id": KEY, "reference_id": KEY, "fields": pl.UInt32()}
        | {name: UNMATCHED[name] for name in ("ref_index", "ref_key", "ref_locator", "cited", "cited_key")}
    ),
)


@dataclass(frozen=True)
class Addresses:
    """A chunk's lists with their buckets, known by those alone: while no list moves, its wording stays cached."""

    lists: Part
    identity: str

    @staticmethod
    def identity_of(lists: pl.DataFrame) -> str:
        return hashlib.sha256(lists.select("first", "bucket").to_numpy().tobytes()).hexdigest()


def reference_id(chunk: str, ref: str) -> pl.Expr:
    """A number for a reference among those of all chunks. A list has that of its first reference."""
    return pl.col(ref).cast(KEY) + pl.lit(int(chunk[:16], 16), KEY)


def has_any(*fields: str) -> pl.Expr:
    bits = sum(1 << bit for bit, name in enumerate(FIELD_CODES.values()) if name in fields)
    return (pl.col("fields") & bits) > 0


def send_wording(out: Output, given: Part, keys: Part, addresses: Addresses) -> None:
    references = given.read()
    present = (pl.col(name).is_not_null().cast(pl.UInt32) * (1 << bit) for bit, name in enumerate(FIELD_CODES.values()))
    wording = references.select(
        *keys.read(),
        ref_index="index",
        ref_key="key",
        ref_locator="locator",
        cited=cited.as_json(references),
        fields=pl.sum_horizontal(present).cast(pl.UInt32),
    )
    rows = with_refs(addresses.lists.read("bucket", "list_id", "first", "length"))
    sent = wording[rows["ref"]].hstack(rows.select("bucket", "list_id", reference_id=reference_id(out.chunk, "ref")))
    out.write_bucketed(WORDING, sent)


def with_refs(lists: pl.DataFrame) -> pl.DataFrame:
    """A row for each `ref` of each list."""
    refs = pl.int_ranges("first", pl.col("first") + pl.col("length"), dtype=pl.UInt32)
    return lists.with_columns(ref=refs).explode("ref").drop_nulls("ref")
