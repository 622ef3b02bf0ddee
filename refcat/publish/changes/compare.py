"""Compares two graphs, partition by partition."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from refcat.engine.runner import Runner
from refcat.engine.shuffle import copartition
from refcat.engine.storage import Product
from refcat.errors import RefcatError
from refcat.publish.changes.causes import changed_inputs, changed_rules, circumstances
from refcat.publish.changes.cited import NEWLY_ARCHIVED, REGROUPED, TOP, compare_cited
from refcat.publish.changes.edges import ADDED, CHANGED_CITATIONS, REMOVED, compare_edges
from refcat.publish.changes.graph import Graph, published_graph
from refcat.publish.changes.releases import COUNTERPARTS, follow_releases
from refcat.publish.changes.works import CHANGED_WORKS, REMAINING, WORK_CHANGES, regroup_works
from refcat.publish.report.most_cited import Entry, describe_works, most_cited, without_unset
from refcat.publish.report.tally import largest_first, tally_of
from refcat.snapshot.manifest import Snapshot


@dataclass(frozen=True)
class Changes:
    summary: dict[str, Any]  # `changes` in stats.json
    lists: Product  # ADDED, REMOVED, REGROUPED and NEWLY_ARCHIVED
    counts: Counter[str]

    def without_merged(self, old_counts: Mapping[str, Any]) -> dict[str, Any]:
        """The old manifest's counts, without the edges that merged with another and so were not lost."""
        counts = dict(old_counts) | {"edges": old_counts["edges"] - self.counts["merged"]}
        for group in ("provenance", "target"):
            merged = tally_of(self.counts, f"merged by {group}")
            key = f"edges_by_{group}"
            counts[key] = {name: count - merged[(name,)] for name, count in old_counts[key].items()}
        return counts


def compare_snapshots(run: Runner, old: Snapshot, new: Snapshot) -> Changes:
    graphs = []
    for snapshot in (old, new):
        if not (graph := published_graph(snapshot)):
            raise RefcatError(f"{snapshot.path} is damaged: `refcat check` says where")
        graphs.append(graph)
    return compare_graphs(run, *graphs)


def compare_graphs(run: Runner, old: Graph, new: Graph) -> Changes:
    releases = follow_releases(run, old.works, new.works)
    works = regroup_works(run, releases)
    edges = compare_edges(run, old, new, releases[COUNTERPARTS], works[REMAINING], circumstances(old, new))
    sides = copartition(run, old.cited_by, new.cited_by, edges[CHANGED_CITATIONS], works[CHANGED_WORKS])
    cited = run.each(compare_cited, sides)
    whole = Product.gather([edges, *cited])
    counts, top = whole.counts, _described(run, old, new, _rankings(cited))
    summary = {
        **{table.name: counts[table.name] for table in (ADDED, REMOVED)},
        **{f"edges_{change}": counts[change] for change in WORK_CHANGES},
        "causes": {table.name: _causes(counts, table.name) for table in (ADDED, REMOVED)},
        "causes_by_input": {table.name: _inputs(counts, table.name) for table in (ADDED, REMOVED)},
        "inputs": changed_inputs(old.origins, new.origins),
        "rules": changed_rules(old.origins, new.origins),
        "works": {change: {"total": counts[f"works {change}"], "most_cited": top[change]} for change in WORK_CHANGES},
        "newly_archived": {"total": counts["newly_archived"], "most_cited": most_cited(cited, "newly_archived", TOP)},
        "gains": top["gains"],
        "losses": top["losses"],
    }
    return Changes(summary, whole.only(ADDED, REMOVED, REGROUPED, NEWLY_ARCHIVED), counts)


def _causes(counts: Counter[str], change: str) -> dict[str, int]:
    return largest_first({cause: count for (cause,), count in tally_of(counts, f"{change} by cause").items()})


def _inputs(counts: Counter[str], change: str) -> dict[str, dict[str, int]]:
    inputs: dict[str, dict[str, int]] = {}
    for (cause, setting), count in largest_first(tally_of(counts, f"{change} by input")).items():
        inputs.setdefault(cause, {})[setting] = count
    return inputs


def _rankings(cited: list[Product]) -> dict[str, list[Entry]]:
    rankings = {change: most_cited(cited, change, TOP) for change in WORK_CHANGES}
    for name in ("gains", "losses"):
        jumps = (jump for product in cited for jump in product.notes[name])
        rankings[name] = sorted(jumps, key=lambda jump: (-abs(jump["after"] - jump["before"]), jump["cited"]))[:TOP]
    return rankings


def _described(run: Runner, old: Graph, new: Graph, rankings: dict[str, list[Entry]]) -> dict[str, list[Entry]]:
    names = {entry["cited"] for entries in rankings.values() for entry in entries if not entry.get("url")}
    found = describe_works(run, new.works, names)
    found |= describe_works(run, old.works, names - found.keys())
    return {
        name: [without_unset(entry | found.get(entry["cited"], {})) for entry in entries]
        for name, entries in rankings.items()
    }
