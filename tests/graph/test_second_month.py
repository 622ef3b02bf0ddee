"""A catalog that changes at random from month to month: what is reused must give the rows of a build from nothing.

Set SEEDS to try more histories than one.
"""

import os
import random
import re
from collections import Counter

import polars as pl
import pytest

from refcat.engine import cache
from refcat.matching.scoring import PAIRS
from tests.support import biblioref, raw_ref, refcat, release, stats, write_lines

WORDS = "tidal mixing sediment estuary basalt moss growth household debt reform glacier retreat signal noise".split()
SURNAMES = [
    stem + end for stem in "Orl Vask Imr Tarn Zorn Okor Hobb Lind March Pell".split() for end in ("en", "ini", "ov")
]
JOURNALS = ["Coastal Notes", "Journal of Plant Physics", "Household Review"]
PAPERS, CATALOGUED, MONTHS = 160, 120, 3


def invent(chance, number):
    """Half the titles share their start with others, so that keys are crowded and candidates compete."""
    start = chance.choice([WORDS[:3], WORDS[3:6], chance.sample(WORDS, 3), chance.sample(WORDS, 3)])
    return {
        "ident": f"paper{number}",
        "title": " ".join(start + chance.sample(WORDS, chance.randint(1, 3))).capitalize(),
        "author": chance.choice(SURNAMES),
        "year": chance.randint(2001, 2009),
        "journal": chance.choice(JOURNALS),
        "volume": str(chance.randint(1, 9)),
        "page": str(chance.randint(10, 400)),
        "doi": f"10.5555/p{number}",
    }


def as_release(paper):
    described = paper["ident"], paper["title"], [f"Ann {paper['author']}"], paper["year"]
    return release(*described, journal=paper["journal"], doi=paper["doi"], volume=paper["volume"], pages=paper["page"])


def cite(chance, paper, citing, index):
    text = "{author} A. ({year}). {title}. {journal}, {volume}, {page}.".format_map(paper)
    named = {"contrib_raw_names": [paper["author"]], "year": paper["year"]}
    place = {"container_name": paper["journal"], "volume": paper["volume"], "pages": paper["page"]}
    forms = [
        {"doi": paper["doi"]},
        {"doi": paper["doi"], "unstructured": text},
        {"unstructured": text},
        {**named, "title": paper["title"]},
        {**named, **place},
    ]
    return raw_ref(citing["ident"], index=index, **chance.choice(forms))


def with_list(chance, paper, papers):
    """A record that brings a list of its own, and so replaces the list of an earlier copy."""
    texts = ("{author} A. ({year}). {title}.".format_map(cited) for cited in chance.sample(papers, 6))
    return as_release(paper) | {"refs": [{"extra": {"unstructured": text}} for text in texts]}


def changes(chance, present, absent):
    """A month's update file. `present` and `absent` follow it."""
    corrected, deleted, redirected, survivors, copied = (chance.sample(list(present), 4) for _ in range(5))
    lines = []
    for ident in corrected:
        field = chance.choice(["title", "author", "year", "page", "doi"])
        present[ident] = present[ident] | {field: invent(chance, chance.randrange(PAPERS, 9999))[field]}
        lines.append(as_release(present[ident]))
    lines += [as_release(present[ident] | {"ident": f"twin{ident}", "doi": f"10.7777/{ident}"}) for ident in copied]
    lines += [{"ident": ident, "state": "deleted"} for ident in deleted]
    lines += [
        {"ident": ident, "state": "redirect", "redirect": survivor}
        for ident, survivor in zip(redirected, survivors, strict=True)
        if survivor not in redirected
    ]
    for ident in (*deleted, *redirected):
        present.pop(ident, None)
    for paper in (absent.pop() for _ in range(6)):
        present[paper["ident"]] = paper
        lines.append(as_release(paper))
    return lines


def candidates(data_dir):
    """A reference has many keys, so its row seldom shows that a change at one of them was missed. These do."""
    [marker] = cache.markers(data_dir / "work/FindCandidates")
    return {part.chunk: sorted(part.read().rows()) for part in cache.load(marker, data_dir / "work")[PAIRS]}


