"""The overrides that join or split works. Splits are made first, and then joins."""

from collections.abc import Sequence

import polars as pl

from refcat.catalog.addresses import by_address
from refcat.catalog.components import MEMBERS, components
from refcat.catalog.naming import typed_idents
from refcat.catalog.rules import NAMED
from refcat.catalog.shared_keys import KEYS
from refcat.catalog.ties import REASONS
from refcat.engine.storage import Output, Part, Table
from refcat.schema import FLAG, KEY, TEXT

col = pl.col

OVERRIDE, SPLIT = "override", "split"  # the reasons that `joined` shows for a join and a split

# Each release that an override names, and the group that it ends up in.
MOVED = by_address("moved", group=KEY, is_split=FLAG)
# Groups that an override joined to another.
REGROUPED = Table("regrouped", pl.Schema({"group": KEY, "new_group": KEY}))


def correct_works(out: Output, corrections: Sequence[Sequence[str]], keys: list[Part], members: list[Part]) -> None:
    """Each correction is an action, a source and a target. A split takes its source out of its target's work.

    The lines that can't be applied are noted as `faults`, for `check_overrides` to report or refuse.
    """
    lines = pl.DataFrame(corrections, dict.fromkeys(("action", "source", "target"), TEXT), orient="row")
    out.notes["faults"] = []
    for side in ("source", "target"):
        lines = _with_release(out, lines, side, keys, members)
    is_split = col("action") == "split"
    is_one_release = is_split & (col("source_address") == col("target_address"))
    cause = "{source} and {target} are one release, since one record has both identifiers"
    _note_faults(out, lines.filter(is_one_release), "stale", cause)
    lines = lines.filter(~is_one_release)
    taken_out = lines.filter(is_split, col("source_group") == col("target_group"))["source_address"].implode()
    for side in ("source", "target"):
        address = col(f"{side}_address")
        lines = lines.with_columns(
            pl.when(address.is_in(taken_out)).then(address.hash()).otherwise(f"{side}_group").alias(f"{side}_group")
        )
    joined = components(lines.filter(~is_split).select(key="source_group", other="target_group"))
    lines = lines.with_columns(col("source_group", "target_group").replace(joined["key"], joined["group"]))
    rejoined = lines.filter(is_split, col("source_group") == col("target_group"))
    _note_faults(out, rejoined, "error", "{source} and {target} are split, but other lines join them")
    moved = pl.concat(lines.select(key=f"{side}_address", group=f"{side}_group") for side in ("source", "target"))
    out.write(MOVED, moved.unique().with_columns(is_split=col("key").is_in(taken_out)))
    out.write(REGROUPED, joined.select(group="key", new_group="group"))
    ways = (("source", "target"), ("target", "source"))
    joins = lines.filter(~is_split, col("source_address") != col("target_address"))
    reasons = (joins.select(key=f"{a}_address", reason=pl.lit(OVERRIDE), other=f"{b}_ident") for a, b in ways)
    splits = lines.filter(is_split, col("source_address").is_in(taken_out))
    splits = splits.select(key="source_address", reason=pl.lit(SPLIT), other="target_ident")
    out.write(REASONS, pl.concat([*reasons, splits]))


def _with_release(out: Output, lines: pl.DataFrame, side: str, keys: list[Part], members: list[Part]) -> pl.DataFrame:
    lines = lines.with_columns(ident=typed_idents(lines[side])["value"]).with_columns(key=col("ident").hash())
    named = KEYS.read_rows(keys, lines["key"]).filter(kind=NAMED).select("key", "address")
    found = lines.join(named, on="key", how="left", maintain_order="left").drop("key")
    _note_faults(
        out, found.filter(col("address").is_null()), "stale", f"{{{side}}} is no release of the catalog", "ident"
    )
    found = found.drop_nulls("address")
    groups = MEMBERS.read_rows(members, found["address"])
    found = found.with_columns(group=col("address").replace(groups["key"], groups["group"]))
    return found.rename({name: f"{side}_{name}" for name in ("ident", "address", "group")})


def _note_faults(out: Output, lines: pl.DataFrame, severity: str, cause: str, missing: str | None = None) -> None:
    for line in lines.select("action", "source", "target", ref_index=None, missing=missing).iter_rows(named=True):
        out.notes["faults"].append(line | {"severity": severity, "cause": cause.format_map(line)})
