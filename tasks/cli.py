"""The `refcat` command."""

import argparse
import configparser
import importlib
import os
import pkgutil
import sys
from collections.abc import Sequence

from refcat import __version__
from refcat.errors import RefcatError

from . import commands


def main(arguments: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="refcat", description="Turn raw references into a citation graph.")
    parser.add_argument("--version", action="version", version=f"refcat {__version__}")
    verbs = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for module in pkgutil.iter_modules(commands.__path__):
        importlib.import_module(f"{commands.__name__}.{module.name}").add_parser(verbs)
    options = parser.parse_args(arguments)
    try:
        return options.command(options) or 0
    except BrokenPipeError:  # as after `| head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except (RefcatError, OSError) as error:
        print(f"ERROR: {error}", file=sys.stderr)
        return 1
    except configparser.Error as error:
        print(f"ERROR: luigi.cfg: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("Interrupted", file=sys.stderr)
        return 130
