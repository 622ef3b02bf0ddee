import gzip
import json
import random
import textwrap

import pytest

from refcat.errors import RefcatError
from refcat.query.lists.read import read_list

STRINGS = [
    "Imre K, Müller J. Seasonal growth of mosses on basalt; a survey. Plant Notes. 2010;12(3):345-60.",
    'Tarn, G. (2004). "Ferns" of the upper valley in the summers of 1998 and 1999. Polder Books.',
    "K. Noor and A. Vask, Peat cutting and the silting of northern harbours, Harbour Review 3, 20 (1999)",
]
FIELDS = {
    "authors": ["Müller, Jo", "Imre, Kay"],
    "title": "Salt & silt: 50% of a marsh",
    "container": "Plant Notes",
    "year": 2010,
    "volume": "12",
    "doi": "10.5555/a_b",
}


def wrapped(text, width=50, indent=""):
    return textwrap.fill(text, width, subsequent_indent=indent, break_on_hyphens=False)


def quoted(text):
    return '"' + text.replace('"', '""') + '"'


LAYOUTS = {
    "lines": "\n".join(STRINGS),
    "blank rows": f"\n{STRINGS[0]}\n\n{STRINGS[1]}\n{STRINGS[2]}\n \n",
    "heading": "References\n----------\n" + "\n".join(STRINGS),
    "paragraphs": "\n\n".join(map(wrapped, STRINGS)),
    "heading and paragraphs": "Bibliography\n\n" + "\n\n".join(map(wrapped, STRINGS)),
    "fenced": "```\n" + "\n".join(STRINGS) + "\n```\n",
    "hanging": "\n".join(wrapped(text, indent="    ") for text in STRINGS),
    "numbered": "Reading for week 3\n" + "\n".join(f"{n}. {text}" for n, text in enumerate(STRINGS, 7)),
    "numbered and wrapped": "\n".join(wrapped(f"[{n}] {text}") for n, text in enumerate(STRINGS, 1)),
    "bullets": "\n".join(f"• {text}" for text in STRINGS),
    "one column": "Reference\n" + "\n".join(map(quoted, STRINGS)),
    "titled csv": "My list;\n\nID;Citation\n" + "\n;\n".join(f"k;{quoted(text)}" for text in STRINGS),
    "tsv": "no\treference\n" + "\n".join(f"1\t{text}" for text in STRINGS),
    "json": json.dumps(STRINGS, indent=1),
}


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize(
    ("encoding", "end"), [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r"), ("cp1252", "\n")]
)
def test_strings_in_any_layout(read, layout, encoding, end):
    assert [entry.input for entry in read(LAYOUTS[layout].replace("\n", end).encode(encoding))] == STRINGS


def test_a_late_byte_of_another_encoding_is_noted_once_with_its_line(read, monkeypatch):
    notes = []
    monkeypatch.setattr("refcat.query.lists.read.log.warning", lambda text, *values: notes.append(text % values))
    assert len(read("\n".join([STRINGS[1]] * 1000 + [STRINGS[0]] * 2).encode("cp1252"))) == 1002
    assert [note[:10] for note in notes] == ["Line 1001 "]


def test_a_wrapped_line_that_opens_with_a_number_starts_no_entry(read):
    entries = read(
        "1. Imre K. Mosses on basalt. Plant Notes\n112. Suppl. Polder Books,\n2010. Print.\n2. Tarn G. 2004.\n"
    )
    assert [entry.key for entry in entries] == ["1", "2"]


def test_a_word_on_a_line_of_its_own_is_no_header(read):
    assert len(read(f"{STRINGS[0]}\nURL\nhttp://lab.example.org/\n\n{STRINGS[1]}\n")) == 2


def test_no_line_of_a_list_of_lines_is_swallowed(read):
    chance = random.Random(1)
    odd = ["10.5555/a", "not a reference", "Mosses on basalt", f"12. {STRINGS[0]}", f" {STRINGS[1]}"]
    for _ in range(100):
        lines = [chance.choice(odd if chance.random() < 0.2 else STRINGS) for _ in range(chance.randint(12, 60))]
        text = "".join(line + "\n" * chance.choice([1] * 9 + [2]) for line in lines)
        assert [entry.input for entry in read(text)] == [line.strip() for line in lines]


def test_accents_far_into_a_file_are_kept(read):
    assert read(f"{STRINGS[2]}\n" * 2000 + STRINGS[0])[-1].input == STRINGS[0]


BIBTEX = r"""% @article{commented, title={Out}}
@String{pn = "Plant"}
@Article{moss, AUTHOR = {M{\"u}ller, Jo and Imre, Kay and others}, title = {{S}alt \& \emph{silt}: 50% of
  a marsh}, journal = pn # " Notes", year = 2010, volume = "12", doi = {10.5555/a\_b}}
"""
RIS = """TY  - JOUR
ID  - moss
AU  - Müller, Jo
AU  - Imre, Kay
TI  - Salt & silt: 50%
  of a marsh
JO - Plant Notes
PY  - 2010/05/01/
VL  - 12
SN  - 1234-5679
DO  - 10.5555/a_b
"""
CSL = {
    "id": "moss",
    "author": [{"literal": name} for name in FIELDS["authors"]],
    "title": FIELDS["title"],
    "container-title": ["Plant Notes"],
    "issued": {"date-parts": [["2010", 5]]},
    "volume": 12,
    "DOI": "10.5555/a_b",
}
TABLE = """Key,Author,Title,Publication Title,Publication Year,Volume,DOI,References
moss,"Müller, Jo; Imre, Kay",Salt & silt: 50% of a marsh,Plant Notes,2010,12,10.5555/a_b,Its own
"""


@pytest.mark.parametrize(
    "content", [BIBTEX, RIS, json.dumps([CSL]), json.dumps(CSL), json.dumps({"items": [CSL]}), TABLE]
)
def test_fields_in_any_format(read, content):
    for data in (content.encode(), gzip.compress(content.replace("\n", "\r\n").encode("utf-8-sig"))):
        assert [(entry.key, entry.fields) for entry in read(data)] == [("moss", FIELDS)]


def test_bibtex_loses_no_entry(read):
    entries = read(
        "@book{a, title={One}}\n@book{a, title={Two}, title={Again}}\n@book{b, title={Open, year=1999\n"
        "@inproceedings{ title={No key}, crossref={P}}\nbook{c, title={No sign}}\n@book{d}\n"
        "@proceedings{p, title={Mud Days}, year={2001}, journal={arXiv preprint arXiv:1001.00001}}\n"
    )
    assert [(entry.key, entry.fields.get("title") or entry.fault[:7]) for entry in entries] == [
        *(("a", "One"), ("a", "Two"), ("b", "line 3:"), (None, "No key")),
        *((None, "line 5:"), ("d", "line 6:"), ("p", "Mud Days")),
    ]
    assert (entries[3].fields["year"], entries[6].fields["arxiv"]) == (2001, "1001.00001")


def test_ris_loses_no_record(read):
    entries = read(
        "TY  - JOUR\nTI  - One\nTY  - BOOK\nTI  - Two\nER  -\nTI  - Three\nER  - \n\ufeffTY  - JOUR\nT1  - Four"
    )
    assert [entry.fault or entry.input for entry in entries] == [
        "One",
        "Two",
        "line 6: the record has no TY line",
        "Four",
    ]


def test_a_bad_row_costs_no_other(read):
    entries = read('title,year\n"Open,1999\nTwo,2000\n"Three, whole",2001\nFour,and more,2002\n"Five\nlines",2003\n')
    assert [entry.fields.get("year") for entry in entries] == [None, 2000, 2001, None, 2003]
    assert entries[3].fault == "line 5: it has 3 cells, and the header 2"
    assert [bool(entry.fault) for entry in read('{"title": "One"}\n{"title": \n7\n')] == [False, True, True]


def test_a_column_can_be_named(read):
    table = "Course,Set text\n" + "".join(f"Botany,{quoted(text)}\n" for text in STRINGS)
    assert [entry.input for entry in read(table, column="set text")] == STRINGS
    with pytest.raises(RefcatError, match=r"list\.csv: no header row names .* --column"):
        read(table, "list.csv")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("%PDF-1.7\n", "it is a PDF"),
        ('[\n{"title": }]', "line 2: it is not valid JSON"),
        ('[{"a":' * 9999, "valid JSON"),
    ],
    ids=["pdf", "json", "deep"],
)
def test_what_is_no_list_is_refused(read, content, message):
    with pytest.raises(RefcatError, match=message):
        read(content)


