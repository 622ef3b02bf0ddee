"""Splits a bzip2 file so that workers can decompress it in parallel. One core manages only about 20 MB a second.

bzip2 compresses up to 900 kB at a time, independently. Each such *segment* (bzip2 calls it a block) begins with a
48-bit mark at any bit offset, as does the end of each stream. Finding the marks needs no decompression.
"""

import bz2
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from refcat.formats.streams import BZIP2, corrupt

_SEGMENT_MARK, _END_MARK = 0x314159265359, 0x177245385090
_MARK_BITS, _CRC_BITS = 48, 32
_MAX_SEGMENT_BYTES = 900_000  # unpacked, before runs of one byte are expanded
_MAX_PACKED_BYTES = 4 << 20
_HEADER_BYTES = 24  # enough to see what follows a mark
_READ_BYTES = 1 << 20


@dataclass(frozen=True)
class Segment:
    """One compressed segment. `data` is the whole bytes of the file that hold its bits."""

    data: bytes
    skipped: int  # bits at the start that belong to the segment before
    bits: int
    byte: int = 0  # where it begins in the file

    def unpack(self) -> bytes:
        """Decompresses the segment by wrapping it in a stream of its own, which has the segment's checksum."""
        crc = _bits(self.data, self.skipped + _MARK_BITS, _CRC_BITS)
        stream = (_bits(self.data, self.skipped, self.bits) << _MARK_BITS | _END_MARK) << _CRC_BITS | crc
        length = self.bits + _MARK_BITS + _CRC_BITS
        try:
            return bz2.decompress(b"BZh9" + (stream << -length % 8).to_bytes((length + 7) // 8))
        except (OSError, ValueError) as error:
            raise corrupt(error) from None


def is_bzip2(path: str) -> bool:
    with Path(path).open("rb") as file:
        return bool(BZIP2.match(file.read(_HEADER_BYTES)))


def segments(path: str) -> Iterator[Segment]:
    """The segments of all the file's streams."""
    with Path(path).open("rb") as file:
        stream_crc, is_open = 0, False
        for segment in _from_mark_to_mark(file):
            crc = _bits(segment.data, segment.skipped + _MARK_BITS, _CRC_BITS)
            is_open = _bits(segment.data, segment.skipped, _MARK_BITS) == _SEGMENT_MARK
            if is_open:
                stream_crc = ((stream_crc << 1 | stream_crc >> 31) & 0xFFFFFFFF) ^ crc
                yield segment
            elif crc != stream_crc:
                raise corrupt(f"the stream that ends at byte {segment.byte:,} has lost a part")
            elif not re.fullmatch(rb"BZh[1-9]|\0*", _after_end(segment.data, segment.skipped)):
                raise corrupt(f"no stream follows the one that ends at byte {segment.byte:,}")
            else:
                stream_crc = 0
        if is_open:
            raise corrupt("its last stream does not end")


def join(parts: list[Segment]) -> bytes:
    """Serialises segments as the data of a block. `take_apart` reverses this."""
    return b"".join(bytes([segment.skipped]) + segment.bits.to_bytes(4) + segment.data for segment in parts)


def take_apart(joined: bytes) -> Iterator[Segment]:
    start = 0
    while start < len(joined):
        skipped, bits = joined[start], int.from_bytes(joined[start + 1 : start + 5])
        end = start + 5 + (skipped + bits + 7) // 8
        yield Segment(joined[start + 5 : end], skipped, bits)
        start = end


def _from_mark_to_mark(file: IO[bytes]) -> Iterator[Segment]:
    buffer, passed, last, searched = b"", 0, None, 0  # `last` and `searched` are bits in the buffer
    while True:
        more = file.read(_READ_BYTES)
        buffer += more
        limit = 8 * (len(buffer) - (_HEADER_BYTES if more else 0))
        for mark in [*_marks(buffer, searched, limit), *([] if more else [limit])]:
            if last is not None:
                yield Segment(buffer[last // 8 : (mark + 7) // 8], last % 8, mark - last, passed + last // 8)
            last = mark
        if not more:
            return
        done = (last or 0) // 8
        buffer, passed, searched = buffer[done:], passed + done, max(limit - 8 * done, 0)
        last = None if last is None else last % 8
        if len(buffer) > _MAX_PACKED_BYTES:
            raise corrupt(f"what follows byte {passed:,} is not bzip2")


def _marks(data: bytes, first_bit: int, end_bit: int) -> list[int]:
    found = []
    for mark in (_SEGMENT_MARK, _END_MARK):
        for shift in range(8):
            # Whatever the shift, the five bytes after the mark's first are all its own.
            inner, byte = (mark << 8 - shift).to_bytes(7)[1:6], first_bit // 8
            while (byte := data.find(inner, byte + 1)) > 0:
                bit = 8 * (byte - 1) + shift
                if first_bit <= bit < end_bit and _bits(data, bit, _MARK_BITS) == mark and _is_real(data, bit, mark):
                    found.append(bit)
    return sorted(found)


def _is_real(data: bytes, bit: int, mark: int) -> bool:
    """Compressed data holds a mark by chance once in 35 TB. Checking what follows rules out nearly all of those."""
    if mark == _SEGMENT_MARK:
        return _bits(data, bit + _MARK_BITS + _CRC_BITS, 25) <= _MAX_SEGMENT_BYTES  # a position in the segment
    rest = _after_end(data[bit // 8 : bit // 8 + _HEADER_BYTES], bit % 8)
    return len(data) * 8 >= bit + _MARK_BITS + _CRC_BITS and (b"BZh".startswith(rest[:3]) or not rest.strip(b"\0"))


def _after_end(data: bytes, skipped: int) -> bytes:
    return data[(skipped + _MARK_BITS + _CRC_BITS + 7) // 8 :]


def _bits(data: bytes, first: int, count: int) -> int:
    start, stop = first // 8, (first + count + 7) // 8
    return int.from_bytes(data[start:stop].ljust(stop - start, b"\0")) >> -(first + count) % 8 & (1 << count) - 1
