"""Cuts a string that cites several works into pieces that cite one each."""

import polars as pl

from refcat.normalize.text import unescape

MAX_PIECES = 30

_YEAR = r"(?:^|[^0-9])(?:1[89]|20)[0-9]{2}(?:[^0-9]|$)"
_NAME = r"(?:\([b-z]\)\s*)?(?:\p{Lu}|[Ii]bid|idem|van |de |von )"
_SEAMS = (
    # After a citation's last number or identifier: a semicolon, the next lettered item, or "See also".
    rf"([0-9)\]]|/\S+)(?:\.?\s*;\s+(?:and\s+|see also\s+)?|[.;,]\s+\([b-z]\)\s+|\.\s+(?:See also|Cf\.)\s+)({_NAME})",
    # After a range of pages: a full stop, and a name with its initials.
    r"([0-9][-–][0-9]+)\.\s+(\p{Lu}\p{Ll}+,? \p{Lu}{1,2}[., ]|\p{Lu}\. ?(?:\p{Lu}\. )?\p{Lu}\p{Ll}+,)",
)
_MAYBE_SEAM = r"; |\([b-z]\) |See also|Cf\.|[-–][0-9]+\. [A-Z]"
_AUTHOR_OR_JOURNAL = (
    r"(?i:^\W*(?:ibid|idem|erratum))|^.{0,40}?(?:\b\p{Lu}{1,3}[.,]|\p{Ll}\. [0-9\p{Lu}]|et al|\p{Ll},? \(?[0-9]{4})"
)
_IBID = r"(?i)^\W*(?:erratum\W+)?ibid(?:em)?\b\.?"
_ERRATUM = r"(?i)^\W*(?:erratum|errata|corrigendum|addendum)|\(E\)"
_CUT = "\x1e"


def split_references(references: pl.DataFrame) -> pl.DataFrame:
    """`references` with `ref`, and after them a row for each piece that was cut from a string."""
    text = pl.col("unstructured")
    several = references.select("ref", "source_year", "unstructured").filter(text.str.contains(_MAYBE_SEAM))
    several = several.with_columns(unescape(several["unstructured"])).filter(text.str.contains("|".join(_SEAMS)))
    for seam in _SEAMS:
        several = several.with_columns(text.str.replace_all(seam, f"$1{_CUT}$2"))
    cut = several.with_columns(text.str.split(_CUT))
    cut = cut.filter(text.list.len().is_between(2, MAX_PIECES)).explode("unstructured")
    pieces = _join_fragments(cut).filter(pl.len().over("ref") > 1)
    if pieces.is_empty():
        return references
    is_cut = pl.col("ref").is_in(pieces["ref"].implode())
    # There is no telling which piece the fields were parsed from, so they stay a piece of their own.
    fields = references.with_columns(unstructured=pl.when(~is_cut).then(text))
    return pl.concat([fields, _resolve_ibid(pieces)], how="diagonal")


def _join_fragments(fragments: pl.DataFrame) -> pl.DataFrame:
    """A fragment starts a piece only if it is a whole citation, and so is what came before it."""
    text = pl.col("unstructured")
    numbers = text.str.count_matches("[0-9]+")
    is_date = text.str.contains(
        r"(?i)^(?:accessed|retrieved|cited|available|epub|published|updated|jan|feb|sept?\b|oct|nov|dec)"
    )
    whole = text.str.contains(_YEAR) & ((numbers >= 3) | text.str.contains(r"\p{L}{3}.{40}")) & ~is_date
    whole &= text.str.contains(_AUTHOR_OR_JOURNAL) | pl.col("ref").is_first_distinct()
    fragments = fragments.with_columns(whole=whole)
    starts = pl.col("whole") & (pl.col("whole").cum_sum().over("ref") > 1)
    numbered = fragments.with_columns(number=starts.cum_sum())
    joined = numbered.group_by("ref", "source_year", "number", maintain_order=True).agg(text.str.join("; "))
    return joined.drop("number")


def _resolve_ibid(pieces: pl.DataFrame) -> pl.DataFrame:
    """`ibid.` is the authors and journal of the piece before. An erratum named in passing is no second citation."""
    text = pl.col("unstructured")
    is_ibid = text.str.contains(_IBID)
    lead = pl.when(~is_ibid).then(text.str.extract(r"^[\W0-9]*(\D+)")).forward_fill().over("ref")
    in_passing = text.str.contains(_ERRATUM) & ~pl.col("ref").is_first_distinct()
    resolved = (
        pl.when(is_ibid).then(pl.concat_str(lead, text.str.replace(_IBID, ""), ignore_nulls=True)).otherwise(text)
    )
    return pieces.filter(~in_passing).with_columns(unstructured=resolved)
