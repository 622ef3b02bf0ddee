"""Finds the URLs in references, and undoes what typesetting and PDF extraction did to them."""

import html
import html.entities

import polars as pl

from refcat.normalize.surt import surt
from refcat.normalize.text import mend, replace_distinct
from refcat.normalize.url_breaks import PROSE, close_breaks, may_be_cut
from refcat.normalize.url_wrappers import OPAQUE_COPY, unwrap

MAX_URL_LENGTH = 2048
MAX_BREAKS = 3  # the most spaces that are removed from a URL when a capture confirms the result
FOUND_URL = pl.Schema(
    {
        "ref": pl.UInt32(),
        "written": pl.String(),  # as it stands in the reference
        "after": pl.String(),  # the text that follows it there
        "whole": pl.Boolean(),
        "url": pl.String(),
        "surt": pl.String(),
    }
)
READING = pl.Schema(
    {
        "ref": pl.UInt32(),
        "plain": pl.String(),
        "url": pl.String(),
        "rank": pl.Int32(),
        "likely": pl.Boolean(),
        "surt": pl.String(),
    }
)

_SCHEME = r"(?i-u:https?|ftp)://"
# Brackets belong to a URL only in pairs.
_CHARACTER = r"""[^\x00-\x20\x7f-\xa0<>"()\[\]«»\u2000-\u206f\u2329\u232a\u27e8\u27e9\u3000-\u303f\uff00-\uff65]"""
_WORD = rf"(?:{_CHARACTER}|\({_CHARACTER}*\)|\[{_CHARACTER}*\])+"
_START = rf"(?:{_SCHEME}|(?i-u:www)[0-9]?\.)"
_LABEL = r"[0-9A-Za-z_\xc0-\U0010ffff-]+"
_HOST = rf"(?:{_LABEL}\.)+(?:xn--[0-9a-z-]+|[A-Za-z]{{2,}}|[\xc0-\U0010ffff]{{2,}})|[0-9]{{1,3}}(?:\.[0-9]{{1,3}}){{3}}"
_ADDRESS = rf"^[a-z]+://(?:{_HOST})(?::[0-9]{{1,5}})?(?:[/?#].*)?"
_PUNCTUATION = ".,;:!?'`*|"

_LOOKALIKES = {
    **dict.fromkeys("∼˜≃⁓～", "~"),
    **dict.fromkeys(("/\u0303", "/ \u0303"), "/~"),  # a combining tilde
    **dict.fromkeys("‐‑‒–−", "-"),
    **dict.fromkeys("\u00ad\u200b\u2060\ufeff", ""),
    **dict.fromkeys("\x00\t\n\r\u00a0\u2009\u202f", " "),
    **{f"\\{mark}": mark for mark in "_/&%#~"},
    **{"{": "", "}": "", "ﬁ": "fi", "ﬂ": "fl", "ﬀ": "ff", "ﬃ": "ffi", "ﬄ": "ffl"},
}
_DAMAGED_START = r"(?i-u:tps?) ?:(?:[^/]|/[^/]|// |//(?i-u:http))|(?i-u:tps?) :|www\. |[,;](?i-u:https?)://"
_SPACED_HOST = r"^[a-z]+://(?:[0-9a-z-]+(?:\. ?| \.))+?(?:(?:com|org|edu|gov|net)(?-u:\b)|[a-z]{2}/)"
_GLUED_NOTE = r"[.,;](?:[Aa]ccessed|[Rr]etrieved|Last|Available|Viewed|Visited)(?:[0-9:,][^/]*)?$"

