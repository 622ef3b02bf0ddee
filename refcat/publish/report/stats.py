"""stats.json: the numbers of a build, gathered from its stages."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from refcat.catalog.replies import SOURCE as REPLIES
from refcat.engine.storage import Product
from refcat.graph.outcomes import STEPS
from refcat.normalize.captures import ARCHIVED, EXCLUDED, NOT_ARCHIVED, NOT_CHECKED
from refcat.publish.origins import StageRun
from refcat.publish.report.match_rates import GROUPS
from refcat.publish.report.tally import largest_first, tally_of
from refcat.schema import REFERENCES

COMBINATIONS = 15
_RECORD_COUNTS = ("records", "kept", "replaced", "deleted", "releases", "works")


@dataclass(frozen=True)
class Findings:
    """The results of the stages that the statistics come from. A stage that did not run has an empty one."""

    catalog: Product
    graph: Product
    rows: Product
    cited: Product
    lacking: Product
    unasked: Product
    rates: Product
    keys: Product
    accuracy: Product
    live_web: Product
    overlap: Product
    overrides: Product


def gather_stats(stages: Sequence[StageRun], found: Findings, sources: Iterable[str]) -> dict[str, Any]:
    """The content of stats.json, except `changes` and `stages`, which depend on earlier builds."""
    rows, matches = found.rows.counts, tally_of(found.rows.counts, "matches")
    return {
        "inputs": [_input(stage) for stage in stages if stage.setting and "lines" in stage.product.counts],
        "catalog": _catalog(found.catalog.counts, [*sources, REPLIES]),
        "references": _references(stages, found.graph.counts),
        "rows": _rows(rows, matches),
        "edges": _edges(rows),
        "documents": {
            "citing": rows["citing"],
            "citing_wikipedia_articles": rows["citing_articles"],
            "cited": found.cited.counts["cited"],
        },
        "web_pages": _web_pages(found.cited.counts, found.live_web.counts),
        "matches": [
            {"provenance": provenance, "status": status, "reason": reason, "rows": count}
            for (provenance, status, reason), count in largest_first(matches).items()
        ],
        "field_combinations": _field_combinations(found.graph.counts),
        "match_rates": _match_rates(found.rates),
        "citations_by_year": _years(tally_of(rows, "years")),
        "most_cited": found.cited.notes["works"],
        "most_cited_web_pages": found.cited.notes["pages"],
        "most_cited_lacking": found.lacking.notes["lacking"],
        "most_cited_lacking_from": found.lacking.notes["source"],
        "crossref_still_to_ask": _still_to_ask(found.unasked),
        "unapplied_overrides": found.overrides.notes.get("unapplied", []),
        "keys": {name: found.keys.counts[name] for name in ("keys", "narrowed_keys", "skipped_keys")},
        "accuracy": _accuracy(found.accuracy),
        "overlap": found.overlap.notes.get("graphs", []),
        "edges_in_no_other_graph": found.overlap.counts.get("in_no_other_graph"),
    }


def stage_costs(
    stages: Sequence[StageRun], published: Mapping[str, str], publishing: Mapping[str, Any]
) -> list[dict[str, Any]]:
    """What each stage took when it last ran. A `reused` one ran for an earlier snapshot."""
    usages = [(stage.name, stage.product.notes["usage"], published.get(stage.name) == stage.marker) for stage in stages]
    return [
        {
            "stage": name,
            "wall_seconds": round(usage["wall_seconds"], 3),
            "cpu_seconds": round(usage["cpu_seconds"], 3),
            "peak_bytes": usage["peak_bytes"],
            "reused": reused,
        }
        for name, usage, reused in (*usages, ("Build", publishing, False))
    ]


def _input(stage: StageRun) -> dict[str, Any]:
    names = ("lines", "references", "rejected_lines", "rejected_references", "skipped")
    counts = {name: stage.product.counts[name] for name in names}
    files, size = sum(file.count for file in stage.files), sum(file.size for file in stage.files)
    return {"setting": stage.setting, "files": files, "bytes": size, **counts}


def _catalog(counts: Counter[str], settings: Iterable[str]) -> dict[str, Any]:
    sources: list[dict[str, Any]] = [
        {"setting": setting, **{name: counts[f"{name}:{setting}"] for name in _RECORD_COUNTS}}
        for setting in settings
        if counts[f"records:{setting}"]
    ]
    joined = {name.removeprefix("joined:"): count for name, count in (+counts).items() if name.startswith("joined:")}
    return {
        **{name: sum(source[name] for source in sources) for name in ("records", "kept", "replaced", "deleted")},
        **{name: counts[name] for name in ("releases", "works", "retracted")},
        "sources": sources,
        "joined": largest_first(joined),
    }


def _references(stages: Sequence[StageRun], merged: Counter[str]) -> dict[str, Any]:
    read = Product.gather(stage.product for stage in stages if REFERENCES in stage.tables).counts
    return {
        "in": read["references"] + read["rejected_references"],
        **{outcome: merged[outcome] for outcome in ("linked", "unmatched", "duplicates", "self_loops")},
        "rejected": read["rejected_references"],
        "replaced": merged["replaced"],
        "linked_by_step": {step: merged[f"step:{step}"] for step in STEPS},
        "conflicts": merged["conflicts"],
    }


def _rows(rows: Counter[str], matches: Counter[tuple[Any, ...]]) -> dict[str, Any]:
    reasons: Counter[str] = Counter()
    for (_, status, reason), count in matches.items():
        if status == "unmatched":
            reasons[reason] += count
    return {
        "total": rows["edges"] + rows["unmatched"],
        "edges": rows["edges"],
        "unmatched": rows["unmatched"],
        "unmatched_by_reason": largest_first(reasons),
    }


def _edges(rows: Counter[str]) -> dict[str, Any]:
    exact = sum(count for (_, is_exact), count in tally_of(rows, "years").items() if is_exact)
    provenances = {name: count for (name,), count in tally_of(rows, "provenances").items()}
    return {
        "total": rows["edges"],
        "exact": exact,
        "fuzzy": rows["edges"] - exact,
        **{name: rows[name] for name in ("to_papers", "to_books", "to_both", "to_web_pages", "from_wikipedia")},
        "by_provenance": largest_first(provenances),
    }


def _still_to_ask(unasked: Product) -> dict[str, int] | None:
    return {name: unasked.counts[name] for name in ("dois", "searches", "references")} if unasked.parts else None


def _web_pages(cited: Counter[str], live: Counter[str]) -> dict[str, Any]:
    pages = tally_of(cited, "pages")
    statuses = {"archived": ARCHIVED, "not_archived": NOT_ARCHIVED, "excluded": EXCLUDED, "not_checked": NOT_CHECKED}
    outcomes = {name: live[name] for name in ("checked", "alive", "gone", "unknown", "refused")}
    return {
        "cited": cited["pages"],
        **{name: pages[(status,)] for name, status in statuses.items()},
        "live_check": outcomes if live["checked"] else None,
    }


def _field_combinations(merged: Counter[str]) -> dict[str, Any]:
    combinations: list[dict[str, Any]] = []
    for fields in sorted({name.split(":")[1] for name in merged if name.startswith("fields:")}):
        rate = _rate(merged[f"fields:{fields}:linked"], merged[f"fields:{fields}:unmatched"])
        combinations.append({"fields": fields, **rate})
    return {
        name: sorted((entry for entry in combinations if entry[count]), key=lambda entry: -entry[count])[:COMBINATIONS]
        for name, count in (("all", "references"), ("unmatched", "unmatched"))
    }


def _match_rates(rates: Product) -> dict[str, Any]:
    groups = {
        group: {
            ranking: [{"name": entry["name"], **_rate(entry["linked"], entry["unmatched"])} for entry in entries]
            for ranking, entries in rates.notes[group].items()
        }
        for group in GROUPS
    }
    years = +tally_of(rates.counts, "years")
    by_year = [{"year": year, **_rate(years[year, True], years[year, False])} for year in _years_in_order(years)]
    return groups | {"years": by_year}


def _rate(linked: int, unmatched: int) -> dict[str, Any]:
    total = linked + unmatched
    return {"references": total, "linked": linked, "unmatched": unmatched, "match_rate": _share(linked, total)}


def _years(years: Counter[tuple[Any, ...]]) -> list[dict[str, Any]]:
    return [{"year": year, "exact": years[year, True], "fuzzy": years[year, False]} for year in _years_in_order(years)]


def _years_in_order(years: Counter[tuple[Any, ...]]) -> list[int | None]:
    return sorted({year for year, _ in years}, key=lambda year: (year is None, year))


def _accuracy(estimate: Product) -> dict[str, Any] | None:
    counts = estimate.counts
    if not counts["sample"]:
        return None
    return {
        "sample": counts["sample"],
        "in_catalog": counts["wanted"],
        "right": counts["right"],
        "wrong": counts["wrong"],
        "wrong_not_in_catalog": counts["wrong_unwanted"],
        "missed": counts["missed"],
        "unjudged": counts["unjudged"],
        "precision": _share(counts["right"], counts["right"] + counts["wrong"]),
        "recall": _share(counts["right"], counts["wanted"]),
        "wrong_cases": estimate.notes["wrong_cases"],
    }


def _share(part: int, whole: int) -> float | None:
    return round(part / whole, 5) if whole else None
