"""The errors that users are meant to see."""


class RefcatError(Exception):
    """A failure whose message says all that the user needs, so it is shown without a traceback."""


class MachineError(RefcatError):
    """A failure of the disk, the workers or the installation. The input is not to blame."""


class UsageError(RefcatError):
    """A wrong command line. The command exits 2."""


class SettingError(RefcatError):
    """A wrong value of a setting. The caller knows where it came from, and may name it accordingly."""

    def __init__(self, setting: str, complaint: str) -> None:
        super().__init__(setting, complaint)
        self.setting, self.complaint = setting, complaint

    def __str__(self) -> str:
        return f"--{self.setting.replace('_', '-')} {self.complaint}"
