import os
import shutil

import numpy as np
import pytest
from frames import camera_frames, text_pages
from hypothesis import settings

import cbic

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def private_folders(tmp_path_factory, monkeypatch):
    """Keeps tests away from the user's own libraries and sockets."""
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path_factory.getbasetemp() / "data"))
    monkeypatch.delenv("CBIC_LIBRARY_PATH", raising=False)
    monkeypatch.delenv("CBIC_KERNELS", raising=False)


@pytest.fixture
def random():
    return np.random.default_rng(1)


@pytest.fixture(scope="session")
def camera_library(tmp_path_factory):
    path = tmp_path_factory.mktemp("camera") / "camera.cbl"
    return cbic.build_library(camera_frames(4, seed=100), path)


@pytest.fixture(scope="session")
def text_library(tmp_path_factory):
    path = tmp_path_factory.mktemp("text") / "text.cbl"
    return cbic.build_library(text_pages(8, seed=100), path)


@pytest.fixture(scope="session")
def tool():
    """Finds a program, or skips the test; in CI, nothing may be skipped."""

    def find(name):
        path = shutil.which(name)
        if not path:
            (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {name}")
        return path

    return find
