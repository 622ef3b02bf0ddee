import json
import random

import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from refcat.formats.json_lines import INTEGER, TEXTS, read_json_lines, struct
from refcat.formats.json_values import MAX_DEPTH, fitter, load_object

SHAPE = struct("t", n=INTEGER, l=TEXTS, o=struct("name", n=INTEGER), r=pa.list_(struct("t")))
GOOD = b'{"t": "good"}'


def read_between_good_lines(line):
    lines = read_json_lines(b"\n".join([GOOD, line, GOOD]), SHAPE)
    rows = lines.rows.to_dicts()
    assert (lines.lines, rows[0]["t"], rows[-1]["t"], rows[-1]["line"]) == (3, "good", "good", 3)
    return rows[1:-1], lines.rejections


@pytest.mark.parametrize(
    ("line", "field", "value"),
    [
        (rb'{"n": "2001a"}', "n", 2001),
        (rb'{"n": "12 May 2001"}', "n", 2001),
        (rb'{"n": 2001.0}', "n", 2001),
        (rb'{"n": 1e999, "t": "kept"}', "t", "kept"),
        (rb'{"n": 123456789012345678901234567890}', "n", None),
        (rb'{"n": "in press", "t": "kept"}', "t", "kept"),
        (rb'{"n": true}', "n", None),
        (rb'{"t": 12}', "t", "12"),
        (rb'{"t": 12.0}', "t", "12"),
        (rb'{"t": NaN}', "t", None),
        (rb'{"t": ["first", "second"]}', "t", "first"),
        (rb'{"t": {"type": "/type/text", "value": "text"}}', "t", "text"),
        (rb'{"t": "old", "t": "new"}', "t", "new"),
        (rb'{"t": "a\ud800b"}', "t", "a\ufffdb"),
        (rb'{"t": "a\udc00b"}', "t", "a\ufffdb"),
        (rb'{"t": "\ud83d\ude00", "other": "\ud800"}', "t", "\U0001f600"),
        (rb'{"l": "one name"}', "l", ["one name"]),
        (rb'{"l": [{"name": "A"}, 7]}', "l", ["A", "7"]),
        (rb'{"o": "A"}', "o", {"name": "A", "n": None}),
        (rb'{"r": {"t": "alone"}}', "r", [{"t": "alone"}]),
        (rb'{"r": 7}', "r", None),
        (b'\xef\xbb\xbf{"t": "after a BOM"}', "t", "after a BOM"),
        (b' \t{"t": "padded"} \r', "t", "padded"),
        (b'{"t": "%b"}' % (b"[" * 5000), "t", "[" * 5000),
        (b'{"t": "deep", "other": %b}' % (b"[" * 500 + b"]" * 500), "t", "deep"),
    ],
    ids=lambda value: repr(value)[:40],
)
def test_a_harmless_variation_is_read(line, field, value):
    (row,), rejections = read_between_good_lines(line)
    assert (row[field], rejections) == (value, [])


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (b"null", "not a JSON object"),
        (b"[{}]", "not a JSON object"),
        (b'{"t": "cut', "not JSON"),
        (b'{"t": "a"}{"t": "b"}', "not JSON"),
        (b'{"t": "a"} null {"t": "b"}', "not JSON"),
        (b'{"t": "a"}\0{"t": "b"}', "not JSON"),
        (b'{"t": "a",}', "not JSON"),
        (b'{"t": "\xe9"}', "not UTF-8"),
        (b'{"other": "\xe9"}', "not UTF-8"),
        (b'{"other": %b}' % (b"[" * 10**6 + b"]" * 10**6), "nested over"),
        (b'{"t": "%b", "other": %b}' % (b"]" * 5000, b"[" * MAX_DEPTH + b"]" * MAX_DEPTH), "nested over"),
    ],
    ids=lambda value: repr(value)[:40],
)
def test_an_unreadable_line_is_rejected_alone(line, cause):
    rows, (rejection,) = read_between_good_lines(line)
    assert (rows, rejection.line) == ([], 2)
    assert rejection.cause.startswith(cause)


@pytest.mark.parametrize("lines", [b'{"t": "a"}{"t": "b"}\n{"o":\n{"name": "c"}}', b'{}{}\n{}\n{"t": "a"}\0}'])
def test_lines_with_too_many_and_too_few_objects_do_not_cancel_out(lines):
    assert_paths_agree(lines.split(b"\n"))


def test_a_nul_byte_hides_nothing_at_the_end_of_a_block():
    assert_paths_agree([GOOD, b'{"t": "a"}\0{"t": "b"}'])


def test_blank_lines_are_skipped_and_numbered():
    lines = read_json_lines(b"\n \r\n" + GOOD + b"\r\n\t\nbad\n\n", SHAPE)
    assert (lines.lines, lines.rows["line"].to_list(), lines.rejections[0].line) == (2, [3], 5)
    assert read_json_lines(b"", SHAPE).rows.is_empty()


def assert_paths_agree(lines):
    """The reader gives what reading each line on its own gives."""
    expected, rejected = [], []
    for number, line in enumerate(lines, 1):
        try:
            expected.append(fitter(SHAPE)(load_object(line)))
        except ValueError:
            rejected += [number] if line.strip(b" \t\r") else []
    found = read_json_lines(b"\n".join(lines), SHAPE)
    assert [rejection.line for rejection in found.rejections] == rejected
    assert found.rows.drop("line").to_dicts() == pa.Table.from_pylist(expected, pa.schema(SHAPE)).to_pylist()


NAMES = st.sampled_from(["t", "n", "l", "o", "r", "name", "other"])
SCALARS = st.none() | st.booleans() | st.integers() | st.floats() | st.text(st.characters(), max_size=4)
VALUES = st.recursive(SCALARS, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(NAMES, inner), max_leaves=5)


@settings(derandomize=True, deadline=None, max_examples=150, database=None)
@given(st.lists(st.dictionaries(NAMES, VALUES, max_size=3), max_size=4))
def test_bulk_and_single_reading_agree_on_any_values(objects):
    assert_paths_agree([json.dumps(item).encode() for item in objects])


def test_bulk_and_single_reading_agree_on_damaged_lines():
    chance = random.Random(1)
    whole = '{"t":"é\\u00e9","n":-12,"l":["a",null],"o":{"name":"b","n":3},"r":[null,{"t":"c"}],"x":[1.5,{}]}'.encode()
    for _ in range(400):
        lines = [bytearray(whole) for _ in range(4)]
        for line in chance.sample(lines, 2):
            position = chance.randrange(len(line) + 1)
            line[position : position + chance.randrange(4)] = chance.choices(
                b'{}[]",:\\ \n\r\0\xff0e-.', k=chance.randrange(3)
            )
        assert_paths_agree(b"\n".join(lines).split(b"\n"))


def test_a_block_full_of_misfits_keeps_its_order():
    assert_paths_agree([json.dumps({"n": n if n % 3 else f"{n}a"}).encode() for n in range(600)])