def test_real_exports_are_read_whole(shared):
    for name, count in (("review.bib.gz", 1976), ("export.ris", 8), ("library.csl.json", 17)):
        entries = list(read_list(str(shared / "samples/lists" / name)))
        assert (len(entries), [entry.fault for entry in entries if entry.fault]) == (count, [])


@pytest.mark.parametrize(
    ("tex", "text"),
    [
        (r"\href{http://example.org/a_b}{Tides} at \url{example.org/~a_b}", "Tides at example.org/~a_b"),
        (r"\enquote{Mart\'{\i}n} on {\em CO$_2$}, $\alpha$ and {\o}re---\SU(3)", "Martín on CO2, α and øre—SU(3)"),
        ("Tides" + r"\sqrt[" * 40, "Tides" + "[" * 40),
        (r"\emph{" * 3000 + "Tides" + "}" * 3000, "Tides"),
        (r"Tides \frac \begin{em} \href", "Tides"),
    ],
    ids=range(5),
)
def test_any_tex_is_read(read, tex, text):
    assert read(f"@book{{a, title={{{tex}}}}}")[0].fields["title"] == text


def test_a_string_may_use_another_and_be_defined_anew(read):
    entries = read(
        '@book{z, title=late}\n@string{j = "Coastal"}\n@string{k = j # " Tides"}\n@book{a, title=k}\n'
        '@string{k = k # " B"}\n@book{b, title=k}\n@string{late = "Late"}\n'
        + "@string{j = j # j # j # j}\n" * 20
        + f"@book{{c, title=j{' # j' * 200_000}}}"
    )
    assert [entry.fields.get("title") for entry in entries] == ["Late", "Coastal Tides", "Coastal Tides B", None]


