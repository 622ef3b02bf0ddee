"""fatcat's release export: records, and the references inside them."""

from collections import Counter

import polars as pl
import pyarrow as pa

from refcat.formats.blocks import Block
from refcat.formats.json_documents import split_json
from refcat.formats.json_lines import INTEGER, TEXTS, JsonLines, read_json_lines, struct
from refcat.formats.json_values import load_object
from refcat.normalize import fields
from refcat.normalize.schemes import ident_of
from refcat.schema import RECORD, RECORDS, REFERENCE, REFERENCES, conform
from refcat.sources.source import Parsed, Source

_REFERENCE_EXTRA = struct(
    *("unstructured", "subtitle", "publisher", "volume", "issue", "pages", "page", "edition"),
    *("journal-title", "volume-title", "series-title"),
    *("doi", "pmid", "pmcid", "arxiv_id", "isbn13", "isbn", "url"),
    authors=TEXTS,
    crossref=struct("author", "unstructured", "volume", "doi"),  # where imports of 2018 put them
)
_RELATIONS = pa.list_(struct("relationType", "relatedIdentifier"))
_ISSNS = ("issnp", "issne")  # of a container. Older exports have them in its `extra`
_RELEASE = struct(
    *("ident", "work_id", "state", "redirect", "title", "subtitle", "original_title", "release_type", "release_stage"),
    *("release_date", "volume", "issue", "pages", "number", "publisher", "container_id", "version", "withdrawn_status"),
    release_year=INTEGER,
    ext_ids=struct("doi", "pmid", "pmcid", "arxiv", "jstor", "hdl", "wikidata_qid", "isbn13"),
    container=struct(
        "name", "issnl", *_ISSNS, extra=struct("abbrev", "acronym", "original_name", *_ISSNS, aliases=TEXTS)
    ),
    contribs=pa.list_(struct("raw_name", "given_name", "surname", "role", creator=struct("orcid"))),
    extra=struct(
        "container_name",
        subtitle=TEXTS,
        crossref=struct("type", subtitle=TEXTS),
        pubmed=struct(pub_types=TEXTS),
        datacite=struct(relations=_RELATIONS),
    ),
    refs=pa.list_(
        struct(
            *("key", "title", "container_name", "locator", "target_release_id"),
            index=INTEGER,
            year=INTEGER,
            extra=_REFERENCE_EXTRA,
        )
    ),
)
_VERSION_RELATIONS = ["IsVersionOf", "HasVersion", "IsIdenticalTo", "IsNewVersionOf", "IsPreviousVersionOf"]
_ORIGINS = {"pubmed": "pub_types", "crossref": "type", "datacite": "relations"}  # each with a member that is usual

_extra = pl.col("extra").struct


def parse_records(block: Block) -> Parsed:
    return parse(block, unread="refs")


def parse(block: Block, unread: str = "") -> Parsed:
    lines = read_json_lines(block.data, _RELEASE, unread)
    lines.require(fields.ident(pl.col("ident")).is_not_null(), "no release ident")
    own_fields = pl.col("work_id", "title", "ext_ids", "refs", "redirect", "release_year", "contribs")
    lines.require(pl.any_horizontal(own_fields.is_not_null(), pl.col("state") == "deleted"), "not a release")
    releases = lines.rows.with_columns(fields.ident(pl.col(name)) for name in ("ident", "work_id", "redirect", "state"))
    releases = releases.with_columns(provenance=_provenances(lines))
    tables = {RECORDS: _records(releases.drop("refs")), REFERENCES: _references(releases)}
    counts = Counter(records=releases.height, references=int(releases["refs"].list.len().sum()))
    return Parsed(lines.lines, tables, lines.rejections, counts)


