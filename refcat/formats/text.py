"""Turns the bytes of a file that someone saved into text."""

import chardet

_ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252")


def decode_text(data: bytes) -> str:
    """From UTF-8, UTF-16 or Windows-1252, without a byte-order mark."""
    return data.decode(encoding_of(data), errors="replace")


def encoding_of(head: bytes) -> str:
    """`head` may end in the middle of a character."""
    return chardet.detect(head, include_encodings=_ENCODINGS, max_bytes=len(head) + 1)["encoding"] or "utf-8"
