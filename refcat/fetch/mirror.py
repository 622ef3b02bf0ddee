"""Keeps local copies of what one setting names on the network."""

import functools
import logging
from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from datetime import date
from pathlib import Path

from refcat.engine.atomic import read_only
from refcat.engine.fingerprint import fingerprint
from refcat.engine.pool import Progress
from refcat.engine.progress import byte_size
from refcat.errors import RefcatError
from refcat.fetch.client import NetworkError, Overloaded, public
from refcat.fetch.crossref_api import CrossrefApi
from refcat.fetch.harvest.harvest import Harvest, Scope
from refcat.fetch.ledger import DOWNLOADS, Ledger, Pin, Watermark, harvested_day, location
from refcat.fetch.remote import Remote
from refcat.fetch.service import BYTES_PER_SECOND
from refcat.fetch.transfer import Mismatch, Received, check_room, received
from refcat.fetch.upstream import CROSSREF_SERVER, Upstream, is_harvest, service_of
from refcat.formats.input_files import InputFile
from refcat.reading.inputs import HASHES, remembered_hashes

log = logging.getLogger("refcat")
_MB = 10**6


@dataclass(frozen=True)
class Forecast:
    summary: str  # empty if there is nothing to download
    new_bytes: int
    kept_bytes: int  # of the files that are here already
    seconds: float
    has_unknown_size: bool


