"""CDX and CDXJ files: indexes of web captures, one a line."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

import polars as pl

from refcat.errors import RefcatError
from refcat.formats.blocks import Block, Rejection
from refcat.formats.input_files import InputFile
from refcat.formats.lines import CUT_OFF, OVERLONG, OVERLONG_CAUSE, split_lines, text_lines
from refcat.normalize.captures import KEY, LISTED_CAPTURES, SUCCESSFUL, capture_time, thin
from refcat.normalize.surt import surt
from refcat.normalize.text import mend
from refcat.sources.source import Parsed, Source

# The forms of 7, 9 and 11 fields all begin so: key, timestamp, URL, media type, status, digest.
_USUAL_LEGEND = "N b a m s k"
_FIELDS = {"b": "timestamp", "a": "original", "m": "mime", "s": "status", "k": "digest"}
_JSON_FIELDS = {"url": "original", "mime": "mime", "status": "status", "digest": "digest"}
_NOT_A_CAPTURE = r"^(?:$|(?i-u:CDX) |[!@](?:meta|OpenWayback-CDXJ|context|id|keys) )"
_JSON_LINE = r"^[^ ]+ [^ ]+ \{"


def split(file: InputFile, block_bytes: int) -> Iterator[Block]:
    legend = ""
    for block in split_lines(file, block_bytes):
        if not legend and block.data.strip():
            legend = _legend(block)
        if block.may_be_cut and _ends_in_a_short_line(block):
            raise RefcatError(f"line {block.line_in_file(block.last_line)}: {CUT_OFF}")
        yield replace(block, context=legend)


def _ends_in_a_short_line(block: Block) -> bool:
    """A line that is cut after its status can still be read, but has fewer fields than those before it."""
    *before, last = (line.split() for line in block.data.rsplit(b"\n", 10)[-10:])
    captures = [fields for fields in (*before, last) if len(fields) > 2 and fields[1].isdigit()]
    return last in captures[1:] and all(len(last) < len(fields) for fields in captures[:-1])


def _legend(block: Block) -> str:
    words = block.data.lstrip()[:200].splitlines()[0].decode(errors="replace").split()
    if words[0].upper() != "CDX":
        return _USUAL_LEGEND
    if missing := [letter for letter in "bas" if letter not in words[1:]]:
        raise RefcatError(f"line 1: the CDX legend lacks the field {missing[0]!r} ({_FIELDS[missing[0]]})")
    return " ".join(words[1:])


def parse(block: Block) -> Parsed:
    lines = _lines(block.data)
    is_json = lines["text"].str.contains(_JSON_LINE)
    rows = pl.concat([_cdx(lines.filter(~is_json), block.context), _cdxj(lines.filter(is_json))], how="diagonal")
    rows = rows.with_columns(cause=_fault())
    faulty = rows.drop_nulls("cause")["line", "cause", "text"].rows()
    rejections = [Rejection(line, cause, text, references=0) for line, cause, text in faulty]
    captures = _usable(rows.filter(pl.col("cause").is_null()))
    tables = {LISTED_CAPTURES: thin(captures, "revisit")}
    return Parsed(lines.height, tables, rejections, Counter(usable=captures.height))


def _lines(data: bytes) -> pl.DataFrame:
    lines = text_lines(data)
    text = mend(lines["text"].str.strip_chars(" \t\ufeff"), "\t|  ", lambda text: text.str.replace_all("[ \t]+", " "))
    return lines.with_columns(text).filter(~pl.col("text").str.contains(_NOT_A_CAPTURE))


def _cdx(lines: pl.DataFrame, legend: str) -> pl.DataFrame:
    letters = (legend or _USUAL_LEGEND).split()
    positions = {name: letters.index(letter) for letter, name in _FIELDS.items() if letter in letters}
    fields = lines["text"].str.split_exact(" ", max(positions.values())).struct.unnest()
    return lines.with_columns(**{name: fields.to_series(position) for name, position in positions.items()})


def _cdxj(lines: pl.DataFrame) -> pl.DataFrame:
    """Uses regular expressions, since a JSON parser would fail the whole block for one bad line."""
    text = pl.col("text")
    values = {
        name: text.str.extract(rf'"{key}" ?: ?("(?:[^"\\]|\\.)*"|[0-9]+)').str.strip_chars('"')
        for key, name in _JSON_FIELDS.items()
    }
    rows = lines.with_columns(timestamp=text.str.split_exact(" ", 1).struct[1], **values)
    escaped = pl.when(pl.col("original").str.contains("\\", literal=True)).then('"' + pl.col("original") + '"')
    url = pl.coalesce(escaped.str.json_path_match("$"), "original")
    return rows.with_columns(pl.col("status").fill_null("-"), original=pl.when(text.str.ends_with("}")).then(url))


def _fault() -> pl.Expr:
    faults = {
        OVERLONG_CAUSE: pl.col("text") == OVERLONG.decode(),
        "no timestamp": ~pl.col("timestamp").str.contains("^[0-9]{4,17}$"),
        "no URL, or the line is cut short": pl.col("original").is_null() | pl.col("status").is_null(),
        "no status code": ~pl.col("status").str.contains("^-?[0-9]*$"),
    }
    return pl.coalesce(pl.when(fault.fill_null(True)).then(pl.lit(cause)) for cause, fault in faults.items())


def _usable(rows: pl.DataFrame) -> pl.DataFrame:
    """The successful captures, and the revisit records. Their keys are recomputed, since indexers differ in theirs."""
    revisit = (pl.col("status") == "-") & pl.col("mime").str.to_lowercase().eq_missing("warc/revisit")
    digest = pl.col("digest").replace("-", None).str.to_uppercase().str.strip_prefix("SHA1:")
    rows = rows.filter(pl.col("status").is_in(SUCCESSFUL) | revisit).select(
        "original",
        capture_time(pl.col("timestamp")),
        revisit=revisit,
        digest=pl.when(digest.is_not_null()).then(digest.hash()),
    )
    runs = rows["original"].rle().struct["value"]  # an index is sorted, so a page's captures are mostly neighbours
    rows = rows.with_columns(surt=surt(runs).gather(rows["original"].rle_id()))
    return rows.drop_nulls(["time", "surt"]).with_columns(KEY)


SOURCE = Source(
    setting="cdx",
    task="ReadCaptures",
    help="CDX or CDXJ files of web captures",
    description="a CDX or CDXJ file",
    credit="Indexes of web captures",
    terms="those of the archive that made them",
    tables=(LISTED_CAPTURES,),
    split=split,
    parse=parse,
)
