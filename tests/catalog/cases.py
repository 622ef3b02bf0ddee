"""Records that are one work, and near misses that are not. Each case has its own title and identifiers."""

from tests.catalog.world import paper, related

TALK = {"type": "paper-conference", "container": "Proceedings of the Tide Symposium"}
PREPRINT = {"type": "article", "stage": "submitted", "container": None}
BOOK = {"type": "book", "container": None}


def pair(first, second, title="Mosses on weathered basalt", other_title=None):
    return [
        {"title": title, "ident": "doi:10.5555/A"} | first,
        {"title": other_title or title, "ident": "doi:10.7777/B"} | second,
    ]


LONG = "Effects of salt on resting blood pressure in young rats"
FATCAT = {"ident": "B"}
OWN_PREFIX = {"ident": "doi:10.5555/B"}

# The reason, and the records.
ONE_WORK = {
    "an archive's DOI": ("twin", pair({"at": "47 2 427-465"}, {"at": "47 2 427"})),
    "only the first author": ("twin", pair({"at": "47 2 427-465"}, {"at": "47 2 427", "authors": "T. Vask"})),
    "a newsletter's reprint": (
        "twin",
        pair(TALK | {"at": "- - 15-26"}, {"at": "40 6 15-26", "container": "Tide Notices"} | OWN_PREFIX),
    ),
    "two newsletters' reprints": (
        "twin",
        pair({"at": "44 2 15-26"}, {"at": "51 4 15-26", "container": "Tide Notices"}),
    ),
    "a reprint of proceedings without pages": (
        "twin",
        pair(
            TALK | {"ident": "doi:10.5555/1806596.1806613"}, {"ident": "doi:10.5555/1809028.1806613", "at": "45 6 134"}
        ),
    ),
    "no identifier": ("twin", pair({"at": "3 1 10-20"}, FATCAT | {"container": None})),
    "a conference's other name": ("twin", pair(TALK, TALK | FATCAT | {"container": "TIDES", "at": "- - 5-9"})),
    "proceedings of the next year": (
        "twin",
        pair({"type": "chapter", "at": "- - 62-81", "year": 2002}, TALK | FATCAT | {"at": "- - 62-81"}),
    ),
    "an article number": ("twin", pair({"at": "47 2 1-36"}, FATCAT | {"at": "47 2 28:1-28:36"})),
    "a special issue's name": (
        "twin",
        pair(
            {"at": "4 1 90-99"}, {"at": "4 1 90-99"}, other_title="Special issue on rocks: Mosses on weathered basalt"
        ),
    ),
    "a preprint with another title": (
        "preprint",
        pair(
            {},
            PREPRINT | {"year": 1999, "relations": related("preprint", "doi:https://doi.org/10.5555/A")},
            other_title="What grows on lava",
        ),
    ),
    "versions of a DOI that is not there": (
        "version",
        pair(*({"type": "dataset", "relations": related("version", "doi:10.5555/C")},) * 2),
    ),
    "an undeclared preprint": ("likelypreprint", pair({}, PREPRINT | {"year": 1998})),
    "a preprint with an edited title": (
        "likelypreprint",
        pair({}, PREPRINT, title=LONG, other_title=LONG.replace("salt", "dietary salt")),
    ),
    "versioned DOIs": (
        "versioneddoi",
        pair(
            {"ident": "doi:10.5555/open.90005.1"},
            {"ident": "doi:10.5555/open.90005.v2", "year": 2004},
            other_title="Mosses on weathered basalt [version 2; peer review: 2 approved]",
        ),
    ),
    "a database's notes": ("twin", pair({}, FATCAT, other_title="Mosses on weathered basalt. [Spanish] [31 refs]")),
    "pages that became a date": ("twin", pair({"at": "3 1 9-11"}, FATCAT | {"at": "3 1 11-Sep"})),
    "a supplement's lost page": ("twin", pair({"at": "3 1 S78-S89"}, FATCAT | {"at": "3 1 Suppl-89"})),
    "a supplement's number as the volume": ("twin", pair({"at": "55 - S9"}, FATCAT | {"at": "1 - S9"}, title=LONG)),
    "a society's name": ("twin", pair({"container": "ACM Tide Record"}, FATCAT | {"container": "Tide Record"})),
    "a spelling": (
        "twin",
        pair({}, FATCAT, title="Basalt and haemolytic mosses", other_title="Basalt and hemolytic mosses"),
    ),
    "a talk's label": ("twin", pair(TALK, TALK | FATCAT, other_title="Mosses on weathered basalt (Panel Abstract)")),
    "an editorial at one place": ("twin", pair({"at": "3 1 5-6"}, FATCAT | {"at": "3 1 5-6"}, title="Editorial")),
    "an editorial in the front matter": (
        "twin",
        pair({"at": "3 1 iv-vi"}, FATCAT | {"at": "3 1 iv"}, title="Editorial"),
    ),
    "fatcat's group": ("workid", pair({"ident": "A", "work": "W"}, {"ident": "B", "work": "W"}, other_title="Lichens")),
    "arXiv's versions": (
        "arxivversion",
        pair({"ident": "A", "arxiv": "1901.00001v1"}, {"ident": "B", "arxiv": "1901.00001v2"}, other_title="Lichens"),
    ),
}

