"""`refcat evaluate`: precision and recall, against a truth file or against hidden DOIs.

A case is a citing work or a reference. It has a `group`, and the `targets` that would be right.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

import polars as pl

from refcat.catalog.naming import typed_idents
from refcat.engine.chunks import by_chunk
from refcat.errors import RefcatError
from refcat.formats.small_tables import read_table
from refcat.matching.accuracy import PIECE_TEXT, draw, hide_and_match, lowest_lots
from refcat.matching.citing import UNUSED
from refcat.matching.clean import MENTIONS, PIECES
from refcat.query import releases
from refcat.query.built import Built
from refcat.query.evidence import with_punctuation
from refcat.query.graph import Graph
from refcat.query.reader import SnapshotReader
from refcat.query.terminal import printable, table_lines
from refcat.schema import TEXTS
from refcat.snapshot.columns import EDGE, EDGE_SOURCE
from refcat.snapshot.index_rows import LIST_PART
from refcat.snapshot.layout import EDGES, LISTS, WORKS

col = pl.col

_UNJUDGED = {"garbled": "the DOI is garbled", "nodoi": "the catalog lacks the DOI and the linked work has none"}


@dataclass(frozen=True)
class Scored:
    cases: pl.DataFrame  # case, group, targets
    links: pl.DataFrame  # case, ident, reason, right
    references: dict[str, str] = field(default_factory=dict)  # the text of each case, if known
    unjudged: dict[str, int] = field(default_factory=dict)  # how many links could not be judged, by cause


def read_truth(path: Path) -> pl.DataFrame:
    """Each row names a citing work that has one reference, and the releases that are correct targets for it."""
    path = path / "truth.tsv" if path.is_dir() else path
    rows = read_table(str(path), ("source", "targets"))
    seen: set[str] = set()
    for line, row in rows:
        source = row.get("source", "").lower()
        if not source or source in seen:
            raise RefcatError(f"{path}: line {line}: {'the source is listed twice' if source else 'no source'}")
        seen.add(source)
    if not rows:
        raise RefcatError(f"{path}: there are no rows below the header")
    listed = [(row["source"], row.get("group") or "-", row.get("targets", "").split()) for _, row in rows]
    return pl.DataFrame(listed, {"case": pl.String, "group": pl.String, "targets": TEXTS}, orient="row")


def against_truth(reader: SnapshotReader, truth: pl.DataFrame) -> Scored:
    """A link is right if it is to any release of a target's work."""
    cases = truth.with_columns(case=_resolved(reader, truth["case"])["ident"])
    if repeats := truth.filter(cases["case"].is_duplicated())["case"].head(5).to_list():
        raise RefcatError(f"the truth file lists one source twice, under different names: see {repeats}")
    named = cases.select("case", "targets").explode("targets").drop_nulls()
    targets = named.hstack(_resolved(reader, named["targets"])).group_by("case").agg(targets="ident", works="work")
    cases = cases.drop("targets").join(targets, on="case", how="left").with_columns(col("targets").fill_null([]))
    edges = reader.rows(EDGES, EDGE, EDGE_SOURCE, cases["case"]).drop_nulls("target_release_ident")
    links = edges.select(
        case=EDGE_SOURCE, ident="target_release_ident", work="target_work_ident", reason="match_reason"
    )
    acceptable = col("works").list.contains(col("work")).fill_null(False)
    # A reference should have one link, so a second link is wrong even if its target is acceptable.
    right = acceptable & (acceptable.cum_sum().over("case") == 1)
    judged = links.join(cases, on="case").sort("case", "ident").select("case", "ident", "reason", right=right)
    return Scored(cases.drop("works"), judged)


def has_references(reader: SnapshotReader, sources: pl.Series) -> bool:
    if not reader.parts(LISTS):  # format 1 can't tell
        return True
    return reader.rows(LISTS, LIST_PART, col("source"), sources).height > 0


def _resolved(reader: SnapshotReader, names: pl.Series) -> pl.DataFrame:
    """For each name, its `ident`; and its `work`, if the snapshot has it."""
    asked = typed_idents(names).select(asked=pl.coalesce("article", "book", "value"))
    known = releases.named(reader, asked["asked"]).sort(col("ident") != col("asked"), maintain_order=True)
    found = asked.join(known.unique("asked", keep="first"), on="asked", how="left", maintain_order="left")
    return found.select(pl.coalesce("ident", "asked"), "work")


