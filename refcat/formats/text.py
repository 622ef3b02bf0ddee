"""Turns the bytes of a file that someone saved into text."""

import chardet

_ENCODINGS = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252")
_NOT_ASCII = bytes(range(0x80, 0x100))


def decode_text(data: bytes) -> str:
    """From UTF-8, UTF-16 or Windows-1252, without a byte-order mark."""
    return data.decode(_encoding(data), errors="replace")


def encoding_of(head: bytes) -> str:
    """That of a file, by its first bytes. They may end in the middle of a character, which does not count."""
    return _encoding(head.rstrip(_NOT_ASCII) or head)


def _encoding(data: bytes) -> str:
    found = chardet.detect(data, include_encodings=_ENCODINGS, max_bytes=len(data) + 1)["encoding"]
    return found if found and found != "ascii" else "utf-8"
