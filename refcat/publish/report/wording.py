"""The labels and phrases that the report and `refcat diff` share."""

from collections.abc import Iterator, Mapping
from typing import Any

from refcat.normalize.captures import ARCHIVED, EXCLUDED, NOT_ARCHIVED, NOT_CHECKED
from refcat.normalize.schemes import SCHEMES
from refcat.settings import option

STEPS = {
    "override": "Forced by an override",
    "target": "Target already named",
    **{name: scheme.label for name, scheme in SCHEMES.items()},
    "fuzzy": "Fuzzy match to a paper",
    "book": "Fuzzy match to a book",
    "web": "URL of a web page",
}

PAGE_STATUSES = {
    ARCHIVED: "archived",
    NOT_ARCHIVED: "not archived",
    EXCLUDED: "excluded from the archive",
    NOT_CHECKED: "not checked",
}

# The Internet Archive's codes, which stats.json keeps. Any other is the name of an identifier.
_FIELDS = {
    **{"CN": "journal", "CRN": "authors", "IS": "issue", "P": "pages", "PUB": "publisher", "T": "title"},
    **{"TID": "named target", "U": "raw string", "V": "volume", "Y": "year"},
}

JOINS = {
    "shared": "Its records share an identifier",
    "workid": "fatcat has it in one work with another release",
    "twin": "It duplicates another: the same title, authors and year",
    "preprint": "A source declares a preprint and its published form",
    "likelypreprint": "A preprint and a paper agree in title, authors and dates",
    "versioneddoi": "Its DOI differs from another only in the version's number",
    "version": "A source declares it a version of another",
    "arxivversion": "It is one of the versions of an arXiv paper",
    "alias": "A source declares its DOI an alias of another",
    "identical": "A source declares it an identical copy",
    "override": "An override joined it to another",
    "split": "An override keeps it apart from another",
}

# What each cause means for an edge that was added, and for one that was removed.
_CAUSES = {
    "citing_record": ("The citing record is new", "The citing record was deleted"),
    "cited_record": ("The cited record is new", "The cited record was deleted"),
    "list": ("The reference list is new or changed", "The reference list changed or is gone"),
    "merge": ("A merge or split decided the match",) * 2,
    "corrected_record": ("The cited record was corrected",) * 2,
    "other_record": ("Another record was added, deleted or changed",) * 2,
    "rule": ("A rule, a setting or an override changed",) * 2,
    "unknown": ("A list or a rule changed; the snapshots can't tell which",) * 2,
}
CAUSES = {
    change: {cause: both[side] for cause, both in _CAUSES.items()} for side, change in enumerate(("added", "removed"))
}

WORK_CHANGES = {"merged": "merged into another", "split": "split off another", "renamed": "renamed"}


def counted(count: int, noun: str, plural: str = "") -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def carried_edges(changes: Mapping[str, Any]) -> Iterator[str]:
    """Describe the edges that differ but were neither added nor removed."""
    if count := changes["edges_merged"]:
        yield f"{counted(count, 'edge')} fewer because works or releases merged"
    if count := changes["edges_split"]:
        yield f"{counted(count, 'edge')} more because works or releases split"
    if count := changes["edges_renamed"]:
        yield f"{counted(count, 'edge')} under a new name for the citing release or the cited work"


def inputs_behind(changes: Mapping[str, Any], change: str, cause: str) -> str:
    """The changed inputs that one cause's edges go back to, such as `--crossref: 1,200; --pubmed: 30`."""
    counts = changes["causes_by_input"][change].get(cause, {})
    return "; ".join(f"{option(setting)}: {count:,}" for setting, count in counts.items())


def changed_files(entry: Mapping[str, Any]) -> str:
    """Such as `2 added, 1 changed`, of an entry of `changes.inputs`. A folder of many small files counts as one."""
    kinds = ("added", "changed", "removed")
    return ", ".join(f"{entry[change]:,} {change}" for change in kinds if entry[change])


def field_names(codes: str) -> str:
    """`CRN|T|Y` gives `authors, title, year`."""
    return ", ".join(_FIELDS.get(code, code) for code in codes.split("|"))