_NO_DOMAIN = r"^[^,)]*,www\)"  # as in `Proc. WWW.Springer`
# Addresses that lead nowhere without the identifier that they have lost.
_STUB = "|".join(
    (
        r"^com,ssrn[,a-z]*\)/(?:abstract(?:_id)?=?|sol3/papers\.cfm(?:\?abstract_?(?:id)?=?)?)$",
        r"^(?:net,handle,hdl\)/|org,jstor\)/stable|org,wikipedia,[a-z]+\)/wiki|com,youtube\)/watch(?:\?v=?)?)$",
        r"/(?:citation\.cfm(?:\?id=?)?|science/article/pii)$|^org,r-project[,a-z]*\)/package=?$",
    )
)
_IDENTIFIER = "|".join(
    (
        r"^org,doi[,)]",
        r"^[^)]*,(?:dx-)?doi(?:-org)?(?:,dx)?\)/10\.",  # a publisher's resolver, or a library's proxy
        r"^net,handle,hdl\)/10\.",
        r"^(?:org,arxiv|gov,lanl,(?:xxx|arxiv))[,a-z]*\)/(?:(?:abs|pdf|html|ps|format|ftp)(?:/|$)|[0-9]{4}\.)",
        r"^gov,nih,nlm,ncbi,pubmed\)/[0-9]",
        r"^gov,nih,nlm,ncbi\)/(?:m/)?pubmed/?(?:\?term=)?[0-9]",
        r"^gov,nih,nlm,ncbi\)/entrez/.*db=pubmed.*list_uids=[0-9]",
        r"^(?:gov,nih,nlm,ncbi(?:,pmc)?|org,europepmc)\)/(?:labs/)?(?:pmc/)?articles/(?:pmc)?[0-9]",
        r"^org,europepmc\)/(?:abstract|article)/(?:med|pmc)/",
    )
)


def find_urls(queries: pl.DataFrame) -> pl.DataFrame:
    """The pages that WEB_QUERY rows name, as FOUND_URL rows.

    A URL that stands for a DOI, an arXiv id, a PMID or a PMCID names no page. One that is not `whole` may go on in
    the text after it, and is no link as it stands.
    """
    texts = queries.select("ref", text=pl.concat_str(_url_field(), "unstructured", separator=" <> ", ignore_nulls=True))
    marked = _plain_text(texts["text"]).str.replace_all(_START + _WORD, "\x00$0")
    mentions = texts.with_columns(text=marked.str.split("\x00").list.slice(1)).explode("text").drop_nulls("text")
    text = _mend_breaks(mentions["text"].str.head(MAX_URL_LENGTH + 1))
    found = mentions.select("ref", text, written=text.str.extract(f"^{_WORD}", 0), cut=may_be_cut(text))
    after = pl.col("text").str.strip_prefix(pl.col("written"))
    # A bracket or quote that closes the URL ends all doubt.
    found = found.select("ref", "written", after=after, whole=~pl.col("cut") | ~after.str.starts_with(" "))
    found = _pages(found, _trim(found["written"]))
    found = found.with_columns(whole=pl.col("whole") & ~pl.col("surt").str.contains(_STUB))
    # An archive's code beside the original address is a copy of that page, and not a second one.
    is_copy = pl.col("surt").str.contains(OPAQUE_COPY)
    return found.filter(~is_copy | (is_copy | ~pl.col("whole")).all().over("ref"))


def readings(found: pl.DataFrame) -> pl.DataFrame:
    """Every possible reading of each found URL, as READING rows. The captures decide which is used.

    `plain` is the SURT of the URL as found. Of the readings that a capture confirms, the lowest rank wins. If none is
    confirmed, that of rank 0 stands, which a URL that may be cut does not have. The `likely` ones are worth a request.
    """
    found = found.with_columns(plain="surt")
    whole = found.filter("whole")
    with_stop = whole.filter(pl.col("written") == pl.col("url") + ".")
    others = pl.concat([*_joins(found), with_stop.select("ref", "plain", url="written", rank=1, likely=False)])
    others = _pages(others, others["url"]).filter(pl.col("surt") != pl.col("plain"))
    plain = whole.select("ref", "plain", "url", rank=0, likely=True, surt="surt")
    return pl.concat([plain, others]).unique(["ref", "plain", "surt"], keep="first", maintain_order=True)


def _url_field() -> pl.Expr:
    """The `url` field with a scheme. A parser may have truncated it, so a copy in the string takes precedence."""
    url, string = pl.col("url").str.strip_chars(), pl.col("unstructured")
    in_string = pl.any_horizontal(string.str.contains(url + gap, literal=True) for gap in (" ", ". ", "/ "))
    own = pl.when(~(in_string & url.str.contains(f"^{_START}")).fill_null(False)).then(url)
    return own.str.replace(r"^(?://)?([0-9A-Za-z.-]+\.[A-Za-z]{2,}(?:[/?#]|$))", "http://$1")


