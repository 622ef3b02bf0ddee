"""Checks whether a sample of the archived pages is still on the live web."""

import http.client
import socket
from collections import Counter
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

import polars as pl

from refcat.engine.pool import Progress
from refcat.engine.runner import Runner
from refcat.engine.storage import Output, Part, Product, Table
from refcat.normalize.captures import ARCHIVED
from refcat.web.guard import Forbidden, final_status
from refcat.web.links import WEB_LINKS
from refcat.web.shortlist import shortlist

CONNECTIONS = 8
OUTCOMES = ("alive", "gone", "unknown", "refused")
_NO_SUCH_HOST, _NO_ANSWER = "no such host", "no answer"
_SAMPLE = Table("sample", pl.Schema({"target_url_surt": pl.String(), "target_url": pl.String()}))


def check_live_web(run: Runner, links: Product, live_sample: int, month: str) -> Product:
    """Counts `checked` and each of the OUTCOMES."""
    samples = run.map(_sample, [(part, live_sample) for part in links[WEB_LINKS]])[_SAMPLE]
    urls = [page["target_url"] for page in shortlist(run, samples, _lowest_hashes, live_sample)]
    return Product(counts=check_urls(urls, run.progress), notes={"month": month})


def check_urls(urls: Sequence[str], progress: Progress) -> Counter[str]:
    found: Counter[str] = Counter()
    threads = ThreadPoolExecutor(CONNECTIONS)
    try:
        for outcome in threads.map(_outcome, urls):
            found[outcome] += 1
            progress("checking", found.total(), len(urls))
    finally:
        threads.shutdown(cancel_futures=True)
    # A machine that is offline finds no host either, so that counts only if some server answered.
    online = found["alive"] + found["gone"] + found["unknown"]
    found["gone" if online else "unknown"] += found[_NO_SUCH_HOST]
    found["unknown"] += found[_NO_ANSWER]
    return Counter({"checked": len(urls)} | {outcome: found[outcome] for outcome in OUTCOMES})


def _outcome(url: str) -> str:
    try:
        status = final_status(url)
    except Forbidden:
        return "refused"
    except socket.gaierror as error:
        return _NO_SUCH_HOST if error.errno == socket.EAI_NONAME else _NO_ANSWER
    except (OSError, ValueError, http.client.HTTPException):
        return _NO_ANSWER
    return "alive" if 200 <= status < 300 else "gone" if status in (404, 410) else "unknown"


def _sample(out: Output, links: Part, size: int) -> None:
    archived = links.scan().filter(pl.col("target_archive_status") == ARCHIVED)
    out.write(_SAMPLE, _lowest_hashes(archived, size))


def _lowest_hashes(links: pl.LazyFrame, size: int) -> pl.DataFrame:
    """A uniform sample of the distinct pages, and much the same one every month."""
    pages = links.group_by("target_url_surt").agg(pl.col("target_url").min())
    return pages.sort(pl.col("target_url_surt").hash()).head(size).collect()
