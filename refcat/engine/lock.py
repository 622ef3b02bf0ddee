"""One run at a time in a data directory."""

import fcntl
import functools
import os
import socket
from datetime import UTC, datetime
from pathlib import Path
from typing import BinaryIO

from refcat.errors import MachineError

LOCK = ".lock"


@functools.cache
def hold(data_dir: Path) -> BinaryIO:
    """Hold the directory until this process ends. The kernel lets go for a killed one, so no lock is ever stale."""
    data_dir.mkdir(parents=True, exist_ok=True)
    file = (data_dir / LOCK).open("a+b", buffering=0)
    try:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        with file:
            file.seek(0)
            holder = file.read().decode(errors="replace").strip() or "another run"
        raise MachineError(f"{data_dir} is in use: it is held by {holder}") from None
    since = f"{datetime.now(UTC):%Y-%m-%d %H:%M:%S} UTC"
    file.truncate(0)
    file.write(f"process {os.getpid()} on {socket.gethostname()}, since {since}\n".encode())
    os.fsync(file.fileno())  # a cluster's workers read it
    return file
