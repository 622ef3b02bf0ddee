"""What a service is: a publisher of dumps, whose files a source such as `pubmed:latest` stands for."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from refcat.fetch.client import Client, public
from refcat.fetch.remote import Remote
from refcat.fetch.transfer import Received, download

_LINK = re.compile(r"""(?i)<a\s[^>]*?href=["']?([^"'\s>]+)[^>]*>[^<]*</a>((?:[^<\n]|</?td[^>]*>)*)""")


@dataclass(frozen=True)
class Servers:
    """How the services are reached."""

    client: Client
    base_urls: dict[str, str]  # by their settings, such as `pubmed_url`
    contact: str = ""

    def url(self, server: str, path: str = "") -> str:
        return self.base_urls[server].rstrip("/") + path

    def remote(self, server: str, path: str, **known: Any) -> Remote:
        return Remote(public(self.url(server, path)), server, path, **known)

    def listing(self, server: str, path: str) -> dict[str, str]:
        """The names in a web server's index of a folder, each with the text beside it, such as its date and size."""
        links = _LINK.findall(self.client.text(self.url(server, path), ending="</html>"))
        return {unquote(link.rstrip("/").rpartition("/")[2]): re.sub("<[^>]*>", " ", beside) for link, beside in links}


@dataclass(frozen=True)
class Dump:
    name: str  # for the log, as in "pubmed:latest is the baseline of 2026"
    remotes: list[Remote]


def _download(servers: Servers, remote: Remote, target: Path, received: Received) -> None:
    download(servers.client, servers.url(remote.service, remote.path), remote, target, received)


def expected_bytes(servers: Servers, remotes: Sequence[Remote]) -> int:
    return sum(remote.size or remote.rough_size for remote in remotes)


@dataclass(frozen=True, kw_only=True)
class Service:
    setting: str  # the input that its files are for
    servers: tuple[str, ...]  # the settings that hold its base URLs
    resolve: Callable[[Servers, str], Dump]  # takes what follows the colon
    download: Callable[[Servers, Remote, Path, Received], None] = _download
    measure: Callable[[Servers, Sequence[Remote]], int] = expected_bytes
    is_replaced_in_place: bool = False  # so a long download may end with the files of two dumps
