"""The workers of a Dask cluster that shares the data directory. Only its scheduler is contacted."""

import functools
import logging
import pickle
import warnings
from collections.abc import Callable
from concurrent.futures import BrokenExecutor, CancelledError, Future
from typing import TYPE_CHECKING, Any

from refcat.engine import worker
from refcat.errors import MachineError

if TYPE_CHECKING:
    from distributed import Client

log = logging.getLogger("refcat")


class ClusterPool:
    """Waits for the scheduler, and for a first worker, as long as Dask's `distributed.comm.timeouts.connect` says."""

    def __init__(self, address: str, requirements: worker.WorkerRequirements) -> None:
        self._address = address
        self._requirements = requirements
        self._client: Client | None = None
        self._failure: MachineError | None = None

    @functools.cached_property
    def workers(self) -> int:
        threads = self._connected().nthreads().values()
        if max(threads, default=1) > 1:
            log.warning("A Dask worker has several threads, which share one of Polars: start them with --nthreads 1")
        return sum(threads) or 1

    def submit(self, call: Callable[[], Any]) -> Future:
        client = self._connected()
        if client.status != "running":
            raise BrokenExecutor
        # As a partial, so that Dask does not take the arguments apart.
        job = functools.partial(worker.work, self._requirements, pickle.dumps(call))
        outcome: Future = Future()
        client.get_executor(pure=False).submit(job).add_done_callback(functools.partial(_relay, outcome))
        return outcome

    def check(self) -> None:
        if self._client and self._client.status == "running":
            self._check_workers(self._client)

    def close(self) -> None:
        if self._client:
            self._client.close()
            self._client = None

    def _connected(self) -> "Client":
        if self._failure:  # Every task asks, and only the first should wait for the timeout.
            raise self._failure
        if not self._client:
            try:
                self._client = _connect(self._address)
                self._check_workers(self._client)
            except MachineError as error:
                self._failure = error
                self.close()
                raise
        return self._client

    def _check_workers(self, client: "Client") -> None:
        try:
            client.wait_for_workers(1, timeout=_timeout())
            answers = client.run(worker.prepare, self._requirements, on_error="return")
        except TimeoutError:
            raise MachineError(f"the Dask scheduler at {self._address} has no workers: see `dask worker`") from None
        except OSError as error:
            raise MachineError(f"the Dask scheduler at {self._address} was lost ({error})") from None
        for address, answer in answers.items():
            if isinstance(answer, MachineError):
                raise MachineError(f"{address}: {answer}")
            if isinstance(answer, Exception) and not isinstance(answer, OSError):  # Dask replaces one that is gone
                raise MachineError(f"{address}: this worker can't load refcat ({answer}): install the same version")


def _connect(address: str) -> "Client":
    try:
        from distributed import Client
    except ImportError:
        raise MachineError("--cluster needs Dask: install refcat with its extra, as refcat[cluster]") from None
    logging.getLogger("distributed.client").setLevel(logging.CRITICAL)  # it logs the errors that it raises
    warnings.filterwarnings("ignore", "Sending large graph")
    try:
        return Client(address, timeout=_timeout(), set_as_default=False, direct_to_workers=False)
    except (OSError, ValueError, RuntimeError) as error:
        raise MachineError(f"no Dask scheduler answers at {address} ({error})") from None


def _timeout() -> float:
    import dask

    return dask.utils.parse_timedelta(dask.config.get("distributed.comm.timeouts.connect"))


def _relay(outcome: Future, done: Future) -> None:
    from distributed import KilledWorker

    try:
        outcome.set_result(done.result())
    except (CancelledError, KilledWorker):
        outcome.set_exception(BrokenExecutor())
    except BaseException as error:
        outcome.set_exception(error)
