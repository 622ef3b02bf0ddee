"""OpenAlex works, as JSON lines, API pages or Parquet, and its lists of deleted and merged works.

Its references are links that its own matcher has made, with no text.
"""

from collections.abc import Iterator

import polars as pl
import pyarrow as pa

from refcat.formats import parquet
from refcat.formats.blocks import Block, Rejection
from refcat.formats.input_files import InputFile
from refcat.formats.json_documents import split_json
from refcat.formats.json_lines import INTEGER, TEXTS, read_json_lines, struct
from refcat.formats.large_tables import IdTable, header_with, read_id_table, split_table
from refcat.formats.parquet import leaf_columns, shaped
from refcat.normalize import fields, identifiers
from refcat.normalize.schemes import ident_of
from refcat.normalize.text import view
from refcat.schema import RECORDS, REFERENCES
from refcat.sources import papers
from refcat.sources.papers import one_line
from refcat.sources.source import Parsed, Source

_VENUE = struct("display_name", "issn_l", "type", "host_organization_name", issn=TEXTS)
_WORK = struct(
    *("id", "doi", "title", "display_name", "type", "type_crossref", "publication_date", "updated_date"),
    publication_year=INTEGER,
    is_paratext=pa.bool_(),
    ids=struct("pmid", "pmcid"),
    biblio=struct("volume", "issue", "first_page", "last_page"),
    authorships=pa.list_(struct("raw_author_name", author=struct("display_name", "orcid"))),
    primary_location=struct("landing_page_url", "raw_source_name", "raw_type", source=_VENUE),
    referenced_works=TEXTS,
)
NO_ID = "no OpenAlex work id"
_DAY = 24 * 60 * 60

# OpenAlex calls nearly every paper an `article`, so those are told apart by their venue.
_PAPERS = ["article", "review", "letter", "editorial", "erratum", "retraction", "data-paper", "software-paper"]
_TYPES = {
    **{name: name for name in ("book", "dataset", "report", "software", "standard")},
    **dict.fromkeys(("preprint", "posted-content"), "article"),
    **dict.fromkeys(("conference-paper", "proceedings-article"), "paper-conference"),
    **dict.fromkeys(("book-chapter", "book-section"), "chapter"),
    **dict.fromkeys(("supplementary-materials", "component"), "component"),
    **dict.fromkeys(("paratext", "libguides"), "stub"),
    "journal-article": "article-journal",
    "book-review": "review-book",
    "conference-abstract": "abstract",
    "dissertation": "thesis",
    "monograph": "book",
    "peer-review": "peer_review",
    "reference-entry": "entry",
}


