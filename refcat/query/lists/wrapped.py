"""Lists copied from a PDF or a manuscript: wrapped lines with nothing between the references, and line numbers."""

import itertools
import re
import statistics
from collections.abc import Iterable, Iterator, Sequence

from refcat.query.lists.entry import YEAR

_MAX_LINES = 40  # of one reference
_WINDOW = 400
_WIDTHS = range(25, 181)

_YEAR = "(?:1[5-9]|20)[0-9]{2}[a-z]?"
_CAPITAL = "[A-ZÀ-ÞĀ-ɏΑ-ΩА-Я]"
_PARTICLES = r"(?:(?:[Vv][ao]n|[Dd][aeiou][lmnrs]?|della|[Ll][ae]|te[nr]?|[AaEe]l|bin|zur?)[ -]|[dl]['’])"
_WORD = rf"{_CAPITAL}[^\W\d_]*+(?:['’‐-][^\W\d_]++)*+"
_SURNAME = rf"{_PARTICLES}{{0,2}}(?=.[^\s.,]){_WORD}(?: {_PARTICLES}{{0,2}}(?=.[^\s.,]){_WORD}){{0,2}}?"
_MORE_NAMES = r" \(| &| and | et "
# The ways in which a reference begins. A list keeps to one of the first five.
_NAME_STYLES = {
    "Imre, K.": rf"{_SURNAME}, ?{_CAPITAL}(?:[.,;-]|{_CAPITAL}{{0,2}}(?:[.,;]|{_MORE_NAMES}))",
    "Imre K,": rf"{_SURNAME} {_CAPITAL}(?:-?{_CAPITAL}){{0,3}}(?:[,:;]|\.(?! ?[0-9]{{1,3}}\b)|{_MORE_NAMES}| Jr)",
    "K. Imre,": rf"(?:{_CAPITAL}\.[ -]?){{1,4}}{_SURNAME}(?:[,:]|\. |{_MORE_NAMES})",
    "Imre, Kay.": rf"{_SURNAME}, {_WORD}(?: {_WORD}){{0,2}}(?:[.,;]|{_MORE_NAMES})",
    "Kay Imre,": rf"{_WORD} (?:{_CAPITAL}\.? ){{0,2}}{_SURNAME}(?:(?:,| and) {_CAPITAL}| et al)",
    "Peat Board (2010). M": rf"{_CAPITAL}[^()0-9]{{1,80}}(?: \({_YEAR}\)[.,:]?|[.,] {_YEAR}\.) [^\W\d_a-z]",
    "———": r"[—–_-]{2,}|—[.,( ]",
}
_OPENINGS = re.compile("|".join(f"({pattern})" for pattern in _NAME_STYLES.values()))
_OUT_OF_STYLE = {"Kay Imre,": -1.0, "Peat Board (2010). M": 2.0, "———": 4.0}  # any other scores 1
_UNFINISHED = re.compile(
    rf"(?:[,;:&(/–—-]|\b(?:and|of|the|in|for|on|to|with|In|(?i:pp?|vol|no|eds?|doi)\.|et al\.?|{_CAPITAL}\.))$"
)
_LOCATION = re.compile(r"[0-9][,:] ?[A-Za-z]{0,3}[0-9]|[0-9][-–]\s?[0-9]|\bpp?\. ?[0-9]|[0-9]\): ?\w|doi|http")
_CONTINUATION = re.compile(
    r"[^\w\"“‘'«]|[0-9]|(?:In|DOI|Doi|URL|ISBN|PMID|PMCID|Available|Retrieved|Accessed|Epub|Ed|Vol)\b"
)


def opening_of(line: str) -> str | None:
    """The kind of name with which the line begins, if it does."""
    found = _OPENINGS.match(line)
    return list(_NAME_STYLES)[found.lastindex - 1] if found and found.lastindex else None


def split_wrapped(lines: Iterable[str]) -> Iterator[list[str]]:
    """The lines of each reference. Blank lines are ignored: they may stand between pages, or between all lines."""
    unread = (line.strip() for line in lines if line.strip())
    window = list(itertools.islice(unread, _WINDOW))
    while more := list(itertools.islice(unread, _WINDOW)):
        *references, window = _best_split(window)
        yield from references
        window += more
    yield from _best_split(window)


def is_wrapped(head: Sequence[str]) -> bool:
    """Whether the lines fill a column, break in the middle of sentences, and join up to dated references."""
    lines = [line.strip() for line in head if line.strip()]
    if len(lines) < 2 or (width := _width(lines)) not in _WIDTHS:
        return False
    references = _best_split(lines)
    cut = [
        len(before) > 0.6 * width and _is_cut(" ".join(reference[:number]), after)
        for reference in references
        for number, (before, after) in enumerate(itertools.pairwise(reference), 1)
    ]
    dated = sum(bool(YEAR.search(text) or _LOCATION.search(text)) for text in map(" ".join, references))
    named = sum(bool(opening_of(reference[0])) for reference in references)
    return sum(cut) > 0.4 * len(cut) and dated >= 0.7 * len(references) and named >= len(references) / 2


def _is_cut(start: str, rest: str) -> bool:
    """Whether a line is plainly the rest of a reference, and not some other entry after a whole one."""
    is_whole = YEAR.search(start) and not start[-1].isalpha() and not _UNFINISHED.search(start[-12:])
    return not is_whole or bool(len(rest) < len(start) / 2 and _LOCATION.search(rest) and not opening_of(rest))


