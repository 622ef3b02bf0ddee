"""Judges the space after a URL: is it a line break inside the address, or the address's end?

Typesetting and PDF extraction put spaces into URLs. Cut at such a space, `https://github.com/ user/repo` would name
a page that nobody cited. Every text here begins with a URL, and the patterns are about its first space.
"""

import polars as pl

from refcat.normalize.text import where

MAX_CLOSED = 8

_END = r"(?:[^0-9A-Za-z]|$)"
_EXTENSION = r"(?:pdf|[sxj]?html?|php[0-9]?|aspx?|cfm|cgi|jsp|stm|docx?|xlsx?|pptx?|txt|xml|csv|zip|ps|gz)"
_NOTE = rf"[-/.]?(?i-u:acc?ess(?:ed|o|ado)?|retrieved|last|visited|viewed|cited|available)(?:[ ,:;)]|\.{_END}|\.?$)"
_WORD_END = r"(?:[ ,:;)\]”]|\.[^0-9A-Za-z]|\.?$)"
_MONTH = "Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec"
# Words that follow a URL in a sentence, though a site may well have a page called `2013` or `online`.
PROSE = "|".join(
    (
        _NOTE,
        rf"(?i-u:online|on-line|electronic|website|preprint|consulted|downloaded|updated|version){_WORD_END}",
        rf"(?i-u:and|or|and/or|n/a|in|on|at|as|by|for|from|via|pp?|vol|no){_WORD_END}",
        rf"(?:{_MONTH})[a-z]{{0,6}}[.,]? [0-9]{{1,4}}{_WORD_END}",
        rf"(?:19|20)[0-9]{{2}}(?:[a-z]|[-/][0-9]{{2,4}})?{_WORD_END}",
        rf"[0-9]{{1,4}}[-/.](?:[0-9]{{1,2}}|[A-Za-z]{{3,9}})[-/.][0-9]{{2,4}}{_WORD_END}",  # a date
        rf"[0-9]{{1,2}}(?i-u:{_MONTH})[a-z]{{0,6}}[0-9]{{0,4}}{_WORD_END}|[0-9]+(?:st|nd|rd|th|pp?){_WORD_END}",
        rf"(?:19|20)[0-9]{{2}}(?i-u:{_MONTH})|[-.](?:19|20)[0-9]{{2}}(?:-[0-9]{{2}}){{0,2}}{_WORD_END}",
        rf"[-.][0-9]{{1,2}}(?:[-/.][0-9]{{1,2}}[-/.][0-9]{{2,4}}{_WORD_END}| (?:{_MONTH}))",  # a date after a stop
        rf"(?i-u:doi|arxiv|isbn|issn|pmid|pmcid){_END}|dx\.doi\.|PMC[0-9]",
    )
)


def _gaps(*sides: tuple[str, str]) -> str:
    """A pattern for a first space that has any of these pairs on its left and right."""
    return "^[^ ]*(?:" + "|".join(f"(?:{left}) +(?:{right})" for left, right in sides) + ")"


_IN_HOST, _IN_PATH = r"://[^/ ]*", r"[^/]/[^ ]*"

