"""A service is a publisher of dumps. It resolves a source such as `pubmed:latest` to files on its servers."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from refcat.errors import RefcatError
from refcat.fetch.client import Client, public
from refcat.fetch.remote import Remote
from refcat.fetch.transfer import Received, download

BYTES_PER_SECOND = 20e6  # the assumed speed of a download, for estimates
_LINK = re.compile(r"""(?i)<a\s[^>]*?href=["']?([^"'\s>]+)[^>]*>[^<]*</a>((?:[^<\n]|</?td[^>]*>)*)""")
_SIGN_OF_AN_INDEX = re.compile(r"""(?i)index of |directory listing|parent directory|href=["']?\.\./?["'>]""")
_END_OF_THE_LIST = re.compile(r"(?i)</(?:pre|table|ul|html)>")


@dataclass(frozen=True)
class Servers:
    """The HTTP client and the base URLs of all services."""

    client: Client
    base_urls: dict[str, str]  # by their settings, such as `pubmed_url`
    contact: str = ""

    def url(self, server: str, path: str = "") -> str:
        return self.base_urls[server].rstrip("/") + path

    def remote(self, server: str, path: str, **known: Any) -> Remote:
        return Remote(public(self.url(server, path)), server, path, **known)

    def listing(self, server: str, path: str) -> dict[str, str]:
        """The names in a web server's index of a folder, each with the text beside it, such as its date and size."""
        links = _LINK.findall(self.client.text(self.url(server, path), _fault_of_index))
        return {unquote(link.rstrip("/").rpartition("/")[2]): re.sub("<[^>]*>", " ", beside) for link, beside in links}


def _fault_of_index(page: str) -> str:
    """An index page is sent without its length, and NCBI's has no `</html>`. So its list of links must be closed."""
    if not _SIGN_OF_AN_INDEX.search(page):
        return "the answer is not the index of a folder"
    last_link = max((link.end(1) for link in _LINK.finditer(page) if ":" not in link[1]), default=0)
    return "" if _END_OF_THE_LIST.search(page, last_link) else "the answer is cut off"


def check_latest(service: str, which: str, alternative: str = "") -> None:
    if which.lower() != "latest":
        raise RefcatError(f"{service}:{which}: write {service}:latest{alternative}")


@dataclass(frozen=True)
class Dump:
    name: str  # for the log, as in "pubmed:latest is the baseline of 2026"
    remotes: list[Remote]
    date: str = ""  # where the paths of its files do not give it


def _download(servers: Servers, remote: Remote, target: Path, received: Received) -> None:
    download(servers.client, servers.url(remote.service, remote.path), remote, target, received)


@dataclass(frozen=True, kw_only=True)
class Service:
    setting: str  # the input that its files are for
    servers: tuple[str, ...]  # the settings that hold its base URLs
    resolve: Callable[[Servers, str], Dump]  # takes what follows the colon
    download: Callable[[Servers, Remote, Path, Received], None] = _download
    bytes_per_second: float = BYTES_PER_SECOND
    is_replaced_in_place: bool = False  # if so, a long download could mix the files of two dumps
