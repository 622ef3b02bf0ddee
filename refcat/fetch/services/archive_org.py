"""Files in archive.org's items, whose metadata has a checksum for each."""

import re
from collections.abc import Iterator
from urllib.parse import quote, unquote, urlencode

from refcat.fetch.client import NetworkError, public
from refcat.fetch.remote import Remote, probe
from refcat.fetch.service import Servers

SERVER = "archive_url"
DOWNLOAD_PATH = re.compile(r"/download/([^/]+)/(.+)")


def items(servers: Servers, collection: str) -> Iterator[str]:
    # No `count`: with one, the service has ignored the cursor, and answered with another query's items.
    query = {"q": f"collection:{collection}", "fields": "identifier"}
    cursors = set()
    while True:
        page = servers.client.json(servers.url(SERVER, f"/services/search/v1/scrape?{urlencode(query)}"), "items")
        yield from (item["identifier"] for item in page["items"])
        if not page.get("cursor"):
            return
        if page["cursor"] in cursors:
            raise NetworkError(f"{public(servers.url(SERVER))}: the search goes round in a circle")
        query["cursor"] = page["cursor"]
        cursors.add(page["cursor"])


def metadata(servers: Servers, item: str, *, exists: bool = False) -> dict:
    """It is empty for a missing item, but also when the service is in trouble. So say if the item surely exists."""
    return servers.client.json(servers.url(SERVER, f"/metadata/{quote(item, safe='')}"), "files" if exists else "")


def listed(servers: Servers, described: dict, item: str, name: str) -> Remote | None:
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


def at_path(servers: Servers, path: re.Match[str] | None) -> Remote | None:
    """The file that a match of DOWNLOAD_PATH names."""
    if not path:
        return None
    item, name = unquote(path[1]), unquote(path[2])
    return listed(servers, metadata(servers, item), item, name)


def at_url(servers: Servers, url: str) -> Remote | None:
    """The file of a plain download link to the archive."""
    path = DOWNLOAD_PATH.fullmatch(url.removeprefix(public(servers.url(SERVER))))
    return at_path(servers, path) if public(url) == url else None
