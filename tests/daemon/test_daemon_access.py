"""Who can reach the daemon, and how an operator runs it."""

import json
import os
import re
import shutil
import socket
import subprocess

import numpy as np
import pytest
import zmq
from daemons import COMMAND, cbic_command, wait_until
from frames import assert_identical, camera_frames
from raw_client import RawClient

import cbic
from cbic_protocol import Client, Code, DeadlineError, Error

FRAME = camera_frames(1)[0]


def mode(path):
    return path.stat().st_mode & 0o777


def refusal(*words, **environment):
    result = cbic_command(*words, **environment)
    assert result.returncode and "Traceback" not in result.stderr
    return result.stderr


def test_with_no_options_the_socket_is_private_and_found(folder, monkeypatch):
    monkeypatch.setenv("XDG_DATA_HOME", str(folder))
    monkeypatch.setenv("CBIC_WORKERS", "3")
    path = folder / "cbic" / "run" / "daemon.sock"
    with subprocess.Popen([*COMMAND, "serve"], umask=0) as process:
        try:
            with Client() as client:
                data = client.encode(FRAME)
            assert (mode(path), mode(path.parent)) == (0o600, 0o700)
            status = json.loads(cbic_command("status", "--json").stdout)
            text = cbic_command("status").stdout
        finally:
            process.terminate()
    assert process.returncode == 0 and not path.exists()
    assert (status["pid"], status["workers"], status["served"]) == (
        process.pid,
        3,
        {"encode": 1},
    )
    assert status["versions"]["cbic"] == cbic.__version__
    assert 0 < status["bytes_in"] - FRAME.nbytes < 300
    assert 0 < status["bytes_out"] - len(data) < 100
    assert status["latency_ms"]["encode"]["p99"] > 0
    assert re.search(r"encode +1 served; ms: p50", text)
    assert "no daemon at" in refusal("status", "--timeout", 1)


def test_a_live_daemon_keeps_its_socket(folder, start_daemon):
    daemon = start_daemon("--socket-mode", "660")
    assert mode(folder / "socket") == 0o660
    assert "another daemon" in refusal("serve", "--bind", daemon.endpoint)
    (folder / "socket.lock").unlink()
    assert "another daemon" in refusal("serve", "--bind", daemon.endpoint)
    with daemon.client() as client:
        assert client.status()["pid"] == daemon.process.pid


def test_other_files_and_sockets_are_left_alone(folder):
    (folder / "file").write_text("precious")
    assert "not a socket" in refusal("serve", "--bind", f"ipc://{folder}/file")
    assert (folder / "file").read_text() == "precious"
    with socket.socket(socket.AF_UNIX) as other:
        other.bind(os.fspath(folder / "other"))
        other.listen()
        assert "another daemon" in refusal("serve", "--bind", f"ipc://{folder}/other")
        assert (folder / "other").is_socket()


@pytest.mark.parametrize(
    ("words", "environment", "cause"),
    [
        (["--bind", "tcp://127.0.0.1:*"], {}, "TCP needs --key"),
        (["--bind", "ipc://@cbic-test"], {}, "could not be kept private"),
        (["--max-message", "2GiB"], {}, "above the protocol's limit"),
        ([], {"CBIC_IDLE_SECONDS": "-1"}, "--idle-seconds"),
    ],
)
def test_unsafe_or_wrong_options_are_refused(words, environment, cause):
    assert cause in refusal("serve", *words, **environment)


def test_tcp_admits_only_listed_keys(folder, start_daemon):
    for name in ("server", "friend", "stranger"):
        assert cbic_command("keygen", folder / name).returncode == 0
    assert mode(folder / "friend.key_secret") == 0o600
    assert "File exists" in refusal("keygen", folder / "friend")
    allowed = folder / "allowed"
    allowed.mkdir()
    (allowed / "broken.key").write_bytes(b"\xff not a key")
    shutil.copy(folder / "friend.key", allowed)
    keys = "--key", folder / "server.key_secret", "--allow", allowed
    daemon = start_daemon("--bind", "tcp://127.0.0.1:*", *keys)
    endpoint = re.search(r"tcp://\S+", daemon.log)[0]

    def connect(name, server="server", timeout=30):
        key, server_key = folder / f"{name}.key_secret", folder / f"{server}.key"
        return Client(endpoint, timeout, key=key, server_key=server_key)

    with connect("friend") as client:
        assert_identical(client.decode(client.encode(FRAME)), FRAME)
    with pytest.raises(Error, match="TCP needs"):
        Client(endpoint)
    with RawClient(endpoint, rcvtimeo=300, sndtimeo=300) as plain, pytest.raises(zmq.Again):
        plain.call("status")
    with (
        connect("friend", "stranger", 0.3) as client,
        pytest.raises(DeadlineError, match="key"),
    ):
        client.status()
    with connect("stranger") as client:
        for _ in range(2):
            with pytest.raises(Error) as raised:
                client.status()
            assert raised.value.code == Code.UNAUTHORIZED
        shutil.copy(folder / "stranger.key", allowed)
        assert client.status()["received"] == 3
    from_environment = cbic_command(
        "status",
        CBIC_ENDPOINT=endpoint,
        CBIC_CLIENT_KEY=str(folder / "friend.key_secret"),
        CBIC_SERVER_KEY=str(folder / "server.key"),
    )
    assert f"pid {daemon.process.pid}" in from_environment.stdout
    assert "refused client key" in daemon.log
    daemon.process.terminate()
    assert daemon.process.wait() == 0


def test_sigterm_lets_an_open_stream_finish(start_daemon):
    daemon = start_daemon()
    with daemon.client() as client:
        encoder = client.row_encoder()
        data = encoder.push(FRAME)
        daemon.process.terminate()
        wait_until(lambda: client.status()["stopping"])
        data += encoder.push(FRAME) + encoder.finish()
    assert daemon.process.wait() == 0
    assert_identical(cbic.decode(data), np.concatenate([FRAME, FRAME]))
