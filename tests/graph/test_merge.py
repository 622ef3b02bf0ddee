"""Several sources, repeats, self-loops and overrides, through the real DAG."""

import shutil

import pytest

from tests.support import biblioref, raw_ref, refcat, release, stats, write_lines

MOSS = "Seasonal growth of mosses on weathered basalt"
RELEASES = [
    release("s", "The citing paper", ["Sam Ode"], 2020, doi="10.5555/S", work_id="ws"),
    release("spreprint", "The citing paper", ["Sam Ode"], 2019, ids={"arxiv": "1901.00001v1"}, work_id="ws"),
    release("moss", MOSS, ["Kay Imre"], 2010, journal="Plant Notes", doi="10.5555/moss"),
    release("mosspreprint", "Mosses on basalt through the seasons", ["Kay Imre"], 2009, work_id="wmoss"),
    release("fern", "Ferns of the upper valley", ["Gus Tarn"], 2004, doi="10.5555/fern"),
    release("tax", "Tax reform and household debt", ["Pia Zorn"], 2015, doi="10.5555/tax"),
    release("twin", "Ferns again", ["Al Ash"], 1990, ids={"pmid": "77"}),
]
UNKNOWN = {"title": "A treatise on the flight of paper kites", "contrib_raw_names": ["Wu"], "year": 1931}
QUOTED = 'Say "cheese" \\ \t\n ünï ☃ </script>'
REFS = [
    raw_ref("s", index=1, doi="10.5555/moss"),
    raw_ref("s", index=2, **UNKNOWN),
    raw_ref("s", index=3, doi="10.5555/s"),
    raw_ref("s", index=4, arxiv_id="1901.00001"),
    raw_ref("s", index=5, doi="10.5555/fern"),
    raw_ref("s", "Ibid.", index=6),
    raw_ref("s", "Ibid.", index=7),
    raw_ref("s", "Tarn G. Ferns of the upper valley. 2004.", index=8),
    raw_ref("s", "Imre K. Mosses on basalt through the seasons. 2009.", index=1, ref_source="grobid"),
    raw_ref("s", "Wu, L. (1931). A treatise on the flight of paper kites. Canton.", index=2, ref_source="grobid"),
    raw_ref("s", "Only in the PDF. Nowhere, 1999.", index=3, ref_source="grobid"),
    raw_ref("odd", QUOTED, title=QUOTED, contrib_raw_names=[QUOTED, "Plain"], volume=QUOTED, year=1999)
    | {"key": QUOTED},
    raw_ref("odd", index=2),
    raw_ref("torn", doi="10.5555/fern", pmid="77"),
    raw_ref("twin", doi="10.5555/tax"),
    raw_ref("pmid:77", "Zorn P. Tax reform and household debt. 2015.", index=4, ref_source="pubmed"),
]


def work(doi, indexed, references, **fields):
    listed = [{"key": f"r{number}", "DOI": cited} for number, cited in enumerate(references)]
    return {"DOI": doi, "type": "journal-article", "indexed": {"timestamp": indexed}, "reference": listed, **fields}


CROSSREF = [
    work("10.5555/NEW", 2000, ["10.5555/tax"], title=["The newer title"]),
    work(
        "10.5555/new",
        1000,
        ["10.5555/moss", "10.5555/fern"],
        title=["The older title"],
        issued={"date-parts": [[2021]]},
    ),
    work("10.5555/TAX", 1000, ["10.5555/new"]),
]


def build(folder, *options, **how):
    inputs = {"releases": RELEASES, "refs": REFS, "crossref": CROSSREF}
    named = [
        part for name, lines in inputs.items() for part in (f"--{name}", write_lines(folder / f"{name}.jsonl", lines))
    ]
    return refcat("build", "--data-dir", folder / "out", *named, *options, **how)


def rows_of(folder, source):
    return [row for row in biblioref(folder / "out") if row["source_release_ident"] == source]


def summary(rows):
    return [
        (row["_id"], row.get("target_release_ident"), row["match_reason"], row.get("match_provenances")) for row in rows
    ]


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    folder = tmp_path_factory.mktemp("merge")
    build(folder)
    return folder


def test_each_reference_appears_once_and_remembers_its_sources(built):
    assert summary(rows_of(built, "s")) == [
        ("s_1", "moss", "doi", ["crossref", "grobid"]),  # the preprint and the article are one work
        ("s_2", None, "nocandidate", ["crossref", "grobid"]),
        ("s_3", None, "nocandidate", None),
        ("s_5", "fern", "doi", ["crossref"]),  # exact before fuzzy
        ("s_6", None, "nocandidate", None),
        ("s_7", None, "nocandidate", None),
    ]


