"""A loopback stand-in for PubMed, Crossref's API, Wikimedia's dumps, OpenAlex and Kaggle, with their quirks.

It is an ArchiveServer too, whose faults and log of requests apply to all of them. After `use_recordings`, its index
pages and Crossref's replies are the recorded ones, with only the files and works in them exchanged.
"""

import base64
import gzip
import hashlib
import io
import itertools
import json
import re
import threading
import time
import zipfile
from collections import defaultdict
from datetime import UTC, datetime
from email.utils import format_datetime
from urllib.parse import urlencode

import numpy as np

from tests.archive_server import ArchiveServer, File, Reply, file_reply, json_reply

OPENALEX = "/data/jsonl/works"
KAGGLE = "/api/v1/datasets/download/Cornell-University/arxiv"
# NCBI's pages end without `</body>` or `</html>`, and Wikimedia's have no link by the name of Parent Directory.
NCBI_PAGE = (
    '<html><body><h1>Index of /pubmed</h1>\n<pre><a href="/pubmed/">Parent Directory</a>\n',
    '<hr></pre>\n<a href="https://example.org/policy.html">A policy</a>\n',
)
WIKIMEDIA_PAGE = '<html><body><h1>Index of /</h1><hr><pre><a href="../">../</a>\n', "</pre><hr></body></html>"


def recorded_exchanges(shared):
    with gzip.open(shared / "samples/services/crossref-api.jsonl.gz") as lines:
        return [json.loads(line) for line in lines]


def replayed(exchange):
    """A recorded reply of Crossref's, as a fault for `fail`."""
    transport = ("content-length", "content-encoding", "transfer-encoding", "connection")
    headers = {name: value for name, value in exchange["headers"].items() if name.lower() not in transport}
    return lambda request, serve: Reply(exchange["status"], exchange["body"].encode(), dict(headers))


def recorded_index(shared):
    return gzip.decompress((shared / "samples/services/ncbi-pubmed-baseline-index.html.gz").read_bytes())


