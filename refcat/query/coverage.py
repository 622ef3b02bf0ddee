"""Which journal a reference cites, and whether the catalog has enough of it to say that an article is not there."""

import polars as pl
from rapidfuzz.distance import LCSseq

from refcat.catalog.volumes import JOURNAL_NAMES, TOTALS, VOLUMES, name_key
from refcat.engine.storage import Product
from refcat.normalize import journals, text
from refcat.normalize.journals import SEPARATOR
from refcat.normalize.text import GAP
from refcat.verify.evidence import col, has, holds, record, similarity

# A volume is covered if the catalog has so many of its articles, and they fill this share of its pages or numbers.
MIN_ARTICLES = 10
MIN_SHARE = 0.85
_MIN_ARTICLES_PER_ISSUE = 5
_FRONT_PAGES = 20
_LONGEST_VENUE = 120

_LABELS = "vol|volume|no|nr|number|issue|pp|pages?|suppl[a-z]*|pt|art|article|jan|feb|mar|apr|may|june?|july?|aug|sept?"
_LABELS += "|oct|nov|dec|[a-z]+(?:uary|mber|ober)|march|april|august|spring|summer|autumn|fall|winter"
_REMARKS = "doi|discussion|quiz|pubmed|crossref|available|at|from|online"
# The year, volume, issue and pages that end a string, in the normal form.
_PLACE = f"(?:{GAP}(?:{_LABELS}|v))*{GAP}[0-9]+(?:{GAP}(?:[0-9]+|[a-z]|{_LABELS}|{_REMARKS}))*{GAP}$"
_YEAR = "[ ,.-]((?:1[89]|20)[0-9]{2})[ ,.-]"
# The journal stands before that. Each single word with a full stop is taken for part of its abbreviation, so that
# the end of an unknown `Scand. J. Econ.` is not taken for a known `J. Econ.`
_VENUE = r"[.,](?:(?:of |on |and )?[a-z]+\.)*[^.,]+$"
_SPELLED_OUT_VENUE = r"\.[^.,]*(?:[a-z]{7} [^.,]+| [a-z]{7,})$"
_VENUE_WITH_COMMAS = r"\.[^.]+,[^.]+$"


def cited_places(pieces: pl.DataFrame) -> pl.DataFrame:
    """For each piece its venue, volume, pages and year, from its fields or string. `head` is all before the numbers."""
    start = col("raw").str.find(_PLACE).cast(pl.Int64)
    parts = pieces.with_columns(start=start).with_columns(
        head=pl.coalesce(col("raw").str.head(col("start")), col("raw").str.strip_suffix(text.STOP)),
        place=pl.when(col("start").is_not_null()).then(col("raw").str.slice(col("start"))),
    )
    ending = col("head").str.tail(_LONGEST_VENUE)
    numbers = col("place").str.replace(_YEAR, text.STOP)
    pages = numbers.str.extract_groups(
        f"(?:[0-9]{GAP}|{GAP}pp?{GAP})(?:[a-z]+{GAP})*([0-9]+)(?:\\$(?:[a-z] )?([0-9]+))?[^0-9]*$"
    )
    return parts.select(
        *("piece", "journal", "section"),
        is_string=col("container").is_null(),
        head="head",
        venue=pl.coalesce("container", ending.str.extract(_VENUE, 0)),
        long_venue=ending.str.extract(_VENUE_WITH_COMMAS, 0),
        short_venue=ending.str.extract(_SPELLED_OUT_VENUE, 0),
        volume=pl.coalesce(
            "volume", _number(numbers.str.extract(f"^(?:{GAP}(?:[a-mq-z][a-z]*))*{GAP}([0-9]{{1,4}})[ ,.-]"))
        ),
        page=pl.coalesce("page", _number(pages.struct[0])),
        last_page=pl.coalesce("last_page", _number(pages.struct[1])),
        year=pl.coalesce("year", *(col(name).str.extract(_YEAR).cast(pl.Int32) for name in ("place", "raw"))),
    )


def _number(digits: pl.Expr) -> pl.Expr:
    return digits.cast(pl.UInt32, strict=False)


def _abbreviates(short: pl.Expr, whole: pl.Expr) -> pl.Expr:
    """Word for word. One word alone is never taken for an abbreviation: Cell is not Cellulose."""
    starts_alike = (short.str.count_matches(" ") > 2) & (name_key(short) == name_key(whole))
    letters = text.view(short, text.letters)
    shared = similarity(LCSseq.similarity, letters, text.view(whole, text.letters), starts_alike)
    return holds(shared == letters.str.len_bytes())


def known_journals(catalog: Product, places: pl.DataFrame) -> pl.DataFrame:
    """A row with `piece`, `name` and `journal` for each of the catalog's journals that a venue may be."""
    readings = [places.select("piece", "section", cited="journal")]
    for name in ("long_venue", "venue", "short_venue"):
        venues = places.filter("is_string").drop_nulls(name)
        read = journals.read_names(venues[name].str.replace_many(text.GAPS_AS_PUNCTUATION))
        readings.append(venues.select("piece", read["section"], cited=read["journal"]))
    cited = pl.concat(some.with_columns(rank=rank) for rank, some in enumerate(readings)).drop_nulls("cited")
    asked = cited.select("cited", "section").unique().with_columns(name_key(col("cited")))
    named = asked.join(
        JOURNAL_NAMES.read_rows(catalog[JOURNAL_NAMES], asked["key"]), on=["key", "section"], nulls_equal=True
    )
    named = named.filter((col("cited") == col("name")) | _abbreviates(col("cited"), col("name")))
    found = cited.join(named, on=["cited", "section"], nulls_equal=True)
    return found.filter(col("rank") == col("rank").min().over("piece")).select("piece", "name", "journal")


