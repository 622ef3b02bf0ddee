"""Why an edge was added or removed, given which inputs and rules differ between the two builds.

The first cause that applies is given. report/wording.py has a sentence for each.
"""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import polars as pl

from refcat.publish.changes.graph import Graph
from refcat.settings import Settings, option
from refcat.sources.registry import RECORD_SOURCES, REFERENCE_SOURCES, SOURCES

col = pl.col

EXAMPLES = 5
_MATCHING_SETTINGS = ("keys", "crowd_limit", "max_candidates")


@dataclass(frozen=True)
class Circumstances:
    """Which kinds of input changed between two builds, according to their manifests."""

    record_inputs: tuple[str, ...]  # the settings of the changed inputs that may have records
    list_inputs: tuple[str, ...]  # and of those that may have references
    rules_changed: bool
    lists_comparable: bool  # both snapshots have a digest of each list, made in the same way


def with_causes(changes: pl.DataFrame, known: Circumstances) -> pl.DataFrame:
    evidence = {
        "citing_record": col("source_alone") & bool(known.record_inputs),
        "cited_record": col("target_alone") & bool(known.record_inputs),
        "list": col("list_changed") & bool(known.list_inputs),
        "merge": col("source_renamed") | col("target_regrouped"),
        "corrected_record": col("target_corrected") & bool(known.record_inputs),
    }
    forced = pl.when(col("match_reason") == "override").then(pl.lit("rule"))
    own = pl.coalesce(forced, *(pl.when(holds).then(pl.lit(cause)) for cause, holds in evidence.items()))
    # A reference with a new target is one edge removed and one added. The cause of either explains the other.
    same_reference = ("citing_key", "match_provenance", "ref_index")
    rival = col("cause").is_in(["cited_record", "merge", "corrected_record"]).any().over(same_reference)
    taken = pl.when(rival & col("ref_index").is_not_null()).then(pl.lit("other_record"))
    caused = changes.with_columns(cause=own).with_columns(pl.coalesce("cause", taken, pl.lit(_remaining_cause(known))))
    return caused.with_columns(input=_input_behind(known))


def _input_behind(known: Circumstances) -> pl.Expr:
    """The changed input that has the edge's new, deleted or corrected record, or its reference list."""

    def first(fits: dict[str, pl.Expr]) -> pl.Expr:
        only = pl.lit(next(iter(fits)) if len(fits) == 1 else None, pl.String)
        return pl.coalesce(*(pl.when(holds).then(pl.lit(setting)) for setting, holds in fits.items()), only)

    cause, provenance = col("cause"), col("match_provenance")
    records = pl.when(cause == "citing_record").then("source_records").otherwise("target_records")
    is_book = col("target_release_ident").is_null() & (cause != "citing_record")
    has_record = {
        setting: is_book if setting == "openlibrary" else records.str.contains(f"(?m)^{setting} ")
        for setting in known.record_inputs
    }
    # Raw references may name any provenance, so they go last.
    declared = {name: SOURCES[name].provenances for name in known.list_inputs if name in SOURCES and name != "refs"}
    has_list = {setting: provenance.is_in(names) for setting, names in declared.items()}
    has_list |= {setting: pl.lit(True) for setting in known.list_inputs if setting not in declared}
    of_record = cause.is_in(["citing_record", "cited_record", "corrected_record"])
    return pl.when(of_record).then(first(has_record)).when(cause == "list").then(first(has_list))


def _remaining_cause(known: Circumstances) -> str:
    if known.list_inputs and not known.lists_comparable:
        return "unknown"
    return "rule" if known.rules_changed else "other_record"


def changed_inputs(old: Mapping[str, Any], new: Mapping[str, Any]) -> list[dict[str, Any]]:
    """For each setting whose files differ: how many were `added`, `changed` and `removed`, and the first few."""
    before, after = _files(old), _files(new)
    changes = []
    for setting in sorted(before.keys() | after.keys()):
        new_files, old_files = _only_in(after[setting], before[setting]), _only_in(before[setting], after[setting])
        files = {"added": new_files - old_files, "changed": new_files & old_files, "removed": old_files - new_files}
        if new_files or old_files:
            examples = [{"file": file, "change": change} for change, some in files.items() for file in sorted(some)]
            counts = {change: len(some) for change, some in files.items()}
            changes.append({"setting": setting, **counts, "files": examples[:EXAMPLES]})
    return changes


def changed_rules(old: Mapping[str, Any], new: Mapping[str, Any]) -> list[str]:
    """A phrase for each difference in the code or the settings that decide what is linked."""
    changes = [
        f"{name} {old['code'].get(name, 'absent')} → {version}"
        for name, version in new["code"].items()
        if old["code"].get(name) != version
    ]
    before, after = old.get("rules", {}), new.get("rules", {})
    edited = any(before[module] != after[module] for module in before.keys() & after.keys())
    if not changes and (edited or bool(before) != bool(after)):
        changes.append("refcat's code")
    for name in _MATCHING_SETTINGS:
        if (was := _shown(old["settings"].get(name))) != (now := _shown(new["settings"].get(name))):
            changes.append(f"{option(name)} {was} → {now}")
    return changes


def circumstances(old: Graph, new: Graph) -> Circumstances:
    settings = [change["setting"] for change in changed_inputs(old.origins, new.origins)]
    own_sources = [setting for setting in settings if not hasattr(Settings, setting)]
    same_hash = old.origins["code"].get("polars") == new.origins["code"].get("polars")
    return Circumstances(
        record_inputs=tuple(name for name in (*RECORD_SOURCES, "openlibrary", *own_sources) if name in settings),
        list_inputs=tuple(name for name in (*REFERENCE_SOURCES, *own_sources) if name in settings),
        rules_changed="overrides" in settings or bool(changed_rules(old.origins, new.origins)),
        lists_comparable=bool(old.lists and new.lists) and same_hash,
    )


def _files(origins: Mapping[str, Any]) -> defaultdict[str, dict[str, str]]:
    files: defaultdict[str, dict[str, str]] = defaultdict(dict)
    for entry in origins["inputs"]:
        files[entry["setting"]][entry["file"]] = entry["sha256"]
    return files


def _only_in(files: dict[str, str], others: dict[str, str]) -> set[str]:
    """The files whose checksum is not among the others, so that a moved file does not count as changed."""
    known = set(others.values())
    return {file for file, sha256 in files.items() if sha256 not in known}


def _shown(value: Any) -> str:
    return (", ".join(value) or "default") if isinstance(value, list | tuple) else str(value)
