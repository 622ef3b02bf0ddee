"""What a reference gets wrong about a record, read from the features that decided whether to link them.

The rules ask whether enough agrees. Here a field differs only if both sides give it and no usual way of citing
explains the difference. A pair also has its string's `head` and `venue`, and `is_other_journal` if the catalog knows
that venue.
"""

import functools
from collections.abc import Sequence

import polars as pl
from rapidfuzz import fuzz
from rapidfuzz.distance import LCSseq

from refcat.normalize import text
from refcat.normalize.names import MAX_AUTHORS, ORGANISATION
from refcat.normalize.text import GAP, evaluate_where
from refcat.verify import conditions as c
from refcat.verify import thresholds as t
from refcat.verify.evidence import IS_STRING, Features, col, fails, has, holds, record, similarity
from refcat.verify.features.wording import LABEL, words_lacking
from refcat.verify.judge import FEATURES, REASON
from refcat.verify.rule import add_columns, feature_steps

_ONLINE_FIRST_SINCE = 1998
_ONE_TYPO = 96  # as a score of two titles
_NO_NAMES = "and|und|et|al|with|eds?|editors?|jr|sr|ii|iii|iv|others|colleagues|see|also|cf|in|by|the|an?|[0-9]+|[a-z]"
_PREPRINT = f"{GAP}(?:[a-z]*rxiv|preprint|e.?print|corr|ssrn|working paper){GAP}"
_A_YEAR = "[^0-9](?:1[89]|20)[0-9]{2}[^0-9]"


def _strangers(columns: Sequence[pl.Series]) -> pl.Series:
    """The names in a list of authors that resemble none of the record's. Both are in the normal form."""
    listed, names = columns
    parts = listed.str.replace_all(f"{GAP}(?:and|und|with){GAP}", ",").str.extract_all("[^.,]+")
    people = pl.DataFrame({"part": parts, "names": text.words(names)}).with_row_index("row").explode("part")
    people = people.with_row_index("place").with_columns(word=col("part").str.extract_all("[a-z0-9]+"))
    words = people.explode("word").filter(~col("word").str.contains(f"^(?:{_NO_NAMES})$"))
    word, length = col("word"), col("word").str.len_bytes()
    words = words.with_columns(is_known=has(col("names"), pl.when(length < 4).then(" " + word + " ").otherwise(word)))
    words = words.filter(~col("place").is_in(col("place").filter("is_known").implode()))
    spellings = (word, _letters(col("part")))  # a PDF may split a name
    scores = (
        similarity(fuzz.partial_ratio, one, _letters(col("names")), one.str.len_bytes() >= 4) for one in spellings
    )
    resembles = pl.max_horizontal(scores)
    unknown = (
        words.group_by("place")
        .agg(longest=length.max())
        .join(words.filter(holds(resembles >= t.SURNAME_ALIKE)), on="place", how="anti")
    )
    # After `Imre,` comes a given name or initials, which the record may have in another form.
    before = pl.when(col("row") == col("row").shift()).then(col("part").shift())
    follows_surname = holds(before.str.contains("^[a-z]{2,}(?:[ $][a-z]{3,})*$")) & ~(col("place") - 1).is_in(
        unknown["place"].implode()
    )
    may_be_given = has(col("names"), " " + col("part").str.head(1)) | (col("part").str.len_bytes() <= 3)
    is_person = (col("word").list.len() <= 4) & ~(" " + col("word").list.join(" ") + " ").str.contains(ORGANISATION)
    found = (
        people.filter(is_person, ~(follows_surname & may_be_given))
        .join(unknown, on="place")
        .filter(col("longest") >= 3)
    )
    named = found.sort("place").group_by("row").agg(col("part").str.join(text.COMMA))
    return listed.clear(len(listed)).scatter(named["row"], named["part"])


def _authors_in_string() -> pl.Expr:
    """All before the title or the year, whichever comes first, if the title was found."""
    gaps = col("raw_gaps").str.head(col("_title_at").cast(pl.Int64) + 1).str.count_matches(GAP)
    return col("raw").str.head((col("_title_at") + gaps).cast(pl.Int64)).str.replace(f"{_A_YEAR}.*", "")