def is_other_journal(catalog: Product, pairs: pl.DataFrame, known: pl.DataFrame) -> pl.DataFrame:
    """For each pair whose venue the catalog knows: whether that is another journal than the record's."""
    named = pairs.select("piece", "record", *map(record, ("journals", "journal", "volume", "year"))).join(
        known, on="piece"
    )
    names = SEPARATOR + record("journals") + SEPARATOR
    named = named.with_columns(is_own=has(names, SEPARATOR + col("name") + SEPARATOR))
    named = named.with_columns(col("is_own") | _abbreviates(record("journal"), col("name")))
    # Without an ISSN, two spellings of a journal are not known to be one. They have the same volume in the same year.
    volumes = VOLUMES.read_rows(catalog[VOLUMES], named.filter(~col("is_own"))["journal"])
    volumes = volumes.select(journal="key", record_volume="volume", record_year="year", in_step=True)
    named = named.join(volumes, on=["journal", "record_volume", "record_year"], how="left")
    return named.group_by("piece", "record").agg(is_other_journal=~(col("is_own") | holds(col("in_step"))).any())


def coverage(catalog: Product, places: pl.DataFrame, known: pl.DataFrame) -> pl.DataFrame:
    """For each of these pieces: whether the catalog has its volume or year `covered`, and a `note` that says why."""
    by_journal = VOLUMES.read_rows(catalog[VOLUMES], known["journal"])
    # Sources spell a journal differently, so the journals of one name are counted together.
    dated = known.select("name", key="journal").unique().join(by_journal, on="key")
    volumes = dated.group_by("name", "volume").agg(*TOTALS, first_year=col("year").min(), last_year=col("year").max())
    share = col("pages") / (col("last_page") - col("first_page") + 1)
    # Pages may start at 1 in each issue. If they do in each article, they say nothing of what is missing.
    fills_pages = share.is_between(MIN_SHARE, col("articles") / _MIN_ARTICLES_PER_ISSUE)
    fills_numbers = (col("articles") / col("last_number")).is_between(MIN_SHARE, 1 / MIN_SHARE)
    volumes = volumes.with_columns(is_run=(col("articles") >= MIN_ARTICLES) & holds(fills_pages | fills_numbers))
    runs = volumes.filter("is_run")
    for name, step in (("has_next", -1), ("has_previous", 1)):
        beside = runs.select("name", (col("volume").cast(pl.Int64) + step).cast(pl.UInt32, strict=False))
        volumes = volumes.join(beside.with_columns(pl.lit(True).alias(name)), on=["name", "volume"], how="left")
    # A run may begin or end in the middle of a volume, unless the catalog goes on into the one beside it.
    volumes = volumes.with_columns(
        has_start=holds(col("has_previous")) | (col("first_page") <= _FRONT_PAGES).fill_null(True),
        has_end=holds(col("has_next")),
    )
    cited = places.join(known.select("piece", "name").unique(), on="piece").select(
        "piece", "name", "volume", cited_year="year", cited_page="page"
    )
    found = pl.concat([_of_volume(cited, volumes), _of_year(cited, volumes, dated)])
    best = found.sort("by_year", ~col("covered"), -col("articles")).unique("piece", keep="first")
    unit = pl.when("by_year").then(pl.format("this journal from {}", "cited_year")).otherwise(pl.lit("this volume"))
    count = pl.format(
        "{} article{} of {}", "articles", pl.when(col("articles") == 1).then(pl.lit("")).otherwise(pl.lit("s")), unit
    )
    note = (
        pl.when("covered")
        .then(pl.format("The catalog has {}, and none is this one.", count))
        .when(col("articles").is_not_null())
        .then(pl.format("The catalog has {}, but may lack others.", count))
        .when(col("piece").is_in(known["piece"].implode()))
        .then(pl.lit("The catalog has this journal, but not this volume or year."))
    )
    return places.select("piece").join(best, on="piece", how="left").select("piece", holds(col("covered")), note=note)


_FOUND = ("piece", "cited_year", "articles", "covered", "by_year")


def _of_volume(cited: pl.DataFrame, volumes: pl.DataFrame) -> pl.DataFrame:
    """A volume of other years is that of another series, or of another journal with the name."""
    fits_year = col("cited_year").is_between(col("first_year") - 1, col("last_year") + 1).fill_null(True)
    page = col("cited_page")
    is_inside = (col("has_start") | holds(page >= col("first_page"))) & (
        col("has_end") | holds(page <= col("last_page"))
    )
    found = cited.join(volumes, on=["name", "volume"]).filter(fits_year)
    return found.with_columns(covered=col("is_run") & is_inside, by_year=False).select(_FOUND)


def _of_year(cited: pl.DataFrame, volumes: pl.DataFrame, dated: pl.DataFrame) -> pl.DataFrame:
    whole = volumes.select("name", "volume", is_whole=col("is_run") & col("has_start") & col("has_end"))
    years = dated.join(whole, on=["name", "volume"]).group_by("name", cited_year="year")
    counted = years.agg(col("articles").sum(), covered=col("is_whole").all() & (col("articles").sum() >= MIN_ARTICLES))
    return cited.join(counted, on=["name", "cited_year"]).with_columns(by_year=True).select(_FOUND)
