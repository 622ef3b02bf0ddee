"""The settings as Luigi parameters, which every task takes."""

import dataclasses
import difflib
import re
import sys
from collections.abc import Iterable
from typing import Any

import luigi
from luigi.parameter import ParameterVisibility

from refcat.candidates.keys import choose_keys
from refcat.errors import RefcatError, SettingError
from refcat.fetch.redact import learn_secrets, redact
from refcat.publish.exports.registry import OPTIONAL_EXPORTS, choose_exports
from refcat.settings import Settings

from .process import SECTION
from .scheduler import is_typed

_LISTS = {setting.name for setting in dataclasses.fields(Settings) if setting.default == ()}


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


class _NamedInErrors:
    """Names the setting whose value can't be parsed, which Luigi's own error does not."""

    setting: dataclasses.Field

    def parse(self, text: Any) -> Any:
        try:
            return super().parse(text)  # type: ignore[misc]
        except ValueError:
            wanted = _WANTED[type(self.setting.default)]
            error = SettingError(self.setting.name, f"must be {wanted}, not {text!r}")
            _exit_if_typed(error)
            raise RefcatError(f"luigi.cfg: {error.setting} {error.complaint}") from None


def check_settings(settings: Settings) -> None:
    learn_secrets(text for value in vars(settings).values() for text in _texts(value))
    check_option_names()
    if not settings.data_dir:
        raise RefcatError("no data directory: name one with --data-dir, or as data_dir in luigi.cfg")
    settings.check()
    for setting, choose in (("keys", choose_keys), ("export", choose_exports)):
        try:
            choose(getattr(settings, setting))
        except RefcatError as error:
            raise SettingError(setting, f"is wrong: {error}") from None


def _texts(value: Any) -> Iterable[str]:
    return value if isinstance(value, tuple) else [str(value)]


def check_month(month: str) -> None:
    if month and not re.fullmatch(r"[12][0-9]{3}-(0[1-9]|1[0-2])", month):
        raise SettingError("month", f"must be written YYYY-MM, such as 2025-03, not {month!r}")


def check_typed(settings: Settings, month: str) -> None:
    """Under `luigi`, a wrong value on the command line ends the command as argparse would. A task reports the rest."""
    if any(map(is_typed, ["month", *vars(settings)])):
        try:
            check_month(month)
            check_settings(settings)
        except SettingError as error:
            _exit_if_typed(error)
        except RefcatError:
            pass


def _exit_if_typed(error: SettingError) -> None:
    if is_typed(error.setting):
        print(f"ERROR: {redact(str(error))}", file=sys.stderr)
        raise SystemExit(2)


def explained(error: BaseException) -> str:
    """The error's message. A wrong setting that comes from luigi.cfg is named as it is spelled there."""
    if isinstance(error, SettingError) and luigi.configuration.get_config().has_option(SECTION, error.setting):
        return f"luigi.cfg: {error.setting} {error.complaint}"
    return str(error)


def split_producers(arguments: dict[str, Any]) -> dict[str, Any]:
    """Where a task is given for an input, the setting gets the paths of its output, and `producers` gets the task."""
    producers, paths = dict.fromkeys(arguments.get("producers", ())), {}
    for name in _LISTS.intersection(arguments):
        values = arguments[name] if isinstance(arguments[name], list | tuple) else [arguments[name]]
        if tasks := [value for value in values if isinstance(value, luigi.Task)]:
            producers |= dict.fromkeys((name, task) for task in tasks)
            paths[name] = [path for value in values for path in (_outputs(value) if value in tasks else [value])]
    return arguments | paths | {"producers": tuple(producers)}


def _outputs(task: luigi.Task) -> list[str]:
    targets = luigi.task.flatten(task.output())
    if not targets or not all(hasattr(target, "path") for target in targets):
        raise RefcatError(f"{task} can't be an input: its output() must be files or folders, such as a LocalTarget")
    return [target.path for target in targets]


def check_option_names() -> None:
    """A misspelt option in luigi.cfg would otherwise be ignored in silence."""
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
    return type(kind.__name__, (_NamedInErrors, kind), {"setting": setting})(
        default=setting.default,
        description=setting.metadata["help"].format(exports=", ".join(OPTIONAL_EXPORTS)).replace("%", "%%"),
        config_path={"section": SECTION, "name": setting.name},
        positional=False,
        # `started` stands for the other settings in a task's identity. They are private since a URL may hold a token,
        # and luigid shows public parameters to anyone.
        significant=setting.name == "data_dir",
        visibility=ParameterVisibility.PUBLIC if setting.name == "data_dir" else ParameterVisibility.PRIVATE,
    )


# A luigi.Task with a parameter for each field of Settings.
SettingsTask: Any = type(luigi.Task)(
    "SettingsTask", (luigi.Task,), {setting.name: _parameter(setting) for setting in dataclasses.fields(Settings)}
)