def _width(lines: Sequence[str]) -> int:
    """The width of the column, in characters. A few lines are longer, such as those with a URL."""
    return sorted(map(len, lines))[int(0.85 * len(lines))]


def _best_split(lines: Sequence[str]) -> list[list[str]]:
    """The split with the best total of its breaks' and its references' scores, by dynamic programming."""
    width = _width(lines) if lines else 0
    # The list's style is that of most lines after a short one. Others may begin with a second author, in another style.
    firsts = (line for before, line in itertools.pairwise(["", *lines]) if len(before) < 0.7 * width)
    style = statistics.mode([*filter(None, map(opening_of, firsts)), ""])
    breaks = [0.0, *(_break_score(before, after, width, style) for before, after in itertools.pairwise(lines))]
    has_year, has_location = ([bool(pattern.search(line)) for line in lines] for pattern in (YEAR, _LOCATION))
    best = [(0.0, 0)]  # for each number of lines: the best score, and where its last reference starts
    for stop in range(1, len(lines) + 1):
        choices, years, locations = [], 0, 0
        for start in range(stop - 1, max(stop - _MAX_LINES, 0) - 1, -1):
            years, locations = years + has_year[start], locations + has_location[start]
            score = (-4.0 if not years else 1.0 - years) - (0 if locations else 1.5)
            choices.append((best[start][0] + breaks[start] + score, start))
        best.append(max(choices))
    references, stop = [], len(lines)
    while stop:
        references.append(list(lines[best[stop][1] : stop]))
        stop = best[stop][1]
    return references[::-1]


def _break_score(before: str, after: str, width: int, style: str) -> float:
    """The evidence, roughly in log odds, that a reference ends between two lines."""
    room = (width - len(before) - len(after.split(maxsplit=1)[0])) / width  # left if the next word were moved up
    layout = 3.0 if room > 0.2 else 1.0 if room > 0.03 else -1.0
    if _UNFINISHED.search(before[-12:]) and "://" not in before.rsplit(maxsplit=1)[-1]:
        ending = -4.0
    elif re.search(r"(?:[0-9]\)?\.?|[./]\S*[a-z/]|\])$", before[-30:]):
        ending = 1.0
    else:
        ending = 0.0 if before[-1] in ".)" else -3.0
    if opening := opening_of(after):
        beginning = 4.0 if opening == style else _OUT_OF_STYLE.get(opening, 1.0)
    else:
        beginning = -7.0 if after[0].islower() or _CONTINUATION.match(after) else -2.0
    return layout + ending + beginning


# A number on a line of its own, before the text, or after it.
_LINE_NUMBERS = tuple(
    map(re.compile, (r"^\s*([0-9]{1,5})\s*$", r"^\s*([0-9]{1,5})(?:[ \t]|$)", r"(?:^|\s)([0-9]{1,5})\s*$"))
)


def without_line_numbers(lines: Iterable[str], head: Sequence[str]) -> Iterable[str]:
    """A manuscript has a number on every line, or on every fifth. `head` is its first lines."""
    filled = [line for line in head if line.strip()]
    if not any(re.search("[A-Za-z]", line) for line in filled):
        return lines  # a list of PMIDs
    for pattern, step in itertools.product(_LINE_NUMBERS, (1, 5)):
        numbered = [found for line in filled if (found := pattern.search(line))]
        numbers = [int(found[1]) for found in numbered if int(found[1]) % step == 0]
        in_sequence = sum(_follows(before, after, step) for before, after in itertools.pairwise(numbers))
        expected = len(filled) / (step + (pattern is _LINE_NUMBERS[0]))
        is_rare = step > 1 and len(numbered) < 3 * len(numbers)
        if in_sequence >= max(2, 0.7 * expected - 1) and (is_rare or not _belong_to_references(numbered)):
            return _stripped(lines, pattern, step, numbers)
    return lines


def _follows(before: int, after: int, step: int) -> bool:
    return after - before in ((1, 2, 3) if step == 1 else (step,))  # a blank line may have had a number too


def _belong_to_references(numbered: Sequence[re.Match[str]]) -> bool:
    """Whether the numbers label references and not lines, as in `7 Imre K. Mosses. 2010`."""
    rests = [_without(found).strip() for found in numbered]
    if not any(rests):
        return False
    begin = (opening_of(rest) or (YEAR.search(rest) and rest[0].isupper()) for rest in rests)
    return sum(map(bool, begin)) > 0.8 * len(rests)


def _without(number: re.Match[str]) -> str:
    return number.string[: number.start()] + number.string[number.end() :]


def _stripped(lines: Iterable[str], pattern: re.Pattern[str], step: int, numbers: Sequence[int]) -> Iterator[str]:
    """Where only some lines have a number, a page or a year looks like one, so it must be the next in sequence."""
    expected = next(before for before, after in itertools.pairwise(numbers) if _follows(before, after, step))
    for line in lines:
        found = pattern.search(line)
        if found and (step == 1 or int(found[1]) == expected):
            expected += step
            if rest := _without(found).rstrip():
                yield f"{rest}\n"
            elif pattern is not _LINE_NUMBERS[0]:
                yield "\n"
        else:
            yield line
