"""`refcat explain` on a work: its releases, their records, and why they were joined."""

import re
from typing import Any

import polars as pl

from refcat.query import lookups, releases
from refcat.query.reader import SnapshotReader
from refcat.query.subjects import MAX_ID_CHARACTERS, identify
from refcat.snapshot.columns import WORK

_SCHEMA = pl.Schema(
    {**releases.DESCRIBED, **{name: WORK[name] for name in ("type", "stage", "isbns", "records", "joined", "aliases")}}
)
# One word, perhaps after a label as in `PMID: 123`. A reference that merely contains a DOI is no ID.
_ONE_NAME = re.compile(r"\s*(?:[A-Za-z0-9-]{3,8}:? +)?\S+\s*")

# For each reason in works/'s `joined`.
_JOINS = {
    "shared": "Its records share the identifier {}.",
    "twin": "It is a twin of {}: title, authors and year agree, and no page conflicts.",
    "preprint": "A source declares that one of it and {} is the other's preprint.",
    "version": "A source declares it and {} to be versions of one work.",
    "alias": "A source declares that one of it and {} is an alias of the other.",
    "identical": "A source declares it identical to {}.",
    "workid": "fatcat has it in one work with {}.",
    "arxivversion": "Its arXiv identifier differs from that of {} only in the version.",
    "override": "An override joins it to {}.",
    "split": "An override keeps it apart from {}.",
}


def explain_work(reader: SnapshotReader, given: str) -> dict[str, Any] | None:
    """None unless all of `given` is a name of something in the catalog."""
    if len(given) > MAX_ID_CHARACTERS or not _ONE_NAME.fullmatch(given):
        return None
    subject = identify(reader, given)
    if not subject.in_catalog:
        return None
    return {
        "kind": "work",
        "work": subject.targets[0],
        "label": subject.label,
        "retracted": subject.retracted,
        "cited_by": lookups.citing_works(reader, subject).height,
        "releases": list(map(_release, releases.of_works(reader, subject.targets, _SCHEMA).iter_rows(named=True))),
    }


def _release(row: dict[str, Any]) -> dict[str, Any]:
    records = (record.partition(" ") for record in row["records"] or [])
    joins = (join.partition(" ") for join in row["joined"] or [])
    return row | {
        "records": [{"source": source, "ident": ident} for source, _, ident in records],
        "joined": [
            {"reason": reason, "ident": ident, "sentence": _JOINS.get(reason, "{}").format(ident)}
            for reason, _, ident in joins
        ],
        "aliases": row["aliases"] or [],
    }
