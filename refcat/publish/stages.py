"""The stages that a snapshot is made from."""

from collections.abc import Sequence
from dataclasses import dataclass

from refcat.engine.storage import Product
from refcat.formats.input_files import InputFile
from refcat.reading.listing import Skipped


@dataclass(frozen=True)
class StageRun:
    """A finished stage of a build."""

    name: str
    marker: str
    product: Product
    setting: str = ""  # for a stage that reads input: the setting that names its files
    files: Sequence[InputFile] = ()
    skipped: Sequence[Skipped] = ()
