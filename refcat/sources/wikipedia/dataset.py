"""Datasets made from Wikipedia: mwcites' TSV, and Wikipedia Citations in its layouts of 2020 and later.

`updated_identifier` and `acquired_ID_list` are never read: they are the dataset's guesses, not the article's words.
"""

import re
from collections.abc import Iterator

import polars as pl

from refcat.errors import RefcatError
from refcat.formats.blocks import Block, Rejection
from refcat.formats.headers import header_naming
from refcat.formats.input_files import InputFile
from refcat.formats.large_tables import header_of, split_table, table_rows
from refcat.normalize import fields
from refcat.normalize.schemes import SCHEMES
from refcat.sources.wikipedia import parameters

_FIELDS = (
    *("title", "chapter", "authors", "id_list", "date", "periodical", "encyclopedia", "volume", "issue", "pages"),
    *("url", "publishername", "citations"),
)
_LATER_LAYOUT = "actual_label"
# The later layout has these only in the citation's wikitext.
_TEMPLATE_PARAMETERS = {
    "date": "year|date",
    "periodical": "journal|periodical|magazine|newspaper|website|work",
    "chapter": "chapter",
    "volume": "volume",
    "issue": "issue",
    "pages": "pages?",
    "publishername": "publisher",
}
_IDENTIFIERS = {name: "|".join(parameters.FIELDS[name]) for name in SCHEMES}  # as keys of ID_list
_ESCAPE = (
    r"\\(?:ud[89ab][0-9a-f]{2}\\ud[c-f][0-9a-f]{2}|x[0-9a-f]{2}|u[0-9a-f]{4}|U00(?:0[0-9a-f]|10)[0-9a-f]{4}|[nrt\\'])"
)

_MWCITES_COLUMNS = ("page_title", "type", "id")
_NO_HEADER = "this is neither an XML dump, Parquet nor mwcites' TSV, whose header names page_title, type and id"
_MWCITES_TYPES = {"doi": ["doi"], "pmid": ["pmid"], "pmcid": ["pmc", "pmcid"], "arxiv": ["arxiv"], "isbn": ["isbn"]}


def columns(names: list[str]) -> list[str]:
    """Which of a file's columns to read."""
    spelled = {name.lower(): name for name in names}
    if "page_title" not in spelled or not {"title", "id_list"} & set(spelled):
        raise RefcatError(
            "this is not a file of Wikipedia citations, which has the columns page_title, and Title or ID_list"
        )
    wanted = {"page_title", _LATER_LAYOUT, *_FIELDS} - ({"citations"} if "date" in spelled else set())
    return [name for lowered, name in spelled.items() if lowered in wanted]


def citations(rows: pl.DataFrame) -> pl.DataFrame:
    rows = _tidy(rows.rename(str.lower))
    title, chapter, ids = pl.col("title"), pl.col("chapter"), pl.col("id_list")
    cited = rows.select(
        *("line", "page_title", "volume", "issue", "pages", "url", "id_list"),
        *(_value(ids, key).alias(name) for name, key in _IDENTIFIERS.items()),
        title=pl.coalesce(chapter, title),
        container=pl.coalesce(pl.when(chapter.is_not_null()).then(title), "periodical", "encyclopedia"),
        authors=pl.coalesce(_names(pl.col("authors")), _vancouver_names(_template_parameter("vauthors"))),
        year=fields.year_in(pl.col("date")),
        publisher="publishername",
    )
    says_nothing_else = pl.all_horizontal(pl.col("title", "container", "url", *_IDENTIFIERS).is_null())
    return cited.with_columns(fields.pmcid(pl.col("pmcid")), unstructured=pl.when(says_nothing_else).then(ids))


def _tidy(rows: pl.DataFrame) -> pl.DataFrame:
    """Every field as plain text or null, with `authors` and `id_list` in the notation of 2020."""
    notated = ("authors", "id_list")
    # The later layout was cut out of Python's `repr` of each template, and its lists went through `repr` again.
    escaped_twice = notated if _LATER_LAYOUT in rows.columns else ()
    rows = rows.select("line", *(_as_text(rows, name) for name in ("page_title", *_FIELDS)))
    rows = rows.with_columns(_unquote(pl.col(name)) for name in notated)
    rows = rows.with_columns(_unescape(rows[name]) for name in _FIELDS)
    rows = rows.with_columns(_unescape(rows[name]) for name in escaped_twice)
    rows = rows.with_columns(fields.filled(pl.col(name)) for name in _FIELDS)
    rows = rows.with_columns(
        pl.coalesce(name, _template_parameter(spellings)) for name, spellings in _TEMPLATE_PARAMETERS.items()
    )
    return rows.with_columns(_without_markup(pl.col("title", "chapter", "periodical", "publishername", "volume")))


