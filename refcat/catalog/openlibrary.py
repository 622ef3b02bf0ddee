"""Joins Open Library's editions, works, authors and redirects into records of books."""

from collections.abc import Sequence

import polars as pl

from refcat.engine.keys import BY_HASH
from refcat.engine.lookup import Lookup, look_up, request_table, write_request
from refcat.engine.runner import Runner
from refcat.engine.shuffle import partition
from refcat.engine.storage import Output, Part, Partition, Product, Table
from refcat.engine.unit import UnitFunction
from refcat.normalize import fields
from refcat.schema import FLAG, KEY, RECORD, RECORDS, TEXT, TEXTS, conform
from refcat.sources.openlibrary import ENTITIES, ENTITY

# Each round doubles the length of the chains of redirects that are followed to their end.
REDIRECT_ROUNDS = 6

_KEY = pl.col("ident").hash().alias("key")
_BOOK = {
    name: ENTITY[name]
    for name in ("ident", "work", "title", "subtitle", "author_idents", "by_statement", "year", "publisher", "isbns")
}
_OF_WORK = {"work_title": TEXT, "work_author_idents": TEXTS}

# Tables to look entities up in.
_AUTHORS = Table("authors", pl.Schema({"key": KEY, "ident": TEXT, "name": TEXT}), key=BY_HASH)
_WORKS = Table("works", pl.Schema({"key": KEY, "work": TEXT, **_OF_WORK}), key=BY_HASH)
_REDIRECT_TABLE = Table("redirect-table", pl.Schema({"key": KEY, "ident": TEXT, "location": TEXT}), key=BY_HASH)
# The intermediate tables. Each part is written with a request for the entities that its rows name.
_REDIRECTS = Table("redirects", pl.Schema({"ident": TEXT, "location": TEXT}))
_BOOKS = Table("books", pl.Schema(_BOOK))
_REDIRECTED_BOOKS = Table("redirected-books", pl.Schema({**_BOOK, "is_work": FLAG}))
_BOOKS_WITH_WORKS = Table("books-with-works", pl.Schema({**_BOOK, "is_work": FLAG, **_OF_WORK}))


def join_openlibrary(run: Runner, dumps: Product) -> Product:
    """RECORDS: a row for each edition, and one for each work."""
    if not dumps[ENTITIES]:
        return Product()
    latest = run.map(_sort_by_kind, [(some,) for some in partition(run, dumps[ENTITIES], growth=2)])
    books = _look_up(run, _apply_redirects, _final_redirects(run, latest), latest, _BOOKS)
    with_works = _look_up(run, _add_works, books[_WORKS], books, _REDIRECTED_BOOKS)
    return _look_up(run, _add_authors, latest[_AUTHORS], with_works, _BOOKS_WITH_WORKS)


def _look_up(run: Runner, function: UnitFunction, table: Sequence[Part], asking: Product, rows: Table) -> Product:
    return look_up(run, function, table, asking[_request(rows)], [(part,) for part in asking[rows]])


def _request(rows: Table) -> Table:
    return request_table(f"{rows.name}-request")


def _write_asking(out: Output, table: Table, rows: pl.DataFrame, *idents: pl.Series) -> None:
    """Write rows, and ask for the entities that they name."""
    out.write(table, rows)
    write_request(out, _request(table), pl.concat(idents).drop_nulls().hash())


def _sort_by_kind(out: Output, some: Partition) -> None:
    entities = _latest_revisions(some.read().drop("bucket"))
    kind = pl.col("kind")
    out.write(_AUTHORS, entities.filter(kind == "author").select(_KEY, "ident", "name").drop_nulls(), some)
    leads_to_its_kind = pl.col("location").str.tail(1) == pl.col("ident").str.tail(1)
    _write_redirects(out, entities.filter(leads_to_its_kind).select("ident", "location"))
    work = pl.when(kind == "edition").then("work").otherwise("ident")
    books = entities.filter(kind.is_in(["edition", "work"])).with_columns(work=work).select(*_BOOK)
    _write_asking(out, _BOOKS, books, books["work"], books["author_idents"].explode())


