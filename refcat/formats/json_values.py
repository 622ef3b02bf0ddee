"""Parses one line of JSON, and coerces its values to a schema where that is harmless."""

import codecs
import functools
import json
import math
import re
from collections.abc import Callable
from typing import Any

import numpy as np
import orjson
import pyarrow as pa

from refcat.formats.lines import OVERLONG, OVERLONG_CAUSE
from refcat.normalize.text import without_surrogates

MAX_DEPTH = 1024  # orjson's own limit
TOO_DEEP_CAUSE = f"nested over {MAX_DEPTH} deep"
# A parsed item takes about 500 bytes of memory, even if it is only `{}`.
MAX_ITEMS = 500_000  # in a record's own lists, such as its references and authors
MAX_COMMAS = 5_000_000

_DIGITS = re.compile(r"[0-9]+")
# Where a string stands for an object, or an object for a string, this member is the one that is meant.
_MAIN_MEMBERS = ("name", "raw_name", "surname", "family", "unstructured", "value", "key")

Fit = Callable[[Any], Any]


def load_object(line: bytes) -> dict[str, Any]:
    """Raises ValueError with the cause."""
    if line == OVERLONG:
        raise ValueError(OVERLONG_CAUSE)
    if cause := why_too_large(line):
        raise ValueError(cause)
    try:
        value = orjson.loads(line)
    except orjson.JSONDecodeError as error:
        if "depth" in error.msg or "recursion" in error.msg:
            raise ValueError(TOO_DEEP_CAUSE) from None
        value = _load_leniently(line)
    if not isinstance(value, dict):
        raise ValueError("not a JSON object")
    return value


def why_too_large(line: bytes) -> str:
    """Why the record is over a size limit, if it is. This counts bytes, since parsing is what takes the memory."""
    if len(line) < MAX_ITEMS or (commas := line.count(b",")) < MAX_ITEMS:
        return ""
    if commas > MAX_COMMAS:
        return f"the record has over {MAX_COMMAS:,} values, which is the limit"
    marks = marks_outside_strings(line, b"[]{},")[1]
    is_comma = marks == ord(",")
    depths = np.cumsum(np.where(is_comma, 0, (marks & 2).astype(np.int8) - 1), dtype=np.int32)
    if np.count_nonzero(is_comma & (depths == 2)) >= MAX_ITEMS:
        return f"the record lists over {MAX_ITEMS:,} references, authors and the like, which is the limit"
    return ""


def marks_outside_strings(data: bytes, wanted: bytes) -> tuple[np.ndarray, np.ndarray]:
    """The positions and values of the `wanted` bytes that are outside JSON strings."""
    if b'\\"' in data:
        data = data.replace(b"\\\\", b"  ").replace(b'\\"', b"  ")
    positions = np.flatnonzero(np.frombuffer(data.translate(_is_among(wanted + b'"')), np.bool_))
    marks = np.frombuffer(data, np.uint8)[positions]
    quote = marks == ord('"')
    outside = ~(quote | np.logical_xor.accumulate(quote))
    return positions[outside], marks[outside]


@functools.cache
def _is_among(wanted: bytes) -> bytes:
    return bytes(octet in wanted for octet in range(256))


def _load_leniently(line: bytes) -> Any:
    """Python writes NaN and halves of surrogate pairs, which orjson refuses. The rest of such a record is kept."""
    try:
        return json.loads(line.removeprefix(codecs.BOM_UTF8).decode(), parse_int=_whole_number)
    except UnicodeDecodeError as error:
        raise ValueError(f"not UTF-8 at byte {error.start + 1}") from None
    except json.JSONDecodeError as error:
        raise ValueError(f"not JSON: {error.msg.removesuffix(' at')} at character {error.pos + 1}") from None
    except RecursionError:
        raise ValueError(TOO_DEEP_CAUSE) from None


def _whole_number(digits: str) -> int | None:
    return int(digits) if len(digits) < 100 else None


@functools.cache
def fitter(wanted: pa.DataType) -> Fit:
    """A function that coerces any JSON value to the wanted type, or else returns None."""
    if isinstance(wanted, pa.ListType):
        return functools.partial(_list, fitter(wanted.value_type))
    if isinstance(wanted, pa.StructType):
        return functools.partial(_object, {member.name: fitter(member.type) for member in wanted})
    if wanted == pa.bool_():
        return _flag
    return _text if wanted == pa.string() else _integer


def _list(fit: Fit, value: Any) -> list[Any] | None:
    if isinstance(value, list):
        return [fit(item) for item in value]
    only = fit(value) if value not in ("", {}) else None
    return None if only is None else [only]


def _object(members: dict[str, Fit], value: Any) -> dict[str, Any] | None:
    value = _first(value)
    if isinstance(value, str):
        value = next(({name: value} for name in _MAIN_MEMBERS if name in members), None)
    if not isinstance(value, dict):
        return None
    return {name: members[name](member) for name, member in value.items() if name in members}


def _text(value: Any) -> str | None:
    value = _first(value)
    if isinstance(value, dict):
        value = next((value[name] for name in _MAIN_MEMBERS if isinstance(value.get(name), str)), None)
    if isinstance(value, str):
        return without_surrogates(value)
    if isinstance(value, bool) or not isinstance(value, int | float) or not math.isfinite(value):
        return None
    return str(int(value) if value == int(value) else value)


def _integer(value: Any) -> int | None:
    """The number in `7`, `2001a` or `12 May 2001`: the longest, since that is the year in a date."""
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    if type(value) is int:
        return value if -(1 << 63) <= value < 1 << 63 else None
    digits = max(_DIGITS.findall(_text(value) or ""), key=len, default="")
    return int(digits) if 0 < len(digits) < 19 and not isinstance(value, float) else None


def _flag(value: Any) -> bool | None:
    return {"true": True, "false": False}.get(str(value).lower())


def _first(value: Any) -> Any:
    return next(iter(value), None) if isinstance(value, list) else value
