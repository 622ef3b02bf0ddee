"""The fields of the records and references that sources give. Each is declared here and nowhere else."""

from dataclasses import dataclass
from enum import Enum

import polars as pl

from refcat.engine.storage import Table
from refcat.normalize.schemes import RECORD_SCHEMES, SCHEMES

TEXT = pl.String()
TEXTS = pl.List(pl.String)
NUMBER = pl.Int32()
FLAG = pl.Boolean()
KEY = pl.UInt64()

# What a record says of another, by that one's ident. The kinds `preprint`, `version`, `alias` and `identical`
# make the two one work, whereas `retracts` and `reinstates` do not.
RELATIONS = pl.List(pl.Struct({"kind": TEXT, "ident": TEXT}))


class Merge(Enum):
    """How a release that has several records gets the value of a field."""

    FIRST = "from the first source that has it"
    POOLED = "the distinct items of all the records' lists"
    ANY = "true if any record says so"
    ALL = "true if every record says so"
    NEVER = "it describes the record, and not the release"


@dataclass(frozen=True)
class Field:
    dtype: pl.DataType
    published: str = ""  # what the manual says of its column. A record's field without this is not in works/
    merge: Merge = Merge.FIRST
    prefer: tuple[str, ...] = ()  # the sources that go first, ahead of the registry's order
    goes_with: str = ""  # it is taken from the record that gives this other field


def schema_of(fields: dict[str, Field]) -> pl.Schema:
    return pl.Schema({name: field.dtype for name, field in fields.items()})


# One source's description of a citable thing, as that source spells it.
FIELDS = {
    # What its source knows it by: a fatcat ident, or an identifier such as `pmid:123`.
    "ident": Field(TEXT, merge=Merge.NEVER),
    "work": Field(TEXT, merge=Merge.NEVER),  # fatcat's
    # A reader gives the record's line in the block, here and on each of its references.
    "entry": Field(KEY, merge=Merge.NEVER),
    # Of a source's records with one ident the highest wins, and then the last one read.
    "revision": Field(pl.Int64(), merge=Merge.NEVER),
    # A record without a `revision` is compared by this with the record that has the highest.
    "revised": Field(pl.Int64(), merge=Merge.NEVER),
    "deleted": Field(FLAG, merge=Merge.NEVER),  # it only says that the source no longer has this ident
    "redirect": Field(TEXT, merge=Merge.NEVER),  # the ident that this one was merged into
    **{name: Field(TEXT, "An identifier") for name in RECORD_SCHEMES},
    "isbns": Field(TEXTS, "Its ISBNs, with 13 digits", Merge.POOLED),
    # fatcat's types and stages are finer than the others'.
    "type": Field(TEXT, "In fatcat's terms: `article-journal`, `paper-conference`, `book`…", prefer=("releases",)),
    "stage": Field(TEXT, "In fatcat's terms: `submitted`, `published`…", prefer=("releases",)),
    "title": Field(TEXT, "With its subtitle, and without markup"),
    "subtitle": Field(TEXT, goes_with="title"),
    "original_title": Field(TEXT),
    "authors": Field(TEXTS, "The whole names of the first 30 authors, in order"),
    "surnames": Field(TEXTS, goes_with="authors"),  # an item is null where the source does not split a name
    "given_names": Field(TEXTS, goes_with="authors"),  # only from a source whose whole names may be in any order
    "author_orcids": Field(TEXTS, goes_with="authors"),  # an item is null for an author without one
    "orcids": Field(TEXTS, "Those that a source gives for any of the authors", Merge.POOLED),
    "year": Field(NUMBER, "The source's main year, which for Crossref is the earlier of the next two"),
    "print_year": Field(NUMBER, "The year in print, or of the issue. From Crossref, PubMed and JATS"),
    "online_year": Field(NUMBER, "The year in which it came online. From those and from arXiv"),
    "date": Field(TEXT, "`1999`, `1999-09` or `1999-09-30`", goes_with="year"),
    "other_year": Field(NUMBER),  # where it came out online in one year and in print in another
    "container": Field(TEXT, "The journal, proceedings or book that it is in"),
    "container_abbrev": Field(TEXT),
    "container_aliases": Field(TEXTS, merge=Merge.POOLED),  # any further names
    # These two sources give the linking ISSN, which is one for print and online.
    "issn": Field(TEXT, "The journal's ISSN, or else fatcat's container id", prefer=("releases", "pubmed")),
    "issns": Field(TEXTS, "All of the journal's ISSNs that its records give: print, online and linking", Merge.POOLED),
    "publisher": Field(TEXT, "The publisher's name"),
    "volume": Field(TEXT, "As the source writes it"),
    "issue": Field(TEXT, "As the source writes it"),
    "pages": Field(TEXT, "As the source writes them"),
    "article_number": Field(TEXT),
    "edition": Field(TEXT),  # of a book, or the version of a program or dataset
    "retracted": Field(FLAG, "Its record, its title or a retraction notice says so", Merge.ANY),
    # It was fetched because a reference asked for it, so it says nothing of how well the catalog covers its journal.
    "on_demand": Field(FLAG, merge=Merge.ALL),
    "relations": Field(RELATIONS, merge=Merge.POOLED),
}
RECORD = schema_of(FIELDS)
RECORDS = Table("records", RECORD)

# One entry of a reference list, as its source spells it.
REFERENCE = pl.Schema(
    {
        # The citing side is named by one of these two.
        "source_ident": TEXT,  # a fatcat ident, or an identifier such as `doi:10.5555/a`
        "source_article": TEXT,  # en:Title
        "source_work": TEXT,
        "source_year": NUMBER,
        "source_stage": TEXT,
        "provenance": TEXT,
        "entry": KEY,  # that of the record which lists it, so that it goes when that is replaced
        "index": NUMBER,  # from 1
        "key": TEXT,
        "locator": TEXT,
        "target_ident": TEXT,
        "unstructured": TEXT,
        "title": TEXT,
        "subtitle": TEXT,
        "authors": TEXTS,
        "year": NUMBER,
        "container": TEXT,
        "publisher": TEXT,
        "volume": TEXT,
        "issue": TEXT,
        "pages": TEXT,
        "edition": TEXT,
        **dict.fromkeys(SCHEMES, TEXT),  # `isbn` may hold several
        "url": TEXT,
    }
)
REFERENCES = Table("references", REFERENCE)

# The fields of REFERENCE that say what is cited.
CITED_FIELDS = REFERENCE.names()[REFERENCE.names().index("target_ident") :]


def conform(frame: pl.DataFrame, schema: pl.Schema) -> pl.DataFrame:
    """Give a frame exactly the schema's columns, with nulls for those that it lacks."""
    missing = [pl.lit(None, dtype).alias(name) for name, dtype in schema.items() if name not in frame.columns]
    return frame.with_columns(missing).select(pl.col(name).cast(dtype) for name, dtype in schema.items())
