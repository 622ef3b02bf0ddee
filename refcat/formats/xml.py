"""Splits an XML file into blocks of whole elements, such as articles, and parses those one at a time.

The split works on bytes, so that one process can feed many. It drops everything around the elements, including
the DOCTYPE, so no DTD is loaded and no declared entity is ever expanded.
"""

import codecs
import html.entities
import re
from collections.abc import Collection, Iterator
from typing import IO, Any

from lxml import etree

from refcat.errors import RefcatError
from refcat.formats.blocks import Block, Rejection, blocks_of
from refcat.formats.input_files import InputFile
from refcat.formats.streams import open_stream

Element = etree._Element

MAX_ELEMENT_BYTES = 64 << 20
MAX_DEPTH = 256  # libxml2's limit. It also refuses a text node of over 10 MB
_MAX_SKIPPED_BYTES = 8 * MAX_ELEMENT_BYTES
_OVERLONG = b"overlong"  # stands for an element that is too long, so that it is rejected with its line
_OVERLONG_CAUSE = f"the element that begins here is longer than {MAX_ELEMENT_BYTES >> 20} MiB"

_END = b"\0"  # follows each element of a block. XML can't hold this byte
_READ_BYTES = 1 << 20
_LONGEST_TAG = 1 << 12

_IGNORED = rb"!--.*?(?:-->|\Z)|!\[CDATA\[.*?(?:\]\]>|\Z)|!DOCTYPE[^\[<>]*\[.*?(?:\]\s*>|\Z)"
_CLOSED = re.compile(rb"(?:--|\]\s*)>\Z")
_FIRST_TAG = re.compile(rb"<(?:%b|([A-Za-z_][\w:.-]*+)[^<>]*+>)" % _IGNORED, re.DOTALL)
_ENCODING = re.compile(rb"""\s*<\?xml[^>]*encoding\s*=\s*["']([\w.-]+)""")
_DEFAULT_NAMESPACE = re.compile(rb"""\A(<[^<>]*?)\sxmlns\s*=\s*(?:"[^"]*"|'[^']*')""")
_NAMED_ENTITY = re.compile(rb"&(?!(?:amp|lt|gt|quot|apos);)([A-Za-z][\w.-]{0,31});")
_ENTITY_OR_LITERAL = re.compile(rb"<(?:%b)|%b" % (_IGNORED, _NAMED_ENTITY.pattern), re.DOTALL)
_PREFIX = re.compile(rb"[<\s]([A-Za-z][\w.-]{0,31}):[A-Za-z]")
XLINK = "http://www.w3.org/1999/xlink"

# NLM's DTDs have HTML's entities, and a second set of names for Greek letters: `&agr;` is α and `&Dgr;` is Δ.
_GREEK = dict(zip("a b g d e z ee th i k l m n x o p r sf s t u ph kh ps oh".split(), range(0x3B1, 0x3CA), strict=True))
_ENTITIES = {
    **html.entities.html5,
    **{f"{name}gr;": chr(letter) for name, letter in _GREEK.items()},
    **{f"{name.upper()}gr;": chr(letter).upper() for name, letter in _GREEK.items()},
}


def split_xml(file: InputFile, block_bytes: int, tags: Collection[str], sets: Collection[str] = ()) -> Iterator[Block]:
    """Blocks of the elements with these tags, none of which may hold another. Only a root in `sets` may hold none."""
    with open_stream(file.path) as stream:
        yield from element_blocks(stream, block_bytes, tags, sets)


def element_blocks(
    stream: IO[bytes], block_bytes: int, tags: Collection[str], sets: Collection[str] = ()
) -> Iterator[Block]:
    """A block's `line_offsets` give the line on which each of its elements begins."""
    return blocks_of(_cut(stream, tags, sets), block_bytes, _END, b"\1")


def _cut(stream: IO[bytes], tags: Collection[str], sets: Collection[str]) -> Iterator[tuple[int, bytes]]:
    """Each element as UTF-8, with the line on which it begins."""
    marks = re.compile(rb"<(?:%b|(/?)(?:%b)(?:[\s/][^<>]*)?>)" % (_IGNORED, "|".join(tags).encode()), re.DOTALL)
    buffer = stream.read(_READ_BYTES).removeprefix(codecs.BOM_UTF8)
    root, encoding = _root(buffer), _encoding(buffer)
    line, found = 1, False
    while True:
        done = 0
        for start, end in _spans(buffer, marks, line):
            line += buffer.count(b"\n", done, start)
            element = buffer[start:end]
            yield line, element if encoding == "utf-8" else element.decode(encoding, "replace").encode()
            line, done, found = line + element.count(b"\n"), end, True
        buffer = buffer[done:]
        if len(buffer) > MAX_ELEMENT_BYTES:
            start = _open_element(buffer, marks) or 0
            line += buffer.count(b"\n", 0, start)
            yield line, _OVERLONG
            line, buffer = _skip(stream, buffer[start:], line, tags)
        elif more := stream.read(max(_READ_BYTES, min(len(buffer), MAX_ELEMENT_BYTES + 1 - len(buffer)))):
            buffer += more
        else:
            break
    unclosed = _open_element(buffer, marks)
    if not found and unclosed is None and root not in sets:
        raise RefcatError(f"the XML has no <{next(iter(tags))}> (its root element is <{root}>)")
    _check_end(buffer, root, line, is_whole=root in tags and unclosed is None)
    for mark in marks.finditer(buffer):
        if mark[1] is None and not _CLOSED.search(mark[0][-_LONGEST_TAG:]):
            raise _never_closed(mark, line)
    if unclosed is not None:
        yield line + buffer.count(b"\n", 0, unclosed), buffer[unclosed:]


