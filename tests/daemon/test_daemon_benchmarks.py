"""The benchmarks, small. Each checks its own results as it goes."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from frames import camera_frames

BENCHMARKS = Path(__file__).parents[2] / "benchmarks"

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="they read /proc")


@pytest.fixture
def run(tmp_path):
    np.save(tmp_path / "frame.npy", camera_frames(1)[0])

    def run(name, *options):
        script = BENCHMARKS / f"daemon_{name}.py"
        return json.loads(subprocess.check_output([sys.executable, script, tmp_path, *options]))

    return run


def test_soak(run):
    report = run("soak", "--requests", "3200")
    assert report["answered_once"] == 3200
    assert report["clients_killed"] > 0
    assert report["received"] > 3200


def test_rows_pass_in_less_memory_than_their_size(run):
    report = run("rows", "--size", "200MB")
    assert report["bytes"] >= 200e6
    assert max(report["daemon_peak_mb"], report["client_peak_mb"]) < 150


def test_speed_reports_every_figure(run):
    assert set(run("speed", "--rounds", "1")) == {"512x512", "64x64", "frames_per_second"}


def test_operations_are_timed_on_every_input():
    command = [sys.executable, BENCHMARKS / "daemon_operations.py", "--rounds", "1"]
    assert subprocess.check_output(command, text=True).count(" / ") == 8 * 7 + 3
