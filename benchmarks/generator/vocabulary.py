"""Sorts the words of a corpus by the part that they play, which decides how a copy spells them."""

import re
from collections import Counter
from dataclasses import dataclass
from typing import Any

from unidecode import unidecode

WORD = r"[^\W\d_]{2,}"

# What every field writes alike: grammar, the stock words of citations, and the words of generic titles and notices.
_UNIVERSAL = frozenset(
    """the and for with from into are does not how why what when who its their between under over toward towards van von
    der den des und journal journals review reviews rev american amer quarterly quart international int intl annual annu
    proceedings proc transactions trans conference conf symposium workshop bulletin letters acm ieee press university
    univ wiley springer sage publishing publishers books new york london vol volume page pages eds edition edn editor
    editors chapter part iii paper papers working thesis dissertation unpublished report technical forthcoming doi isbn
    arxiv www available retrieved accessed amp sup sub editorial board book front back matter index contents about
    authors issue this special introduction preface foreword announcements contributors masthead note notes comment
    comments commentary reply response rejoinder discussion erratum errata corrigendum correction""".split()
)
_STEM_LETTERS = 5
_COMMON_STEMS = 800
_COMMON_SURNAMES = 2000
_MAIN_JOURNAL_SHARE = 0.0005
_words = re.compile(WORD).findall


def fold(word: str) -> str:
    return unidecode(word).lower()


def stem(folded: str) -> str:
    """Plurals, abbreviations and most typos share a word's stem, and so are respelled alike."""
    return folded[:_STEM_LETTERS]


@dataclass(frozen=True)
class Vocabulary:
    universal: frozenset[str]  # with given names, which have to go on fitting their initials
    common_surnames: list[str]  # the commonest first
    common_stems: list[str]
    own_words: frozenset[str]  # rare surnames and journals' abbreviations, which may begin like a common word


class WordCounts:
    def __init__(self) -> None:
        self._titles: Counter[str] = Counter()
        self._surnames: Counter[str] = Counter()
        self._given_names: Counter[str] = Counter()
        self._journals: Counter[str] = Counter()

    def add(self, release: dict[str, Any]) -> None:
        self._titles.update(_words(release.get("title") or ""))
        for person in release.get("contribs") or ():
            self._surnames.update(_words(person.get("surname") or ""))
            self._given_names.update(_words(person.get("given_name") or ""))
        if container := release.get("container"):
            self._journals[f"{container.get('name', '')} {(container.get('extra') or {}).get('abbrev', '')}"] += 1

    def vocabulary(self) -> Vocabulary:
        titles, surnames, given = (_folded(words) for words in (self._titles, self._surnames, self._given_names))
        universal = _UNIVERSAL | {word for word in given if given[word] > surnames[word] + titles[word]}
        universal |= {word for word in titles if len(word) == 2 and titles[word] > surnames[word]}
        subjects = self._journal_words() - universal
        abbreviations = {word[:length] for word in subjects for length in range(3, len(word) + 1)} - universal
        names = [word for word, count in surnames.most_common() if count > titles[word]]
        names = [word for word in names if word not in universal and word not in abbreviations]
        stems = Counter(stem(word) for word in titles.elements() if word not in universal and len(word) > 2)
        subject_stems = {stem(word) for word in abbreviations}
        common = [start for start, _ in stems.most_common(_COMMON_STEMS) if start not in subject_stems]
        own_words = frozenset(names[_COMMON_SURNAMES:]) | abbreviations
        return Vocabulary(universal, names[:_COMMON_SURNAMES], common, own_words)

    def _journal_words(self) -> set[str]:
        least = self._journals.total() * _MAIN_JOURNAL_SHARE
        return {fold(word) for name, count in self._journals.items() if count >= least for word in _words(name)}


def _folded(words: Counter[str]) -> Counter[str]:
    folded: Counter[str] = Counter()
    for word, count in words.items():
        folded[fold(word)] += count
    return folded