def _plain_text(texts: pl.Series) -> pl.Series:
    texts = mend(texts, "&[#0-9A-Za-z]+;", _unescape).str.replace_many(_LOOKALIKES)
    return mend(texts, _DAMAGED_START, _mend_start)


def _unescape(texts: pl.Series) -> pl.Series:
    def character(entity: str) -> str:
        # Python alone would read the `&copy` in `&copyright;`.
        return html.unescape(entity) if entity[1] == "#" else html.entities.html5.get(entity[1:], entity)

    return replace_distinct(texts.str.replace_all("&(?:amp;)+", "&"), "&#?[0-9A-Za-z]{1,12};", character)


def _mend_start(texts: pl.Series) -> pl.Series:
    texts = texts.str.replace_all(r"((?i-u:https?|ftp)) ?: *(?:/ ?/? *|\\\\|(www\.))", "${1}://${2}")
    texts = texts.str.replace_all(rf"(?:{_SCHEME})+({_SCHEME})", "$1").str.replace_all(rf"([,;])({_SCHEME})", "$1 $2")
    return texts.str.replace_all(r"www\. +([0-9a-z-]+\. ?[a-z])", "www.$1")


def _mend_breaks(texts: pl.Series) -> pl.Series:
    """For texts that begin with a URL, normalise the scheme and remove the spaces that are certainly line breaks."""
    texts = mend(texts, "^(?:[^hf]|[a-z]*[A-Z])", _with_scheme)
    texts = mend(texts, r"^[a-z]+://[0-9a-z.-]+(?:\. | \.)[0-9a-z]", _close_host)
    return mend(close_breaks(texts), "[0-9]--[0-9]", _single_hyphens)


def _with_scheme(texts: pl.Series) -> pl.Series:
    scheme = texts.str.extract(f"^{_SCHEME}", 0).str.to_lowercase().fill_null("http://")
    return scheme + texts.str.replace(f"^{_SCHEME}", "")


def _close_host(texts: pl.Series) -> pl.Series:
    host = texts.str.extract(_SPACED_HOST, 0).fill_null("")
    return host.str.replace_all(" ", "") + texts.str.replace(_SPACED_HOST, "")


def _single_hyphens(texts: pl.Series) -> pl.Series:
    """BibTeX takes the hyphen in `2018-11-29` for a range of pages. Twice, since the matches can overlap."""
    page_range = r"([0-9])--([0-9]+(?-u:\b))"
    return texts.str.replace_all(page_range, "$1-$2").str.replace_all(page_range, "$1-$2")


def _trim(urls: pl.Series) -> pl.Series:
    return urls.str.replace(_GLUED_NOTE, "").str.strip_chars_end(_PUNCTUATION)


def _pages(rows: pl.DataFrame, urls: pl.Series) -> pl.DataFrame:
    """The rows whose URL is that of a page, with its `url` and `surt`. A copy in an archive names its page."""
    for _ in range(2):  # one archive may hold another's copy
        urls = mend(urls, "archive|webcitation|/[0-9]{14}", lambda copies: _with_scheme(unwrap(copies)))
    urls = mend(urls, "@", lambda urls: urls.str.replace("://[^/?#]*@", "://")).str.extract(_ADDRESS, 0)
    rows = rows.with_columns(url=urls, surt=surt(urls))
    is_page = ~pl.col("surt").str.contains(f"{_NO_DOMAIN}|{_IDENTIFIER}")
    return rows.filter(is_page, pl.col("url").str.len_chars() <= MAX_URL_LENGTH)


def _joins(found: pl.DataFrame) -> list[pl.DataFrame]:
    """The URLs that result if the spaces after one are line breaks. Longer ones rank first."""
    joins = []
    for breaks in range(1, MAX_BREAKS + 1):
        word = pl.col("after").str.extract(f"^ +({_WORD})")
        found = found.with_columns(word=word).filter(~pl.col("word").str.contains(f"^(?:{PROSE})"))
        found = found.with_columns(
            written=pl.col("written") + pl.col("word"),
            after=pl.col("after").str.strip_chars_start(" ").str.strip_prefix(pl.col("word")),
            likely=~pl.col("whole") & (breaks == 1),
        )
        joins.append(found.select("ref", "plain", url=_trim(found["written"]), rank=-breaks, likely="likely"))
    return joins
