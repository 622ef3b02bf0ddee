"""One run at a time in a data directory."""

import fcntl
import os
import socket
from datetime import UTC, datetime
from pathlib import Path
from typing import BinaryIO

from refcat.errors import MachineError

LOCK = ".refcat.lock"
_LOCK_OF_0_1 = ".lock"  # a name that other programs use too, so it is never written


def hold(data_dir: Path) -> BinaryIO:
    """Hold the directory until the file is closed. The kernel lets go for a killed run, so no lock is ever stale."""
    data_dir.mkdir(parents=True, exist_ok=True)
    if (earlier := data_dir / _LOCK_OF_0_1).is_file():
        with earlier.open("rb") as old:  # a run that began before an upgrade may still be at work
            if old.read(8) == b"process ":
                _take(old, fcntl.LOCK_SH, data_dir)
    file = (data_dir / LOCK).open("a+b", buffering=0)
    try:
        _take(file, fcntl.LOCK_EX, data_dir)
        since = f"{datetime.now(UTC):%Y-%m-%d %H:%M:%S} UTC"
        file.truncate(0)
        file.write(f"process {os.getpid()} on {socket.gethostname()}, since {since}\n".encode())
        os.fsync(file.fileno())  # a cluster's workers read it
    except BaseException:
        file.close()
        raise
    return file


def _take(file: BinaryIO, kind: int, data_dir: Path) -> None:
    try:
        fcntl.flock(file, kind | fcntl.LOCK_NB)
    except BlockingIOError:
        file.seek(0)
        holder = file.read().decode(errors="replace").strip() or "another run"
        raise MachineError(f"{data_dir} is in use: it is held by {holder}") from None
