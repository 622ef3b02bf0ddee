"""--crossref-budget: asks Crossref for the cited works that the catalog lacks.

What it lacks shows only after matching. So the stages up to VerifyCandidates first run without this month's replies,
under names that end in FirstPass, and then with them.
"""

from typing import Any

from refcat.engine.fingerprint import fingerprint
from refcat.fetch.client import Client
from refcat.fetch.crossref_api import CrossrefApi
from refcat.fetch.replies import Slice, slices
from refcat.matching.lacking import ask_crossref, mark_unasked

from .catalog import ReadCrossrefReplies
from .match import CleanReferences, FindCitingWorks, VerifyCandidates
from .runtime.base import RefcatTask
from .runtime.stage import Stage, declare
from .web import AskingStage, budget_month

_MATCHED: dict[str, type[Stage]] = {
    "references": CleanReferences,
    "citing": FindCitingWorks,
    "papers": VerifyCandidates,
}


class ReadEarlierCrossrefReplies(ReadCrossrefReplies):
    def requires(self) -> list[RefcatTask]:
        return []

    def replies(self) -> list[Slice]:
        return [some for some in super().replies() if some.month < budget_month(self)]


def _without_new_replies(task: Stage, needs: dict[str, type[Stage]]) -> dict[str, type[Stage]]:
    def replacement(stage: type[Stage]) -> type[Stage]:
        if stage is ReadCrossrefReplies:
            return ReadEarlierCrossrefReplies
        return _first_pass(stage) if task.sibling(ReadCrossrefReplies) in task.sibling(stage).ancestry else stage

    return {name: replacement(stage) for name, stage in needs.items()}


def _first_pass(stage: type[Stage]) -> type[Stage]:
    task = declare(f"{stage.__name__}FirstPass", stage, __name__, f"{stage.__name__} without this month's replies.")
    task.needed = lambda self: _without_new_replies(self, stage.needed(self))  # type: ignore[method-assign]
    return task


class AskCrossref(AskingStage):
    function = staticmethod(ask_crossref)
    uses = ("crossref_budget",)
    outcome = "{requests:,} requests to Crossref, of which {unanswered:,} failed"

    def wanted(self) -> bool:
        return bool(self.crossref_budget)

    def needed(self) -> dict[str, type[Stage]]:
        return _without_new_replies(self, _MATCHED)

    def context(self) -> dict[str, Any]:
        return {"store": self.sibling(ReadCrossrefReplies).store, "api": self.api()}

    def api(self) -> CrossrefApi:
        return CrossrefApi(Client(self.retries, self.retry_wait), self.crossref_url, self.contact)

    def check_inputs(self) -> None:
        self.api()

    def store_checksum(self) -> str:
        return fingerprint(slices(self.sibling(ReadCrossrefReplies).store))


class MarkUnasked(Stage):
    function = staticmethod(mark_unasked)
    needs = {**_MATCHED, "replies": ReadCrossrefReplies}
    outcome = "{dois:,} DOIs and {searches:,} searches are still to ask Crossref, for {references:,} references"

    def wanted(self) -> bool:
        return bool(self.crossref_budget)
