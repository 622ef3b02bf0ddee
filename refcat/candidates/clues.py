"""The values that search keys are made of, such as names, years and title words.

Each clue is a data frame. Its `row` column names the record or reference, which may have any number of rows there.
"""

from functools import cached_property

import numpy as np
import polars as pl

from refcat.candidates import sketches
from refcat.engine.hashes import factorize, spans
from refcat.normalize import text, titles
from refcat.normalize.journals import ACRONYM_MARK, SEPARATOR
from refcat.normalize.tokens import BEFORE_RANGE_END, IS_CONTENT, IS_NAME, IS_NUMBER, IS_YEAR, numbers, tokenize

# In a string, any of the first few names may be the first author's surname, and any of the last numbers a volume.
_LEADING_NAMES = 3
_OPENING = 48
_LAST_NUMBERS = 7
_MOST_NUMBERS = 9  # in a plain citation

# What RecordClues reads of a record.
KEYED_FIELDS = (
    *("type", "is_generic", "title", "main_title", "original_title"),
    *("letters", "main_letters", "head_letters", "original_letters", "first_surname", "year", "other_year"),
    *("volume", "other_volumes", "page", "article_number", "journals"),
)


def position(name: str = "row") -> pl.Expr:
    """Counts from 0 within each run of equal values in this column."""
    index = pl.int_range(pl.len(), dtype=pl.UInt32)
    return index - pl.when(pl.col(name).ne_missing(pl.col(name).shift(1))).then(index).forward_fill()


def cross(few: pl.DataFrame, many: pl.DataFrame) -> pl.DataFrame:
    """Every combination of two clues within each `row`. This is a join on `row`, done faster by indexing arrays."""
    few = few.sort("row") if not few["row"].is_sorted() else few
    rows = many["row"].to_numpy().astype(np.intp)
    per_row = np.bincount(few["row"].to_numpy(), minlength=int(rows.max(initial=0)) + 1)
    from_many, from_few = spans((np.cumsum(per_row) - per_row).astype(np.uint32).take(rows), per_row.take(rows))
    return few[from_few].hstack(many.drop("row")[from_many])


def _content(tokens: pl.DataFrame) -> pl.DataFrame:
    return tokens.select("row", "word").filter(tokens.select(IS_CONTENT).to_series())


def _name_tokens(normal: pl.Series) -> pl.DataFrame:
    """Müller, Mueller and Muller have one key."""
    return tokenize(text.without_umlaut_e(normal))


def _last_initial(journal: pl.Series) -> pl.Series:
    return _code(journal.str.extract("[a-z]+ $", 0))


def _code(letter: pl.Series) -> pl.Series:
    return letter.cast(pl.Binary).bin.get(0, null_on_oob=True).cast(pl.UInt64)


def _journal_initials(journals: pl.Series) -> pl.DataFrame:
    """The `first_initial` and the last `initial` of each name. A short word may be an acronym, which ends in one."""
    distinct, positions = factorize(journals)
    each = distinct.str.split(SEPARATOR).to_frame("name").with_row_index("row").explode("name")
    name = pl.col("name")
    each = each.filter(~name.str.starts_with(ACRONYM_MARK))
    spelled_out = each.filter(name.str.contains("^ [a-z]{2,6} $")).with_columns(name.str.replace("([a-z]) $", " $1 "))
    rows, names = pl.concat([each, spelled_out])
    initials = rows.to_frame().with_columns(first_initial=_code(names.str.slice(1, 1)), initial=_last_initial(names))
    owners = positions.to_frame("row").with_row_index("owner").drop_nulls()
    return cross(initials.unique(), owners).select(pl.col("owner").alias("row"), "first_initial", "initial")


def _title_content(normal: pl.Series) -> pl.DataFrame:
    return sketches.title_words(tokenize(normal), len(normal))


class RecordClues:
    def __init__(self, records: pl.DataFrame) -> None:
        # A generic title is no evidence, so it makes no key.
        forms = pl.col("title", "main_title", "original_title", "^.*letters$")
        self.frame = records.with_columns(pl.when(~pl.col("is_generic")).then(forms).name.keep()).with_row_index("row")

    @cached_property
    def title_words(self) -> pl.DataFrame:
        """`word`, in order, of the title without its subtitle field or footnote if that leaves enough."""
        main = pl.when(pl.col("main_letters").str.len_bytes() > 30).then("main_title").otherwise("title")
        return _title_content(self.frame.select(main).to_series())

    @cached_property
    def book_heads(self) -> pl.DataFrame:
        """`word`, of a book's title without its subtitle, as most references give it."""
        main = pl.when(type="book").then(pl.coalesce("main_title", "title"))
        return _title_content(self.frame.select(pl.coalesce(titles.head(main), main)).to_series())

    @cached_property
    def original_words(self) -> pl.DataFrame:
        return _title_content(self.frame["original_title"])

    @cached_property
    def names(self) -> pl.DataFrame:
        return _name_tokens(self.frame["first_surname"]).select("row", name="word")

    @cached_property
    def years(self) -> pl.DataFrame:
        return pl.concat(self.frame.select("row", year=name).drop_nulls() for name in ("year", "other_year"))

    @cached_property
    def places(self) -> pl.DataFrame:
        """`volume` and `page`, either of which may be null."""
        own = self.frame.select("row", "volume", "page", "article_number", "other_volumes")
        further = own.drop_nulls("other_volumes").explode("other_volumes").with_columns(volume="other_volumes")
        each = pl.concat([own.drop("other_volumes"), further.drop("other_volumes")])
        numbered = each.drop_nulls("article_number").with_columns(page="article_number")
        return pl.concat([each, numbered]).drop("article_number")

    @cached_property
    def journals(self) -> pl.DataFrame:
        """The `first_initial` and the last `initial` of each of the journal's names."""
        return _journal_initials(self.frame["journals"])


