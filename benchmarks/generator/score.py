"""Scores a snapshot against the answers of a generated input, one copy at a time."""

import tempfile
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl

from .copies import Generated
from .dialect import CODE_LETTERS, copy_code
from .labels import FORMS, NO_LINK, UNKNOWN

col = pl.col

_LINK = ("record", "ref_index", "linked_copy", "linked_work")


@dataclass(frozen=True)
class Score:
    with_target: int = 0
    without_target: int = 0
    right: int = 0
    wrong: int = 0
    other_links: int = 0  # of the references of which only the cited copy is known
    other_links_to_wrong_copy: int = 0  # those of them that lead to another copy

    @property
    def precision(self) -> float | None:
        return self.right / (self.right + self.wrong) if self.right + self.wrong else None

    @property
    def recall(self) -> float | None:
        return self.right / self.with_target if self.with_target else None


def score(generated: Generated, snapshot: Path) -> dict[str, Score]:
    """By the form of the reference, and in all."""
    totals: dict[str, Counter[str]] = {name: Counter() for name in (*FORMS, "all but DOI", "all")}
    with tempfile.TemporaryDirectory(dir=generated.folder) as spill:
        _spill_links(generated, snapshot, Path(spill))
        for copy in range(generated.copies):
            path = Path(spill, str(copy))
            numbers = np.fromfile(path, np.int32) if path.exists() else np.empty(0, np.int32)
            links = pl.DataFrame(numbers.reshape(-1, len(_LINK)), _LINK, orient="row")
            for counts in _count(pl.read_parquet(generated.answers(copy)), links).to_dicts():
                form = FORMS[counts.pop("form")]
                for name in (form, "all", *["all but DOI"] * (form != "DOI")):
                    totals[name].update(counts)
    return {name: Score(**counts) for name, counts in totals.items()}


def works_across_copies(snapshot: Path) -> int:
    """The works that were made of releases of several copies, which are different publications."""
    releases = pl.scan_parquet(snapshot / "works")
    strays = releases.filter(col("ident").str.tail(CODE_LETTERS) != col("work").str.tail(CODE_LETTERS))
    return strays.select(col("work").n_unique()).collect().item()


def _spill_links(generated: Generated, snapshot: Path, spill: Path) -> None:
    """One pass over the edges, which leaves each citing copy's in a file of its own."""
    records = pl.read_parquet(generated.records).with_row_index("record")
    copies = {copy_code(copy): copy for copy in range(generated.copies)}
    source, target = col("source_release_ident"), col("target_release_ident")
    for path in (snapshot / "edges").glob("*.parquet"):
        edges = pl.scan_parquet(path).filter(target.is_not_null())
        links = edges.select(
            "ref_index",
            copy=source.str.tail(CODE_LETTERS).replace_strict(copies),
            record=source.str.head(-CODE_LETTERS).replace_strict(records["stem"], records["record"]),
            linked_copy=target.str.tail(CODE_LETTERS).replace_strict(copies),
            linked_work=target.str.head(-CODE_LETTERS).replace_strict(records["stem"], records["work"]),
        ).collect()
        for (copy,), rows in links.cast(pl.Int32).group_by("copy"):
            with (spill / str(copy)).open("ab") as file:
                file.write(rows.select(_LINK).to_numpy().tobytes())


def _count(answers: pl.DataFrame, links: pl.DataFrame) -> pl.DataFrame:
    # A work that a list cites twice has one edge, which stands for both references.
    cited = links.select("record", cited_copy="linked_copy", target="linked_work", has_edge=True).unique()
    rows = answers.join(links, ["record", "ref_index"], "left").join(cited, ["record", "cited_copy", "target"], "left")
    known, linked = col("target") != UNKNOWN, col("linked_work").is_not_null()
    wrong_copy = col("linked_copy") != col("cited_copy")
    wrong = known & linked & (wrong_copy | (col("linked_work") != col("target")))
    return rows.group_by("form").agg(
        with_target=(col("target") >= 0).sum(),
        without_target=(col("target") == NO_LINK).sum(),
        right=(col("has_edge") & ~wrong).sum(),
        wrong=wrong.sum(),
        other_links=(~known & linked).sum(),
        other_links_to_wrong_copy=(~known & wrong_copy).sum(),
    )
