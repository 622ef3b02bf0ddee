"""Recognises refcat's own files in a data directory, so that they are never read as input."""

import re
from pathlib import Path

from refcat.engine.atomic import UNFINISHED
from refcat.engine.lock import LOCK
from refcat.engine.run_status import STATUS
from refcat.fetch.ledger import DOWNLOADS, LEDGER
from refcat.fetch.replies import STORE as REPLIES
from refcat.snapshot.layout import CURRENT, SNAPSHOTS, has_snapshot_files
from refcat.web.answers import STORE

TOP_NAMES = ("work", SNAPSHOTS, CURRENT, DOWNLOADS, STORE.parts[0], REPLIES.parts[0], LOCK, STATUS)

# Files are recognised by name, since a damaged or half-written one can't be recognised by its content.
_HASHES = r"(?:refcat-)?hashes\.json.*"
_FINGERPRINTED = r"[0-9a-f]{24}(?:\..*)?"
_OWN = re.compile(
    "|".join(
        (
            rf"{CURRENT}|\.refcat\.\w+|.*{re.escape(UNFINISHED)}",
            rf"work/(?:refcat-(?:timings|outlines)\.json|[A-Z]\w*/(?:{_FINGERPRINTED}|{_HASHES}|listing\.refcat))",
            rf"{SNAPSHOTS}/(?:\..*|[0-9-]{{10}}T[0-9]{{6}}Z)",
            rf"{DOWNLOADS}/\w+/(?:{_FINGERPRINTED}|{_HASHES}|{re.escape(LEDGER)}.*)",
            rf"{STORE.parent}/(?:{re.escape(STORE.name)}.*|{_HASHES})",
            rf"{re.escape(str(REPLIES))}.*",
        )
    )
)


def is_own(data_dir: Path, name: str) -> bool:
    """Whether refcat wrote this path below the data directory. A renamed snapshot counts too."""
    return bool(_OWN.fullmatch(name)) or (name.rpartition("/")[0] == SNAPSHOTS and has_snapshot_files(data_dir / name))
