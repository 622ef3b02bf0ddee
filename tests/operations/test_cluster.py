"""`--cluster`, on a real Dask scheduler and workers that listen on loopback."""

import contextlib
import json
import os
import shutil
import signal
import subprocess
from pathlib import Path

import pytest
from distributed import Client

import refcat
from tests.operations.support import FORKING_TO_THE_GATE, deaf_port, failed, stages_run, started, succeeded, wait_for
from tests.support import BIN

LOOPBACK = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")
QUIET = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
IMPATIENT = {"DASK_DISTRIBUTED__COMM__TIMEOUTS__CONNECT": "2s"}

# Loaded by every Python that has it on its path. Dask would else aim a socket at a public address to learn its own.
SITECUSTOMIZE = """
import os, sys

def watch(event, arguments):
    if event == "socket.connect" and isinstance(address := arguments[1], tuple):
        with open(os.environ.get("CONNECTIONS", os.devnull), "a") as log:
            print(f"tcp://{address[0]}:{address[1]}", file=log)
        if address[0] != "127.0.0.1":
            raise OSError("only loopback")

sys.addaudithook(watch)
"""


@contextlib.contextmanager
def dask_scheduler(folder):
    """Gives the process and its address."""
    (folder / "sitecustomize.py").write_text(SITECUSTOMIZE)
    file, environment = folder / "scheduler.json", os.environ | {"PYTHONPATH": str(folder)}
    command = ("dask", "scheduler", "--port", 0, "--scheduler-file", file, *LOOPBACK)
    with started(*command, env=environment, cwd=folder, **QUIET) as process:
        wait_for(lambda: file.exists() and file.read_text().rstrip().endswith("}"))
        yield process, json.loads(file.read_text())["address"]


class Cluster:
    def __init__(self, site, stack, address):
        self.site, self.stack = site, stack
        (site.gate / "sitecustomize.py").write_text(SITECUSTOMIZE)
        self.address = site.settings["cluster"] = address

    def _start(self, *command, first_on_path=None):
        environment = dict(self.site.environment)
        if first_on_path:
            environment["PYTHONPATH"] = f"{first_on_path}{os.pathsep}{environment['PYTHONPATH']}"
        return self.stack.enter_context(started(*command, env=environment, cwd=self.site.folder, **QUIET))

    def add_workers(self, count=1, prefix=("dask",), **options):
        with Client(self.address, set_as_default=False) as client:
            wanted = len(client.nthreads()) + count
            command = (*prefix, "worker", self.address, "--nthreads", 1, "--no-nanny", "--memory-limit", 0, *LOOPBACK)
            workers = [self._start(*command, "--local-directory", self.site.folder, **options) for _ in range(count)]
            wait_for(lambda: len(client.nthreads()) == wanted)
        return workers


@pytest.fixture(scope="module")
def address(tmp_path_factory):
    with dask_scheduler(tmp_path_factory.mktemp("scheduler")) as (_, address):
        yield address


@pytest.fixture
def cluster(halfway, address):
    """The tests share a scheduler, and each leaves it without workers."""
    with contextlib.ExitStack() as stack:
        yield Cluster(halfway, stack, address)
    with Client(address, set_as_default=False) as client:
        wait_for(lambda: not client.nthreads())


def edited_package(site, file, old, new):
    package = shutil.copytree(Path(refcat.__file__).parent, site.folder / "edited/refcat")
    text = (package / file).read_text()
    assert old in text
    (package / file).write_text(text.replace(old, new))
    return package.parent


def other_code(site):
    return edited_package(site, "engine/storage.py", "ROW_GROUPS = ", "ROW_GROUPS = 2 * ")


def other_refcat(site):
    return edited_package(site, "__init__.py", refcat.__version__, "99.0")


def other_polars(site):
    """What an installation of that version says of itself."""
    metadata = site.folder / "edited/polars-0.1.dist-info/METADATA"
    metadata.parent.mkdir(parents=True)
    metadata.write_text("Name: polars\nVersion: 0.1\n")
    return metadata.parents[1]


