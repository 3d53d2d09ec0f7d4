"""The package, installed and run away from the checkout."""

import shutil
import subprocess
import sys
import tarfile
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
CHECK = """
import sys, numpy, cbic, cbic_daemon, cbic_protocol
assert cbic.__file__.startswith(sys.prefix)
frame = numpy.arange(9000, dtype="u2").reshape(90, 100)
data = cbic.encode(frame)
assert len(data) < 1000 and (cbic.decode(data) == frame).all()
"""


def run(*words, cwd=None):
    result = subprocess.run(list(map(str, words)), cwd=cwd, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def install_and_use(requirement, folder, *, whole):
    run(sys.executable, "-m", "venv", folder / "venv")
    programs = folder / "venv/bin"
    # The codec, client and daemon must work with the few that they are said to need.
    chosen = (
        [requirement]
        if whole
        else ["--no-deps", requirement, "numpy", "cffi", "pycparser", "pyzmq", "msgpack"]
    )
    run(programs / "pip", "install", "--no-compile", *chosen)
    run(programs / "python", "-c", CHECK, cwd=folder)
    return programs


@pytest.fixture
def sources(tool, tmp_path):
    """The working tree as a repository of its own."""
    git, copy = tool("git"), tmp_path / "sources"
    listed = run(git, "ls-files", "-z", "--cached", "--others", "--exclude-standard", cwd=ROOT)
    for name in filter(None, listed.split("\0")):
        if (ROOT / name).exists():
            (copy / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, copy / name)
    identity = ["-c", "user.name=test", "-c", "user.email=test@localhost"]
    for words in (["init"], ["add", "."], [*identity, "commit", "-m", "Sources"]):
        run(git, *words, cwd=copy)
    return copy


def test_a_wheel_built_from_the_sdist_runs_every_part(sources, tmp_path):
    run(sys.executable, "-m", "build", sources, "--outdir", tmp_path / "dist")
    with tarfile.open(next((tmp_path / "dist").glob("*.tar.gz"))) as sdist:
        assert any(name.endswith("/LICENSE") for name in sdist.getnames())
    programs = install_and_use(next((tmp_path / "dist").glob("*.whl")), tmp_path, whole=True)

    save = "import numpy; numpy.save('a.npy', numpy.arange(9000, dtype='u2').reshape(90, 100))"
    run(programs / "python", "-c", save, cwd=tmp_path)
    for words in (
        "encode a.npy -o a.cbic",
        "decode a.cbic -o b.npy",
        "replay a.npy",
        "explain a.npy -o a.png",
    ):
        run(programs / "cbic", *words.split(), cwd=tmp_path)
    assert (tmp_path / "a.npy").read_bytes() == (tmp_path / "b.npy").read_bytes()


def test_a_git_url_installs(sources, tmp_path):
    programs = install_and_use(f"git+{sources.as_uri()}", tmp_path, whole=False)
    assert run(programs / "cbic", "--version").startswith("cbic ")


def test_the_demo_prints_its_table():
    table = run(sys.executable, ROOT / "scripts/demo.py")
    assert all(codec in table for codec in ("cbic fast", "JPEG-LS", "JPEG XL e9"))
