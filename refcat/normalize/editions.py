"""Finds a book's edition or volume, or a program's version, in normalised text."""

import polars as pl

from refcat.normalize.numbers import NUMERALS
from refcat.normalize.text import GAP

_ORDINALS = {
    1: "first erste erster erstes premier premiere primera primero primo prima",
    2: "second zweite zweiter zweites seconde deuxieme segunda segundo secondo seconda",
    3: "third dritte dritter drittes troisieme tercera tercero terzo terza",
    4: "fourth vierte vierter viertes quatrieme cuarta cuarto quarto quarta",
    5: "fifth funfte funfter funftes cinquieme quinta quinto",
    6: "sixth sechste sechster sixieme sexta sexto",
    7: "seventh siebte siebter siebenter septieme",
    8: "eighth achte achter huitieme",
    9: "ninth neunte neunter neuvieme",
    10: "tenth zehnte zehnter dixieme",
}
_DIGITS = NUMERALS | {word: str(number) for number, words in _ORDINALS.items() for word in words.split()}
_ORDINAL = "|".join(word for words in _ORDINALS.values() for word in words.split())
_ENDING = "(?:[ $](?:st|nd|rd|th|d|e|a|te|eme))?"
_REVISED = rf"(?:{GAP}(?:rev|revised|and|und|updated|expanded|enlarged|[a-z]*(?:erw|arb|akt|verb)[a-z]*)){{0,3}}"

_EDITION = (
    rf"{GAP}(?:([0-9]{{1,2}}){_ENDING}|({_ORDINAL})){_REVISED}[ .]"
    rf"(?:ed|edn|edition|edicion|edicao|edizione|aufl|auflage|izd|izdanie|ban){GAP}"
)
_VOLUME = (
    rf"{GAP}(?:(?:vol|volume|bd|band|tome|tomo|tom|t)[ .]([0-9]{{1,2}}|{'|'.join(_DIGITS)})"
    rf"|([0-9]{{1,2}}|{_ORDINAL}){_ENDING}[ .](?:band|volume|tome|juan)){GAP}"
)
_DOTTED = "([0-9]{1,3}(?:[.$][0-9]{1,3})*)"
_VERSION = f"{GAP}(?:(?:version|ver|release)[ .](?:v )?{_DOTTED}|v {_DOTTED}){GAP}"


def edition(normal: pl.Expr) -> pl.Expr:
    """The 2 of `2nd edn`, `Second Edition` and `2., erw. Aufl.`"""
    return _number(normal.str.replace(_VOLUME, "."), _EDITION)  # `Vol. 2 (ed. Roan)` names none


def volume(normal: pl.Expr) -> pl.Expr:
    """The 2 of `Vol. II`, `Zweiter Band` and `Tome second`."""
    return _number(normal, _VOLUME)


def version(normal: pl.Expr) -> pl.Expr:
    """The 2.1 of `Version 2.1.0` and `v2.1`."""
    return _without_zeros(_number(normal, _VERSION))


def in_field(normal: pl.Expr) -> pl.Expr:
    """The edition or version in a field that holds nothing else."""
    number = normal.str.extract(rf"[0-9]+(?:[.$][0-9]+)*|\b(?:{_ORDINAL})\b", 0)
    return _without_zeros(number.replace(_DIGITS))


def title_before(normal: pl.Expr) -> pl.Expr:
    """A title up to where it names an edition or a volume."""
    return normal.str.replace(f"([a-z]{{2}})(?:{_VOLUME}|{_EDITION}).*", "$1.")


def _number(normal: pl.Expr, pattern: str) -> pl.Expr:
    found = normal.str.extract_groups(pattern)
    return pl.coalesce(found.struct[0], found.struct[1]).replace(_DIGITS)


def _without_zeros(number: pl.Expr) -> pl.Expr:
    return number.str.replace_all("$", ".", literal=True).str.replace(r"(?:\.0)+$", "")
