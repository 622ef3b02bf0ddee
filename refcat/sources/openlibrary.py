"""Open Library's dumps: editions, works, authors, redirects and deletes, in any mix."""

from collections import Counter

import polars as pl
import pyarrow as pa
import pyarrow.compute as pc

from refcat.engine.keys import by_hash
from refcat.engine.storage import Table
from refcat.formats.blocks import Block
from refcat.formats.json_lines import TEXTS, read_json_lines, struct
from refcat.formats.lines import OVERLONG, split_lines
from refcat.normalize import fields
from refcat.schema import NUMBER, TEXT, conform
from refcat.sources.source import Parsed, Source

KINDS = ("edition", "work", "author", "redirect", "delete")

# One line of a dump. Keys are given without their folder, as in OL1M.
ENTITY = pl.Schema(
    {
        "ident": TEXT,
        "kind": TEXT,
        "revision": pl.Int64(),
        "location": TEXT,  # where a redirect leads
        "name": TEXT,  # an author's
        "title": TEXT,
        "subtitle": TEXT,
        "work": TEXT,
        "author_idents": pl.List(TEXT),
        "by_statement": TEXT,
        "year": NUMBER,
        "publisher": TEXT,
        "isbns": pl.List(TEXT),
    }
)
ENTITIES = Table("entities", ENTITY, key=by_hash("ident"))

_COLUMNS = (
    r"^(?:\xef\xbb\xbf)? */type/(?P<kind>[!-~]+) *\t *(?P<path>/[^\t]*)\t *(?P<revision>[0-9]*) *\t[^\t]*\t(?P<json>.*)"
)
_DOCUMENT = struct(
    *("title", "title_prefix", "subtitle", "by_statement", "publish_date", "first_publish_date"),
    *("name", "personal_name", "location"),
    authors=pa.list_(struct("key", author=struct("key"))),
    works=pa.list_(struct("key")),
    publishers=TEXTS,
    isbn_10=TEXTS,
    isbn_13=TEXTS,
)
_NOT_A_LINE = "not five tab-separated columns: type, key, revision, time and JSON"


def parse(block: Block) -> Parsed:
    texts = pc.split_pattern(pa.array([block.data], pa.large_binary()), b"\n").flatten()
    columns = pc.extract_regex(texts, _COLUMNS)
    lines = read_json_lines(_documents(texts, columns), _DOCUMENT)
    lines.data = block.data
    heads = pl.DataFrame({name: pc.struct_field(columns, name) for name in ("kind", "path", "revision")})
    heads = heads.cast(pl.String, strict=False).with_row_index("line", 1).cast({"line": pl.Int64})
    lines.rows = lines.rows.join(heads, on="line", how="left", maintain_order="left")
    lines.require(pl.col("path").is_not_null(), _NOT_A_LINE)
    entities = _entities(lines.rows.filter(pl.col("kind").is_in(KINDS)))
    counts = Counter({f"{kind}s": count for kind, count in entities["kind"].value_counts().rows()})
    counts["other_types"] = lines.rows.height - entities.height
    return Parsed(lines.lines, {ENTITIES: entities}, lines.rejections, counts)


def _documents(texts: pa.Array, columns: pa.Array) -> bytes:
    """The JSON of each line. Where a line has none, an empty object stands in for it, to be rejected later."""
    empty, newline = pa.scalar(b"{}", texts.type), pa.scalar(b"\n", texts.type)
    kept_as_is = pc.or_(pc.match_substring_regex(texts, r"^\s*$"), pc.equal(texts, pa.scalar(OVERLONG, texts.type)))
    documents = pc.coalesce(pc.struct_field(columns, "json"), pc.if_else(kept_as_is, texts, empty))
    is_blank = pc.and_(pc.is_valid(columns), pc.match_substring_regex(documents, r"^\s*$"))
    documents = pc.if_else(is_blank, pa.scalar(b"null", texts.type), documents)
    return pc.binary_join(pa.LargeListArray.from_arrays([0, len(documents)], documents), newline)[0].as_py()


def _entities(rows: pl.DataFrame) -> pl.DataFrame:
    link = pl.element().struct
    prefix, title = fields.filled(pl.col("title_prefix")), fields.filled(pl.col("title"))
    gap = pl.when(prefix.str.contains(r"['’-]$")).then(pl.lit("")).otherwise(pl.lit(" "))
    has_prefix = title.str.to_lowercase().str.starts_with((prefix + gap).str.to_lowercase())
    entities = rows.with_columns(
        ident=_ident(pl.col("path")),
        revision=pl.col("revision").cast(pl.Int64, strict=False).fill_null(0),
        location=pl.when(pl.col("kind") == "redirect").then(_ident(pl.col("location"))),
        name=pl.coalesce(fields.filled(pl.col("name")), fields.filled(pl.col("personal_name"))),
        title=pl.when(~has_prefix).then(prefix + gap + title).otherwise(title),
        work=_ident(pl.col("works").list.first().struct["key"]),
        author_idents=pl.col("authors").list.eval(_ident(pl.coalesce(link["author"].struct["key"], link["key"]))),
        year=fields.year_in(pl.coalesce("publish_date", "first_publish_date")),
        publisher=pl.col("publishers").list.first(),
        isbns=pl.concat_list(pl.col("isbn_13").fill_null([]), pl.col("isbn_10").fill_null([])).list.drop_nulls(),
    )
    return conform(entities, ENTITY)


def _ident(path: pl.Expr) -> pl.Expr:
    return fields.filled(path.str.replace(r"^.*/", ""))


SOURCE = Source(
    setting="openlibrary",
    task="ReadOpenLibrary",
    help="Open Library dumps; or openlibrary:latest to download them",
    description="an Open Library dump",
    credit="Open Library, by the Internet Archive",
    terms="CC0",
    tables=(ENTITIES,),
    split=split_lines,
    parse=parse,
)
