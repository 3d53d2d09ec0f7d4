"""Runs the shell examples of the manual, as they are written."""

import re
import shlex
from pathlib import Path

import pytest
from astropy.io import fits
from cli_runs import run, save_frames
from distributed import LocalCluster
from frames import camera_frames

ROOT = Path(__file__).parents[2]


@pytest.fixture
def scheduler():
    options = {"host": "127.0.0.1", "dashboard_address": None, "worker_dashboard_address": None}
    with LocalCluster(n_workers=1, processes=False, protocol="tcp", **options) as cluster:
        yield cluster.scheduler_address


@pytest.mark.parametrize(
    "page", ["README.md", "docs/files.md", "docs/archives.md", "docs/libraries.md"]
)
def test_every_command_runs(page, tmp_path, monkeypatch, request):
    monkeypatch.chdir(tmp_path)
    for name in ("frames", "new-frames", "night", "lab"):
        save_frames(tmp_path / name, 2, shape=(24, 32))
    for name in ("frame.fits", "m31.fits"):
        fits.writeto(name, camera_frames(1, shape=(24, 32))[0])
    blocks = re.findall(r"```sh\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)
    lines = [shlex.split(line, comments=True) for line in "".join(blocks).splitlines()]
    # `make` runs these very tests.
    commands = [words for words in lines if words[0] != "make"]
    assert commands
    for program, *words in commands:
        assert program == "cbic"
        if "--scheduler" in words:
            words[words.index("--scheduler") + 1] = request.getfixturevalue("scheduler")
        run(*words)