def split(file: InputFile, block_bytes: int) -> Iterator[Block]:
    if parquet.is_parquet(file):
        # With its authors and links, a work is several times the size of the row that `split_parquet` expects.
        return parquet.split_parquet(file, block_bytes // 8, _columns)
    if header := header_with(file, "work_id", "merge_into_id"):
        return split_table(file, block_bytes, header)
    return split_json(file, block_bytes)


def work_id(text: pl.Expr) -> pl.Expr:
    return view(text, identifiers.openalex)


def _columns(names: list[str]) -> list[str]:
    return leaf_columns(_WORK) if "id" in names else names[:1]


def parse(block: Block) -> Parsed:
    if block.context == parquet.CONTEXT:
        rows = shaped(parquet.read_block(block), _WORK)
        is_work = work_id(pl.col("id")).is_not_null()
        rejections = [Rejection(line, NO_ID, id or "") for line, id in rows.filter(~is_work)["line", "id"].rows()]
        lines, works = rows.height, _works(rows.filter(is_work))
    elif block.context:
        table = read_id_table(block)
        table.require(work_id(table.column("work_id", "id")).is_not_null(), NO_ID)
        lines, rejections, works = table.lines, table.rejections, _withdrawn(table)
    else:
        read = read_json_lines(block.data, _WORK)
        read.require(work_id(pl.col("id")).is_not_null(), NO_ID)
        lines, rejections, works = read.lines, read.rejections, _works(read.rows)
    links = papers.listed_by(works, "openalex")
    cited = pl.col("references").str.strip_prefix("https://openalex.org/")
    return papers.parsed(lines, rejections, works, links.with_columns(openalex=cited))


def _works(rows: pl.DataFrame) -> pl.DataFrame:
    rows = rows.with_columns(openalex=identifiers.openalex(rows["id"]), doi=identifiers.doi(rows["doi"]))
    location, ids, biblio = (pl.col(name).struct for name in ("primary_location", "ids", "biblio"))
    venue, authorship = location["source"].struct, pl.element().struct
    # A repository, or `Springer eBooks`, is where OpenAlex found the work, and not what a reference would name.
    is_venue = ~venue["type"].is_in(["repository", "ebook platform", "metadata"]).fill_null(False)
    on_arxiv = location["landing_page_url"].str.extract(r"arxiv\.org/abs/(\S+?)(?:v[0-9]+)?$")
    name = pl.coalesce(authorship["author"].struct["display_name"], authorship["raw_author_name"])
    rows = rows.with_columns(pl.col("authorships").list.filter(name.is_not_null()))
    return rows.select(
        "doi",
        "openalex",
        ident=ident_of("openalex", pl.col("openalex")),
        entry="line",
        revision=papers.seconds(pl.col("updated_date")),
        type=_type(),
        stage=pl.when(pl.col("type").is_in(["preprint", "posted-content"]))
        .then(pl.lit("submitted"))
        .otherwise(pl.lit("published")),
        title=one_line(pl.coalesce("title", "display_name")),
        authors=fields.filled_list(pl.col("authorships").list.eval(name)),
        **fields.orcids(pl.col("authorships").list.eval(authorship["author"].struct["orcid"])),
        year=pl.coalesce(fields.year(pl.col("publication_year")), fields.year_in(pl.col("publication_date"))),
        # OpenAlex writes 1 January where it knows only the year.
        date=pl.col("publication_date").str.head(10).str.strip_suffix("-01-01"),
        container=pl.coalesce(
            pl.when(is_venue).then(venue["display_name"]),
            pl.when(location["raw_source_name"].ne_missing(venue["display_name"])).then(location["raw_source_name"]),
        ),
        issn=pl.when(is_venue).then(fields.issn(venue["issn_l"])),
        issns=pl.when(is_venue).then(fields.issns(pl.concat_list(venue["issn_l"], venue["issn"].fill_null([])))),
        publisher=pl.when(venue["type"].ne_missing("repository")).then(venue["host_organization_name"]),
        volume=biblio["volume"],
        issue=biblio["issue"],
        pages=papers.page_range(biblio["first_page"], biblio["last_page"]),
        pmid=ids["pmid"].str.extract("([0-9]+)/?$"),
        pmcid=fields.pmcid(ids["pmcid"].str.extract("([0-9]+)/?$")),
        arxiv=pl.when(pl.col("doi").is_null()).then(on_arxiv).otherwise(papers.arxiv_in(pl.col("doi"))),
        references="referenced_works",
    )


def _type() -> pl.Expr:
    location = pl.col("primary_location").struct
    venue, registered = location["source"].struct["type"], pl.coalesce("type_crossref", location["raw_type"])
    by_venue = venue.replace_strict({"journal": "article-journal", "conference": "paper-conference"}, default=None)
    by_registration = registered.replace_strict(_TYPES, default=None)
    return (
        pl.when("is_paratext")
        .then(pl.lit("stub"))
        .when(pl.col("type").is_in(_PAPERS))
        .then(pl.coalesce(by_registration, by_venue))
        .otherwise(pl.coalesce(pl.col("type").replace_strict(_TYPES, default=None), by_registration))
    )


def _withdrawn(table: IdTable) -> pl.DataFrame:
    """`merged_ids.csv` names the work that survives, and `deleted_ids.csv` names none."""
    rows = table.rows.select(
        entry="line",
        work=table.column("work_id", "id"),
        survivor=table.column("merge_into_id"),
        day=papers.seconds(table.column("deleted_date", "merge_date").str.head(10)),
    )
    work, survivor = (ident_of("openalex", pl.lit(identifiers.openalex(rows[name]))) for name in ("work", "survivor"))
    return rows.select(
        "entry",
        ident=work,
        redirect=survivor,
        deleted=pl.when(survivor.is_null()).then(True),
        # It outranks an update of the same day, or all updates if it has no date. A merge outranks a deletion.
        revision=pl.when(pl.col("day") > 0).then(pl.col("day") + _DAY - 1).otherwise(1 << 62)
        + survivor.is_not_null().cast(pl.Int64),
        year=None,
        stage=None,
        references=pl.lit(None, pl.List(pl.String)),
    )


SOURCE = Source(
    setting="openalex",
    task="ReadOpenAlex",
    help="OpenAlex works, deleted_ids.csv and merged_ids.csv, or openalex:latest",
    description="a file of OpenAlex works",
    credit="OpenAlex, by OurResearch",
    terms="CC0",
    tables=(RECORDS, REFERENCES),
    provenances=("openalex",),
    split=split,
    parse=parse,
)
