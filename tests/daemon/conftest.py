import os
import shutil
import tempfile
from pathlib import Path

import pytest
from daemons import Daemon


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
        shared.kill()


@pytest.fixture
def client(daemon):
    with daemon.client() as client:
        yield client
