"""The graph of a world, worked out in plain Python. It shares no code with the pipeline."""

from collections import Counter, defaultdict
from typing import NamedTuple

# Best first.
STEPS = ["override", "target", "doi", "pmid", "pmcid", "arxiv", "isbn", "title", "openalex", "url"]
PROVENANCES = [
    "crossref",
    "pubmed",
    "jats",
    "datacite",
    "fatcat",
    "openalex",
    "wikipedia",
    "library",
    "override",
    "grobid",
]
# The identifier that each source adds to a paper's DOI, in the order in which they name a release.
OWN_SCHEME = {"releases": "target", "pubmed": "pmid", "jats": "pmcid", "arxiv": "arxiv", "openalex": "openalex"}


class Link(NamedTuple):
    step: str
    provenance: str
    index: int | None
    target: str


def releases_by_name(world):
    """The ident of the release that each scheme and value leads to."""
    names = {}
    for paper in world.papers:
        if sources := [source for source, records in world.records.items() if paper in records]:
            schemes = [OWN_SCHEME[source] for source in OWN_SCHEME if source in sources]
            schemes.insert("target" in schemes, "doi" if paper.has_doi else "title")
            first = next(scheme for scheme in schemes if scheme != "title")
            ident = paper.name(first) if first == "target" else f"{first}:{paper.name(first)}"
            names |= {(scheme, paper.name(scheme)): ident for scheme in (*schemes, "title")}
    return names


def works_by_release(world, names):
    """Each release's work, as the set of its releases."""
    works = {ident: frozenset([ident]) for ident in names.values()}
    for paper in world.records["releases"]:
        works[paper.name("target")] = frozenset(
            other.name("target") for other in world.records["releases"] if other.work == paper.work
        )
    lines = [(action, names.get(a), names.get(b)) for action, a, b, _ in world.overrides if a in names and b in names]
    for action, source, target in sorted(lines, reverse=True):  # splits come first
        if action == "split" and source in works[target]:
            works |= dict.fromkeys(works[target], works[target] - {source}) | {source: frozenset([source])}
        if action == "join":
            works |= dict.fromkeys(both := works[source] | works[target], both)
    return works


def graph(world):
    """The edges, the citing sides with what they cite in vain, and how many references have each outcome."""
    names = releases_by_name(world)
    works = works_by_release(world, names)
    targets = names | {("isbn", isbn): book for isbn, book in world.books.items()}
    targets |= {name: name[1] for _, _, name, _ in world.overrides if name[0] == "book"}  # a work outlives its editions

    def citing(name):
        return names.get(name) or ":".join(name)

    listed = defaultdict(list)
    for name, provenance, references in world.lists():
        listed[citing(name)] += [(provenance, index, cited) for index, cited in enumerate(references, 1)]
    lines = {citing(source): (action, targets.get(target), index) for action, source, target, index in world.overrides}

    edges, unmatched, counts = Counter(), set(), Counter()
    for source in {*filter(listed.get, listed), *works}:
        action, named, forced_index = lines.get(source, (None, None, None))
        named_work = works.get(named, named)
        if not named or source in works.get(named, ()) or (forced_index or 0) > len(listed[source]):
            action = action if action == "forbid" and named else None
        links = defaultdict(list)
        for provenance, index, (step, value) in listed[source]:
            target = value if step == "url" else targets.get((step, value))
            target = named if action == "force" and index == forced_index else target
            work = works.get(target, target)
            if not target or (action == "forbid" and work == named_work):
                unmatched.add((source, value))
            elif source in works.get(target, ()):
                counts["self_loops"] += 1
            else:
                is_forced = action == "force" and work == named_work and forced_index in (None, index)
                links[work].append(Link("override" if is_forced else step, provenance, index, target))
        counts["linked"] += len(links)
        if action == "force" and named_work not in links:
            links[named_work].append(Link("override", "override", None, named))
        for work, same in links.items():
            best = min(same, key=lambda link: (STEPS.index(link.step), PROVENANCES.index(link.provenance), link.index))
            provenances = tuple(sorted({link.provenance for link in same}))
            edges[source, work, *best, provenances, world.captures.get(best.target)] += 1
    return edges, unmatched, counts