def against_hidden_dois(graph: Graph, size: int) -> Scored:
    built = graph.built()
    references, citing = built.stage("CleanReferences", PIECES, MENTIONS), built.stage("FindCitingWorks", UNUSED)
    if not (references and citing):
        raise RefcatError(
            f"hiding DOIs takes the references in work/, and those of {graph.snapshot.name} are not here or are from "
            "another version of refcat: give --truth or --against, or build again"
        )
    chunks = by_chunk(references[PIECES], references[MENTIONS], citing[UNUSED])
    if not chunks or (sample := lowest_lots((draw(*chunk, size=size) for chunk in chunks), size)).is_empty():
        raise RefcatError("no reference has both a DOI and other fields, so there is no DOI to hide: give --truth")
    works = graph.snapshot.parts(WORKS)
    matched = graph.with_catalog(lambda catalog: hide_and_match(sample, catalog.papers, works)).with_columns(
        case=pl.format("#{} {}", "piece", col("readings").list.first())
    )
    unjudged = dict(matched["unjudged"].drop_nulls().value_counts().sort("unjudged").iter_rows())
    matched = matched.filter(col("unjudged").is_null())
    form = (
        pl.when(col("title").is_not_null()).then(pl.lit("title")).when(col("raw").is_not_null()).then(pl.lit("string"))
    )
    return Scored(
        matched.select("case", group=form.fill_null("no-title"), targets=col("idents").fill_null([])),
        matched.drop_nulls("ident").select("case", "ident", "reason", "right"),
        {case: with_punctuation(words) for case, words in matched.select("case", PIECE_TEXT).iter_rows()},
        unjudged,
    )


def hidden_doi_lines(scored: Scored) -> Iterator[str]:
    yield f"{scored.cases.height:,} references with their DOI hidden. They tend to be cleaner than the rest."
    yield "A link is right if it is to any release of that DOI's work."
    for cause, count in scored.unjudged.items():
        yield f"{count:,} more can't be judged and are left out: {_UNJUDGED.get(cause, cause)}."
    yield ""


def score_lines(scored: Scored) -> Iterator[str]:
    made = scored.links.group_by("case").agg(col("right").sum(), wrong=(~col("right")).sum())
    cases = scored.cases.join(made, on="case", how="left").with_columns(wanted=col("targets").list.len() > 0)
    totals = [pl.len(), col("wanted", "right", "wrong").sum()]
    groups = [*cases.group_by("group").agg(totals).sort("group").rows(), ("all", *cases.select(totals).row(0))]
    all_wanted = int(cases["wanted"].sum())
    rows = [(name, count, wanted, wrong, *_rates(wanted, right, wrong)) for name, count, wanted, right, wrong in groups]
    yield from table_lines(("group", "cases", "wanted", "wrong", "precision", "recall", "F1"), rows)
    yield ""
    rules = scored.links.group_by("reason").agg(pl.len(), col("right").sum()).sort(-col("len").cast(pl.Int64), "reason")
    by_rule = [
        (reason, links, links - right, *_rates(all_wanted, right, links - right)[:2])
        for reason, links, right in rules.rows()
    ]
    yield from table_lines(("rule", "links", "wrong", "precision", "share of recall"), by_rule)


def _rates(wanted: int, right: int, wrong: int) -> tuple[str, ...]:
    """Precision, recall and F1, in percent."""
    fractions = ((right, right + wrong), (right, wanted), (2 * right, right + wrong + wanted))
    return tuple(f"{100 * part / whole:.2f}" if whole else "-" for part, whole in fractions)


def error_lines(built: Built, reader: SnapshotReader, scored: Scored, limit: int | None) -> Iterator[str]:
    wrong = scored.links.filter(~col("right")).join(scored.cases, on="case")
    missed = scored.cases.filter(col("targets").list.len() > 0).join(
        scored.links.filter("right"), on="case", how="anti"
    )
    for heading, errors in (("Wrong links", wrong), ("Missed links", missed)):
        some = errors.sort("case")[:limit]
        yield f"\n{heading}: {errors.height:,}" + (
            f", of which the first {some.height:,}" if some.height < errors.height else ""
        )
        texts = scored.references or _reference_texts(built, some["case"])
        works = releases.texts(reader, [*some["targets"].explode(), *some.get_column("ident", default=[])])
        for error in some.iter_rows(named=True):
            yield "  " + printable(f"{error['case']} ({error['group']}): {texts.get(error['case'], '')}")
            if "ident" in error:
                yield "    " + printable(
                    f"linked by {error['reason']} to {error['ident']}: {works.get(error['ident'], '')}"
                )
            for target in error["targets"][:1]:
                yield "    " + printable(f"should be {target}: {works.get(target, 'not in the catalog')}")


def _reference_texts(built: Built, sources: pl.Series) -> dict[str, str]:
    return {source: text for (source, _, _), text in built.reference_texts(sources.to_list()).items()}
