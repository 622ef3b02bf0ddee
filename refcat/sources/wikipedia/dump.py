"""Wikipedia's own XML dumps: cuts them into blocks of pages, and finds the articles among those."""

import io
import re
from collections import Counter, deque
from collections.abc import Iterator
from dataclasses import replace

import polars as pl

from refcat.errors import RefcatError
from refcat.formats import bzip2
from refcat.formats.blocks import Block, Rejection
from refcat.formats.input_files import InputFile
from refcat.formats.streams import open_stream
from refcat.formats.xml import Elements, children, element_blocks, split_xml
from refcat.sources.wikipedia import articles, templates

PLAIN, COMPRESSED = "xml", "bzip2"  # a block's data: its pages, or bzip2's segments

_HEAD_BYTES = 1 << 14
_ROOT, _PAGE = "mediawiki", "page"
_DATABASE = re.compile(r"<dbname>\s*([a-z]{2,3}(?:_[a-z]+)*|simple)wiki\s*</dbname>")
_OTHER_PROJECT = re.compile(r"<dbname>\s*(\w+(?:wiktionary|wiki(?:books|news|quote|source|versity|voyage)))\s*<")
_XML_LANGUAGE = re.compile(r"""<mediawiki[^>]*\sxml:lang\s*=\s*["']([\w-]+)""")
# Pages are 4 or 5 times their packed size, and smaller blocks share a file more evenly.
_PACKED_SHARE = 12
_LEAST_SEGMENT_BYTES = 100_000  # a segment counts for this much of a block, however well it is packed
_MAX_UNPACKED_BYTES = 256 << 20
# A block also carries this much of the following data, to complete its last page. A page has at most 2 MiB.
_LOOKAHEAD_BYTES, _LOOKAHEAD_SEGMENTS = 3 << 20, 256
_ENDLESS = "the page that begins here is longer than MediaWiki allows, or has no end"


def language(file: InputFile) -> str | None:
    """The dump's language, as in its wiki's address. Empty if it does not say, and None if the file is no dump."""
    with open_stream(file.path) as stream:
        head = stream.read(_HEAD_BYTES).decode("utf-8-sig", "replace").lstrip()
    if not head.startswith("<"):
        return None
    if f"<{_ROOT}" not in head:
        raise RefcatError(f"this XML is no dump of Wikipedia, whose root element is <{_ROOT}>")
    if project := _OTHER_PROJECT.search(head):
        raise RefcatError(f"this is a dump of {project[1]}, which is no Wikipedia")
    # The database comes first, since the Simple English Wikipedia says that it is in `en`.
    named = _DATABASE.search(head) or _XML_LANGUAGE.search(head)
    return named[1].lower().replace("_", "-") if named else ""


def split(file: InputFile, block_bytes: int) -> Iterator[Block]:
    """A block's context begins with PLAIN or COMPRESSED."""
    if bzip2.is_bzip2(file.path):
        return _split_compressed(file, block_bytes // _PACKED_SHARE)
    return (replace(block, context=PLAIN) for block in split_xml(file, block_bytes // 3, [_PAGE], [_ROOT]))


def _split_compressed(file: InputFile, packed_bytes: int) -> Iterator[Block]:
    """A block owns the pages that begin in its first segments. Its context says how many those are."""
    segments, ahead = bzip2.segments(file.path), deque[bzip2.Segment]()
    last = deque[bzip2.Segment](maxlen=16)
    while True:
        own, size = [], 0
        while size <= packed_bytes and (segment := ahead.popleft() if ahead else next(segments, None)):
            own.append(segment)
            size += max(len(segment.data), _LEAST_SEGMENT_BYTES)
        if not own:
            return
        while len(ahead) < _LOOKAHEAD_SEGMENTS and sum(len(segment.data) for segment in ahead) < _LOOKAHEAD_BYTES:
            if not (segment := next(segments, None)):
                break
            ahead.append(segment)
        last.extend(own)
        if not ahead:
            _check_end(last)
        # Its lines can't be counted from the start of the file without unpacking all of that.
        member = "" if own[0].byte <= len(b"BZh9") else f"unpacked from byte {own[0].byte:,}"
        yield Block(bzip2.join([*own, *ahead]), member=member, context=f"{COMPRESSED} {len(own)}")


def _check_end(segments: deque[bzip2.Segment]) -> None:
    """A file of many streams that is cut between two of them is still whole to bzip2."""
    end_tag, tail = f"</{_ROOT}>".encode(), b""
    while segments and len(tail) < len(end_tag):
        tail = (segments.pop().unpack() + tail).rstrip()
    if not tail.endswith(end_tag):
        raise RefcatError(f"the XML is truncated or corrupt: it does not end with </{_ROOT}>")


def citations(data: bytes, layout: str, language: str) -> tuple[pl.DataFrame, list[Rejection], Counter[str]]:
    """The citations with their `page_title`, the pages set aside, and how many `pages` and `articles` there were."""
    if layout == PLAIN:
        return _read_pages(data, language)
    pages, rejections = _unpack_pages(data, own_segments=int(layout.split()[1]))
    enclosed = io.BytesIO(b"<%b>%b</%b>" % (_ROOT.encode(), pages, _ROOT.encode()))
    block = next(element_blocks(enclosed, len(pages) + 1, [_PAGE], [_ROOT]), Block(b""))
    cited, unreadable, counts = _read_pages(block.data, language)
    counts["pages"] += len(rejections)
    rejections += [replace(each, line=block.first_line + block.line_offsets[each.line - 1]) for each in unreadable]
    return cited, rejections, counts


def _unpack_pages(data: bytes, own_segments: int) -> tuple[bytes, list[Rejection]]:
    """The pages that begin in the block's own segments, each on the line where it stands in those."""
    following, text = bzip2.take_apart(data), bytearray()

    def unpack_next() -> bool:
        if segment := next(following, None):
            text.extend(segment.unpack())
        if len(text) > _MAX_UNPACKED_BYTES:
            raise RefcatError(f"this is no dump: a few of its bytes unpack to over {_MAX_UNPACKED_BYTES >> 20} MiB")
        return bool(segment)

    for _ in range(own_segments):
        unpack_next()
    start_tag, end_tag = b"<page>", b"</page>"
    limit = len(text) + len(start_tag) - 1  # a start tag may begin in the last own segment and end in the next
    while len(text) < limit and unpack_next():
        pass
    first, last = text.find(start_tag, 0, limit), text.rfind(start_tag, 0, limit)
    if first < 0:
        return b"", []
    while (end := text.find(end_tag, last)) < 0 and unpack_next():
        pass
    rejections = [] if end >= 0 else [Rejection(text.count(b"\n", 0, last) + 1, _ENDLESS)]
    return b"\n" * text.count(b"\n", 0, first) + text[first : last if rejections else end + len(end_tag)], rejections


def _read_pages(data: bytes, language: str) -> tuple[pl.DataFrame, list[Rejection], Counter[str]]:
    pages, rows = Elements(data), []
    counts = Counter(pages=pages.count)
    for _, page in pages:
        fields = children(page)
        if "redirect" in fields or page.findtext("ns", "0").strip() != "0":
            continue
        if not (title := page.findtext("title", "").strip()):
            pages.reject("the page has no title, so nothing cites what it lists")
            continue
        counts["articles"] += 1
        # A dump with history lists the revisions from the oldest.
        wikitext = "".join(revision.findtext("text", "") for revision in page.findall("revision")[-1:])
        for index, citation in enumerate(articles.citations(wikitext, language), 1):
            rows.append(citation | {"page_title": title, "index": index})
    return templates.as_frame(rows), pages.rejections, counts
