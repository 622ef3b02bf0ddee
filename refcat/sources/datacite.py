"""DataCite's records, flat or wrapped, the citations that they declare, and the lists of states beside them."""

import functools
import re
from collections.abc import Iterator

import polars as pl
import pyarrow as pa

from refcat.formats.blocks import Block
from refcat.formats.input_files import InputFile
from refcat.formats.json_documents import split_json
from refcat.formats.json_lines import INTEGER, TEXT, read_json_lines, struct
from refcat.formats.large_tables import IdTable, header_with, read_id_table, split_table
from refcat.normalize import fields, identifiers
from refcat.normalize.schemes import ident_of
from refcat.normalize.text import view
from refcat.schema import RECORDS, REFERENCES
from refcat.sources import papers
from refcat.sources.papers import HAS_DOI, one_line
from refcat.sources.source import Parsed, Source

# An ISNI has the same form, so it is told by its address or by the two ranges from which ORCIDs are issued.
_ORCID = r"orcid\.org/[0-9Xx-]+|(?:0000-000[1-3]|0009-[0-9]{4})-[0-9]{4}-[0-9]{3}[0-9Xx]"
_PLACE = ("volume", "issue", "firstPage", "lastPage")
_TITLES = pa.list_(struct("title", "titleType"))
_PEOPLE = pa.list_(struct("name", "givenName", "familyName", nameIdentifiers=pa.list_(struct("nameIdentifier"))))
_ITEM = struct(
    *("relationType", "relatedItemType", *_PLACE),
    titles=_TITLES,
    relatedItemIdentifier=struct("relatedItemIdentifier", "relatedItemIdentifierType"),
)

_CITES, _IS_CITED = ["References", "Cites"], ["IsReferencedBy", "IsCitedBy"]
_CITED_BY_SCHEME = {"doi": "doi", "pmid": "pmid", "arxiv": "arxiv", "isbn": "isbn", "url": "url", "purl": "url"}
_ONE_WORK = {
    **dict.fromkeys(("IsVersionOf", "HasVersion", "IsNewVersionOf", "IsPreviousVersionOf"), "version"),
    "IsIdenticalTo": "identical",
}

# By `resourceTypeGeneral`. Where that is only `Text`, the depositor's own `resourceType` is looked up too.
_TYPES = {
    **{name: name for name in ("book", "dataset", "report", "software", "standard", "thesis")},
    **dict.fromkeys(("journalarticle", "datapaper", "journalcontribution"), "article-journal"),
    **dict.fromkeys(("conferencepaper", "conferencecontribution"), "paper-conference"),
    **dict.fromkeys(("bookchapter", "chapter", "booksection"), "chapter"),
    **dict.fromkeys(("conferenceproceeding", "monograph"), "book"),
    **dict.fromkeys(("dissertation", "doctoralthesis", "masterthesis", "phdthesis"), "thesis"),
    **dict.fromkeys(("technicalreport", "workingpaper"), "report"),
    **dict.fromkeys(("collection", "physicalobject", "model", "instrument"), "dataset"),
    **dict.fromkeys(("computationalnotebook", "workflow"), "software"),
    **dict.fromkeys(("poster", "presentation"), "speech"),
    "preprint": "article",
    "image": "graphic",
    "audiovisual": "motion_picture",
    "sound": "song",
    "peerreview": "peer_review",
    "journal": "stub",
}
_PUBLICATIONS = ["article", "article-journal", "paper-conference", "chapter", "book", "report", "thesis"]


def split(file: InputFile, block_bytes: int) -> Iterator[Block]:
    header = header_with(file, "state")
    return split_table(file, block_bytes, header) if header else split_json(file, block_bytes)


def parse(block: Block) -> Parsed:
    if block.context:
        return _parse_states(read_id_table(block))
    # Lines that fit the schema are read many times faster, so the schema follows the spelling that the file uses.
    attributes = _attributes(
        publisher=struct("name") if re.search(rb'"publisher": ?\{', block.data[: 1 << 16]) else TEXT,
        year=TEXT if re.search(rb'"publicationYear": ?"', block.data[: 1 << 16]) else INTEGER,
    )
    lines = read_json_lines(block.data, pa.struct([*attributes, ("id", TEXT), ("attributes", attributes)]))
    if not lines.rows["attributes"].is_null().all():
        lines.rows = _unwrapped(lines.rows, attributes)
    lines.rows = lines.rows.with_columns(doi=pl.coalesce("doi", "id"))
    lines.require(pl.col("doi").str.contains(HAS_DOI), "no DOI")
    own_fields = pl.col("titles", "creators", "types", "state", "isActive", "relatedIdentifiers", "publicationYear")
    lines.require(pl.any_horizontal(own_fields.is_not_null()), "not a DataCite record")
    records = _with_links(_records(lines.rows))
    return papers.parsed(lines.lines, lines.rejections, records, _references(records))


