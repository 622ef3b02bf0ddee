"""A user's own key that finds nothing, and waits while a file exists. It holds a build in the middle of a stage."""

import os
import time
from pathlib import Path

import polars as pl

from refcat.candidates.keys import Key


def _nothing(clues):
    return clues.frame.select("row", word=pl.lit("")).head(0)


def _wait(clues):
    folder = Path(os.environ.get("GATE", "/nonexistent"))
    if (folder / "closed").exists():
        try:
            (folder / "first passed").touch(exist_ok=False)  # so that the stage has a finished partition
        except FileExistsError:
            (folder / f"{os.getpid()} with {pl.thread_pool_size()} threads.waiting").touch()
            while (folder / "closed").exists():
                time.sleep(0.01)
    return _nothing(clues)


GATE = Key("gate", _nothing, _wait)
