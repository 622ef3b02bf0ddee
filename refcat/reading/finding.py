"""Finds the files that inputs name: in order, each once, and without holding their names in memory."""

import contextlib
import errno
import functools
import hashlib
import itertools
import os
import re
import stat
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path
from typing import NamedTuple

from refcat.errors import RefcatError
from refcat.formats.input_files import shown, sorted_on_disk, why_not_data

_WILDCARD = re.compile(r"[*?[]")
_READ_ELSEWHERE = "it is read under another name"

# How far a path has got in a glob: the numbers of the components that may come next. Past the last, all matches.
Steps = frozenset[int]


class Found(NamedTuple):
    name: str  # below the input's folder
    skipped: str = ""  # the reason, if it is not to be read


@dataclass(frozen=True)
class _Tree:
    """A folder that is walked: an input's own, or one that a link leads to."""

    number: int
    glob: tuple[str, ...]
    steps: Steps
    is_data_dir: bool  # the input's own folder is, so names below it are names in the data directory


class Finder:
    """Walks folders and globs. If several names lead to one file, the first that is not a link is read."""

    def __init__(
        self, not_data: str, data_dir: Path, written_there: Collection[str], is_own: Callable[[Path, str], bool]
    ) -> None:
        """refcat writes under the names `written_there`, and `is_own` tells its paths there from the user's."""
        self.not_data = not_data
        self.data_dir = str(data_dir)
        self.written_there = sorted(written_there)
        self.is_own = functools.partial(is_own, data_dir)
        self.trees: dict[str, list[_Tree]] = {}  # by their real paths
        self.numbers = itertools.count()
        self.single_files: set[bytes] = set()  # named one by one, or reached by a link

    def find(self, pattern: str) -> tuple[str, Iterator[Found]]:
        """The folder where a file, a folder or a glob begins, and what it names there."""
        path = Path(os.path.expanduser(pattern))  # noqa: PTH111 - Path's own raises for an unknown user
        glob = () if path.exists() else tuple(itertools.dropwhile(lambda part: not _WILDCARD.search(part), path.parts))
        start = Path(*path.parts[: len(path.parts) - len(glob)]).absolute()
        if start.is_dir():
            tree = self._add_tree(real := os.path.realpath(start), glob, _with_empty_matches(glob, {0}), None)
            return str(start), _not_empty(pattern, self._walk(tree, str(start), real, "", tree.steps), glob)
        if glob or not start.exists():
            raise RefcatError(f"{shown(pattern)}: no such file")
        _check_regular(str(start), start.stat().st_mode)
        is_new = self._is_new_file(os.path.realpath(start), next(self.numbers), single=True)
        return str(start.parent), iter([Found(start.name, "" if is_new else _READ_ELSEWHERE)])

    def _walk(self, tree: _Tree, folder: str, real: str, prefix: str, steps: Steps) -> Iterator[Found]:
        # refcat's own files are reported once, even if they don't exist yet, so that a second run finds the same.
        if real == self.data_dir and any(_after(tree.glob, steps, name) for name in self.written_there):
            names = ", ".join(self.written_there)
            yield Found(prefix, f"it is the data directory, so what refcat wrote is left out of: {names}")
        for name in _sorted_names(folder):
            if _after(tree.glob, steps, name) and not (tree.is_data_dir and self.is_own(prefix + name)):
                yield from self._visit(tree, f"{folder}/{name}", f"{real.rstrip('/')}/{name}", prefix + name, steps)

    def _visit(self, tree: _Tree, path: str, real: str, name: str, before: Steps) -> Iterator[Found]:
        folder, _, own_name = real.rpartition("/")
        steps, mode, is_link = _after(tree.glob, before, own_name), *_mode(path)
        is_folder = stat.S_ISDIR(mode)
        if not (is_folder or len(tree.glob) in steps):
            return
        real = os.path.realpath(path) if is_link else real
        # A link's target may already be covered by the tree that holds the link.
        number = next(self.numbers) if is_link else tree.number
        if skipped := self._why_skipped(tree, before, folder.rpartition("/")[2], own_name + "/" * is_folder):
            yield Found(name + "/" * is_folder, skipped)
        elif not is_folder and _is_loop(path, mode):
            yield Found(name, "it is a loop of links")
        elif not is_folder:
            _check_regular(path, mode)
            yield Found(name, "" if self._is_new_file(real, number, is_link) else _READ_ELSEWHERE)
        elif real == self.data_dir:
            yield Found(f"{name}/", "it is the data directory")
        elif is_link and f"{folder}/".startswith(f"{real.rstrip('/')}/"):
            yield Found(f"{name}/", "it is a link to a folder that holds it")
        elif any(
            len(other.glob) in reached or (other.glob == tree.glob and reached >= steps)
            for other, reached in self._earlier_trees(real, "/", number)
        ):
            yield Found(f"{name}/", _READ_ELSEWHERE)
        else:
            tree = self._add_tree(real, tree.glob, steps, tree) if is_link else tree
            yield from self._walk(tree, path, real, f"{name}/", steps)

    def _why_skipped(self, tree: _Tree, steps: Steps, folder: str, name: str) -> str:
        if name.rstrip("/") in tree.glob:
            return ""
        return why_not_data(name, self.not_data, folder, any_hidden=len(tree.glob) in steps)

    def _add_tree(self, real: str, glob: tuple[str, ...], steps: Steps, linked_from: _Tree | None) -> _Tree:
        is_data_dir = linked_from.is_data_dir if linked_from else real == self.data_dir
        self.trees.setdefault(real.rstrip("/"), []).append(tree := _Tree(next(self.numbers), glob, steps, is_data_dir))
        return tree

    def _is_new_file(self, real: str, number: int, single: bool) -> bool:
        if any(len(other.glob) in reached for other, reached in self._earlier_trees(real, "", number)):
            return False
        if not (single or self.single_files):
            return True
        is_new = (digest := hashlib.sha256(os.fsencode(real)).digest()[:16]) not in self.single_files
        if single:
            self.single_files.add(digest)
        return is_new

    def _earlier_trees(self, real: str, ending: str, number: int) -> Iterator[tuple[_Tree, Steps]]:
        """The trees that hold this path, and how far it matches their globs. `ending` is `/` for a folder."""
        names = real.split("/") if number else []
        for depth in range(1, len(names) + 1):
            for tree in self.trees.get("/".join(names[:depth]), []):
                if tree.number < number:
                    steps = tree.steps
                    for position, name in enumerate(names[depth:], depth + 1):
                        slash = "/" if position < len(names) else ending
                        skipped = self._why_skipped(tree, steps, names[position - 2], name + slash)
                        is_refcats = self._is_refcats(tree, "/".join(names[:position]))
                        steps = frozenset() if skipped or is_refcats else _after(tree.glob, steps, name)
                    yield tree, steps

    def _is_refcats(self, tree: _Tree, real: str) -> bool:
        name = real.removeprefix(f"{self.data_dir}/")
        return real == self.data_dir or (tree.is_data_dir and name != real and self.is_own(name))


