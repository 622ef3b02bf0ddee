"""Packs a task's settings into one parameter, so that the scheduler's "Command to re-run" can recreate the task.

The page puts each parameter in double quotes, which can carry neither a list nor a flag, and in which a shell expands
`$`. A query string carries them all as they are.
"""

import contextlib
import dataclasses
import os
from pathlib import Path
from typing import Any
from urllib.parse import parse_qs, quote, urlencode

from refcat.errors import RefcatError
from refcat.fetch.client import public
from refcat.fetch.redact import redact
from refcat.settings import Settings, option

_DEFAULTS = vars(Settings())


def pack(settings: Settings) -> str:
    """luigid shows this to anyone, so a setting with a password or a token is only named."""
    pairs = [("in", str(Path.cwd()))]
    for name, value in vars(settings).items():
        if value != _DEFAULTS[name]:
            texts = value if isinstance(value, tuple) else [str(value)]
            is_secret = any(text != public(redact(text)) for text in texts)
            pairs += [("withheld", name)] if is_secret else [(name, text) for text in texts]
    return urlencode(pairs, safe="/:*,=@", errors="surrogateescape")


def unpack(packed: str) -> tuple[dict[str, Any], list[str]]:
    """The settings, and the names of the withheld ones. Changes to the run's working directory, for relative paths."""
    given = parse_qs(packed, keep_blank_values=True, errors="surrogateescape")
    with contextlib.suppress(KeyError, OSError):
        os.chdir(given["in"][0])
    withheld = [name for name in given.get("withheld", []) if name in _DEFAULTS]
    try:
        values = {name: _parse(name, given[name]) for name in given.keys() & _DEFAULTS.keys()}
    except ValueError:
        raise RefcatError("--with-settings is not as the scheduler's page gave it: copy the command again") from None
    return {name: value for name, value in (_DEFAULTS | values).items() if name not in withheld}, withheld


def check_supplied(settings: Settings, withheld: list[str]) -> None:
    if missing := [name for name in withheld if dataclasses.asdict(settings)[name] == _DEFAULTS[name]]:
        raise RefcatError(
            f"the scheduler was not told {' or '.join(map(option, missing))}, which may hold a password or a token: "
            "add it to this command, or set LUIGI_CONFIG_PATH to the luigi.cfg that has it"
        )


def shown(path: str) -> str:
    """Percent-encode the characters of a path that a shell would interpret between double quotes."""
    return "".join(quote(c, errors="surrogateescape") if c in "$`!\\" or not c.isprintable() else c for c in path)


def _parse(name: str, texts: list[str]) -> Any:
    kind = type(_DEFAULTS[name])
    return tuple(texts) if kind is tuple else texts[0] == "True" if kind is bool else kind(texts[0])
