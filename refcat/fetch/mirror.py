"""Keeps local copies of what one setting names on the network."""

import logging
from collections.abc import Collection
from dataclasses import dataclass, replace
from pathlib import Path

from refcat.engine.pool import Progress
from refcat.fetch.client import NetworkError, Overloaded, public
from refcat.fetch.ledger import DOWNLOADS, Ledger, Pin, location
from refcat.fetch.remote import Remote
from refcat.fetch.transfer import Mismatch, Received, check_room, received
from refcat.fetch.upstream import Upstream, service_of
from refcat.formats.input_files import InputFile
from refcat.reading.inputs import HASHES, identify, remembered_hashes

log = logging.getLogger("refcat")
_MB = 10**6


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
                replace(intact[location(remote)], origin=remote.origin)
                for remote in self._pin(ledger, source).remotes
                if intact[location(remote)].size or not remote.may_be_empty
            ]
            for source in self.sources
        }

    def forecast(self) -> str:
        """What `update` would download, in words, or nothing. It asks upstream, but writes and hashes no file."""
        ledger = Ledger.load(self.folder)
        for source in self.sources:
            if not self._is_pinned(ledger, source):
                ledger.pins[self.upstream.key(source)] = Pin(
                    self.upstream.resolve(self.setting, source).remotes, "", ""
                )
        missing = self._missing(ledger, self._finished(ledger))
        return _in_words(missing, self._bytes_to_come(missing))

    def update(self, progress: Progress) -> list[InputFile]:
        """Download what is missing, and only then remove what it supersedes. Returns the new files."""
        ledger = self._resolved()
        had = self._intact(ledger)
        looked_again: set[str] = set()
        while source := self._download_missing(ledger, progress, looked_again):
            looked_again.add(source)
        ledger.remove(ledger.written.keys() - self._wanted(ledger).keys())
        ledger.pins = {self.upstream.key(source): self._pin(ledger, source) for source in self.sources}
        ledger.save()
        return [file for name, file in self._intact(ledger).items() if name not in had]

    def _resolved(self) -> Ledger:
        ledger = Ledger.load(self.folder)
        for source in self.sources:
            if not self._is_pinned(ledger, source):
                self._resolve(ledger, source)
        return ledger

    def _is_pinned(self, ledger: Ledger, source: str) -> bool:
        pin = ledger.pins.get(self.upstream.key(source))
        return pin is not None and (pin.run == self.run or (self.month != "" and pin.month == self.month))

    def _resolve(self, ledger: Ledger, source: str) -> bool:
        """Whether the source now stands for other files than before."""
        key = self.upstream.key(source)
        before, dump = ledger.pins.get(key), self.upstream.resolve(self.setting, source)
        # A plain build keeps the pin's month, so that month's next run takes the newer dump too.
        ledger.pins[key] = Pin(dump.remotes, self.run, self.month or (before.month if before else ""))
        ledger.save()
        is_new = not before or before.remotes != dump.remotes
        if is_new and dump.name:
            log.info("%s is %s", source, dump.name)
        return is_new

    def _pin(self, ledger: Ledger, source: str) -> Pin:
        return ledger.pins[self.upstream.key(source)]

    def _wanted(self, ledger: Ledger) -> dict[str, Remote]:
        return {location(remote): remote for source in self.sources for remote in self._pin(ledger, source).remotes}

    def _finished(self, ledger: Ledger) -> list[str]:
        return [name for name, sha256 in ledger.written.items() if sha256 and (self.folder / name).is_file()]

    def _intact(self, ledger: Ledger) -> dict[str, InputFile]:
        names = self._finished(ledger)
        files = identify([self.folder / name for name in names], self.folder / HASHES)
        return {name: file for name, file in zip(names, files, strict=True) if file.sha256 == ledger.written[name]}

    def _missing(self, ledger: Ledger, here: Collection[str]) -> dict[str, list[Remote]]:
        """By source. A file that two of them name goes with the first."""
        missing: dict[str, list[Remote]] = {source: [] for source in self.sources}
        seen = set(here)
        for source, remotes in missing.items():
            for remote in self._pin(ledger, source).remotes:
                if location(remote) not in seen:
                    seen.add(location(remote))
                    remotes.append(remote)
        return missing

    def _bytes_to_come(self, missing: dict[str, list[Remote]]) -> int:
        begun = sum(received(self.folder / location(remote)) for remotes in missing.values() for remote in remotes)
        return max(sum(self.upstream.measure(*each) for each in missing.items()) - begun, 0)

    def _download_missing(self, ledger: Ledger, progress: Progress, looked_again: set[str]) -> str:
        """Keep to the pinned files while they can be had. Returns a source that had to be looked up again, if any."""
        wanted, intact = self._wanted(ledger), list(self._intact(ledger))
        ledger.remove(ledger.written.keys() - {*intact, *wanted})
        missing = self._missing(ledger, intact)
        if not any(missing.values()):
            return ""
        meter = _Meter(progress, self._bytes_to_come(missing))
        log.info("Fetch %s: downloading %s", self.setting, _in_words(missing, meter.total))
        check_room(self.folder, meter.total, f"downloading {', '.join(public(s) for s in missing if missing[s])}")
        for source, remotes in missing.items():
            try:
                for remote in remotes:
                    self._download(ledger, source, remote, meter)
            except NetworkError as error:
                if source in looked_again or not self._look_again(ledger, source, error):
                    raise
                return source
            service = service_of(source)
            if remotes and service and service.is_replaced_in_place and self._resolve(ledger, source):
                if source in looked_again:
                    raise NetworkError(f"{source} keeps changing during its download: run again later")
                return source
        return ""

    def _look_again(self, ledger: Ledger, source: str, error: NetworkError) -> bool:
        """Upstream may have replaced what could not be had. Says whether another try is worth while."""
        is_spoiled = isinstance(error, Mismatch)
        if not is_spoiled and (self._pin(ledger, source).run == self.run or isinstance(error, Overloaded)):
            return False
        log.warning("%s; looking up %s again", error, public(source))
        return self._resolve(ledger, source) or is_spoiled

    def _download(self, ledger: Ledger, source: str, remote: Remote, meter: "_Meter") -> None:
        name = location(remote)
        if ledger.written.get(name) != "":
            (self.folder / name).unlink(missing_ok=True)  # a damaged copy
            ledger.written[name] = ""
            ledger.save()
        if not (self.folder / name).exists():  # else a run was killed between the download and its hash
            self.upstream.download(source, remote, self.folder / name, meter.for_file(received(self.folder / name)))
        with remembered_hashes(self.folder / HASHES) as hashes:
            hashes.used |= hashes.known  # else the other files' hashes would be forgotten
            ledger.written[name] = hashes.identify(str(self.folder / name)).sha256
        ledger.save()


@dataclass
class _Meter:
    """The progress over all of a setting's files."""

    progress: Progress
    total: int
    done: int = 0

    def for_file(self, begun: int) -> Received:
        before = self.done - begun

        def tell(here: int) -> None:
            self.done = max(self.done, before + here)
            self.progress("downloading, MB", self.done // _MB, max(self.total, self.done) // _MB if self.total else 0)

        return tell


def _in_words(missing: dict[str, list[Remote]], size: int) -> str:
    """Such as `3 files, 2.1 GB`."""
    remotes = [remote for some in missing.values() for remote in some]
    files = f"{len(remotes):,} file{'' if len(remotes) == 1 else 's'}"
    amount = f"{size / (1000 * _MB):,.1f} GB" if size >= 1000 * _MB else f"{size / _MB:,.1f} MB"
    if all(remote.size for remote in remotes):
        return f"{files}, {amount}" if remotes else ""
    return f"{files}, about {amount}" if size else f"{files} of unstated size"
