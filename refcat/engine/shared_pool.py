"""One pool for a process and for those forked from it. Luigi forks for every task, and starting workers is slow."""

import contextlib
import os
import socket
import threading
from collections.abc import Callable
from concurrent.futures import Future
from multiprocessing.connection import Connection, Pipe
from typing import Any

from refcat.engine.pool import Pool


class SharedPool:
    """A forked process passes each request to the owner, on a connection of its own: a killed one spoils no other."""

    def __init__(self, pool: Pool) -> None:
        self._pool = pool
        self._owner = os.getpid()
        self._one_at_a_time = threading.Lock()
        self._inbox, self._outbox = socket.socketpair(socket.AF_UNIX, socket.SOCK_DGRAM)
        threading.Thread(target=self._serve, daemon=True).start()

    @property
    def workers(self) -> int:
        return self._do("workers")

    def submit(self, call: Callable[[], Any]) -> Future:
        if os.getpid() == self._owner:
            return self._do("submit", call)
        return _in_background(_reply, self._send("submit", call))

    def check(self) -> None:
        self._do("check")

    def close(self) -> None:
        self._do("close")

    def _do(self, name: str, *arguments: Any) -> Any:
        if os.getpid() != self._owner:
            return _reply(self._send(name, *arguments))
        with self._one_at_a_time:
            member = getattr(self._pool, name)
            return member(*arguments) if callable(member) else member

    def _send(self, *request: Any) -> Connection:
        mine, theirs = Pipe()
        with theirs:
            socket.send_fds(self._outbox, [b"."], [theirs.fileno()])
        mine.send(request)
        return mine

    def _serve(self) -> None:
        while True:
            [descriptor] = socket.recv_fds(self._inbox, 1, 1)[1]
            _in_background(self._answer, Connection(descriptor))

    def _answer(self, connection: Connection) -> None:
        with connection, contextlib.suppress(OSError):  # the asker may be gone
            connection.send(self._outcome(*connection.recv()))

    def _outcome(self, *request: Any) -> tuple[Any, BaseException | None, str]:
        """The result, or else the error with the worker's traceback, which pickling would drop."""
        try:
            result = self._do(*request)
            return result.result() if isinstance(result, Future) else result, None, ""
        except BaseException as error:
            return None, error, str(error.__cause__ or "")


def _reply(connection: Connection) -> Any:
    with connection:
        result, error, cause = connection.recv()
    if error:
        raise error from (RuntimeError(cause) if cause else None)
    return result


def _in_background(function: Callable[[Connection], Any], connection: Connection) -> Future:
    future: Future = Future()

    def run() -> None:
        try:
            future.set_result(function(connection))
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return future
