"""Refuses a build in which `crossref:since=` has moved on past days that no other input covers."""

from collections import Counter
from collections.abc import Mapping, Sequence

import polars as pl

from refcat.engine.runner import Runner
from refcat.engine.storage import Output, Part, Product, scan
from refcat.errors import RefcatError
from refcat.schema import RECORDS
from refcat.sources.crossref import index_time

_PARTS_PER_UNIT = 50


def check_harvest(
    run: Runner, crossref: Product, harvests: Sequence[str], skipped_days: Mapping[str, list[str]]
) -> Product:
    """`skipped_days` has a sample of the DOIs that Crossref last indexed on each day that is no longer harvested.

    A day is covered if most of its sample was read, in copies of that day or later. A yearly file may lack a few.
    """
    sample = {doi: day for day, dois in skipped_days.items() for doi in dois}
    parts = crossref[RECORDS] if sample else []
    calls = [(parts[first : first + _PARTS_PER_UNIT], sample) for first in range(0, len(parts), _PARTS_PER_UNIT)]
    found = {doi for product in run.each(_find_sample, calls) for doi in product.notes["found"]}
    lacking = Counter(day for doi, day in sample.items() if doi not in found)
    if gap := sorted(day for day, count in lacking.items() if 2 * count >= len(skipped_days[day])):
        raise RefcatError(
            f"{harvests[0]} leaves a gap: no other input has the works that Crossref indexed from {gap[0]} to "
            f"{gap[-1]}. Move the date back, or add the yearly data file that covers those days. "
            "To drop those works, run again with --accept-shrink"
        )
    return Product()


def _find_sample(out: Output, records: Sequence[Part], sample: Mapping[str, str]) -> None:
    copies = scan(records).filter(pl.col("doi").is_in(list(sample)))
    days = copies.select("doi", index_time(pl.col("revision")).dt.strftime("%Y-%m-%d")).collect()
    out.notes["found"] = sorted({doi for doi, day in days.rows() if day >= sample[doi]})