TWO_WORKS = {
    "a talk and its journal article": pair(TALK, {"at": "12 - 100-130"}),
    "a talk and an article that both start at page 1": pair(TALK | {"at": "- - 1-8"}, {"at": "12 - 1-8"}),
    "an abstract elsewhere": pair({"at": "3 1 10-20"}, {"at": "88 - 412", "container": "Meeting Abstracts"}),
    "another team's paper at the same pages elsewhere": pair(
        {"at": "44 2 15-26"}, {"at": "51 4 15-26", "container": "Tide Notices", "authors": "Ada Lenk; Pia Orlen"}
    ),
    "a yearly column": pair({"at": "3 1 5-6"}, {"at": "4 1 5-6", "year": 2002} | OWN_PREFIX),
    "a monthly column": pair({"at": "3 1 88-88"}, {"at": "3 2 88-88"} | OWN_PREFIX),
    "a column without issues": pair({"at": "3 - 3"}, {"at": "3 - 3"} | OWN_PREFIX),
    "a series of reports": pair({"at": "- - 3-8"}, {"at": "- - 3-8"} | OWN_PREFIX),
    "two article numbers": pair(
        {"at": "3 1 -", "article_number": "1001"}, {"at": "3 1 -", "article_number": "20877"} | OWN_PREFIX
    ),
    "the first chapters of two books": pair(
        {"type": "chapter", "at": "- - 1-12"}, {"type": "chapter", "at": "- - 1-12", "container": "A Book of Rocks"}
    ),
    "a sign": pair({}, FATCAT, title="Role of CD8+ cells in tolerance", other_title="Role of CD8- cells in tolerance"),
    "a sequel": pair({"at": "3 1 10-20"}, FATCAT | {"subtitle": "Further evidence"}),
    "a volume's DOI on its paper": pair(
        PREPRINT | {"relations": related("version", "doi:10.7777/B")},
        {"authors": ""},
        other_title="Proceedings of the spring meeting",
    ),
    "the first part's DOI on the second": pair(
        PREPRINT | {"relations": related("version", "doi:10.7777/B")},
        {},
        title="Mosses. II. Spores",
        other_title="Mosses. I. Leaves",
    ),
    "parts of one preprint that is not there": pair(
        *({"relations": related("preprint", "doi:10.5555/C")},) * 2,
        title="Mosses on weathered basalt. Part I",
        other_title="Mosses on weathered basalt. Part II",
    ),
    "a column without places": pair({}, OWN_PREFIX),
    "a generic title": pair({}, FATCAT, title="Editorial"),
    "editions": pair(BOOK | {"edition": "1"}, BOOK | {"edition": "2"}),
    "editions that are called versions": pair(
        BOOK, BOOK | {"year": 2009, "relations": related("version", "doi:10.5555/A")}
    ),
    "volumes": pair(BOOK | {"volume": "1"}, BOOK | {"volume": "2"}),
    "parts": pair({}, FATCAT, title="Mosses on basalt. Part I", other_title="Mosses on basalt. Part II"),
    "a book and its review": pair(BOOK, FATCAT),
    "an erratum": pair({"at": "3 1 10-20"}, {"at": "3 1 10-20"}, other_title="Erratum: Mosses on weathered basalt"),
    "an erratum that is called a version": pair(
        {"relations": related("version", "doi:10.7777/B")}, {}, other_title="Erratum: Mosses on weathered basalt"
    ),
    "a mistyped declaration": pair(
        PREPRINT | {"relations": related("preprint", "doi:10.7777/B")},
        {"authors": "Gus Tarn"},
        other_title="Tax reform and debt",
    ),
    "two abstracts on a page": pair(
        {"at": "9 1 44"},
        {"at": "9 1 44"},
        title="Salt and the growth of young mosses",
        other_title="Salt and the growth of young ferns",
    ),
    "a supplement's page": pair({"at": "9 - 214"}, {"at": "9 - S214"}),
    "namesakes": pair({"authors": "Tova Vask"}, FATCAT | {"authors": "Ken Vask"}),
    "collaborations": pair({"authors": "TERN Collaboration"}, FATCAT | {"authors": "PUFFIN Collaboration"}),
    "titles that only sound alike": pair({}, FATCAT, title="期中考试成绩分析研究", other_title="其中考试成绩分析研究"),
    "datasets": pair({"type": "dataset"}, {"type": "dataset"}),
    "a preprint and a meeting abstract": pair({"at": "9 1 S44"}, PREPRINT),
    "a preprint and its sibling's paper": pair({}, PREPRINT, title=LONG, other_title=LONG.replace("rats", "dogs")),
    "a preprint and its protocol": pair({}, PREPRINT, title=f"{LONG}: protocol", other_title=LONG),
    "two chemicals": pair({}, FATCAT, title="Uptake of nitrate by mosses", other_title="Uptake of nitrite by mosses"),
    "two directions": pair(
        {}, FATCAT, title="Birds that fly to the coast", other_title="Birds that fly from the coast"
    ),
    "companions in one index": pair({"ident": "A"}, FATCAT, title=LONG, other_title=LONG.replace("rats", "dogs")),
    "two societies' journals": pair({"container": "ACM Tide Letters"}, FATCAT | {"container": "IEEE Tide Letters"}),
    "two editorials in an issue": pair({"at": "3 1 ii"}, FATCAT | {"at": "3 1 ix"}, title="Editorial"),
    "one publisher's replies on a page": pair({"at": "3 1 500"}, {"at": "3 1 500"} | OWN_PREFIX, title="Reply"),
    "a column's numbered DOIs": pair({"ident": "doi:10.5555/col.2020.1"}, {"ident": "doi:10.5555/col.2020.2"}),
}


def records(number, case):
    """The case's records by source, made distinct from those of every other case."""
    tag = "".join(chr(ord("a") + int(digit)) for digit in f"{number:02}")

    def own(text):
        for old in "ABCW":
            text = text[:-1] + tag + old.lower() if text.endswith(old) else text
        return text.replace("1901.00001", f"1901.000{number:02}")

    for fields in case:
        fields = {name: own(value) if name in ("ident", "work", "arxiv") else value for name, value in fields.items()}
        fields["relations"] = [one | {"ident": own(one["ident"])} for one in fields.get("relations", [])]
        record = paper(**fields)
        record["authors"] = [name if "Collaboration" in name else name + tag for name in record["authors"]]
        yield ("crossref" if record["ident"].startswith("doi:") else "releases"), record
