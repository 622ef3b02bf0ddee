"""`refcat explain` on a work: its releases, their records, and the rules that joined them or kept two apart."""

import re
from typing import Any

import polars as pl

from refcat.errors import RefcatError
from refcat.query import lookups, releases
from refcat.query.reader import SnapshotReader
from refcat.query.subjects import MAX_ID_CHARACTERS, identify, unknown
from refcat.schema import RECORD, conform
from refcat.snapshot.columns import WORK
from refcat.snapshot.layout import RECORDS

_SCHEMA = pl.Schema(
    {**releases.DESCRIBED, **{name: WORK[name] for name in ("type", "stage", "isbns", "records", "joined", "aliases")}}
)
# One word, perhaps after a label as in `PMID: 123`. A reference that merely contains a DOI is no ID.
_ONE_NAME = re.compile(r"\s*(?:[A-Za-z0-9-]{3,8}:? +)?\S+\s*")

# For each reason in works/'s `joined`: the rule of the catalog's tables, and a sentence about the other release.
_JOINS = {
    "shared": ("shared-identifier", "Its records share the identifier {}."),
    "twin": ("same-description", "It is a twin of {}: title, authors and year agree, and no page conflicts."),
    "preprint": ("declaration", "A source declares that one of it and {} is the other's preprint."),
    "likelypreprint": ("preprint-with-same-title", "It and {} agree as a preprint and its paper do."),
    "versioneddoi": ("doi-version", "Its DOI differs from that of {} only in the version."),
    "version": ("declaration", "A source declares it and {} to be versions of one work."),
    "alias": ("declaration", "A source declares that one of it and {} is an alias of the other."),
    "identical": ("declaration", "A source declares it identical to {}."),
    "workid": ("fatcat-work", "fatcat has it in one work with {}."),
    "arxivversion": ("arxiv-version", "Its arXiv identifier differs from that of {} only in the version."),
    "override": ("override", "An override joins it to {}."),
    "split": ("override", "An override keeps it apart from {}."),
}
_AMBIGUOUS = "ambiguous", "They are alike, but one is as like a third release, or their title recurs."


def explain_work(reader: SnapshotReader, given: str) -> dict[str, Any] | None:
    """None unless all of `given` is a name of something in the catalog."""
    if len(given) > MAX_ID_CHARACTERS or not _ONE_NAME.fullmatch(given):
        return None
    subject = identify(reader, given)
    if not subject.in_catalog:
        return None
    rows = releases.of_works(reader, subject.targets, _SCHEMA).to_dicts()
    return {
        "kind": "work",
        "work": subject.targets[0],
        "label": subject.label,
        "retracted": subject.retracted,
        "cited_by": lookups.citing_works(reader, subject).height,
        "releases": _with_rules(reader, list(map(_release, rows)), RECORD.to_frame()),
    }


def _release(row: dict[str, Any]) -> dict[str, Any]:
    records = (record.partition(" ") for record in row["records"] or [])
    joins = (join.partition(" ") for join in row["joined"] or [])
    return row | {
        "records": [{"source": source, "ident": ident} for source, _, ident in records],
        "joined": [
            {"reason": reason, "ident": ident, "rule": rule, "sentence": sentence.format(ident)}
            for reason, _, ident in joins
            for rule, sentence in [_JOINS.get(reason, (reason, "{}"))]
        ],
        "aliases": row["aliases"] or [],
    }


def explain_pair(reader: SnapshotReader, *given: str) -> dict[str, Any]:
    """Why two releases are one work, or are not."""
    from refcat.catalog import conditions, rules

    first, second = (_named_release(reader, name) for name in given)
    records = _whole_records(reader, [first["ident"], second["ident"]])
    _with_rules(reader, [first, second], records)
    same_work = first["work"] == second["work"]
    direct = [join for join in first["joined"] if join["ident"] == second["ident"]]
    direct += [join for join in second["joined"] if join["ident"] == first["ident"]]
    direct = [join for join in direct if (join["reason"] == "split") != same_work]
    otherwise = {}
    if first["ident"] == second["ident"]:
        rule, sentence = "shared-identifier", "Both IDs lead to one release."
    elif direct:
        rule, sentence = direct[0]["rule"], direct[0]["sentence"]
    elif same_work:
        rule, sentence = "compatible-releases", "They are joined through other releases of their work."
    else:
        pair = _pairs(reader, [(first["ident"], second["ident"])], records)
        pair = pair.with_columns(is_reused=False, kind=pl.lit("version"), kind_b=pl.lit(rules.NAMED))
        undeclared = rules.PREPRINTS if pair.select(conditions.other_stage).item() else rules.TWINS
        verdicts = {}
        for name, table in (("alike", undeclared), ("shared", rules.SHARED_IDENTIFIER), ("declared", rules.DECLARED)):
            rule, accepts = table.judge(pair).select("rule", "accepts").row(0)
            verdicts[name] = {"rule": rule, "accepts": accepts, "sentence": table.rules[rule].sentence}
        alike, otherwise = verdicts.pop("alike"), verdicts
        rule, sentence = _AMBIGUOUS if alike["accepts"] else (alike["rule"], alike["sentence"])
    verdict = {"same_work": same_work, "rule": rule, "sentence": sentence, "if": otherwise}
    return {"kind": "pair", **verdict, "releases": [first, second]}


def _named_release(reader: SnapshotReader, given: str) -> dict[str, Any]:
    subject = identify(reader, given)
    if not subject.in_catalog:
        raise unknown(reader, subject)
    if reader.snapshot.format_version == 1:
        raise RefcatError(f"snapshot {reader.snapshot.name} does not say why releases were joined: build again")
    (row,) = releases.releases(reader, subject.sources[:1], _SCHEMA).to_dicts()
    return _release(row)


def _whole_records(reader: SnapshotReader, idents: list[str]) -> pl.DataFrame:
    """The rules read fields that works/ lacks. records/ has them, but it has no index, so it is scanned."""
    found = RECORD.to_frame()
    for part in reader.parts(RECORDS):
        if found.height < len(set(idents)):
            with reader.reading(part):
                found = found.vstack(conform(part.scan().filter(pl.col("ident").is_in(idents)).collect(), RECORD))
    return found


def _pairs(reader: SnapshotReader, idents: list[tuple[str, str]], records: pl.DataFrame) -> pl.DataFrame:
    """These pairs of releases, as the catalog's rules read them. Those that `records` lacks are taken from works/."""
    from refcat.catalog.shared_keys import facts_of

    others = {ident for pair in idents for ident in pair} - set(records["ident"])
    facts = facts_of(pl.concat([records, conform(releases.releases(reader, others, WORK), RECORD)]))
    pairs = pl.DataFrame(idents, ["ident", "ident_b"], orient="row")
    return (
        pairs.join(facts, on="ident")
        .join(facts.select(pl.all().name.suffix("_b")), on="ident_b")
        .with_columns(recurs=False)
    )


def _with_rules(reader: SnapshotReader, shown: list[dict[str, Any]], records: pl.DataFrame) -> list[dict[str, Any]]:
    """Several rules give these reasons, so the pairs are judged again to find which."""
    for reason in ("twin", "likelypreprint"):
        joins = {(row["ident"], one["ident"]): one for row in shown for one in row["joined"] if one["reason"] == reason}
        if joins:
            from refcat.catalog.rules import PREPRINTS, TWINS

            judged = (TWINS if reason == "twin" else PREPRINTS).accepted(_pairs(reader, list(joins), records))
            for ident, other, rule in judged.select("ident", "ident_b", "rule").rows():
                joins[ident, other]["rule"] = rule
    return shown
