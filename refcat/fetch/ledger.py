"""The record of a folder of downloads: which files each source resolved to, and which files refcat wrote."""

import contextlib
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from datetime import date
from pathlib import Path
from typing import Any

import orjson

from refcat.engine.atomic import write_atomically
from refcat.errors import RefcatError
from refcat.fetch.remote import Remote
from refcat.fetch.transfer import leftovers

DOWNLOADS = "downloads"  # in the data directory, with a folder per setting
LEDGER = "ledger.json"
FORMAT = 2  # refcat 0.2.0 wrote format 1, which has no number
_LOCATION = re.compile(r"[0-9a-f]{24}/[\w+-][\w.+-]*")
_HARVESTED_DAY = re.compile(r"/indexed-([0-9]{4}-[0-9]{2}-[0-9]{2})\.jsonl\.gz$")
_AGE_IN_PATH = re.compile(r"pubmed[0-9]{2}n[0-9]+|(20[0-9]{2})-?([01][0-9])-?([0-3][0-9])")
_OPTIONAL_LIST = re.compile(r"deleted_ids|merged_ids|ol_dump_redirects")


@dataclass(frozen=True)
class Pin:
    """The files that a source such as `pubmed:latest` stood for when it was resolved."""

    remotes: list[Remote]
    run: str  # the run that resolved it
    month: str  # the monthly runs of this month reuse it, and do not resolve the source again
    date: str = ""  # of the dump, where the paths of its files do not give it


@dataclass(frozen=True)
class Watermark:
    """How far a source has come. A later dump must not fall behind it."""

    newest: str  # a date, or the name of PubMed's last file
    lists: list[str]  # the dump's lists of deleted or merged records, which a service may or may not have

    @staticmethod
    def of(pin: Pin) -> "Watermark":
        ages = filter(None, (_AGE_IN_PATH.search(remote.path) for remote in pin.remotes))
        newest = max(("-".join(age.groups()) if age[1] else age[0] for age in ages), default="")
        lists = filter(None, (_OPTIONAL_LIST.search(remote.path) for remote in pin.remotes))
        return Watermark(pin.date or newest, sorted({found[0] for found in lists}))

    def loss_since(self, earlier: "Watermark") -> str:
        """What this dump lacks that the earlier one had, in words, or nothing."""
        if self.newest and self.newest < earlier.newest:
            return f"the newest data that it lists is of {self.newest}, but {earlier.newest} was downloaded before"
        gone = sorted({*earlier.lists} - {*self.lists})
        return f"it has no {' and no '.join(gone)}, which the last download had" if gone else ""


@dataclass
class Ledger:
    folder: Path
    pins: dict[str, Pin] = field(default_factory=dict)
    written: dict[str, str] = field(default_factory=dict)  # each location's SHA-256, empty while it is unfinished
    watermarks: dict[str, Watermark] = field(default_factory=dict)  # of each source's last complete download

    @staticmethod
    def load(folder: Path) -> "Ledger":
        """A missing or damaged ledger is an empty one."""
        try:
            saved = orjson.loads((folder / LEDGER).read_bytes())
            if saved and isinstance(saved, dict) and not saved.keys() & {"pins", "written"}:
                raise RefcatError(f"{folder / LEDGER} is not refcat's, which needs that name: move it away")
            if saved.get("format", 1) > FORMAT:
                raise RefcatError(f"{folder / LEDGER} was written by a newer refcat: upgrade")
            ledger = Ledger(
                folder,
                {key: Pin(**pin | {"remotes": _remotes(pin["remotes"])}) for key, pin in saved["pins"].items()},
                {name: sha256 for name, sha256 in saved["written"].items() if _LOCATION.fullmatch(name)},
                {source: Watermark(**mark) for source, mark in saved.get("watermarks", {}).items()},
            )
        except (FileNotFoundError, ValueError, LookupError, TypeError, AttributeError):
            return Ledger(folder)
        if "format" not in saved:  # it does not name its sources, so their watermarks go by the pins' keys
            ledger.watermarks = {key: Watermark.of(pin) for key, pin in ledger.pins.items()}
        return ledger

    def save(self) -> None:
        content = {"format": FORMAT, "pins": self.pins, "written": self.written, "watermarks": self.watermarks}
        write_atomically(self.folder / LEDGER, orjson.dumps(content))

    def remove(self, locations: Collection[str]) -> None:
        for name in locations:
            path = self.folder / name
            for file in (path, *leftovers(path)):
                file.unlink(missing_ok=True)
            with contextlib.suppress(OSError):  # any other file in the folder is the user's
                path.parent.rmdir()
            del self.written[name]
        if locations:
            self.save()


def _remotes(saved: Sequence[dict[str, Any]]) -> list[Remote]:
    """Format 1 lists the days of a Crossref harvest too, marked `may_be_empty`. A harvest now lists its own files."""
    return [Remote(**remote) for remote in saved if not remote.pop("may_be_empty", False)]


def harvested_day(location: str) -> date | None:
    """The day, if this is a file of a Crossref harvest by refcat 0.2.0."""
    return date.fromisoformat(day[1]) if (day := _HARVESTED_DAY.search(location)) else None


def location(remote: Remote) -> str:
    """The path of its copy within the folder."""
    return f"{remote.version}/{remote.name}"


def release_pins(data_dir: Path, month: str, run: str, setting: str = "*") -> None:
    """Let the month's later runs resolve their sources anew. What is unchanged is not downloaded again."""
    for file in (data_dir / DOWNLOADS).glob(f"{setting}/{LEDGER}"):
        ledger = Ledger.load(file.parent)
        ledger.pins |= {
            key: Pin(pin.remotes, run, "", pin.date) for key, pin in ledger.pins.items() if pin.month == month
        }
        ledger.save()
