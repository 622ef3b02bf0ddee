"""Keeps local copies of what one setting names on the network."""

import logging
from dataclasses import dataclass, replace
from pathlib import Path

from refcat.engine.pool import Progress
from refcat.fetch.client import NetworkError, Overloaded, public
from refcat.fetch.ledger import DOWNLOADS, Ledger, Pin, place
from refcat.fetch.remote import Remote
from refcat.fetch.transfer import Mismatch, check_room, download, received
from refcat.fetch.upstream import Upstream
from refcat.inputs import InputFile, identify

log = logging.getLogger("refcat")


@dataclass(frozen=True)
class Mirror:
    """All its state is on disk, since Luigi may run each task of a run in a process of its own."""

    data_dir: Path
    setting: str
    sources: tuple[str, ...]
    upstream: Upstream
    run: str
    month: str = ""

    @property
    def folder(self) -> Path:
        return self.data_dir / DOWNLOADS / self.setting

    def is_current(self) -> bool:
        """Whether there is nothing to download or remove. This asks upstream, once per run or month."""
        ledger = self._resolved()
        return self._wanted(ledger).keys() == self._intact(ledger).keys() == ledger.written.keys()

    def files(self) -> dict[str, list[InputFile]]:
        """Each source's copies, once they are current."""
        ledger = self._resolved()
        intact = self._intact(ledger)
        return {
            source: [
                replace(intact[place(remote)], origin=remote.origin) for remote in self._pin(ledger, source).remotes
            ]
            for source in self.sources
        }

    def update(self, progress: Progress) -> list[InputFile]:
        """Download what is missing, and only then remove what it supersedes. Returns the new files."""
        ledger = self._resolved()
        had = self._intact(ledger)
        for source in self.sources:
            self._fetch(ledger, source, progress)
        ledger.remove(ledger.written.keys() - self._wanted(ledger).keys())
        ledger.pins = {self.upstream.key(source): self._pin(ledger, source) for source in self.sources}
        ledger.save()
        return [file for name, file in self._intact(ledger).items() if name not in had]

    def _resolved(self) -> Ledger:
        ledger = Ledger.load(self.folder)
        for source in self.sources:
            pin = ledger.pins.get(self.upstream.key(source))
            if not pin or not (pin.run == self.run or (self.month and pin.month == self.month)):
                self._resolve(ledger, source)
        return ledger

    def _resolve(self, ledger: Ledger, source: str) -> None:
        key = self.upstream.key(source)
        # A build between two runs of a month moves the month on too, rather than have it fetch the older dump back.
        month = self.month or (ledger.pins[key].month if key in ledger.pins else "")
        ledger.pins[key] = Pin(self.upstream.resolve(self.setting, source), self.run, month)
        ledger.save()

    def _pin(self, ledger: Ledger, source: str) -> Pin:
        return ledger.pins[self.upstream.key(source)]

    def _wanted(self, ledger: Ledger) -> dict[str, Remote]:
        return {place(remote): remote for source in self.sources for remote in self._pin(ledger, source).remotes}

    def _intact(self, ledger: Ledger) -> dict[str, InputFile]:
        names = [name for name, sha256 in ledger.written.items() if sha256 and (self.folder / name).is_file()]
        files = dict(zip(names, self._identify(names), strict=True))
        return {name: file for name, file in files.items() if file.sha256 == ledger.written[name]}

    def _identify(self, names: list[str]) -> list[InputFile]:
        return identify([self.folder / name for name in names], self.folder / "hashes.json")

    def _fetch(self, ledger: Ledger, source: str, progress: Progress) -> None:
        """Keep to the pinned files while they can be had. If not, upstream may have replaced them: look once more."""
        pin = self._pin(ledger, source)
        try:
            self._download_missing(ledger, source, progress)
        except NetworkError as error:
            spoiled = isinstance(error, Mismatch)
            if not spoiled and (pin.run == self.run or isinstance(error, Overloaded)):
                raise
            log.warning("%s; looking up %s again", error, public(source))
            self._resolve(ledger, source)
            if not spoiled and self._pin(ledger, source).remotes == pin.remotes:
                raise
            self._download_missing(ledger, source, progress)

    def _download_missing(self, ledger: Ledger, source: str, progress: Progress) -> None:
        wanted, intact = self._wanted(ledger), self._intact(ledger)
        ledger.remove([name for name in ledger.written if name not in intact and name not in wanted])
        missing = {name: remote for name, remote in wanted.items() if name not in intact}
        needed = sum((remote.size or 0) - received(self.folder / name) for name, remote in missing.items())
        check_room(self.folder, needed, f"downloading {public(source)}")
        for remote in self._pin(ledger, source).remotes:
            if place(remote) in missing:
                self._download(ledger, source, remote, progress)

    def _download(self, ledger: Ledger, source: str, remote: Remote, progress: Progress) -> None:
        name = place(remote)
        others = list(self._intact(ledger))
        if ledger.written.get(name) != "":
            (self.folder / name).unlink(missing_ok=True)  # a damaged copy
            ledger.written[name] = ""
            ledger.save()
        if not (self.folder / name).exists():  # else a run was killed between the download and its hash
            download(self.upstream.client, self.upstream.url(source, remote), remote, self.folder / name, progress)
        ledger.written[name] = self._identify([*others, name])[-1].sha256
        ledger.save()
