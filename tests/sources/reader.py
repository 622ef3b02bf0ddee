"""Reads files as a stage does, and gives back plain rows."""

import gzip
import io
import json
import tarfile
import zipfile
from dataclasses import dataclass, replace
from pathlib import Path

import pyarrow as pa

from refcat.engine.storage import Product, scan
from refcat.publish.own_files import TOP_NAMES, is_own
from refcat.reading.batches import list_files
from refcat.reading.files import read_files
from refcat.reading.finding import Finder
from refcat.reading.inputs import identify
from refcat.reading.rejections import located
from refcat.schema import RECORDS, REFERENCES


@dataclass
class Read:
    product: Product

    @property
    def counts(self):
        return self.product.counts

    @property
    def records(self):
        return rows(self.product[RECORDS])

    @property
    def references(self):
        return rows(self.product[REFERENCES])

    @property
    def rejected(self):
        """(member, line in the file, cause) of each."""
        lines = located(self.product).drop_nulls("line")
        return [(member or "", line, cause) for member, line, cause in lines.select("member", "line", "cause").rows()]

    @property
    def skipped(self):
        """The members of archives, and the empty files."""
        return [member or Path(file).name for file, member, line, *_ in located(self.product).rows() if line is None]


class Reader:
    """Call it with a source, and with paths or the contents of files."""

    def __init__(self, runner, folder):
        self.runner = runner
        self.folder = folder

    def __call__(self, source, *inputs, name="input", label="", max_rejected=0.01, partition_rows=200_000):
        paths = [self._path(given, f"{n}/{name}") for n, given in enumerate(inputs)]
        files = [replace(file, label=label) for file in identify(paths, self.folder / "hashes.json")]
        self.run = self.runner(f"Read{partition_rows}", partition_rows)
        return Read(read_files(self.run, source, files, max_rejected))

    def folders(self, source, *patterns, data_dir="data", max_rejected=0.01, partition_rows=200_000):
        """Read what these folders or globs name."""
        finder = Finder(source.not_data, self.folder / data_dir, TOP_NAMES, is_own)
        self.run = self.runner(f"Read{partition_rows}", partition_rows)
        paths = (str(self.folder / pattern) for pattern in patterns)
        found = ((("", path), *finder.find(path)) for path in paths)
        self.listed = list_files(found, self.run.stage_dir, batched=True)
        self.files = [file for files in self.listed.files.values() for file in files]
        return Read(read_files(self.run, source, self.files, max_rejected))

    def _path(self, given, name):
        if isinstance(given, Path):
            return given
        path = self.folder / name
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(given.encode() if isinstance(given, str) else given)
        return path


def rows(parts):
    """Without their null fields, and without `entry`, which depends on how the file was cut."""
    found = scan(parts).collect().to_dicts()
    return [{name: value for name, value in row.items() if value is not None and name != "entry"} for row in found]


def json_lines(objects):
    return "".join(json.dumps(item) + "\n" for item in objects).encode()


def zstd(data):
    return pa.compress(data, "zstd", asbytes=True)


def gz(data):
    return gzip.compress(data, 1, mtime=0)


def tar(members):
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w") as archive:
        for name, data in members.items():
            header = tarfile.TarInfo(name)
            header.size = len(data)
            archive.addfile(header, io.BytesIO(data))
    return packed.getvalue()


def zipped(members):
    with zipfile.ZipFile(packed := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in members.items():
            archive.writestr(zipfile.ZipInfo(name), data, zipfile.ZIP_DEFLATED)
    return packed.getvalue()


def write_files(folder, files):
    for name, data in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(data.encode() if isinstance(data, str) else data)