# The left side can't be the end of a URL.
_UNFINISHED = _gaps(
    ("[-_=]", r"[0-9a-z#]|[A-Z][0-9A-Za-z]*(?:[-_/&]|\.[a-z])"),  # /long- title
    (r"/~|[-_/]\\", "[0-9A-Za-z]"),  # /~ jo, and a backslash that marks the break
    ("%", "[0-9A-Fa-f]{2}"),  # /a% 20b
    ("%[0-9A-F]", "[0-9A-F]"),  # /a%2 0b
    ("[?&]", r"[0-9A-Za-z_.-]+ ?="),  # ? id=1
    (rf"{_IN_PATH}\.", f"{_EXTENSION}{_END}"),  # /report. pdf
    (rf"{_IN_HOST}\.(?:com?|org|edu|gov|net|ac)\.", r"[a-z]{2}/"),  # .com. au/
)
# The right side can't be anything but more of a URL.
_CONTINUED = _gaps(
    (r"[^/]/[^ /][^ ]*|[?&][^ ]*", r"= *[^ <]"),  # /abstract = 609104
    (r"[0-9A-Za-z/]", rf"/[0-9A-Za-z~]|[?&] ?[0-9A-Za-z_]+ ?=|\.{_EXTENSION}{_END}"),  # /a /b, /a ?id=1, /a .pdf
    (r"[0-9A-Za-z/]", r"%[0-9A-F]{2}|[_+~][0-9A-Za-z]|-[0-9a-z]+(?:[-_/]|\.[a-z])"),  # /a %20b, /a _b, /a -b-c
    ("/", r"[0-9A-Za-z.+-]*[a-z][0-9A-Za-z.+-]*/|[0-9][0-9.]*/"),  # / user/repo, but not / ISO/IEC
    ("/", rf"[0-9A-Za-z][0-9A-Za-z.+-]*(?:[_%?]| ?=|\. ?{_EXTENSION}{_END})"),  # / a_b, / report.pdf
    ("/", r"(?:[0-9A-Za-z]+-){2}[A-Za-z]|[0-9A-Za-z]*[0-9]{5}|(?:[a-z]+[0-9]+){3}"),  # / a-long-title, / S0306437
    (rf"{_IN_PATH}[0-9A-Za-z]", "-[0-9]{5}"),  # /world-europe -12345678
)
# Exceptions to the pattern above: a DOI, another site, a standard's or a report's number.
_OF_ITS_OWN = _gaps(("/", r"10\.[0-9]{4,9}/|[0-9A-Za-z.-]+\.(?:com|org|net|edu|gov|io)/|[A-Z]{2,}[-/][0-9A-Z]"))
_LIKE_A_PATH = rf"[0-9A-Za-z.+-]*(?:[a-z][0-9A-Za-z.+-]*/|[0-9A-Z]/[a-z]|_|\?[0-9A-Za-z]|\.{_EXTENSION}{_END})"
_CODE = r"[0-9A-Za-z]*(?:[A-Za-z][0-9]+[a-z][0-9A-Za-z]|[a-z][0-9]+[A-Z]|(?:[0-9]+[A-Za-z]+){2})"
# Either side could be right. Often a hyphen, an underscore or a tilde was lost with the line.
_DOUBTFUL = _gaps(
    (r"[-_=%?&+~]|%20", "[0-9A-Za-z]"),  # /apps- Whiteboard
    (r"[0-9A-Za-z]", rf"{_LIKE_A_PATH}|(?:[0-9a-z]+-){{2}}[0-9a-z]"),  # /pap ers/art
    (r"[0-9A-Za-z]", "[0-9A-Za-z]+[&=][0-9A-Za-z]"),  # ?id=D_kH aoa&page=2
    (rf"{_IN_HOST}[a-z]", r"[a-z-]+\.(?:com|org|edu|gov|net)(?-u:\b)"),  # a.blog spot.com
    (rf"{_IN_HOST}\.(?:co|ac)\.?", "[a-z]"),  # .ac. uk
    (rf"{_IN_PATH}\.", r"[a-z0-9][0-9a-z-]*[/_][A-Za-z]"),  # /hp. webcams/index
    (rf"{_IN_PATH}[0-9A-Za-z]", rf"(?:[0-9a-z_-]+ )?[0-9a-z_-]+\. ?{_EXTENSION}{_END}"),  # /user manual. pdf
    (rf"{_IN_PATH}[0-9]\.?", rf"[0-9]{{3,}}(?:{_WORD_END}|[?/])"),  # /abstract=548 003
    (r"\?[^ ]*", r"[+&] |[0-9A-Za-z]+ = "),  # ?q=sea + tides
    ("/", rf"[a-z][0-9a-z-]*(?:[.,;)\]]| +[^ a-z]| *$)|[0-9]{{3,}}{_WORD_END}|{_LIKE_A_PATH}"),  # / repo, 2014
    # Letters and digits that are no word: / 4znzp, / x7k2 and, / 3XkQ, / B00X4WHP5E, /dQw4 w9WgXcQ. Not / 3D or / H1N1
    ("/", rf"[0-9]+[A-Za-z][0-9A-Za-z]{{2}}|[a-z][A-Za-z]*[0-9][0-9A-Za-z]|[a-z]{{3,}}[0-9]|{_CODE}"),
    (rf"{_IN_PATH}[0-9A-Za-z]", _CODE),
    ("/", r"[0-9]{4,}[-.][0-9]{4}"),  # / 1703.1060
    (rf"{_IN_PATH}[0-9A-Za-z]", r"-[a-z]*[0-9]|-[a-z]+(?:[.,;)\]]| +\(| *$)|#[A-Za-z!/]"),  # /a -2b, /a -b. /a #b
    (rf"{_IN_PATH}[0-9A-Za-z_)]", rf"\.(?:[0-9a-z]|(?i-u:{_EXTENSION}){_END})"),  # ?id=645526 .657137, /a .js
    (rf"{_IN_PATH}[0-9A-Za-z.-]", r"-[0-9A-Za-z]+[-_/%#]|[?&][0-9a-z_-]+="),  # /a -Long-Title, ?a=1 &b-c=2
    # One word with a capital, and then the end, a year or a note. Not / Vienna, Austria
    ("/", rf"""[A-Z][0-9A-Za-z-]*(?:[;)"]|\.? *$|[.,] \(?(?:[12][0-9]{{3}}|{_NOTE}))|[A-Z][a-z]+[A-Z]"""),
    (r"[^/]/[^ /]+/", r"10\.[0-9]{4,9}/"),  # /article/ 10.5555/a
)
# A file's name is the end, and so is a DOI that follows anything but a slash.
_ENDED = rf"^[^ ?]*[^/]/[^ ?]*\.{_EXTENSION}\.? |^[^ ]*[^/ ] +10\.[0-9]{{4,9}}/"


def close_breaks(texts: pl.Series) -> pl.Series:
    """Remove the spaces that are certainly line breaks."""

    def close(broken: pl.Series, times: int = MAX_CLOSED) -> pl.Series:
        closed = broken.str.replace(r"\\? +(?:(=) *)?", "$1")
        return where(closed, _is_broken(closed), lambda still: close(still, times - 1)) if times > 1 else closed

    return where(texts, _is_broken(texts), close)


def may_be_cut(texts: pl.Series) -> pl.Series:
    """Whether the URL may continue after its first space, in which case the part before it can't be trusted."""
    doubtful = texts.str.contains(_DOUBTFUL) & ~texts.str.contains(_ENDED) & ~_followed_by(texts, PROSE)
    return doubtful | _is_broken(texts)


def _is_broken(texts: pl.Series) -> pl.Series:
    unfinished = texts.str.contains(_UNFINISHED) & ~_followed_by(texts, _NOTE)
    continued = texts.str.contains(_CONTINUED) & ~texts.str.contains(_OF_ITS_OWN) & ~_followed_by(texts, PROSE)
    return unfinished | continued


def _followed_by(texts: pl.Series, words: str) -> pl.Series:
    return texts.str.contains(f"^[^ ]* +(?:{words})")
