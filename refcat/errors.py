"""The errors that users are meant to see."""


class RefcatError(Exception):
    """A failure whose message says all that the user needs, so it is shown without a traceback."""


class MachineError(RefcatError):
    """A failure of the disk, the workers or the installation. The input is not to blame."""
