"""The result for one piece of a reference: a row for each link, or one row with the reason why it has none."""

import polars as pl

from refcat.schema import FLAG, NUMBER, TEXT, TEXTS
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
        "is_tied": FLAG,  # different works fit its description equally well, whatever the `reason` says
        # Only for a book, which Open Library may have too.
        "book_title": TEXT,
        "book_authors": TEXT,
        "book_isbns": TEXTS,
    }
)

# The columns of DECISION, as expressions over a judged pair.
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
