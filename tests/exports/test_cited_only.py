"""Cited-only works, through real builds."""

import json
import random
import subprocess
import sys
from collections import defaultdict

import polars as pl
import pytest

from refcat.cited_only.descriptions import describe
from refcat.publish.report.page import identifier
from refcat.schema import REFERENCE, conform
from tests.support import raw_ref, refcat, release, stats, write_lines


def fields(author, year, **more):
    return {"contrib_raw_names": [author], "year": year, **more}


TIDES = "Vask, A., & Lund, B. (1974). Tides of the inner sea: A survey. Journal of Coastal Tides, 24(2), 101-109."
SIEVE = "Kolb, M. Lattice sieving without a table of primes"
MOSS = "Moss growth on basalt in the northern islands"

# Each list is one cited work, and no two lists are the same work.
WORKS = {
    "every form": [
        *[TIDES] * 3,
        "A. Vask and B. Lund, “Tides of the Inner Sea,” J. Coast. Tides, vol. 24, pp. 101–109, 1974.",
        "Ada Vask and Bo Lund. 1974. Tides of the inner see: a survey.J. Coastal Tides 24 (1974).",
        "Vask A, Lund B. J Coast Tides 1974;24:101-9.",
        "A. Vask, B. Lund, J. Coast. Tides 24 (1974) 101",
        "J Coast Tides. 1974 Jul;24(2):101-9",
        *[fields("Vask A.", 1974, container_name="J. Coast. Tides", volume="24", pages="101", doi="10.5555/tides")] * 3,
        *[{"doi": "10.5555/TIDES"}] * 2,
        "https://doi.org/10.5555/tides",
    ],
    "book": [
        *[fields("Müller R.", 1982, container_name="An Atlas of Salt Marshes")] * 2,
        "Mueller, Rita (1982), An Atlas of Salt Marshes, Oslo: Fenn Press.",
        "MÜLLER, R. Atlas of salt marshes: maps and notes. Oslo: Fenn, 1982.",
    ],
    "second edition": [fields("Müller R.", 1995, container_name="An Atlas of Salt Marshes")] * 2,
    "either edition": ["Müller, R. An Atlas of Salt Marshes. Oslo: Fenn Press."],
    "conference paper": [f"{SIEVE}. In Proc. of SIEVE, pp. 11-20, 2019."] * 3,
    "journal version": [f"{SIEVE}. Sieving Letters 7, 301-340, 2019."] * 2 + [f"{SIEVE}. 2019."],
    "part one": ["Elm, D. (1957). Waves under glaciers. Ice Review."] * 2,
    "part two": ["Elm, D. (1957). Waves under glaciers. II. Ice Review."] * 2,
    "standards": ["Harbour Board. 2001. Statement of mooring standards."] * 3,
    "standard 141": ["Harbour Board. 2001. Statement of mooring standards No. 141."] * 2,
    "standard 142": ["Harbour Board. 2001. Statement of mooring standards No. 142."] * 2,
    "a Wang": [fields("Wang L", 2015, container_name="Coastal Geology", volume="12", pages="45")] * 2,
    "another Wang": [fields("Wang L", 2015, container_name="Clinical Oncology", volume="12", pages="45")] * 2,
    "same title": ["Roan, R. (1974). Tides of the inner sea. Oslo: Fenn Press."],
    "wrong DOI": ["Imre, C. (1990). Lichen cover on harbour walls. Lichens, 3, 5-9."] * 2
    + [{"unstructured": "Imre, C. (1990). Lichen cover on harbour walls.", "doi": "10.5555/tides"}],
    "two DOIs": [
        fields("Orlen", 1998, title="Lost harbours", volume="3", pages="7", doi=doi)
        for doi in ("10.5555/a", "10.5555/b")
    ],
}
NO_WORKS = [
    *["Ibid., p. 4", "Vask, A. (2003). Personal communication.", fields("Chen P.", 2011, container_name="MIS Quart.")]
    * 2,
    # The catalog has two works that fit each of these pages equally well, and has the moss under another DOI.
    *["Delta Notes 10, 169 (1974)"] * 2,
    *["Delta Notes 10, 245 (1974). doi:10.5555/unknown", "Delta Notes 10, 245 (1974). PMID: 77"] * 2,
    *[{"doi": "10.5555/moss.copy"}] * 20,
    *[fields("Cy Imre", 1999, title=MOSS, doi="10.5555/moss.copy")] * 2,
]


def references():
    for name, cited in [*WORKS.items(), ("none", NO_WORKS)]:
        for number, said in enumerate(cited):
            source = f"{name.lower().replace(' ', '')}x{number}"
            yield raw_ref(source, said) if isinstance(said, str) else raw_ref(source, **said)
    yield raw_ref("everyformx0", doi="10.5555/tides", index=2)
    yield raw_ref("copy", TIDES) | {"work_ident": "weveryformx0"}


