"""The `_id` of each row: the published dataset's, and after it `-2`, `-3`... where several rows would share one."""

import base64

import polars as pl

from refcat.engine.hashes import is_repeated
from refcat.graph.standing import STANDING

col = pl.col


def with_ids(rows: pl.DataFrame) -> pl.DataFrame:
    """`rows` have `row`, their position, and `kept`. Only the ids of those that are kept are unique."""
    rows = rows.with_columns(_id=_plain_id(rows["source_wikipedia_article"].drop_nulls().unique()))
    kept = rows.select("row", id_key=col("_id").hash()).filter(rows["kept"])
    shared = rows[kept["row"].filter(is_repeated(kept["id_key"]))].sort(STANDING, "identity")
    later = shared.select("row", "_id", nth=pl.int_range(1, pl.len() + 1).over("_id")).filter(col("nth") > 1)
    numbered = later.select(pl.format("{}-{}", "_id", "nth")).to_series()
    return rows.with_columns(rows["_id"].scatter(later["row"], numbered))


def _plain_id(articles: pl.Series) -> pl.Expr:
    from_release = pl.concat_str("source", col("ref_index").fill_null(0), separator="_")
    if articles.is_empty():
        return from_release
    prefix = col("source_wikipedia_article").replace_strict(
        articles, list(map(_article_prefix, articles)), default=None
    )
    target = pl.coalesce("target_release_ident", "target_openlibrary_work", pl.lit("0"))
    return pl.coalesce(pl.concat_str(prefix, target, separator="_"), from_release)


def _article_prefix(article: str) -> str:
    return "wikipedia_" + base64.b32encode(article.removeprefix("en:").encode()).decode().rstrip("=").lower()