def _has_untold_words() -> pl.Expr:
    """Whether a string has words before its venue that are no authors', which only a title can be."""
    lead = col("head").str.strip_suffix(col("venue"))
    known = pl.concat_str(record("names"), record("container"), ignore_nulls=True).str.extract_all("[a-z]{4,}")
    count = lead.str.extract_all("[a-z]{4,}").list.set_difference(known).list.len()
    return (count >= 4) | (count >= 2) & lead.str.contains(f"{GAP}(?:of|the|in|on|for|to){GAP}")


def _letters(normal: pl.Expr) -> pl.Expr:
    return text.view(normal, text.letters)


def _ends_at(page: pl.Expr) -> pl.Expr:
    """A range may be cut short, as 345-60 is."""
    return page.cast(pl.String).str.ends_with(pl.coalesce("last_page", "raw_range_end").cast(pl.String))


# Title.
_title_found = c.same_title | c.shortened_title | col("generic_title_same") | col("main_title_same")
_title_found |= col("_title_at").is_not_null()
_title_is_close = ~_title_found & holds(col("title_score") >= t.TITLE_REWORDED)
_after_heading = _letters(record("title").str.extract(r"^\.[^.-]+([.-].+)"))  # as in `Research note: Tides`
_lacks_only_heading = (_after_heading.str.len_bytes() >= t.DISTINCT_TITLE_LETTERS) & (
    similarity(fuzz.partial_ratio, _after_heading, pl.coalesce("letters", "raw_letters"), col("_cites_title"))
    >= _ONE_TYPO
)
_main_title = pl.coalesce(record("main_title"), record("title"))
_in_book = c.book & (c.cites_chapter | c.titled_like_container)  # a chapter that gives its book's identifier

# Authors. Some sources keep only the first author, and then only the surname.
_has_first_author_only = (record("author_count") == 1) & ~record("names").str.contains("[a-z][ ,.][a-z]")
_lists_everyone = holds((record("author_count") <= MAX_AUTHORS) & ~_has_first_author_only) & ~c.book
_has_people = ~col("has_no_person") & c.same_script & ~_in_book
_opening = pl.coalesce("author_words", "raw_words").str.head(40).str.extract_all("[a-z]{3,}")
_opens_with_first_author = _opening.list.set_intersection(record("first_name").str.extract_all("[a-z]+")).list.len() > 0
_names_someone = col("authors").is_not_null() | col("is_citation")
_lacks_first_author = (
    _names_someone & fails(col("first_author_same")) & ~c.first_author & (_lists_everyone | ~c.some_author)
)

# Journal.
_venue, _container = _letters(col("venue")), record("container_letters")
_is_part_of_own_name = similarity(LCSseq.similarity, _venue, _container, ~c.journal) == _venue.str.len_bytes()
# A lone container may be a book's title, unless an identifier has settled what is cited.
_is_no_title = ~col("title_is_container") | col("scheme").is_not_null() & ~c.fitting_title
_names_a_venue = col("container").is_not_null() & _is_no_title | IS_STRING & col("cites_place")
_is_unknown_journal = ~holds(has(record("letters"), _venue)) & ~_is_part_of_own_name
# As `Neuroscience` does in `Nature Reviews. Neuroscience`.
_ends_own_name = record("container").str.ends_with(col("venue") + text.STOP) & has(col("raw_letters"), _container)

_OWN_FEATURES: Features = {
    "_cites_title": col("has_title")
    | holds(evaluate_where(~col("has_title") & col("cites_place"), _has_untold_words())),
    "_words_exchanged": pl.coalesce(
        words_lacking(col("title"), record("title"), _title_is_close),
        words_lacking(_main_title, col("raw"), _title_is_close, unless_skipped=True),
    ),
    "_lacks_only_heading": holds(evaluate_where(~_title_found, _lacks_only_heading)),
    "strangers": evaluate_where(
        _lists_everyone & _has_people & (col("authors").is_not_null() | holds(col("_title_at") > 3)),
        pl.map_batches([pl.coalesce("authors", _authors_in_string()), record("names")], _strangers, pl.String),
        pl.String,
    ),
    "_lacks_first_author": holds(evaluate_where(_lacks_first_author & _has_people, ~_opens_with_first_author)),
    "_cites_year": col("year").is_not_null()
    | holds(col("raw_years").list.len() > record("title").str.count_matches(_A_YEAR).fill_null(0)),
    "_is_unknown_journal": evaluate_where(
        ~c.journal & c.journal_article & _names_a_venue & ~col("cites_meeting"), _is_unknown_journal
    ),
    # A preprint has another year and venue than its paper, and either may be cited for the other.
    "_is_other_version": holds(record("stage").is_in(["draft", "submitted"])) & col("cites_article")
    | holds(evaluate_where(~c.journal, pl.concat_str("container", "raw", ignore_nulls=True).str.contains(_PREPRINT))),
}

