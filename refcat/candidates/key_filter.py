"""Bloom filters that tell which search keys the catalog may have, and which of those may be crowded.

Most of a reference's keys are in no record, so this keeps them out of the join with the index. The filter of all keys
is a partitioned Bloom filter: several bitmaps, each with a hash of its own. A catalog of up to about 20 million
releases needs just one. Every hash keeps a key's bucket, so each partition of the index writes its own range of each
bitmap. The filters are one file, which the workers of a machine map into memory and so share.
"""

import functools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl

from refcat.engine.keys import BUCKETS
from refcat.engine.storage import Output, Part, Partition, Table

FILTER = Table("filter")
FILTER_RANGES = Table.transient("filter-ranges")
CROWDED_KEYS = Table.transient("crowded-keys")

# A bitmap has 2 ** bits slots. The smallest has a byte for each bucket.
_MIN_BITS, _USUAL_MAX_BITS = 19, 32
_SLOTS_PER_KEY = 16
_SLOTS_PER_CROWDED_KEY = 64  # A false positive here is multiplied by the reference's years and names.
_FALSE_POSITIVES = 0.065  # Bitmaps are added until no more than this share of the absent keys pass.
_ODD = 0x9E3779B97F4A7C15
_BATCH = 1 << 15  # So many keys stay in the processor's cache.


@dataclass(frozen=True)
class Shape:
    bits: int
    bitmaps: int = 1

    @staticmethod
    def for_keys(keys: int, max_bytes: float = math.inf) -> "Shape":
        """With too few bytes, more absent keys pass the filter. That costs time, and changes no result."""
        bits = min((_SLOTS_PER_KEY * keys).bit_length(), max(_USUAL_MAX_BITS, keys.bit_length() - 1))
        bits = max(int(min(bits, math.log2(8 * max_bytes))), _MIN_BITS)
        filled = 1 - math.exp(-keys / 2**bits)
        bitmaps = 1
        while filled**bitmaps > _FALSE_POSITIVES and (bitmaps + 1) * 2**bits <= 8 * max_bytes:
            bitmaps += 1
        return Shape(bits, bitmaps)


def _hashed(keys: np.ndarray, bitmap: int) -> np.ndarray:
    """The slot is in the top bits. The first bitmap uses the key itself, and the others keep only its bucket."""
    return keys ^ (keys * np.uint64(pow(_ODD, bitmap, 1 << 64)) >> np.uint64(16)) if bitmap else keys


def set_slots(bitmap: np.ndarray, slots: np.ndarray) -> None:
    np.bitwise_or.at(bitmap, slots >> 3, np.uint8(1) << (slots & 7).astype(np.uint8))


def has_slots(bitmap: np.ndarray, keys: np.ndarray) -> np.ndarray:
    """A key's slot is its top bits."""
    found, shift = np.empty(len(keys), np.uint8), 8 * keys.itemsize - (8 * len(bitmap) - 1).bit_length()
    for first in range(0, len(keys), _BATCH):
        slots = keys[first : first + _BATCH] >> shift
        found[first : first + _BATCH] = bitmap.take((slots >> 3).astype(np.intp)) >> (slots.astype(np.uint8) & 7) & 1
    return found.view(bool)


def write_filter_ranges(out: Output, keys: pl.Series, within: Partition, shape: Shape) -> None:
    """This partition's range of each bitmap."""
    per_bucket = (1 << shape.bits) // BUCKETS
    for bitmap in range(shape.bitmaps):
        slots = (_hashed(keys.to_numpy(), bitmap) >> np.uint64(64 - shape.bits)).view(np.int64)
        own = np.zeros((within.stop - within.start) * per_bucket // 8, np.uint8)
        set_slots(own, slots - within.start * per_bucket)
        out.write_bytes(FILTER_RANGES, own.data, ".bits")


def write_crowded_keys(out: Output, keys: pl.Series) -> None:
    out.write_bytes(CROWDED_KEYS, keys.to_numpy().tobytes(), ".bits", len(keys))


def join_filter(out: Output, shape: Shape, ranges: Sequence[Part], crowded: Sequence[Part]) -> None:
    """FILTER: the bitmaps of all keys, the bitmap of the crowded keys, and a byte each for `bits` and `bitmaps`."""
    wanted_bits = (_SLOTS_PER_CROWDED_KEY * sum(part.rows for part in crowded)).bit_length()
    bits = max(min(wanted_bits, shape.bits - 2), _MIN_BITS)
    of_crowded = np.zeros(1 << bits - 3, np.uint8)
    for part in crowded:
        set_slots(of_crowded, (np.fromfile(part.path, np.uint64) >> np.uint64(64 - bits)).view(np.int64))
    with (path := out.path(FILTER, ".bits")).open("wb") as whole:
        for bitmap in range(shape.bitmaps):
            whole.writelines(Path(part.path).read_bytes() for part in ranges[bitmap :: shape.bitmaps])
        whole.writelines([of_crowded.data, bytes([shape.bits, shape.bitmaps])])
    out.add(FILTER, path)


class KeyFilter:
    def __init__(self, part: Part) -> None:
        data = _mapped(part)
        self.shape = Shape(int(data[-2]), int(data[-1]))
        end = self.shape.bitmaps << self.shape.bits - 3
        self._bitmaps, self._crowded = data[:end].reshape(self.shape.bitmaps, -1), data[end:-2]

    def may_have(self, keys: pl.Series) -> np.ndarray:
        """Each bitmap is asked only about the keys that passed the ones before."""
        values = keys.to_numpy()
        found = has_slots(self._bitmaps[0], values)
        for bitmap in range(1, self.shape.bitmaps):
            left = np.flatnonzero(found)
            found[left] = has_slots(self._bitmaps[bitmap], _hashed(values[left], bitmap))
        return found

    def may_be_crowded(self, keys: pl.Series) -> np.ndarray:
        return has_slots(self._crowded, keys.to_numpy())


@functools.lru_cache(maxsize=1)
def _mapped(part: Part) -> np.ndarray:
    """Kept for the worker's next chunk, since mapping the pages of a large filter takes longer than testing keys."""
    return np.asarray(np.memmap(part.path, np.uint8, "r"))
