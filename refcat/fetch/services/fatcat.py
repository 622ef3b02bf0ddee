"""`fatcat:latest` and `fatcat:ITEM`: fatcat's release exports on archive.org."""

import re

from refcat.errors import RefcatError
from refcat.fetch.client import NetworkError, public
from refcat.fetch.service import Dump, Servers, Service
from refcat.fetch.services import archive_org

_COLLECTION = "fatcat_snapshots_and_exports"
_FILE = "release_export_expanded.json.gz"
_EXPORT = re.compile(r"fatcat_bulk_exports_\d{4}-\d\d-\d\d")


def resolve(servers: Servers, item: str) -> Dump:
    if item.lower() == "latest":
        return _newest(servers)
    if not (metadata := archive_org.metadata(servers, item)):
        raise RefcatError(f"fatcat:{item}: {public(servers.url(archive_org.SERVER))} has no item of that name")
    if not (remote := archive_org.listed(servers, metadata, item, _FILE)):
        raise RefcatError(f"fatcat:{item}: the item has no {_FILE}; its data may not be uploaded yet")
    return Dump(item, [remote])


def _newest(servers: Servers) -> Dump:
    """An older export is taken only if the newer ones list their files, and the data is not among them."""
    exports = sorted(filter(_EXPORT.fullmatch, archive_org.items(servers, _COLLECTION)), reverse=True)
    for item in exports:
        try:
            metadata = archive_org.metadata(servers, item, exists=True)
        except NetworkError as error:
            raise type(error)(f"{error}. To take an older export, name it: fatcat:fatcat_bulk_exports_DATE") from None
        if remote := archive_org.listed(servers, metadata, item, _FILE):
            return Dump(item if item == exports[0] else f"{item}, since {exports[0]} has no data yet", [remote])
    raise RefcatError(
        f"fatcat:latest: {public(servers.url(archive_org.SERVER))} has no fatcat export whose data is uploaded"
    )


SERVICE = Service(setting="releases", servers=(archive_org.SERVER,), resolve=resolve)
