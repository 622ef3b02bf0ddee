"""A real OpenSearch on loopback, for as long as a test needs it."""

import contextlib
import os
import shutil
import socket
import subprocess
import tempfile
import time
from pathlib import Path

import pytest
import requests


def _free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@contextlib.contextmanager
def opensearch():
    """Yields the server's address."""
    if not (program := shutil.which("opensearch")):
        pytest.skip("no opensearch on PATH")
    user = "nobody" if os.geteuid() == 0 else None  # the server does not run as root
    with tempfile.TemporaryDirectory(prefix="opensearch-") as name:
        folder, port = Path(name), _free_port()
        config = folder / "config"
        config.mkdir()
        shutil.copy(Path(program).resolve().parents[1] / "config/log4j2.properties", config)
        (config / "jvm.options").write_text(
            f"-Xmx256m\n-XX:+UseSerialGC\n-XX:TieredStopAtLevel=1\n-Djava.io.tmpdir={name}\n"
        )
        (config / "opensearch.yml").write_text(
            f"discovery.type: single-node\nnetwork.host: 127.0.0.1\nhttp.port: {port}\ntransport.port: {_free_port()}\n"
            f"path.data: {name}/data\npath.logs: {name}/logs\n"
            "cluster.routing.allocation.disk.threshold_enabled: false\n"
        )
        for path in (folder, config) if user else ():
            shutil.chown(path, user)
        environment = os.environ | {"OPENSEARCH_PATH_CONF": str(config), "OPENSEARCH_TMPDIR": name}
        with (folder / "output").open("w") as output:
            server = subprocess.Popen([program], env=environment, user=user, cwd=name, stdout=output, stderr=output)
        try:
            yield _wait_for(f"http://127.0.0.1:{port}", server, folder / "output")
        finally:
            server.terminate()
            server.wait()


def _wait_for(address, server, output):
    deadline = time.monotonic() + 200
    while server.poll() is None and time.monotonic() < deadline:
        with contextlib.suppress(requests.ConnectionError):
            if requests.get(f"{address}/_cluster/health?wait_for_status=yellow", timeout=60).ok:
                return address
        time.sleep(0.5)
    pytest.fail(f"OpenSearch did not start:\n{output.read_text()[-3000:]}")