def tables(data_dir):
    """All of a snapshot that merging has a part in."""
    folders = {name: data_dir / "current" / name for name in ("edges", "lists", "missing-dois", "cited-by")}
    rows = {
        name: Counter(map(str, pl.read_parquet(folder).drop("part", strict=False).rows()))
        for name, folder in folders.items()
    }
    return rows, {name: value for name, value in stats(data_dir).items() if name not in ("changes", "stages")}


def searched(log):
    return int(re.search(r"KeyReferences: .*?([\d,]+) distinct references searched", log)[1].replace(",", ""))


@pytest.mark.parametrize("seed", range(int(os.environ.get("SEEDS", "1"))))
def test_each_month_gives_the_rows_of_a_build_from_nothing(tmp_path, seed):
    chance = random.Random(seed)
    papers = [invent(chance, number) for number in range(PAPERS)]
    present, absent = {paper["ident"]: paper for paper in papers[:CATALOGUED]}, papers[CATALOGUED:]
    lists = [(citing, chance.sample(papers, 12)) for citing in chance.sample(papers, 60)]
    refs = [cite(chance, paper, citing, n) for citing, cited in lists for n, paper in enumerate(cited, 1)]
    write_lines(tmp_path / "releases/0.jsonl", (with_list(chance, paper, papers) for paper in present.values()))
    inputs = ["--releases", tmp_path / "releases", "--refs", write_lines(tmp_path / "refs.jsonl", refs)]

    def build(name):
        settings = [
            "--crowd-limit=4",
            "--max-shrink=1",
            "--evaluation-sample=0",
            "--processes=1",
            "--partition-rows=280",
        ]
        log = refcat("build", "--data-dir", tmp_path / name, *inputs, *settings).stderr
        return log, biblioref(tmp_path / name), tables(tmp_path / name), candidates(tmp_path / name)

    first_log, before, *_ = build("monthly")
    for month in range(1, MONTHS):
        write_lines(tmp_path / f"releases/{month}.jsonl", changes(chance, present, absent))
        log, rows, *rest = build("monthly")
        assert (rows, *rest) == build(f"fresh{month}")[1:]
        assert sum(row not in before for row in rows) > 20
        assert 0 < searched(log) < 0.9 * searched(first_log)
        for stage in ("CheckIdentifiers", "VerifyCandidates"):
            judged, reused = re.search(rf"{stage}: .*?(\d+) distinct references \w+, (\d+) reused", log).groups()
            assert int(judged) > 0 and int(reused) > 0
        before = rows


def test_a_record_that_is_sent_again_is_only_parsed_and_a_superseded_list_is_not_matched(tmp_path):
    def work(number, indexed, wording="first"):
        listed = [{"unstructured": f"Vask T. The {wording} note on tides, {number}-{n}. 1999."} for n in range(5)]
        return {"DOI": f"10.5555/{number}", "indexed": {"timestamp": indexed}, "reference": listed}

    def build():
        options = "--crossref", tmp_path / "crossref", "--processes=1", "--evaluation-sample=0"
        return refcat("build", "--data-dir", tmp_path / "out", *options).stderr

    write_lines(tmp_path / "crossref/b.jsonl", [work(number, 1) for number in range(4)])
    write_lines(tmp_path / "crossref/c.jsonl", [work(0, 2, "second"), work(1, 2), work(2, 2, "second"), work(2, 3)])
    assert searched(build()) == 20
    rows = biblioref(tmp_path / "out")
    assert [row["_id"] for row in rows if "second" in row["target_unstructured"]] == [
        f"doi:10.5555/0_{n}" for n in range(1, 6)
    ]

    # Whichever copy is read first, and even from a file that is there twice.
    for name in "ad":
        write_lines(tmp_path / f"crossref/{name}.jsonl", [work(0, 9, "second"), work(2, 9), work(3, 9)])
    log, counts = build(), stats(tmp_path / "out")
    assert "7 records were sent again unchanged, with 35 references" in log and searched(log) == 0
    assert (counts["catalog"]["records"], counts["catalog"]["replaced"], counts["references"]["replaced"]) == (
        14,
        10,
        50,
    )
    assert biblioref(tmp_path / "out") == rows
    for stage in ("NormalizeRecords", "CleanReferences"):
        [marker] = cache.markers(tmp_path / "out/work" / stage)
        assert cache.load(marker, marker.parents[1]).notes["usage"]["units_reused"] >= 1
