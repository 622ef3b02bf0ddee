"""Every setting, once. The command line, the Luigi parameters and the documentation are made from this."""

import os
import re
from dataclasses import dataclass, field, fields, make_dataclass
from typing import Any

from refcat.engine.plugins import load_plugin
from refcat.errors import RefcatError, SettingError
from refcat.schema import REFERENCES
from refcat.sources.registry import SOURCES
from refcat.sources.source import Source

DEFAULT_PARTITION_ROWS = 250_000
_MAIN_PROCESS_BYTES = 350_000_000
_IDLE_WORKER_BYTES = 200_000_000
_PEAK_BYTES_PER_ROW = 5_000
_MIN_PARTITION_ROWS = 20_000

_LOWEST = {"crowd_limit": 1, "max_candidates": 1}
_HIGHEST = {
    "crowd_limit": 65_535,
    "processes": 4096,
    "partition_rows": 20_000_000,
    "retries": 1000,
    "retry_wait": 86_400,
}
_LARGEST = 2**31 - 1
# As in TOML or a mail: “x”, ['x', 'y'], <https://x>. A glob may begin with a bracket, but holds no quote or URL.
_WRAPPED = re.compile(r"""[\[(<{ ]*["'`“”„‘’«].*|[\[(<{] *([a-z][\w+]*:.*)?|\W+[a-z][\w+]*://.*""", re.DOTALL)


def _setting(default: Any, value: str, help: str) -> Any:
    return field(default=default, metadata={"value": value, "help": help})


def _inputs(help: str) -> Any:
    return _setting((), "P", help)


# The data directory, and a setting for each source.
_SourceSettings: Any = make_dataclass(
    "_SourceSettings",
    [
        ("data_dir", str, _setting("", "DIR", "where the cache and the snapshots are kept")),
        *((setting, tuple[str, ...], _inputs(source.help)) for setting, source in SOURCES.items()),
    ],
    frozen=True,
)


