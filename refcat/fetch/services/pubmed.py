"""`pubmed:latest`: the year's baseline, and the daily update files that are numbered on from it."""

import re
from dataclasses import dataclass, replace
from pathlib import Path

from refcat.errors import RefcatError
from refcat.fetch.client import NetworkError, public
from refcat.fetch.remote import Remote, head, total_size
from refcat.fetch.service import Dump, Servers, Service, check_latest
from refcat.fetch.transfer import Received, download

_SERVER = "pubmed_url"
_FILE = re.compile(r"pubmed([0-9]{2})n([0-9]{4,})\.xml\.gz")
# Beside a name in the index: `2026-01-30 14:05   19M`.
_DATE_AND_SIZE = re.compile(r"\s*(\S+ [0-9:]{5,8})\s+([0-9]+(?:\.[0-9]+)?)([KMG]?)\s*")


@dataclass(frozen=True)
class _Listed:
    path: str
    beside: str


def resolve(servers: Servers, which: str) -> Dump:
    check_latest("pubmed", which)
    baselines, updates = (_uploaded(servers, f"/pubmed/{folder}/") for folder in ("baseline", "updatefiles"))
    if not baselines:
        raise RefcatError(
            f"pubmed:latest: {public(servers.url(_SERVER))} lists no baseline; a new one may be on its way"
        )
    year = max(baselines)
    # While a new baseline is being uploaded, it has no updates and fewer files than the last one.
    if year not in updates and len(baselines[year]) < len(baselines.get(year - 1, ())):
        year -= 1
    files = baselines[year] | updates.get(year, {})
    if gap := next((number for number in range(1, max(files)) if number not in files), None):
        raise RefcatError(f"pubmed:latest: pubmed{year:02}n{gap:04}.xml.gz or its .md5 is not listed: try again later")
    name = f"the baseline of 20{year:02} and {len(files) - len(baselines[year]):,} update files"
    return Dump(name, [_remote(servers, files[number]) for number in sorted(files)])


def _uploaded(servers: Servers, folder: str) -> dict[int, dict[int, _Listed]]:
    """By year and number, the files that have their checksum beside them."""
    listing = servers.listing(_SERVER, folder)
    years: dict[int, dict[int, _Listed]] = {}
    for name, beside in listing.items():
        if (file := _FILE.fullmatch(name)) and f"{name}.md5" in listing:
            years.setdefault(int(file[1]), {})[int(file[2])] = _Listed(folder + name, beside)
    return years


def _remote(servers: Servers, file: _Listed) -> Remote:
    """Its date in the index tells its version, since asking for every checksum would take 1,700 requests a run."""
    if stated := _DATE_AND_SIZE.fullmatch(file.beside):
        size = float(stated[2]) * 1024 ** ("", "K", "M", "G").index(stated[3])
        return servers.remote(_SERVER, file.path, unique=f"{file.path} {stated[1]}", rough_size=int(size))
    size = total_size(head(servers.client, servers.url(_SERVER, file.path))) or 0
    return servers.remote(_SERVER, file.path, checksum=_checksum(servers, file.path), rough_size=size)


def _checksum(servers: Servers, path: str) -> str:
    url = servers.url(_SERVER, f"{path}.md5")
    if not (digest := re.search(r"\b[0-9a-f]{32}\b", servers.client.text(url).lower())):
        raise NetworkError(f"{public(url)} holds no MD5 checksum")
    return f"md5={digest[0]}"


def _download(servers: Servers, remote: Remote, target: Path, received: Received) -> None:
    checked = replace(remote, checksum=remote.checksum or _checksum(servers, remote.path))
    download(servers.client, servers.url(_SERVER, remote.path), checked, target, received)


SERVICE = Service(setting="pubmed", servers=(_SERVER,), resolve=resolve, download=_download)
