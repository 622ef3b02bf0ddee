"""What is known of a folder of downloads: what each source was resolved to, and which files refcat wrote."""

import contextlib
import re
from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import Path

import orjson

from refcat.engine.sealed import write_atomically
from refcat.errors import RefcatError
from refcat.fetch.remote import Remote
from refcat.fetch.transfer import leftovers

DOWNLOADS = "downloads"  # in the data directory, with a folder per setting
LEDGER = "ledger.json"
_LOCATION = re.compile(r"[0-9a-f]{24}/[\w+-][\w.+-]*")


@dataclass(frozen=True)
class Pin:
    """The files that a source such as `pubmed:latest` stood for when it was resolved."""

    remotes: list[Remote]
    run: str  # the run that resolved it
    month: str  # the monthly runs of this month reuse it, and don't resolve the source again


@dataclass
class Ledger:
    folder: Path
    pins: dict[str, Pin] = field(default_factory=dict)
    written: dict[str, str] = field(default_factory=dict)  # each location's SHA-256, empty while it is unfinished

    @staticmethod
    def load(folder: Path) -> "Ledger":
        try:
            saved = orjson.loads((folder / LEDGER).read_bytes())
            if saved and isinstance(saved, dict) and not saved.keys() & {"pins", "written"}:
                raise RefcatError(f"{folder / LEDGER} is not refcat's, which needs that name: move it away")
            pins = {
                key: Pin([Remote(**remote) for remote in pin["remotes"]], pin["run"], pin["month"])
                for key, pin in saved["pins"].items()
            }
            return Ledger(
                folder, pins, {name: sha for name, sha in saved["written"].items() if _LOCATION.fullmatch(name)}
            )
        except (FileNotFoundError, ValueError, LookupError, TypeError, AttributeError):
            return Ledger(folder)

    def save(self) -> None:
        write_atomically(self.folder / LEDGER, orjson.dumps({"pins": self.pins, "written": self.written}))

    def remove(self, locations: Collection[str]) -> None:
        for name in locations:
            path = self.folder / name
            for file in (path, *leftovers(path)):
                file.unlink(missing_ok=True)
            with contextlib.suppress(OSError):  # what else is in the folder is someone else's
                path.parent.rmdir()
            del self.written[name]
        if locations:
            self.save()


def location(remote: Remote) -> str:
    """Where its copy is, in the folder."""
    return f"{remote.version}/{remote.name}"


def release_pins(data_dir: Path, month: str, run: str, setting: str = "*") -> None:
    """Let the month's runs after this one resolve their sources anew. What is unchanged is not downloaded again."""
    for file in (data_dir / DOWNLOADS).glob(f"{setting}/{LEDGER}"):
        ledger = Ledger.load(file.parent)
        ledger.pins |= {key: Pin(pin.remotes, run, "") for key, pin in ledger.pins.items() if pin.month == month}
        ledger.save()
