import re
import string

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from refcat.normalize import text, tokens

seeded = settings(derandomize=True, deadline=None, max_examples=150, database=None)
columns = st.lists(st.none() | st.text(max_size=40), max_size=6)
ascii_columns = st.lists(st.text(string.ascii_letters + string.digits + " .,:-()/", max_size=40), max_size=6)


def normalize(*values):
    return text.normalize(pl.Series(values, dtype=pl.String))


def test_examples():
    given = [
        "Tides: the Inner-Sea (2000b)",
        "R&amp;#250;ben <i>O’Neil</i>",
        "Endo-\nscopic 269-\n276",
        "Кузьмин 张三",
        "?!",
    ]
    wanted = [".tides-the inner$sea.2000 b.", ".ruben oneil.", ".endoscopic 269$276.", ".kuzmin zhang san.", None]
    assert normalize(*given).to_list() == wanted


@seeded
@given(columns)
def test_any_text_gets_the_normal_form_whatever_its_neighbours(values):
    normal = normalize(*values).to_list()
    assert normal == [normalize(value)[0] for value in values]
    assert all(re.fullmatch(r"\.(?:[a-z]+|[0-9]+)(?:[ $,.-](?:[a-z]+|[0-9]+))*\.", value) for value in normal if value)


@seeded
@given(ascii_columns)
def test_the_views_agree_with_a_plain_reading(values):
    normal = normalize(*values)
    found = tokens.tokenize(normal)
    views = zip(
        text.words(normal), text.letters(normal), text.gaps(normal), text.clipped(text.words(normal), 2), strict=True
    )
    for row, (value, (words, letters, gaps, clipped)) in enumerate(zip(values, views, strict=True)):
        plain = re.findall("[a-z]+|[0-9]+", value.lower())
        assert (words or "").split() == plain
        assert (letters or "") == "".join(plain)
        assert len(gaps or " ") == len("".join(plain)) + 1
        assert (clipped or "").split() == [word[:2] for word in plain]
        assert [tokens.spelling(word) for word in found.filter(pl.col("row") == row)["word"]] == [
            word[:8] for word in plain
        ]


def test_numbers_know_the_ends_of_ranges_and_skip_ordinals():
    found = tokens.numbers(tokens.tokenize(normalize("19th Conf 91-B, 061304, E101-E106")))
    assert found.select("number", "ends_range").rows() == [(91, False), (61304, False), (101, False), (106, True)]


@seeded
@given(st.lists(st.text("12 9-.LSstvol", max_size=14), max_size=5))
def test_the_numbers_of_a_text_owe_nothing_to_its_neighbours(values):
    def found(*some):
        return tokens.numbers(tokens.tokenize(text.normalize(pl.Series(some, dtype=pl.String))))

    together = found(*values)
    for row, value in enumerate(values):
        assert together.filter(row=row).drop("row").rows() == found(value).drop("row").rows()


def test_greek_symbols_are_words_and_a_dash_opens_a_subtitle():
    given = ["TGF-β", r"TGF-$\beta$", "Ιλιάδα", "Web 2.0 - A guide", "Tides—a guide", "12 - 15, E1--E6"]
    wanted = [".tgf$beta.", ".tgf$beta.", ".iliada.", ".web 2.0-a guide.", ".tides-a guide.", ".12$15,e 1$e 6."]
    assert normalize(*given).to_list() == wanted


@pytest.mark.parametrize("values", [[], [None], ["b", None, "a value of more than twelve bytes", "b", "", "b"]])
def test_a_change_sees_each_distinct_value_once_and_reaches_every_row(values):
    seen = []

    def shout(distinct):
        seen.extend(distinct)
        return distinct.str.to_uppercase()

    assert text.once_each(pl.Series(values, dtype=pl.String), shout).to_list() == [v and v.upper() for v in values]
    assert seen == [value for value in dict.fromkeys(values) if value is not None]