@functools.cache
def _attributes(publisher: pa.DataType, year: pa.DataType) -> pa.StructType:
    return struct(
        *("doi", "state", "updated", "version"),
        isActive=pa.bool_(),
        publisher=publisher,
        publicationYear=year,
        titles=_TITLES,
        creators=_PEOPLE,
        types=struct("resourceTypeGeneral", "resourceType"),
        dates=pa.list_(struct("date", "dateType")),
        container=struct("type", "title", "identifier", "identifierType", *_PLACE),
        identifiers=pa.list_(struct("identifier", "identifierType")),
        relatedIdentifiers=pa.list_(struct("relationType", "relatedIdentifier", "relatedIdentifierType")),
        relatedItems=pa.list_(_ITEM),
    )


def _unwrapped(rows: pl.DataFrame, attributes: pa.StructType) -> pl.DataFrame:
    if not rows["attributes"].has_nulls():
        return rows.select("line", "id", pl.col("attributes").struct.unnest())
    return rows.select(
        "line", "id", *(pl.coalesce(pl.col("attributes").struct[name], name) for name in attributes.names)
    )


def _parse_states(table: IdTable) -> Parsed:
    """A monthly file has no record for a DOI that was withdrawn: only this list says so."""
    state = table.column("state").str.to_lowercase()
    table.require(table.column("doi").str.contains(HAS_DOI), "no DOI")
    table.require(state.is_in(["findable", "registered", "draft"]), "the state is not findable, registered or draft")
    records = table.rows.filter(state != "findable").select(
        entry="line",
        ident=ident_of("doi", table.column("doi")),
        revision=papers.seconds(table.column("updated")),
        deleted=True,
        references=pl.lit(None, pl.List(pl.String)),
    )
    return papers.parsed(table.lines, table.rejections, records, REFERENCES.empty())


def _records(rows: pl.DataFrame) -> pl.DataFrame:
    item, publisher = pl.element().struct, pl.col("publisher")
    name = pl.coalesce(fields.filled(item["givenName"] + " " + item["familyName"]), item["name"], item["familyName"])
    # A name such as `(:unav)` is DataCite's way to say that there is none.
    is_named = name.str.contains(r"\S") & ~name.str.starts_with("(:")
    rows = (
        rows.with_columns(
            published_in=pl.col("relatedItems").list.filter(item["relationType"] == "IsPublishedIn").list.first(),
            people=pl.col("creators").list.filter(is_named),
        )
        .with_columns(
            doi=identifiers.doi(rows["doi"]),
            authors=pl.col("people").list.eval(name),
            venue=_venue(),
            year=fields.year_in(pl.col("publicationYear").cast(pl.String)),
            deleted=pl.when(~pl.col("isActive") | (pl.col("state").str.to_lowercase() != "findable")).then(True),
        )
        .with_columns(type=_type())
    )
    venue = pl.col("venue").struct
    has_authors = pl.col("people").list.len() > 0
    issued = _first("dates", item["dateType"] == "Issued", "date").str.extract("^[0-9]{4}(?:-[0-9]{2}){0,2}", 0)
    isbns = pl.col("identifiers").list.filter(item["identifierType"] == "ISBN").list.eval(item["identifier"])
    issn = fields.issn(pl.when(venue["identifierType"].str.ends_with("ISSN")).then(venue["identifier"]))
    named = pl.col("people").list.eval(item["nameIdentifiers"].list.eval(item["nameIdentifier"]).list.join(" "))
    return rows.select(
        *("doi", "year", "type", "deleted"),
        ident=ident_of("doi", pl.col("doi")),
        entry="line",
        revision=papers.seconds(pl.col("updated")),
        stage=pl.when(pl.col("type") == "article").then(pl.lit("submitted")).otherwise(pl.lit("published")),
        title=one_line(pl.coalesce(_title(None), pl.col("titles").list.first().struct["title"])),
        subtitle=one_line(_title("Subtitle")),
        original_title=one_line(_title("TranslatedTitle")),
        authors=pl.when(has_authors).then("authors"),
        surnames=pl.when(has_authors).then(pl.col("people").list.eval(item["familyName"])),
        **fields.orcids(named.list.eval(pl.element().str.extract(_ORCID, 0))),
        date=pl.when(issued.str.head(4) == pl.col("year").cast(pl.String)).then(issued),
        container=one_line(venue["title"]),
        issn=issn,
        issns=fields.list_of(issn),
        publisher=one_line(publisher.struct["name"] if rows.schema["publisher"].is_nested() else publisher),
        volume=venue["volume"],
        issue=venue["issue"],
        pages=papers.page_range(venue["firstPage"], venue["lastPage"]),
        edition="version",
        arxiv=papers.arxiv_in(pl.col("doi")),
        # A chapter or a figure often carries its book's.
        isbns=pl.when(pl.col("type") == "book").then(fields.filled_list(isbns)),
        related=pl.when(pl.col("deleted").is_null()).then(_related()),
    )


