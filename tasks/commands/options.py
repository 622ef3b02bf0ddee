"""The options that the commands share. Nothing slow is imported until a command needs it."""

import argparse
import dataclasses
import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, NoReturn

from refcat.errors import RefcatError
from refcat.fetch.redact import redact

from ..runtime.process import SECTION

if TYPE_CHECKING:
    from refcat.query.graph import Graph

_LARGEST = 2**31 - 1


class Parser(argparse.ArgumentParser):
    """Checks every option of every command: `type=int` is a count, `type=Path` may begin with `~`, text is UTF-8."""

    def __init__(self, **arguments: Any) -> None:
        super().__init__(**arguments)
        self.register("type", int, _count)
        self.register("type", Path, _path)
        self.register("type", None, _text)

    def error(self, message: str) -> NoReturn:
        self.exit(2, f"ERROR: {redact(message)} (see `{self.prog} --help`)\n")


def _count(text: str) -> int:
    try:
        number = int(text)
    except ValueError:
        raise argparse.ArgumentTypeError(f"must be a whole number, not {text[:40]!r}") from None
    if not 0 <= number <= _LARGEST:
        raise argparse.ArgumentTypeError(f"must be at least 0 and at most {_LARGEST:,}, not {text[:40]}")
    return number


def _text(text: str) -> str:
    if text != text.encode(errors="replace").decode():
        raise argparse.ArgumentTypeError(f"{text!a} is not UTF-8")
    return text


def _path(text: str) -> Path:
    try:
        return Path(_text(text)).expanduser()
    except RuntimeError:
        raise argparse.ArgumentTypeError(f"{text} names the home of a user who does not exist") from None


def add_data_dir(parser: argparse.ArgumentParser, text: str = "a data directory, or the folder of a snapshot") -> None:
    """For a command that takes no other setting."""
    parser.add_argument("--data-dir", type=Path, metavar="DIR", help=text)


def data_dir(options: argparse.Namespace) -> Path:
    """The data directory of a command that only reads one."""
    if not (folder := options.data_dir or configured("data_dir")):
        raise RefcatError("no data directory: name one with --data-dir, or as data_dir in luigi.cfg")
    return Path(os.path.expanduser(folder))  # noqa: PTH111 - Path's own raises for an unknown user


def add_keys(parser: argparse.ArgumentParser) -> None:
    text = "a search key of your own that the data was built with, and that may be imported"
    parser.add_argument("--keys", action="append", default=[], metavar="NAME", help=text)


def open_graph(options: argparse.Namespace) -> "Graph":
    """For a command that matches."""
    from refcat.query.graph import Graph

    graph = Graph(data_dir(options), keys=options.keys)
    if graph.snapshot.settings["keys"] and not graph.keys:  # only then, since Luigi is slow to import
        graph.keys = configured("keys").split()
    return graph


def configured(setting: str) -> str:
    """Its value in luigi.cfg, or nothing."""
    import luigi

    return luigi.configuration.get_config().get(SECTION, setting, "")


def built_directory(options: argparse.Namespace) -> Path:
    folder = data_dir(options)
    if not folder.is_dir():
        raise RefcatError(f"{folder}: no such data directory")
    return folder


class _Setting(argparse.Action):
    """Stores a setting and the option that gave it, so that an error can name the option as it was typed."""

    def __call__(self, parser: Any, options: Any, value: Any, option_string: str | None = None) -> None:
        if self.nargs == 0:
            value = True
        elif self.const is tuple:
            value = (*(getattr(options, self.dest) or ()), value)
        setattr(options, self.dest, value)
        options.typed = getattr(options, "typed", {}) | {self.dest: option_string}


def add_settings(parser: argparse.ArgumentParser, *only: str, exports: str = "") -> None:
    """`exports` lists the choices of --export in its help."""
    for setting in _settings():
        if only and setting.name not in only:
            continue
        kind, text = type(setting.default), setting.metadata["help"].format(exports=exports).replace("%", "%%")
        text += f" (default {setting.default})" if setting.default else ""
        how: dict[str, Any] = {"action": _Setting, "dest": setting.name, "metavar": setting.metadata["value"]}
        how |= {"nargs": 0 if kind is bool else None, "const": kind, "type": kind if kind in (int, float) else None}
        if setting.name == "processes":  # under `luigi`, --workers is Luigi's own number of tasks at a time
            parser.add_argument("--workers", help=text, **how)
            text = "the same as --workers"
        parser.add_argument(f"--{setting.name.replace('_', '-')}", help=text, **how)


def given_settings(options: argparse.Namespace) -> dict[str, Any]:
    """The settings on the command line. Luigi takes the others from luigi.cfg."""
    return {name: getattr(options, name) for name in getattr(options, "typed", {})}


def _settings() -> Sequence[dataclasses.Field]:
    from refcat.settings import Settings  # which loads every source

    return dataclasses.fields(Settings)
