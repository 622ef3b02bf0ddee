"""`openalex:latest`: the works of OpenAlex's snapshot as JSON lines, and its lists of deleted and merged works."""

from dataclasses import replace
from pathlib import Path
from urllib.parse import quote, urlsplit

from refcat.fetch.client import NetworkError, public, unless_missing
from refcat.fetch.remote import Remote, probe
from refcat.fetch.service import Dump, Servers, Service, check_latest
from refcat.fetch.transfer import Mismatch, Received, download

_SERVER = "openalex_url"
_WORKS = "/data/jsonl/works"
_NO_SUCH_KEY = (403, 404)  # S3 answers 403 to clients that may not list the bucket


def resolve(servers: Servers, which: str) -> Dump:
    """The manifest is written last, so what it lists is complete."""
    check_latest("openalex", which)
    url = servers.url(_SERVER, f"{_WORKS}/manifest.json")
    manifest = servers.client.json(url)
    try:
        remotes = [_remote(servers, entry) for entry in manifest.get("files") or manifest["entries"]]
    except (LookupError, TypeError, ValueError):
        remotes = []
    if not remotes:
        raise NetworkError(f"{public(url)} does not list files with their url and content_length")
    for name in ("deleted_ids.csv", "merged_ids.csv"):
        if found := _probe(servers, f"{_WORKS}/{name}.gz") or _probe(servers, f"{_WORKS}/{name}"):
            remotes.append(found)
    date = str(manifest.get("date") or "")[:10]
    return Dump(f"the snapshot of {date or 'an unstated date'}", remotes, date)


def _probe(servers: Servers, path: str) -> Remote | None:
    client = replace(servers.client, retries_403=False)
    return unless_missing(lambda: probe(client, servers.url(_SERVER, path), _SERVER, path), _NO_SUCH_KEY)


def _remote(servers: Servers, entry: dict) -> Remote:
    """There are no checksums. A changed work moves to a newer file, so an older one that changes also shrinks."""
    path, stated = quote(urlsplit(entry["url"]).path, safe="/="), entry["meta"]
    size = int(stated["content_length"])
    return servers.remote(_SERVER, path, size=size, unique=f"{path} {stated.get('record_count')}")


def _download(servers: Servers, remote: Remote, target: Path, received: Received) -> None:
    """Ask for the file's ETag first. It lets the download resume, and shows if the file is replaced meanwhile."""
    url = servers.url(_SERVER, remote.path)
    if not remote.resumable:
        now = _probe(servers, remote.path)
        if not now or (remote.size and now.size and now.size != remote.size):
            raise Mismatch(f"{remote.origin} is not as the manifest says: OpenAlex may be replacing its snapshot")
        remote = replace(remote, etag=now.etag, modified=now.modified)
    download(servers.client, url, remote, target, received)


SERVICE = Service(
    setting="openalex", servers=(_SERVER,), resolve=resolve, download=_download, is_replaced_in_place=True
)
