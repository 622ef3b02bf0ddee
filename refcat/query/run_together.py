"""Splits a linked string that cites further works, so that one true reference can't vouch for an invented one.

Where a line break was lost, punctuation alone does not tell the next reference from a conference's town and date. The
linked record does, since it shows where its own reference begins and ends.
"""

import re
from collections.abc import Mapping
from typing import Any

import polars as pl
from rapidfuzz import fuzz

from refcat.normalize.pieces import split_references
from refcat.query.lists.wrapped import opening_of

col = pl.col

_FOUND = 85  # the score at which a string has a title
_NEARBY = 300  # characters
_YEAR = re.compile(r"(?<![0-9–-])(?:1[89]|20)[0-9]{2}(?![0-9]|[-–]+[0-9])")
_NO_DESCRIPTION = re.compile(
    r"(?i)(?:https?://|www\.|\b10\.[0-9]{4,9}/)\S+"
    r"|\b(?:doi|url|pmid|pmcid|is[bs]n|arxiv)\b[\s:=]*(?:[\w/]*[0-9]\S*)?"
    r"|\b(?:accessed|retrieved|cited|visited|epub|published|updated|online)\b.{0,25}?[0-9]{4}"
)
_PLACE = re.compile(r"[0-9]\)?[,:] ?[A-Za-z]{0,3}[0-9]{1,6}(?:[.,;]|$| \()|[0-9] ?[-–]+ ?[A-Z]?[0-9]|[0-9]{4}\) [0-9]")
_WORD = re.compile(r"[^\W\d_]{3,}")
_TITLE = re.compile(r"[^\W\d_]{3}[^.,;:()0-9]{0,80} [^\W\d_]+ [^\W\d_]{3}")
# The end of a sentence or a number, and then perhaps the next reference's label.
_GAP = re.compile(r"(?:(?<=[.;:0-9)\]/]) |(?<=[0-9]\.))(?:\[[0-9]{1,3}\] ?|(?<=\. )[0-9]{1,3}[.)] )?(?=[^\W\d]|—)")
_GIVEN_NAMES = re.compile(r"(?:\b[A-Z]\.[ -]?|\b[A-Z][a-z]* ){0,3}$")
# What follows these words is still about the same work.
_REMARK = re.compile(
    r"(?i)\b(?:errat|corrig|correction|addend|retract|comment|reprint|repr\b|republ|originally|translat|special issue)"
    r"|\b(?:in|eds?|editors?|edited|hrsg)\b[.:) ]*$|^in\b|^[^0-9]*\((?:eds?|hrsg)\b"
)


def parts_of_strings(references: pl.DataFrame, links: pl.DataFrame) -> pl.DataFrame:
    """The `ref` and `part` of each work in the strings that cite several. `links` have their records' details."""
    links = links.unique("ref", keep="first", maintain_order=True).select(
        "ref", "title", "first_author", "year", "container", "pages"
    )
    strings = references.select("unstructured", "source_year").with_row_index("ref").drop_nulls("unstructured")
    strings = strings.join(links, on="ref", how="semi")
    pieces = split_references(strings).slice(strings.height).select("ref", part="unstructured")
    counts = (col("unstructured").str.count_matches(mark) for mark in ("(?:1[89]|20)[0-9]{2}", "[0-9] ?[-–]+ ?[0-9]"))
    several = pl.max_horizontal(counts) > 1  # years, or ranges of pages
    others = strings.filter(several).join(pieces, on="ref", how="anti").join(links, on="ref")
    found = ((row["ref"], _split(" ".join(row["unstructured"].split()), row)) for row in others.iter_rows(named=True))
    parts = [(ref, part) for ref, some in found if len(some) > 1 for part in some]
    return pieces.vstack(pl.DataFrame(parts, pieces.schema, orient="row"))


def _split(text: str, record: Mapping[str, Any]) -> list[str]:
    """What stands before the record's own reference, that reference, and what follows it, if they are references."""
    plain = _NO_DESCRIPTION.sub(lambda found: "/" * len(found[0]), text)
    if not (span := _own_span(plain, record)):
        return [text]
    start, end = span
    if _REMARK.search(plain[:start][-20:]) or not (_YEAR.search(plain[:start]) and _says_enough(plain[:start])):
        start = 0
    gaps = [gap for gap in _GAP.finditer(plain, end, end + _NEARBY) if _is_boundary(gap, start, end, record["year"])]
    best = max(gaps, key=lambda gap: bool(opening_of(plain[gap.end() :][:_NEARBY])), default=None)
    stop, resume = best.span() if best else (len(text), len(text))
    return [part for part in (text[:start].strip(), text[start:stop], text[resume:]) if part]


def _own_span(text: str, record: Mapping[str, Any]) -> tuple[int, int] | None:
    """From the record's first author to the last of its title, journal and first page that the string has."""
    title = _find(record["title"], text, 0, len(text))
    first_page = re.search("[0-9]+", record["pages"] or "")
    page = first_page and re.compile(rf"(?<![0-9]){first_page[0]}(?![0-9])")
    if title:
        start, end = title
        end = (_find(record["container"], text, end, end + len(record["container"] or "") + 30) or title)[1]
        end = found.end() if page and (found := page.search(text, end, end + _NEARBY)) else end
    elif page and (found := page.search(text)):
        start, end = found.span()
    else:
        return None
    surname = "".join((record["first_author"] or "").partition(",")[0].split()[-1:])
    if not (named := surname and re.search(rf"(?i)\b{re.escape(surname)}\b", text[:start])):
        return 0, end
    return len(_GIVEN_NAMES.sub("", text[: named.start()])), end


def _find(words: str | None, text: str, start: int, stop: int) -> tuple[int, int] | None:
    within = "".join(letter.lower()[0] for letter in text[start:stop])  # `İ` alone has two letters in lower case
    found = words and fuzz.partial_ratio_alignment(words.lower()[:_NEARBY], within, score_cutoff=_FOUND)
    return (start + found.dest_start, start + found.dest_end) if found else None


def _is_boundary(gap: re.Match[str], start: int, end: int, linked_year: int | None) -> bool:
    """Whether another reference follows a gap. The linked one is known to reach from `start` to `end`."""
    own, rest = gap.string[start : gap.start()], gap.string[gap.end() :][: 3 * _NEARBY]
    if _REMARK.search(gap.string[end : gap.start()][-30:]) or _REMARK.search(rest[:30]) or not _says_enough(rest):
        return False
    years, own_years = list(_YEAR.finditer(rest)), list(map(int, _YEAR.findall(own)))
    known = [*own_years, linked_year or 0]
    if own_years and any(all(abs(int(year[0]) - other) > 1 for other in known) for year in years):
        return bool(opening_of(rest) or (rest[0].isupper() and _TITLE.search(rest)))
    # The town and publisher of a meeting may look like an author and a title, so the same year needs more evidence.
    goes_on = (_PLACE.search(rest) and _TITLE.search(rest)) or (years and _TITLE.search(rest, years[0].end()))
    return bool(opening_of(rest) and goes_on and (_PLACE.search(own) or (years and own_years)))


def _says_enough(text: str) -> bool:
    return len(_WORD.findall(text)) >= (2 if _PLACE.search(text) else 4)
