"""Writes the copies of a template, and their answers. The heavy steps release the GIL, so threads share them."""

import functools
import itertools
import os
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl
import pyarrow as pa
from isal import igzip

from .dialect import Dialect
from .labels import NO_LINK, UNKNOWN
from .template import Template

_OWN_SHARE = 0.25  # of a copy's references cite that copy
_ABSENT_SHARE = 0.02  # cite a copy that is not in the catalog
_CITED_COPIES = 12  # the other references are spread over this many copies
_WITHHELD_SHARE = 0.03  # of the works without references are left out of each copy
_MEMBER_SEGMENTS = 50_000
_GZIP_LEVEL = 2  # zlib would pack an eighth tighter, and more than double the time of a copy


@dataclass(frozen=True)
class Generated:
    folder: Path

    @property
    def releases(self) -> Path:
        return self.folder / "releases.json.gz"

    @property
    def records(self) -> Path:
        return self.folder / "records.parquet"

    @property
    def copies(self) -> int:
        return len(list(self.folder.glob("answers-*.parquet")))

    def answers(self, copy: int) -> Path:
        return self.folder / f"answers-{copy:05}.parquet"


def generate(template: Template, folder: Path, copies: int, seed: int, thinning: float = 1) -> Generated:
    """`thinning` keeps only one in so many of the references, for an input that is mostly catalog."""
    folder.mkdir(parents=True)
    generated = Generated(folder)
    template.records.write_parquet(generated.records)
    copier = _Copier(template, generated, copies, seed, thinning)
    threads = len(os.sched_getaffinity(0))
    with generated.releases.open("wb") as file, ThreadPoolExecutor(threads) as pool:
        for first in range(0, copies, threads):
            for members in pool.map(copier.write, range(first, min(first + threads, copies))):
                file.writelines(members)
    return generated


class _Copier:
    def __init__(self, template: Template, generated: Generated, copies: int, seed: int, thinning: float) -> None:
        self.template, self.generated, self.copies, self.seed = template, generated, copies, seed
        self.spellings = functools.lru_cache(256)(self._spellings)
        self.lengths = template.segments["pairs"].to_numpy()
        self.starts = np.concatenate(([0], np.cumsum(self.lengths)))
        self.is_reference = template.segments["ref_index"].to_numpy() > 0
        self.works = template.records["work"].to_numpy()[template.segments["record"].to_numpy()]
        self.has_references = np.zeros(template.records.height, bool)
        self.has_references[self.works[self.is_reference]] = True
        # The last reference of a list closes its line, so it always stays.
        self.droppable = self.is_reference & np.append(self.is_reference[1:], False)
        self.dropped_share = self.is_reference.sum() * (1 - 1 / thinning) / max(self.droppable.sum(), 1)

    def write(self, copy: int) -> list[bytes]:
        """Write a copy's answers, and return its gzip members."""
        cited, choices = self._cited_copies(copy)
        self._answers(copy, cited, choices).write_parquet(self.generated.answers(copy))
        return [igzip.compress(text, _GZIP_LEVEL, mtime=0) for text in self._texts(copy, cited, choices)]

    def _cited_copies(self, copy: int) -> tuple[list[int], np.ndarray]:
        """The copies that this one cites, and which of them each segment is spelled for."""
        chance = np.random.default_rng([self.seed, copy, 0])
        others = [int(other) for other in chance.permutation(self.copies) if other != copy][:_CITED_COPIES] or [copy]
        shares = [_OWN_SHARE, _ABSENT_SHARE, *[(1 - _OWN_SHARE - _ABSENT_SHARE) / len(others)] * len(others)]
        choices = chance.choice(len(shares), len(self.lengths), p=shares) * self.is_reference
        return [copy, self.copies, *others], choices

    def _withheld(self, copy: int) -> np.ndarray:
        drawn = np.random.default_rng([self.seed, copy, 1]).random(len(self.has_references))
        return (drawn < _WITHHELD_SHARE) & ~self.has_references

    def _thinned_out(self, copy: int) -> np.ndarray:
        return self.droppable & (
            np.random.default_rng([self.seed, copy, 2]).random(len(self.droppable)) < self.dropped_share
        )

    def _spellings(self, copy: int) -> pa.Array:
        dialect = Dialect(self.template.vocabulary, self.seed, copy)
        return pa.array(map(dialect.spell, self.template.tokens), pa.large_binary())

    def _answers(self, copy: int, cited: list[int], choices: np.ndarray) -> pl.DataFrame:
        targets, cited_copies = self.template.segments["target"].to_numpy(), np.array(cited, np.int32)[choices]
        withheld = np.array([self._withheld(other) for other in cited])[choices, targets.clip(0)] & (targets >= 0)
        self_loop = (cited_copies == copy) & (targets == self.works)
        targets = np.select([withheld | (cited_copies == self.copies), self_loop], [NO_LINK, UNKNOWN], targets)
        answers = self.template.segments.drop("pairs").with_columns(target=targets, cited_copy=cited_copies)
        return answers.filter(self.is_reference & ~self._thinned_out(copy))

    def _texts(self, copy: int, cited: list[int], choices: np.ndarray) -> Iterator[pa.Buffer]:
        strings = pa.concat_arrays([self.template.fixed, *map(self.spellings, cited)])
        offsets = (len(self.template.fixed) + choices * len(self.template.tokens)).astype(np.int32)
        left_out = self._withheld(copy)[self.works] | self._thinned_out(copy)
        bounds = [*range(0, len(self.lengths), _MEMBER_SEGMENTS), len(self.lengths)]
        for start, stop in itertools.pairwise(bounds):
            lengths = self.lengths[start:stop]
            pairs = self.template.pairs[self.starts[start] : self.starts[stop]].copy()
            pairs[:, 1] += offsets[start:stop].repeat(lengths)
            taken = strings.take(pairs.compress(~left_out[start:stop].repeat(lengths), axis=0).ravel())
            # The values of an Arrow array lie end to end, so its data is the text.
            yield taken.buffers()[2][: taken.total_values_length]
