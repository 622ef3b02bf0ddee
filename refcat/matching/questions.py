"""What Crossref is asked about a reference: its DOIs, or else a search for its words."""

import polars as pl

col = pl.col

NOT_ASKED = "notasked"  # the reason of an unmatched reference whose question is still open
SEARCHED_FIELDS = ("unstructured", "authors", "year", "title", "subtitle", "container", "volume", "issue", "pages")
_MAX_CHARACTERS = 500
_LEAST_WORDS = 3
_WHOLE_STRING = 30  # a shorter string is only a note beside the fields
_ADDRESSES = r"(?i)(?:\b(?:https?|ftp)://|\bwww\.|\bdoi:\s*|\b10\.[0-9]{4,9}/)\S+"
ASKABLE_DOI = r"^10\.[0-9]{4,9}/[^\s,]{1,200}$"  # a comma would end it


def askable_dois(mentions: pl.DataFrame) -> pl.DataFrame:
    """The `piece` and `question` of each DOI among MENTION rows."""
    dois = mentions.filter(col("scheme") == "doi", col("value").str.contains(ASKABLE_DOI))
    return dois.select("piece", question="value").unique(maintain_order=True)


def searches(references: pl.DataFrame) -> pl.DataFrame:
    """For each `ref` that says enough: the `text` to send, without URLs, and its bare words as the `question`."""
    authors = col("authors").list.head(3).list.join(", ")
    fields = pl.concat_str(authors, *SEARCHED_FIELDS[2:], "unstructured", separator=". ", ignore_nulls=True)
    chosen = pl.when(col("unstructured").str.len_chars() > _WHOLE_STRING).then("unstructured").otherwise(fields)
    text = chosen.str.replace_all(_ADDRESSES, " ").str.replace_all(r"[\s\p{Cc}]+", " ").str.strip_chars()
    # Most of a long string is authors, and the title and journal come last.
    ends = pl.concat_str(text.str.head(_MAX_CHARACTERS // 5), text.str.tail(_MAX_CHARACTERS * 4 // 5), separator=" ")
    rows = references.filter(pl.any_horizontal(col("unstructured", "title", "container").is_not_null()))
    rows = rows.select("ref", text=pl.when(text.str.len_chars() > _MAX_CHARACTERS).then(ends).otherwise(text))
    rows = rows.with_columns(question=col("text").str.to_lowercase().str.replace_all(r"\W+", " ").str.strip_chars())
    words = col("question").str.count_matches(r"\p{Han}|[^ \p{Han}]+")
    return rows.filter(words >= _LEAST_WORDS)
