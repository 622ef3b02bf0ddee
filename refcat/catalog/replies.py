"""Turns Crossref's stored replies into records, and into a table of what has been asked."""

from collections.abc import Iterable, Sequence

import polars as pl

from refcat.engine.keys import BY_HASH
from refcat.engine.runner import Runner
from refcat.engine.storage import Output, Product, Table
from refcat.fetch.replies import Slice, work_lines
from refcat.formats.blocks import Block
from refcat.reading.contract import parse_block
from refcat.schema import KEY, RECORDS, TEXT
from refcat.sources import crossref

SOURCE = "crossref_replies"  # the name of these records' source, which ranks below all others
# What came of a question. A DOI that any reply has brought is `found`.
OUTCOMES = ("answered", "refused", "found")
ASKED = Table("asked", pl.Schema({"key": KEY, "question": TEXT, "month": TEXT, "outcome": TEXT}), key=BY_HASH)


def records_of(lines: Iterable[bytes]) -> pl.DataFrame:
    """RECORD rows of Crossref works. Their own references are left out, since they are no part of the user's graph."""
    distinct = b"".join(dict.fromkeys(lines))
    records = parse_block(crossref.SOURCE, Block(distinct)).tables[RECORDS] if distinct else RECORDS.empty()
    return records.with_columns(on_demand=True)


def read_replies(run: Runner, replies: Sequence[Slice]) -> Product:
    return Product.gather([run.map(_read_records, [(some,) for some in replies]), read_asked(run, replies)])


def read_asked(run: Runner, replies: Sequence[Slice]) -> Product:
    """Even without replies, ASKED has a part, which gives look-ups their columns."""
    return run.map(_read_asked, [(some,) for some in replies] or [(None,)])


def _read_records(out: Output, replies: Slice) -> None:
    records = records_of(line for (works,) in replies.read("works") for line in work_lines(works))
    if records.height:
        out.write(RECORDS, records)
    out.counts["records"] = records.height


def _read_asked(out: Output, replies: Slice | None) -> None:
    rows = pl.DataFrame(replies.read(*OUTCOMES) if replies else [], dict.fromkeys(OUTCOMES, TEXT), orient="row")
    lists = rows.unpivot(variable_name="outcome").select("outcome", question=pl.col("value").str.split("\n"))
    asked = lists.explode("question").filter(pl.col("question") != "").unique(maintain_order=True)
    month = pl.lit(replies.month if replies else "")
    out.write(ASKED, asked.with_columns(key=pl.col("question").hash(), month=month))
    out.counts["requests"] = rows.height