def no_refcat(site):
    return edited_package(site, "__init__.py", "__version__ =", "raise ImportError('not installed')\n__version__ =")


def test_the_rows_are_those_of_a_local_build_though_a_worker_is_killed(cluster, halfway, clean):
    workers = cluster.add_workers(2)
    shutil.rmtree(halfway.work)
    halfway.environment["CONNECTIONS"] = str(halfway.folder / "connections")
    with halfway.held() as process:
        wait_for(lambda: sorted(halfway.waiting()) == sorted(worker.pid for worker in workers))
        workers[0].kill()
        halfway.open_gate()
        succeeded(process)
    assert halfway.rows() == clean.rows()
    assert not list(halfway.data.rglob("*.partial"))
    assert all("with 1 threads" in file.name for file in halfway.gate.glob("*.waiting"))
    assert set((halfway.folder / "connections").read_text().split()) == {cluster.address}


def test_the_forks_of_luigi_reach_the_cluster_and_a_local_run_goes_on_from_there(cluster, halfway, clean):
    cluster.add_workers()
    assert "KeyReferences" in stages_run(halfway.build(FORKING_TO_THE_GATE))
    assert "KeyReferences" not in stages_run(halfway.build(cluster=None))
    assert halfway.rows() == clean.rows()


@pytest.mark.parametrize(
    ("installation", "message"),
    [
        (other_refcat, f"has refcat 99.0, and this run has {refcat.__version__}"),
        (other_polars, "has polars 0.1, and this run has"),
        (other_code, "has other code than this run"),
        (no_refcat, "can't load refcat"),
    ],
)
def test_a_worker_with_another_installation_is_refused(cluster, halfway, installation, message):
    cluster.add_workers(first_on_path=installation(halfway))
    log = halfway.fail()
    assert message in log and not stages_run(log)


def test_a_worker_with_other_code_that_joins_later_is_refused(cluster, halfway):
    [first] = cluster.add_workers()
    with halfway.held() as process:
        cluster.add_workers(first_on_path=other_code(halfway))
        first.kill()
        assert "has other code than this run" in failed(process)


def test_a_worker_that_cannot_see_the_data_directory(cluster, halfway):
    hide = (
        "/usr/bin/env",
        "unshare",
        "--mount",
        "sh",
        "-c",
        f'mount -t tmpfs tmpfs "{halfway.data}" && exec "$@"',
        "sh",
    )
    if subprocess.run([*hide, "true"], capture_output=True).returncode:
        pytest.skip("this user may not have a mount namespace")
    cluster.add_workers(prefix=(*hide, BIN / "dask"))
    assert f"can't see {halfway.data}" in halfway.fail()


def test_a_scheduler_without_workers(cluster, halfway):
    halfway.environment |= IMPATIENT
    assert f"at {cluster.address} has no workers" in halfway.fail()


def test_a_scheduler_that_is_lost(halfway, tmp_path):
    with dask_scheduler(tmp_path) as (scheduler, address), contextlib.ExitStack() as stack:
        Cluster(halfway, stack, address).add_workers()
        halfway.environment |= IMPATIENT
        with halfway.held() as process:
            os.kill(scheduler.pid, signal.SIGKILL)
            assert address in failed(process)


def test_a_scheduler_that_is_not_there(halfway):
    halfway.environment |= IMPATIENT
    with deaf_port() as port:
        assert f"no Dask scheduler answers at 127.0.0.1:{port}" in halfway.fail(cluster=f"127.0.0.1:{port}")


def test_without_the_extra(halfway):
    (halfway.gate / "distributed.py").write_text("raise ModuleNotFoundError(\"No module named 'distributed'\")")
    with deaf_port() as port:
        assert "refcat[cluster]" in halfway.fail(cluster=f"127.0.0.1:{port}")