def _first(items: str, condition: pl.Expr, member: str) -> pl.Expr:
    return pl.col(items).list.eval(pl.when(condition).then(pl.element().struct[member])).list.drop_nulls().list.first()


def _title(kind: str | None) -> pl.Expr:
    given = pl.element().struct["titleType"]
    return _first("titles", given == kind if kind else given.fill_null("") == "", "title")


def _venue() -> pl.Expr:
    """The journal, series or book that it is in. `container` may also be the repository, which no reference names."""
    item = pl.col("published_in")
    identified, container = item.struct["relatedItemIdentifier"].struct, pl.col("container").struct
    in_item = {
        "type": item.struct["relatedItemType"],
        "title": item.struct["titles"].list.first().struct["title"],
        "identifier": identified["relatedItemIdentifier"],
        "identifierType": identified["relatedItemIdentifierType"],
        **{name: item.struct[name] for name in _PLACE},
    }
    is_venue = ~container["type"].str.ends_with("Repository").fill_null(False)
    return pl.struct(
        pl.coalesce(value, pl.when(is_venue).then(container[name])).alias(name) for name, value in in_item.items()
    )


def _type() -> pl.Expr:
    general, own = (
        pl.col("types").struct[name].str.to_lowercase().str.replace_all("[^a-z]", "")
        for name in ("resourceTypeGeneral", "resourceType")
    )
    venue = pl.col("venue").struct
    in_journal = (venue["type"] == "Journal") | (venue["identifierType"].str.ends_with("ISSN") & (own == "article"))
    return pl.coalesce(
        pl.when(papers.arxiv_in(pl.col("doi")).is_not_null()).then(pl.lit("article")),
        general.replace_strict(_TYPES, default=None),
        own.replace_strict(_TYPES, default=None),
        pl.when(in_journal).then(pl.lit("article-journal")),
    )


def _related() -> pl.Expr:
    """The record's relations, from both of the lists that may hold them."""
    item = pl.element().struct
    identified = item["relatedItemIdentifier"].struct
    of_items = pl.struct(
        relationType=item["relationType"],
        relatedIdentifier=identified["relatedItemIdentifier"],
        relatedIdentifierType=identified["relatedItemIdentifierType"],
    )
    plain = pl.col("relatedIdentifiers").fill_null([])
    return plain.list.concat(pl.col("relatedItems").list.eval(of_items).fill_null([]))


