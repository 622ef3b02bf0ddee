"""The settings as Luigi parameters, which every task takes."""

import dataclasses
import difflib
from collections.abc import Iterable
from typing import Any

import luigi
from luigi.parameter import ParameterVisibility

from refcat.errors import RefcatError
from refcat.settings import Settings

from .options import SECTION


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
_WANTED = {int: "a whole number", float: "a number", bool: "true or false"}


class _Explained:
    """Says which setting can't be read, as Luigi does not."""

    setting: dataclasses.Field

    def parse(self, text: Any) -> Any:
        try:
            return super().parse(text)  # type: ignore[misc]
        except ValueError:
            wanted = _WANTED[type(self.setting.default)]
            raise RefcatError(f"{self.setting.name} must be {wanted}, not {text!r}") from None


def check_option_names() -> None:
    """A misspelt option in luigi.cfg would else be passed over, month after month."""
    config = luigi.configuration.get_config()
    if isinstance(config, luigi.configuration.LuigiConfigParser) and config.has_section(SECTION):
        known = [setting.name for setting in dataclasses.fields(Settings)]
        for name in config.options(SECTION):
            if name.replace("-", "_") not in known and name not in config.defaults():
                near = ["processes"] if name == "workers" else difflib.get_close_matches(name, known, 1)
                advice = f"did you mean {near[0]}?" if near else "`refcat build --help` lists them"
                raise RefcatError(f"luigi.cfg: [{SECTION}] has no setting {name!r}: {advice}")


def _parameter(setting: dataclasses.Field) -> luigi.Parameter:
    kind = _KINDS[type(setting.default)]
    return type(kind.__name__, (_Explained, kind), {"setting": setting})(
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
