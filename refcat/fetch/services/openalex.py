"""`openalex:latest`: the works of OpenAlex's snapshot as JSON lines, and its list of deleted works."""

import functools
from dataclasses import replace
from pathlib import Path
from urllib.parse import quote, urlsplit

from refcat.errors import RefcatError
from refcat.fetch.client import NetworkError, public, unless_missing
from refcat.fetch.remote import Remote, probe
from refcat.fetch.service import Dump, Servers, Service
from refcat.fetch.transfer import Mismatch, Received, download

_SERVER = "openalex_url"
_WORKS = "/data/jsonl/works"
_NO_SUCH_KEY = (403, 404)  # S3 says the first to those who may not list the bucket


def resolve(servers: Servers, which: str) -> Dump:
    """The manifest is written last, so what it lists is complete."""
    if which.lower() != "latest":
        raise RefcatError(f"openalex:{which}: write openalex:latest")
    url = servers.url(_SERVER, f"{_WORKS}/manifest.json")
    manifest = servers.client.json(url)
    try:
        remotes = [_remote(servers, entry) for entry in manifest.get("files") or manifest["entries"]]
    except (LookupError, TypeError, ValueError):
        remotes = []
    if not remotes:
        raise NetworkError(f"{public(url)} does not list files with their url and content_length")
    for path in (f"{_WORKS}/deleted_ids.csv.gz", f"{_WORKS}/deleted_ids.csv"):
        ask = functools.partial(probe, servers.client, servers.url(_SERVER, path), _SERVER, path)
        if deletions := unless_missing(ask, _NO_SUCH_KEY):
            remotes.append(deletions)
            break
    return Dump(f"the snapshot of {manifest.get('date', 'an unstated date')}", remotes)


def _remote(servers: Servers, entry: dict) -> Remote:
    """There are no checksums. A changed work moves to a newer file, so an older one that changes also shrinks."""
    path, stated = quote(urlsplit(entry["url"]).path, safe="/="), entry["meta"]
    size = int(stated["content_length"])
    return servers.remote(_SERVER, path, size=size, unique=f"{path} {stated.get('record_count')}")


def _download(servers: Servers, remote: Remote, target: Path, received: Received) -> None:
    """With the file's ETag, which lets the download resume and tells if the file is replaced meanwhile."""
    url = servers.url(_SERVER, remote.path)
    if not remote.resumable:
        now = unless_missing(functools.partial(probe, servers.client, url), _NO_SUCH_KEY)
        if not now or (remote.size and now.size and now.size != remote.size):
            raise Mismatch(f"{remote.origin} is not as the manifest says: OpenAlex may be replacing its snapshot")
        remote = replace(remote, etag=now.etag, modified=now.modified)
    download(servers.client, url, remote, target, received)


SERVICE = Service(
    setting="openalex", servers=(_SERVER,), resolve=resolve, download=_download, is_replaced_in_place=True
)
