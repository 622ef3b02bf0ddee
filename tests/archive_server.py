"""A loopback stand-in for archive.org, Open Library's dump links, the Wayback CDX API and a plain file server.

with ArchiveServer() as server:
    server.add_fatcat("2024-02-18", data)          # without data: only the README is uploaded
    server.add_openlibrary("2024-03-31", editions=b"...", works=b"...", authors=b"...")
    url = server.put("refs.jsonl", data)           # again, to replace it
    server.fail("release_export", cut(1000), status(503), ignore_range())   # one fault per request
    refcat("build", "--releases", "fatcat:latest", *server.options(), ...)
    assert server.downloads() == ["release_export_expanded.json.gz"]
"""

import contextlib
import gzip
import hashlib
import itertools
import json
import re
import threading
from dataclasses import dataclass, field, fields
from email.utils import formatdate
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, unquote, urlsplit

from refcat.settings import Settings

FATCAT_FILE = "release_export_expanded.json.gz"
SEARCH_PAGE = 2
EXCLUSION = "org.archive.wayback.exception.AdministrativeAccessControlException: Blocked Site Error\n"
_clock = itertools.count(1_700_000_000)


@dataclass
class File:
    data: bytes
    etag: bool = True
    dated: bool = True
    head: bool = True  # whether HEAD is allowed
    encoding: str = ""  # "gzip" encodes it though not asked to, and "label" only says so
    listed: dict = field(default_factory=dict)  # what the item's metadata claims instead of the truth
    time: int = field(default_factory=lambda: next(_clock))


@dataclass
class Request:
    method: str
    path: str
    query: dict
    headers: dict


@dataclass
class Reply:
    status: int = 200
    body: bytes = b""
    headers: dict = field(default_factory=dict)
    cut_at: int | None = None
    sized: bool = True


def status(code, retry_after=None, body=b"<html>Sorry</html>"):
    return lambda request, serve: Reply(code, body, {} if retry_after is None else {"Retry-After": str(retry_after)})


def dropped():
    """The connection is closed without an answer."""
    return lambda request, serve: None


def cut(after, sized=True):
    """The connection is closed after so many bytes of the body. Unless `sized`, no length was announced."""

    def fault(request, serve):
        reply = serve(request)
        reply.cut_at, reply.sized = after, sized
        return reply

    return fault


def ignore_range():
    def fault(request, serve):
        return serve(Request(request.method, request.path, request.query, {}))

    return fault


def corrupt():
    """The last byte is wrong, and so the checksum."""

    def fault(request, serve):
        reply = serve(request)
        reply.body = reply.body[:-1] + bytes([reply.body[-1] ^ 1])
        return reply

    return fault


