"""The cases of many fields, from keys to choice. Each has a catalog of its own, in both orders of its idents."""

import functools

import polars as pl
import pytest

from refcat.candidates.clues import RecordClues, ReferenceClues
from refcat.candidates.keys import KEYS
from refcat.candidates.sketches import has_most_of
from refcat.verify.choose import WINNER
from refcat.verify.described import judge_described
from tests.matching.fields import CASES
from tests.matching.pairs import as_pieces, as_records
from tests.support import raw_ref

RECORDS = [(case, release) for case, (_, *releases) in enumerate(CASES) for release in releases]


@functools.cache
def winners(direction):
    idents = [f"r{number:03}" for number in range(len(RECORDS))][::direction]
    releases = (
        release | {"ident": ident, "work_id": ident} for ident, (_, release) in zip(idents, RECORDS, strict=True)
    )
    records = as_records(releases).with_row_index("key").with_columns(preferred=True)
    cited = ({"text": reference} if isinstance(reference, str) else reference for reference, *_ in CASES)
    # A nonsense ISBN of its own keeps each reference apart from those that say the same.
    owners, pieces = as_pieces(raw_ref("s", isbn=f"no {case}", **fields) for case, fields in enumerate(cited))

    of_records, of_pieces = RecordClues(records), ReferenceClues(pieces)
    held = pl.concat((key.hashed(key.of_records(of_records)) for key in KEYS), how="diagonal").rename({"row": "record"})
    sought = pl.concat(key.hashed(key.of_references(of_pieces)) for key in KEYS)
    sought = sought.hstack(pieces.select("piece", words=of_pieces.sketch)[sought["row"]])
    is_borne_out = has_most_of(pl.col("words"), pl.col("sketch")).fill_null(True)
    pairs = sought.join(held, on="key").filter(is_borne_out).join(owners, on="piece")
    own = pairs.filter(pairs["ref"] == pl.Series([case for case, _ in RECORDS]).gather(pairs["record"]))
    judged = judge_described(own.select("piece", "record").unique(), pieces, records)
    return set(judged.filter(outcome=WINNER)["record"])


@pytest.mark.parametrize("case", range(len(CASES)), ids=[str(reference)[:60] for reference, *_ in CASES])
def test_just_the_right_records_are_linked_whatever_their_idents(case):
    own = {number: "is_right" in release for number, (owner, release) in enumerate(RECORDS) if owner == case}
    for direction in (1, -1):
        assert {number: number in winners(direction) for number in own} == own
