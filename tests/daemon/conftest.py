import os
import shutil
import tempfile
import threading
from pathlib import Path

import pytest
from daemons import Daemon, Gate, wait_until

from cbic_daemon import Server, Settings, clustering


@pytest.fixture(autouse=True)
def no_daemon_settings(monkeypatch):
    for name in os.environ:
        if name.startswith("CBIC_"):
            monkeypatch.delenv(name)


@pytest.fixture
def folder():
    """Unlike pytest's own, its path is short enough for a socket."""
    with tempfile.TemporaryDirectory() as name:
        yield Path(name)


@pytest.fixture
def start_daemon(folder):
    started = []

    def start(*options):
        started.append(Daemon(folder, *options))
        return started[-1]

    yield start
    for daemon in started:
        daemon.kill()


@pytest.fixture(scope="session")
def daemon(camera_library):
    """Shared by the tests that leave it as they found it."""
    with tempfile.TemporaryDirectory() as name:
        shared = Daemon(Path(name), "--max-message", "32MiB")
        shutil.copy(camera_library.path, shared.libraries)
        yield shared
        survived = shared.process.poll() is None
        shared.kill()
        assert survived and "Traceback" not in shared.log, shared.log


@pytest.fixture
def client(daemon):
    with daemon.client() as client:
        yield client


@pytest.fixture
def gate(monkeypatch):
    monkeypatch.setattr(clustering, "cluster", Gate())
    return clustering.cluster


@pytest.fixture
def start_server(folder):
    """A daemon on a thread of this process, where a test can give it methods."""
    started = []

    def start(**settings):
        server = Server(Settings(bind=f"ipc://{folder}/socket", **{"workers": 1} | settings))
        server.endpoint = f"ipc://{folder}/socket"
        server.thread = threading.Thread(target=server.run)
        server.thread.start()
        started.append(server)
        wait_until((folder / "socket").exists)
        return server

    yield start
    for server in started:
        server.stop(at_once=True)
        server.thread.join()
