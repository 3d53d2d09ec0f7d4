"""Builds a library from one picture of a stereo pair that scikit-image ships,
starts a daemon, and replays the other picture through it."""

import shlex
import subprocess
import sys
from importlib.resources import files
from pathlib import Path
from tempfile import TemporaryDirectory


def start(*words: object) -> "subprocess.Popen[bytes]":
    arguments = list(map(str, words))
    print("\n$ cbic", shlex.join(arguments), flush=True)
    return subprocess.Popen([sys.executable, "-m", "cbic_tools", *arguments])


def run(*words: object) -> None:
    if status := start(*words).wait():
        sys.exit(status)


def main() -> None:
    samples = files("skimage") / "data"
    with TemporaryDirectory() as name:
        folder = Path(name)
        endpoint = f"ipc://{folder}/socket"
        run("build", samples / "motorcycle_left.png", "-o", folder / "camera.cbl")
        with start(
            "serve", "--bind", endpoint, "--libraries", folder, "--store", folder / "store"
        ) as daemon:
            try:
                efforts = ["-e", "fast", "-e", "high", "-e", "max"]
                run(
                    "replay",
                    samples / "motorcycle_right.png",
                    "--daemon",
                    endpoint,
                    "-l",
                    "camera",
                    *efforts,
                )
            finally:
                daemon.terminate()


if __name__ == "__main__":
    main()
