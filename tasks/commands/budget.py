"""Estimates the download, disk and time of a build from the sizes of its inputs. The method is in the manual."""

import shutil
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from refcat.engine.progress import byte_size, duration
from refcat.fetch.crossref_api import CrossrefApi
from refcat.fetch.replies import SECONDS_PER_REQUEST


class Density(NamedTuple):
    """What a gigabyte of a source's compressed dump holds, by its provider's own totals."""

    records: float  # in millions
    references: float  # in millions
    reading_seconds: float  # of CPU time


_DENSITIES = {
    "crossref": Density(0.8, 9, 70),
    "pubmed": Density(0.8, 8, 210),
    "jats": Density(0.05, 2, 200),
    "datacite": Density(3, 1.5, 300),
    "openalex": Density(0.7, 4, 90),
    "arxiv": Density(1.8, 0, 45),
    "releases": Density(1.2, 20, 100),
    "openlibrary": Density(2.7, 0, 100),
    "wikipedia": Density(0, 1.5, 550),
    "refs": Density(0, 20, 100),
    "grobid": Density(0, 5, 200),
}
_OTHER = Density(0, 2, 100)
_COMPRESSED = (".gz", ".tgz", ".bz2", ".xz", ".zst", ".zip", ".parquet", ".tar")  # a dump's tar holds gzip files
_COMPRESSION_RATIO = 5

# Fitted to the runs in docs/reference/performance.md. The bytes are the peak of work/ and the snapshot together.
_SECONDS_PER_RECORD, _SECONDS_PER_REFERENCE, _START_SECONDS = 40e-6, 20e-6, 5
_BYTES_PER_RECORD, _BYTES_PER_REFERENCE = 1600, 470
_BYTES_PER_REPLY = 20_000  # about ten works
_SHARE_IF_CACHED = 0.45  # of that time and disk, for input that an earlier build has processed


def compressed_size(name: str, size: int) -> float:
    return size if name.lower().endswith(_COMPRESSED) else size / _COMPRESSION_RATIO


@dataclass
class Budget:
    download_bytes: float = 0
    network_seconds: float = 0
    has_unknown_size: bool = False
    cpu_seconds: float = _START_SECONDS
    build_bytes: float = 0

    def add_input(self, setting: str, new_bytes: float, cached_bytes: float) -> None:
        """Both sizes are compressed ones."""
        density = _DENSITIES.get(setting, _OTHER)
        megabytes = (new_bytes + cached_bytes * _SHARE_IF_CACHED) / 1e6
        records, references = 1000 * megabytes * density.records, 1000 * megabytes * density.references
        self.cpu_seconds += new_bytes / 1e9 * density.reading_seconds
        self.cpu_seconds += records * _SECONDS_PER_RECORD + references * _SECONDS_PER_REFERENCE
        self.build_bytes += records * _BYTES_PER_RECORD + references * _BYTES_PER_REFERENCE

    def add_requests(self, count: int, api: CrossrefApi) -> None:
        self.download_bytes += count * _BYTES_PER_REPLY
        self.network_seconds += api.seconds_for(count, SECONDS_PER_REQUEST)

    def lines(self, data_dir: Path, workers: int) -> Iterator[str]:
        folder = next(filter(Path.exists, [data_dir, *data_dir.parents]))
        needed, free = self.download_bytes + self.build_bytes, shutil.disk_usage(folder).free
        building = max(self.cpu_seconds / workers, _START_SECONDS)
        unknown = ", and files whose server states no size" if self.has_unknown_size else ""
        download = f"about {byte_size(self.download_bytes)}" if self.download_bytes else "nothing"
        yield "Budget, as a rough estimate"
        yield f"  Download  {'files of unstated size' if unknown and not self.download_bytes else download + unknown}"
        yield (
            f"  Disk      about {byte_size(needed)} more at its peak, and {byte_size(free)} is free in {folder}"
            + (", which is too little" if needed > free else "")
        )
        waiting = f"{duration(self.network_seconds)} on the network and " if self.network_seconds else ""
        yield (
            f"  Duration  about {duration(self.network_seconds + building)} "
            f"({waiting}{duration(building)} to build with {workers} worker{'s' * (workers > 1)})"
        )
