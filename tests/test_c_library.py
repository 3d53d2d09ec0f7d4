"""The C library on its own: installed, sanitized, and on the other architecture."""

import os
import platform
import subprocess
from pathlib import Path

import pytest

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
    def configure_and_build(*definitions, source=ROOT):
        folder = tmp_path_factory.mktemp("build")
        flags = [f"-D{d}" for d in ("CBIC_WERROR=ON", "CBIC_TESTS=ON", *definitions)]
        run(tool("cmake"), "-S", source, "-B", folder, *flags)
        run(tool("cmake"), "--build", folder, "--parallel", os.cpu_count())
        return folder

    return configure_and_build


@pytest.fixture(scope="module")
def native(build):
    return build("CMAKE_INSTALL_LIBDIR=lib", "CBIC_ANALYSIS=ON")


@pytest.fixture(scope="module")
def installed(native, tool, tmp_path_factory):
    prefix = tmp_path_factory.mktemp("prefix")
    run(tool("cmake"), "--install", native, "--prefix", prefix)
    return prefix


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


def test_the_interface_is_sound_under_sanitizers(build):
    flags = "-O1 -fsanitize=address,undefined -fno-sanitize-recover=all"
    folder = build("CMAKE_BUILD_TYPE=None", f"CMAKE_C_FLAGS={flags}")
    run(folder / "csrc/tests/test_api")


def test_streams_cross_between_architectures(build, native, text_library, tool, tmp_path):
    foreign = build(
        "CMAKE_SYSTEM_NAME=Linux",
        f"CMAKE_SYSTEM_PROCESSOR={OTHER}",
        f"CMAKE_C_COMPILER={tool(f'{OTHER}-linux-gnu-gcc')}",
    )
    here = [native / "csrc/tests/test_exchange"]
    there = [
        tool(f"qemu-{OTHER}"),
        "-L",
        f"/usr/{OTHER}-linux-gnu",
        foreign / "csrc/tests/test_exchange",
    ]
    for writer, reader in [(here, there), (there, here)]:
        run(*writer, "write", tmp_path / "streams", text_library.path)
        run(*reader, "read", tmp_path / "streams", text_library.path)
