"""How one copy spells each token. A token is spelled alike wherever it stands, so references still fit their targets.

- A common surname becomes another of about the same frequency.
- A common word usually stays, and otherwise takes one of a few spellings that all copies share.
- Any other word has its consonants exchanged by the copy's own cipher, which keeps typos and abbreviations.
- A volume or page becomes another of about the same size. Years stay, and so does 1.
- DOIs, ISSNs and idents are marked with the copy.
"""

import functools
import itertools
import random
import re
import unicodedata
from collections.abc import Iterable, Sequence
from typing import TypeVar

from .vocabulary import WORD, Vocabulary, fold, stem

_REST = r'[^\s"\\\x00-\x1f]*'  # no token holds a character that JSON escapes
DOI_PREFIX = re.compile(r"10\.[0-9]{4,9}/")
TOKEN = re.compile(rf"((?:https?://|doi\.org/|{DOI_PREFIX.pattern}){_REST}|{WORD}|[0-9]+(?: ?[-–—]+ ?[0-9]+)?)")
COPY_TOKEN = "#"
ISSN_TOKEN = "@"  # followed by an ISSN's first four digits
CODE_LETTERS = 4

_BASE32 = "abcdefghijklmnopqrstuvwxyz234567"
_CONSONANTS = "bcdfghjklmnpqrstvwxz"
_BELOW_YEARS = (2, 10, 30, 60, 100, 200, 400, 700, 1000, 1400, 1800)
_ABOVE_YEARS = (2030, 2500, 3000, 5000, 10_000)
_NUMBER_BANDS = [range(*band) for bounds in (_BELOW_YEARS, _ABOVE_YEARS) for band in itertools.pairwise(bounds)]
_SURNAME_BAND = 200
_KEPT_SHARE = 0.75
_SHARED_CIPHERS = 3
_NUMBERS = re.compile(r"([0-9]+)(?:( ?[-–—]+ ?)([0-9]+))?")

T = TypeVar("T")


def copy_code(copy: int) -> str:
    """The end of every ident in a copy."""
    return "".join(_BASE32[copy >> 5 * digit & 31] for digit in reversed(range(CODE_LETTERS)))


class Dialect:
    def __init__(self, vocabulary: Vocabulary, seed: int, copy: int) -> None:
        chance = random.Random(f"{seed} copy {copy}")
        shared = [_cipher(random.Random(f"{seed} shared {number}")) for number in range(_SHARED_CIPHERS)]
        names = vocabulary.common_surnames
        self._copy = copy
        self._vocabulary = vocabulary
        self._own_cipher = _cipher(chance)
        self._numbers = _shuffled(chance, _NUMBER_BANDS)
        self._surnames = _shuffled(
            chance, (names[at : at + _SURNAME_BAND] for at in range(0, len(names), _SURNAME_BAND))
        )
        self._common_ciphers = {
            start: {} if chance.random() < _KEPT_SHARE else chance.choice(shared) for start in vocabulary.common_stems
        }

    def spell(self, token: str) -> str:
        if "/" in token:
            return DOI_PREFIX.sub(rf"\g<0>{copy_code(self._copy)}.", token)
        if token == COPY_TOKEN:
            return copy_code(self._copy)
        if token.startswith(ISSN_TOKEN):
            return f"{(int(token[1:]) + self._copy) % 10_000:04}"
        if numbers := _NUMBERS.fullmatch(token):
            return self._range(*numbers.groups()) if numbers[2] else self._number(token)
        return self._word(token)

    def _word(self, word: str) -> str:
        folded, plain = _forms(word)
        if folded in self._vocabulary.universal:
            return word
        if surname := self._surnames.get(folded):
            return surname.upper() if word.isupper() else surname.title()
        if folded in self._vocabulary.own_words:
            return plain.translate(self._own_cipher)
        if len(word) <= 2:  # initials, mostly
            return word
        return plain.translate(self._common_ciphers.get(stem(folded), self._own_cipher))

    def _number(self, digits: str) -> str:
        return str(self._numbers.get(int(digits), digits)) if len(digits) <= 4 else digits

    def _range(self, first: str, dash: str, last: str) -> str:
        """As long as it was, and still shortened if it was: 1029-57."""
        if len(first) > 4 or len(last) > 4 or int(first) not in self._numbers:
            return first + dash + last
        start = self._number(first)
        length = int(first[: -len(last)] + last) - int(first)
        end = str(int(start) + length) if length >= 0 else self._number(last)
        can_shorten = len(last) < len(first) and start[: -len(last)] == end[: -len(last)]
        return start + dash + (end[-len(last) :] if can_shorten else end)


@functools.cache
def _forms(word: str) -> tuple[str, str]:
    """Folded, and with accents left only on vowels, so that Koç and Koc are enciphered alike."""
    return fold(word), word if word.isascii() else "".join(map(_plain_consonant, word))


def _plain_consonant(letter: str) -> str:
    folded = fold(letter)
    if "LATIN" not in unicodedata.name(letter, "") or not set(folded) & set(_CONSONANTS):
        return letter
    return folded.upper() if letter.isupper() else folded


def _cipher(chance: random.Random) -> dict[int, int]:
    exchanged = "".join(chance.sample(_CONSONANTS, len(_CONSONANTS)))
    return str.maketrans(_CONSONANTS + _CONSONANTS.upper(), exchanged + exchanged.upper())


def _shuffled(chance: random.Random, bands: Iterable[Sequence[T]]) -> dict[T, T]:
    return {old: new for band in bands for old, new in zip(band, chance.sample(band, len(band)), strict=True)}