def _as_text(rows: pl.DataFrame, name: str) -> pl.Expr:
    if name not in rows.columns:
        return pl.lit(None, pl.String).alias(name)
    if rows.schema[name].is_nested():
        raise RefcatError(f"the column {name} is of type {rows.schema[name]}, and should be text")
    return pl.col(name).cast(pl.String, strict=False)


def _unquote(text: pl.Expr) -> pl.Expr:
    """`{'DOI': '10.1/a'}` as `{DOI=10.1/a}`."""
    single, double = r"'((?:[^'\\]|\\.)*)'", r'"((?:[^"\\]|\\.)*)"'
    return text.str.replace_all(rf"""u?['"](\w+)['"]:\s*u?(?:{single}|{double})""", "${1}=${2}${3}")


def _unescape(texts: pl.Series) -> pl.Series:
    """Undo Python's backslash escapes, each distinct one once."""
    escapes = sorted(texts.str.extract_all(_ESCAPE).explode().drop_nulls().unique(), key=len, reverse=True)
    if not escapes:
        return texts
    decoded = (escape.encode().decode("unicode_escape").encode("utf-16", "surrogatepass") for escape in escapes)
    characters = [re.sub(r"\s", " ", units.decode("utf-16", "replace")) for units in decoded]
    return texts.str.replace_many(escapes, characters, leftmost=True)


def _template_parameter(spellings: str) -> pl.Expr:
    """The first of these parameters that has a value. Templates are often pasted with the others left empty."""
    nested = r"\[\[[^\]]*\]\]|\{\{[^}]*\}\}"
    found = pl.col("citations").str.extract(rf"\|\s*(?:{spellings})\s*=\s*((?:{nested}|[^|}}\s])(?:{nested}|[^|}}])*)")
    return fields.filled(found)


def _without_markup(text: pl.Expr) -> pl.Expr:
    return text.str.replace_all(r"\[\[(?:[^\]|]*\|)?([^\]]*)\]\]|'{2,}|<!--.*?-->", "${1}")


def _value(pairs: pl.Expr, key: str) -> pl.Expr:
    """A value from `{A=1, B=2}`. Values hold commas and braces, so only the next key or the end ends one."""
    return fields.filled(pairs.str.extract(rf"(?s)(?:\{{|, )(?i:{key})=(.*?)(?:, [A-Za-z_]+=|\}}$)"))


def _vancouver_names(authors: pl.Expr) -> pl.Expr:
    """From `Orlen P, Vask T, etal`. Double brackets hold an organisation."""
    name = fields.filled(pl.element().str.replace_all(r"\(\(|\)\)|\bet ?al\b\.?", ""))
    return fields.filled_list(_without_markup(authors).str.extract_all(r"\s*\(\(.*?\)\)|[^,]+").list.eval(name))


def _names(authors: pl.Expr) -> pl.Expr:
    person = pl.element()
    name = pl.concat_str(_value(person, "first"), _value(person, "last"), separator=" ", ignore_nulls=True)
    return fields.filled_list(authors.str.extract_all(r"\{[^{}]*\}").list.eval(fields.filled(_without_markup(name))))


def split_mwcites(file: InputFile, block_bytes: int) -> Iterator[Block]:
    return split_table(file, block_bytes, header_naming(_MWCITES_COLUMNS, _NO_HEADER))


def read_mwcites(data: bytes, context: str) -> tuple[pl.DataFrame, list[Rejection]]:
    """mwcites writes an identifier a line, with the article that holds it."""
    header = header_of(context)
    rows = table_rows(data, header, {name: header.names.index(name) for name in _MWCITES_COLUMNS})
    rows = rows.with_columns(fields.ident(pl.col("type")), fields.filled(pl.col("id")))
    unnamed = pl.when(pl.col("type").is_null() | pl.col("id").is_null()).then(pl.lit("no type or no id"))
    rows = rows.with_columns(pl.coalesce("fault", unnamed))
    rejections = [Rejection(*row) for row in rows.drop_nulls("fault").select("line", "fault", "text").rows()]
    return _identifiers(rows.filter(pl.col("fault").is_null())), rejections


def _identifiers(rows: pl.DataFrame) -> pl.DataFrame:
    kind, value = pl.col("type"), pl.col("id")
    known = [name for names in _MWCITES_TYPES.values() for name in names]
    return rows.select(
        "line",
        "page_title",
        *(pl.when(kind.is_in(names)).then(value).alias(field) for field, names in _MWCITES_TYPES.items()),
        unstructured=pl.when(~kind.is_in(known)).then(kind.str.to_uppercase() + " " + value),
    ).with_columns(fields.pmcid(pl.col("pmcid")))
