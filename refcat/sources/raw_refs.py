"""Raw reference lines, as fatcat-scholar writes them."""

from collections import Counter

import polars as pl

from refcat.formats.blocks import Block
from refcat.formats.json_documents import split_json
from refcat.formats.json_lines import INTEGER, TEXTS, read_json_lines, struct
from refcat.normalize import fields
from refcat.schema import REFERENCE, REFERENCES, conform
from refcat.sources.source import Parsed, Source

_LINE = struct(
    *("release_ident", "work_ident", "release_stage", "key", "locator", "target_release_id", "ref_source"),
    release_year=INTEGER,
    index=INTEGER,
    biblio=struct(
        *("unstructured", "title", "subtitle", "container_name", "publisher", "volume", "issue", "pages", "version"),
        *("doi", "pmid", "pmcid", "arxiv_id", "isbn", "url"),
        contrib_raw_names=TEXTS,
        year=INTEGER,
    ),
)


def parse(block: Block) -> Parsed:
    lines = read_json_lines(block.data, _LINE)
    lines.require(pl.col("biblio").is_not_null() | pl.col("target_release_id").is_not_null(), "no biblio object")
    lines.require(fields.ident(pl.col("release_ident")).is_not_null(), "no release_ident, so nothing cites it")
    provenance = fields.ident(pl.col("ref_source")).fill_null("unknown")
    references = lines.rows.unnest("biblio").with_columns(
        source_ident=fields.ident(pl.col("release_ident")),
        source_work=fields.ident(pl.col("work_ident")),
        source_year=fields.year(pl.col("release_year")),
        source_stage="release_stage",
        provenance=provenance,
        index=fields.index(pl.col("index")),
        target_ident="target_release_id",
        authors="contrib_raw_names",
        year=fields.year(pl.col("year")),
        container="container_name",
        pages=pl.coalesce("pages", pl.when(provenance == "fatcat-crossref").then("locator")),
        arxiv="arxiv_id",
        edition="version",
    )
    said = pl.col("unstructured", "title", "container")
    references = references.with_columns(pl.when(said.str.contains(r"\S")).then(said))
    counts = Counter(references=lines.lines - len(lines.rejections))
    return Parsed(lines.lines, {REFERENCES: conform(references, REFERENCE)}, lines.rejections, counts)


SOURCE = Source(
    setting="refs",
    task="ReadRefs",
    help="raw reference lines",
    description="a file of raw reference lines",
    credit="Raw references given by the builder",
    terms="those of their sources, which each row names as its provenance",
    tables=(REFERENCES,),
    split=split_json,
    parse=parse,
)
