"""The features that only two records have. The first record is read as a reference, and keeps its columns as `own_`."""

import polars as pl
from rapidfuzz import fuzz

from refcat.normalize import text
from refcat.normalize.identifiers import without_version
from refcat.normalize.references import PIECE
from refcat.schema import conform
from refcat.verify.cited import prepare_cited
from refcat.verify.evidence import Features, Side, Sides, record, similarity


def own(name: str) -> pl.Expr:
    return pl.col(f"own_{name}")


_SIDES = Sides(own, record)
same, both, one_way, both_ways = _SIDES.same, _SIDES.both, _SIDES.one_way, _SIDES.both_ways


def as_pairs(first: pl.DataFrame, second: pl.DataFrame) -> pl.DataFrame:
    """Row by row, from two frames of normalised records."""
    described = conform(first.with_columns(authors="names", has_publisher=False), PIECE)
    cited = prepare_cited(described).with_columns(scheme=pl.lit(None, pl.String))
    return cited.hstack(first.select(pl.all().name.prefix("own_"))).hstack(
        second.select(pl.all().name.prefix("record_"))
    )


def _unversioned(doi: pl.Expr) -> pl.Expr:
    return doi.str.replace(r"[./_-]?v[0-9]{1,3}$", "")


def _name_words(side: Side) -> pl.Expr:
    return side("names").str.extract_all("[a-z]{2,}")


_shared_words = _name_words(own).list.set_intersection(_name_words(record)).list.len()

FEATURES: Features = {
    "doi_versions": (_unversioned(own("doi")) == _unversioned(record("doi")))
    # Some publishers number versions without a `v`, as a last part of the DOI.
    | one_way(lambda a, b: (a("doi").str.replace(r"[./][0-9]{1,2}$", "") == b("doi")) & same("title")),
    "arxiv_versions": without_version(own("arxiv")) == without_version(record("arxiv")),
    "same_registrant": own("doi").str.split("/").list.first() == record("doi").str.split("/").list.first(),
    "same_venue": pl.coalesce(same("issn"), pl.col("journal_same")),
    "same_authors": (own("surnames").list.sort() == record("surnames").list.sort()) & same("author_count"),
    "name_words_shared": _shared_words / _name_words(own).list.set_union(_name_words(record)).list.len(),
    "name_score": similarity(
        fuzz.token_set_ratio,
        text.view(own("names"), text.words),
        text.view(record("names"), text.words),
        both(lambda side: side("names").is_not_null()),
    ),
}
