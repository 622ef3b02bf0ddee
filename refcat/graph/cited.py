"""A reference's own words, as the JSON object that an unmatched row shows: its string, its fields as CSL, or both."""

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
    """From REFERENCE."""
    csl = json_text.concatenated(
        pl.repeat("", pl.len()),
        *json_text.around(',"author":[{"name":"', json_text.list_items(references["authors"], '"},{"name":"'), '"}]'),
        *json_text.around(',"issued":{"date-parts":[[', references["year"], "]]}"),
        *(fragment for name, field in _CSL_FIELDS.items() for fragment in json_text.member(name, references[field])),
    )
    fields, string = references.select(csl.str.slice(1)).to_series(), references["unstructured"]
    has_fields = fields != ""
    whole = json_text.concatenated(
        pl.repeat("{", pl.len()),
        *json_text.around('"target_unstructured":"', json_text.escaped(string), '"'),
        pl.when(has_fields & string.is_not_null()).then(pl.lit(",")),
        *json_text.around('"target_csl":{', fields.set(~has_fields & string.is_not_null(), None), "}"),
        "}",
    )
    return references.select(whole).to_series()


def as_references(cited: pl.Series) -> pl.DataFrame:
    """The way back from `as_json`."""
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
