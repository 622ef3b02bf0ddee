"""Resolves what a setting names, such as `pubmed:latest` or a URL, to files on servers, and gets them from there."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from refcat.errors import RefcatError
from refcat.fetch.client import public
from refcat.fetch.remote import Remote, address_key, probe
from refcat.fetch.service import Dump, Servers, Service, expected_bytes
from refcat.fetch.services import archive_org, crossref, fatcat, openalex, openlibrary, pubmed, wikipedia
from refcat.fetch.transfer import Received, download

# By what stands before the colon.
SERVICES = {
    "fatcat": fatcat.SERVICE,
    "openlibrary": openlibrary.SERVICE,
    "pubmed": pubmed.SERVICE,
    "crossref": crossref.SERVICE,
    "wikipedia": wikipedia.SERVICE,
    "openalex": openalex.SERVICE,
}
SERVER_SETTINGS = tuple(dict.fromkeys(server for service in SERVICES.values() for server in service.servers))
# Those who write `datacite:latest` should learn why it fails.
_BY_HAND = {
    "datacite": "DataCite emails the link to its data file, after a form at https://datafiles.datacite.org",
    "arxiv": "arXiv's metadata file is on Kaggle, which wants a login",
}

_REMOTE = re.compile(rf"[a-z][a-z0-9+.-]*://|(?:{'|'.join([*SERVICES, *_BY_HAND])}):", re.IGNORECASE)


def is_remote(pattern: str) -> bool:
    return bool(_REMOTE.match(pattern))


def service_of(source: str) -> Service | None:
    return SERVICES.get(source.partition(":")[0].lower())


@dataclass(frozen=True)
class Upstream:
    servers: Servers

    def resolve(self, setting: str, source: str) -> Dump:
        kind, _, which = source.partition(":")
        if advice := _BY_HAND.get(kind.lower()):
            raise RefcatError(f"{public(source)} can't be fetched unattended: {advice}. Name the downloaded file")
        if not (service := service_of(source)):
            return Dump("", [archive_org.at_url(self.servers, source) or probe(self.servers.client, source)])
        if setting != service.setting:
            raise RefcatError(f"{source} belongs with --{service.setting}")
        return service.resolve(self.servers, which)

    def key(self, source: str) -> str:
        """What a source's resolution is remembered by."""
        service = service_of(source)
        servers = service.servers if service else ()
        return address_key(source + "".join(public(self.servers.base_urls[server]) for server in servers))

    def measure(self, source: str, remotes: Sequence[Remote]) -> int:
        """About how many bytes these of its files are."""
        service = service_of(source)
        return (service.measure if service and remotes else expected_bytes)(self.servers, remotes)

    def download(self, source: str, remote: Remote, target: Path, received: Received) -> None:
        if service := service_of(source):
            service.download(self.servers, remote, target, received)
        else:
            url = self.servers.url(remote.service, remote.path) if remote.service else source
            download(self.servers.client, url, remote, target, received)
