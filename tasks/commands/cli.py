"""The `refcat` command."""

import argparse
import configparser
import gc
import importlib
import io
import os
import sys
from collections.abc import Sequence

from refcat import __version__
from refcat.engine.worker import prefer_small_indexes
from refcat.errors import RefcatError, SettingError, UsageError
from refcat.fetch.redact import redact

from ..runtime.process import config_error, end_interrupted
from .options import Parser

# The subcommands of each module, in the order of --help.
_SUBCOMMANDS = {
    "demo": ["demo"],
    "match": ["match"],
    "build": ["build", "monthly"],
    "status": ["status"],
    "refs": ["refs-in", "refs-out"],
    "explain": ["explain"],
    "evaluate": ["evaluate"],
    "snapshots": ["snapshots", "check", "delete"],
    "diff": ["diff"],
}


def main(arguments: Sequence[str] | None = None) -> int:
    arguments = sys.argv[1:] if arguments is None else arguments
    options = argparse.Namespace()
    prefer_small_indexes()
    if isinstance(sys.stdout, io.TextIOWrapper):  # An accented name must not fail under cron's ASCII locale.
        sys.stdout.reconfigure(encoding="utf-8" if sys.stdout.encoding == "ascii" else None, errors="replace")
    try:
        options = make_parser(arguments[0] if arguments else "").parse_args(arguments)
        return options.command(options) or 0
    except BrokenPipeError:  # as after `| head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except SettingError as error:
        if typed := getattr(options, "typed", {}).get(error.setting):
            return _fail(f"{typed} {error.complaint}", 2)
        return _fail(f"luigi.cfg: {error.setting} {error.complaint}")
    except (RefcatError, OSError) as error:
        return _fail(str(error), 2 if isinstance(error, UsageError) else 1)
    except (configparser.Error, ValueError) as error:
        if fault := config_error(error):
            return _fail(fault)
        raise
    except KeyboardInterrupt as stop:
        end_interrupted(stop)
        return 130


def make_parser(verb: str = "") -> Parser:
    """Imports only the subcommand's own module, so that a look-up does not wait for Luigi and the DAG to load."""
    parser = Parser(prog="refcat", description="Turn raw references into a citation graph.")
    parser.add_argument("--version", action="version", version=f"refcat {__version__}")
    verbs = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    verbs.type = str  # the verb's own parser checks the rest, and can name the option
    own = [module for module, names in _SUBCOMMANDS.items() if verb in names]
    gc.disable()  # Garbage collection would take a tenth of the time of these imports, and free nothing.
    try:
        for module in own or ([] if verb == "--version" else _SUBCOMMANDS):
            importlib.import_module(f".{module}", __package__).add_parser(verbs)
    finally:
        gc.freeze()
        gc.enable()
    return parser


def _fail(message: str, code: int = 1) -> int:
    print(f"ERROR: {redact(message)}", file=sys.stderr)
    return code
