"""Resolves what a setting names, such as `pubmed:latest` or a URL, to files on servers, and downloads them."""

import functools
import re
from dataclasses import dataclass, replace
from pathlib import Path

from refcat.errors import RefcatError
from refcat.fetch.client import public
from refcat.fetch.remote import Remote, address_key, probe
from refcat.fetch.service import Dump, Servers, Service
from refcat.fetch.services import archive_org, arxiv, openalex, pubmed, wikipedia
from refcat.fetch.transfer import Received, download

# By the prefix of their sources. `crossref:` is a harvest, which has no fixed list of files.
SERVICES = {
    "fatcat": archive_org.FATCAT,
    "openlibrary": archive_org.OPENLIBRARY,
    "pubmed": pubmed.SERVICE,
    "arxiv": arxiv.SERVICE,
    "wikipedia": wikipedia.SERVICE,
    "openalex": openalex.SERVICE,
}
CROSSREF_SERVER = "crossref_url"
SERVER_SETTINGS = (CROSSREF_SERVER, *{server: None for service in SERVICES.values() for server in service.servers})
_REMOTE = re.compile(rf"[a-z][a-z0-9+.-]*://|(?:crossref|datacite|{'|'.join(SERVICES)}):", re.IGNORECASE)


def is_remote(pattern: str) -> bool:
    return bool(_REMOTE.match(pattern))


def is_harvest(source: str) -> bool:
    return source.lower().startswith("crossref:")


def service_of(source: str) -> Service | None:
    return SERVICES.get(source.partition(":")[0].lower())


@dataclass(frozen=True)
class Upstream:
    servers: Servers

    @functools.cached_property
    def _services(self) -> Servers:
        """A public service has no reason to refuse us but throttling, while a 403 for a user's URL is final."""
        return replace(self.servers, client=replace(self.servers.client, retries_403=True))

    def resolve(self, setting: str, source: str) -> Dump:
        kind, _, which = source.partition(":")
        if kind.lower() == "datacite":
            raise RefcatError(
                f"{public(source)} can't be fetched unattended: DataCite emails the link to its data file, "
                "after a form at https://datafiles.datacite.org. Name the downloaded file"
            )
        if not (service := service_of(source)):
            return Dump("", [archive_org.at_url(self.servers, source) or probe(self.servers.client, source)])
        if setting != service.setting:
            raise RefcatError(f"{source} belongs with --{service.setting}")
        return service.resolve(self._services, which)

    def key(self, source: str) -> str:
        """The key of a source's pin in the ledger."""
        service = service_of(source)
        servers = (CROSSREF_SERVER,) if is_harvest(source) else service.servers if service else ()
        return address_key(source + "".join(public(self.servers.base_urls[server]) for server in servers))

    def download(self, source: str, remote: Remote, target: Path, received: Received) -> None:
        if service := service_of(source):
            service.download(self._services, remote, target, received)
        else:
            url = self.servers.url(remote.service, remote.path) if remote.service else source
            download(self.servers.client, url, remote, target, received)
