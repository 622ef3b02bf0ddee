"""Defaults for Luigi that apply without a luigi.cfg: a non-zero exit code on failure, and a short log."""

import logging
import re
import sys
import time
from typing import Any

import luigi
from luigi.setup_logging import InterfaceLogging

from refcat.errors import RefcatError
from refcat.fetch.redact import redact

from .parameters import explained
from .process import config_error

_FAILURES = ("already_running", "missing_data", "not_run", "task_failed", "scheduling_error", "unhandled_exception")
_DEFAULTS = {
    "retcode": dict.fromkeys(_FAILURES, "1"),
    "worker": {
        "check_complete_on_run": "true",
        "check_unfulfilled_deps": "false",  # A stage checks its own dependencies, and fails without a traceback.
    },
    "core": {
        "log_level": "INFO",
        "no_lock": "true",  # Luigi locks per command line. refcat locks the data directory instead.
        "rpc_retry_wait": "1",
        "rpc_log_retries": "false",
    },
}
_TIME = "%Y-%m-%dT%H:%M:%SZ"
_RPC_OPTIONS = {"rpc_retry_wait", "rpc_retry_attempts", "rpc_log_retries", "rpc_connect_timeout"}
_ROUTINE_MESSAGES = re.compile(r"Informed scheduler|\[pid %s\] Worker %s (running|done)|Worker .* was stopped")


def apply() -> None:
    config = luigi.configuration.get_config()
    for section, options in _DEFAULTS.items():
        for name, value in options.items():
            if not config.has_option(section, name):
                config.set(section, name, value)
    luigi.interface.core.ignore_unconsumed |= _RPC_OPTIONS  # Luigi reads these, and yet warns that nothing does
    logging.getLogger("luigi-interface").addFilter(_shorten)
    logging.getLogger("luigi-interface").addFilter(_redact)
    InterfaceLogging._default = _set_up_luigi_log  # Luigi calls this unless the user has configured its logging.
    log = logging.getLogger("refcat")
    log.addFilter(_redact)
    if not log.hasHandlers():
        log.addHandler(_timed_handler("%(message)s"))
        log.setLevel(logging.INFO)
        log.propagate = False


def _timed_handler(layout: str) -> logging.Handler:
    handler, formatter = logging.StreamHandler(sys.stderr), logging.Formatter(f"%(asctime)s {layout}", _TIME)
    formatter.converter = time.gmtime
    handler.setFormatter(formatter)
    return handler


def _set_up_luigi_log(options: Any) -> bool:
    log = logging.getLogger("luigi-interface")
    log.setLevel(getattr(logging, options.log_level, logging.DEBUG))
    log.addHandler(_timed_handler("%(levelname)s: %(message)s"))
    return True


def no_scheduler(error: Exception, alternative: str) -> str:
    address = str(error).rpartition(" ")[2].strip("'").rpartition("@")[2]
    return f"no Luigi scheduler answers at {address}: start one with `luigid --address 127.0.0.1`, {alternative}"


def _shorten(record: logging.LogRecord) -> bool:
    """Drop Luigi's routine messages, and the traceback of an error whose message is enough."""
    if record.exc_info and (message := _explanation(record.exc_info[1])):
        record.msg, record.args, record.exc_info = "%s", (message,), None
        if record.funcName.startswith("_log_unexpected"):  # Luigi raises it again
            return False
    return not _ROUTINE_MESSAGES.match(str(record.msg)) or logging.getLogger(record.name).isEnabledFor(logging.DEBUG)


def _redact(record: logging.LogRecord) -> bool:
    """Remove passwords and tokens, since cron mails the log."""
    record.msg, record.args = redact(record.getMessage()), None
    if record.exc_info:
        record.exc_text, record.exc_info = redact(logging.Formatter().formatException(record.exc_info)), None
    return True


def _explanation(error: BaseException | None) -> str:
    if isinstance(error, luigi.RPCError):
        return no_scheduler(error, "or add --local-scheduler to run without")
    return explained(error) if isinstance(error, RefcatError) else config_error(error)
