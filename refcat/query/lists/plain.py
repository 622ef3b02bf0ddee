"""Plain text: a reference per line, per number, per paragraph or per hanging indent, or else simply wrapped."""

import itertools
import re
from collections.abc import Callable, Iterable, Iterator, Sequence

from refcat.query.lists.entry import YEAR, Entry, from_string
from refcat.query.lists.wrapped import is_wrapped, opening_of, split_wrapped, without_line_numbers

HEAD_LINES = 500  # a list's format and layout are detected from this many lines
# A group of lines over either limit can't be one reference, so each of its lines is read as a reference.
_MAX_WRAPPED_LINES = 500
_MAX_DATED_LINES = 8
_MAX_SKIPPED_NUMBERS = 5
_MAX_TITLE_CHARACTERS = 100

HEADING = re.compile(
    r"[#*\s0-9.]*(?:(?:list of |selected |cited |supplementa(?:ry|l) )?references?"
    r"(?: list| cited| and (?:notes|further reading|bibliography))?|bibliograph(?:y|ie)|works cited"
    r"|literature(?: cited)?|(?:literatur|quellen)(?:verzeichnis)?|références|refer[eê]ncias|bibliograf[ií]a"
    r"|список литературы|参考文献)[\s:*]*|[-=_\s]+",
    re.IGNORECASE,
)
_NUMBER = re.compile(
    r"\s*(?:\[([0-9]{1,7})\]\.?\s*|\(?([0-9]{1,7})(?:[.)]\s+|:\s+(?=[^\W\d])|\.(?=[^\W\d])|\s+(?=[^\W\d])))"
)
_TAG_OR_BULLET = re.compile(r"\s*(?:\[([^\W\d][\w+-]{0,12}[0-9]{2}[a-z]?)\]|[-*•·▪‣])\s+")
_CONTINUATION = re.compile(r"[a-z]+ [A-Za-z]+ [A-Za-z]|\(?[0-9]{2,}[),:–-]")
_IDENTIFIER = re.compile(r"10\.[0-9]{4,9}/|^\s*(?:https?://\S+|(?:[A-Za-z]+:? ?)?[0-9][0-9./Xv-]{5,})\s*$")
_EXPORTERS_NOTE = re.compile(
    r"(?i)\s*(?:(?:this \w+(?: \w+)? (?:was|has been) |automatically )?(?:created|generated|exported|downloaded)\b"
    r"|export date|link to |(?:provider|database|content|encoding|source|url):)"
)

Wrapped = tuple[str | None, list[str]]  # a reference's label, and its lines
Layout = Callable[[Iterable[str]], Iterator[Wrapped]]


def read_text(lines: Iterable[str]) -> Iterator[Entry]:
    """Detects the layout from the first lines, and reads the list in it."""
    rest = iter(lines)
    head = list(itertools.islice(rest, HEAD_LINES))
    rest = iter(without_line_numbers(itertools.chain(head, rest), head))
    head = list(itertools.islice(rest, HEAD_LINES))
    return read_plain(itertools.chain(head, rest), choose_layout(head))


def read_plain(lines: Iterable[str], layout: Layout) -> Iterator[Entry]:
    for label, wrapped in layout(_without_heading(lines)):
        # The matcher is given the line breaks, so that it can rejoin the words and DOIs that they split.
        entry = from_string("\n".join(map(str.strip, wrapped)), label or None)
        yield entry._replace(input=entry.input.replace("\n", " ")) if len(wrapped) > 1 else entry


def read_loose(lines: Sequence[str]) -> Iterator[Entry]:
    """The plain references in text that stands between the records of an export. Mostly there are none."""
    if any(map(_EXPORTERS_NOTE.match, lines)):  # a bare address is then the exporter's too
        lines = [line for line in lines if not (_EXPORTERS_NOTE.match(line) or line.lstrip().startswith("http"))]
    if any(is_dated(line) or line.count(". ") > 1 or (YEAR.search(line) and "," in line) for line in lines):
        yield from read_text(lines)


def choose_layout(head: Sequence[str]) -> Layout:
    """The default is a reference per line, since half a reference may still match, whereas two joined do not."""
    head = list(_without_heading(head))
    for layout in (by_number, by_bullet):
        if _labels_start_references(list(layout(head))):
            return layout
    if _are_wrapped([wrapped for _, wrapped in by_indent(head)]):
        return by_indent
    paragraphs = [list(lines) for is_blank, lines in itertools.groupby(head, str.isspace) if not is_blank]
    if len(paragraphs) > 1 and _are_wrapped(paragraphs):
        return by_paragraph
    return by_content if is_wrapped(head) else by_line


def by_line(lines: Iterable[str]) -> Iterator[Wrapped]:
    return ((None, [line]) for line in lines if line.strip())


def by_paragraph(lines: Iterable[str]) -> Iterator[Wrapped]:
    return _grouped(lines, lambda line: None)


def by_indent(lines: Iterable[str]) -> Iterator[Wrapped]:
    return _grouped(lines, lambda line: None if line.startswith(("  ", "\t")) else (None, [line]))


