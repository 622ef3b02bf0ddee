"""`refcat evaluate`: precision and recall, against a truth file or against hidden DOIs.

A case is a citing work or a reference. It has a `group`, the `targets` that would be right, and the links `made`.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from refcat.catalog.naming import resolve
from refcat.errors import RefcatError
from refcat.formats.typed_tables import read_table
from refcat.funnel.accuracy import draw, hide_and_match, lowest_lots
from refcat.query.built import Built
from refcat.query.evidence import shown
from refcat.schema import EDGE_SOURCE
from refcat.snapshot.layout import EDGES, WORKS
from refcat.storage import rows_with
from refcat.terminal import printable, table_lines

col = pl.col


@dataclass(frozen=True)
class Scored:
    cases: pl.DataFrame  # case, group, targets
    links: pl.DataFrame  # case, ident, reason, right
    references: dict[str, str]  # the text of a case, where it is at hand


def against_truth(built: Built, path: Path) -> Scored:
    """Each row of the file names a citing work with one reference, and the releases that it may link to."""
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
    cases = pl.DataFrame(
        {"case": [row["source"] for _, row in rows], "group": [row.get("group") or "-" for _, row in rows]}
    )
    named = pl.Series([row.get("targets", "").split() for _, row in rows], dtype=pl.List(pl.String))
    catalog = built.stage("BuildCatalog")
    as_ident = pl.element().map_batches(lambda names: resolve(names, catalog)["ident"], pl.String, is_elementwise=True)
    cases = cases.with_columns(case=resolve(cases["case"], catalog)["ident"], targets=named.list.eval(as_ident))
    edges = rows_with(built.snapshot.parts(EDGES), EDGE_SOURCE, cases["case"]).drop_nulls("target_release_ident")
    if edges.is_empty() and built.references_of(cases["case"].to_list()).is_empty():
        raise RefcatError(f"{path}: none of its sources has references in snapshot {built.snapshot.name}")
    links = edges.select(case=EDGE_SOURCE, ident="target_release_ident", reason="match_reason").join(cases, on="case")
    acceptable = col("targets").list.contains(col("ident"))
    # One reference wants one link, so a second is wrong even if it is to another of the targets.
    right = acceptable & (acceptable.cum_sum().over("case") == 1)
    return Scored(cases, links.sort("case", "ident").select("case", "ident", "reason", right=right), {})


def against_hidden_dois(built: Built, size: int) -> Scored:
    references = built.stage("CleanReferences")
    chunks = zip(references["pieces"], references["mentions"], strict=True)
    sample = lowest_lots((draw(*chunk, size) for chunk in chunks), size)
    if sample.is_empty():
        raise RefcatError("no reference has a DOI and a description too, so there is none to hide: give --truth")
    matched = hide_and_match(sample, built.papers()).with_columns(
        case=pl.format("#{} {}", "piece", col("readings").list.first())
    )
    form = (
        pl.when(col("title").is_not_null()).then(pl.lit("title")).when(col("raw").is_not_null()).then(pl.lit("string"))
    )
    text = pl.coalesce(
        "raw",
        pl.concat_str("authors", "title", "container", "year", "volume", "page", separator=" ", ignore_nulls=True),
    )
    return Scored(
        matched.select("case", group=form.fill_null("no-title"), targets=col("idents").fill_null([])),
        matched.drop_nulls("ident").select("case", "ident", "reason", "right"),
        {case: shown(words) for case, words in matched.select("case", text).iter_rows()},
    )


def score_lines(scored: Scored) -> Iterator[str]:
    made = scored.links.group_by("case").agg(col("right").sum(), wrong=(~col("right")).sum())
    cases = scored.cases.join(made, on="case", how="left").with_columns(wanted=col("targets").list.len() > 0)
    totals = [pl.len(), col("wanted", "right", "wrong").sum()]
    groups = [*cases.group_by("group").agg(totals).sort("group").rows(), ("all", *cases.select(totals).row(0))]
    rows = [(name, count, wanted, wrong, *_rates(wanted, right, wrong)) for name, count, wanted, right, wrong in groups]
    yield from table_lines(("group", "cases", "wanted", "wrong", "precision", "recall", "F1"), rows)
    yield ""
    rules = scored.links.group_by("reason").agg(pl.len(), col("right").sum()).sort(-col("len").cast(pl.Int64), "reason")
    by_rule = [
        (reason, links, links - right, *_rates(groups[-1][2], right, links - right)[:2])
        for reason, links, right in rules.rows()
    ]
    yield from table_lines(("rule", "links", "wrong", "precision", "share of recall"), by_rule)


def _rates(wanted: int, right: int, wrong: int) -> tuple[str, ...]:
    fractions = ((right, right + wrong), (right, wanted), (2 * right, right + wrong + wanted))
    return tuple(f"{100 * part / whole:.2f}" if whole else "-" for part, whole in fractions)


def error_lines(built: Built, scored: Scored, limit: int | None) -> Iterator[str]:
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
        works = _work_texts(
            built, pl.concat([some["targets"].explode(), some.get_column("ident", default=pl.Series(dtype=pl.String))])
        )
        for error in some.iter_rows(named=True):
            yield "  " + printable(f"{error['case']} ({error['group']}): {texts.get(error['case'], '')}")
            if "ident" in error:
                yield "    " + printable(
                    f"linked by {error['reason']} to {error['ident']}: {works.get(error['ident'], '')}"
                )
            for target in error["targets"][:1]:
                yield "    " + printable(f"should be {target}: {works.get(target, 'not in the catalog')}")


def _reference_texts(built: Built, sources: pl.Series) -> dict[str, str]:
    fields = pl.concat_str(
        col("authors").list.first(), "title", "container", "year", "volume", "pages", separator=". ", ignore_nulls=True
    )
    given = built.references_of(sources.to_list())
    return dict(given.select("source", pl.coalesce("unstructured", fields)).iter_rows())


def _work_texts(built: Built, idents: pl.Series) -> dict[str, str]:
    works = rows_with(built.snapshot.parts(WORKS), col("ident"), idents)
    text = pl.concat_str("first_author", "title", "container", "year", separator=". ", ignore_nulls=True)
    return dict(works.select("ident", text).iter_rows())
