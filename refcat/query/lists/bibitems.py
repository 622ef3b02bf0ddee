"""LaTeX's `thebibliography`, in a .bbl or .tex file: an entry for each `\\bibitem`."""

import re
from collections.abc import Iterable, Iterator

from refcat.errors import RefcatError
from refcat.formats.tex import tex_to_text, verbatim
from refcat.query.lists.entry import MAX_CHARACTERS, Entry, from_fields, from_string
from refcat.query.lists.plain import is_dated, looks_like_reference, read_loose

ITEM = re.compile(r"\\(?:bibitem|harvarditem)(?=\s*(?:[\[{](?!#)|%|$))")
LATEX = re.compile(r"^[ \t]*\\(?:documentclass|begin\s*\{(?:\w*bibliography|enumerate|itemize)\})", re.MULTILINE)
_ITEM_OR_END = re.compile(rf"({ITEM.pattern})|\\end\s*\{{(?:\w*bibliography|document)\}}")
_COMMENT = re.compile(r"(?<!\\)%(?!(?<=\S%)[0-9A-Fa-f]{2}).*\n?")  # but `a%20b` is part of an address
_DOI = re.compile(r"\b10\.[0-9]{4,9}/(?:\{\\(?:_|textunderscore)\}|\\textunderscore ?|[^\s{}])+")
_LINK = re.compile(r"\\(?:href|Eprint)\s*\{(https?://[^{}]*)\}")
# What the styles of ACM, APA, APS, Elsevier, IEEE and Springer put around the text, and does not belong to it.
_MARKUP = re.compile(
    r"\\(?:href@noop|Eprint|APACinsertmetastar|APACref[ab]title|showISSN)\s*\{[^{}]*\}|\\mn@doi\s*\[(?P<journal>[^\[\]]*)\]\s*\{[^{}]*\}"
    r"|\\showeprint\s*\[(?P<archive>\w+)\]\s*|\\hskip[^\\{}]{0,60}"
    r"|\\(?:bib(?!info|field)|Bib(?!itemShut)|BIB|APAC|Print|BCB|BB[OC][PQ]|Arxivprefix"
    r"|(?:DOI|URL|doi|url)prefix|urldef|tempurl|endbibitem|EndOfBibitem|mcite|doibase"
    r"|newblock|CurrentBib)[A-Za-z@]*"
)
_SYMBOLS = {"bysame": "———", "BBA": "&", "BPBI": ". ", "BHBI": ".-", "harvardand": "&", "etal": "et al."}
_SYMBOL = re.compile(rf"\\({'|'.join(_SYMBOLS)})(?![A-Za-z])")


def read_bibitems(lines: Iterable[str]) -> Iterator[Entry]:
    has_item = False
    for command, *texts in _items(lines):
        has_item |= bool(command)
        yield from [_entry(command, "".join(texts))] if command else read_loose(texts)
    if not has_item:
        raise RefcatError("it is LaTeX without a \\bibitem: give the .bib file, or the .bbl file that BibTeX writes")


def _items(lines: Iterable[str]) -> Iterator[list[str]]:
    """Each item's command, and then its lines. The plain references around a pasted item have an empty command."""
    item, is_latex, has_item = [""], False, False
    for line in lines:
        is_latex = is_latex or bool(LATEX.match(line))
        text, *marks = _ITEM_OR_END.split(_COMMENT.sub("", line.lstrip(" \t")))
        if item[0] and not is_latex and _is_plain_after(item, line):
            yield item
            item = [""]
        if item[0] or not (is_latex or line.lstrip().startswith(("\\", "%"))):
            item.append(text if item[0] or marks else line)
        for command, text in zip(marks[::2], marks[1::2], strict=True):
            if item[0] or (command and not is_latex):
                yield item
            item, has_item = [command, text] if command else [""], has_item or bool(command)
    if item[0] or (has_item and not is_latex):
        yield item


def _is_plain_after(item: list[str], line: str) -> bool:
    """Whether the line is a reference of its own, after an item that is complete."""
    if "\\" in line or not looks_like_reference(line):
        return False
    before = "".join(item[-5:]).rstrip()
    return is_dated(before.rpartition("\n")[2]) and (before.endswith(".") or item[-1].isspace())


def _entry(command: str, item: str) -> Entry:
    key, tex = _key_and_text(item, arguments=3 if command == r"\harvarditem" else 1)
    if len(tex) > 10 * MAX_CHARACTERS:
        return from_string(tex, key)
    text = _MARKUP.sub(
        lambda found: f"{found['archive']}:" if found["archive"] else found["journal"] or " ", tex
    ).replace("}{", "} {")
    text = _SYMBOL.sub(lambda found: _SYMBOLS[found[1]], text)
    text = re.sub(r" (?=[,.;:)])|(?<=\() ", "", tex_to_text(text))
    # A link's target is not printed, but it says what is cited.
    dois = list(dict.fromkeys(verbatim(doi).rstrip(".,;") for doi in _DOI.findall(tex)))
    hidden = [f"doi:{doi}" for doi in dois if doi not in text]
    hidden = hidden or [url for url in map(verbatim, _LINK.findall(tex)[:1]) if not dois and url not in text]
    return from_fields(key, [], {"unstructured": " ".join([text, *hidden])})


def _key_and_text(item: str, arguments: int) -> tuple[str | None, str]:
    """What follows the command: a `[label]`, which may hold braces, and its arguments, of which the last is the key."""
    depth, start, in_label = 0, 0, False
    for mark in re.finditer(r"\\.|\S", item):
        if mark[0] == "{":
            depth, start = depth + 1, start if depth else mark.end()
        elif mark[0] == "}":
            depth -= 1
            if not depth and not in_label and not (arguments := arguments - 1):
                return item[start : mark.start()].strip(), item[mark.end() :]
        elif not depth and (in_label or mark[0] == "["):
            in_label = mark[0] != "]"
        elif not depth:
            break
    return None, item
