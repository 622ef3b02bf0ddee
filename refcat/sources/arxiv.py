"""arXiv's metadata snapshot: a record for each paper, whatever its versions. It has no references."""

from collections import Counter

import polars as pl
import pyarrow as pa

from refcat.formats import tex
from refcat.formats.blocks import Block
from refcat.formats.json_documents import split_json
from refcat.formats.json_lines import TEXTS, read_json_lines, struct
from refcat.normalize import fields, identifiers
from refcat.normalize.identifiers import NEW_ARXIV, OLD_ARXIV
from refcat.normalize.schemes import ident_of
from refcat.normalize.text import mend, replace_distinct
from refcat.schema import RECORD, RECORDS, conform
from refcat.sources import papers
from refcat.sources.source import Parsed, Source

_PAPER = struct(
    *("id", "title", "authors", "doi", "update_date"),
    versions=pa.list_(struct("created")),
    authors_parsed=pa.list_(TEXTS),
)


def parse(block: Block) -> Parsed:
    lines = read_json_lines(block.data, _PAPER)
    lines.require(pl.col("id").str.contains(rf"(?i)^\s*(?:arxiv:)?(?:{OLD_ARXIV}|{NEW_ARXIV})\s*$"), "no arXiv id")
    rows = lines.rows.with_columns(
        identifiers.without_version(pl.lit(identifiers.arxiv(lines.rows["id"]))).alias("id"),
        _without_tex(lines.rows.select(papers.one_line(pl.col("title"))).to_series()),
        first=_day(pl.col("versions").list.first()),
        last=_day(pl.col("versions").list.last()),
    )
    if rows["authors_parsed"].has_nulls():
        rows = rows.with_columns(pl.col("authors_parsed").fill_null(_people_in(rows)))
    arxiv, people, person = pl.col("id"), pl.col("authors_parsed"), pl.element().list
    surname, given = (fields.unless_empty(person.get(position, null_on_oob=True)) for position in (0, 1))
    # Further DOIs are those of errata and addenda, which are other works.
    journal_doi = pl.col("doi").str.extract(r"(10\.[0-9.]+/\S+?)[,;]?(?:\s|$)").str.to_lowercase()
    records = rows.select(
        "title",
        ident=ident_of("arxiv", arxiv),
        entry="line",
        revision=papers.seconds(pl.col("update_date")),
        type=pl.lit("article"),
        stage=pl.lit("submitted"),
        authors=people.list.eval(pl.concat_str(given, surname, separator=" ", ignore_nulls=True)),
        surnames=people.list.eval(pl.when(given.is_not_null()).then(surname)),
        year=pl.coalesce(pl.col("first").dt.year(), _year_in(arxiv)),
        online_year=pl.coalesce(pl.col("first").dt.year(), _year_in(arxiv)),
        other_year=pl.when(pl.col("last").dt.year() != pl.col("first").dt.year()).then(pl.col("last").dt.year()),
        date=pl.col("first").cast(pl.String),
        publisher=pl.lit("arXiv"),
        arxiv=arxiv,
        relations=pl.when(journal_doi.is_not_null()).then(
            pl.concat_list(fields.relation(pl.lit("version"), ident_of("doi", journal_doi)))
        ),
    )
    return Parsed(lines.lines, {RECORDS: conform(records, RECORD)}, lines.rejections, Counter(records=rows.height))


def _day(version: pl.Expr) -> pl.Expr:
    """From `Mon, 2 Apr 2007 19:18:42 GMT`."""
    return version.struct["created"].str.extract(r"[0-9]+ \w+ [0-9]{4}", 0).str.to_date("%d %b %Y", strict=False)


def _year_in(arxiv: pl.Expr) -> pl.Expr:
    """An id's number begins with the year of its first version. arXiv opened in 1991."""
    return (arxiv.str.extract("[0-9]{2}", 0).cast(pl.Int32) + 9) % 100 + 1991


def _people_in(rows: pl.DataFrame) -> pl.Series:
    """Early snapshots have only `authors`: `A. Vask (Tartu), B. Holm and C. Dray`."""
    written = rows.select(pl.when(pl.col("authors_parsed").is_null()).then("authors")).to_series()
    names = _without_tex(written).str.replace_all(r"\s*\((?:[^()]|\([^()]*\))*\)", "").str.replace_all(r"\sand\s", ",")
    listed = names.str.replace_all(r"\s+", " ").str.split(",")
    return listed.list.eval(pl.concat_list(fields.filled(pl.element()).drop_nulls()))


def _without_tex(text: pl.Series) -> pl.Series:
    """`Gr\\"obner bases of $\\mathbb{Z}_p$` gives `Gröbner bases of Zp`, as a journal would print it."""

    def converted(some: pl.Series) -> pl.Series:
        some = some.str.replace_all(r"\\href\{[^{}]*\}", "")
        some = some.str.replace_all(tex.STYLE, "").str.replace_all(tex.NAMED_LETTER, "$1{}$2")
        some = some.str.replace_all(r"(^|[^\\])~", "$1 ").str.replace_all(r"(^|[^\\])[$^_]+", "$1")
        # The brace ends each command, so that `\in` is not replaced inside `\infty`.
        ended = some.str.replace_all(tex.COMMAND, "$0}")
        plain = replace_distinct(ended, rf"(?:{tex.COMMAND})\}}", lambda ended: tex.command_text(ended[:-1]))
        return plain.str.replace_all("[{}]", "").str.replace_all("  +", " ").str.strip_chars()

    return mend(text, r"[\\${}~]", converted)


SOURCE = Source(
    setting="arxiv",
    task="ReadArxiv",
    help="arXiv's metadata snapshot, or arxiv:latest",
    description="arXiv's metadata snapshot",
    credit="arXiv, which has not reviewed or endorsed this graph",
    terms="CC0",
    tables=(RECORDS,),
    split=split_json,
    parse=parse,
)