@pytest.mark.parametrize(
    "pasted",
    [
        *("@article{a, title={Tides}}\n", "@article{a, title={Tides\n", "TY  - JOUR\nTI  - Tides\nER  - \n"),
        *("TY  - JOUR\nTI  - Tides\n", "PMID- 71\nTI  - Tides\nAU  - Dray S\n", "%0 Book\n%T Tides\n%D 1987\n\n"),
        "\\bibitem{a} S. Dray, Tides, Plant Notes 1, 2 (1987).\n",
    ],
)
def test_a_pasted_record_costs_none_of_the_plain_references_around_it(read, pasted):
    plain = "".join(f"{text}\n" for text in STRINGS * 7)
    inputs = [entry.input for entry in read(plain + pasted + plain)]
    assert inputs[:21] == inputs[22:] == STRINGS * 7 and "Tides" in inputs[21]


def test_addresses_short_references_and_other_formats_between_records_are_kept(read):
    pasted = "@article{a,\n title={Tides}\n}\n"
    around = ["https://arxiv.org/abs/1706.03762", "Imre 2010, Nature 12:345"]
    assert [entry.input for entry in read(f"{around[0]}\n{pasted}{around[1]}\n")] == [around[0], "Tides", around[1]]
    entries = read(f"TY  - JOUR\nTI  - Ferns\nER  - \n{pasted}@set{{s, entryset={{a}}}}\n@book{{b}}\n")
    assert [(entry.input, entry.fault and entry.fault[:6]) for entry in entries] == [
        ("Ferns", None),
        ("Tides", None),
        ("", "line 8"),
    ]
    cited = "".join(f"{text}\n" for text in STRINGS)
    assert len(read(f"%0 Book\n%T Tides\n%Z Cited references:\n{cited}")) == 1


def test_a_reply_of_crossrefs_api_is_a_list(read):
    reply = '{"status": "ok", "message": {"items": [{"DOI": "10.5555/a", "title": ["Tides"], "issued": {}}]}}'
    assert [entry.fields for entry in read(reply)] == [{"title": "Tides", "doi": "10.5555/a"}]


def test_an_exporters_notes_are_no_references(read):
    notes = "This file was created with JabRef 2.10 on Monday, 4 March 2019.\nEncoding: UTF8\n\n"
    assert len(read(notes + BIBTEX + "\n" * 200_000)) == 1
