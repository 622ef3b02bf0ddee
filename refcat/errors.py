"""The one error that users are meant to see."""


class RefcatError(Exception):
    """A failure whose message says all that the user needs, so it is shown without a traceback."""
