"""Whether each entry of a list is true: its `verdict`, its `differences` from the record, and a note on them."""

from collections.abc import Mapping, Sequence
from typing import Any

import polars as pl

from refcat.engine.storage import Product
from refcat.matching.matcher import Matching
from refcat.normalize import text
from refcat.normalize.identifiers import without_version
from refcat.normalize.schemes import RECORD_SCHEMES, SCHEMES
from refcat.query.coverage import cited_places, coverage, is_other_journal, known_journals
from refcat.query.evidence import with_punctuation
from refcat.schema import FLAG, TEXT, TEXTS, conform
from refcat.verify import conditions as c
from refcat.verify.choose import REFUSED, TIED, WORSE
from refcat.verify.differences import DIFFERENCES, IS_NEAR, with_differences
from refcat.verify.evidence import col, holds, record

CONFIRMED, DIFFERS, NOT_FOUND, NOT_COVERED, UNREADABLE = "confirmed differs not_found not_covered unreadable".split()
WORST_FIRST = (UNREADABLE, DIFFERS, NOT_FOUND, NOT_COVERED, CONFIRMED)

_CITED = ("venue", "volume", "page", "last_page", "year")
# A reference with a record that it is linked to, or else nearly is; or with neither, and what the catalog covers.
FINDING = pl.Schema(
    {
        "ref": pl.UInt32(),
        "ident": TEXT,
        "is_link": FLAG,
        "differences": TEXTS,
        **{f"cited_{name}": TEXT for name in (*_CITED, "title", "authors", "doi")},
        "other_identifiers": TEXT,  # sentences on those that are no DOI and that the record has otherwise
        "covered": FLAG,
        "coverage": TEXT,
    }
)

_ARCHIVES = r"^10\.(?:2307|48550|2139|1101)/"  # JSTOR and preprint servers, whose DOI a paper may have beside its own
# A work has only one of each of these. It may have a Handle in each repository, and an ISBN for each printing.
_SINGLE_SCHEMES = [name for name in RECORD_SCHEMES if name not in ("doi", "hdl")]


def findings(
    catalog: Product, steps: Sequence[Matching], owners: pl.DataFrame, pieces: pl.DataFrame, mentions: pl.DataFrame
) -> pl.DataFrame:
    """FINDING. `steps` are the matchings with papers and with books. A link by a bare identifier has no row."""
    links = pl.concat(step.decisions.drop_nulls("ident").with_columns(step=n) for n, step in enumerate(steps))
    links = links.filter(col("step") == col("step").min().over("piece")).select("piece", "ident", "work", "conflict")
    linked = owners.join(links, on="piece", how="semi")
    unlinked = owners.join(linked, on="ref", how="anti")
    places = cited_places(pieces)
    pairs = [
        *(_linked_pairs(judged, links) for step in steps for judged in (step.identified, step.described)),
        *_near_pairs(steps[0], unlinked),
    ]
    known = known_journals(catalog, places.join(_plainly_in_journal(pairs, places), on="piece", how="anti"))
    found = []
    if any(map(len, pairs)):
        compared = pl.concat(_compare(catalog, some, places, known) for some in pairs if some.height)
        ranked = compared.sort(col("scheme").is_not_null(), -col("fit"), "ident")
        ranked = _with_other_identifiers(ranked, mentions, steps[0].identified)
        compared = _with_other_doi(ranked, links, mentions, steps[0].identified)
        found.append(compared.filter("is_link").unique(["piece", "ident"], keep="first").join(owners, on="piece"))
        found.append(
            compared.filter(~col("is_link"))
            .join(unlinked, on="piece", maintain_order="left")
            .unique("ref", keep="first")
        )
        unlinked = unlinked.join(found[1], on="ref", how="anti")
    missing = places.join(unlinked, on="piece", how="semi")
    if missing.height:
        covered = coverage(catalog, missing, known.join(missing, on="piece", how="semi")).rename({"note": "coverage"})
        found.append(covered.join(unlinked, on="piece").sort(~col("covered"), "piece").unique("ref", keep="first"))
    return pl.concat([FINDING.to_frame(), *(conform(some, FINDING) for some in found)])


def _linked_pairs(judged: pl.DataFrame, links: pl.DataFrame) -> pl.DataFrame:
    accepted = col("outcome") != REFUSED
    is_linked = pl.struct("piece", ident=record("ident")).is_in(
        links.select(pl.struct("piece", "ident")).to_series().implode()
    )
    return judged.filter(accepted, is_linked).with_columns(is_link=True)