class ReferenceClues:
    def __init__(self, pieces: pl.DataFrame) -> None:
        self.frame = pieces.with_row_index("row")

    @cached_property
    def _raw(self) -> pl.DataFrame:
        return tokenize(self.frame["raw"])

    @cached_property
    def _all_numbers(self) -> pl.DataFrame:
        return numbers(self._raw)

    @cached_property
    def _raw_numbers(self) -> pl.DataFrame:
        return self._all_numbers.filter(~pl.col("ends_range"))

    @cached_property
    def titles(self) -> pl.Series:
        """The title field, or else the container where that may be a book's title."""
        return self.frame.select(
            pl.coalesce("title", pl.when(pl.col("volume").is_null() | pl.col("page").is_null()).then("container"))
        ).to_series()

    @cached_property
    def _title(self) -> pl.DataFrame:
        return tokenize(self.titles)

    @cached_property
    def title_words(self) -> pl.DataFrame:
        return _content(self._title)

    @cached_property
    def string_words(self) -> pl.DataFrame:
        return _content(self._raw)

    @cached_property
    def sketch(self) -> pl.Series:
        """For each row, the sketch of all its words that may be a title's."""
        of_title = sketches.cited_sketches(self._title, self.title_words, self.frame.height)
        found = of_title | sketches.cited_sketches(self._raw, self.string_words, self.frame.height)
        # Where remarks follow the citation, its volume and page make no key, and a word may be all that finds it.
        found[np.bincount(self._raw_numbers["row"], minlength=len(found)) > _MOST_NUMBERS] = sketches.EVERY_WORD
        return pl.Series(found)

    @cached_property
    def names(self) -> pl.DataFrame:
        """The first few, of the authors' field if there is one."""
        opening = self.frame.select(pl.coalesce("authors", "raw").str.head(_OPENING) + text.STOP).to_series()
        opens = pl.col("row").ne_missing(pl.col("row").shift(1))
        names = _name_tokens(opening).filter(IS_NAME | opens & (pl.col("length") == 2) & ~IS_NUMBER)  # Du and Le too
        return names.filter(pl.col("row").ne_missing(pl.col("row").shift(_LEADING_NAMES))).select("row", name="word")

    @cached_property
    def years(self) -> pl.DataFrame:
        in_string = self._raw_numbers.filter(IS_YEAR).filter(position() < 3)
        given = self.frame.select("row", "year").drop_nulls()
        others = in_string.select("row", year=pl.col("number").cast(pl.Int32)).unique()
        others = others.filter(others["year"].ne_missing(self.frame["year"].gather(others["row"])))
        return pl.concat([given, others]).sort("row")

    @cached_property
    def only_year(self) -> pl.Series:
        """For each row, its year, unless it has none or several."""
        row = pl.col("row")
        sole = self.years.filter(row.ne_missing(row.shift(1)), row.ne_missing(row.shift(-1)))
        return pl.Series(dtype=pl.Int32).extend_constant(None, self.frame.height).scatter(sole["row"], sole["year"])

    @cached_property
    def _last_numbers(self) -> pl.DataFrame:
        return self._raw_numbers.filter(pl.col("row").ne_missing(pl.col("row").shift(-_LAST_NUMBERS)))

    @cached_property
    def numbers(self) -> pl.DataFrame:
        """Each `number` that may be a volume or a page."""
        # Of two numbers that look like years, one may be a page.
        twice = self._last_numbers.filter(IS_YEAR).filter(pl.col("row").is_duplicated())["row"].implode()
        given = [self.frame.select("row", number=name).drop_nulls() for name in ("volume", "page")]
        return pl.concat(
            [*given, self._last_numbers.filter(~IS_YEAR | pl.col("row").is_in(twice)).select("row", "number")]
        )

    @cached_property
    def places(self) -> pl.DataFrame:
        """Each `volume` and `page` that may belong together: an issue and a year can stand between them."""
        given = self.frame.select("row", "volume", "page", "journal").drop_nulls(["volume", "page"])
        places = [given.select("row", "volume", "page", initial=text.once_each(given["journal"], _last_initial))]
        for distance in (1, 2, 3):
            later = self._last_numbers.select("row", "initial", volume="number", page=pl.col("number").shift(-distance))
            places.append(later.filter(pl.col("row") == pl.col("row").shift(-distance)))
        return pl.concat(places, how="diagonal")

    @cached_property
    def first_pages(self) -> pl.DataFrame:
        """`page`: the field, or the start of a range."""
        starts = self._all_numbers.filter(BEFORE_RANGE_END).select("row", page="number")
        return pl.concat([self.frame.select("row", "page").drop_nulls(), starts])

    @cached_property
    def journals(self) -> pl.DataFrame:
        """The `first_initial` and the last `initial` of the journal, where it is known which words name it."""
        return _journal_initials(self.frame["journal"])
