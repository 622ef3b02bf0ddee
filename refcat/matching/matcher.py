"""Matches a few pieces with one catalog in this process, through the same functions that the stages run."""

from collections.abc import Sequence
from dataclasses import dataclass

import polars as pl

from refcat.candidates.index import INDEX
from refcat.candidates.key_filter import FILTER, KeyFilter
from refcat.candidates.terms import reference_keys
from refcat.catalog.shelves import SHELF_TABLES, select_records
from refcat.catalog.tables import IDENTIFIER_KEY, IDENTIFIERS
from refcat.catalog.volumes import JOURNAL_NAMES, VOLUMES
from refcat.engine.storage import Product
from refcat.matching.exact import NAMED, named_records
from refcat.matching.scoring import best_candidates, scored_pairs
from refcat.normalize.schemes import MENTIONED_SCHEMES
from refcat.verify.described import decide, judge_described
from refcat.verify.identified import decide_identified, judge_identified

CATALOG_TABLES = (*SHELF_TABLES, *IDENTIFIERS.values(), JOURNAL_NAMES, VOLUMES)
INDEX_TABLES = (INDEX, FILTER)


@dataclass(frozen=True)
class Matching:
    identified: pl.DataFrame  # judged pairs
    searched: pl.DataFrame  # the pieces that no identifier settled
    crowded: pl.Series  # those of their keys that too many records share
    entries: pl.DataFrame
    described: pl.DataFrame  # judged pairs
    decisions: pl.DataFrame


@dataclass(frozen=True)
class Matcher:
    catalog: Product
    index: Product
    keys: Sequence[str]
    max_candidates: int

    def match(self, pieces: pl.DataFrame, mentions: pl.DataFrame) -> Matching:
        mentioned = set(mentions["scheme"].unique())
        schemes = [name for name in MENTIONED_SCHEMES if name in mentioned and self.catalog[IDENTIFIERS[name]]]
        named = pl.concat([self.named(mentions, name) for name in schemes] or [NAMED.empty()])
        identified = judge_identified(named, pieces, select_records(self.catalog, named["record"]))
        exact = decide_identified(identified, mentions)
        left = pieces.join(exact.filter("settled"), on="piece", how="anti")
        known = KeyFilter(self.index[FILTER][0])
        keys = reference_keys(left, self.keys, known)
        entries = INDEX.read_rows(self.index[INDEX], keys["key"])
        pairs = best_candidates(scored_pairs(keys, entries), self.max_candidates)
        described = judge_described(pairs, pieces, select_records(self.catalog, pairs["record"]))
        crowded = keys.filter(known.may_be_crowded(keys["key"])).join(entries, on="key", how="anti")["key"]
        return Matching(identified, left, crowded, entries, described, decide(exact, described))

    def named(self, mentions: pl.DataFrame, scheme: str) -> pl.DataFrame:
        mine = mentions.filter(pl.col("scheme") == scheme)
        table = IDENTIFIERS[scheme]
        return named_records(mine, table.read_rows(self.catalog[table], mine.select(IDENTIFIER_KEY).to_series()))
