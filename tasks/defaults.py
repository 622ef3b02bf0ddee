"""Makes Luigi fail loudly and log plainly, even where cron finds no luigi.cfg."""

import logging
import sys

import luigi

from refcat.errors import RefcatError

_EXIT_CODES = ("already_running", "missing_data", "not_run", "task_failed", "scheduling_error")


def apply() -> None:
    config = luigi.configuration.get_config()
    defaults = [("retcode", name, "1") for name in _EXIT_CODES]
    defaults += [("worker", "check_complete_on_run", "true"), ("core", "log_level", "INFO")]
    for section, name, value in defaults:
        if not config.has_option(section, name):
            config.set(section, name, value)
    logging.getLogger("luigi-interface").addFilter(_shorten)
    log = logging.getLogger("refcat")
    if not log.hasHandlers():
        log.addHandler(logging.StreamHandler(sys.stderr))
        log.setLevel(logging.INFO)
        log.propagate = False


def _shorten(record: logging.LogRecord) -> bool:
    """Replace the traceback of an error that explains itself with its message."""
    if record.exc_info and isinstance(error := record.exc_info[1], RefcatError):
        record.msg, record.args, record.exc_info = "%s", (error,), None
    return True