def _after(glob: tuple[str, ...], steps: Steps, name: str) -> Steps:
    """The steps reached after matching `name`. As in a shell, `**` is any folders, and `*` skips a leading dot."""
    if not glob:
        return steps
    reached = {len(glob)} & steps
    for step in steps - reached:
        if fnmatchcase(name, glob[step]) and (glob[step].startswith(".") or not name.startswith(".")):
            reached.add(step if glob[step] == "**" else step + 1)
    return _with_empty_matches(glob, reached)


def _with_empty_matches(glob: tuple[str, ...], steps: set[int]) -> Steps:
    for step, component in enumerate(glob):
        if component == "**" and step in steps:
            steps.add(step + 1)
    return frozenset(steps)


def _not_empty(pattern: str, found: Iterator[Found], glob: tuple[str, ...]) -> Iterator[Found]:
    has_data, example = False, ""
    for each in found:
        has_data = has_data or each.skipped in ("", _READ_ELSEWHERE)
        example = example or f" ({shown(each.name) or '.'} is skipped: {each.skipped})"
        yield each
    if not has_data:
        raise RefcatError(f"{shown(pattern)}: {'no such file' if glob else 'the folder holds no data file'}{example}")


def _sorted_names(folder: str) -> Iterator[str]:
    try:
        entries = os.scandir(os.fsencode(folder))
    except OSError as error:
        raise RefcatError(f"{shown(folder)}: {error.strerror}, so the data in it would be left out") from None
    with entries:
        yield from map(os.fsdecode, sorted_on_disk(entry.name for entry in entries))


def _mode(path: str) -> tuple[int, bool]:
    """The mode of what the path leads to, or its own if it leads nowhere; and whether it is a link."""
    mode = os.lstat(path).st_mode
    if stat.S_ISLNK(mode):
        with contextlib.suppress(OSError):
            return Path(path).stat().st_mode, True
    return mode, stat.S_ISLNK(mode)


def _is_loop(path: str, mode: int) -> bool:
    """A dangling link is an error, and not a loop: its target may be data on a disk that is not mounted."""
    if stat.S_ISLNK(mode):
        try:
            Path(path).stat()
        except OSError as error:
            if error.errno == errno.ELOOP:
                return True
            raise RefcatError(f"{shown(path)}: no such file, or none to reach by this link: {error.strerror}") from None
    return False


def _check_regular(path: str, mode: int) -> None:
    if not stat.S_ISREG(mode):
        raise RefcatError(f"{shown(path)} is not a regular file: a pipe can't be read twice, so save it first")