def _records(releases: pl.DataFrame) -> pl.DataFrame:
    person, relation, container = pl.element().struct, pl.element().struct, pl.col("container").struct
    name = pl.coalesce(
        person["raw_name"], pl.concat_str(person["given_name"], person["surname"], separator=" ", ignore_nulls=True)
    )
    authors = pl.col("contribs").list.filter(person["role"].fill_null("author") == "author")
    people = pl.when(authors.list.len() > 0).then(authors).otherwise("contribs")
    versions = _extra["datacite"].struct["relations"].list.filter(relation["relationType"].is_in(_VERSION_RELATIONS))
    kind, names = _extra["crossref"].struct["type"], container["extra"].struct
    records = releases.with_columns(people=people).select(
        *("ident", "redirect", "title", "original_title", "volume", "issue", "pages", "publisher"),
        pl.col("ext_ids").struct.field("doi", "pmid", "pmcid", "arxiv", "jstor", "hdl"),
        wikidata=pl.col("ext_ids").struct["wikidata_qid"],
        entry="line",
        deleted=pl.when(pl.col("state").is_in(["deleted", "wip"])).then(True),
        work=pl.coalesce("work_id", "ident"),
        type=pl.when(kind.is_in(["journal-issue", "journal-volume"])).then(kind).otherwise("release_type"),
        stage="release_stage",
        subtitle=pl.coalesce(
            "subtitle", _extra["subtitle"].list.first(), _extra["crossref"].struct["subtitle"].list.first()
        ),
        authors=pl.col("people").list.eval(name),
        surnames=pl.col("people").list.eval(person["surname"]),
        given_names=pl.col("people").list.eval(person["given_name"]),
        year=pl.coalesce(fields.year(pl.col("release_year")), fields.year_in(pl.col("release_date"))),
        date=pl.col("release_date").str.extract(r"^([0-9]{4}(?:-[0-9]{2}){0,2})(?:$|[T ])"),
        container=pl.coalesce(container["name"], _extra["container_name"]),
        container_abbrev=names["abbrev"],
        container_aliases=fields.filled_list(
            pl.concat_list(names["acronym"], names["original_name"], names["aliases"].fill_null([]))
        ),
        **fields.orcids(pl.col("people").list.eval(person["creator"].struct["orcid"])),
        edition="version",
        retracted=pl.when(pl.col("withdrawn_status") == "retracted").then(True),
        issn=pl.coalesce(fields.issn(container["issnl"]), "container_id"),
        issns=fields.issns(
            pl.concat_list(container["issnl"], *(at[name] for at in (container, names) for name in _ISSNS))
        ),
        article_number="number",
        isbns=fields.list_of(pl.col("ext_ids").struct["isbn13"]),
        relations=versions.list.eval(
            fields.relation(pl.lit("version"), ident_of("doi", relation["relatedIdentifier"]))
        ),
    )
    return conform(records, RECORD)


def _provenances(lines: JsonLines) -> pl.Series:
    """Each release's provenance is the first origin in its `extra` that is not empty. In doubt, the line is parsed."""
    present = [pl.when(_extra[name].is_not_null()).then(pl.lit(f"fatcat-{name}")) for name in _ORIGINS]
    seems_empty = pl.any_horizontal(
        _extra[name].is_not_null() & _extra[name].struct[member].is_null() for name, member in _ORIGINS.items()
    )
    rows = lines.rows.select(
        "line", provenance=pl.coalesce(*present, pl.lit("fatcat")), unsure=seems_empty & (pl.col("refs").list.len() > 0)
    )
    unsure = rows["unsure"].arg_true()
    return rows["provenance"].scatter(unsure, [_provenance(text) for text in lines.texts(rows["line"][unsure])])


def _provenance(line: bytes) -> str:
    extra = load_object(line)["extra"]
    return next((f"fatcat-{name}" for name in _ORIGINS if isinstance(extra, dict) and extra.get(name)), "fatcat")


def _references(releases: pl.DataFrame) -> pl.DataFrame:
    listed = releases.select(
        "refs",
        position=pl.int_ranges(pl.col("refs").list.len()),
        entry="line",
        source_ident="ident",
        source_work="work_id",
        source_year=fields.year(pl.col("release_year")),
        source_stage="release_stage",
        provenance="provenance",
    )
    entries = listed.explode("refs", "position", empty_as_null=False, keep_nulls=False).unnest("refs").unnest("extra")
    # Crossref's importer keeps the first page in `locator`.
    first_page = pl.when(pl.col("provenance") == "fatcat-crossref").then("locator")
    early, container, volume = pl.col("crossref").struct, pl.col("container_name"), pl.col("volume-title")
    journal = pl.coalesce("journal-title", pl.when(container.ne_missing(volume)).then(container))
    references = entries.with_columns(
        *fields.title_and_container(pl.col("title"), journal, volume, pl.col("series-title")),
        *(pl.coalesce(name, early[name]) for name in ("unstructured", "volume", "doi")),
        authors=pl.coalesce("authors", fields.list_of(early["author"])),
        index=pl.coalesce(fields.index(pl.col("index") + 1), pl.col("position") + 1),
        year=fields.year(pl.col("year")),
        pages=pl.coalesce("pages", "page", first_page),
        target_ident="target_release_id",
        arxiv="arxiv_id",
        isbn=pl.coalesce("isbn13", "isbn"),
    )
    return conform(references, REFERENCE)


SOURCE = Source(
    setting="releases",
    task="ReadReleases",
    help="fatcat release export; or fatcat:latest, or fatcat:ITEM, to download one",
    description="a fatcat release export",
    credit="fatcat, by the Internet Archive",
    terms="CC0",
    tables=(RECORDS, REFERENCES),
    provenances=("fatcat-crossref", "fatcat-pubmed", "fatcat-datacite", "fatcat"),
    split=split_json,
    parse=parse,
    parse_records=parse_records,
)