def _spans(data: bytes, marks: re.Pattern[bytes], first_line: int) -> Iterator[tuple[int, int]]:
    """Where each element begins and ends. One that has lost its start or end tag is given too, for the parser to
    reject. Comments, CDATA and the DOCTYPE are marks without a group, so that tags inside them don't count."""
    start, done = None, 0
    for mark in marks.finditer(data):
        if mark[1] is None:
            if b"</" in mark[0] and _swallows_elements(mark[0], marks):
                raise _never_closed(mark, first_line)
        elif mark[1] == b"/":
            if start is None:
                start = data.index(b"<", done)
            yield start, mark.end()
            start, done = None, mark.end()
        else:
            if start is not None:
                yield start, mark.start()
            start = mark.start()
            if mark[0].endswith(b"/>"):
                yield start, mark.end()
                start, done = None, mark.end()


def _swallows_elements(ignored: bytes, marks: re.Pattern[bytes]) -> bool:
    """Whether a comment or CDATA has lost its end, and so runs through whole elements to the end of a later one."""
    if not _CLOSED.search(ignored[-_LONGEST_TAG:]):
        return False  # its end may still be read
    slashes = marks.findall(ignored.replace(b"<!", b"  "))
    return b"/" in slashes and (slashes[-1] == b"" or ignored[:4] in ignored[4:])


def _never_closed(mark: re.Match[bytes], first_line: int) -> RefcatError:
    line = first_line + mark.string.count(b"\n", 0, mark.start())
    what = {b"<!-": "comment", b"<![": "CDATA section"}.get(mark[0][:3], "DOCTYPE")
    return RefcatError(f"line {line}: the XML is corrupt: the {what} that opens here is never closed")


def _open_element(rest: bytes, marks: re.Pattern[bytes]) -> int | None:
    return next((mark.start() for mark in marks.finditer(rest) if mark[1] is not None), None)


