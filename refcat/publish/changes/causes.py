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
from refcat.sources.registry import RECORD_SOURCES, REFERENCE_SOURCES

col = pl.col

EXAMPLES = 5
_MATCHING_SETTINGS = ("keys", "crowd_limit", "max_candidates")


@dataclass(frozen=True)
class Circumstances:
    """Which kinds of input changed between two builds, according to their manifests."""

    records_changed: bool
    lists_changed: bool
    rules_changed: bool
    lists_comparable: bool  # both snapshots have a digest of each list, made in the same way


def with_causes(changes: pl.DataFrame, known: Circumstances) -> pl.DataFrame:
    evidence = {
        "citing_record": col("source_alone") & known.records_changed,
        "cited_record": col("target_alone") & known.records_changed,
        "list": col("list_changed") & known.lists_changed,
        "merge": col("source_renamed") | col("target_regrouped"),
        "corrected_record": col("target_corrected") & known.records_changed,
    }
    forced = pl.when(col("match_reason") == "override").then(pl.lit("rule"))
    own = pl.coalesce(forced, *(pl.when(holds).then(pl.lit(cause)) for cause, holds in evidence.items()))
    # A reference with a new target is one edge removed and one added. The cause of either explains the other.
    same_reference = ("citing_key", "match_provenance", "ref_index")
    rival = col("cause").is_in(["cited_record", "merge", "corrected_record"]).any().over(same_reference)
    taken = pl.when(rival & col("ref_index").is_not_null()).then(pl.lit("other_record"))
    return changes.with_columns(cause=own).with_columns(pl.coalesce("cause", taken, pl.lit(_remaining_cause(known))))


def _remaining_cause(known: Circumstances) -> str:
    if known.lists_changed and not known.lists_comparable:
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
    settings = {change["setting"] for change in changed_inputs(old.origins, new.origins)}
    has_own_source = any(not hasattr(Settings, setting) for setting in settings)
    same_hash = old.origins["code"].get("polars") == new.origins["code"].get("polars")
    return Circumstances(
        records_changed=has_own_source or not settings.isdisjoint((*RECORD_SOURCES, "openlibrary")),
        lists_changed=has_own_source or not settings.isdisjoint(REFERENCE_SOURCES),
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
