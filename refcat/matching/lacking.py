"""Spends the month's budget of Crossref requests on the most cited works that the catalog lacks.

Crossref only proposes: its replies become records, and the references are then matched as they always are.
"""

from collections import Counter
from pathlib import Path

import polars as pl

from refcat.catalog.replies import ASKED, read_asked
from refcat.engine.chunks import Chunk, as_chunks, by_chunk
from refcat.engine.fingerprint import fingerprint
from refcat.engine.keys import BY_HASH
from refcat.engine.lookup import Lookup, look_up, request_table, write_request
from refcat.engine.runner import Runner
from refcat.engine.shuffle import partition
from refcat.engine.storage import Output, Part, Partition, Product, Table
from refcat.fetch.crossref_api import CrossrefApi
from refcat.fetch.replies import DOIS_PER_REQUEST, Asker, open_store, requests_in, slices
from refcat.matching.citing import REPLACED
from refcat.matching.clean import GIVEN, GIVEN_LISTS, MENTIONS, OWNERS, is_among, with_refs
from refcat.matching.questions import ASKABLE_DOI, NOT_ASKED, SEARCHED_FIELDS, askable_dois, searches
from refcat.matching.verifying import DECISIONS, decisions_of
from refcat.schema import FLAG, KEY, TEXT, conform
from refcat.web.shortlist import a_year_before, shortlist

col = pl.col

_NOT_FOUND = "identifiernotfound"
_ASKABLE = {"question": TEXT, "text": TEXT}  # a DOI has no text
# The searches of one `group` seem to be spellings of one work.
_QUESTIONS = Table("questions", pl.Schema({"ref": pl.UInt32(), "key": KEY, "group": KEY, **_ASKABLE}))
_REQUEST = request_table("question-request")
_DUE = Table.transient("due", pl.Schema({"key": KEY, **_ASKABLE, "cited": pl.UInt32(), "again": FLAG}), key=BY_HASH)
_TOP = Table.transient("top", pl.Schema({**_ASKABLE, "cited": pl.UInt32(), "again": FLAG, "spelling": pl.UInt32()}))
_OPEN = Table.transient("open", pl.Schema({"key": KEY, "is_doi": FLAG}), key=BY_HASH)

_IS_DOI = col("text").is_null()
_IS_OPEN = col("answered_in").is_null()


def ask_crossref(
    run: Runner,
    references: Product,
    citing: Product,
    papers: Product,
    month: str,
    crossref_budget: int,
    store: Path,
    api: CrossrefApi,
) -> Product:
    """Add replies to the store. `unanswered` counts the failures that the next run should try again."""
    questions = _questions(run, references, citing, papers)

    def most_wanted(dois: bool, count: int) -> list[dict]:
        if not count or asker.is_down:
            return []
        asked = read_asked(run, slices(store))[ASKED]
        calls = [(part, month, dois) for part in questions[_QUESTIONS]]
        due = look_up(run, _find_due, asked, questions[_REQUEST], calls)[_DUE]
        return shortlist(run, run.map(_rank, [(some, count) for some in partition(run, due)])[_TOP], _first, count)

    with open_store(store) as connection:
        asker = Asker(api, connection, month, crossref_budget - requests_in(connection, month), run.progress)
        asker.ask_for_dois([row["question"] for row in most_wanted(True, asker.budget * DOIS_PER_REQUEST)])
        asker.search({row["question"]: row["text"] for row in most_wanted(False, asker.budget)})
        asker.ask_for_dois(_outdated_dois(run, store, month, asker.budget * DOIS_PER_REQUEST))
    counts = Counter(requests=asker.requests, unanswered=asker.failures)
    return Product(questions.parts, counts, {"store": fingerprint(slices(store))})


def mark_unasked(run: Runner, references: Product, citing: Product, papers: Product, replies: Product) -> Product:
    """DECISIONS, in which a reference is not said to lack a record while Crossref is still to be asked about it."""
    questions = _questions(run, references, citing, papers)
    chunks = by_chunk(questions[_REQUEST], questions[_QUESTIONS], references[OWNERS], decisions_of(papers))
    marked = look_up(run, _mark, replies[ASKED], [chunk[0] for chunk in chunks], [chunk[1:] for chunk in chunks])
    counted = run.map(_count_open, [(some,) for some in partition(run, marked[_OPEN])])
    counts = marked.counts + counted.counts + Counter(requests=replies.counts["requests"])
    return Product(questions.parts | marked.parts, counts)


def _questions(run: Runner, references: Product, citing: Product, papers: Product) -> Product:
    given = as_chunks(references[GIVEN])
    chunks = by_chunk(
        *(references[table] for table in (OWNERS, MENTIONS, GIVEN_LISTS)), citing[REPLACED], decisions_of(papers)
    )
    return run.map(_list_questions, [(given[parts[0].chunk], *parts) for parts in chunks])