def build(folder, lines, *options):
    on_one_page = (
        release(
            name.lower(), f"{name} of the delta", [f"Bo {name}"], 1974, journal="Delta Notes", volume="10", pages=page
        )
        for name, page in {"Reeds": "169", "Eels": "169", "Terns": "245", "Silts": "245"}.items()
    )
    write_lines(folder / "releases.jsonl", [release("moss", MOSS, ["Cy Imre"], 1999, doi="10.5555/moss"), *on_one_page])
    inputs = [f"--releases={folder / 'releases.jsonl'}", f"--refs={write_lines(folder / 'refs.jsonl', lines)}"]
    refcat("build", "--data-dir", folder / "out", *inputs, "--export=cited-only", "--workers=1", *options)
    return folder / "out"


def table(data_dir, name):
    rows = pl.read_parquet(data_dir / "current" / name / "*.parquet")
    return rows.sort(pl.col("^cited_only_work|source_release_ident$"))


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    return build(tmp_path_factory.mktemp("cited-only"), references())


def work_of(built, source):
    name = table(built, "cited-only-edges").filter(source_release_ident=source)["cited_only_work"].item()
    return table(built, "cited-only").filter(cited_only_work=name).row(0, named=True)


def test_each_work_is_one_group_and_nothing_else_is_in_any(built):
    groups = defaultdict(list)
    for work, source in table(built, "cited-only-edges").select("cited_only_work", "source_release_ident").rows():
        groups[work].append(source.rpartition("x")[0] or "everyform")
    expected = [
        [name.lower().replace(" ", "")] * (len(cited) + (name == "every form")) for name, cited in WORKS.items()
    ]
    assert sorted(groups.values()) == sorted(expected)
    assert sorted(groups) == table(built, "cited-only")["cited_only_work"].to_list()
    assert stats(built)["rows"]["unmatched_by_reason"]["ambiguous"] == 2


def test_a_work_has_a_typical_reference_and_the_doi_that_its_references_agree_on(built):
    tides, book = work_of(built, "everyformx0"), work_of(built, "bookx0")
    assert (tides["text"], tides["doi"], tides["citations"]) == (TIDES, "10.5555/tides", len(WORKS["every form"]))
    assert (book["text"], book["authors"], book["year"]) == (
        "Müller R. (1982). An Atlas of Salt Marshes",
        ["Müller R."],
        1982,
    )
    assert book["doi"] is None and work_of(built, "twodoisx0")["doi"] is None
    top = {"cited": tides["cited_only_work"], "citations": 14, "references": 15, "doi": "10.5555/tides", "text": TIDES}
    assert (stats(built)["most_cited_lacking"][0], stats(built)["most_cited_lacking_from"]) == (top, "cited-only")


def test_partitions_and_the_order_of_the_input_change_nothing(built, tmp_path):
    other = build(tmp_path, list(references())[::-1], "--partition-rows=30")
    assert len(list(other.glob("current/cited-only/*"))) > 1
    for name in ("cited-only", "cited-only-edges"):
        assert table(other, name).equals(table(built, name))


def test_a_graph_without_references_has_no_cited_only_works(tmp_path):
    releases = write_lines(tmp_path / "releases.jsonl", [release("moss", MOSS)])
    refcat("build", "--data-dir", tmp_path / "out", "--releases", releases, "--export=cited-only", "--workers=1")
    assert table(tmp_path / "out", "cited-only").is_empty() and table(tmp_path / "out", "cited-only-edges").is_empty()


def test_refs_in_takes_a_name(built):
    name = work_of(built, "bookx0")["cited_only_work"]
    rows = map(json.loads, refcat("refs-in", name.upper(), "--json", "--data-dir", built).stdout.splitlines())
    assert sorted(row["source_release_ident"] for row in rows) == [f"bookx{number}" for number in range(4)]
    assert "An Atlas of Salt Marshes" in refcat("refs-in", name, "--data-dir", built).stdout
    assert "--export cited-only" in refcat("refs-in", "cited-only:" + "0" * 16, "--data-dir", built, check=False).stderr


def test_the_report_names_a_citing_work_without_a_record_as_the_look_ups_know_it(built):
    name = identifier(stats(built)["most_cited"][0]["cited_by"][0])
    assert MOSS in refcat("refs-out", name, "--data-dir", built).stdout


def test_a_description_depends_on_its_own_reference_alone():
    chance, strings = random.Random(1), [said for cited in WORKS.values() for said in cited if isinstance(said, str)]
    damaged = [
        "".join(chance.choice([letter] * 12 + ["", "é", "潮", "\n", "(", '"', "9" * 12]) for letter in text)[
            : chance.randrange(150)
        ]
        for text in chance.choices(strings, k=600)
    ]
    given = conform(pl.DataFrame({"unstructured": damaged}), REFERENCE)
    whole = describe(given)
    assert 100 < whole["key"].count() < given.height
    assert describe(given.reverse()).reverse().equals(whole)
    assert pl.concat([describe(given[:0]), describe(given[:1]), describe(given[1:])]).equals(whole)


def test_the_labelled_suite(shared, tmp_path):
    suite = shared / "eval/cited-only"
    refcat("build", "--data-dir", tmp_path, "--refs", suite / "refs.jsonl.zst", "--export=cited-only", "--workers=1")
    scorer = [sys.executable, "-B", shared / "eval/score_cited_only.py", suite, tmp_path / "current"]
    _, precision, _, recall = subprocess.check_output(scorer, text=True).replace(",", "").split()
    assert float(precision) >= 99 and float(recall) >= 92
