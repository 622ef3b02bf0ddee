"""One run at a time in a data directory."""

import fcntl
import functools
import os
import socket
from datetime import UTC, datetime
from pathlib import Path
from typing import TextIO

from refcat.errors import RefcatError


@functools.cache
def hold(data_dir: Path) -> TextIO:
    """Hold the directory until this process ends. The kernel lets go for a killed one, so no lock is ever stale."""
    data_dir.mkdir(parents=True, exist_ok=True)
    file = (data_dir / ".lock").open("a+")
    try:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        with file:
            file.seek(0)
            raise RefcatError(f"{data_dir} is in use: it is held by {file.read().strip() or 'another run'}") from None
    file.truncate(0)
    file.write(f"process {os.getpid()} on {socket.gethostname()}, since {datetime.now(UTC):%Y-%m-%d %H:%M:%S} UTC\n")
    file.flush()
    return file
