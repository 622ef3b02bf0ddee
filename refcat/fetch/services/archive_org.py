"""Files on archive.org, which states a checksum for each: plain links, fatcat's exports and Open Library's dumps."""

import re
from collections.abc import Iterator
from urllib.parse import quote, unquote, urlencode, urlsplit

from refcat.errors import RefcatError
from refcat.fetch.client import NetworkError, public, unless_missing
from refcat.fetch.remote import Remote, head, probe
from refcat.fetch.service import Dump, Servers, Service, check_latest

SERVER = "archive_url"
_OPENLIBRARY = "openlibrary_url"
_COLLECTION = "fatcat_snapshots_and_exports"
_FILE = "release_export_expanded.json.gz"
_EXPORT = re.compile(r"fatcat_bulk_exports_\d{4}-\d\d-\d\d")
DOWNLOAD_PATH = re.compile(r"/download/([^/]+)/(.+)")


def _items(servers: Servers, collection: str) -> Iterator[str]:
    # No `count`: with one, the service has ignored the cursor, and answered with another query's items.
    query = {"q": f"collection:{collection}", "fields": "identifier"}
    cursors = set()
    while True:
        page = servers.client.json(servers.url(SERVER, f"/services/search/v1/scrape?{urlencode(query)}"), "items")
        yield from (item["identifier"] for item in page["items"])
        if not page.get("cursor"):
            return
        if page["cursor"] in cursors:
            raise NetworkError(f"{public(servers.url(SERVER))}: the search repeats the same pages")
        query["cursor"] = page["cursor"]
        cursors.add(page["cursor"])


def _metadata(servers: Servers, item: str, *, exists: bool = False) -> dict:
    """The reply is empty for a missing item, but also after a fault. With `exists`, an empty one is retried."""
    return servers.client.json(servers.url(SERVER, f"/metadata/{quote(item, safe='')}"), "files" if exists else "")


def _listed(servers: Servers, described: dict, item: str, name: str) -> Remote | None:
    """The file, if the item's metadata has it as uploaded."""
    entry = next((entry for entry in described.get("files", []) if entry.get("name") == name), None)
    if not entry or entry.get("size") in ("0", 0):
        return None
    path = f"/download/{quote(item, safe='')}/{quote(name)}"
    algorithm = next((algorithm for algorithm in ("sha1", "md5") if entry.get(algorithm)), None)
    if not algorithm:
        return probe(servers.client, servers.url(SERVER, path), SERVER, path)
    size = int(entry["size"]) if entry.get("size") else None
    return servers.remote(SERVER, path, size=size, checksum=f"{algorithm}={entry[algorithm].lower()}")


def _at_path(servers: Servers, path: re.Match[str] | None) -> Remote | None:
    """The file that a match of DOWNLOAD_PATH names."""
    if not path:
        return None
    item, name = unquote(path[1]), unquote(path[2])
    return _listed(servers, _metadata(servers, item), item, name)


def at_url(servers: Servers, url: str) -> Remote | None:
    """The file of a plain download link to the archive."""
    path = DOWNLOAD_PATH.fullmatch(url.removeprefix(public(servers.url(SERVER))))
    return _at_path(servers, path) if public(url) == url else None


def _resolve_fatcat(servers: Servers, item: str) -> Dump:
    if item.lower() == "latest":
        return _newest_export(servers)
    if not (described := _metadata(servers, item)):
        raise RefcatError(f"fatcat:{item}: {public(servers.url(SERVER))} has no item of that name")
    if not (remote := _listed(servers, described, item, _FILE)):
        raise RefcatError(f"fatcat:{item}: the item has no {_FILE}; its data may not be uploaded yet")
    return Dump(item, [remote])


def _newest_export(servers: Servers) -> Dump:
    """An older export is taken only if the newer ones list their files, and the data is not among them."""
    exports = sorted(filter(_EXPORT.fullmatch, _items(servers, _COLLECTION)), reverse=True)
    for item in exports:
        try:
            described = _metadata(servers, item, exists=True)
        except NetworkError as error:
            raise type(error)(f"{error}. To take an older export, name it: fatcat:fatcat_bulk_exports_DATE") from None
        if remote := _listed(servers, described, item, _FILE):
            return Dump(item if item == exports[0] else f"{item}, since {exports[0]} has no data yet", [remote])
    raise RefcatError(f"fatcat:latest: {public(servers.url(SERVER))} has no fatcat export whose data is uploaded")


def _resolve_openlibrary(servers: Servers, which: str) -> Dump:
    """Open Library's links to its latest dumps redirect to archive.org."""
    check_latest("openlibrary", which, ", or the URLs of the dumps of a date")
    remotes = [_latest_dump(servers, kind) for kind in ("editions", "works", "authors")]
    redirects = unless_missing(lambda: _latest_dump(servers, "redirects"))
    return Dump(f"{remotes[0].name} and the dumps beside it", remotes + ([redirects] if redirects else []))


def _latest_dump(servers: Servers, kind: str) -> Remote:
    path = f"/data/ol_dump_{kind}_latest.txt.gz"
    response = head(servers.client, servers.url(_OPENLIBRARY, path))
    for hop in (*response.history, response):
        if remote := _at_path(servers, DOWNLOAD_PATH.search(urlsplit(hop.url).path)):
            return remote
    return probe(servers.client, servers.url(_OPENLIBRARY, path), _OPENLIBRARY, path)


FATCAT = Service(setting="releases", servers=(SERVER,), resolve=_resolve_fatcat)
OPENLIBRARY = Service(setting="openlibrary", servers=(SERVER, _OPENLIBRARY), resolve=_resolve_openlibrary)