def by_content(lines: Iterable[str]) -> Iterator[Wrapped]:
    return ((None, wrapped) for wrapped in split_wrapped(lines))


LAYOUTS: dict[str, Layout] = {"lines": by_line, "paragraphs": by_paragraph, "wrapped": by_content}


def by_bullet(lines: Iterable[str]) -> Iterator[Wrapped]:
    """`[Imr10] Imre K...` or `- Imre K...`"""

    def start(line: str) -> Wrapped | None:
        label = _TAG_OR_BULLET.match(line)
        return (label[1] or "", [line[label.end() :]]) if label else None

    return _grouped(lines, start)


def by_number(lines: Iterable[str]) -> Iterator[Wrapped]:
    """A wrapped line may open with a year or a page, so a label must be in sequence and in the list's style."""
    last: int | None = None
    style = ""

    def start(line: str) -> Wrapped | None:
        nonlocal last, style
        if not (label := _NUMBER.match(line)):
            return None
        number, its_style = int(label[1] or label[2]), re.sub(r"[0-9\s]", "", label[0])
        if last is None and not label[1] and YEAR.fullmatch(label[2]):
            return None
        in_sequence = last is None or number == 1 or last <= number <= last + _MAX_SKIPPED_NUMBERS or label[1]
        is_whole = YEAR.search(line, label.end()) and len(line) > 60 and not YEAR.fullmatch(str(number))
        if not (its_style == style or last is None) or not (in_sequence or is_whole):
            return None
        last, style = number, its_style
        return str(number), [line[label.end() :]]

    return itertools.dropwhile(_is_title, _grouped(lines, start))


def _is_title(group: Wrapped) -> bool:
    label, lines = group
    return label is None and sum(map(len, lines)) < _MAX_TITLE_CHARACTERS and not any(map(is_dated, lines))


def _grouped(lines: Iterable[str], start: Callable[[str], Wrapped | None]) -> Iterator[Wrapped]:
    """A blank line ends a reference, and so does a line that starts another."""
    label: str | None = None
    wrapped: list[str] = []
    dated, overlong = 0, False
    for line in lines:
        if started := start(line) if line.strip() else (None, []):
            if wrapped:
                yield label, wrapped
            (label, wrapped), dated, overlong = started, 0, False
        elif overlong or len(wrapped) == _MAX_WRAPPED_LINES or dated == _MAX_DATED_LINES:
            yield from by_line([*wrapped, line])
            wrapped, overlong = [], True
        else:
            wrapped.append(line)
            dated += is_dated(line)
    if wrapped:
        yield label, wrapped


def _without_heading(lines: Iterable[str]) -> Iterator[str]:
    return itertools.dropwhile(lambda line: not line.strip() or HEADING.fullmatch(line[:100]), lines)


def _labels_start_references(groups: list[Wrapped]) -> bool:
    """False for a list with a reference per line, of which a few happen to open with a number."""
    wrapped = [lines for label, lines in groups if label is not None]
    if len(wrapped) <= len(groups) / 2 or any(label is None and is_dated(lines[0]) for label, lines in groups[:1]):
        return False
    numbers = [int(label) for label, _ in groups if label and label.isdigit()]
    counts_up = len(numbers) > 1 and all(after == before + 1 for before, after in itertools.pairwise(numbers))
    if groups[0][0] is None and len(groups[0][1]) > 2 and not (counts_up and len(numbers) > 2):
        return False  # these are wrapped references, and a few of their lines open with a year or a page
    return counts_up or sum(map(len, wrapped)) < 1.5 * len(wrapped) or _are_wrapped(wrapped)


def _are_wrapped(groups: list[list[str]]) -> bool:
    """Whether these are references over several lines. A wrapped reference has a year on few of its lines."""
    several = [lines for lines in groups if len(lines) > 1]
    return sum(len(lines) for lines in several if _is_one_reference(lines)) > sum(map(len, several)) / 2


def _is_one_reference(lines: list[str]) -> bool:
    ending = lines[-1].rstrip()
    ends_like_one = ending[-1:] in ".)]/" or any(map(str.isdigit, ending)) or "://" in ending
    described = [line for line in lines if not _IDENTIFIER.search(line)]
    years = sum(YEAR.search(line) is not None for line in described)
    # A page such as 2075 looks like a year, but no reference opens with `the American Society` or with `(2008):`.
    are_continued = all(_CONTINUATION.match(line.lstrip()) for line in lines[1:])
    return ends_like_one and 0 < years <= (3 if are_continued else min(3, (len(lines) + 1) / 2))


def begins_like_reference(line: str) -> bool:
    return bool(opening_of(line.lstrip()) or _NUMBER.match(line) or _TAG_OR_BULLET.match(line))


def looks_like_reference(line: str) -> bool:
    return is_dated(line) and begins_like_reference(line)


def is_dated(line: str) -> bool:
    """Whether the line has an identifier, or a year and enough other text to be a reference."""
    return (len(line) > 40 and YEAR.search(line) is not None) or _IDENTIFIER.search(line) is not None