class ArchiveServer:
    def __init__(self):
        self.items = {}  # name -> {file name -> File}
        self.files = {}  # served under /files/
        self.captures = {}  # URL -> CDX lines, or a Reply
        self.cdx_scan_limit = 150_000  # captures per request, counted before the filter
        self.requests = []
        self._faults = []
        self._nodes = itertools.count()
        self._http = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._http.stand_in = self
        self.port = self._http.server_port
        self.url = f"http://127.0.0.1:{self.port}"

    def __enter__(self):
        threading.Thread(target=self._http.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *error):
        self._http.shutdown()
        self._http.server_close()

    def settings(self):
        """With every base URL that there is, so that no run can reach a real service."""
        urls = {setting.name: self.url for setting in fields(Settings) if setting.name.endswith("_url")}
        return urls | {"retries": 2, "retry_wait": 0.001, "wayback_rate": 1e6}

    def options(self):
        """The settings that keep a build on this server, for the command line."""
        return [word for name, value in self.settings().items() for word in (f"--{name.replace('_', '-')}", str(value))]

    def add_fatcat(self, date, data=None, **file):
        item = f"fatcat_bulk_exports_{date}"
        self.items[item] = {"README.md": File(b"An export.")} | ({FATCAT_FILE: File(data, **file)} if data else {})
        return item

    def add_openlibrary(self, date, **kinds):
        self.items[f"ol_dump_{date}"] = {f"ol_dump_{kind}_{date}.txt.gz": File(data) for kind, data in kinds.items()}

    def put(self, name, data, **file):
        self.files[name] = File(data, **file)
        return f"{self.url}/files/{name}"

    def fail(self, path_part, *faults, always=False):
        """Each fault spoils one GET whose path holds `path_part`. Redirects and HEAD requests pass."""
        self._faults.append((path_part, itertools.cycle(faults) if always else iter(faults)))

    def heal(self):
        self._faults.clear()

    def transfers(self):
        """The requests for the bytes of files."""
        wanted = [request for request in self.requests if request.method == "GET"]
        return [request for request in wanted if request.path.startswith(("/node", "/files/"))]

    def downloads(self):
        return [request.path.rpartition("/")[2] for request in self.transfers()]

    def lookups(self):
        """The URLs that the CDX API was asked about."""
        return [request.query["url"] for request in self.requests if request.path == "/cdx/search/cdx"]

    def answer(self, request):
        self.requests.append(request)
        if request.method == "GET" and not request.path.startswith(("/download/", "/data/ol_")):
            for path_part, faults in self._faults:
                if path_part in request.path and (fault := next(faults, None)):
                    return fault(request, self._serve)
        return self._serve(request)

    def _serve(self, request):
        route, _, rest = request.path[1:].partition("/")
        item, _, name = rest.partition("/")
        if route == "services":
            return self._search(int(request.query.get("cursor", 0)))
        if route == "metadata":
            return json_reply(
                {"files": [_entry(*file) for file in self.items[item].items()]} if item in self.items else {}
            )
        if route == "download":
            return Reply(302, headers={"Location": f"/node{next(self._nodes)}/items/{rest}"})
        if route.startswith("node"):
            item, _, name = name.partition("/")
            return file_reply(self.items.get(item, {}).get(name), request)
        if route == "data" and (dumps := [item for item in self.items if item.startswith("ol_dump_")]):
            name = rest.replace("latest", max(dumps).removeprefix("ol_dump_"))
            return Reply(302, headers={"Location": f"{self.url}/download/{max(dumps)}/{name}"})
        if route == "cdx":
            return self._cdx(request.query)
        return file_reply(self.files.get(rest) if route == "files" else None, request)

    def _cdx(self, query):
        found = self.captures.get(query["url"], [])
        if isinstance(found, Reply):
            return found
        first = int(query.get("resumeKey", "key%2C+0").removeprefix("key%2C+"))
        end = first + self.cdx_scan_limit
        lines = [line for line in found[first:end] if re.fullmatch(query["filter"].partition(":")[2], line.split()[4])]
        if found[end:] and query.get("showResumeKey") == "true":
            lines += ["", f"key%2C+{end}"]
        return Reply(body="".join(f"{line}\n" for line in lines).encode())

    def _search(self, first):
        names = sorted([*self.items, "fatcat_sqldump_full_2999-01-01", "refcat_2999-01-01"])
        page = names[first : first + SEARCH_PAGE]
        more = {"cursor": str(first + SEARCH_PAGE)} if names[first + SEARCH_PAGE :] else {}
        return json_reply(
            {"items": [{"identifier": name} for name in page], "count": len(page), "total": len(names)} | more
        )


def json_reply(value):
    return Reply(body=json.dumps(value).encode(), headers={"Content-Type": "application/json"})


def _entry(name, file):
    sums = {algorithm: hashlib.new(algorithm, file.data).hexdigest() for algorithm in ("md5", "sha1")}
    entry = {"name": name, "size": str(len(file.data)), "mtime": str(file.time), **sums} | file.listed
    return {key: value for key, value in entry.items() if value is not None}


def file_reply(file, request):
    if file is None:
        return Reply(404, b"Not found")
    if request.method == "HEAD" and not file.head:
        return Reply(403)
    body = gzip.compress(file.data, mtime=0) if file.encoding == "gzip" else file.data
    headers = {"ETag": f'"{hashlib.md5(file.data).hexdigest()}"'} if file.etag else {}
    headers |= {"Last-Modified": formatdate(file.time, usegmt=True)} if file.dated else {}
    unchanged = request.headers.get("If-Range") in (None, *headers.values())
    headers |= {"Content-Encoding": "gzip"} if file.encoding else {}
    wanted = re.fullmatch(r"bytes=(\d+)-(\d*)", request.headers.get("Range", ""))
    if not wanted or not unchanged:
        return Reply(200, body, headers)
    first, last = int(wanted[1]), int(wanted[2] or len(body) - 1)
    if first >= len(body):
        return Reply(416, headers={"Content-Range": f"bytes */{len(body)}"})
    return Reply(206, body[first : last + 1], headers | {"Content-Range": f"bytes {first}-{last}/{len(body)}"})


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        url = urlsplit(self.path)
        request = Request(self.command, unquote(url.path), dict(parse_qsl(url.query)), dict(self.headers))
        if reply := self.server.stand_in.answer(request):
            with contextlib.suppress(ConnectionError):
                self._write(reply)

    do_HEAD = do_GET

    def _write(self, reply):
        self.send_response_only(reply.status)
        dated = {"Date": self.date_time_string()} | reply.headers
        for name, value in (dated | ({"Content-Length": len(reply.body)} if reply.sized else {})).items():
            self.send_header(name, value)
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(reply.body[: reply.cut_at])

    def log_message(self, *message):
        pass
