"""The stages that a snapshot is made from."""

from collections.abc import Sequence
from dataclasses import dataclass

from refcat.inputs import InputFile
from refcat.listing import Skipped
from refcat.storage import Product


@dataclass(frozen=True)
class StageRun:
    """A finished stage of a build."""

    name: str
    marker: str
    product: Product
    setting: str = ""  # for a stage that reads input: the setting that names its files
    files: Sequence[InputFile] = ()
    skipped: Sequence[Skipped] = ()