def _latest_revisions(entities: pl.DataFrame) -> pl.DataFrame:
    """A key may be in the dumps of several months, or be deleted or redirected in a later one."""
    if entities["ident"].n_unique() == entities.height:
        return entities
    is_gone = pl.col("kind").is_in(["redirect", "delete"])
    in_order = entities.sort("revision", is_gone, pl.struct(pl.all()).hash())
    return in_order.unique("ident", keep="last", maintain_order=True)


def _write_redirects(out: Output, redirects: pl.DataFrame) -> None:
    out.write(_REDIRECT_TABLE, redirects.with_columns(_KEY))
    _write_asking(out, _REDIRECTS, redirects, redirects["location"])
    out.counts["open_redirects"] = redirects.height


def _final_redirects(run: Runner, redirects: Product) -> list[Part]:
    for rounds_left in reversed(range(REDIRECT_ROUNDS + 1)):
        if not redirects.counts["open_redirects"]:
            break
        step = _follow_redirects if rounds_left else _drop_endless_redirects
        redirects = _look_up(run, step, redirects[_REDIRECT_TABLE], redirects, _REDIRECTS)
    return redirects[_REDIRECT_TABLE]


def _follow_redirects(out: Output, onward: Lookup, part: Part) -> None:
    found = onward.read()
    _write_redirects(out, part.read().with_columns(_redirected(pl.col("location"), found)))
    out.counts["open_redirects"] = found.height


def _drop_endless_redirects(out: Output, onward: Lookup, part: Part) -> None:
    _write_redirects(out, part.read().join(onward.read(), left_on="location", right_on="ident", how="anti"))


def _redirected(ident: pl.Expr, redirects: pl.DataFrame) -> pl.Expr:
    return ident.replace(redirects["ident"], redirects["location"])


def _apply_redirects(out: Output, redirects: Lookup, part: Part) -> None:
    found = redirects.read()
    books = part.read().with_columns(
        pl.col("author_idents").list.eval(_redirected(pl.element(), found)),
        work=_redirected(pl.col("work"), found).fill_null(pl.col("ident")),
        is_work=pl.col("ident").eq_missing(pl.col("work")),
    )
    works = books.filter("is_work").select(_KEY, work="ident", work_title="title", work_author_idents="author_idents")
    out.write(_WORKS, works)
    _write_asking(out, _REDIRECTED_BOOKS, books, books.filter(~pl.col("is_work"))["work"])


def _add_works(out: Output, works: Lookup, part: Part) -> None:
    books = part.read().join(works.read().drop("key"), on="work", how="left", maintain_order="left")
    _write_asking(
        out, _BOOKS_WITH_WORKS, books, books["author_idents"].explode(), books["work_author_idents"].explode()
    )


def _add_authors(out: Output, authors: Lookup, part: Part) -> None:
    found = authors.read()
    name = pl.element().replace_strict(found["ident"], found["name"], default=None, return_dtype=pl.String)
    choices = [pl.col(idents).list.eval(name) for idents in ("author_idents", "work_author_idents")]
    choices = [names.list.drop_nulls() for names in (*choices, _names_in(pl.col("by_statement")))]
    title, work_title = pl.col("title"), pl.col("work_title")
    books = part.read().with_columns(
        type=pl.lit("book"),
        title=pl.coalesce(title, work_title),
        original_title=pl.when(title.str.to_lowercase() != work_title.str.to_lowercase()).then(work_title),
        authors=pl.coalesce(pl.when(names.list.len() > 0).then(names) for names in choices),
    )
    if books.height:
        out.write(RECORDS, conform(books, RECORD))
    works = int(books["is_work"].sum())
    out.counts.update(works=works, editions=books.height - works)


def _names_in(statement: pl.Expr) -> pl.Expr:
    """The names in `edited by A. Roan and B. Lund ; with drawings by C. Berg.`: those before the semicolon."""
    first = statement.str.replace(r"(?s);.*|(?i:,? (?:with|translated|illustrated|foreword)\b.*)", "")
    plain = first.str.replace_all(r"(?i)[\[\]]|\.\.\.|\bet al\b\.?|\b(?:eds?|editors?|jr|sr)\b\.?", "")
    names = plain.str.replace(r"(?i)^.*?\bby\s|^\s*(?:par|von|por)\s", "").str.replace_all(r" (?:and|&|et|und) ", ",")
    return names.str.split(",").list.eval(fields.filled(pl.element().str.strip_chars(" .")))
