"""Daemons for tests to talk to."""

import os
import subprocess
import sys
import threading
import time

import cbic
from cbic_protocol import Client

COMMAND = [sys.executable, "-m", "cbic_tools"]


def cbic_command(*words, **environment):
    return subprocess.run(
        [*COMMAND, *map(str, words)],
        env=os.environ | environment,
        capture_output=True,
        text=True,
        timeout=60,
    )


def wait_until(condition):
    deadline = time.monotonic() + 30
    while not (result := condition()):
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.005)
    return result


class Daemon:
    """A `cbic serve` process, with its socket, libraries and log in one folder."""

    def __init__(self, folder, *options):
        self.endpoint = f"ipc://{folder}/socket"
        self.libraries, self.store = folder / "libraries", folder / "store"
        self.libraries.mkdir(exist_ok=True)
        self._log = folder / "log"
        self._words = [
            *("--bind", self.endpoint, "--workers", 2),
            *("--libraries", self.libraries, "--store", self.store),
            *options,
        ]
        self.start()

    def start(self):
        with self._log.open("w") as log:
            self.process = subprocess.Popen(
                [*COMMAND, "serve", *map(str, self._words)], stderr=log
            )
        wait_until(lambda: " serving " in self.log or self.process.poll() is not None)
        assert self.process.poll() is None, self.log

    @property
    def log(self):
        return self._log.read_text()

    def client(self, timeout=30):
        return Client(self.endpoint, timeout)

    def kill(self):
        self.process.kill()
        self.process.wait()

    def restart(self):
        self.kill()
        self.start()


class Gate:
    """Stands in for clustering: it runs until the test lets it end, or it is cancelled."""

    def __init__(self):
        self.opened = threading.Event()
        self.started, self.cancelled = [], []

    def __call__(self, method, points, parameters, cancel):
        self.started.append(parameters.get("tag"))
        while not self.opened.wait(0.002):
            if cancel.is_set():
                self.cancelled.append(parameters.get("tag"))
                raise cbic.CancelledError
        return {"labels": points, **parameters}
