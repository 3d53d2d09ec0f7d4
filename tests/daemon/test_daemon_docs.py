import os
import re
import shutil
import socket
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from daemons import cbic_command
from frames import assert_identical, camera_frames

import cbic

ROOT = Path(__file__).parents[2]
UNIT = (ROOT / "daemon" / "cbic.service").read_text()
PROGRAMS = Path(sys.executable).parent


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / "docs" / page).read_text(), re.S)


def test_the_clients_examples_run_and_the_recorder_loses_no_row(
    start_daemon, folder, tmp_path, monkeypatch
):
    daemon, names = start_daemon(), {}
    monkeypatch.setenv("CBIC_ENDPOINT", daemon.endpoint)
    monkeypatch.chdir(tmp_path)
    exec("".join(blocks("daemon-clients.md", "python")), names)
    assert np.array_equal(names["restored"], names["frames"])

    (scan,) = camera_frames(1, shape=(1000, 2048))

    def camera():
        for first in range(0, len(scan), 50):
            if first == 600:
                daemon.restart()
            yield scan[first : first + 50]

    with daemon.client() as client:
        names["record"](client, camera(), folder)
    first, last = (path.read_bytes() for path in sorted(folder.glob("*.cbic")))
    assert_identical(np.concatenate([*cbic.RowDecoder().push(first), cbic.decode(last)]), scan)


@pytest.mark.parametrize("script", blocks("daemon.md", "sh"), ids=lambda text: text.split()[0])
def test_the_operators_commands_run(folder, script):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        script = script.replace(":7355", f":{probe.getsockname()[1]}")
    script = script.replace("cbic status", "cbic status --timeout 60")
    path = f"{PROGRAMS}{os.pathsep}{os.environ['PATH']}"
    printed = subprocess.check_output(
        ["bash", "-ec", f"trap 'kill $!; wait' EXIT\n{script}"],
        cwd=folder,
        env=os.environ | {"PATH": path, "XDG_DATA_HOME": str(folder)},
        text=True,
    )
    assert "serving, pid" in printed


def test_the_operators_page_and_the_unit_match_the_options():
    options = set(re.findall(r"\[--([a-z-]+) ", cbic_command("serve", "--help").stdout))
    page = (ROOT / "docs" / "daemon.md").read_text().partition("## Libraries")[0]
    assert set(re.findall(r"`--([a-z-]+)`", page)) == options
    used = {name.lower().replace("_", "-") for name in re.findall(r"=CBIC_(\w+)=", UNIT)}
    assert {"bind"} <= used <= options


@pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="needs systemd")
def test_systemd_accepts_the_unit(tmp_path):
    unit = tmp_path / "cbic.service"
    unit.write_text(UNIT.replace("/opt/cbic/bin", str(PROGRAMS)))
    result = subprocess.run(["systemd-analyze", "verify", unit], capture_output=True, text=True)
    assert result.returncode == 0 and "cbic.service" not in result.stderr, result.stderr


def test_only_cluster_needs_the_other_packages():
    script = """
import sys, cbic_daemon, cbic_protocol
cbic_daemon.Settings(), cbic_protocol.transport.resolve_endpoint(None)
assert not {"cbic_analysis", "lazy_loader", "platformdirs"} & sys.modules.keys()"""
    subprocess.run([sys.executable, "-c", script], check=True)
