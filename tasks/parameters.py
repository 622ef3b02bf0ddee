"""The settings as Luigi parameters, which every task takes."""

import dataclasses
from collections.abc import Iterable
from typing import Any

import luigi
from luigi.parameter import ParameterVisibility

from refcat.settings import Settings

SECTION = "refcat"


class RepeatedParameter(luigi.Parameter):
    """An option that can be repeated on the command line, and takes one value a line in luigi.cfg."""

    def parse(self, text: str | Iterable[str]) -> tuple[str, ...]:
        return self.normalize(text)

    def normalize(self, values: Any) -> tuple[str, ...]:
        lines = values.splitlines() if isinstance(values, str) else values if isinstance(values, Iterable) else [values]
        return tuple(filter(None, (str(line).strip() for line in lines)))

    def serialize(self, values: Iterable[str]) -> str:
        return "\n".join(values)

    @classmethod
    def _parser_kwargs(cls, param_name: str, task_name: str | None = None) -> dict[str, Any]:
        return {**super()._parser_kwargs(param_name, task_name), "action": "append"}


class TextParameter(luigi.Parameter):
    """Text, or a path."""

    def normalize(self, value: Any) -> str:
        return str(value)


_KINDS = {
    tuple: RepeatedParameter,
    str: TextParameter,
    int: luigi.IntParameter,
    float: luigi.FloatParameter,
    bool: luigi.BoolParameter,
}


def _parameter(setting: dataclasses.Field) -> luigi.Parameter:
    return _KINDS[type(setting.default)](
        default=setting.default,
        description=setting.metadata["help"].replace("%", "%%"),
        config_path={"section": SECTION, "name": setting.name},
        significant=False,  # a task is known to the scheduler by its run, and to the cache by its fingerprint
        positional=False,
        visibility=ParameterVisibility.PRIVATE,  # a URL may hold a token, and luigid shows all to anyone
    )


SettingsTask: Any = type(luigi.Task)(
    "SettingsTask", (luigi.Task,), {setting.name: _parameter(setting) for setting in dataclasses.fields(Settings)}
)
