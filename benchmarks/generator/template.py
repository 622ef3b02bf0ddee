"""Cuts a corpus into fixed text and tokens, once, so that writing a copy takes no parsing.

A segment is one reference, or all the rest of a record. It is a run of pairs: some fixed JSON text, then a token.
"""

import functools
import itertools
from array import array
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import orjson
import polars as pl
import pyarrow as pa

from ..corpus import releases
from .dialect import CODE_LETTERS, COPY_TOKEN, DOI_PREFIX, ISSN_TOKEN, TOKEN
from .labels import UNKNOWN, Json, Works, form, is_described
from .vocabulary import Vocabulary, WordCounts

_CUT = "\U0010ffff"  # a noncharacter, so no text has it
_TEXTS = frozenset(
    """title subtitle original_title container_name name abbrev raw_name given_name surname authors unstructured volume
    issue pages page locator volume-title series-title journal-title""".split()
)
_IDENTS = frozenset(("ident", "work_id", "container_id", "redirect", "target_release_id"))
_UNMARKABLE_IDS = frozenset(("pmid", "pmcid", "arxiv", "arxiv_id", "isbn13", "isbn"))  # all copies would share them
_SEGMENT = ("record", "pairs", "ref_index", "form", "target")  # ref_index is 0 for a record's own segment


@dataclass(frozen=True)
class Template:
    fixed: pa.Array
    tokens: list[str]
    pairs: np.ndarray  # of positions in `fixed` and in `tokens`
    segments: pl.DataFrame
    records: pl.DataFrame  # `stem`, which is the ident without a copy's code, and `work`
    vocabulary: Vocabulary


def prepare(corpus: Path) -> Template:
    word_counts, works, stems = WordCounts(), Works(), []
    for release in releases(corpus):
        word_counts.add(release)
        works.add(release)
        stems.append(release["ident"][:-CODE_LETTERS])
    fixed: dict[bytes, int] = defaultdict(itertools.count().__next__)
    tokens: dict[bytes, int] = defaultdict(itertools.count().__next__)
    fixed_ids, token_ids, segments = array("i"), array("i"), array("i")
    cut = _CUT.encode()
    for record, release in enumerate(releases(corpus)):
        for text, *labels in _segments(release, works):
            strings = (text + cut).split(cut)
            fixed_ids.extend(map(fixed.__getitem__, strings[::2]))
            token_ids.extend(map(tokens.__getitem__, strings[1::2]))
            segments.extend((record, len(strings) // 2, *labels))
    return Template(
        pa.array(list(fixed), pa.large_binary()),
        [token.decode() for token in tokens],
        np.column_stack((fixed_ids, token_ids)),
        pl.DataFrame(np.array(segments).reshape(-1, len(_SEGMENT)), _SEGMENT, orient="row"),
        pl.DataFrame({"stem": stems, "work": works.of_records}, {"stem": pl.String, "work": pl.Int32}),
        word_counts.vocabulary(),
    )


def _segments(release: Json, works: Works) -> Iterator[tuple[bytes, int, int, int]]:
    references = release.pop("refs", None) or []
    record = orjson.dumps(_marked(release))
    yield record[:-1] + b',"refs":[' if references else record + b"\n", 0, 0, UNKNOWN
    for position, reference in enumerate(references):
        target = works.target(reference)
        if target >= 0 and is_described(reference):
            reference["extra"].pop("doi", None)
        reference["index"] = position
        end = b"," if position + 1 < len(references) else b"]}\n"
        yield orjson.dumps(_marked(reference)) + end, position + 1, form(reference), target


def _marked(value: Any, name: str = "") -> Any:
    """With a cut before and after each token."""
    if isinstance(value, str):
        return _marked_text(value) if name in _TEXTS else _marked_identifier(value, name)
    if isinstance(value, dict):
        return {key: _marked(member, key) for key, member in value.items() if key not in _UNMARKABLE_IDS}
    return [_marked(member, name) for member in value] if isinstance(value, list) else value


@functools.lru_cache(1 << 17)
def _marked_text(text: str) -> str:
    return _CUT.join(TOKEN.split(text))


def _marked_identifier(text: str, name: str) -> str:
    if name == "doi" and (prefix := DOI_PREFIX.match(text)):
        return _CUT + prefix[0] + _CUT + text[prefix.end() :]
    if name == "issnl" and text[:4].isdecimal():
        return _CUT + ISSN_TOKEN + text[:4] + _CUT + text[4:]
    return text[:-CODE_LETTERS] + _CUT + COPY_TOKEN + _CUT if name in _IDENTS else text
