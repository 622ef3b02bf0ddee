"""Splits a reference string that cites several works into pieces that cite one each."""

import polars as pl

from refcat.normalize.text import unescape

MAX_PIECES = 30

SIGNAL = (
    r"(?:[Ss]ee(?: also| generally|, e\.g\.,)?|[Bb]ut see|[Cc]f\.|[Vv]gl\.(?: auch)?|[Ee]\.g\.,?|[Aa]ccord|[Cc]ompare)"
)

_YEAR = "(?:1[89]|20)[0-9]{2}"
_NAME = r"\p{Lu}|[Ii]bid|[Ee]bd|idem|van |de |von "
_INITIALS_AND_NAME = r"\p{Lu}\. ?(?:\p{Lu}\. ?)*\p{Lu}\p{Ll}+"
_JOURNAL_AND_PLACE = rf"(?:[A-DF-Z]|E[^r])[^0-9\[\]]+[0-9][^\[\]]*{_YEAR}\)?"  # but no Erratum
_SEMICOLON = rf"\.?\s*;\s*(?:and\s+|{SIGNAL}\s+)?"
_CUT = "\x1e"
_BOUNDARIES = {
    # After a citation's last number or identifier: a semicolon, the next lettered item, or a word such as "See".
    rf"([0-9)\]]|/\S+)(?:{_SEMICOLON}|[.;,]\s*\(?[b-z]\)\s*|\.\s+{SIGNAL}\s+)({_NAME})": f"$1{_CUT}$2",
    # After pages, or a year and pages: a name with its initials.
    rf"([0-9][-–][0-9]+)\.\s+(\p{{Lu}}\p{{Ll}}+,? \p{{Lu}}{{1,2}}[., ]|{_INITIALS_AND_NAME},)": f"$1{_CUT}$2",
    rf"([0-9] \({_YEAR}\)(?: [0-9]+)?)(?:[.,]| and|, and)\s+({_INITIALS_AND_NAME})": f"$1{_CUT}$2",
    # Lawyers write `Compare A (1990), with B (1991)`.
    rf"({_YEAR}\)(?: \([^()]*\))?),? with (\p{{Lu}})": f"$1{_CUT}$2",
    # A translated edition in brackets has the same authors.
    rf"^(\D+,)(\D+[0-9][^\[]*\({_YEAR}\))\s*\[(?:English transl[a-z]*\W+)?({_JOURNAL_AND_PLACE})\]": f"$1$2{_CUT}$1 $3",
    # Physicists leave out the journal of a second paper in it.
    rf"(\({_YEAR}\));\s*([0-9]+, ?\w?[0-9])": f"$1{_CUT}ibid. $2",
}
_MAY_HAVE_BOUNDARY = (  # a cheap prefilter that rules out most strings
    r"[0-9)\]]\.? ?;|/\S+;|[b-z]\) |(?:See|But see|Cf\.|Vgl\.) |\),? with |[0-9]\) ?\["
    r"|[-–][0-9]+\. [A-Z]|[0-9]\)(?: [0-9]+)?(?:[.,]|,? and) [A-Z]\."
)
_AUTHOR_OR_JOURNAL = (
    r"(?i:^\W*(?:ibid|ebd|idem|erratum))|^.{0,40}?(?:\b\p{Lu}{1,3}[.,]|\p{Ll}\. [0-9\p{Lu}]|et al|\p{Ll},? \(?[0-9]{4})"
    r"|^\p{Lu}\p{Ll}+(?: \p{Lu}\p{Ll}+)?, \p{Lu}"
)
_DATE = r"(?i)^(?:accessed|retrieved|cited|available|epub|published|updated|jan|feb|sept?\b|oct|nov|dec)"
_IBID = r"(?i)^\W*(?:erratum\W+)?ibid(?:em)?\b\.?"
_ERRATUM = r"(?i)^\W*(?:erratum|errata|corrigendum|addendum)|\(E\)"


def split_references(references: pl.DataFrame) -> pl.DataFrame:
    """`references` with `ref`, and after them a row for each piece that was cut from a string."""
    text = pl.col("unstructured")
    several = references.select("ref", "source_year", "unstructured").filter(text.str.contains(_MAY_HAVE_BOUNDARY))
    several = several.with_columns(unescape(several["unstructured"])).filter(text.str.contains("|".join(_BOUNDARIES)))
    for boundary, cut in _BOUNDARIES.items():
        several = several.with_columns(text.str.replace_all(boundary, cut))
    fragments = several.with_columns(text.str.split(_CUT)).filter(text.list.len().is_between(2, MAX_PIECES))
    pieces = _join_fragments(fragments.explode("unstructured")).filter(pl.len().over("ref") > 1)
    if pieces.is_empty():
        return references
    is_cut = pl.col("ref").is_in(pieces["ref"].implode())
    # There is no telling which piece the fields were parsed from, so they stay a piece of their own.
    fields = references.with_columns(unstructured=pl.when(~is_cut).then(text))
    return pl.concat([fields, _resolve_ibid(pieces)], how="diagonal")


def _join_fragments(fragments: pl.DataFrame) -> pl.DataFrame:
    """A fragment starts a piece only if it is a whole citation, and so is what came before it."""
    text = pl.col("unstructured")
    has_year = text.str.contains(rf"(?:^|[^0-9]){_YEAR}(?:[^0-9]|$)")
    has_place_or_title = (text.str.count_matches("[0-9]+") >= 3) | text.str.contains(r"\p{L}{3}.{40}")
    opens_well = text.str.contains(_AUTHOR_OR_JOURNAL) & ~text.str.contains(_DATE) | pl.col("ref").is_first_distinct()
    fragments = fragments.with_columns(whole=has_year & has_place_or_title & opens_well)
    starts = pl.col("whole") & (pl.col("whole").cum_sum().over("ref") > 1)
    numbered = fragments.with_columns(number=starts.cum_sum())
    joined = numbered.group_by("ref", "source_year", "number", maintain_order=True).agg(text.str.join("; "))
    return joined.drop("number")


def _resolve_ibid(pieces: pl.DataFrame) -> pl.DataFrame:
    """Replace `ibid.` with the previous piece's authors and journal, and drop errata that are only mentioned."""
    text = pl.col("unstructured")
    is_ibid = text.str.contains(_IBID)
    lead = pl.when(~is_ibid).then(text.str.extract(r"^[\W0-9]*(\D+)")).forward_fill().over("ref")
    in_passing = text.str.contains(_ERRATUM) & ~pl.col("ref").is_first_distinct()
    resolved = pl.concat_str(lead, text.str.replace(_IBID, ""), ignore_nulls=True)
    return pieces.filter(~in_passing).with_columns(unstructured=pl.when(is_ibid).then(resolved).otherwise(text))
