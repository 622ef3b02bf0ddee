"""`arxiv:latest`: arXiv's metadata snapshot, which Kaggle serves as one zip file without a login."""

import email.utils
from dataclasses import replace

from refcat.fetch.client import NetworkError
from refcat.fetch.remote import describe, head
from refcat.fetch.service import Dump, Servers, Service, check_latest

_SERVER = "arxiv_url"
_PATH = "/api/v1/datasets/download/Cornell-University/arxiv"


def resolve(servers: Servers, which: str) -> Dump:
    check_latest("arxiv", which)
    url = servers.url(_SERVER, _PATH)
    response = head(servers.client, url)
    remote = replace(describe(response, url, _SERVER, _PATH), saved_as="arxiv.zip")
    if "html" in response.headers.get("Content-Type", ""):
        raise NetworkError(f"{remote.origin} is a web page, not arXiv's zip file: run again later, or name a copy")
    modified = email.utils.parsedate(remote.modified)
    date = "{:04}-{:02}-{:02}".format(*modified) if modified else ""
    return Dump(f"the snapshot of {date or 'an unstated date'}", [remote], date)


SERVICE = Service(setting="arxiv", servers=(_SERVER,), resolve=resolve)