def _with_links(records: pl.DataFrame) -> pl.DataFrame:
    """Adds the columns `references`, both outgoing and incoming, and `relations`."""
    how, scheme, value = pl.col("how"), pl.col("scheme"), pl.col("value")
    links = (
        records.select("entry", "related", own_doi="doi", own_type="type")
        .explode("related", empty_as_null=False, keep_nulls=False)
        .unnest("related")
        .rename({"relationType": "how", "relatedIdentifier": "value", "relatedIdentifierType": "scheme"})
        .filter(how.is_in([*_CITES, *_IS_CITED, *_ONE_WORK]))
        .with_columns(scheme.str.to_lowercase(), fields.filled(value))
        .drop_nulls("value")
    )
    # Depositors often call a DOI a URL, and a URL a DOI.
    is_doi = value.str.contains(rf"(?i)^(?:doi: ?|(?:https?://)?(?:dx\.|www\.)?doi\.org/)?{HAS_DOI}")
    links = links.with_columns(
        scheme=pl.when(is_doi | ((scheme == "doi") & value.str.contains(HAS_DOI)))
        .then(pl.lit("doi"))
        .when(value.str.contains("^https?://") & ~scheme.is_in(["pmid", "arxiv"]).fill_null(False))
        .then(pl.lit("url"))
        .otherwise(scheme)
    ).with_columns(other=_ident())
    # A web page that is said to cite the record is nearly always the record's own, and is no node of the graph.
    cited = links.filter(how.is_in(_CITES) | (how.is_in(_IS_CITED) & pl.col("other").is_not_null()))
    references = (
        cited.sort(how.is_in(_IS_CITED), maintain_order=True)
        .group_by("entry")
        .agg(references=pl.struct("scheme", "value", citing=pl.when(how.is_in(_IS_CITED)).then("other")))
    )
    for lists in (references, _relations(links)):
        records = records.join(lists, on="entry", how="left", maintain_order="left")
    return records


def _ident() -> pl.Expr:
    """The ident of the release that a link names. Cited identifiers are left for matching to read."""
    scheme = pl.col("scheme")
    doi, pmid, arxiv = (
        view(pl.when(scheme == name, ~pl.col("how").is_in(_CITES)).then("value"), canonical)
        for name, canonical in (("doi", identifiers.doi), ("pmid", identifiers.pmid), ("arxiv", identifiers.arxiv))
    )
    return pl.coalesce(
        ident_of("doi", doi), ident_of("pmid", pmid), ident_of("arxiv", identifiers.without_version(arxiv))
    )


def _relations(links: pl.DataFrame) -> pl.DataFrame:
    """Within a repository, which is a DOI prefix, its software declares versions. Beyond it people do, and they call a
    dataset a version of its paper. So there only a publication's one link to what it is a copy of is taken."""
    how, other = pl.col("how"), pl.col("other")
    declared = links.filter(how.is_in(list(_ONE_WORK)), other != ident_of("doi", pl.col("own_doi")))
    is_near = other.str.starts_with(ident_of("doi", pl.col("own_doi").str.extract("^[^/]+/", 0)))
    is_copy = ~is_near & how.is_in(["IsVersionOf", "IsIdenticalTo"]) & pl.col("own_type").is_in(_PUBLICATIONS)
    is_only_copy = is_copy & (pl.when(is_copy).then(other).drop_nulls().n_unique().over("entry") == 1)
    relation = pl.struct(kind=how.replace_strict(_ONE_WORK), ident=other)
    return declared.filter(is_near | is_only_copy).group_by("entry").agg(relations=relation)


def _references(records: pl.DataFrame) -> pl.DataFrame:
    """An incoming link, such as `IsCitedBy`, becomes a reference from the other work, with no position."""
    listed = papers.listed_by(records, "datacite").unnest("references")
    is_outgoing = pl.col("citing").is_null()
    column = pl.when(is_outgoing).then(pl.col("scheme").replace_strict(_CITED_BY_SCHEME, default="unstructured"))
    cited = {name: pl.when(column == name).then("value") for name in (*_CITED_BY_SCHEME.values(), "unstructured")}
    own_doi = pl.when(~is_outgoing).then(pl.col("source_ident").str.strip_prefix("doi:"))
    return listed.with_columns(
        pl.when(is_outgoing).then(pl.col("index", "source_year", "source_stage")),
        source_ident=pl.coalesce("citing", "source_ident"),
        **cited | {"doi": pl.coalesce(cited["doi"], own_doi)},
    )


SOURCE = Source(
    setting="datacite",
    task="ReadDatacite",
    help="DataCite's data file, or pages of its API",
    description="a file of DataCite records",
    credit="DataCite and its members",
    terms="CC0",
    tables=(RECORDS, REFERENCES),
    provenances=("datacite",),
    split=split,
    parse=parse,
    not_data=r"status\.json",
    allows_empty_files=True,
)