_has_other_words = (col("title_score").fill_null(0) < t.TITLE_REWORDED) | holds(col("_words_exchanged") % LABEL > 0)
# A year that is one off may be that of the print or of the online edition, if the record has only one of the two.
_knows_every_year = record("other_year").is_not_null() | (record("year") < _ONLINE_FIRST_SINCE)
_is_known_journal = (
    col("is_other_journal") & (c.journal_article & ~col("journal_named") | ~c.journal) & ~holds(_ends_own_name)
)
# Page 1 is no evidence to the rules. A small lone number beside it is the article's own, as in `16(1):4`.
_has_range_from_one = (record("page") == 1) & (record("last_page") > 1) & record("volume").is_not_null()
_cites_later_pages = (col("_range") > 1) | (col("page") > 1) & (col("last_page") > 1) | (col("page") >= t.HIGH_PAGE)
_other_first_page = fails(col("page_same")) | _has_range_from_one & _cites_later_pages & ~col("both_page_one")
_opens_lettered_range = col("raw").str.extract(r"([0-9]+) [a-z]\$[0-9]") == record("page").cast(pl.String)  # 41F-50F
_is_pinpoint = col("page_inside") | col("page_number_same") | holds(_opens_lettered_range)
_other_last_page = ~(
    _ends_at(record("last_page")) | _ends_at(record("last_page") + 1) | _ends_at(record("last_page") - 1)
)
_has_one_place = ~c.book & ~col("_is_other_version")

DIFFERENCES: Features = {
    "title": pl.all_horizontal(
        *(col("_cites_title"), record("title").is_not_null(), c.same_script, ~_in_book),
        *(~_title_found, ~col("_lacks_only_heading"), _has_other_words),
    ),
    "authors": col("strangers").is_not_null() | col("_lacks_first_author"),
    "year": _has_one_place & col("_cites_year") & ((c.year_gap > 1) | (c.year_gap == 1) & _knows_every_year),
    "journal": _has_one_place & record("journals").is_not_null() & (_is_known_journal | col("_is_unknown_journal")),
    "volume": _has_one_place & c.other_volume & ~holds(col("_volume_found")),
    "pages": _has_one_place
    & (_other_first_page & ~_is_pinpoint | c.page & (record("last_page") > record("page")) & _other_last_page),
}

# A record that is not linked is shown if the reference is surely meant for it. With these reasons it is another
# publication that has the title, such as a book's review, an erratum or the next part.
_OTHER_PUBLICATIONS = ["bookreview", "notbook", "notarticle", "releasetype", "notice", "edition", "numdiff"]
_at_its_place = c.volume & (c.page | col("both_page_one"))
_both_are_articles = c.journal_article & col("cites_place") & ~col("cites_meeting")
_titles_agree = (c.same_title | c.mistyped_title) & c.distinct_title
_long_titles_agree = c.same_title & (record("title_words") >= t.LONG_TITLE_WORDS)
IS_NEAR = ~REASON.is_in(_OTHER_PUBLICATIONS) & pl.any_horizontal(
    _titles_agree & c.some_author & (c.agreements > 0),
    _long_titles_agree & col("first_author_same") & _both_are_articles,
    c.same_title & c.distinct_title & c.journal & (c.volume | c.same_year),
    c.same_title & (record("title_words") >= t.UNMISTAKABLE_TITLE_WORDS) & c.same_year & _both_are_articles,
    (c.fitting_title | col("generic_title_same")) & (_at_its_place | c.journal & c.page),
    c.first_author & _at_its_place & (c.journal | c.same_year),
    c.first_author & c.fitting_title & ~col("numbers_differ") & (c.agreements > 1),
)


def with_differences(judged: pl.DataFrame) -> pl.DataFrame:
    """Add a flag `differs_FIELD` for each of DIFFERENCES, and any `strangers` among the cited authors."""
    flags = {f"differs_{name}": holds(differs) for name, differs in DIFFERENCES.items()}
    steps = ({name: step[name] for name in step if name not in judged.columns} for step in _steps())
    return add_columns(judged, *filter(None, steps), flags)


@functools.cache
def _steps() -> list[Features]:
    return feature_steps(DIFFERENCES.values(), FEATURES | _OWN_FEATURES)
