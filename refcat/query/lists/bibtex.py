"""BibTeX and BibLaTeX. bibtexparser silently skips repeated keys and broken entries, so each block is read here."""

import functools
import logging
import re
from collections import ChainMap
from collections.abc import Iterable, Iterator, Mapping

import bibtexparser
from bibtexparser import model
from bibtexparser.middlewares.names import split_multiple_persons_names

from refcat.formats.tex import tex_to_text, verbatim
from refcat.normalize.schemes import SCHEMES
from refcat.query.lists.entry import MAX_CHARACTERS, Entry, from_fields, unreadable
from refcat.query.lists.plain import read_loose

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
_NO_WORKS = ("set", "xdata", "control")  # entries that only group others, or hold shared fields or options
_EPRINT_SCHEMES = {"pubmed": "pmid", "": "arxiv"}
_BLOCK_START = re.compile(r"\s*@\w+\s*[{(]")
_WITHOUT_KEY = re.compile(r"^([ \t]*@(?!string|comment|preamble)\w+\s*\{)(?=\s*\w+\s*=)", re.IGNORECASE | re.MULTILINE)
_STRAY_FIELDS = re.compile(r"\b(?:title|author)\s*=\s*[{\"]", re.IGNORECASE)
_ADDRESS = re.compile(r"(?:https?://|\b10\.[0-9]{4,9}/)[^\s{}]+")
_BIBTEX_LINE = re.compile(r"""[{}]|^\s*(?:@|[\w-]+\s*=)|",\s*$""")

logging.getLogger("bibtexparser").setLevel(logging.ERROR)  # it logs what is reported here with its entry


def read_bibtex(lines: Iterable[str], start: int = 1) -> Iterator[Entry]:
    """`start` is the number of the first line."""
    macros: dict[str, str] = {}
    for first_line, text in _batches(lines, start):
        parsed = bibtexparser.parse_string(_WITHOUT_KEY.sub(r"\1,", text), parse_stack=[])
        blocks = [_with_repeats_allowed(block) for block in parsed.blocks]
        last_values = dict(macros)  # for an entry that stands above the @string that it uses
        for block in blocks:
            if isinstance(block, model.String):
                last_values[block.key.lower()] = _value(block.value, last_values)
        known = ChainMap(macros, last_values)
        by_key = {block.key.lower(): block for block in blocks if isinstance(block, model.Entry) and block.key}
        inherited = functools.cache(functools.partial(_inherited, by_key, last_values))
        for block in blocks:
            line = first_line + (block.start_line or 0)
            if isinstance(block, model.String):
                macros[block.key.lower()] = _value(block.value, known)
            elif isinstance(block, model.Entry) and block.entry_type.lower() not in _NO_WORKS:
                own = _fields(block, known)
                yield _entry(block.key, inherited(own.get("crossref", "").lower()) | own, line)
            elif isinstance(block, model.ParsingFailedBlock | model.ImplicitComment):
                yield from _outside_entries(block, line)


def _outside_entries(block: model.ParsingFailedBlock | model.ImplicitComment, line: int) -> Iterator[Entry]:
    """A broken entry, and the plain references that stand around an entry which was pasted among them."""
    raw = block.raw or ""
    lines = raw.splitlines(keepends=True)
    if isinstance(block, model.ParsingFailedBlock):
        key = re.match(r"@\w+\s*[{(]\s*([^\s,={}]*)", raw)
        cause = f"it is not valid BibTeX: {getattr(block.error, 'abort_reason', block.error)}".rstrip(". ")
    elif _STRAY_FIELDS.search(raw):
        key, cause = None, "these fields stand outside any @entry{...}"
    else:
        yield from read_loose(lines)
        return
    broken = [number for number, text in enumerate(lines) if _BIBTEX_LINE.search(text)] or [0]
    yield from read_loose(lines[: broken[0]])
    yield unreadable("".join(lines[broken[0] : broken[-1] + 1]), cause, key and key[1], line + broken[0])
    yield from read_loose(lines[broken[-1] + 1 :])


def _batches(lines: Iterable[str], first_line: int) -> Iterator[tuple[int, str]]:
    batch: list[str] = []
    for line in lines:
        if len(batch) >= BATCH_LINES and _BLOCK_START.match(line):
            yield first_line, "".join(batch)
            batch, first_line = [], first_line + len(batch)
        batch.append("\n" if line.lstrip().startswith("%") else line)
    yield first_line, "".join(batch)


def _with_repeats_allowed(block: model.Block) -> model.Block:
    """The entry inside a block that the library failed for a repeated key or field."""
    while isinstance(block, model.ParsingFailedBlock) and block.ignore_error_block is not None:
        block = block.ignore_error_block
    return block


def _inherited(by_key: Mapping[str, model.Entry], macros: Mapping[str, str], crossref: str) -> dict[str, str]:
    shared = _fields(by_key[crossref], macros) if crossref in by_key else {}
    return {"booktitle": shared.get("title", "")} | {name: shared[name] for name in _INHERITED if name in shared}


def _entry(key: str, own: dict[str, str], line: int) -> Entry:
    given = {name: _prose(next(filter(None, map(own.get, tags)), "")) for name, tags in _PROSE.items()}
    authors = [_prose(name) for name in split_multiple_persons_names(own.get("author") or own.get("editor", ""))]
    remarks = f"{own.get('howpublished', '')} {own.get('note', '')}"
    if not given["title"] and not given["container"] and remarks.strip():
        given["unstructured"] = " ".join([*authors, _prose(remarks), given["year"]])
    address = _ADDRESS.search(remarks)
    given["url"] = verbatim(own.get("url") or (address[0] if address else ""))
    archive = (own.get("archiveprefix") or own.get("eprinttype", "")).lower()
    if "/" not in own.get("eprint", "").partition("://")[2]:  # publishers put the address of their PDF there
        own.setdefault(_EPRINT_SCHEMES.get(archive, archive), own.get("eprint", ""))
    given |= {name: verbatim(own.get(name, "")) for name in SCHEMES}
    return from_fields(key, authors, given, line)


def _fields(block: model.Entry, macros: Mapping[str, str]) -> dict[str, str]:
    """As in BibTeX itself, the first of two fields with one name counts."""
    return {field.key.lower(): _value(field.value, macros) for field in reversed(block.fields)}


def _value(written: str, macros: Mapping[str, str]) -> str:
    """`jct # " Letters"` is the text of the @string jct, and then ` Letters`."""
    terms, start, depth, quoted = [], 0, 0, False
    for mark in re.finditer(r'\\.|[{}"#]', written) if "#" in written else ():
        depth += (mark[0] == "{") - (mark[0] == "}")
        quoted ^= mark[0] == '"' and not depth
        if mark[0] == "#" and not depth and not quoted:
            terms.append(written[start : mark.start()].strip())
            start = mark.end()
    terms.append(written[start:].strip())
    value = ""
    for term in terms:  # it is cut as it grows, since a few macros that repeat each other could fill the memory
        value += (term[1:-1] if term[:1] in '{"' else macros.get(term.lower(), term))[: MAX_CHARACTERS + 1 - len(value)]
    return value


_prose = functools.lru_cache(maxsize=4096)(tex_to_text)
