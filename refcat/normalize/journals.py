"""Journal names, reduced to what their abbreviations keep. A book or a conference counts as a journal here."""

import polars as pl

from refcat.normalize import text
from refcat.normalize.text import evaluate_where

col = pl.col

# A record's `journals` column joins all names of its journal with SEPARATOR. Acronyms start with ACRONYM_MARK.
SEPARATOR, ACRONYM_MARK = "|", "*"

# Abstracting journals, whose entries repeat the titles and authors of articles. The pattern is for normalised text.
DIGESTS = (
    r"^\.(?:cheminform|chemischer informationsdienst|faculty opinions|obstetrical (?:and )?gynecological survey"
    r"|survey of anesthesiology|obstetric anesthesia digest|year ?book of [a-z ]*(?:medicine|surgery|ology))"
)

_DROPPED = "the of and for in on at to de der des du la le les et und fur fuer di da do y section series part ser sect"
# Abbreviations that do not begin with the word's first two letters.
_CONTRACTIONS = {
    "j": "journal journals jnl jrnl jl jour journ",
    "z": "zeitschrift zs ztschr",
    "q": "quarterly quart qtly",
    "n": "new",
    "l": "law",
    "u": "university univ",
    "management": "mgmt mgt",
    "marketing": "mktg",
    "manufacturing": "mfg",
    "japan": "jpn",
    "british": "brit",
    "zhurnal": "zh",
}
_REPLACEMENTS = (
    {f" {word} ": " " for word in _DROPPED.split()}
    | {f" {word} ": f" {kept} " for kept, words in _CONTRACTIONS.items() for word in words.split()}
    | {" a a ": " aa "}  # A&A
)

# What references leave out or add at will: `(London)`, `U S A`, `12th`, `: A Journal of...`, the d of `Ann. d. Phys.`
_OPTIONAL = (
    r"[(\[][^)\]]*[)\]]|;.*|[:-] +An? [A-Za-z].*|\bU\.? ?S\.? ?A[. ]*$|(?i:of the united states of america)"
    r"|\b[0-9]+(?:st|nd|rd|th)?\b| [dfu]\. |\. ?Conference:.*"
)
# The `B` of `Phys. Rev. B` and of `J Phys B At Mol Opt Phys`, but no letter of `Pub. A.S.P.`
_SECTION = r"([A-Za-z]{2}|\bJ)[ .,:-]+(?:([A-Ha-h])[ .:,-]*$|([A-H])([ .:,-]+[A-Za-z]{2}))"
_SUBTITLE = r"(?::|=| - |--).*|^([^.]{6,} [^.]{6,})\. .*"
_ACRONYM = r"(?:\(|- )([A-Z][A-Za-z]*[A-Z])[ '0-9]*(?:\)|$)"
_MEETING_ACRONYM = r"^([A-Z]{4,}) (?:Conference|Symposium|Workshop)\b"
_MEETING = r"^ (?:(?:proc|proceedings|annual|acm|ieee|first|second|third|[a-z]+th) )+"


def significant_words(spaced: pl.Series) -> pl.Series:
    """` j chemical studies ` for the Journal of Chemical Studies."""
    # Replace twice, since adjacent words share a space and only one of them can match in a pass.
    kept = spaced.str.replace_many(_REPLACEMENTS).str.replace_many(_REPLACEMENTS)
    return kept.set(kept.str.len_bytes() <= 2, None)


def read_names(plain: pl.Series) -> pl.DataFrame:
    """For each name in ASCII, the significant words of the `journal`, and apart from them its `section` letter."""
    short = plain.to_frame("name").select(short=_short(col("name")))
    return short.select(journal=_significant(_without_section(col("short"))), section=_section("short"))


def all_names(plain: pl.Series) -> pl.Series:
    """For each name in ASCII, what a reference may call that journal: with and without subtitle, and by acronym."""
    short = col("short")
    main = short.str.replace(f"{_SECTION}.*", "$1").str.replace(_SUBTITLE, "$1")
    forms = plain.to_frame("name").with_columns(short=_short(col("name"))).with_columns(main=main)
    forms = forms.select(
        whole=evaluate_where(short != col("main"), _significant(_without_section(short)), pl.String),
        main=_significant(col("main")),
        stated=ACRONYM_MARK
        + _significant(pl.coalesce(col("name").str.extract(form) for form in (_ACRONYM, _MEETING_ACRONYM))),
    )
    meeting = col("main").str.replace(_MEETING, " ")
    forms = forms.with_columns(meeting=pl.when(meeting.str.count_matches(" ") > 3).then(meeting))
    acronyms = (ACRONYM_MARK + " " + initials(col(form)) + " " for form in ("main", "meeting"))
    is_distinctive = (pl.element().str.len_bytes() > 4) | ~pl.element().str.starts_with(ACRONYM_MARK)
    is_distinctive &= ~pl.element().is_in([" proceedings ", " proc "])
    return forms.select(pl.concat_list(pl.all(), *acronyms).list.filter(is_distinctive)).to_series()


def initials(spaced: pl.Expr) -> pl.Expr:
    return text.view(text.view(spaced, text.clipped, 1), text.letters)


def _short(name: pl.Expr) -> pl.Expr:
    return name.str.replace_all(_OPTIONAL, " ")


def _without_section(name: pl.Expr) -> pl.Expr:
    return name.str.replace(_SECTION, "$1 $4")


def _section(name: str) -> pl.Expr:
    letter = pl.coalesce(col(name).str.extract(_SECTION, group) for group in (2, 3)).str.to_lowercase()
    return evaluate_where(col(name).str.contains(_SECTION), letter, pl.String)


def _significant(plain: pl.Expr) -> pl.Expr:
    def significant(names: pl.Series) -> pl.Series:
        spaced = text.words(text.from_ascii(names))
        joined = text.mend(spaced, "^(?: [a-z]){2,} $", lambda dotted: " " + text.letters(dotted) + " ")  # M.N.R.A.S.
        return significant_words(joined)

    return text.view(plain, significant)
