"""Requests an untrusted URL, and lets it reach only the public web.

This uses `http.client`, which ignores proxies, cookies and `.netrc`, on a socket that is connected here.
"""

import contextlib
import http.client
import socket
import ssl
import threading
import time
from collections.abc import Iterator
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network
from urllib.parse import SplitResult, quote, urljoin, urlsplit

from refcat.fetch.client import USER_AGENT

MAX_SECONDS = 20.0  # for a URL with all its redirects
MAX_REDIRECTS = 5
_PORTS = {"http": 80, "https": 443}
_FIRST_UNPRIVILEGED_PORT = 1024
_REDIRECTS = (301, 302, 303, 307, 308)

_GLOBAL_UNICAST = ip_network("2000::/3")
_NAT64 = ip_network("64:ff9b::/96")
# Protocol assignments and tunnels, which some versions of Python call global, and Azure's host service.
_SPECIAL = [ip_network(net) for net in ("192.0.0.0/24", "192.88.99.0/24", "168.63.129.16/32", "2001::/23", "2002::/16")]


class Forbidden(Exception):
    """The URL leads to an address, port or protocol that is not the public web."""


def is_public(address: IPv4Address | IPv6Address) -> bool:
    if address in _NAT64:
        return is_public(IPv4Address(address.packed[-4:]))
    if address.version == 6 and address not in _GLOBAL_UNICAST:
        return False
    return address.is_global and not address.is_multicast and not any(address in net for net in _SPECIAL)


def final_status(url: str) -> int:
    """The status at the end of the URL's redirects. No body is read, and `http.client` limits the headers' size."""
    deadline = time.monotonic() + MAX_SECONDS
    for _ in range(MAX_REDIRECTS + 1):
        status, location = _request(urlsplit(url), deadline)
        if status not in _REDIRECTS or not location:
            break
        url = urljoin(url, quote(location, safe="%/:?#[]@!$&'()*+,;=", encoding="latin-1"))
    return status


def _request(url: SplitResult, deadline: float) -> tuple[int, str | None]:
    if url.scheme not in _PORTS or not url.hostname:
        raise Forbidden("only http and https are followed")
    host, port = url.hostname.encode("idna").decode(), url.port or _PORTS[url.scheme]
    if port < _FIRST_UNPRIVILEGED_PORT and port not in _PORTS.values():
        raise Forbidden(f"port {port} belongs to another protocol")
    target = quote((url.path or "/") + (f"?{url.query}" if url.query else ""), safe="%/:?[]@!$&'()*+,;=")
    with _connect(host, port, deadline) as plain, _cut_at(deadline, plain):
        connection = http.client.HTTPConnection(host, port)
        connection.default_port = _PORTS[url.scheme]
        connection.sock = plain if url.scheme == "http" else _secure(plain, host)
        with contextlib.closing(connection):
            connection.request("GET", target, headers={"User-Agent": USER_AGENT, "Connection": "close"})
            with connection.getresponse() as response:
                _time_left(deadline)  # headers that were cut off look complete
                return response.status, response.getheader("Location")


def _connect(host: str, port: int, deadline: float) -> socket.socket:
    """Resolve the name once and connect to what was vetted, so that a second answer from DNS changes nothing."""
    found = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)
    addresses = [str(address[0]) for *_, address in found]
    if not all(is_public(ip_address(address)) for address in addresses):
        raise Forbidden(f"{host} is not a public address")
    for address in addresses[:-1]:
        with contextlib.suppress(OSError):
            return socket.create_connection((address, port), _time_left(deadline) / 2)
    return socket.create_connection((addresses[-1], port), _time_left(deadline))


def _secure(plain: socket.socket, host: str) -> ssl.SSLSocket:
    return ssl.create_default_context().wrap_socket(plain, server_hostname=host)


def _time_left(deadline: float) -> float:
    if (left := deadline - time.monotonic()) <= 0:
        raise TimeoutError
    return left


@contextlib.contextmanager
def _cut_at(deadline: float, connected: socket.socket) -> Iterator[None]:
    """Shut the socket at the deadline. Its own timeout restarts with every byte that a slow server sends."""

    def cut() -> None:
        with contextlib.suppress(OSError):
            handle.shutdown(socket.SHUT_RDWR)

    with connected.dup() as handle:  # TLS takes over the original
        timer = threading.Timer(_time_left(deadline), cut)
        timer.start()
        try:
            yield
        finally:
            timer.cancel()
            timer.join()
