"""One run at a time in a data directory."""

import fcntl
import os
import socket
from datetime import UTC, datetime
from pathlib import Path
from typing import BinaryIO

from refcat.errors import MachineError

LOCK = ".refcat.lock"


def hold(data_dir: Path) -> BinaryIO:
    """Lock the directory until the file is closed. The kernel releases a killed run's lock, so none is ever stale."""
    data_dir.mkdir(parents=True, exist_ok=True)
    file = (data_dir / LOCK).open("a+b", buffering=0)
    try:
        _take(file, data_dir)
        since = f"{datetime.now(UTC):%Y-%m-%d %H:%M:%S} UTC"
        file.truncate(0)
        file.write(f"process {os.getpid()} on {socket.gethostname()}, since {since}\n".encode())
        os.fsync(file.fileno())  # A cluster's workers read it.
    except BaseException:
        file.close()
        raise
    return file


def _take(file: BinaryIO, data_dir: Path) -> None:
    try:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        file.seek(0)
        holder = file.read().decode(errors="replace").strip() or "another run"
        raise MachineError(f"{data_dir} is in use: it is held by {holder}") from None
