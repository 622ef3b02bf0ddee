"""The most cited things that the catalog lacks: unmatched references that seem to cite one thing."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import orjson
import polars as pl

from refcat.engine.hashes import runs
from refcat.engine.runner import Runner
from refcat.engine.shuffle import partition
from refcat.engine.storage import Output, Part, Partition, Product
from refcat.graph.biblioref import BIBLIOREF, SEGMENTS, read_lines
from refcat.graph.tables import UNMATCHED_KEYS
from refcat.normalize.shown import shown_text
from refcat.publish.report.citation_text import citation_text

col = pl.col

TOP = 20
_SPELLINGS = 30  # about how many of a thing's references are read to find how it is usually written
_MAX_SPELLINGS = 300
_TEXT_LENGTH = 400


def rank_lacking(run: Runner, graph: Product) -> Product:
    """The note `lacking` lists the things that more than one reference cites."""
    counted = run.each(_count_keys, [(some,) for some in partition(run, graph[UNMATCHED_KEYS]) if some.parts])
    leaders = [leader for product in counted for leader in product.notes["leaders"]]
    top = sorted(leaders, key=lambda leader: (-leader["references"], leader["key"]))[:TOP]
    notes = run.one(_describe, graph[BIBLIOREF], graph[SEGMENTS], top).notes if top else {"lacking": []}
    return Product(counts=Product.gather(counted).counts, notes=notes)


def _count_keys(out: Output, some: Partition) -> None:
    keys = some.read("key")["key"].sort()
    starts, lengths = runs(keys)
    repeated = pl.DataFrame({"key": keys.gather(starts), "references": lengths})
    repeated = repeated.filter(col("references") > 1)
    out.counts["repeated"] = repeated.height
    leaders = repeated.top_k(TOP, by=["references", "key"], reverse=[False, True])
    rows = some.scan().filter(col("key").is_in(leaders["key"].implode())).collect()
    # The citing works of the first buckets are a sample that does not depend on the partitions.
    sample = rows.filter(col("source_bucket").rank("min").over("key") <= _SPELLINGS).sort("source_bucket", "line")
    spellings = sample.group_by("key").agg(rows=pl.struct("unit", "line").head(_MAX_SPELLINGS))
    out.notes["leaders"] = leaders.join(spellings, on="key").to_dicts()


def _describe(out: Output, files: Sequence[Part], segments: Sequence[Part], top: list[dict[str, Any]]) -> None:
    wanted = defaultdict(list)
    for thing in top:
        for row in thing["rows"]:
            wanted[row["unit"]].append((thing["key"], row["line"]))
    spellings = defaultdict(list)
    for file, its_segments in zip(files, segments, strict=True):
        if file.unit in wanted:
            keys, lines = zip(*wanted[file.unit], strict=True)
            for key, line in zip(keys, read_lines(file, its_segments, lines), strict=True):
                spellings[key].append(line)
    out.notes["lacking"] = [
        {"references": thing["references"], "text": _usual_text(spellings[thing["key"]])} for thing in top
    ]


def _usual_text(spellings: Sequence[bytes]) -> str:
    """The commonest of the fuller half, since a bare DOI or a name and a year tell a reader little."""
    texts = sorted((citation_text(orjson.loads(line)) for line in spellings), key=lambda text: (len(text), text))
    fuller = texts[len(texts) // 2 :]
    usual = max(fuller, key=fuller.count, default="")
    return pl.select(shown_text(pl.lit(usual)).str.head(_TEXT_LENGTH)).item()
