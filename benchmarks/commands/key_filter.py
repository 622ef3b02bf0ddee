"""How many keys the corpus's references send to the join, when the key filter is as full as with a large catalog.

The filter gets the shape that refcat chooses for that catalog and memory, with every bitmap scaled down by one power
of two. It is then filled with the corpus's keys and with random ones, to the same number of keys per slot. So the
share of false positives is real. Not emulated: a larger catalog also has more of the references' keys.
"""

import math
import time
from argparse import ArgumentParser, Namespace
from pathlib import Path

import numpy as np
import polars as pl

from refcat.candidates import key_filter
from refcat.candidates.index import INDEX
from refcat.candidates.key_filter import CROWDED_KEYS, FILTER, FILTER_RANGES, KeyFilter, Shape
from refcat.candidates.terms import search_terms
from refcat.engine import cache
from refcat.engine.keys import BUCKETS
from refcat.engine.storage import Output, Partition, Product
from refcat.matching.clean import PIECES
from refcat.settings import Settings
from refcat.snapshot.layout import published_stages

from ..build import build
from ..result import Result, unmet
from ..tables import seconds, size, table, times
from . import add_corpus, positive

_MAX_GROWTH = 2
_MEMORIES = ("2GB", "4GB", "8GB", "16GB")
_JUDGED_FROM = "8GB"
_CROWDED_SHARE = 1 / 400  # of the keys. They cannot be more than 1 in 21, and on the corpus are far fewer.


def add_arguments(parser: ArgumentParser) -> None:
    add_corpus(parser)
    parser.add_argument("--records", type=positive, default=500_000_000, metavar="N", help="default 500 million")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="a folder to build in, and to reuse the next time")


def run(options: Namespace, scratch: Path) -> Result:
    data_dir = (options.keep or scratch / "refcat").resolve()
    built = build(data_dir, "--releases", options.corpus)
    index, references = (_product(data_dir, stage) for stage in ("IndexKeys", "CleanReferences"))
    real, keys = KeyFilter(index[FILTER][0]), index.counts["keys"]
    terms = [each for part in references[PIECES] for each in search_terms(part.read(), ())]
    asked = pl.concat(each.keys["key"] for each in terms)
    indexed = pl.concat(part.read("key")["key"] for part in index[INDEX])
    # A crowded key is not in the index. These are the ones that matter here, with the real filter's few false ones.
    crowded = asked.filter(real.may_have(asked) & real.may_be_crowded(asked)).unique()
    load = keys * options.records // built.records

    filters = {f"The corpus: {keys:,} keys": (real, index[FILTER][0].size)}
    for memory in _MEMORIES:
        shape = Shape.for_keys(load, Settings(memory=memory).filter_bytes())
        emulated = _emulated(shape, load, pl.concat([indexed, crowded]).unique(), crowded, scratch / memory)
        filters[f"{load:,} keys, `--memory {memory}`"] = emulated
    rows, sent = [], {}
    for name, (known, full_size) in filters.items():
        began = time.process_time()
        sent[name] = sum(each.known_keys(known).height for each in terms)
        growth = times(sent[name], next(iter(sent.values())))
        rows.append(
            [name, known.shape.bitmaps, size(full_size), sent[name], growth, seconds(time.process_time() - began)]
        )
    on_corpus, *under_load = sent.values()
    holds = max(under_load[_MEMORIES.index(_JUDGED_FROM) :]) <= _MAX_GROWTH * on_corpus
    blocks = [
        f"All the distinct references have {len(asked):,} keys.",
        table(("Catalog", "Bitmaps", "Filter", "Keys sent", "To the corpus's", "CPU time"), rows),
    ]
    complaint = f"with {_JUDGED_FROM} or more, over {_MAX_GROWTH} times as many keys were sent as on the corpus"
    return Result(blocks, {"keys": len(asked), "sent": sent}, unmet({complaint: holds}))


def _product(data_dir: Path, stage: str) -> Product:
    return cache.load(data_dir / "work" / stage / published_stages(data_dir)[stage], data_dir / "work") or Product()


def _emulated(shape: Shape, load: int, keys: pl.Series, crowded: pl.Series, folder: Path) -> tuple[KeyFilter, int]:
    """The filter, and the bytes that it has at full size. Every bitmap is scaled to the millions of keys at hand."""
    halvings = max(min(int(math.log2(load / len(keys))), shape.bits - 24), 0)
    small, chance = Shape(shape.bits - halvings, shape.bitmaps), np.random.default_rng(1)

    def filled_to(own: pl.Series, count: float) -> pl.Series:
        missing = max(int(count) - len(own), 0)
        return pl.concat([own, pl.Series(chance.integers(0, 2**64, missing, np.uint64))])

    folder.mkdir()
    out, count = Output(folder, folder.name), load >> halvings
    key_filter.write_filter_ranges(out, filled_to(keys, count), Partition((), 0, BUCKETS), small)
    key_filter.write_crowded_keys(out, filled_to(crowded, count * _CROWDED_SHARE))
    key_filter.join_filter(out, small, out.product[FILTER_RANGES], out.product[CROWDED_KEYS])
    [part] = out.product[FILTER]
    return KeyFilter(part), part.size << halvings
