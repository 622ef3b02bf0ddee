"""A reference's own text, as the JSON object that an unmatched row shows: its string, its fields as CSL, or both."""

import polars as pl

from refcat.graph import json_text
from refcat.normalize.schemes import SCHEMES
from refcat.schema import NUMBER, REFERENCE, TEXT, conform

_CSL_FIELDS = {
    **{"title": "title", "subtitle": "subtitle", "container-title": "container", "publisher": "publisher"},
    **{"volume": "volume", "issue": "issue", "page": "pages", "edition": "edition"},
    **{scheme.csl: name for name, scheme in SCHEMES.items()},
    **{"URL": "url", "fatcat": "target_ident"},
}
_CSL = pl.Struct(
    dict.fromkeys(_CSL_FIELDS, TEXT)
    | {"author": pl.List(pl.Struct({"name": TEXT})), "issued": pl.Struct({"date-parts": pl.List(pl.List(NUMBER))})}
)


def as_json(references: pl.DataFrame) -> pl.Series:
    """The JSON text for each row of REFERENCE."""
    string, authors = references["unstructured"], json_text.list_items(references["authors"], '"},{"name":"')
    fields = references.select(authors, "year", *_CSL_FIELDS.values())
    has_csl = fields.select(pl.any_horizontal(pl.all().is_not_null()) | string.is_null()).to_series()
    objects = json_text.Objects(references.height)
    objects.member("target_unstructured", string)
    objects.add('"target_csl":{', pl.select(pl.when(has_csl).then(pl.lit(""))).to_series(), "")
    objects.add('"author":[{"name":"', authors, '"}],')
    objects.add('"issued":{"date-parts":[[', references["year"], "]]},")
    for name, field in _CSL_FIELDS.items():
        objects.member(name, references[field])
    objects.close("}", has_csl.to_numpy())
    return objects.text()


def as_references(cited: pl.Series) -> pl.DataFrame:
    """The inverse of `as_json`."""
    given = cited.str.json_decode(pl.Struct({"target_unstructured": TEXT, "target_csl": _CSL})).struct.unnest()
    fields = (
        given.unnest("target_csl")
        .rename(_CSL_FIELDS)
        .with_columns(
            unstructured="target_unstructured",
            authors=pl.col("author").list.eval(pl.element().struct["name"]),
            year=pl.col("issued").struct["date-parts"].list.first().list.first(),
        )
    )
    return conform(fields, REFERENCE)
