"""Lists the possible readings of a DOI that is embedded in text or was damaged by typesetting."""

import polars as pl

from refcat.normalize.identifiers import DOI_START

_MAX_BREAKS = 4
_MAX_HYPHENS = 4
_BREAK = "\x01"
_READINGS_EACH = 6
_VERSION_SUFFIX = r"([0-9])v[0-9]{1,2}(?:[./+].*)?$"  # bioRxiv's URLs have one, but its DOIs don't
_URL_TAIL = (
    r"[?#&;].*$|/-/.*$|(?:v[0-9]+)?[/.](?:abstract|full|fulltext|full-text|e?pdf|html?|xml|meta|summary|short|long|"
    r"asset|references|suppinfo|metrics|download|epub|accessed|available)\b.*$|/$"
)


def fragments(text: pl.Expr) -> pl.Expr:
    """For each DOI in lower-case text, the text from its start to the next."""
    mended = text.str.replace_all(r"\b10\.\s*([0-9]{4,9})\s*/\s*", "10.$1/")
    mended = mended.str.replace_all("10.1037//", "10.1037/", literal=True)
    return mended.str.replace_all(rf"(^|[^0-9])({DOI_START})", "$1\x00$2").str.split("\x00").list.slice(1)


def read_fragments(found: pl.DataFrame) -> pl.DataFrame:
    """The readings of each `value` from `fragments`. Those that join more parts of a broken DOI rank first."""
    value, parts = pl.col("value"), pl.col("parts")
    marked = value.str.replace_all(r"([-./_(;])\s+|\s*\n\s*", f"$1{_BREAK}").str.replace_all(
        r" +(\.[0-9])", f"{_BREAK}$1"
    )
    found = found.with_columns(parts=marked.str.extract(r"^\S+", 0).str.split(_BREAK))
    # A chapter's DOI is its book's and a number, and the underscore between them is easily lost.
    chapter = value.str.extract(r"^(\S+/97[89][0-9-]+ [0-9]{1,3})(?:[.,;)]|\s|$)").str.replace(" ", "_")
    first, second = parts.list.first(), parts.list.get(1, null_on_oob=True)
    joins = [
        *(
            pl.when(parts.list.len() >= count).then(parts.list.head(count).list.join(""))
            for count in range(_MAX_BREAKS + 1, 1, -1)
        ),
        pl.when(first.str.ends_with("-")).then(first.str.strip_suffix("-") + second),
        chapter,
    ]
    goes_on = second.str.contains("^[a-z]{0,3}[0-9]") | chapter.is_not_null()
    ways = [found.select("piece", "position", value=join, unsure=False).drop_nulls() for join in joins]
    ways.append(found.select("piece", "position", value=first, unsure=goes_on.fill_null(False)))
    return readings(
        pl.concat(way.with_columns(reading=pl.lit(n * _READINGS_EACH, pl.UInt8)) for n, way in enumerate(ways))
    )


def readings(found: pl.DataFrame) -> pl.DataFrame:
    """Each `value` unchanged, and then with more and more trailing text (punctuation, a URL's tail) removed."""
    value = pl.col("value")
    tidy = value.str.contains(r"^[a-z0-9./_()-]+[0-9]$") & ~value.str.contains("pmid|epub|/-/|[0-9]v[0-9]")
    bare = _without_closing(value.str.replace(r"""(?:</|<ref|<br|\}\}|["|]|[^\x00-\x7f]|\.?pmc?id).*""", ""))
    untailed = _without_closing(bare.str.replace(rf"^({DOI_START}.+?)(?:{_URL_TAIL})", "$1"))
    unlisted = _without_closing(bare.str.replace(r"[,\[].*", ""))
    unversioned = untailed.str.replace(_VERSION_SUFFIX, "$1")
    untidy = found.filter(~tidy)
    others = (
        untidy.with_columns(value=way, reading=pl.col("reading") + rank)
        for rank, way in enumerate((value, value.str.strip_suffix("."), bare, untailed, unlisted, unversioned))
    )
    return pl.concat(
        [
            found.filter(tidy),
            pl.concat(others).unique(["piece", "position", "value"], keep="first", maintain_order=True),
        ]
    )


def with_double_hyphens(found: pl.DataFrame, pieces: pl.DataFrame) -> pl.DataFrame:
    """Typesetting turns the `--` of a DOI into a dash, so add a reading in which each hyphen in turn is doubled."""
    value = pl.col("value")
    hyphenated = found.filter(value.str.contains("-", literal=True))
    texts = pieces.select("piece", "doi", "unstructured").join(hyphenated, on="piece", how="semi")
    dashed = texts.filter(pl.any_horizontal(pl.col("doi", "unstructured").str.contains(r"10\.[0-9]+/\S*[–—]")))
    suspects = hyphenated.join(dashed, on="piece", how="semi")
    patterns = [f"^((?:[^-]*-){{{count}}})" for count in range(1, _MAX_HYPHENS + 1)]
    doubled = [value.str.replace_all("-", "--"), *(value.str.replace(pattern, "$1-") for pattern in patterns)]
    ways = pl.concat(suspects.with_columns(way, pl.col("reading") + 1) for way in doubled)
    return pl.concat([found, ways.join(suspects, on=["piece", "value"], how="anti").unique(maintain_order=True)])


def _without_closing(doi: pl.Expr) -> pl.Expr:
    """Drop the sentence's punctuation and brackets, but no bracket that the DOI itself opened."""
    balanced = r"^(?:[^()\[\]<>{}]|\([^()]*\)|\[[^\[\]]*\]|<[^<>]*>)*"
    return doi.str.extract(balanced, 0).str.strip_chars_end(".,;:!?'")
