"""`refcat match --online`: asks Crossref for candidates for the entries that no local catalog links."""

import sys
from collections.abc import Collection, Iterable, Iterator, Sequence
from datetime import UTC, datetime

import polars as pl

from refcat.catalog.replies import records_of
from refcat.engine.fingerprint import fingerprint
from refcat.fetch.client import public
from refcat.fetch.crossref_api import CrossrefApi
from refcat.fetch.replies import Asker, open_store, slices, work_lines
from refcat.matching.clean import clean
from refcat.matching.questions import NOT_ASKED, askable_dois, searches
from refcat.query import releases
from refcat.query.catalog import catalog_of
from refcat.query.graph import Graph
from refcat.query.index import cache_dir, progress_log
from refcat.query.lists.entry import Entry
from refcat.query.lookups import CITED
from refcat.query.match import MATCH, batches, match_batch, references_of
from refcat.query.verdicts import DIFFERS, NOT_COVERED

col = pl.col

_IS_LINKED = CITED.is_not_null()
_UNANSWERED = "It was not checked, since Crossref did not answer. Run again."
_NO_HIT = "Crossref proposed no record that fits it. Many books, reports and older papers are not in Crossref."


class OnlineMatcher:
    """Crossref's replies are cached until the end of the month, so a list that is checked again costs no requests."""

    def __init__(self, api: CrossrefApi, graph: Graph | None) -> None:
        self.api, self.graph = api, graph
        self.month = f"{datetime.now(UTC):%Y-%m}"
        self.store = cache_dir() / f"crossref-{self.month}-{fingerprint(public(api.url))[:8]}.sqlite"
        self.unanswered = 0  # entries

    def match_entries(self, entries: Iterable[Entry], cited_in: int | None) -> Iterator[pl.DataFrame]:
        for old in self.store.parent.glob("crossref-????-??-????????.sqlite"):
            if old.name < f"crossref-{self.month}":
                old.unlink(missing_ok=True)
        with open_store(self.store) as store:
            asker, first = Asker(self.api, store, self.month, sys.maxsize, progress_log("Crossref")), 1
            for batch in batches(entries):
                local = pl.concat(self.graph.match_entries(batch, cited_in)) if self.graph else MATCH.to_frame()
                yield self._match(asker, batch, local, cited_in).with_columns(col("entry") + first - 1)
                first += len(batch)

    def _match(self, asker: Asker, entries: Sequence[Entry], local: pl.DataFrame, cited_in: int | None) -> pl.DataFrame:
        """The rows are numbered from 1, as `local` is."""
        references = references_of(entries)
        owners, _, mentions, _ = clean(references)
        dois = askable_dois(mentions).join(owners, on="piece").with_columns(entry=col("ref") + 1)
        texts = searches(references.with_row_index("ref")).with_columns(entry=col("ref") + 1)
        settled = local.filter(_IS_LINKED | (col("match_reason") == "ambiguous"))
        dois, texts = dois.filter(~_among(settled)), texts.filter(~_among(settled))

        def match(questions: Collection[str]) -> pl.DataFrame:
            if self.graph and not questions:
                return MATCH.to_frame()
            return match_batch(catalog_of(records_of(self._works(set(questions)))), entries, 1, cited_in)

        asker.ask_for_dois(self._open(dois["question"].unique(maintain_order=True)))
        online = match(dois["question"].to_list()) if dois.height else None
        if online is not None:  # if a DOI's work has another title, the entry may well be of another work
            texts = texts.filter(~_among(online.filter(_IS_LINKED, ~col("differences").list.contains("title"))))
        text_of = dict(texts.select("question", "text").rows())
        asker.search({question: text_of[question] for question in self._open(text_of)})
        asked = pl.concat([dois.select("entry", "question"), texts.select("entry", "question")])
        if online is None or texts.height:
            online = match(asked["question"].to_list())
        rows = _combined(local, online.filter(_among(asked))) if self.graph else online
        return self._with_notes(rows, asked)

    def _with_notes(self, rows: pl.DataFrame, asked: pl.DataFrame) -> pl.DataFrame:
        """An entry that Crossref did not answer for gets no verdict that could be read as a finding."""
        failed = _among(asked.filter(col("question").is_in(self._open(asked["question"])))) & ~_IS_LINKED
        self.unanswered += rows.filter(failed)["entry"].n_unique()
        unchecked = {
            **{name: pl.lit(None) for name in (*releases.DETAILS, "nearest_ident", "match_conflict", "warning")},
            "match_reason": pl.when(col("match_status") == "unmatched")
            .then(pl.lit(NOT_ASKED))
            .otherwise("match_reason"),
            "differences": pl.lit([], MATCH["differences"]),
            "verdict": pl.lit(NOT_COVERED),
            "note": pl.lit(_UNANSWERED),
        }
        had_no_hit = (
            _among(asked) & ~_IS_LINKED & (col("verdict") == NOT_COVERED) & (col("match_reason") != "ambiguous")
        )
        rows = rows.with_columns(note=pl.when(had_no_hit).then(pl.lit(_NO_HIT)).otherwise("note"))
        return rows.with_columns(
            pl.when(failed).then(new).otherwise(name).alias(name) for name, new in unchecked.items()
        )

    def _open(self, questions: Iterable[str]) -> list[str]:
        lists = (listed for some in slices(self.store) for (listed,) in some.read("answered"))
        answered = {question for listed in lists for question in listed.split("\n")}
        return [question for question in questions if question not in answered]

    def _works(self, questions: set[str]) -> Iterator[bytes]:
        """Only those that were sent for these questions, so that other lists' replies can't change the result."""
        for some in slices(self.store):
            for answered, found, works in some.read("answered", "found", "works"):
                if not questions.isdisjoint(asked := answered.split("\n")):
                    pairs = zip(found.split("\n"), work_lines(works), strict=False)
                    yield from (line for doi, line in pairs if doi in questions or doi not in asked)


def _among(rows: pl.DataFrame) -> pl.Expr:
    return col("entry").cast(pl.Int64).is_in(rows["entry"].cast(pl.Int64).implode())


def _combined(local: pl.DataFrame, online: pl.DataFrame) -> pl.DataFrame:
    """A link beats a near miss, which beats any other verdict. Among equals, the local catalog's row stays."""
    has_local_miss = _among(local.filter(col("verdict") == DIFFERS))
    better = online.filter(_IS_LINKED | ((col("verdict") == DIFFERS) & ~has_local_miss))
    return pl.concat([local.filter(~_among(better)), better]).sort("entry", maintain_order=True)