def _list_questions(
    out: Output, given: Chunk, owners: Part, mentions: Part, lists: Part, replaced: Part, decided: Chunk
) -> None:
    owned, decisions = owners.read(), decided.read("piece", "ident", "reason", "conflict")
    unknown = decisions.filter((col("reason") == _NOT_FOUND) | col("conflict").str.contains(_NOT_FOUND, literal=True))
    dois = askable_dois(mentions.read().filter(is_among(unknown))).join(owned, on="piece")
    linked = owned.filter(is_among(decisions.drop_nulls("ident")))["ref"]
    references = given.read(*SEARCHED_FIELDS).with_row_index("ref").filter(~col("ref").is_in(linked.implode()))
    place = pl.concat_str("year", "volume", col("pages").str.extract("[0-9]+", 0), separator=" ")
    work = pl.coalesce(place, col("title").str.to_lowercase().str.replace_all(r"\W", ""))
    groups = references.select("ref", group=pl.when(work.is_not_null()).then(work.hash()))
    texts = searches(references).join(groups, on="ref", maintain_order="left")
    questions = pl.concat([dois.drop("piece"), texts], how="diagonal").with_columns(key=col("question").hash())
    superseded = with_refs(lists.read("first", "length", "entry").join(replaced.read(), on="entry", how="semi"))
    questions = questions.filter(~col("ref").is_in(superseded["ref"].implode()))
    out.write(_QUESTIONS, questions.with_columns(col("group").fill_null(col("key"))))
    write_request(out, _REQUEST, questions["key"])


def _with_outcomes(questions: Part, asked: Lookup) -> pl.DataFrame:
    """With the last month in which each was answered or refused. A work that its DOI has brought needs no search."""
    is_refused = col("outcome") == "refused"
    outcomes = (
        asked.read("key", "month", "outcome")
        .group_by("key")
        .agg(
            answered_in=col("month").filter(~is_refused).max(),
            refused_in=col("month").filter(is_refused).max(),
            is_found=(col("outcome") == "found").any(),
        )
    )
    rows = questions.read().join(outcomes, on="key", how="left")
    return rows.filter(_IS_DOI | ~col("is_found").any().over("ref"))


def _find_due(out: Output, asked: Lookup, questions: Part, month: str, dois: bool) -> None:
    rows = _with_outcomes(questions, asked)
    is_due = (_IS_OPEN | (col("answered_in") <= a_year_before(month))) & col("refused_in").ne_missing(month)
    if not dois:  # a search waits until the reference's DOIs have been asked for
        rows = rows.filter(~(_IS_DOI & _IS_OPEN & is_due).any().over("ref"))
    again = pl.any_horizontal(col("answered_in", "refused_in").is_not_null())
    due = rows.filter(is_due, _IS_DOI if dois else ~_IS_DOI).group_by("question", key="group")
    out.write(_DUE, due.agg(col("text").min(), cited=col("ref").n_unique(), again=again.first()))


def _rank(out: Output, due: Partition, count: int) -> None:
    """A work's commonest spelling counts for all its citations. The others wait, since its reply may serve them too."""
    questions = due.scan(_DUE.schema).group_by("key", "question")
    spellings = questions.agg(col("text").min(), col("cited").sum(), col("again").first())
    ranked = spellings.sort("cited", "question", descending=[True, False]).with_columns(
        col("cited").sum().over("key"), spelling=pl.int_range(pl.len(), dtype=pl.UInt32).over("key")
    )
    out.write(_TOP, _first(ranked, count))


def _first(questions: pl.LazyFrame, count: int) -> pl.DataFrame:
    ordered = questions.sort("again", "spelling", "cited", "question", descending=[False, False, True, False])
    return ordered.filter(col("question").is_first_distinct()).select(_TOP.schema.names()).head(count).collect()


def _outdated_dois(run: Runner, store: Path, month: str, count: int) -> list[str]:
    """The works that were fetched a year ago or more. They may have been corrected or retracted since."""
    if not count or not any(some.month <= a_year_before(month) for some in slices(store)):
        return []
    calls = [(some, a_year_before(month), count) for some in partition(run, read_asked(run, slices(store))[ASKED])]
    return [row["question"] for row in shortlist(run, run.map(_find_outdated, calls)[_TOP], _first, count)]


def _find_outdated(out: Output, asked: Partition, a_year_ago: str, count: int) -> None:
    is_outdated = (col("outcome") == "found").any() & (col("month").max() <= a_year_ago)
    dois = asked.scan(ASKED.schema).group_by("question").agg(is_outdated=is_outdated).filter("is_outdated").collect()
    dois = dois.filter(col("question").str.contains(ASKABLE_DOI))
    out.write(_TOP, _first(conform(dois, _TOP.schema).lazy(), count))


def _mark(out: Output, asked: Lookup, questions: Part, owners: Part, decided: Chunk) -> None:
    still_open = _with_outcomes(questions, asked).filter(_IS_OPEN)
    out.write(_OPEN, still_open.select("key", is_doi=_IS_DOI).unique())
    out.counts["references"] = still_open["ref"].n_unique()
    decisions = decided.read()
    # Row n of OWNERS has the piece that is the whole of reference n, whose reason is the reference's.
    pieces = owners.read("piece")[still_open["ref"].unique()].unique()
    decisions = decisions.with_columns(
        pl.when(is_among(pieces), col("reason") == _NOT_FOUND)
        .then(pl.lit(NOT_ASKED))
        .otherwise("reason")
        .alias("reason")
    )
    undecided = pieces.filter(~is_among(decisions)).sort("piece").with_columns(reason=pl.lit(NOT_ASKED))
    out.write(DECISIONS, pl.concat([decisions, conform(undecided, DECISIONS.schema)]))


def _count_open(out: Output, some: Partition) -> None:
    is_doi = some.scan(_OPEN.schema).unique("key").collect()["is_doi"]
    out.counts.update(dois=int(is_doi.sum()), searches=int((~is_doi).sum()))
