"""What is decided of a piece of a reference: a row for each of its links, or one that says why it has none."""

import polars as pl

from refcat.schema import NUMBER, TEXT, TEXTS
from refcat.verify.conditions import book
from refcat.verify.evidence import record
from refcat.verify.judge import REASON, STATUS

DECISION = pl.Schema(
    {
        "piece": pl.UInt32(),
        "ident": TEXT,  # null if nothing is linked
        "work": TEXT,
        "year": NUMBER,  # null for a book, whose editions have many
        "status": TEXT,
        "reason": TEXT,
        "step": TEXT,
        "conflict": TEXT,
        # Only for a book, which Open Library may have too.
        "book_title": TEXT,
        "book_authors": TEXT,
        "book_isbns": TEXTS,
    }
)

# From a judged pair.
LINK = {
    "ident": record("ident"),
    "work": record("work"),
    "year": pl.when(~book).then(record("year")),
    "status": STATUS,
    "reason": REASON,
    "book_title": pl.when(book).then(record("title")),
    "book_authors": pl.when(book).then(record("names")),
    "book_isbns": pl.when(book).then(record("isbns")),
}
