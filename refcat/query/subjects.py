"""Resolves an ID that a user typed to a work, an article or a web page in a snapshot."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any
from urllib.parse import quote

import polars as pl

from refcat.errors import RefcatError
from refcat.normalize.schemes import LOCAL, SCHEMES, local_name
from refcat.normalize.surt import surt
from refcat.normalize.typed_names import read_identifier, read_kind
from refcat.normalize.urls import find_urls
from refcat.query import releases
from refcat.query.reader import SnapshotReader
from refcat.query.terminal import printable
from refcat.schema import conform
from refcat.snapshot.columns import WEB_QUERY
from refcat.snapshot.index_rows import CITED_ONLY_PREFIX, CITED_ONLY_WORK
from refcat.snapshot.layout import CITED_ONLY, LISTS

MAX_ID_CHARACTERS = 4000
_WORKS_LISTED = 10


class UnknownId(RefcatError):
    """An ID names nothing in the snapshot, or several things."""


@dataclass(frozen=True)
class Subject:
    label: str
    sources: Sequence[str]  # its possible names as a citing work
    targets: Sequence[str]  # its possible names as a cited work, or the SURTs of a page
    in_catalog: bool = False
    retracted: bool = False
    missing_doi: str | None = None  # if it is a DOI that the catalog lacks
    is_cited_only: bool = False


def identify(reader: SnapshotReader, given: str) -> Subject:
    """An ID that names nothing in the catalog may still be a citing work, a web page or a DOI that references name."""
    given = given.encode(errors="replace").decode().strip().removeprefix("<")
    given = given.removesuffix(">") if "<" not in given else given
    if not given or len(given) > MAX_ID_CHARACTERS:
        raise UnknownId(f"an ID has 1 to {MAX_ID_CHARACTERS:,} characters")
    if given.lower().startswith(LOCAL) and not re.search("~[0-9a-fA-F]{16}$", given):
        given = _with_checksum(reader, given)
    if given.lower().startswith(CITED_ONLY_PREFIX):
        return _cited_only(reader, given.lower())
    kind = read_kind(given)
    if kind.article:
        language, _, title = kind.article.partition(":")
        address = f"{language}.wikipedia.org/wiki/{quote(title.replace(' ', '_'))}"
        spellings = [kind.article, f"{language}:{title[:1].lower()}{title[1:]}"]
        return Subject(kind.article, spellings, list(dict.fromkeys(_pages(given) + _pages(address))))
    plain = kind.book or kind.ident or ""
    identifiers = [] if kind.book else read_identifier(given)
    dois = [ident.removeprefix("doi:") for ident in identifiers if ident.startswith("doi:")]
    idents = list(dict.fromkeys(identifiers if dois else [plain, *identifiers]))
    former_work = [] if identifiers else [f"work_{plain}"]  # a fatcat work that is now part of another
    found = releases.named(reader, idents + former_work).to_dicts()
    for ident in idents + former_work:
        if rows := [row for row in found if row["asked"] == ident]:
            return _in_catalog(_of_one_work(reader, rows, ident), ident)
    label = dois[-1] if dois else kind.book or given
    return Subject(label, idents, [*idents, *_pages(given)], missing_doi=dois[-1] if dois else None)


def unknown(reader: SnapshotReader, subject: Subject) -> UnknownId:
    schemes = ["DOI"] if reader.snapshot.format_version == 1 else [scheme.label for scheme in SCHEMES.values()]
    return UnknownId(
        f"{subject.label!r} is not in snapshot {reader.snapshot.name}. An ID is a {', '.join(schemes)}, URL, "
        "fatcat ident, Open Library work such as OL45804W, or Wikipedia article such as en:Citation_graph"
    )


def _with_checksum(reader: SnapshotReader, given: str) -> str:
    """The ident of the one citing document that is called so, as `local:paper.tei.xml` calls `local:paper~0123…`."""
    is_called_so = pl.col("source").str.starts_with(f"{local_name(given[len(LOCAL) :])}~")
    lists = (part.read("source").filter(is_called_so) for part in reader.parts(LISTS))
    idents = sorted({ident for found in lists for ident in found["source"]})
    if len(idents) > 1:
        some = "".join(f"\n  {ident}" for ident in idents[:_WORKS_LISTED])
        raise UnknownId(f"{given!r} is shared by {len(idents):,} documents. Ask for one by its ident, such as:{some}")
    return idents[0] if idents else given


def _cited_only(reader: SnapshotReader, name: str) -> Subject:
    found = reader.rows(CITED_ONLY, CITED_ONLY_WORK, pl.col("cited_only_work"), [name])
    if found.is_empty():
        raise UnknownId(
            f"{name!r} is not in snapshot {reader.snapshot.name}. Such a name is from a build with "
            "--export cited-only, and may differ from one snapshot to the next"
        )
    return Subject(found["text"][0], [], [name], is_cited_only=True)


def _of_one_work(reader: SnapshotReader, found: list[dict[str, Any]], ident: str) -> list[dict[str, Any]]:
    """Unrelated works may share an identifier, as a supplement's abstracts do. Their citations must not be summed."""
    if reader.snapshot.format_version == 1 or ident.startswith("isbn:"):  # such works are copies or editions
        return found
    works = {row["work"] for row in found if ident in (row["ident"], row["work"])} or {row["work"] for row in found}
    if len(works) > 1:
        some = "".join(f"\n  {row['ident']}  {printable(releases.label(row))}" for row in found[:_WORKS_LISTED])
        raise UnknownId(
            f"{ident!r} is shared by {len(works):,} different works. Ask for one by its ident, such as:{some}"
        )
    return [row for row in found if row["work"] in works]


def _in_catalog(found: list[dict[str, Any]], ident: str) -> Subject:
    rows = sorted(found, key=lambda row: (row["ident"] != ident, not row["preferred"]))
    works = list(dict.fromkeys(row["work"] for row in rows))
    # A work may have the same ident as one of its releases. The ident then means that release.
    sources = [ident] if rows[0]["ident"] == ident else [row["ident"] for row in rows]
    return Subject(releases.label(rows[0]), sources, works, True, bool(rows[0]["retracted"]))


def _pages(given: str) -> list[str]:
    """The SURT of the URL as typed, and as a build would read it in a reference, where archive URLs are unwrapped."""
    if "." not in given:
        return []
    in_reference = find_urls(conform(pl.DataFrame({"ref": [0], "url": [given]}), WEB_QUERY))["surt"]
    return pl.concat([surt(pl.Series([given])), in_reference]).drop_nulls().unique(maintain_order=True).to_list()
