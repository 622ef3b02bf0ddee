"""No value of any field breaks normalising, keying or judging."""

import random

import polars as pl
import pytest

from refcat.candidates.clues import RecordClues, ReferenceClues
from refcat.candidates.keys import KEYS
from refcat.matching.clean import clean
from refcat.normalize.records import NORMAL_RECORD, normalize_records
from refcat.schema import RECORD, REFERENCE
from refcat.verify.described import judge_described
from refcat.verify.judge import judge, pair_up
from refcat.verify.rule import Scope

ROWS = 1500
FRAGMENTS = [
    *"0 1 12 45 1503 2015 4294967295 99999999999 475-479 9-4294967295 L45 S3 45S D95 XII A B J e".split(),
    *"vol. 2nd ed. Band version Collaboration Group of the in Journal Phys. RETRACTED: Abstract: Imre moss".split(),
    *"王 伟 (上) β Т. [D] [ ] ( ) - -- — ? ... & | * $ . , : ; \\ {".split(),
    *("", " ", "\n", "\x00", "\x1e", "\x7f"),
]
TYPES = [None, "book", "chapter", "software", "article-journal", "paper-conference"]


def odd_frame(schema, chance):
    def text():
        return chance.choice(["", " "]).join(chance.choices(FRAGMENTS, k=chance.choice([1, 1, 2, 4, 12])))

    makers = {
        pl.String(): text,
        pl.List(pl.String): lambda: [text() for _ in range(chance.randrange(3))],
        pl.Int32(): lambda: chance.choice([1000, 2014, 2015, 2200]),
    }
    columns = {
        name: [makers[dtype]() if dtype in makers and chance.random() < 0.7 else None for _ in range(ROWS)]
        for name, dtype in schema.items()
    }
    return pl.DataFrame(columns, schema)


@pytest.mark.parametrize("seed", [1, 2])
def test_any_reference_can_be_judged_against_any_record(seed):
    chance = random.Random(seed)
    given = odd_frame(RECORD, chance).with_columns(type=pl.Series(chance.choices(TYPES, k=ROWS)))
    records = normalize_records(given.with_columns(ident=pl.int_range(ROWS).cast(pl.String)))
    assert records.schema == NORMAL_RECORD
    records = records.with_row_index("key").with_columns(preferred=True)
    # Half of the references repeat their record's fields, so that the features behind an agreement run too.
    shared = [name for name in REFERENCE if name in RECORD]
    references = odd_frame(REFERENCE, chance)
    echoes = references.with_columns(*given.select(shared), unstructured=given.select(pl.concat_str(
        pl.col("authors").list.first(), "title", "container", "volume", "pages", separator=". ", ignore_nulls=True
    )).to_series())  # fmt: skip
    owners, pieces, *_ = clean(pl.concat([references, echoes, echoes.with_columns(title=None, container=None)]))
    for key in KEYS:
        key.hashed(key.of_records(RecordClues(records)))
        key.hashed(key.of_references(ReferenceClues(pieces)))
    pairs = owners.select("piece", record=pl.col("ref") % ROWS).join(pieces, on="piece", how="semi").unique()
    by_doi = pair_up(pairs.with_columns(scheme=pl.lit("doi")), pieces, records)
    for judged in (judge_described(pairs, pieces, records), judge(by_doi, Scope.IDENTIFIED)):
        assert judged["rule"].count() == pairs.height
