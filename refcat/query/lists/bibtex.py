"""BibTeX and BibLaTeX. The library sets repeated keys and broken entries aside in silence, so every block is read."""

import functools
import logging
import re
from collections.abc import Iterable, Iterator

import bibtexparser
from bibtexparser import model
from bibtexparser.middlewares.names import split_multiple_persons_names
from pylatexenc.latex2text import LatexNodes2Text

from refcat.normalize.schemes import SCHEMES
from refcat.query.lists.entry import MAX_CHARACTERS, Entry, from_fields, unreadable

# The file is parsed this many lines at a time, and a `crossref` is followed within them.
BATCH_LINES = 100_000

_PROSE = {
    "title": ("title",),
    "subtitle": ("subtitle",),
    "container": ("journal", "journaltitle", "booktitle"),
    "publisher": ("publisher",),
    "year": ("year", "date"),
    "volume": ("volume",),
    "issue": ("number", "issue"),
    "pages": ("pages", "eid"),
    "edition": ("edition",),
}
_INHERITED = ("booktitle", "journal", "year", "date", "volume", "publisher")
_EPRINT_SCHEMES = {"pubmed": "pmid", "": "arxiv"}
_BLOCK_START = re.compile(r"\s*@\w+\s*[{(]")
_WITHOUT_KEY = re.compile(r"^(\s*@(?!string|comment|preamble)\w+\s*\{)(?=\s*\w+\s*=)", re.IGNORECASE | re.MULTILINE)
_STRAY_FIELDS = re.compile(r"\b(?:title|author)\s*=\s*[{\"]", re.IGNORECASE)
_ADDRESS = re.compile(r"(?:https?://|\b10\.[0-9]{4,9}/)[^\s{}]+")
_TEX = LatexNodes2Text()

# Both libraries log what is reported here with its entry.
for _library in ("bibtexparser", "pylatexenc"):
    logging.getLogger(_library).setLevel(logging.ERROR)


def read_bibtex(lines: Iterable[str]) -> Iterator[Entry]:
    macros: dict[str, str] = {}
    for first_line, text in _batches(lines):
        parsed = bibtexparser.parse_string(_WITHOUT_KEY.sub(r"\1,", text), parse_stack=[])
        blocks = [_despite_repeats(block) for block in parsed.blocks]
        macros |= {block.key.lower(): _value(block.value, macros) for block in blocks if type(block) is model.String}
        by_key = {block.key.lower(): block for block in blocks if isinstance(block, model.Entry) and block.key}
        for block in blocks:
            line, raw = first_line + (block.start_line or 0), block.raw or ""
            if isinstance(block, model.Entry):
                yield _entry(block, by_key, macros, line)
            elif isinstance(block, model.ParsingFailedBlock):
                key = re.match(r"@\w+\s*[{(]\s*([^\s,={}]*)", raw)
                cause = getattr(block.error, "abort_reason", block.error)
                yield unreadable(raw, f"it is not valid BibTeX: {cause}".rstrip(". "), key and key[1], line)
            elif isinstance(block, model.ImplicitComment) and _STRAY_FIELDS.search(raw):
                yield unreadable(raw, "these fields stand outside any @entry{...}", line=line)


def _batches(lines: Iterable[str]) -> Iterator[tuple[int, str]]:
    batch: list[str] = []
    first_line = 1
    for line in lines:
        if len(batch) >= BATCH_LINES and _BLOCK_START.match(line):
            yield first_line, "".join(batch)
            batch, first_line = [], first_line + len(batch)
        batch.append("\n" if line.lstrip().startswith("%") else line.replace("\xa0", " "))
    yield first_line, "".join(batch)


def _despite_repeats(block: model.Block) -> model.Block:
    while isinstance(block, model.ParsingFailedBlock) and block.ignore_error_block is not None:
        block = block.ignore_error_block
    return block


def _entry(block: model.Entry, by_key: dict[str, model.Entry], macros: dict[str, str], line: int) -> Entry:
    own = _fields(block, macros)
    if parent := by_key.get(own.get("crossref", "").lower()):
        shared = _fields(parent, macros)
        own = {"booktitle": shared.get("title", "")} | {n: shared[n] for n in _INHERITED if n in shared} | own
    try:
        given = {name: _prose(next(filter(None, map(own.get, tags)), "")) for name, tags in _PROSE.items()}
        authors = [_prose(name) for name in split_multiple_persons_names(own.get("author") or own.get("editor", ""))]
        remarks = f"{own.get('howpublished', '')} {own.get('note', '')}"
        if not given["title"] and not given["container"] and remarks.strip():
            given["unstructured"] = " ".join([*authors, _prose(remarks), given["year"]])
    except RecursionError:
        return unreadable(block.raw or "", "its braces are nested too deeply", block.key, line)
    address = _ADDRESS.search(remarks)
    given["url"] = _verbatim(own.get("url") or (address[0] if address else ""))
    archive = (own.get("archiveprefix") or own.get("eprinttype", "")).lower()
    if "/" not in own.get("eprint", "").partition("://")[2]:  # publishers put the address of their PDF there
        own.setdefault(_EPRINT_SCHEMES.get(archive, archive), own.get("eprint", ""))
    given |= {name: _verbatim(own.get(name, "")) for name in SCHEMES}
    return from_fields(block.key, authors, given, line)


def _fields(block: model.Entry, macros: dict[str, str]) -> dict[str, str]:
    """As in BibTeX itself, the first of two fields with one name counts."""
    return {field.key.lower(): _value(field.value, macros) for field in reversed(block.fields)}


def _value(written: str, macros: dict[str, str]) -> str:
    """`jct # " Letters"` is the text of the @string jct, and then ` Letters`."""
    terms, start, depth, quoted = [], 0, 0, False
    for mark in re.finditer(r'\\.|[{}"#]', written) if "#" in written else ():
        depth += (mark[0] == "{") - (mark[0] == "}")
        quoted ^= mark[0] == '"' and not depth
        if mark[0] == "#" and not depth and not quoted:
            terms.append(written[start : mark.start()].strip())
            start = mark.end()
    terms.append(written[start:].strip())
    value = "".join(term[1:-1] if term[:1] in '{"' else macros.get(term.lower(), term) for term in terms)
    return value[: MAX_CHARACTERS + 1]


@functools.lru_cache(maxsize=4096)
def _prose(tex: str) -> str:
    if "\\" in tex:
        # Exporters leave these two unescaped, and TeX would drop an `&` and all that follows a `%`.
        tex = _TEX.latex_to_text(re.sub(r"(?<!\\)([&%])", r"\\\1", tex))
    return " ".join(tex.replace("{", "").replace("}", "").replace("--", "–").replace("~", " ").split())


def _verbatim(tex: str) -> str:
    return re.sub(r"\\url|\\(?=[_&%#~$])|[{}]", "", tex.replace("\\textunderscore", "_"))