def _near_pairs(papers: Matching, unlinked: pl.DataFrame) -> list[pl.DataFrame]:
    """The records that an identifier names despite the rest, and the candidates that are nearly the cited work."""
    is_unlinked = col("piece").is_in(unlinked["piece"].implode())
    named = papers.identified.filter(is_unlinked, ~record("is_placeholder"), ~col("unsure"), col("scheme") != "isbn")
    near = papers.described.filter(is_unlinked).filter(IS_NEAR | (col("outcome") == TIED))
    return [some.with_columns(is_link=False) for some in (named, near)]


def _plainly_in_journal(pairs: Sequence[pl.DataFrame], places: pl.DataFrame) -> pl.DataFrame:
    """The linked pieces that spell out their record's journal, which need not be looked up."""
    own = pl.concat(some.filter("is_link").select("piece", record("container")) for some in pairs)
    return own.join(places, on="piece").filter(
        col("venue").str.slice(1) == record("container").str.strip_chars(text.STOP)
    )


def _compare(catalog: Product, pairs: pl.DataFrame, places: pl.DataFrame, known: pl.DataFrame) -> pl.DataFrame:
    other = is_other_journal(catalog, pairs, known)
    cited = places.select("piece", "head", "venue", *(col(name).cast(TEXT).alias(f"cited_{name}") for name in _CITED))
    pairs = pairs.join(other, on=["piece", "record"], how="left").join(cited, on="piece", how="left")
    return with_differences(pairs).select(
        *("piece", "is_link", "fit"),
        *map(record, ("work", "doi", *_SINGLE_SCHEMES)),
        *(f"cited_{name}" for name in _CITED),
        *(f"differs_{name}" for name in DIFFERENCES),
        ident=record("ident"),
        scheme=col("scheme").cast(TEXT),
        cited_authors="strangers",
        # In a string that ends in a journal and its numbers, the title is the sentence before them.
        cited_title=pl.when("differs_title", "cites_place")
        .then("head")
        .str.strip_suffix(col("venue"))
        .str.extract("[^.]+$", 0),
    )


def _with_other_identifiers(compared: pl.DataFrame, mentions: pl.DataFrame, identified: pl.DataFrame) -> pl.DataFrame:
    """Add `other_identifiers`, such as a PMID where the record has another. A record without one contradicts none."""
    scheme, pair = col("scheme").cast(TEXT), ["piece", "ident"]
    cited = mentions.filter(scheme.is_in(_SINGLE_SCHEMES), ~col("unsure")).select("piece", scheme, "value")
    cited = cited.with_columns(without_version(col("value"))).unique(maintain_order=True)
    accepted = identified.filter(~col("outcome").is_in([REFUSED, WORSE]))
    of_work = identified.select("piece", scheme, record("work"))
    own = pl.coalesce(pl.when(scheme == name).then(without_version(record(name))) for name in _SINGLE_SCHEMES)
    others = (
        compared.unique(pair)
        .drop("scheme")
        .join(cited.join(accepted.select("piece", scheme), on=["piece", "scheme"], how="anti"), on="piece")
        .join(of_work, on=["piece", "scheme", "record_work"], how="anti")
        .filter(own != col("value"))
    )
    label = scheme.replace_strict({name: SCHEMES[name].label for name in _SINGLE_SCHEMES}, return_dtype=TEXT)
    sentence = pl.format("{}: the entry has {}, the record {}.", label, "value", own)
    notes = others.group_by(pair).agg(other_identifiers=sentence.sort().str.join(" "))
    return compared.join(notes, on=pair, how="left", maintain_order="left")