def test_lists_that_name_one_release_in_different_ways_are_one(built):
    assert summary(rows_of(built, "twin")) == [("twin_1", "tax", "doi", ["crossref", "pubmed"])]


def test_every_reference_is_accounted_for(built):
    counts = stats(built / "out")["references"]
    wanted = {"in": 20, "linked": 5, "unmatched": 7, "duplicates": 6, "replaced": 2, "self_loops": 2, "rejected": 0}
    assert {name: counts[name] for name in wanted} == wanted


def test_the_newest_crossref_record_gives_the_list_and_fatcat_the_idents(built):
    assert summary(rows_of(built, "doi:10.5555/new")) == [("doi:10.5555/new_1", "tax", "doi", ["crossref"])]
    (edge,) = rows_of(built, "tax")
    assert (edge["source_work_ident"], edge["target_release_ident"]) == ("wtax", "doi:10.5555/new")
    cited = refcat("refs-out", "tax", "--data-dir", built / "out").stdout
    assert "The newer title" in cited
    assert "2021" not in cited


def test_an_unmatched_row_keeps_its_text_exactly(built):
    quoted, empty = rows_of(built, "odd")
    assert (quoted["target_unstructured"], quoted["ref_key"]) == (QUOTED, QUOTED)
    authors = [{"name": QUOTED}, {"name": "Plain"}]
    assert quoted["target_csl"] == {
        "author": authors,
        "issued": {"date-parts": [[1999]]},
        "title": QUOTED,
        "volume": QUOTED,
    }
    assert (empty["match_reason"], empty["target_csl"]) == ("toosparse", {})
    assert not any(value is None for row in biblioref(built / "out") for value in row.values())


def test_identifiers_of_different_works_link_to_neither(built):
    (row,) = rows_of(built, "torn")
    assert (row["match_status"], row["match_reason"]) == ("unmatched", "identifierconflict")
    assert row["match_conflict"] == "doi:10.5555/fern identifierconflict; pmid:77 identifierconflict"


def test_a_file_given_twice_adds_only_duplicates(built, tmp_path):
    build(tmp_path, "--refs", write_lines(tmp_path / "copy.jsonl", REFS))
    assert biblioref(tmp_path / "out") == biblioref(built / "out")


def test_the_smallest_partitions_give_the_same_rows(tmp_path):
    papers = write_lines(tmp_path / "works.jsonl", [work(f"10.5555/{a}", 1, [f"10.5555/{b}"]) for a, b in ("ab", "ba")])
    refcat("build", "--data-dir", tmp_path / "out", "--crossref", papers, "--partition-rows=1")
    links = [(row["source_release_ident"], row["target_release_ident"]) for row in biblioref(tmp_path / "out")]
    assert links == [("doi:10.5555/a", "doi:10.5555/b"), ("doi:10.5555/b", "doi:10.5555/a")]


def test_overrides_force_and_forbid(tmp_path):
    overrides = tmp_path / "overrides.csv"
    overrides.write_text(
        "\ufeffOur corrections\r\n\r\nAction;Source;Target;Ref index;Note\r\n"
        "FORBID;https://doi.org/10.5555/S;10.5555/fern;;wrong\r\n"
        "force;s;tax;2;\r\n"
        "force;s;mosspreprint;;\r\n"
        "force;odd;10.5555/moss;;\r\n"
        "forbid;s;10.5555/gone;;\r\n"
        "force;s;twin;3;\r\n"
    )
    log = build(tmp_path, "--overrides", overrides).stderr
    assert "overrides.csv: line 8 is not applied: it forbids a link that was not made" in log
    found = {row["_id"]: (row.get("target_release_ident"), row["match_reason"]) for row in biblioref(tmp_path / "out")}
    assert found["s_1"] == ("moss", "override")
    assert found["s_2"] == ("tax", "override")
    assert "s_2-2" not in found  # the PDF's second reference is Crossref's, and its third is not
    assert (found["s_3"], found["s_3-2"]) == (("twin", "override"), (None, "nocandidate"))
    assert found["s_5"] == found["s_8"] == (None, "override")
    assert found["odd_0"] == ("moss", "override")


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        ("allow,s,tax", "line 2: the action is 'allow'"),
        ("force,s,", "line 2: no target"),
        ("force,s,10.5555/gone", "line 2: 10.5555/gone is not in the catalog"),
        ("force,banana,tax", "line 2: banana is no release of the catalog"),
        ("join,s,10.5555/gone", "line 2: 10.5555/gone is no release of the catalog"),
        ("force,s,tax,99", "line 2: s has no reference 99"),
        ("force,s,10.5555/s", "line 2: s and 10.5555/s are one release"),
        ("forbid,s,tax\nforce,s,10.5555/tax", "line 2: the link from s to tax is both forced and forbidden"),
    ],
)
def test_a_bad_override_fails_the_build_by_its_line(built, lines, message):
    overrides = built / "bad.csv"
    overrides.write_text(f"action,source,target,ref_index\n{lines}\n")
    failed = build(built, "--overrides", overrides, check=False)
    assert failed.returncode == 1
    assert f"bad.csv: {message}" in failed.stderr
    assert "Traceback" not in failed.stderr


