import csv
import random

import pytest

from refcat.errors import RefcatError
from refcat.formats.small_tables import read_table
from refcat.formats.streams import PEEK_BYTES
from refcat.sources.overrides import read_overrides
from refcat.sources.wikipedia.source import SOURCE as WIKIPEDIA
from tests.sources.reader import zipped

HEADER = "action,source,target,note\n"
ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"]


@pytest.fixture
def overrides(tmp_path):
    def overrides(content):
        path = tmp_path / "overrides.csv"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return [(each.line, each.source) for each in read_overrides(str(path))]

    return overrides


@pytest.mark.parametrize(
    "rest",
    ["forbid,c,d,\n", "", 'forbid,c,d,a disk of 5"\n', 'forbid,c,d,"closed"\nforbid,e,f,\n', "x\n" * 100_000],
    ids=["never closed", "last line", "closed by chance", "closed by the next note", "long"],
)
def test_an_unclosed_quote_swallows_no_row(overrides, rest):
    with pytest.raises(RefcatError, match=r"overrides\.csv: line 2: .*quote"):
        overrides(f'{HEADER}forbid,a,b,"wrong Smith\n{rest}')


@pytest.mark.parametrize(
    ("text", "error"),
    [
        (f"Corrections\nforbid,10.5555/p4,10.5555/p0,\n{HEADER}", "line 2: a row stands above the header"),
        (f"Force; en:Sea level; 10.5555/p0\n{HEADER}", "line 1: a row stands above the header"),
        (f"{HEADER}forbid,a,b,xforbid,c,d,y\n", "line 2: a further row"),
        (f'{HEADER}forbid,a,b,"x, y"Join,pmid:1,10.5555/d\n', "line 2: a further row"),
        (f"{HEADER.strip()}forbid,a,b,x\n", "line 1: a further row"),
        ("note,action,source,target\nx,forbid,a,by,forbid,c,d\n", "line 2: a further row"),
    ],
)
def test_a_misplaced_row_is_not_lost(overrides, text, error):
    with pytest.raises(RefcatError, match=error):
        overrides(text)


def test_titles_and_notes_with_commas_are_no_rows(overrides):
    above = "Force, forbid, join\nLinks to forbid,2024,v2\n#forbid,a,b\n"
    notes = ["wrong,sorry,really,no", "we must split, sadly, both", "see 10.5555/a, 10.5555/b, 10.5555/c", '"join,c,d"']
    assert len(overrides(above + HEADER + "".join(f"forbid,a,b,{note}\n" for note in notes))) == len(notes)


def test_a_note_may_have_several_lines_and_stray_quotes(overrides):
    text = f'{HEADER}forbid,a,b,"one\nand two, three, four"\n# a "comment\nforbid,c,d,"Smith" is another\nforce,e,f,5"'
    assert overrides(text) == [(2, "a"), (5, "c"), (6, "e")]


def test_a_note_that_starts_with_a_hash_is_no_comment(overrides):
    text = 'note,action,source,target\n#12,forbid,a,b\n# checked, in May\n"#13, again",forbid,c,d\n'
    assert overrides(text) == [(2, "a"), (4, "c")]
    with pytest.raises(RefcatError, match="line 2: a quote"):
        overrides('note,action,source,target\n"open,forbid,a,b\n"x, y",forbid,c,d\n')
    assert overrides(f"{HEADER}#forbid,a,b\nforbid,c,d\n{HEADER}") == [(3, "c")]


@pytest.mark.parametrize("encoding", ENCODINGS)
def test_any_usual_encoding_is_read(overrides, read, encoding):
    assert overrides("action\tsource\ttarget\r\nforbid\ten:Zürich’s\tb\r\n".encode(encoding)) == [(2, "en:Zürich’s")]
    table = "page_title\ttype\tid\r\n" + "Zürich’s\tpmid\t1\r\n" * 9000
    references = read(WIKIPEDIA, table.encode(encoding), partition_rows=300).references
    assert [each["source_article"] for each in references] == ["en:Zürich’s"] * 9000


def test_a_zipped_table_is_read(overrides):
    assert overrides(zipped({"overrides.csv": f"{HEADER}forbid,a,b\n"})) == [(2, "a")]


@pytest.mark.parametrize("ascii_bytes", [PEEK_BYTES - 1, 2 * PEEK_BYTES])
def test_a_table_that_begins_in_ascii_is_utf8(read, ascii_bytes):
    table = "page_title\ttype\tid\n".ljust(ascii_bytes, "\n") + "Über\tpmid\t1\n"
    assert read(WIKIPEDIA, table).references[0]["source_article"] == "en:Über"


def test_whatever_a_spreadsheet_writes_is_read_back(tmp_path):
    chance = random.Random(1)
    for _ in range(200):
        rows = [[f"<{''.join(chance.choices('a,;# |é' + chr(34), k=5))}>", "x", "y"] for _ in range(3)]
        rows[1][0] = f"#12\n{rows[1][0]}"
        with (path := tmp_path / "table").open("w", newline="", encoding="utf-8") as file:
            csv.writer(file, delimiter=chance.choice(",;\t|")).writerows([["Note", "A", "B"], *rows])
        assert [[*row.values()] for _, row in read_table(str(path), ("a", "b"))] == rows
