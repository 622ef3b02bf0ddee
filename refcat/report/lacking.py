"""The most cited things that the catalog lacks: unmatched references that seem to cite one thing."""

from collections.abc import Sequence
from typing import Any

import orjson
import polars as pl

from refcat.engine.runner import Runner
from refcat.engine.shuffle import partition
from refcat.graph.merge import UNMATCHED_ROWS
from refcat.normalize.schemes import SCHEMES
from refcat.normalize.shown import shown_text
from refcat.schema import KEY
from refcat.storage import BUCKETS, KEY_BUCKET, Output, Part, Partition, Product, Table

TOP = 20
_SPELLINGS = 30  # about how many of a thing's references are read to find how it is usually written
_TEXT_LENGTH = 400
_IDENTIFIERS = (*(scheme.csl for scheme in SCHEMES.values()), "URL", "fatcat")
_KEYS = Table("keys", pl.Schema({"key": KEY, "source_bucket": pl.UInt16()}))


def rank_lacking(run: Runner, graph: Product) -> Product:
    """The note `lacking` lists the things that more than one reference cites."""
    keys = run.map(_list_cited_keys, [(part,) for part in graph[UNMATCHED_ROWS]])[_KEYS]
    counted = run.each(_count_keys, [(some,) for some in partition(run, keys) if some.parts])
    leaders = [leader for product in counted for leader in product.notes["leaders"]]
    top = sorted(leaders, key=lambda leader: (-leader["references"], leader["key"]))[:TOP]
    notes = run.one(_describe, graph[UNMATCHED_ROWS], top).notes if top else {"lacking": []}
    return Product(counts=Product.gather(counted).counts, notes=notes)


def _list_cited_keys(out: Output, part: Part) -> None:
    keys = part.scan().select(key="cited_key", source_bucket="bucket").drop_nulls()
    out.write_bucketed(_KEYS, keys.with_columns(KEY_BUCKET).collect())


def _count_keys(out: Output, keys: Partition) -> None:
    counts = keys.scan().group_by("key").agg(references=pl.len(), first_bucket=pl.col("source_bucket").min())
    repeated = counts.filter(pl.col("references") > 1).collect()
    out.counts["repeated"] = repeated.height
    out.notes["leaders"] = repeated.top_k(TOP, by=["references", "key"], reverse=[False, True]).to_dicts()


def _describe(out: Output, unmatched: Sequence[Part], top: list[dict[str, Any]]) -> None:
    # The citing works of the first buckets are a sample that does not depend on the partitions.
    stops = {thing["key"]: thing["first_bucket"] + BUCKETS * _SPELLINGS // thing["references"] + 1 for thing in top}
    stop = min(max(stops.values()), BUCKETS)
    wanted = pl.DataFrame(list(stops.items()), {"cited_key": pl.UInt64, "stop": pl.Int64}, orient="row")
    nearby = (pl.col("bucket") <= stop - 1) & pl.col("cited_key").is_in(wanted["cited_key"].implode())
    rows = pl.concat(
        part.scan().filter(nearby).select("cited_key", "cited", "bucket").collect().join(wanted, on="cited_key")
        for part in unmatched
        if part.start < stop
    )
    spellings = rows.filter(pl.col("bucket") < pl.col("stop")).partition_by("cited_key", as_dict=True)
    out.notes["lacking"] = [
        {"references": thing["references"], "text": _usual_text(spellings[(thing["key"],)]["cited"].drop_nulls())}
        for thing in top
    ]


def _usual_text(spellings: Sequence[str] | pl.Series) -> str:
    """The commonest of the fuller half, since a bare DOI or a name and a year tell a reader little."""
    texts = sorted((citation_text(orjson.loads(cited)) for cited in spellings), key=lambda text: (len(text), text))
    fuller = texts[len(texts) // 2 :]
    usual = max(fuller, key=fuller.count, default="")
    return pl.select(shown_text(pl.lit(usual)).str.head(_TEXT_LENGTH)).item()


def citation_text(row: dict[str, Any]) -> str:
    """An unmatched biblioref row's target, in a line."""
    if text := row.get("target_unstructured"):
        return " ".join(text.split())
    csl = row.get("target_csl", {})
    authors = ", ".join(filter(None, (_name(author) for author in csl.get("author", [])[:3])))
    year = next(iter(csl.get("issued", {}).get("date-parts", [])), [None])[0]
    place = ":".join(str(csl[name]) for name in ("volume", "page") if csl.get(name))
    venue = " ".join(filter(None, (csl.get("container-title"), place)))
    identifiers = [f"{name} {csl[name]}" for name in _IDENTIFIERS if csl.get(name)]
    fields = (f"{authors} ({year})".strip() if year else authors, csl.get("title"), venue, *identifiers)
    return " ".join(". ".join(field.rstrip(". ") for field in fields if field).split())


def _name(author: dict[str, str]) -> str | None:
    return author.get("literal") or author.get("name") or author.get("family")
