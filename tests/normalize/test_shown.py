import random

import polars as pl
import pytest

from refcat.normalize.shown import shown_title


def shown(*titles):
    return pl.DataFrame({"title": titles}, {"title": pl.String}).select(shown_title(pl.col("title")))["title"].to_list()


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ("Growth of <i>Zostera</i> in CO<sub>2</sub>", "Growth of Zostera in CO2"),
        ("Salt &amp;amp; silt in &lt;i&gt;Zostera&lt;/i&gt; beds", "Salt & silt in Zostera beds"),
        ("\n    Tides of the\n Inner Sea\n   *\n  ", "Tides of the Inner Sea"),
        ("Tides<br/>and currents", "Tides and currents"),
        ("On <mml:math><mml:mi>k</mml:mi><mml:annotation>$k$</mml:annotation></mml:math>-cores", "On k-cores"),
        ("Tides of the Inner Sea*: TIDES OF THE INNER SEA", "Tides of the Inner Sea"),
        ("How tides shape marshes: A survey: Tides and Marshes", "How tides shape marshes: A survey"),
        ("Mud: A long view: Mud: A Long View", "Mud: A long view"),
        ("Mud: MUD", "Mud"),
    ],
)
def test_a_title_is_tidied(given, expected):
    assert shown(given) == [expected]


def test_what_only_looks_untidy_is_kept():
    titles = [
        "When a<b and c>d",
        "Typing Vector<T> soundly",
        "Faster search with A*",
        "R&D; a survey",
        "Tides and marshes: Tides and marshes revisited",
        "Marsh surveys of 1998: Marsh surveys of 1999",
        "Tides of the Inner Sea: Reply",
        "Marshes: II",
        None,
    ]
    assert shown(*titles) == titles


def test_any_title_ends_on_one_line_and_stays_as_it_is():
    chance = random.Random(1)
    bits = ["Tides", "marsh", " ", "\n", "\xa0", ": ", "<i>", "</i>", "&amp;", "1999", "é"]
    once = shown(*("Salt" + "".join(chance.choices(bits, k=7)) for _ in range(500)))
    assert not any("\n" in title or "<i>" in title for title in once)
    assert shown(*once) == once
