"""No test here leaves loopback: the resolver is a table, and every connection goes to the test's own server."""

import contextlib
import socket
import threading
from ipaddress import ip_address
from types import SimpleNamespace

import pytest

from refcat.web import guard
from refcat.web.live import check_urls
from tests.archive_server import Reply, status

PUBLIC = "93.184.216.34"
SITE = "http://site.example"


@pytest.fixture
def network(server, monkeypatch):
    """`names` gives the answers of DNS, of which the last stays. `dialled` lists the addresses that were asked for."""
    fake = SimpleNamespace(names={"site.example": [[PUBLIC]]}, dialled=[], port=server.port)

    def getaddrinfo(host, port, type):
        answers = fake.names.get(host)
        if not answers:  # parses an address in any spelling, and asks no server
            return socket.getaddrinfo(host, port, type=type, flags=socket.AI_NUMERICHOST)
        return [(0, type, 0, "", (address, port)) for address in (answers.pop(0) if answers[1:] else answers[0])]

    def create_connection(address, timeout):
        fake.dialled.append(address)
        return socket.create_connection(("127.0.0.1", fake.port), timeout)

    stubs = {"getaddrinfo": getaddrinfo, "create_connection": create_connection}
    monkeypatch.setattr(guard, "socket", SimpleNamespace(**vars(socket) | stubs))
    return fake


def outcomes(*urls):
    return dict(+check_urls(urls, lambda *progress: None))


def redirect(location):
    return lambda request, serve: Reply(302, headers={"Location": location})


@pytest.mark.parametrize(
    "address",
    [
        *("127.0.0.1", "0.0.0.0", "10.1.2.3", "172.16.0.1", "192.168.1.1", "169.254.1.1", "100.64.0.1", "192.0.0.8"),
        *("198.18.0.1", "224.0.0.1", "240.0.0.1", "255.255.255.255", "::", "::1", "fe80::1", "fc00::1", "fec0::1"),
        *("ff0e::1", "::ffff:10.0.0.1", "::10.0.0.1", "64:ff9b::10.0.0.1", "2002:a00:1::", "2001::1", "2001:db8::1"),
    ],
)
def test_addresses_that_are_not_public(address):
    assert not guard.is_public(ip_address(address))


@pytest.mark.parametrize("address", [PUBLIC, "2606:2800:220:1::1", f"64:ff9b::{PUBLIC}"])
def test_addresses_that_are(address):
    assert guard.is_public(ip_address(address))


def test_outcomes(server, network):
    server.put("here", b"a page")
    server.fail("moved", redirect("/files/here"))
    server.fail("busy", status(503))
    server.fail("loop", redirect("/loop"), always=True)
    urls = [f"{SITE}/{path}" for path in ("moved", "files/lost", "busy", "loop")]
    found = outcomes(*urls, "http://lapsed.example/", "ftp://site.example/", "http://site.example:x/")
    assert found == {"checked": 7, "alive": 1, "gone": 2, "unknown": 3, "refused": 1}
    assert set(network.dialled) == {(PUBLIC, 80)}
    assert {request.headers["Host"] for request in server.requests} == {"site.example"}


def test_being_offline_makes_nothing_gone(network):
    assert outcomes("http://one.example/", "http://two.example/") == {"checked": 2, "unknown": 2}


@pytest.mark.parametrize(
    "url",
    [
        *(
            "http://127.0.0.1/",
            "http://2130706433/",
            "http://0x7f.1/",
            "http://[::1]/",
            "http://site.example@127.0.0.1/",
        ),
        *("http://inside.example/", "http://mixed.example/", "http://site.example:25/", "file:///nothing"),
    ],
)
def test_what_is_not_the_public_web_is_refused_also_after_a_redirect(server, network, url):
    network.names |= {"inside.example": [["10.0.0.1"]], "mixed.example": [[PUBLIC, "127.0.0.1"]]}
    assert outcomes(url)["refused"]
    assert not network.dialled
    server.fail("away", redirect(url))
    assert outcomes(f"{SITE}/away")["refused"]
    assert network.dialled == [(PUBLIC, 80)]


def test_a_change_in_dns_leads_nowhere(server, network):
    network.names["site.example"] = [[PUBLIC], ["127.0.0.1"]]
    server.fail("first", redirect("/second"))
    assert outcomes(f"{SITE}/first")["refused"]
    assert network.dialled == [(PUBLIC, 80)]


def test_with_the_real_resolver_a_loopback_server_is_never_reached(server):
    assert outcomes(server.put("here", b"a page"))["refused"]
    assert not server.requests


def test_no_credentials_are_sent_and_a_url_cannot_add_a_header(server, network, monkeypatch, tmp_path):
    (tmp_path / "netrc").write_text("default login me password secret")
    monkeypatch.setenv("NETRC", str(tmp_path / "netrc"))
    monkeypatch.setenv("http_proxy", server.url)
    outcomes("http://me:secret@site.example/é HTTP/1.1\r\nCookie: a")
    [request] = server.requests
    assert set(request.headers) == {"Host", "User-Agent", "Accept-Encoding", "Connection"}
    assert network.dialled == [(PUBLIC, 80)]


def test_https_is_never_spoken_in_the_clear(server, network, monkeypatch):
    monkeypatch.setattr(guard, "MAX_SECONDS", 1)
    assert outcomes("https://site.example/")["unknown"]
    assert (network.dialled, server.requests) == ([(PUBLIC, 443)], [])


@pytest.mark.parametrize(
    ("start", "filler", "pause", "outcome"),
    [(b"\r\n", bytes(1 << 16), 0, "alive"), (b"X: ", b"x" * 4096, 0, "unknown"), (b"X: ", b"x", 0.02, "unknown")],
    ids=["body", "header", "dripping header"],
)
def test_an_endless_answer_ends(network, monkeypatch, start, filler, pause, outcome):
    monkeypatch.setattr(guard, "MAX_SECONDS", 0.3 if pause else 20)
    over = threading.Event()

    def serve():
        with listener.accept()[0] as connection, contextlib.suppress(OSError):
            connection.sendall(b"HTTP/1.1 200 OK\r\n" + start)
            while not over.wait(pause):
                connection.sendall(filler)

    with socket.create_server(("127.0.0.1", 0)) as listener:
        network.port = listener.getsockname()[1]
        threading.Thread(target=serve, daemon=True).start()
        assert outcomes(SITE)[outcome]
        over.set()
