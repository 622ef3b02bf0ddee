"""The rows that a Graph returns. They are plain dicts, in which what is not known is None."""

from typing import Any, NotRequired, TypedDict


class Described(TypedDict):
    """The citing or cited work of a row. There is also a key for each further scheme of identifiers."""

    doi: str | None
    pmid: str | None
    pmcid: str | None
    arxiv: str | None
    title: str | None
    first_author: str | None
    authors: list[str] | None  # the first 30
    year: int | None
    container: str | None  # the journal, the proceedings or the book that it is in
    volume: str | None
    issue: str | None
    pages: str | None
    retracted: bool | None


class Linked(Described):
    match_status: str  # exact, strong or unmatched
    match_reason: str
    target_release_ident: str | None
    target_work_ident: str | None
    target_openlibrary_work: str | None
    target_url: str | None


class Citation(Linked):
    """A row of `refs_in`, which describes the citing work, or of `refs_out`, which has all the fields of its edge."""

    source_release_ident: str | None
    source_work_ident: str | None
    source_wikipedia_article: str | None
    source_year: int | None
    ref_index: int | None
    match_provenance: str
    target_archive_status: str | None
    # With many IDs or hops: how far it is from an ID, and the ID or work that it cites, or that cites it.
    hop: NotRequired[int]
    via: NotRequired[str]
    # From `refs_in`, for a DOI that the catalog lacks: that DOI, and False.
    target_doi: NotRequired[str | None]
    target_in_catalog: NotRequired[bool | None]
    # From `refs_out` with `unmatched`: the reference as it was given.
    target_unstructured: NotRequired[str | None]
    target_csl: NotRequired[dict[str, Any] | None]


class Match(Linked):
    """One link of a list's entry, or the reason why it has none."""

    entry: int  # from 1. A string that cites two works has two rows
    key: str | None  # what the list calls the entry
    input: str
    target_wayback_url: str | None
    match_conflict: str | None
    warning: str | None  # that its DOI belongs to another work, or that it cites a retracted one
    note: str | None  # why it has this verdict, in a sentence or two
    verdict: str  # confirmed, differs, not_found, not_covered or unreadable
    differences: list[str]  # of title, authors, year, journal, volume, pages and doi
    nearest_ident: str | None  # the release that an entry without a link nearly is, which the row then describes
