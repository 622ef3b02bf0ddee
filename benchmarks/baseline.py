"""A citation graph in the style of the original refcat: map to TSV, GNU sort, merge join.

It joins by DOI and by normalised title only, and checks a title match for an author in common and a near year.
"""

import gzip
import itertools
import os
import re
import subprocess
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import orjson
from unidecode import unidecode

Row = list[str]  # key, ident, year, and the words of the authors' names
Rows = Iterator[Row]

_WORDS = re.compile(r"[a-z0-9]+")
_SHORTEST_TITLE = 10
_CROWD_LIMIT = 20
_TABLES = ("doi-records", "doi-references", "title-records", "title-references")


def run(releases: Path, folder: Path) -> None:
    """Writes `links.tsv`: citing ident, cited ident, and `doi` or `title`."""
    _map(releases, folder)
    for table in _TABLES:
        _sort(folder / f"{table}.tsv", "-k1,1")
    with (folder / "links.tsv").open("w", encoding="utf-8") as links:
        links.writelines(_links(folder, "doi", lambda reference, record: True))
        links.writelines(_links(folder, "title", _agree))
    _sort(folder / "links.tsv", "-k1,2", "--stable", "--unique")


def _map(releases: Path, folder: Path) -> None:
    files = {table: (folder / f"{table}.tsv").open("w", encoding="utf-8") for table in _TABLES}
    with gzip.open(releases) as lines:
        for line in lines:
            for table, row in _rows(orjson.loads(line)):
                if row[0]:
                    files[table].write("\t".join(row) + "\n")
    for file in files.values():
        file.close()


def _rows(release: dict[str, Any]) -> Iterator[tuple[str, Row]]:
    ident, names = release["ident"], [person.get("raw_name") or "" for person in release.get("contribs") or ()]
    yield "doi-records", [_doi((release.get("ext_ids") or {}).get("doi") or ""), ident]
    yield "title-records", _title_row(release.get("title") or "", ident, release.get("release_year"), names)
    for reference in release.get("refs") or ():
        extra = reference.get("extra") or {}
        if doi := extra.get("doi"):
            yield "doi-references", [_doi(doi), ident]
        elif title := reference.get("title"):
            yield "title-references", _title_row(title, ident, reference.get("year"), extra.get("authors") or [])


def _doi(text: str) -> str:
    return "".join(text.lower().split())


def _title_row(title: str, ident: str, year: int | None, names: list[str]) -> Row:
    key = "".join(_words(title))
    name_words = [word for word in _words(" ".join(names)) if len(word) > 1]
    return [key if len(key) >= _SHORTEST_TITLE else "", ident, str(year or ""), " ".join(name_words)]


def _words(text: str) -> list[str]:
    return _WORDS.findall(unidecode(text).lower())


def _sort(path: Path, *options: str) -> None:
    command: list[str | Path] = ["sort", "-t", "\t", "-S", "1G", "-T", path.parent, *options, "-o", path, path]
    subprocess.run(command, env=os.environ | {"LC_ALL": "C"}, check=True)


def _links(folder: Path, key: str, agree: Callable[[Row, Row], bool]) -> Iterator[str]:
    for references, records in _merge(
        _groups(folder / f"{key}-references.tsv"), _groups(folder / f"{key}-records.tsv")
    ):
        candidates = list(itertools.islice(records, _CROWD_LIMIT + 1))
        for reference in references if len(candidates) <= _CROWD_LIMIT else ():
            cited = next((record[1] for record in candidates if agree(reference, record)), None)
            if cited and cited != reference[1]:
                yield f"{reference[1]}\t{cited}\t{key}\n"


def _groups(path: Path) -> Iterator[tuple[str, Rows]]:
    with path.open(encoding="utf-8") as lines:
        yield from itertools.groupby((line[:-1].split("\t") for line in lines), lambda row: row[0])


def _merge(left: Iterator[tuple[str, Rows]], right: Iterator[tuple[str, Rows]]) -> Iterator[tuple[Rows, Rows]]:
    other = next(right, None)
    for key, rows in left:
        while other and other[0] < key:
            other = next(right, None)
        if other and other[0] == key:
            yield rows, other[1]


def _agree(reference: Row, record: Row) -> bool:
    near_year = not (reference[2] and record[2]) or abs(int(reference[2]) - int(record[2])) <= 2
    return near_year and not set(reference[3].split()).isdisjoint(record[3].split())


if __name__ == "__main__":
    run(Path(sys.argv[1]), Path(sys.argv[2]))
