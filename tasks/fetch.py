"""Downloads, at the head of the DAG."""

import functools
import re
from collections.abc import Callable
from pathlib import Path

import luigi
from luigi.parameter import ParameterVisibility

from refcat.errors import RefcatError
from refcat.fetch.client import Client
from refcat.fetch.mirror import Forecast, Mirror
from refcat.fetch.service import Servers
from refcat.fetch.upstream import SERVER_SETTINGS, Upstream, is_remote
from refcat.formats.input_files import InputFile

from .runtime.base import RefcatTask
from .runtime.parameters import RepeatedParameter
from .runtime.progress import TaskProgress


class Fetch(RefcatTask):
    """Brings the copies of what one setting names on the network up to date."""

    setting = luigi.Parameter(description="the input setting, such as releases")
    sources = RepeatedParameter(default=(), significant=False, visibility=ParameterVisibility.PRIVATE)

    priority = 1
    local_inputs: Callable[[], str] = str  # set by the reader: a fingerprint of its other files
    _failure: RefcatError | None = None

    @functools.cached_property
    def mirror(self) -> Mirror:
        return self._mirror(self.this_run.data_dir)

    def _mirror(self, data_dir: Path) -> Mirror:
        base_urls = {server: getattr(self, server) for server in SERVER_SETTINGS}
        upstream = Upstream(Servers(Client(self.retries, self.retry_wait), base_urls, self.contact))
        sources = self.sources or self._named()
        return Mirror(
            data_dir, self.setting, sources, upstream, self.started, self.month, self.accept_shrink, self.local_inputs
        )

    def _named(self) -> tuple[str, ...]:
        """What the setting names on the network, for a Fetch that is run by itself."""
        named = getattr(self.settings, self.setting, None)
        unlabelled = (re.sub("^[A-Za-z-]+=", "", pattern) for pattern in named) if isinstance(named, tuple) else ()
        if not (sources := tuple(dict.fromkeys(filter(is_remote, unlabelled)))):
            raise RefcatError(f"nothing to fetch: no setting {self.setting} names anything on the network")
        return sources

    def would_do(self) -> str:
        """For a dry run. Nothing if the copies are current."""
        return self.forecast.summary and f"would download {self.forecast.summary}"

    @functools.cached_property
    def forecast(self) -> Forecast:
        return self._mirror(Path(self.data_dir).expanduser().resolve()).forecast()

    def is_done(self) -> bool:
        # Every task downstream asks too, and each must not sit through the retries of a server that is down.
        if self._failure:
            raise self._failure
        try:
            return self.mirror.is_current()
        except RefcatError as error:
            self._failure = error
            raise

    def files(self) -> dict[str, list[InputFile]]:
        if not self.is_done():
            raise RefcatError(f"a download for {self.setting} is missing or damaged: run again to fetch it")
        return self.mirror.files()

    def work(self, progress: TaskProgress) -> str:
        new = [] if self.is_done() else self.mirror.update(progress)
        return f"downloaded {len(new):,} files, {sum(file.size for file in new) / 1e6:,.1f} MB" if new else "unchanged"

    def __repr__(self) -> str:
        return f"Fetch {self.setting}"