def test_an_override_outlives_its_record(tmp_path):
    """One record is deleted by an update, and two just vanish, with a list. Then the old snapshot is pruned."""
    out, overrides = tmp_path / "out", tmp_path / "overrides.csv"
    deletion = {"ident": "fern", "state": "deleted"}

    def month(releases, refs, lines, **how):
        overrides.write_text("\n".join(["action,source,target,ref_index", *lines]))
        files = {"releases": releases, "refs": refs}
        inputs = [f"--{name}={write_lines(tmp_path / f'{name}.jsonl', rows)}" for name, rows in files.items()]
        options = "--accept-shrink", "--processes=1", "--evaluation-sample=0"
        return refcat("build", "--data-dir", out, *inputs, "--overrides", overrides, *options, **how).stderr

    def unapplied():
        return [line["line"] for line in stats(out)["unapplied_overrides"]]

    lines = ["force,s,10.5555/fern", "force,s,moss,8", "force,odd,moss", "join,s,tax", "split,mosspreprint,moss"]
    month([*RELEASES, deletion], REFS, lines)
    assert unapplied() == [2]  # which only the input can excuse
    (first,) = (out / "snapshots").iterdir()

    releases = [each for each in RELEASES if each["ident"] not in ("fern", "tax", "twin", "mosspreprint")]
    lines += ["force,s,pmid:77", "forbid,s,twin", "force,torn,moss", "force,moss,s"]  # new, so only a snapshot knows
    log = month(releases, REFS[:7], lines)
    assert unapplied() == list(range(2, 10))
    assert "overrides.csv: line 5 is not applied: tax is no release of the catalog" in log
    assert "s has no reference 8" in (out / "current/report.html").read_text()

    shutil.rmtree(first)
    month(releases, REFS[:6], [*lines, "join,moss,pmid:77"])
    assert unapplied() == [*range(2, 10), 11]
    assert summary(rows_of(tmp_path, "moss")) == [("moss_0", "s", "override", ["override"])]
    assert "line 11: pmid:78 is not in the catalog" in month(
        releases, REFS[:6], [*lines, "force,s,pmid:78"], check=False
    )


WORM = {"contrib_raw_names": ["Okoro"], "container_name": "J Trop Dis", "year": 2001, "volume": "14", "pages": "233"}
TWO_LISTS = {
    "fields and a string": (WORM, "Okoro B. J Trop Dis. 2001 Mar;14(3):233-9", 1),
    "two styles": (
        "Okoro B (2001) Guinea worm. J Trop Dis 14:233-239",
        "Okoro B. Guinea worm. J Trop Dis. 2001;14(3):233-9.",
        1,
    ),
    "book title in either field": (
        {"contrib_raw_names": ["Hobbs"], "container_name": "Leviathan"},
        {"contrib_raw_names": ["T Hobbs"], "title": "Leviathan"},
        1,
    ),
    "DOI in a field and in a string": ({"doi": "10.5555/none"}, "Ueda K. Sediments. 1999. doi:10.5555/NONE.", 1),
    "one place in two journals": (WORM, WORM | {"contrib_raw_names": ["Bell"], "container_name": "Auk"}, 2),
    "one title by two authors": (UNKNOWN, UNKNOWN | {"contrib_raw_names": ["Bell"]}, 2),
    "two papers of one issue": (
        "Okoro B. Worms. J Trop Dis. 2001;14(3):233-9.",
        "Okoro B. Flies. J Trop Dis. 2001;14(3):240-4.",
        2,
    ),
}


def test_two_lists_that_put_a_reference_differently(tmp_path):
    refs = [
        raw_ref(name, ref_source=source, **(said if isinstance(said, dict) else {"unstructured": said}))
        for name, (*versions, _) in TWO_LISTS.items()
        for source, said in zip(("crossref", "grobid"), versions, strict=True)
    ]
    refcat("build", "--data-dir", tmp_path / "out", "--refs", write_lines(tmp_path / "refs.jsonl", refs))
    assert {name: len(rows_of(tmp_path, name.lower())) for name in TWO_LISTS} == {
        name: case[2] for name, case in TWO_LISTS.items()
    }
