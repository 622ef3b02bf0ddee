"""Extracts the original URL from the URL of a copy in a web archive."""

import re
from urllib.parse import quote, unquote

import polars as pl

from refcat.normalize.text import mend

_ARCHIVE_TODAY = r"archive\.(?:today|is|ph|li|vn|fo|md)"
_SITE = r"^https?://(?:www\.)?"
_MODE = r"(?:[a-z]{2}_)?"  # `id_` asks for the unchanged bytes
_REPLAY = "|".join(
    (
        rf"{_SITE}(?:(?:web|wayback|replay\.web)\.)?archive\.org/web/(?:[0-9]{{1,14}}\*?|\*){_MODE}/",
        rf"{_SITE}wayback\.archive-it\.org/[0-9a-z-]+/(?:[0-9]{{1,14}}\*?|\*){_MODE}/",
        rf"{_SITE}{_ARCHIVE_TODAY}/(?:[0-9][0-9.-]{{3,16}}|newest|oldest|latest|o/[0-9A-Za-z]+)/",
    )
)
# Most other archives write a timestamp too, and then the address with its scheme.
_BEFORE_SCHEME = "|".join(
    (
        rf"^https?://[^?#]*?/[0-9]{{14}}{_MODE}/",
        rf"{_SITE}(?:{_ARCHIVE_TODAY}/|web\.archive\.org/(?:web/|save/|[0-9]{{4,14}}{_MODE}/?|web/[0-9]{{4,14}}{_MODE}))",
        rf"{_SITE}webarchive\.[0-9a-z.-]+/(?:[a-z]+/)?(?:[0-9]{{4,14}}|[+*])/",
    )
)
_WEBCITE = rf"{_SITE}webcitation\.org/[0-9A-Za-z]*\?(?:[^#]*?&)??url="
# A SURT of a copy that is known only by a code, such as `http://www.webcitation.org/6zzQx9aBc`.
OPAQUE_COPY = (
    r"^(?:org,webcitation\)/(?:[0-9a-z]{9}|[0-9]{16}|query\?id=[0-9]+)|(?:today|is|ph|li|vn|fo|md),archive\)/[0-9a-z]{4,5}"
    r"|cc,perma\)/[0-9a-z]{4}-[0-9a-z]{4}|org,ghostarchive\)/archive/[0-9a-z]+)$"
)


def unwrap(urls: pl.Series) -> pl.Series:
    """The original addresses, which may lack their scheme. Other URLs stay as they are."""
    urls = mend(urls, f"{_WEBCITE}.", _from_webcite)
    urls = urls.str.replace(rf"(?:{_REPLAY})([0-9A-Za-z])", "$1")
    return urls.str.replace(rf"(?:{_BEFORE_SCHEME})((?i-u:https?|ftp)://)", "$1")


def _from_webcite(urls: pl.Series) -> pl.Series:
    originals = urls.str.replace(_WEBCITE, "").str.replace(
        r"&(?:date|refdoi|id)=[^&]*(?:&(?:date|refdoi|id)=[^&]*)*$", ""
    )
    return mend(
        originals, "^[^/]*%(?i:3a|2f)", lambda encoded: encoded.replace({url: _decoded(url) for url in encoded})
    )


def _decoded(url: str) -> str:
    return re.sub(r"[\x00-\x20]", lambda blank: quote(blank[0]), unquote(url))
