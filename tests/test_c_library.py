"""The C library on its own: installed, sanitized, and on the other architecture."""

import hashlib
import os
import platform
import re
import subprocess
from pathlib import Path

import pytest
from golden_streams import FOLDER, LIBRARIES, SUMS

ROOT = Path(__file__).parents[1]
OTHER = "aarch64" if platform.machine() == "x86_64" else "x86_64"


def run(*words, **environment):
    result = subprocess.run(
        list(map(str, words)), env=os.environ | environment, capture_output=True, text=True
    )
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


@pytest.fixture(scope="module")
def build(tool, tmp_path_factory):
    def configure_and_build(*definitions, source=ROOT, target="all"):
        folder = tmp_path_factory.mktemp("build")
        flags = [f"-D{d}" for d in ("CBIC_WERROR=ON", "CBIC_TESTS=ON", *definitions)]
        run(tool("cmake"), "-S", source, "-B", folder, *flags)
        run(tool("cmake"), "--build", folder, "--parallel", os.cpu_count(), "--target", target)
        return folder

    return configure_and_build


@pytest.fixture(scope="module")
def native(build):
    return build("CMAKE_INSTALL_LIBDIR=lib")


@pytest.fixture(scope="module")
def installed(native, tool, tmp_path_factory):
    """By the manual's command, with the build that is already made."""
    home = tmp_path_factory.mktemp("home")
    (command,) = re.findall(r"```sh\n(.*)\n```", (ROOT / "docs/python.md").read_text())
    command = command.replace("-S .", f"-S {ROOT}").replace(" build", f" {native}")
    run(tool("sh"), "-c", command, HOME=str(home))
    return home / ".local"


def test_the_example_builds_with_cmake(build, installed):
    folder = build(f"CMAKE_PREFIX_PATH={installed}", source=ROOT / "csrc/examples")
    assert run(folder / "round_trip") == run(folder / "round_trip_static")


@pytest.mark.parametrize("static", [[], ["--static"]], ids=["shared", "static"])
def test_the_example_builds_with_pkg_config(installed, static, tool, tmp_path):
    search = str(installed / "lib/pkgconfig")
    flags = run(
        tool("pkg-config"), *static, "--cflags", "--libs", "cbic", PKG_CONFIG_PATH=search
    )
    source, program = ROOT / "csrc/examples/round_trip.c", tmp_path / "round_trip"
    run(
        tool("cc"),
        "-std=c11",
        "-Wall",
        "-Wpedantic",
        "-Werror",
        *static,
        source,
        *flags.split(),
        "-o",
        program,
    )
    assert run(program, LD_LIBRARY_PATH=str(installed / "lib")).startswith("153600 bytes in ")


def test_the_library_exports_its_header_and_keeps_no_state(installed, tool):
    header = (installed / "include/cbic.h").read_text()
    exported = run(
        tool("nm"), "-D", "--defined-only", "-j", installed / "lib/libcbic.so"
    ).split()
    assert "cbic_encode" in exported
    assert [name for name in exported if f"{name}(" not in header] == []
    sections = [
        line.split()
        for line in run(tool("size"), "-A", installed / "lib/libcbic.a").splitlines()
    ]
    assert {words[1] for words in sections if words[:1] in ([".data"], [".bss"])} == {"0"}


@pytest.fixture(scope="module")
def sanitized(build):
    flags = "-O1 -fsanitize=address,undefined -fno-sanitize-recover=all"
    return build("CMAKE_BUILD_TYPE=None", f"CMAKE_C_FLAGS={flags}")


@pytest.fixture(scope="module")
def emulated(build, tool):
    """Gives the command that runs a test program built for the other architecture."""
    foreign = build(
        "CMAKE_SYSTEM_NAME=Linux",
        f"CMAKE_SYSTEM_PROCESSOR={OTHER}",
        f"CMAKE_C_COMPILER={tool(f'{OTHER}-linux-gnu-gcc')}",
    )
    emulator = tool(f"qemu-{OTHER}"), "-L", f"/usr/{OTHER}-linux-gnu"
    return lambda name: [*emulator, foreign / "csrc/tests" / name]


@pytest.mark.parametrize(
    "program",
    [
        *(f"tests/test_{name}" for name in ("api", "allocations", "threads")),
        *(f"fuzz/seeds_{name}" for name in ("stream", "library", "samples", "points")),
    ],
)
def test_the_interface_is_sound_under_sanitizers(sanitized, program):
    run(sanitized / "csrc" / program)


def test_threads_do_not_race(build):
    flags = "CMAKE_BUILD_TYPE=None", "CMAKE_C_FLAGS=-O0 -fsanitize=thread"
    folder = build(*flags, target="test_threads")
    run(folder / "csrc/tests/test_threads")


@pytest.mark.parametrize("where", ["native", "sanitized", "emulated"])
def test_golden_streams_decode_with_every_set_of_kernels(where, request, tmp_path):
    built = request.getfixturevalue(where)
    program = built("test_golden") if callable(built) else [built / "csrc/tests/test_golden"]
    streams = [FOLDER / f"{name}.cbic" for name in SUMS]
    # Fresh memory is filled with junk, on which no pixel may depend.
    run(*program, tmp_path, *LIBRARIES, "--", *streams, MALLOC_PERTURB_="1")
    for name, (_, _, digest) in SUMS.items():
        decoded = [path.read_bytes() for path in tmp_path.glob(f"{name}.cbic.*")]
        assert {hashlib.sha256(samples).hexdigest() for samples in decoded} == {digest}


def test_streams_cross_between_architectures(native, emulated, tmp_path):
    here, there = [native / "csrc/tests/test_exchange"], emulated("test_exchange")
    for writer, reader in [(here, there), (there, here)]:
        run(*writer, "write", tmp_path / "streams", FOLDER / "text.cbl")
        run(*reader, "read", tmp_path / "streams", FOLDER / "text.cbl")
