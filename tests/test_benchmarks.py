"""The benchmarks' generator, scorer, baseline and meter. Nothing here asserts how fast anything is."""

import gzip
import sys

import orjson
import polars as pl
import pytest

from benchmarks import BenchmarkError, baseline
from benchmarks.corpus import releases
from benchmarks.generator import skewed
from benchmarks.generator.copies import generate
from benchmarks.generator.dialect import Dialect, copy_code
from benchmarks.generator.labels import NO_LINK, UNKNOWN
from benchmarks.generator.months import write_months
from benchmarks.generator.score import score
from benchmarks.generator.template import prepare
from benchmarks.generator.vocabulary import Vocabulary
from benchmarks.meter import measure

COPIES = 3
TITLE = "Tidal mixing of sediment in shallow estuaries"


@pytest.fixture(scope="module")
def template(tmp_path_factory):
    """Of 400 records with one title, each cited once, in four forms."""
    corpus = tmp_path_factory.mktemp("corpus") / "releases.json.gz"
    skewed.write(skewed.cases(400)["400 records with one specific title"], corpus)
    return prepare(corpus)


@pytest.fixture(scope="module")
def generated(template, tmp_path_factory):
    return generate(template, tmp_path_factory.mktemp("generated") / "out", COPIES, seed=1)


@pytest.fixture(scope="module")
def catalog(generated):
    return {release["ident"]: release for release in releases(generated.releases)}


@pytest.fixture(scope="module")
def answers(generated):
    """With the idents of the citing release and, if it is known, the cited one."""
    stems = pl.read_parquet(generated.records)["stem"].to_list()
    return [
        row
        | {
            "source": stems[row["record"]] + copy_code(copy),
            "cited": stems[row["target"]] + copy_code(row["cited_copy"]) if row["target"] >= 0 else None,
            "copy": copy,
        }
        for copy in range(COPIES)
        for row in pl.read_parquet(generated.answers(copy)).to_dicts()
    ]


def test_the_seed_decides_the_output(template, generated, tmp_path):
    again, other = (generate(template, tmp_path / str(seed), COPIES, seed) for seed in (1, 2))
    assert again.releases.read_bytes() == generated.releases.read_bytes() != other.releases.read_bytes()


def test_copies_are_distinct_works_that_share_years_volumes_and_words(catalog, generated):
    works = [release for release in catalog.values() if "title" in release]
    assert len(catalog) == len(list(releases(generated.releases)))
    assert 0.9 * 400 * COPIES < len(works) < 400 * COPIES
    assert len({work["ext_ids"]["doi"] for work in works}) == len(works)
    assert len({(work["container"]["name"], work["volume"], work["pages"]) for work in works}) == len(works)
    first, second = ([work for work in works if work["ident"].endswith(copy_code(copy))] for copy in (0, 1))
    for name in ("release_year", "volume"):
        assert {work[name] for work in first} & {work[name] for work in second}
    assert set(first[0]["title"].split()) & set(second[0]["title"].split()) - {"of", "in"}


def test_every_copy_cites_every_other(answers):
    assert len(answers) == 420 * COPIES
    pairs = {(row["copy"], row["cited_copy"]) for row in answers if row["cited"]}
    assert len(pairs) == COPIES**2


def test_a_reference_fits_its_answer_or_else_no_record(catalog, answers):
    def place(work):
        return work["container"]["name"], work["volume"], work["pages"].partition("-")[0]

    works = [release for release in catalog.values() if "title" in release]
    by_doi = {work["ext_ids"]["doi"]: work["ident"] for work in works}
    by_place = {place(work): work["ident"] for work in works}
    known = [
        row for row in answers if row["target"] != UNKNOWN and row["ref_index"] % 4 != 2 and row["ref_index"] <= 20
    ]
    assert {row["target"] == NO_LINK for row in known} == {True, False}
    for row in known:
        reference = catalog[row["source"]]["refs"][row["ref_index"] - 1]
        extra = reference["extra"]
        cited_place = reference.get("container_name"), extra.get("volume"), reference.get("locator")
        assert (by_doi.get(extra.get("doi")) or by_place.get(cited_place)) == row["cited"]


def test_thinning_keeps_the_catalog_and_the_answers_of_the_references_that_stay(template, catalog, tmp_path):
    thin = generate(template, tmp_path / "thin", COPIES, seed=1, thinning=5)
    kept = {release["ident"]: release.get("refs", []) for release in releases(thin.releases)}
    assert kept.keys() == catalog.keys()
    assert all(reference in catalog[ident]["refs"] for ident, references in kept.items() for reference in references)
    count = sum(map(len, kept.values()))
    assert count == pl.read_parquet(thin.folder / "answers-*.parquet").height == pytest.approx(420 * COPIES / 5, 0.2)


