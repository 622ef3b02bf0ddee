"""Downloads, at the head of the DAG."""

import functools

import luigi
from luigi.parameter import ParameterVisibility

from refcat.errors import RefcatError
from refcat.fetch.client import Client
from refcat.fetch.mirror import Mirror
from refcat.fetch.upstream import Upstream
from refcat.inputs import InputFile

from .base import RefcatTask
from .parameters import RepeatedParameter
from .progress import TaskProgress


class Fetch(RefcatTask):
    """Brings the copies of what one setting names on the network up to date."""

    setting = luigi.Parameter(description="the input setting, such as releases")
    sources = RepeatedParameter(significant=False, visibility=ParameterVisibility.PRIVATE)

    priority = 1
    _failure: RefcatError | None = None

    @functools.cached_property
    def mirror(self) -> Mirror:
        upstream = Upstream(Client(self.retries, self.retry_wait), self.archive_url, self.openlibrary_url)
        return Mirror(self.this_run.data_dir, self.setting, self.sources, upstream, self.started, self.month)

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
