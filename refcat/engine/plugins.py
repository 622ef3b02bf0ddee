"""Loads a key, a source or an export that lives in the user's own package."""

import importlib.metadata
from collections.abc import Iterable
from typing import TypeVar

from refcat.errors import RefcatError

Plugin = TypeVar("Plugin")


def load_plugin(name: str, kind: type[Plugin], built_in: Iterable[str] = ()) -> Plugin:
    """`name` is `module:attribute`, or an entry point in the group of its kind, such as `refcat.sources`.

    Nothing is imported until a setting names it, so installing a plugin changes no build.
    """
    what = kind.__name__.lower()
    group = f"refcat.{what}s"
    if ":" in name:
        entry_point = importlib.metadata.EntryPoint(name, name, group)
    elif name in (installed := importlib.metadata.entry_points(group=group)).names:
        entry_point = installed[name]
    else:
        known = ", ".join([*built_in, *sorted(installed.names)])
        choices = f"choose from {known}, or " if known else ""
        raise RefcatError(f"no {what} is called {name!r}: {choices}name one of your own as module:name")
    try:
        plugin = entry_point.load()
    except Exception as error:  # the user's own module may raise anything
        raise RefcatError(f"the {what} {name} can't be loaded: {type(error).__name__}: {error}") from None
    if not isinstance(plugin, kind):
        raise RefcatError(f"{name} is not a {kind.__module__}.{kind.__name__}")
    return plugin
