"""`wikipedia:LANG`: the newest complete dump of that Wikipedia's articles, in either of Wikimedia's two series."""

import functools
import re
from collections.abc import Callable
from urllib.parse import quote

from refcat.errors import RefcatError
from refcat.fetch.client import NetworkError, public, unless_missing
from refcat.fetch.remote import Remote, head, total_size
from refcat.fetch.service import Dump, Servers, Service

_SERVER = "wikipedia_url"
_LANGUAGE = re.compile(r"[a-z]{2,3}(?:-[a-z]+)*|simple")
_DATE = re.compile(r"[0-9]{4}-?[0-9]{2}-?[0-9]{2}")
_WHOLE = "-pages-articles-multistream.xml.bz2"
_PART = re.compile(r"-pages-articles-multistream[0-9]+\.xml(?:-p[0-9]+p[0-9]+)?\.bz2$")
_CHECKSUM_LINE = re.compile(r"(?m)^([0-9a-f]{64}) [ *](?:\./)?([\w.-]+\.bz2)\s*$")


def resolve(servers: Servers, language: str) -> Dump:
    if not _LANGUAGE.fullmatch(language.lower()):
        raise RefcatError(f"wikipedia:{language}: name a language as in its Wikipedia's address, such as wikipedia:de")
    wiki = f"{language.lower().replace('-', '_')}wiki"
    # Of one date the classic dump comes first, since it has little but articles and is half the size.
    series = {f"/{wiki}/": _classic, f"/other/mediawiki_content_current/{wiki}/": _content_export}
    dumps: list[tuple[str, Callable[[], list[Remote]]]] = [
        (date.replace("-", ""), functools.partial(files, servers, folder + date))
        for folder, files in series.items()
        for date in unless_missing(functools.partial(servers.listing, _SERVER, folder)) or ()
        if _DATE.fullmatch(date)
    ]
    for date, listed in sorted(dumps, key=lambda dump: dump[0], reverse=True):
        if remotes := unless_missing(listed):
            return Dump(f"{wiki}'s dump of {date[:4]}-{date[4:6]}-{date[6:]}", remotes)
    raise RefcatError(f"wikipedia:{language}: {public(servers.url(_SERVER))} has no complete dump of {wiki}")


def _classic(servers: Servers, folder: str) -> list[Remote]:
    jobs = servers.client.json(servers.url(_SERVER, f"{folder}/dumpstatus.json"), "jobs")["jobs"]
    job = jobs.get("articlesmultistreamdump", {})
    files = job.get("files", {}) if job.get("status") == "done" else {}
    # A large wiki's dump is there both in parts and whole. The index files are of no use.
    names = [name for name in files if _PART.search(name)] or [name for name in files if name.endswith(_WHOLE)]
    if not all(files[name].get("sha1") for name in names):
        return []  # the checksums are added a little after the job is done
    return [
        servers.remote(
            _SERVER, f"{folder}/{quote(name, safe='')}", size=file.get("size"), checksum=f"sha1={file['sha1']}"
        )
        for name, file in sorted(files.items())
        if name in names
    ]


def _content_export(servers: Servers, folder: str) -> list[Remote]:
    """Its list of checksums is written last."""
    sums = servers.url(_SERVER, f"{folder}/xml/bzip2/SHA256SUMS")
    if not (listed := _CHECKSUM_LINE.findall(servers.client.text(sums))):
        raise NetworkError(f"{public(sums)} lists no checksum of a .bz2 file")
    remotes = []
    for digest, name in listed:
        path = f"{folder}/xml/bzip2/{name}"
        size = total_size(head(servers.client, servers.url(_SERVER, path)))
        remotes.append(servers.remote(_SERVER, path, size=size or None, checksum=f"sha256={digest}"))
    return remotes


SERVICE = Service(setting="wikipedia", servers=(_SERVER,), resolve=resolve, bytes_per_second=5e6)  # their limit
