"""Normalises authors' names. A surname is reduced to the one word that a reference is most likely to contain."""

import polars as pl

from refcat.normalize import text
from refcat.normalize.text import evaluate_where

MAX_AUTHORS = 30

_NOBODY = r"^(?: (?:n a|na|anon|anonymous|unknown|et al|none|the editors?|editors?|no authors? listed))+ $"
_ORGANISATION_WORDS = (
    "collaborations?|collaborators|collab|consortium|group|committee|investigators|trialists|team|society|association|"
    "organi[sz]ation|institutes?|council|commission|academy|agency|ministry|department|administration|bureau|centers|"
    "college|foundation|federation|panel|network|initiative|task force|authority|university|alliance|project"
)
_FOREIGN_ORGANISATION_WORDS = (
    "groupe|grupp?o|societe|societa|sociedade?|asociacion|associacao|associazione|comite|comitato|ministere|"
    "ministeri?o|in?stituto|institut|gesellschaft|arbeitsgruppe|arbeitsgemeinschaft"
)
# Matches a corporate author in the output of `text.words`. The `body` column holds such an author's name.
ORGANISATION = (
    f"[a-z0-9] (?:{_ORGANISATION_WORDS}) | (?:{_ORGANISATION_WORDS}) (?:of|for|on) "
    f"| (?:{_FOREIGN_ORGANISATION_WORDS}) [a-z]+ [a-z]"
)
# At least one first author in a thousand has each of these, so a large volume has several authors who share it.
COMMON_SURNAMES = (
    "wang li zhang liu chen yang huang zhao wu zhou xu sun ma zhu hu guo he lin gao luo zheng liang xie song tang han "
    "feng deng cao peng zeng xiao tian dong pan yuan cai jiang yu du ye cheng wei su lu ding ren shen yao cui fu jin "
    "fan shi yan yin wong chan chang kim lee park choi jung kang cho nguyen kumar singh sharma gupta khan patel "
    "sato suzuki takahashi tanaka watanabe smith jones brown johnson williams miller silva santos garcia"
).split()
_PARTICLES = r"\b(?:van|von|der|den|del|della|dos|das|jr|sr|iii|junior|filho|neto)\b"
_SUFFIX = r"(?:,? +(?:Jr|Sr|II|III|IV|MD|PhD|[0-9]{4})\.?)+$| *\([^()]*\)"
_TRAILING_INITIALS = r"(\p{Ll})(?: +\p{Lu}{1,3}\.?| +(?:\p{Lu}\.[ -]?)+)+$"
_ON_BEHALF = "^ (?:for |and |on behalf of )?(?:the )?"
_SURNAME_FIRST = r"^([\p{Han}\p{Hangul}])"


def normalize_authors(records: pl.DataFrame) -> pl.DataFrame:
    """For each record: its first authors' `surnames`, whole `names` in the normal form, `author_keys` and `people`."""
    authors = pl.col("authors").list.head(MAX_AUTHORS)
    people = records.select(name=authors, surname=pl.col("surnames").list.head(MAX_AUTHORS)).with_row_index("row")
    unsplit = pl.lit(None, pl.String).repeat_by(pl.col("name").list.len())
    aligned = pl.when(pl.col("surname").list.len() == pl.col("name").list.len()).then("surname").otherwise(unsplit)
    people = people.with_columns(surname=aligned).filter(pl.col("name").list.len() > 0).explode("name", "surname")
    surname = pl.coalesce(
        "surname", evaluate_where(pl.col("surname").is_null(), _surname_in(pl.col("name")), pl.String)
    )
    people = people.select(
        "row",
        name=text.view(pl.col("name").str.head(200), text.once_each, text.normalize),
        surname=text.view(surname.str.head(200), text.once_each, lambda names: text.words(text.normalize(names))),
    )
    spaced = pl.col("spaced")
    people = people.with_columns(spaced=text.words(people["name"])).filter(~spaced.str.contains(_NOBODY))
    people = people.with_columns(
        body=pl.when(spaced.str.contains(ORGANISATION)).then(spaced).str.replace(_ON_BEHALF, " ")
    )
    # An organisation's "surname" comes from the start of its name: TERN for the TERN Collaboration.
    opening = (
        pl.col("body")
        .str.replace_all(rf"\b(?:{_ORGANISATION_WORDS}|of|the|for) ", "")
        .str.extract("^(?: [a-z0-9]+){1,3}", 0)
    )
    people = people.with_columns(surname=pl.coalesce(opening, "surname"))
    people = people.with_columns(surname=_longest_word(people["surname"])).drop_nulls(["name", "surname"])
    people = people.with_columns(given=_given_names())
    initial = pl.col("given").str.head(1)
    # Two or three consonants are initials, as in `Vask TK`.
    given = pl.col("given").str.extract("^[a-z]*[aeiouy][a-z]*", 0).fill_null(initial)
    people = people.with_columns(
        key=pl.concat_str("surname", initial, separator=" "), person=pl.concat_str("surname", given, separator=" ")
    )
    listed = people.group_by("row").agg(
        surnames="surname",
        names="name",
        author_keys="key",
        people="person",
        body=pl.col("body").first(ignore_nulls=True),
    )
    listed = listed.with_columns(
        pl.col("names").list.join("").str.replace_all("..", ".", literal=True),
        first_name=text.view(pl.col("names").list.first(), text.words),
        first_surname=" " + pl.col("surnames").list.first() + " ",
    )
    return (
        pl.DataFrame(height=records.height)
        .with_row_index("row")
        .join(listed, on="row", how="left", maintain_order="left")
        .drop("row")
    )


def publisher_word(publisher: pl.Expr) -> pl.Expr:
    """` fenn ` for The Fenn Press."""

    def first_word(name: pl.Expr) -> pl.Expr:
        spaced = text.view(text.view(name.str.head(200), text.normalize), text.words)
        return spaced.str.replace("^ (?:the )?(?:university of |verlag |editions )?", " ").str.extract(" [a-z]{3,} ", 0)

    return text.per_distinct(publisher, first_word)


def _surname_in(name: pl.Expr) -> pl.Expr:
    plain = name.str.strip_chars().str.replace_all(_SUFFIX, "").str.replace(_TRAILING_INITIALS, "$1,")
    before_comma = pl.when(plain.str.contains("^[^,]+,")).then(plain.str.split(",").list.first())
    return pl.coalesce(plain.str.extract(_SURNAME_FIRST), before_comma, plain.str.extract(r"\S+$", 0))


def _given_names() -> pl.Expr:
    name, surname = pl.col("name").str.slice(1), pl.col("surname")
    return pl.when(name.str.starts_with(surname)).then(name.str.slice(surname.str.len_bytes() + 1)).otherwise(name)


def _longest_word(surnames: pl.Series) -> pl.Series:
    def longest(compounds: pl.Series) -> pl.Series:
        words = compounds.str.replace_all(_PARTICLES, "-").str.split(" ").list.reverse()
        chosen = words.list.get(words.list.eval(pl.element().str.len_bytes()).list.arg_max())
        return chosen.zip_with(chosen != "-", compounds.str.extract(r"(\S+)$"))

    bare = surnames.str.strip_chars()
    return text.where(bare, bare.str.contains(" ", literal=True), longest)
