import json

from tests.support import refcat


def table(printed):
    return {line.split()[0]: line.split()[1:] for line in printed.splitlines() if line[:1].islower()}


def test_a_truth_file_is_judged_by_work(out, tmp_path):
    truth = tmp_path / "truth.tsv"
    truth.write_text(
        "source\tgroup\ttargets\nt\tclean\tmoss letter\nw\tclean\t10.5555/peat\nu\thard\t\nv\thard\tmoss\n"
    )
    said = refcat("evaluate", "--data-dir", out, "--truth", truth).stdout
    assert table(said)["clean"] == ["2", "2", "0", "100.00", "100.00", "100.00"]
    assert table(said)["all"] == ["4", "3", "2", "50.00", "66.67", "57.14"]
    assert table(said)["doi"][:2] == ["3", "1"]
    assert "u (hard): Tarn G. Ferns of the upper valley. 2004.\n    linked by titleauthormatch to fern" in said
    assert "Missed links: 1\n  v (hard): Tarn G. Farne des oberen Tals. 2004.\n    should be moss" in said


def test_a_truth_file_names_a_release_as_an_override_does(out, tmp_path):
    (tmp_path / "truth.tsv").write_text("source,targets\nt,PMC7654\n")
    said = refcat("evaluate", "--data-dir", out, "--truth", tmp_path / "truth.tsv").stdout
    assert table(said)["all"] == ["1", "1", "0", "100.00", "100.00", "100.00"]


def test_a_source_under_two_names_is_refused(out, tmp_path):
    (tmp_path / "truth.tsv").write_text("source,targets\nscopy,peat\n10.5555/archive.s,peat\n")
    failed = refcat("evaluate", "--data-dir", out, "--truth", tmp_path / "truth.tsv", check=False)
    assert failed.returncode == 1
    assert "one source twice, under different names: see ['scopy', '10.5555/archive.s']" in failed.stderr


def test_dois_are_hidden_when_there_is_no_truth_file(out):
    said = refcat("evaluate", "--data-dir", out).stdout
    assert table(said)["all"] == ["4", "2", "1", "50.00", "50.00", "50.00"]
    assert "should be fern" in said


def test_against_lists_the_references_whose_outcome_differs(rebuilt, tmp_path):
    out, earlier, _ = rebuilt
    against = ("evaluate", "--data-dir", out, "--against", earlier.snapshot.name)
    rows = map(json.loads, refcat(*against, "--json").stdout.splitlines())
    assert sorted((row["change"], row["source"], row["ref_index"]) for row in rows) == [
        *(("gained", "s", 6), ("gained", "scopy", 2), ("gained", "x", 1)),
        *(("lost", "u", 1), ("lost", "v", 1)),
    ]
    (tmp_path / "truth.tsv").write_text("source,targets\nu,fern\nt,moss\n")
    said = refcat(*against, "--truth", tmp_path / "truth.tsv").stdout
    assert [line.split()[5] for line in said.splitlines() if line.startswith("all ")] == ["100.00", "50.00"]
    assert "No longer linked: 2\n  u 1 (crossref): Tarn G. Ferns of the upper valley. 2004.\n" in said
    assert "before: linked by titleauthormatch to fern: Gus Tarn. Ferns of the upper valley. 2004\n" in said
    assert "after: unmatched (identifiernotfound)" in said


def test_a_snapshot_does_not_differ_from_itself(out):
    assert refcat("evaluate", "--data-dir", out, "--against", "current").stdout.startswith("0 references have a")