class LivingServices(ArchiveServer):
    def __init__(self):
        super().__init__()
        self.tree = {}  # path -> File; a folder of it has an index page
        self.bare_indexes = False  # whether those lack dates and sizes
        self.works = {}  # Crossref's, by DOI
        self.now = datetime(2031, 1, 1, 2, 17, tzinfo=UTC)  # Crossref's clock
        self.rate = (100_000, "1s")
        self.page_size = 2  # it may give fewer rows than were asked for
        self.latency = 0  # of a page of works, in seconds
        self.crossref_times = []
        self.most_connections = 0
        self._connections = set()
        self._cursor_age = 0
        self._indexing, self._words = threading.Lock(), None
        self._ncbi_page = NCBI_PAGE
        self._crossref_reply = lambda *request: json_reply({"status": "ok", "message": {}})

    def use_recordings(self, shared):
        page = recorded_index(shared).decode()
        self._ncbi_page = page[: page.index('<a href="README')], page[page.rindex("<hr></pre>") :]
        self._crossref_reply = replayed(recorded_exchanges(shared)[5])

    def transfers(self):
        data = [each for each in self.requests if each.method == "GET" and each.path.endswith((".gz", ".bz2", ".csv"))]
        return super().transfers() + [each for each in data if each.path in self.tree]

    def remove(self, folder):
        self.tree = {path: file for path, file in self.tree.items() if not path.startswith(folder)}

    def add_pubmed(self, folder, year, number, xml, md5=True):
        name, data = f"pubmed{year}n{number:04}.xml.gz", gzip.compress(xml, mtime=0)
        self.tree[f"/pubmed/{folder}/README.txt"] = File(b"Terms.")
        self.tree[f"/pubmed/{folder}/{name}"] = File(data)
        self.tree.setdefault("/pubmed/updatefiles/README.txt", File(b"Terms."))
        if md5:
            self.tree[f"/pubmed/{folder}/{name}.md5"] = File(f"MD5({name})= {hashlib.md5(data).hexdigest()}\n".encode())

    def add_wikipedia(self, wiki, date, *parts, status="done"):
        """A classic dump. One of several parts is also there as a whole, and each file has an index beside it."""
        stem = f"{wiki}-{date}-pages-articles-multistream"
        files = {f"{stem}.xml.bz2": b"".join(parts), f"{stem}-index.txt.bz2": b"index"}
        for number, part in enumerate(parts if len(parts) > 1 else (), 1):
            files |= {
                f"{stem}{number}.xml-p{number}p9.bz2": part,
                f"{stem}-index{number}.txt-p{number}p9.bz2": b"index",
            }
        listed = {
            name: {"size": len(data), "sha1": hashlib.sha1(data).hexdigest(), "url": f"/{wiki}/{date}/{name}"}
            for name, data in files.items()
        }
        job = {"articlesmultistreamdump": {"status": status, "files": listed}}
        files["dumpstatus.json"] = json.dumps({"jobs": job, "version": "0.8"}).encode()
        self.tree |= {f"/{wiki}/{date}/{name}": File(data) for name, data in files.items()}
        self.tree[f"/{wiki}/latest/README"] = File(b"Links.")

    def add_wikipedia_export(self, wiki, date, *parts, complete=True):
        files = {f"{wiki}-{date}-p{number}p9.xml.bz2": part for number, part in enumerate(parts, 1)}
        sums = "".join(f"{hashlib.sha256(data).hexdigest()}  {name}\n" for name, data in files.items())
        files |= {"SHA256SUMS": sums.encode()} if complete else {}
        folder = f"/other/mediawiki_content_current/{wiki}/{date}/xml/bzip2"
        self.tree |= {f"{folder}/{name}": File(data) for name, data in files.items()}

    def set_openalex(self, date, partitions, deleted=(), key="files", deleted_as="deleted_ids.csv.gz", merged=()):
        """Replaces the snapshot in place. `partitions` has the works of each day."""
        self.remove(OPENALEX)
        entries = []
        for day, works in partitions.items():
            path = f"{OPENALEX}/updated_date={day}/part_0000.gz"
            self.tree[path] = File(gzip.compress("".join(json.dumps(work) + "\n" for work in works).encode(), mtime=0))
            meta = {"content_length": len(self.tree[path].data), "record_count": len(works)}
            entries.append({"url": f"s3://openalex{path}", "meta": meta})
        if deleted:
            table = "".join(f"{work},{day}\n" for work, day in [("work_id", "deleted_date"), *deleted]).encode()
            self.tree[f"{OPENALEX}/{deleted_as}"] = File(gzip.compress(table) if deleted_as.endswith("gz") else table)
        if merged:
            table = "".join(",".join(row) + "\n" for row in [("id", "merge_into_id", "merge_date"), *merged])
            self.tree[f"{OPENALEX}/merged_ids.csv.gz"] = File(gzip.compress(table.encode()))
        self.tree[f"{OPENALEX}/manifest.json"] = File(json.dumps({"date": date, key: entries}).encode())

    def set_arxiv(self, *papers, **file):
        with zipfile.ZipFile(data := io.BytesIO(), "w") as archive:
            archive.writestr("arxiv-metadata-oai-snapshot.json", "".join(json.dumps(paper) + "\n" for paper in papers))
        self.put("archive.zip", data.getvalue(), head=False, **file)

    def index(self, when, *works):
        """Crossref indexes these works, for the first time or again."""
        stamp = int(datetime.fromisoformat(when).replace(tzinfo=UTC).timestamp() * 1000)
        self._words = None
        self.works |= {
            work["DOI"].lower(): work | {"indexed": {"date-time": f"{when}Z", "timestamp": stamp}} for work in works
        }

    def expire_cursors(self):
        self._cursor_age += 1

    def _serve(self, request):
        if request.path == "/works":
            return self._works(request.query)
        if request.path == KAGGLE and request.method == "GET":  # which redirects to a signed URL
            return Reply(302, headers={"Location": f"/files/archive.zip?signature={next(self._nodes)}"})
        if request.path in self.tree:
            return file_reply(self.tree[request.path], request)
        if request.path.startswith(OPENALEX):
            return Reply(403, b"<Error><Code>AccessDenied</Code></Error>")
        if request.path.endswith("/") and any(path.startswith(request.path) for path in self.tree):
            return self._index_page(request.path)
        return super()._serve(request)

    def _index_page(self, folder):
        lines = {}
        for path, file in sorted(self.tree.items()):
            if path.startswith(folder):
                name = "".join(path.removeprefix(folder).partition("/")[:2])
                changed = datetime.fromtimestamp(file.time * 60, UTC)  # a minute apart, for a file that is replaced
                beside = "" if self.bare_indexes else f"   {changed:%Y-%m-%d %H:%M}  {len(file.data) / 1024:.1f}K  "
                lines[name] = f'<a href="{name}">{name[:20]}</a>{beside}\n'
        top, bottom = self._ncbi_page if folder.startswith("/pubmed") else WIKIMEDIA_PAGE
        return Reply(body="".join([top, *lines.values(), bottom]).encode(), sized=False)

    def _works(self, query):
        self.crossref_times.append(time.monotonic())
        self._connections.add(threading.current_thread())
        self.most_connections = max(self.most_connections, len(self._connections))
        time.sleep(self.latency if "cursor" in query else 0)
        self._connections.remove(threading.current_thread())
        age, after = self._cursor_age, ""
        if query.get("cursor", "*") != "*":
            age, after = json.loads(base64.b64decode(query["cursor"].removeprefix("+/&")))
        if age != self._cursor_age:
            return Reply(404, b'{"status":"failed","message":[{"type":"cursor-invalid"}]}')
        if int(query["rows"]) > 1000:
            return _invalid("rows must be at most 1000")
        if len(urlencode(query)) > 8000:
            return Reply(414)
        try:
            found = (
                self._ranked(query["query.bibliographic"]) if "filter" not in query else self._filtered(query["filter"])
            )
        except KeyError as name:
            return _invalid(f"Filter {name} specified but there is no such filter for this route.")
        except ValueError as error:
            return _invalid(str(error))
        page = [doi for doi in found if doi > after][: min(int(query["rows"]), self.page_size)]
        message = {"total-results": len(found), "items": [self.works[doi] for doi in page]}
        if "cursor" in query and page:  # with characters that need escaping
            message["next-cursor"] = "+/&" + base64.b64encode(json.dumps([age, page[-1]]).encode()).decode()
        reply = self._crossref_reply(None, None)
        body = json.loads(reply.body)
        reply.body = json.dumps(body | {"message": body["message"] | message}).encode()
        reply.headers |= {"x-rate-limit-limit": self.rate[0], "x-rate-limit-interval": self.rate[1]}
        reply.headers |= {"x-concurrency-limit": 3 if "mailto" in query else 1}
        reply.headers |= {"Date": format_datetime(self.now, usegmt=True)}
        return reply

    def _filtered(self, text):
        """Filters of one name are ORed, and others ANDed. The order has nothing to do with the index time."""
        filters = defaultdict(list)
        for name, _, value in (term.partition(":") for term in text.split(",")):
            filters[name].append(value)
        dois = filters.pop("doi", None)
        if malformed := [doi for doi in dois or () if "!" in doi]:
            raise ValueError(f"DOI specified as {malformed[0]} but must be of the form: 10.prefix/suffix")
        found = [self.works[doi] for doi in dois if doi in self.works] if dois else list(self.works.values())
        for name, values in filters.items():
            passes = _FILTERS[name]
            found = [work for work in found if any(passes(work, value) for value in values)]
        return sorted(work["DOI"].lower() for work in found)

    def _ranked(self, text):
        """By the number of words in common, and then by DOI."""
        with self._indexing:
            if self._words is None:
                having = defaultdict(list)
                for number, doi in enumerate(dois := sorted(self.works)):
                    for word in _words(_described(self.works[doi])):
                        having[word].append(number)
                self._words = dois, {word: np.array(numbers) for word, numbers in having.items()}
            dois, having = self._words
        hits = [having[word] for word in _words(text) if word in having]
        shared = np.bincount(np.concatenate(hits), minlength=1).astype(np.int16) if hits else np.zeros(0, np.int16)
        return [dois[number] for number in np.argsort(-shared, kind="stable")[:100] if shared[number]]


def _words(text):
    return set(re.findall(r"\w+", text.lower()))


def _described(work):
    names = [person.get(part, "") for person in work.get("author", ()) for part in ("given", "family")]
    titles = (work.get(name) or () for name in ("title", "subtitle", "container-title", "short-container-title"))
    place = [work.get(name, "") for name in ("volume", "issue", "page")]
    year = work.get("issued", {}).get("date-parts", [[]])[0][:1]
    return " ".join(map(str, [*names, *itertools.chain(*titles), *place, *year]))


_FILTERS = {
    "from-index-date": lambda work, since: work["indexed"]["date-time"] >= since,
    "until-index-date": lambda work, until: work["indexed"]["date-time"][: len(until)] <= until,
    "issn": lambda work, issn: issn in work.get("ISSN", ()),
}


def _invalid(message):
    return Reply(400, json.dumps({"status": "failed", "message": [{"message": message}]}).encode())
