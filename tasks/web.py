"""Web pages: the captures in CDX files and at the Wayback Machine, the links to them, and the live web."""

import abc
from pathlib import Path
from typing import Any

from refcat.engine.storage import Product
from refcat.errors import RefcatError
from refcat.fetch.client import Client
from refcat.web.answers import STORE, read_answers
from refcat.web.captures import index_captures
from refcat.web.links import link_pages
from refcat.web.live import check_live_web
from refcat.web.wayback import ask_wayback, count_uncovered, stored

from .match import FindPages
from .read import READERS
from .runtime.base import RefcatTask
from .runtime.stage import Stage


class IndexCaptures(Stage):
    function = staticmethod(index_captures)
    needs = {"files": READERS["cdx"]}
    outcome = "{pages:,} distinct pages have a capture in the CDX files"

    def wanted(self) -> bool:
        return bool(self.upstream)


class CountUncoveredPages(Stage):
    function = staticmethod(count_uncovered)
    needs = {"pages": FindPages, "captures": IndexCaptures}
    outcome = "{citations:,} citations of pages that the CDX files lack"


class AskingStage(Stage):
    """Spends a monthly budget of requests. Its result is a store of answers, which another stage takes as an input."""

    @abc.abstractmethod
    def store_checksum(self) -> str:
        """Its function notes the same as `store`."""

    def arguments(self) -> dict[str, Any]:
        return {"month": budget_month(self)}

    def mark_done(self, product: Product) -> None:
        product.notes["started"] = self.started
        super().mark_done(product)

    def is_done(self) -> bool:
        """What an outage left is tried again, but not in the same run."""
        if not super().is_done():
            return False
        product = self.product()
        settled = not product.counts["unanswered"] or product.notes["started"] == self.started
        return settled and product.notes["store"] == self.store_checksum()


class AskWayback(AskingStage):
    function = staticmethod(ask_wayback)
    needs = {"cited": CountUncoveredPages}
    uses = ("wayback_budget",)
    outcome = "{answered:,} pages looked up, {unanswered:,} left for the next run"

    def context(self) -> dict[str, Any]:
        return {
            "store": _store(self),
            "wayback_url": self.wayback_url,
            "wayback_rate": self.wayback_rate,
            "client": Client(self.retries, self.retry_wait),
        }

    def store_checksum(self) -> str:
        return "".join(file.sha256 for file in stored(_store(self)))


class ReadWaybackAnswers(Stage):
    """Known by the store's content, so a run that learns nothing new changes nothing downstream."""

    function = staticmethod(read_answers)
    outcome = "{answers:,} pages that the Wayback Machine was asked about"

    def wanted(self) -> bool:
        return bool(self.wayback_budget) or _store(self).exists()

    def requires(self) -> list[RefcatTask]:
        return [self.sibling(AskWayback)] if self.wayback_budget else []

    def arguments(self) -> dict[str, Any]:
        if not all(asker.is_done() for asker in self.requires()):
            raise RefcatError("the Wayback Machine has not been asked yet")
        return {"files": stored(_store(self))}


class LinkWebPages(Stage):
    function = staticmethod(link_pages)
    needs = {"pages": FindPages, "captures": IndexCaptures, "answers": ReadWaybackAnswers}
    outcome = "{links:,} links to web pages, {archived:,} of them archived"


class CheckLiveWeb(Stage):
    function = staticmethod(check_live_web)
    needs = {"links": LinkWebPages}
    uses = ("live_sample",)
    outcome = "{checked:,} archived pages requested: {alive:,} alive, {gone:,} gone"

    def wanted(self) -> bool:
        return bool(self.live_sample)

    def arguments(self) -> dict[str, Any]:
        return {"month": budget_month(self)}


def budget_month(task: RefcatTask) -> str:
    """The month of a Monthly run, or else the one in which the run began."""
    return task.month or task.started[:7]


def _store(task: RefcatTask) -> Path:
    return Path(task.data_dir).expanduser().resolve() / STORE
