"""What kind of thing is cited, and which edition, version or volume of it."""

import polars as pl

from refcat.normalize import editions
from refcat.normalize.text import GAP, evaluate_where
from refcat.verify import thresholds as t
from refcat.verify.cited import MEETING
from refcat.verify.evidence import Features, col, has, holds, record

_DATA = r"[.,](?:data ?sets?|data file|(?:computer )?(?:software|program))[.,]"
_MEETING = f"{GAP}(?:{MEETING}|symp){GAP}"
# `In:`, or a number just before the pages, as in `12(3), 45-50`. Other pages are some of the book's own.
_IN_A_VOLUME = rf"[.,]in[ .-]|{GAP}[0-9]{{1,3}}{GAP}(?:(?:[a-z]{{1,3}}|issue|pages|[0-9]+){GAP}){{0,4}}[0-9]+\$"
_JOURNAL = f"{GAP}(?:journal|trans|transactions){GAP}"
_PREPRINT = f"{GAP}(?:[a-z]*rxiv|preprint|e.?print|corr|ssrn|working paper){GAP}"

_text = pl.concat_str("given_title", "container", "raw", ignore_nulls=True)
_with_one_range = col("raw").str.replace(f"({GAP}(?:pp?|pagg?)[. ])[0-9ivx].*", "${1}1$$")  # for `pp. 65, 173-174`
_is_book = record("type") == "book"
_is_program = record("type").is_in(["software", "dataset"])
_at_meeting = record("in_proceedings") | (record("type") == "paper-conference")
is_preprint = holds(record("stage").is_in(["draft", "submitted"]) | record("type").is_in(["article", "post"]))
_has_title = col("title_same") | col("title_shortened") | col("title_alike") | col("main_title_same")

# A book's `volume` is its own, or that of a series such as LNCS.
_own_volume = pl.coalesce(
    record("part"), pl.when(record("volume") <= t.MAX_BOOK_VOLUMES).then(record("volume")).cast(pl.String)
)
_cited_volume = pl.coalesce(editions.volume(_text), "part", col("volume").cast(pl.String))

FEATURES: Features = {
    "cites_data": holds(
        evaluate_where(_has_title & (_is_program | ~col("journal_alike")), col("raw").str.contains(_DATA))
    ),
    "cites_pinpoint": holds(
        evaluate_where(_is_book & _has_title & col("page").is_null(), ~_with_one_range.str.contains(_IN_A_VOLUME))
    ),
    "cites_meeting": holds(evaluate_where(_has_title, _text.str.contains(_MEETING))),
    "title_names_meeting": holds(evaluate_where(_is_book & _has_title, record("title").str.contains(_MEETING))),
    "cites_journal": holds(evaluate_where(_has_title & _at_meeting, _text.str.contains(_JOURNAL))),
    "kind_named": pl.any_horizontal(
        holds(finding)
        for finding in (
            _is_program & col("cites_data"),
            _is_book & (col("names_publisher") | col("names_city") | col("title_is_container")) & ~col("cites_page"),
            (record("type") == "thesis") & col("is_thesis"),
            _at_meeting & col("cites_meeting"),
            evaluate_where(_has_title & is_preprint, _text.str.contains(_PREPRINT)),
        )
    ),
    "cited_edition": pl.coalesce(
        pl.when(_is_book | _is_program).then("edition"),
        evaluate_where(_is_book & _has_title, editions.edition(_text), pl.String),
        evaluate_where(_is_program & _has_title, editions.version(_text), pl.String),
    ),
    "edition_same": col("cited_edition") == record("edition"),
    "book_volume_same": evaluate_where(_is_book & _own_volume.is_not_null(), _cited_volume == _own_volume),
    "publisher_same": holds(
        evaluate_where(_is_book, has(col("raw_words"), record("publisher")) | (col("publisher") == record("publisher")))
    ),
}