@dataclass(frozen=True)
class Settings(_SourceSettings):
    own_source: tuple[str, ...] = _setting(
        (), "NAME=P", "input for a source of your own, whose NAME is module:name or an entry point"
    )
    references_from: tuple[str, ...] = _setting(
        (), "SOURCE", "link only the references of this input, such as jats, or none; default: those of every input"
    )
    overlap_with: tuple[str, ...] = _inputs("another citation graph to compare with")
    overrides: tuple[str, ...] = _setting(
        (), "FILE", "a CSV of links to force or forbid, and of works to join or split"
    )
    max_rejected: float = _setting(0.01, "SHARE", "the share of a file's lines that may be unreadable")

    processes: int = _setting(0, "N", "worker processes; 0 starts one per core")
    memory: str = _setting("", "SIZE", "memory for the whole run, such as 2GB; on a cluster, for one worker")
    partition_rows: int = _setting(0, "N", "references that a worker holds at once; 0 chooses a size from --memory")
    cluster: str = _setting("", "ADDRESS", "a Dask scheduler to run the partitions on")

    keys: tuple[str, ...] = _setting((), "NAME", "a search key for fuzzy matching, built in or your own; default: all")
    crowd_limit: int = _setting(
        20, "N", "the most records that a search key may find; a commoner key is narrowed, or else skipped"
    )
    max_candidates: int = _setting(8, "N", "the most records that each reference is compared with")
    evaluation_sample: int = _setting(5000, "N", "references whose DOI is hidden to estimate precision and recall")

    crossref_budget: int = _setting(0, "N", "requests a month to Crossref for the cited works that the catalog lacks")
    wayback_budget: int = _setting(0, "N", "URLs to look up at the Wayback CDX API per month")
    wayback_rate: float = _setting(24.0, "N", "requests a minute to the CDX API")
    live_sample: int = _setting(0, "N", "archived URLs to check on the live web")

    export: tuple[str, ...] = _setting((), "NAME", "a further export: {exports}, or one of your own")
    licence: str = _setting("CC0-1.0", "TEXT", "the licence that the manifest states for the graph")
    max_shrink: float = _setting(0.1, "SHARE", "how far the graph, or a sizeable part of it, may shrink")
    accept_shrink: bool = _setting(False, "", "publish this build although it shrank, or a source went backwards")

    archive_url: str = _setting("https://archive.org", "URL", "where fatcat's exports are")
    openlibrary_url: str = _setting("https://openlibrary.org", "URL", "where Open Library's dumps are")
    pubmed_url: str = _setting("https://ftp.ncbi.nlm.nih.gov", "URL", "where PubMed's files are")
    crossref_url: str = _setting("https://api.crossref.org", "URL", "where Crossref's REST API is")
    wikipedia_url: str = _setting("https://dumps.wikimedia.org", "URL", "where Wikipedia's dumps are")
    openalex_url: str = _setting("https://openalex.s3.amazonaws.com", "URL", "where OpenAlex's snapshot is")
    arxiv_url: str = _setting("https://www.kaggle.com", "URL", "where arXiv's metadata snapshot is")
    wayback_url: str = _setting("https://web.archive.org", "URL", "where the CDX API is")
    contact: str = _setting("", "EMAIL", "your address, sent to Crossref, which then allows more requests")
    retries: int = _setting(8, "N", "how often a failed request is retried")
    retry_wait: float = _setting(2.0, "SECONDS", "the pause before the first retry; it then doubles")

    def check(self) -> None:
        for setting in fields(self):
            value = getattr(self, setting.name)
            for one in value if isinstance(value, tuple) else [value]:
                if complaint := _complaint(setting.name, setting.metadata["value"], one):
                    raise SettingError(setting.name, complaint)
        self.plan()
        self.sources()

    def sources(self) -> dict[str, Source]:
        """The sources that have input, by their settings. The registry's go first, and then the user's own."""
        in_use = {setting: source for setting, source in SOURCES.items() if self.patterns(setting)}
        for source, _ in self._own_inputs():
            if hasattr(self, source.setting) or in_use.setdefault(source.setting, source) is not source:
                raise SettingError("own_source", f"names a source whose setting, {source.setting!r}, is taken")
        listing = [setting for setting, source in in_use.items() if REFERENCES in source.tables]
        if unknown := [name for name in self._reference_sources() if name not in (*listing, "none")]:
            choices = ", ".join([*listing, "none"])
            raise SettingError("references_from", f"{unknown[0]} is no input with references: choose from {choices}")
        unread = {name for name in listing if in_use[name].tables == (REFERENCES,)} - self._reference_sources()
        return {name: source for name, source in in_use.items() if not (self.references_from and name in unread)}

    def takes_references_from(self, setting: str) -> bool:
        return not self.references_from or setting in self._reference_sources()

    def _reference_sources(self) -> set[str]:
        return {name.strip().lower().lstrip("-").replace("-", "_") for name in self.references_from}

    def patterns(self, setting: str) -> list[str]:
        """The files, folders, globs and URLs that are named as the input of a source."""
        if hasattr(self, setting):
            return [pattern for pattern in getattr(self, setting) if pattern]
        return [pattern for source, pattern in self._own_inputs() if source.setting == setting]

    def _own_inputs(self) -> list[tuple[Source, str]]:
        try:
            named = (value.partition("=") for value in self.own_source)
            return [(load_plugin(name, Source), pattern) for name, _, pattern in named]
        except RefcatError as error:
            raise SettingError("own_source", f"is wrong: {error}") from None

    def plan(self) -> tuple[int, int]:
        """How many workers to start, and how many references each takes at once, to stay within the memory."""
        workers = self.processes or _cores()
        rows = DEFAULT_PARTITION_ROWS
        if self.memory:
            spare = parse_size(self.memory) - (0 if self.cluster else _MAIN_PROCESS_BYTES)
            smallest_worker = _IDLE_WORKER_BYTES + _MIN_PARTITION_ROWS * _PEAK_BYTES_PER_ROW
            if spare < smallest_worker:
                needed = (_MAIN_PROCESS_BYTES + smallest_worker) // 10**6
                raise SettingError("memory", f"{self.memory} is too little: a build needs at least {needed}MB")
            workers = 1 if self.cluster else min(workers, spare // smallest_worker)
            rows = min(rows, (spare // workers - _IDLE_WORKER_BYTES) // _PEAK_BYTES_PER_ROW)
        return workers, self.partition_rows or rows

    def filter_bytes(self) -> int:
        """The most memory for the key filter, which a machine's workers share. Searching needs half a worker's peak."""
        machine = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
        return (parse_size(self.memory) if self.memory and not self.cluster else machine) * 2 // 5


def _complaint(name: str, kind: str, value: str | float) -> str | None:
    """What is wrong with one value. `kind` is its placeholder in the help."""
    if not isinstance(value, str):
        lowest, highest = _LOWEST.get(name, 0), _HIGHEST.get(name, _LARGEST)
        if kind == "SHARE" and not 0 <= value <= 1:
            return "is a share from 0 to 1, such as 0.1 for 10%"
        return None if lowest <= value <= highest else f"must be at least {lowest} and at most {highest:,}"
    text = os.path.realpath(value) if kind == "DIR" and "\0" not in value else value
    if "\0" in text or text != text.encode(errors="replace").decode():
        return f"{text!a} is not UTF-8 text"
    if kind != "TEXT" and _WRAPPED.fullmatch(value) and not os.path.lexists(value):
        return "is in quotes or brackets: write each value bare, on a line of its own"
    if kind in ("P", "DIR", "FILE") and os.path.expanduser(value).startswith("~"):  # noqa: PTH111 - Path's would raise
        return f"{value} names the home of a user who does not exist: write ./{value} for a file of that name"
    if kind == "NAME=P" and not all(value.partition("=")):
        return f"must be a source's name, = and a path, such as mypackage.opac:SOURCE=opac.jsonl, not {value!r}"
    return None


def option(name: str) -> str:
    """How the command line names a setting, or the setting of a user's own source."""
    return "--" + name.replace("_", "-") if hasattr(Settings, name) else f"--own-source {name}"


def parse_size(text: str) -> int:
    size = re.fullmatch(r"(\d{1,15}(?:\.\d+)?) *([kmgt])(i?)b?", text.strip().lower())
    if not size:
        raise SettingError("memory", f"{text!r} is not a size: write it like 2GB, 1500MB or 4GiB")
    return int(float(size[1]) * (1024 if size[3] else 1000) ** ("kmgt".index(size[2]) + 1))


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
