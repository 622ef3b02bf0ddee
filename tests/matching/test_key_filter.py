"""The Bloom filter of the catalog's keys."""

import numpy as np
import polars as pl
import pytest

from refcat.candidates import key_filter
from refcat.candidates.key_filter import CROWDED_KEYS, FILTER, FILTER_RANGES, KeyFilter, Shape
from refcat.engine.keys import BUCKETS
from refcat.engine.storage import Output, Partition


@pytest.mark.parametrize("shape", [Shape(19), Shape(19, 5), Shape(23, 2)], ids=str)
def test_every_key_passes_and_absent_ones_as_rarely_as_theory_says(tmp_path, shape):
    keys, absent = (pl.Series(np.random.default_rng(seed).integers(0, 2**64, 500_000, np.uint64)) for seed in (1, 2))
    out, crowded = Output(tmp_path, "unit"), keys.head(3000)
    for start, stop in ((0, 1), (1, 40_001), (40_001, BUCKETS)):
        own = keys.filter((keys // 2**48).is_between(start, stop - 1))
        key_filter.write_filter_ranges(out, own, Partition((), start, stop), shape)
    key_filter.write_crowded_keys(out, crowded)
    key_filter.join_filter(out, shape, out.product[FILTER_RANGES], out.product[CROWDED_KEYS])
    known = KeyFilter(out.product[FILTER][0])
    assert known.may_have(keys).all() and known.may_be_crowded(crowded).all()
    per_bucket, slots = np.bincount(keys // 2**48, minlength=BUCKETS), 2**shape.bits / BUCKETS
    expected = np.mean((1 - (1 - 1 / slots) ** per_bucket) ** shape.bitmaps)
    assert known.may_have(absent).mean() == pytest.approx(expected, rel=0.05)
    assert known.may_be_crowded(keys.tail(-3000)).mean() < 0.01


@pytest.mark.parametrize("keys", [0, 1, 700_000, 300_000_000, 4_600_000_000, 50_000_000_000])
@pytest.mark.parametrize("max_bytes", [200_000_000, 2_700_000_000, 10**12])
def test_the_filter_keeps_to_its_memory_and_is_selective_where_that_allows(keys, max_bytes):
    shape = Shape.for_keys(keys, max_bytes)
    assert shape.bitmaps * 2**shape.bits / 8 <= max_bytes and shape.bitmaps < 256
    if max_bytes > keys:
        assert (1 - np.exp(-keys / 2**shape.bits)) ** shape.bitmaps <= 0.065