def test_a_month_brings_a_few_new_works_and_a_quarter_of_the_old_ones_again(generated, catalog, tmp_path):
    def read(folder, key):
        return {work[key]: work for file in (tmp_path / folder).glob("*.gz") for work in releases(file)}

    write_months(generated.releases, tmp_path, 2)
    first, second, third = (read(f"{month}/crossref", "DOI") for month in range(3))
    assert len({*first, *second, *third}) == len(catalog)
    assert len(second.keys() - first) == pytest.approx(len(catalog) / 100, 0.6)
    counts = {"indexed": 0, "is-referenced-by-count": 0}
    resent = [doi for doi in second.keys() & first if second[doi] | counts == first[doi] | counts != second[doi]]
    assert len(resent) == pytest.approx(len(first) / 4, 0.2)
    old, new = (read(f"{month}/openalex", "id") for month in (0, 2))
    assert len(old) == len(first) < len(new) and any(work["referenced_works"] for work in old.values())


def test_a_dialect_keeps_abbreviations_accents_and_page_ranges():
    spell = Dialect(Vocabulary(frozenset({"of"}), [], [], frozenset()), seed=1, copy=0).spell
    assert spell("Financial") != "Financial" and spell("Financial").startswith(spell("Financ"))
    assert spell("Koç") == spell("Koc") and "ü" in spell("Müller")
    assert [spell(token) for token in ("of", "1", "1999")] == ["of", "1", "1999"]
    assert spell("202–209") == f"{spell('202')}–{int(spell('202')) + 7}"


def test_the_scorer_counts_each_kind_of_mistake(generated, answers, tmp_path):
    right = [row for row in answers if row["cited"]]
    _missed, misled, *kept = right
    absent = next(row for row in answers if row["target"] == NO_LINK)
    unknown = next(row for row in answers if row["target"] == UNKNOWN and row["cited_copy"] != 0)
    elsewhere = next(row["cited"] for row in reversed(kept) if row["cited_copy"] == 0)
    links = [(row, row["cited"]) for row in kept] + [(row, elsewhere) for row in (misled, absent, unknown)]
    rows = [(row["source"], row["ref_index"], cited) for row, cited in links]
    (tmp_path / "edges").mkdir()
    pl.DataFrame(rows, skewed.ROW, orient="row").write_parquet(tmp_path / "edges" / "part.parquet")
    found = score(generated, tmp_path)["all"]
    assert (found.with_target, found.right, found.wrong, found.other_links_to_wrong_copy) == (
        len(right),
        len(kept),
        2,
        1,
    )
    assert (found.precision, found.recall) == (len(kept) / (len(kept) + 2), len(kept) / len(right))


def test_the_baseline_links_by_doi_and_by_checked_title(tmp_path):
    def cite(author, year):
        return {"title": TITLE.upper() + ".", "year": year, "extra": {"authors": [author]}}

    cited = {
        "title": TITLE,
        "release_year": 2001,
        "ext_ids": {"doi": "10.5555/a"},
        "contribs": [{"raw_name": "P. Orlén"}],
    }
    lists = {
        "cited": [{"extra": {"doi": "10.5555/a"}}],
        "both": [cite("Orlen", 2001), {"extra": {"doi": "10.5555/A"}}],
        "title": [cite("Orlen P", 2002)],
        "neither": [cite("Vask", 2001), cite("Orlen", 1990), {"extra": {"doi": "10.5555/b"}}],
    }
    lines = [{"ident": ident, "refs": refs} | (cited if ident == "cited" else {}) for ident, refs in lists.items()]
    (tmp_path / "releases.gz").write_bytes(gzip.compress(b"\n".join(map(orjson.dumps, lines))))
    baseline.run(tmp_path / "releases.gz", tmp_path)
    assert (tmp_path / "links.tsv").read_text() == "both\tcited\tdoi\ntitle\tcited\ttitle\n"


@pytest.mark.skipif(sys.platform != "linux", reason="the meter needs Linux")
def test_the_meter_counts_an_orphan_and_reports_a_failure(tmp_path):
    orphan = "import time\nkept = b'x' * 100_000_000\nwhile time.process_time() < 0.3: pass\nopen('done', 'w')"
    usage = measure(["sh", "-c", '"$0" -c "$1" &', sys.executable, orphan], tmp_path)
    assert usage.cpu_seconds > 0.25 and usage.process_bytes > 100_000_000 and usage.files == 1
    with pytest.raises(BenchmarkError, match="exited with 3:\nwhy"):
        measure(["sh", "-c", "echo why; exit 3"], tmp_path)
