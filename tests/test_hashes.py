"""Finding equal hashes by sorting gives what Polars' hash tables give."""

import polars as pl
from hypothesis import given, settings
from hypothesis import strategies as st

from refcat.engine.hashes import SortedKeys, distinct, hash_pair, is_repeated, runs

# Few values, so that many are equal, and those at the ends of the range.
KEY = st.sampled_from([0, 1, 2, 3, 2**63, 2**64 - 2, 2**64 - 1])
KEYS, SOME_NULL = st.lists(KEY, max_size=12), st.lists(KEY | st.none(), max_size=12)


def series(keys):
    return pl.Series("key", keys, pl.UInt64)


@settings(derandomize=True)
@given(KEYS | SOME_NULL, KEYS | SOME_NULL, st.booleans())
def test_every_match_is_found_once(table, wanted, is_sorted):
    table = series(table).sort().to_list() if is_sorted else table
    found = SortedKeys(series(table)).find(series(wanted))
    expected = [
        (asked, row) for asked, key in enumerate(wanted) for row, own in enumerate(table) if own == key is not None
    ]
    assert sorted(zip(*found, strict=True)) == expected


def test_every_ordered_pair_has_its_own_hash():
    for dtype in (pl.UInt64, pl.String):
        values = pl.Series("first", [None, *range(300)]).cast(dtype).to_frame()
        pairs = values.join(values.rename({"first": "second"}), how="cross")
        assert hash_pair(pairs["first"], pairs["second"]).n_unique() == pairs.height


@settings(derandomize=True)
@given(KEYS)
def test_repeats_and_runs(keys):
    assert is_repeated(series(keys)).to_list() == [keys.count(key) > 1 for key in keys]
    assert distinct(series([None, *keys])).to_list() == sorted(set(keys))
    assert list(runs(series(sorted(keys)))[1]) == [keys.count(key) for key in sorted(set(keys))]