def _with_other_doi(
    compared: pl.DataFrame, links: pl.DataFrame, mentions: pl.DataFrame, identified: pl.DataFrame
) -> pl.DataFrame:
    """Add `differences`. A DOI differs if it is another work's, or is unknown and no damaged form of the record's."""
    named = compared.filter(col("scheme").is_in(["doi", "isbn"])).select("piece", "ident")  # a chapter has its own DOI
    dois = mentions.filter(scheme="doi").sort("position", "reading").unique("piece", keep="first")
    compared = compared.join(dois.select("piece", cited_doi="value"), on="piece", how="left", maintain_order="left")
    compared = compared.join(links, on=["piece", "ident"], how="left", maintain_order="left")
    cited, own = (doi.str.replace_all("[^a-z0-9]", "") for doi in (col("cited_doi"), record("doi")))
    # A URL's tail may follow a DOI, but further digits make it another one.
    is_extended = cited.str.starts_with(own) & ~col("cited_doi").str.strip_prefix(record("doi")).str.contains(
        "^[0-9]+$"
    )
    is_harmless = is_extended | own.str.starts_with(cited)
    is_harmless |= col("cited_doi").str.contains(_ARCHIVES) != record("doi").str.contains(_ARCHIVES)
    is_named = pl.struct("piece", "ident").is_in(named.select(pl.struct(pl.all())).to_series().implode())
    is_anothers = holds(col("conflict").str.contains(" (?:contradicted|identifierconflict)"))
    # The rules record no conflict if the other work shares an author. A preprint may have another title than its paper.
    is_version = col("scheme").is_in(["isbn", "arxiv", "ssrn"]) | holds(record("doi").str.contains(_ARCHIVES))
    passed_over = identified.filter(col("outcome") == WORSE, ~is_version, ~c.fitting_title, ~c.located)
    passed_over = passed_over.join(links, on="piece").filter(record("work") != col("work"))
    is_anothers |= col("piece").is_in(passed_over["piece"].implode())
    # A link by another identifier, such as a PMID, has no `conflict` for a DOI that the catalog lacks.
    is_lacking = ~col("piece").is_in(identified.filter(scheme="doi")["piece"].implode())
    is_unknown = holds(~is_harmless) & (~col("is_link") | is_lacking | holds(col("conflict").str.contains("doi:")))
    compared = compared.with_columns(other_doi=is_anothers | is_unknown & ~is_named)
    compared = compared.with_columns(
        differs_doi=col("other_doi") | col("other_identifiers").is_not_null(),
        cited_doi=pl.when("other_doi").then("cited_doi"),
    )
    fields = (pl.when(f"differs_{name}").then(pl.lit(name)) for name in (*DIFFERENCES, "doi"))
    return compared.with_columns(differences=pl.concat_list(fields).list.drop_nulls())


def explain_differences(row: Mapping[str, Any]) -> str:
    """A sentence for each difference. The row has FINDING, the record's details and the entry's own `fields`."""
    given, pages = row["fields"], "-".join(filter(None, (row["cited_page"], row["cited_last_page"])))
    authors = row["authors"] or [row["first_author"]]
    strangers = ", ".join(_as_typed(name, row["input"]) for name in (row["cited_authors"] or "").split(text.COMMA))
    both = {
        "title": (_quoted(given.get("title") or _as_typed(row["cited_title"], row["input"])), _quoted(row["title"])),
        "authors": (strangers, ", ".join(filter(None, authors[:6])) + " et al" * (len(authors) > 6)),
        "year": (row["cited_year"], row["year"]),
        "journal": (given.get("container") or _as_typed(row["cited_venue"], row["input"]), row["container"]),
        "volume": (given.get("volume") or row["cited_volume"], row["volume"]),
        "pages": (given.get("pages") or pages, row["pages"]),
        "doi": (row["cited_doi"], row["doi"] or "none"),
    }
    is_told = row["other_identifiers"] and row["cited_doi"] in (None, row["doi"])
    sentences = [_sentence(name, *both[name]) for name in row["differences"] if not (name == "doi" and is_told)]
    sentences += filter(None, [row["other_identifiers"]])
    if strangers and len(authors) == 1 and authors[0].split()[-1].lower() in row["input"].lower():
        sentences.append("Some records list only the first author.")
    return " ".join(sentences)


def _sentence(field: str, cited: Any, recorded: Any) -> str:
    if field == "doi" and cited in (None, recorded):
        return "Identifier: the entry has one of another work."
    label = "DOI" if field == "doi" else field.capitalize()
    return (
        f"{label}: the entry has {cited}, the record {recorded}." if cited else f"{label}: the record has {recorded}."
    )


def _quoted(title: str | None) -> str | None:
    return title and f"“{title}”"


def _as_typed(normal: str | None, entry: str) -> str:
    """Words of the entry in their own letter case, where they can be found again."""
    words = with_punctuation(normal).strip(", ")
    start = entry.lower().rfind(words)
    return entry[start : start + len(words)] if start >= 0 and len(entry) == len(entry.lower()) else words.title()
