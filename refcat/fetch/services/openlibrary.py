"""`openlibrary:latest`: Open Library's monthly dumps, whose links redirect to archive.org."""

from urllib.parse import urlsplit

from refcat.errors import RefcatError
from refcat.fetch.client import unless_missing
from refcat.fetch.remote import Remote, head, probe
from refcat.fetch.service import Dump, Servers, Service
from refcat.fetch.services import archive_org

_SERVER = "openlibrary_url"


def resolve(servers: Servers, which: str) -> Dump:
    if which.lower() != "latest":
        raise RefcatError(f"openlibrary:{which}: write openlibrary:latest, or the URLs of the dumps of a date")
    remotes = [_latest(servers, kind) for kind in ("editions", "works", "authors")]
    redirects = unless_missing(lambda: _latest(servers, "redirects"))
    return Dump(f"{remotes[0].name} and the dumps beside it", remotes + ([redirects] if redirects else []))


def _latest(servers: Servers, kind: str) -> Remote:
    path = f"/data/ol_dump_{kind}_latest.txt.gz"
    response = head(servers.client, servers.url(_SERVER, path))
    for hop in (*response.history, response):
        if remote := archive_org.at_path(servers, archive_org.DOWNLOAD_PATH.search(urlsplit(hop.url).path)):
            return remote
    return probe(servers.client, servers.url(_SERVER, path), _SERVER, path)


SERVICE = Service(setting="openlibrary", servers=(archive_org.SERVER, _SERVER), resolve=resolve)
