"""The hash that puts a snapshot's rows in buckets. It is part of the snapshot's format, and so never changes."""

import numpy as np
import polars as pl


def stable_bucket(text: pl.Expr) -> pl.Expr:
    """A bucket for text that is the same in every release, which snapshots rely on. Polars' own hash is not."""
    return text.map_batches(_stable_buckets, pl.UInt16, is_elementwise=True).alias("bucket")


def _stable_buckets(text: pl.Series) -> pl.Series:
    """From the length and the last 32 bytes, with spaces in front of a shorter text."""
    padded = (" " * 32 + text.fill_null("")).cast(pl.Binary)
    words = padded.bin.tail(32).bin.reinterpret(dtype=pl.Array(pl.UInt32, 8)).to_numpy()
    mixed = text.str.len_bytes().fill_null(0).to_numpy().astype(np.uint64)
    for word in words.T:
        mixed += word
        mixed *= np.uint64(0x9E3779B97F4A7C15)
    return pl.Series((mixed >> 48).astype(np.uint16)).set(text.is_null(), None)