@dataclass(frozen=True)
class Mirror:
    """A source is either a dump, whose files the ledger lists, or a Crossref harvest, which lists its own.

    All state is on disk, since Luigi may run each task of a run in a process of its own.
    """

    data_dir: Path
    setting: str
    sources: tuple[str, ...]
    upstream: Upstream
    run: str
    month: str = ""
    accept_loss: bool = False  # whether a source may go backwards or leave a gap
    local_inputs: Callable[[], str] = str  # gives a fingerprint of the setting's files on disk, if that is known

    @property
    def folder(self) -> Path:
        return self.data_dir / DOWNLOADS / self.setting

    @property
    def dumps(self) -> list[str]:
        return [source for source in self.sources if not is_harvest(source)]

    @functools.cached_property
    def harvests(self) -> dict[str, Harvest]:
        """By source. Sources with the same filter share a harvest, which begins with the earliest `since=`."""
        if not (sources := list(filter(is_harvest, self.sources))):
            return {}
        if self.setting != "crossref":
            raise RefcatError(f"{sources[0]} belongs with --crossref")
        servers = self.upstream.servers
        api = CrossrefApi(servers.client, servers.url(CROSSREF_SERVER), servers.contact)
        scopes = {source: Scope.of(source) for source in sources}
        latest_first = sorted(scopes.values(), key=lambda scope: -scope.since)
        by_filter = {scope.filter: Harvest(self.folder, scope, api, self.accept_loss) for scope in latest_first}
        return {source: by_filter[scope.filter] for source, scope in scopes.items()}

    def is_current(self) -> bool:
        """Whether there is nothing to download. This asks upstream, once per run or month."""
        ledger = self._resolved()
        has_dumps = self._wanted(ledger).keys() == self._intact(ledger).keys()
        if has_dumps:
            self._note_watermarks(ledger)
        return has_dumps and all(self._is_harvested(ledger, source) for source in self.harvests)

    def files(self) -> dict[str, list[InputFile]]:
        """Each source's copies, once they are current."""
        ledger = self._resolved()
        intact = self._intact(ledger)
        return {source: harvest.files() for source, harvest in self.harvests.items()} | {
            source: [replace(intact[location(file)], origin=file.origin) for file in self._pin(ledger, source).remotes]
            for source in self.dumps
        }

    @read_only()
    def forecast(self) -> Forecast:
        """What `update` would download. It asks upstream, but writes no file."""
        ledger = self._resolved()
        missing = self._missing(ledger, self._finished(ledger))
        sizes = {source: self._bytes_to_come({source: remotes}) for source, remotes in missing.items()}
        due = dict.fromkeys(self.harvests[source] for source in self.harvests if not self._is_harvested(ledger, source))
        backlogs = [harvest.backlog() for harvest in due]
        kept = [self.folder / name for name in self._wanted(ledger).keys() & self._finished(ledger)]
        kept += {Path(file.path) for harvest in self.harvests.values() for file in harvest.files()}
        return Forecast(
            summary=" and ".join(filter(None, [_in_words(missing, sum(sizes.values())), *map(str, backlogs)])),
            new_bytes=sum(sizes.values()) + sum(backlog.size for backlog in backlogs),
            kept_bytes=sum(path.stat().st_size for path in kept),
            seconds=sum(size / _speed(source) for source, size in sizes.items()) + sum(b.seconds for b in backlogs),
            has_unknown_size=any(not (file.size or file.rough_size) for some in missing.values() for file in some),
        )

    def update(self, progress: Progress) -> list[InputFile]:
        """Download what is missing, and return the new files. What they supersede stays until `delete_unused`."""
        ledger = self._resolved()
        had = {file.path for file in self._present(ledger)}
        retried: set[tuple[str, str]] = set()
        while failed := self._download_missing(ledger, progress, retried):
            retried.add(failed)
        self._note_watermarks(ledger)
        for source, harvest in self.harvests.items():
            if not self._is_harvested(ledger, source):
                old_days = {} if harvest.scope.filter else self._old_days(ledger)
                harvest.update(progress, self._other_inputs(ledger), old_days)
                self._pin_harvest(ledger, harvest)
        return [file for file in self._present(ledger) if file.path not in had]

    def delete_unused(self) -> None:
        """Delete the copies that the sources no longer resolve to. Call it once a snapshot is published."""
        ledger = self._resolved()
        ledger.remove(ledger.written.keys() - self._wanted(ledger).keys())
        keys = {self.upstream.key(source) for source in self.sources}
        ledger.pins = {key: pin for key, pin in ledger.pins.items() if key in keys}
        ledger.save()
        for harvest in self.harvests.values():
            harvest.delete_unused()

    def skipped_days(self) -> dict[str, list[str]]:
        return {day: dois for harvest in self.harvests.values() for day, dois in harvest.skipped_days().items()}

    def _present(self, ledger: Ledger) -> list[InputFile]:
        harvested = (file for harvest in dict.fromkeys(self.harvests.values()) for file in harvest.files())
        return [*self._intact(ledger).values(), *harvested]

    def _is_harvested(self, ledger: Ledger, source: str) -> bool:
        harvest = self.harvests[source]
        if not harvest.is_intact():
            return False
        pin = ledger.pins.get(self.upstream.key(source))
        if not (pin and pin.run == self.run) and not harvest.was_compacted_with(self._other_inputs(ledger)):
            return False
        if not self._is_pinned(ledger, source) and not harvest.backlog().works:
            self._pin_harvest(ledger, harvest)
        return self._is_pinned(ledger, source)

    def _other_inputs(self, ledger: Ledger) -> str:
        """A fingerprint of what else the setting names, which may have copies of a harvest's works, or nothing."""
        filters = sorted({harvest.scope.filter for harvest in self.harvests.values()})
        return (local := self.local_inputs()) and fingerprint(local, sorted(self._wanted(ledger)), filters)

    def _pin_harvest(self, ledger: Ledger, harvest: Harvest) -> None:
        for source in self.harvests:
            if self.harvests[source] is harvest:
                self._set_pin(ledger, source, [])

    def _old_days(self, ledger: Ledger) -> dict[date, Path]:
        unused = set(self._finished(ledger)) - self._wanted(ledger).keys()
        return {day: self.folder / name for name in unused if (day := harvested_day(name))}

    def _resolved(self) -> Ledger:
        ledger = Ledger.load(self.folder)
        for source in self.dumps:
            if not self._is_pinned(ledger, source):
                self._resolve(ledger, source)
        return ledger

    def _is_pinned(self, ledger: Ledger, source: str) -> bool:
        pin = ledger.pins.get(self.upstream.key(source))
        return pin is not None and (pin.run == self.run or (self.month != "" and pin.month == self.month))

    def _resolve(self, ledger: Ledger, source: str) -> bool:
        """Ask upstream for the source's files, and say whether they are others than before."""
        before, dump = ledger.pins.get(self.upstream.key(source)), self.upstream.resolve(self.setting, source)
        self._check_not_behind(ledger, source, Watermark.of(Pin(dump.remotes, "", "", dump.date)))
        self._set_pin(ledger, source, dump.remotes, dump.date)
        is_new = not before or before.remotes != dump.remotes
        if is_new and dump.name:
            log.info("%s is %s", source, dump.name)
        return is_new

    def _set_pin(self, ledger: Ledger, source: str, remotes: list[Remote], date: str = "") -> None:
        before = ledger.pins.get(key := self.upstream.key(source))
        # A plain build keeps the pin's month, so that month's next run takes the newer dump too.
        ledger.pins[key] = Pin(remotes, self.run, self.month or (before.month if before else ""), date)
        ledger.save()

    def _check_not_behind(self, ledger: Ledger, source: str, offered: Watermark) -> None:
        earlier = ledger.watermarks.get(source.lower()) or ledger.watermarks.get(self.upstream.key(source))
        if service_of(source) and earlier and (loss := offered.loss_since(earlier)) and not self.accept_loss:
            raise NetworkError(
                f"{source} has gone backwards: {loss}. The server may have a passing fault, so run again later. "
                "To build from what it has now, run with --accept-shrink"
            )

    def _note_watermarks(self, ledger: Ledger) -> None:
        """Call this once the dumps' files are all here."""
        marks = {source.lower(): Watermark.of(self._pin(ledger, source)) for source in self.dumps if service_of(source)}
        if any(ledger.watermarks.get(source) != mark for source, mark in marks.items()):
            ledger.watermarks |= marks
            ledger.save()

    def _pin(self, ledger: Ledger, source: str) -> Pin:
        return ledger.pins[self.upstream.key(source)]

    def _wanted(self, ledger: Ledger) -> dict[str, Remote]:
        return {location(remote): remote for source in self.dumps for remote in self._pin(ledger, source).remotes}

    def _finished(self, ledger: Ledger) -> list[str]:
        return [name for name, sha256 in ledger.written.items() if sha256 and (self.folder / name).is_file()]

    def _intact(self, ledger: Ledger) -> dict[str, InputFile]:
        """The wanted files that are here and undamaged, by location."""
        wanted = self._wanted(ledger)
        with remembered_hashes(self.folder / HASHES) as hashes:
            files = {
                name: hashes.identify(str(self.folder / name)) for name in self._finished(ledger) if name in wanted
            }
        return {name: file for name, file in files.items() if file.sha256 == ledger.written[name]}

    def _missing(self, ledger: Ledger, here: Collection[str]) -> dict[str, list[Remote]]:
        """By source. A file that two sources name is listed under the first."""
        missing: dict[str, list[Remote]] = {source: [] for source in self.dumps}
        seen = set(here)
        for source, remotes in missing.items():
            for remote in self._pin(ledger, source).remotes:
                if location(remote) not in seen:
                    seen.add(location(remote))
                    remotes.append(remote)
        return missing

    def _bytes_to_come(self, missing: dict[str, list[Remote]]) -> int:
        remotes = [remote for some in missing.values() for remote in some]
        begun = sum(received(self.folder / location(remote)) for remote in remotes)
        return max(sum(remote.size or remote.rough_size for remote in remotes) - begun, 0)

    def _download_missing(
        self, ledger: Ledger, progress: Progress, retried: set[tuple[str, str]]
    ) -> tuple[str, str] | None:
        """Download the pinned files. If one needs another try, return its source and path: each gets one."""
        wanted = self._wanted(ledger)
        ledger.remove([name for name, sha256 in ledger.written.items() if not sha256 and name not in wanted])
        missing = self._missing(ledger, self._intact(ledger))
        if not any(missing.values()):
            return None
        meter = _Meter(progress, self._bytes_to_come(missing))
        log.info("Fetch %s: downloading %s", self.setting, _in_words(missing, meter.total))
        check_room(self.folder, meter.total, f"downloading {', '.join(public(s) for s in missing if missing[s])}")
        for source, remotes in missing.items():
            for remote in remotes:
                try:
                    self._download(ledger, source, remote, meter)
                except NetworkError as error:
                    if (source, remote.path) in retried or not self._is_worth_a_retry(ledger, source, error):
                        raise
                    return source, remote.path
            service = service_of(source)
            if remotes and service and service.is_replaced_in_place and self._resolve(ledger, source):
                if (source, "") in retried:
                    raise NetworkError(f"{source} keeps changing during its download: run again later")
                return source, ""
        return None

    def _is_worth_a_retry(self, ledger: Ledger, source: str, error: NetworkError) -> bool:
        """Resolve the source again, since upstream may have replaced the file that failed."""
        is_corrupt = isinstance(error, Mismatch)
        if not is_corrupt and (self._pin(ledger, source).run == self.run or isinstance(error, Overloaded)):
            return False
        log.warning("%s; looking up %s again", error, public(source))
        return self._resolve(ledger, source) or is_corrupt

    def _download(self, ledger: Ledger, source: str, remote: Remote, meter: "_Meter") -> None:
        name = location(remote)
        if ledger.written.get(name) != "":
            (self.folder / name).unlink(missing_ok=True)  # a damaged copy
            ledger.written[name] = ""
            ledger.save()
        if not (self.folder / name).exists():  # it exists if a run was killed between the download and its hash
            self.upstream.download(source, remote, self.folder / name, meter.for_file(received(self.folder / name)))
        with remembered_hashes(self.folder / HASHES) as hashes:
            hashes.used |= hashes.known  # to keep the other files' hashes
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

        def report(here: int) -> None:
            self.done = max(self.done, before + here)
            self.progress("downloading, MB", self.done // _MB, max(self.total, self.done) // _MB if self.total else 0)

        return report


def _speed(source: str) -> float:
    return service.bytes_per_second if (service := service_of(source)) else BYTES_PER_SECOND


def _in_words(missing: dict[str, list[Remote]], size: int) -> str:
    """Such as `3 files, 2.1 GB`."""
    remotes = [remote for some in missing.values() for remote in some]
    files = f"{len(remotes):,} file{'' if len(remotes) == 1 else 's'}"
    if all(remote.size for remote in remotes):
        return f"{files}, {byte_size(size)}" if remotes else ""
    return f"{files}, about {byte_size(size)}" if size else f"{files} of unstated size"