def _skip(stream: IO[bytes], buffer: bytes, first_line: int, tags: Collection[str]) -> tuple[int, bytes]:
    """Pass over the element that `buffer` begins with. Gives the line after it, and what was read beyond it."""
    end_tag, line = re.compile(rb"</(?:%b)\s*>" % "|".join(tags).encode()), first_line
    for _ in range(_MAX_SKIPPED_BYTES // _READ_BYTES):
        if end := end_tag.search(buffer):
            return line + buffer.count(b"\n", 0, end.end()), buffer[end.end() :]
        line += buffer[:-_LONGEST_TAG].count(b"\n")
        buffer = buffer[-_LONGEST_TAG:] + stream.read(_READ_BYTES)
    raise RefcatError(f"line {first_line}: {_OVERLONG_CAUSE}, and no end of it is in sight")


def _root(head: bytes) -> str:
    if head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        raise RefcatError("the file is in UTF-16: save it as UTF-8")
    if not (root := root_name(head)):
        raise RefcatError(f"line 1: this is not XML: it begins with {head[:30].decode(errors='replace')!r}")
    return root


def root_name(head: bytes) -> str:
    """The name of the root element in a file's first bytes. It is empty if they are not XML."""
    if not head.removeprefix(codecs.BOM_UTF8).lstrip().startswith(b"<"):
        return ""
    return next((tag[1].decode() for tag in _FIRST_TAG.finditer(head) if tag[1]), "")


def _encoding(head: bytes) -> str:
    declared = _ENCODING.match(head)
    name = declared[1].decode() if declared else "utf-8"
    try:
        b"<".decode(name, "replace")
    except LookupError:
        raise RefcatError(f"line 1: the XML declares an unknown encoding, {name}") from None
    # A file that could be read this far is not in UTF-16, whatever it says.
    return "utf-8" if codecs.lookup(name).name.startswith(("utf", "ascii")) else name


def _check_end(rest: bytes, root: str, line: int, is_whole: bool) -> None:
    """`rest` follows the last whole element, and begins on `line`. `is_whole` says that it need not close the root."""
    tail = re.sub(rb"(?s)<!--.*?-->|<\?.*?\?>", b"", rest[-_LONGEST_TAG:]).rstrip()
    name = re.escape(root.encode())
    if not (re.search(rb"(?:</%b\s*|<%b(?:\s[^<>]*)?/)>\Z" % (name, name), tail) or (is_whole and not tail)):
        last_line = line + rest.rstrip().count(b"\n")
        raise RefcatError(f"line {last_line}: the XML is truncated or corrupt: it does not end with </{root}>")


def safe_parser() -> etree.XMLParser:
    """It loads no DTD and expands no entity."""
    return etree.XMLParser(
        resolve_entities=False, no_network=True, collect_ids=False, remove_comments=True, remove_pis=True
    )


def excerpt_of(xml: bytes) -> str:
    return " ".join(xml[:2000].decode(errors="replace").split())


class Elements:
    """A block's well-formed elements, each with its number in the block, from 1. The others become `rejections`."""

    def __init__(self, data: bytes) -> None:
        self.data = data
        self.count = data.count(_END)
        self.rejections: list[Rejection] = []
        self._parser = safe_parser()
        self._current = (0, b"")

    def __iter__(self) -> Iterator[tuple[int, Element]]:
        start = 0
        for number in range(1, self.count + 1):
            end = self.data.index(_END, start)
            self._current, start = (number, self.data[start:end]), end + 1
            try:
                element = self._parse(self._current[1])
            except ValueError as error:
                self.reject(str(error))
            else:
                yield number, element

    @property
    def current_bytes(self) -> bytes:
        """The element that was yielded last, as it is written."""
        return self._current[1]

    def reject(self, cause: str) -> None:
        """Reject the element that was yielded last."""
        number, written = self._current
        excerpt = "" if written == _OVERLONG else excerpt_of(written)
        self.rejections.append(Rejection(number, cause, excerpt))

    def _parse(self, written: bytes) -> Element:
        if written == _OVERLONG:
            raise ValueError(_OVERLONG_CAUSE)
        written = _with_entities_replaced(written)
        if b"xmlns" in written[: written.find(b">")]:
            written = _DEFAULT_NAMESPACE.sub(rb"\1", written)
        try:
            try:
                return etree.fromstring(written, self._parser)
            except etree.XMLSyntaxError as error:
                if error.code != etree.ErrorTypes.NS_ERR_UNDEFINED_NAMESPACE:
                    raise
                return etree.fromstring(_with_prefixes_declared(written), self._parser)[0]
        except etree.XMLSyntaxError as error:
            if "depth" in error.msg:
                raise ValueError(f"nested over {MAX_DEPTH} deep") from None
            if "Text node too long" in error.msg:
                raise ValueError("it has over 10 MB of text in one run") from None
            # libxml2 counts lines from the element's first.
            fault = re.sub(r" line \d+|, line \d+, column \d+$", "", error.msg.strip()).strip()
            raise ValueError(f"not XML: {fault}, in line {error.lineno} of the element that begins here") from None


def _with_entities_replaced(written: bytes) -> bytes:
    """Replaces named entities, except in CDATA, where `&eacute;` is plain text."""
    replaced, count = _NAMED_ENTITY.subn(_characters, written)
    if count and b"<![CDATA[" in written:
        return _ENTITY_OR_LITERAL.sub(lambda found: _characters(found) if found[1] else found[0], written)
    return replaced


def _characters(entity: re.Match[bytes]) -> bytes:
    """The characters of an entity that only the DTD defines. An unknown entity stays in the text as it is written."""
    known = _ENTITIES.get(f"{entity[1].decode()};")
    return b"".join(b"&#%d;" % ord(character) for character in known) if known else b"&amp;" + entity[0][1:]


def _with_prefixes_declared(written: bytes) -> bytes:
    """Prefixes such as `mml:` are often declared only in the DTD, or on the root."""
    prefixes = {prefix: b"urn:" + prefix for prefix in _PREFIX.findall(written) if not prefix.startswith(b"xml")}
    declarations = (b' xmlns:%b="%b"' % pair for pair in (prefixes | {b"xlink": XLINK.encode()}).items())
    return b"<root%b>%b</root>" % (b"".join(declarations), written)


def text_of(element: Element | None) -> str | None:
    """All the text in an element, without its markup."""
    if element is None:
        return None
    return "".join(element.itertext()) if len(element) else element.text


def children(element: Element | None) -> dict[Any, Element]:
    """The first child of each tag. One pass over them costs less than two calls of `find`."""
    return {} if element is None else {child.tag: child for child in reversed(element)}
