"""Which inputs and rules differ between two builds, as their manifests say."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

from refcat.publish.changes.causes import Circumstances
from refcat.publish.changes.graph import Graph
from refcat.publish.stages import StageRun
from refcat.settings import option
from refcat.sources.registry import RECORD_SOURCES, REFERENCE_SOURCES

EXAMPLES = 5
_AFTER_THE_GRAPH = "refcat.publish."
_MATCHING_SETTINGS = ("keys", "crowd_limit", "max_candidates")


def changed_inputs(old: Mapping[str, Any], new: Mapping[str, Any]) -> list[dict[str, Any]]:
    """For each setting whose files differ: how many were `added`, `changed` and `removed`, and the first few."""
    before, after = _files(old), _files(new)
    changes = []
    for setting in sorted(before.keys() | after.keys()):
        came, went = _only_in(after[setting], before[setting]), _only_in(before[setting], after[setting])
        files = {"added": came - went, "changed": came & went, "removed": went - came}
        if came or went:
            examples = [{"file": file, "change": change} for change, some in files.items() for file in sorted(some)]
            counts = {change: len(some) for change, some in files.items()}
            changes.append({"setting": setting, **counts, "files": examples[:EXAMPLES]})
    return changes


def rule_fingerprints(stages: Sequence[StageRun]) -> dict[str, str]:
    """The manifest's `rules`: the code of each stage that has a say in what is linked."""
    code = {module: known for stage in stages for module, known in stage.product.notes["code"].items()}
    return {module: code[module] for module in sorted(code) if not module.startswith(_AFTER_THE_GRAPH)}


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
    same_hash = old.origins["code"].get("polars") == new.origins["code"].get("polars")
    return Circumstances(
        records_changed=not settings.isdisjoint((*RECORD_SOURCES, "openlibrary")),
        lists_changed=not settings.isdisjoint(REFERENCE_SOURCES),
        rules_changed="overrides" in settings or bool(changed_rules(old.origins, new.origins)),
        lists_comparable=bool(old.lists and new.lists) and same_hash,
    )


def _files(origins: Mapping[str, Any]) -> defaultdict[str, dict[str, str]]:
    files: defaultdict[str, dict[str, str]] = defaultdict(dict)
    for entry in origins["inputs"]:
        files[entry["setting"]][entry["file"]] = entry["sha256"]
    return files


def _only_in(files: dict[str, str], others: dict[str, str]) -> set[str]:
    """By content, so a file that was only moved is no change."""
    known = set(others.values())
    return {file for file, sha256 in files.items() if sha256 not in known}


def _shown(value: Any) -> str:
    return (", ".join(value) or "default") if isinstance(value, list | tuple) else str(value)
