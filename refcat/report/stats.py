"""stats.json: the numbers of a build, gathered from its stages."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from refcat.graph.standing import STEPS
from refcat.report.tally import table_of
from refcat.snapshot.stages import StageRun
from refcat.sources.registry import REFERENCE_SOURCES
from refcat.storage import Product

COMBINATIONS = 15


@dataclass(frozen=True)
class Findings:
    """The products that the statistics come from. That of a stage which was left out is empty."""

    graph: Product
    rows: Product
    cited: Product
    lacking: Product
    keys: Product
    accuracy: Product
    live_web: Product
    overlap: Product


def gather_stats(stages: Sequence[StageRun], found: Findings) -> dict[str, Any]:
    """All but `changes` and `stages`, which also depend on the builds before this one."""
    rows, matches = found.rows.counts, table_of(found.rows.counts, "matches")
    return {
        "inputs": [_input(stage) for stage in stages if stage.setting and "lines" in stage.product.counts],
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
            for (provenance, status, reason), count in _largest_first(matches).items()
        ],
        "field_combinations": _field_combinations(found.graph.counts),
        "citations_by_year": _years(table_of(rows, "years")),
        "most_cited": found.cited.notes["works"],
        "most_cited_web_pages": found.cited.notes["pages"],
        "most_cited_lacking": found.lacking.notes["lacking"],
        "keys": {name: found.keys.counts[name] for name in ("keys", "narrowed_keys", "skipped_keys")},
        "accuracy": _accuracy(found.accuracy.counts),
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
    counts = {
        name: stage.product.counts[name] for name in ("lines", "references", "rejected_lines", "rejected_references")
    }
    size = sum(file.size for file in stage.files)
    return {"setting": stage.setting, "files": len(stage.files), "bytes": size, **counts}


def _references(stages: Sequence[StageRun], merged: Counter[str]) -> dict[str, Any]:
    read = Product.gather(stage.product for stage in stages if stage.setting in REFERENCE_SOURCES).counts
    return {
        "in": read["references"] + read["rejected_references"],
        **{outcome: merged[outcome] for outcome in ("linked", "unmatched", "duplicates", "self_loops")},
        "rejected": read["rejected_references"],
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
        "unmatched_by_reason": _largest_first(reasons),
    }


def _edges(rows: Counter[str]) -> dict[str, Any]:
    exact = sum(count for (_, is_exact), count in table_of(rows, "years").items() if is_exact)
    provenances = {name: count for (name,), count in table_of(rows, "provenances").items()}
    return {
        "total": rows["edges"],
        "exact": exact,
        "fuzzy": rows["edges"] - exact,
        **{name: rows[name] for name in ("to_papers", "to_books", "to_both", "to_web_pages", "from_wikipedia")},
        "by_provenance": _largest_first(provenances),
    }


def _web_pages(cited: Counter[str], live: Counter[str]) -> dict[str, Any]:
    pages = table_of(cited, "pages")
    statuses = ("archived", "not_archived", "excluded", "not_checked")
    outcomes = {name: live[name] for name in ("checked", "alive", "gone", "unknown", "refused")}
    return {
        "cited": cited["pages"],
        **{status: pages[(status.replace("_", ""),)] for status in statuses},
        "live_check": outcomes if live["checked"] else None,
    }


def _field_combinations(merged: Counter[str]) -> dict[str, Any]:
    combinations: list[dict[str, Any]] = []
    for fields in sorted({name.split(":")[1] for name in merged if name.startswith("fields:")}):
        linked, unmatched = merged[f"fields:{fields}:linked"], merged[f"fields:{fields}:unmatched"]
        counts = {"references": linked + unmatched, "linked": linked, "unmatched": unmatched}
        combinations.append({"fields": fields, **counts, "match_rate": _share(linked, linked + unmatched)})
    return {
        name: sorted((entry for entry in combinations if entry[count]), key=lambda entry: -entry[count])[:COMBINATIONS]
        for name, count in (("all", "references"), ("unmatched", "unmatched"))
    }


def _years(years: Counter[tuple[Any, ...]]) -> list[dict[str, Any]]:
    ordered = sorted({year for year, _ in years}, key=lambda year: (year is None, year))
    return [{"year": year, "exact": years[year, True], "fuzzy": years[year, False]} for year in ordered]


def _accuracy(counts: Counter[str]) -> dict[str, Any] | None:
    if not counts["sample"]:
        return None
    return {
        "sample": counts["sample"],
        "in_catalog": counts["wanted"],
        "right": counts["right"],
        "wrong": counts["wrong"],
        "precision": _share(counts["right"], counts["right"] + counts["wrong"]),
        "recall": _share(counts["right"], counts["wanted"]),
    }


def _share(part: int, whole: int) -> float | None:
    return round(part / whole, 5) if whole else None


def _largest_first(counts: Mapping[Any, int]) -> dict[Any, int]:
    return dict(sorted(counts.items(), key=lambda item: (-item[1], str(item[0]))))
