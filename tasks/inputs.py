"""Stages that read the files which a setting names."""

import dataclasses
from typing import Any, ClassVar

from refcat.inputs import InputFile, find_files, identify

from .stage import Stage


class InputStage(Stage):
    """Its function is given `files`."""

    setting: ClassVar[str]

    def wanted(self) -> bool:
        return bool(self.patterns())

    def patterns(self) -> list[tuple[str, str]]:
        """What the setting names, each with its label."""
        named = getattr(self.settings, self.setting)
        return [("", pattern) for pattern in ([named] if isinstance(named, str) else named) if pattern]

    def files(self) -> list[InputFile]:
        labels = {path: label for label, pattern in self.patterns() for path in find_files(pattern)}
        files = identify(labels, self.folder / "hashes.json")
        return [dataclasses.replace(file, label=label) for file, label in zip(files, labels.values(), strict=True)]

    def arguments(self) -> dict[str, Any]:
        return {"files": self.files()}
