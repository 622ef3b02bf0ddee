"""The stages of a build, and what the manifest records of them: inputs, settings, code and credits."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from refcat import __version__
from refcat.engine.fingerprint import library_versions
from refcat.engine.storage import Product, Table
from refcat.fetch.client import public
from refcat.fetch.redact import redact
from refcat.formats.input_files import InputFile
from refcat.reading.listing import Skipped
from refcat.settings import Settings
from refcat.snapshot.manifest import open_snapshot
from refcat.sources.registry import SOURCES
from refcat.sources.source import Source

_WAYBACK = {"source": "The Wayback Machine, by the Internet Archive", "terms": "the Internet Archive's terms of use"}


@dataclass(frozen=True)
class StageRun:
    """A finished stage of a build."""

    name: str
    marker: str
    product: Product
    setting: str = ""  # for a stage that reads input: the setting that names its files
    tables: Sequence[Table] = ()  # that its source gives
    files: Sequence[InputFile] = ()
    skipped: Sequence[Skipped] = ()


def describe_origins(settings: Settings, stages: Sequence[StageRun]) -> dict[str, Any]:
    credits = [{"source": source.credit, "terms": source.terms} for source in _credited(settings, stages).values()]
    if settings.catalog:
        inherited = (credit for path in settings.patterns("catalog") for credit in open_snapshot(path).credits)
        credits = list({tuple(credit.values()): credit for credit in (*credits, *inherited)}.values())
    return {
        "licence": settings.licence,
        "credits": [*credits, _WAYBACK] if settings.wayback_budget else credits,
        "code": {"refcat": __version__} | library_versions(),
        "rules": _rule_fingerprints(stages),
        "settings": _public_settings(vars(settings)),
        "inputs": [_input(stage.setting, file) for stage in stages for file in stage.files],
        "stages": {stage.name: stage.marker for stage in stages},
    }


def _credited(settings: Settings, stages: Sequence[StageRun]) -> dict[str, Source]:
    has_replies = any(stage.name == "ReadCrossrefReplies" for stage in stages)
    return settings.sources() | ({"crossref": SOURCES["crossref"]} if has_replies else {})


def _rule_fingerprints(stages: Sequence[StageRun]) -> dict[str, str]:
    """The manifest's `rules`: a fingerprint of the code of each stage that affects what is linked."""
    code = {module: known for stage in stages for module, known in stage.product.notes["code"].items()}
    return {module: code[module] for module in sorted(code) if not module.startswith("refcat.publish.")}


def _input(setting: str, file: InputFile) -> dict[str, Any]:
    entry = {"setting": setting, "file": file.location, "bytes": file.size, "sha256": file.sha256}
    entry["modified"] = f"{datetime.fromtimestamp(file.modified_ns // 10**9, UTC):%Y-%m-%dT%H:%M:%SZ}"
    return entry | ({"files": file.count} if file.count > 1 else {})


def _public_settings(settings: Mapping[str, Any]) -> dict[str, Any]:
    """The settings without passwords, tokens or the contact address, since others download the snapshot."""
    listed = {name: value for name, value in settings.items() if name != "contact"}
    return {name: value if name == "licence" else _without_secrets(value) for name, value in listed.items()}


def _without_secrets(value: Any) -> Any:
    if isinstance(value, str):
        return public(redact(value))
    return [_without_secrets(item) for item in value] if isinstance(value, Iterable) else value
