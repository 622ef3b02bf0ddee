"""Resolves what a setting names, such as `fatcat:latest` or a URL, to files on servers."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from urllib.parse import quote, unquote, urlencode, urlsplit

from refcat.errors import RefcatError
from refcat.fetch.client import Client, NetworkError, Refused, public
from refcat.fetch.remote import Remote, address_key, head, probe

FATCAT_COLLECTION = "fatcat_snapshots_and_exports"
FATCAT_FILE = "release_export_expanded.json.gz"
OPENLIBRARY_KINDS = ("editions", "works", "authors", "redirects")

_REMOTE = re.compile(r"[a-z][a-z0-9+.-]*://|fatcat:|openlibrary:", re.IGNORECASE)
_FATCAT_EXPORT = re.compile(r"fatcat_bulk_exports_\d{4}-\d\d-\d\d")
_DOWNLOAD_PATH = re.compile(r"/download/([^/]+)/(.+)")
_SETTING_OF = {"fatcat": "releases", "openlibrary": "openlibrary"}


def is_remote(pattern: str) -> bool:
    return bool(_REMOTE.match(pattern))


@dataclass(frozen=True)
class Upstream:
    client: Client
    archive_url: str
    openlibrary_url: str

    def resolve(self, setting: str, source: str) -> list[Remote]:
        kind, _, name = source.partition(":")
        kind = kind.lower()
        if kind not in _SETTING_OF:
            return [self._at_archive(source) or probe(self.client, source)]
        if setting != _SETTING_OF[kind]:
            raise RefcatError(f"{source} belongs with --{_SETTING_OF[kind]}")
        if kind == "fatcat":
            return [self._newest_export() if name.lower() == "latest" else self._export(name)]
        if name.lower() != "latest":
            raise RefcatError(f"{source}: write openlibrary:latest, or the URLs of the dumps of a date")
        return list(self._openlibrary_dumps())

    def url(self, source: str, remote: Remote) -> str:
        return self._base(remote.service) + remote.path if remote.service else source

    def key(self, source: str) -> str:
        """What a source's resolution is remembered by."""
        servers = "" if "://" in source else public(self.archive_url) + public(self.openlibrary_url)
        return address_key(source + servers)

    def _base(self, service: str) -> str:
        return getattr(self, service).rstrip("/")

    def _newest_export(self) -> Remote:
        for item in sorted(filter(_FATCAT_EXPORT.fullmatch, self._collection()), reverse=True):
            if remote := self._item_file(item, FATCAT_FILE):
                return remote
        raise RefcatError(f"fatcat:latest: {public(self.archive_url)} has no fatcat export whose data is uploaded")

    def _export(self, item: str) -> Remote:
        if not (metadata := self._metadata(item)):
            raise RefcatError(f"fatcat:{item}: {public(self.archive_url)} has no item of that name")
        if not (remote := self._listed(metadata, item, FATCAT_FILE)):
            raise RefcatError(f"fatcat:{item}: the item has no {FATCAT_FILE}; its data may not be uploaded yet")
        return remote

    def _collection(self) -> Iterator[str]:
        query = {"q": f"collection:{FATCAT_COLLECTION}", "fields": "identifier", "count": 1000}
        cursors = set()
        while True:
            page = self.client.json(f"{self._base('archive_url')}/services/search/v1/scrape?{urlencode(query)}")
            yield from (item["identifier"] for item in page.get("items", []))
            if not page.get("cursor"):
                return
            if page["cursor"] in cursors:
                raise NetworkError(f"{public(self.archive_url)}: the search goes round in a circle")
            query["cursor"] = page["cursor"]
            cursors.add(page["cursor"])

    def _metadata(self, item: str) -> dict:
        return self.client.json(f"{self._base('archive_url')}/metadata/{quote(item, safe='')}")

    def _item_file(self, item: str, name: str) -> Remote | None:
        return self._listed(self._metadata(item), item, name)

    def _listed(self, metadata: dict, item: str, name: str) -> Remote | None:
        entry = next((entry for entry in metadata.get("files", []) if entry.get("name") == name), None)
        if not entry or entry.get("size") in ("0", 0):
            return None
        path = f"/download/{quote(item, safe='')}/{quote(name)}"
        url = self._base("archive_url") + path
        algorithm = next((algorithm for algorithm in ("sha1", "md5") if entry.get(algorithm)), None)
        if not algorithm:
            return probe(self.client, url, "archive_url", path)
        size = int(entry["size"]) if entry.get("size") else None
        return Remote(public(url), "archive_url", path, size, f"{algorithm}={entry[algorithm].lower()}")

    def _at_archive(self, url: str) -> Remote | None:
        """A plain download link to the archive, whose metadata has a checksum for it."""
        place = _DOWNLOAD_PATH.fullmatch(url.removeprefix(public(self._base("archive_url"))))
        if not place or public(url) != url:
            return None
        return self._item_file(unquote(place[1]), unquote(place[2]))

    def _openlibrary_dumps(self) -> Iterator[Remote]:
        for kind in OPENLIBRARY_KINDS:
            try:
                yield self._openlibrary_dump(f"/data/ol_dump_{kind}_latest.txt.gz")
            except Refused as error:
                if kind != "redirects" or error.status != 404:
                    raise

    def _openlibrary_dump(self, path: str) -> Remote:
        url = self._base("openlibrary_url") + path
        response = head(self.client, url)
        for hop in (*response.history, response):
            place = _DOWNLOAD_PATH.search(urlsplit(hop.url).path)
            if place and (remote := self._item_file(unquote(place[1]), unquote(place[2]))):
                return remote
        return probe(self.client, url, "openlibrary_url", path)
