"""Files and manifests that pass their checksums, yet make no sense."""

import hashlib
import io
import json
import random
import struct
import tracemalloc
import zlib
from importlib import import_module
from pathlib import Path

import numpy as np
import pytest
import sample_files as samples
import zstandard
from cli_runs import flip, run

import cbic
from cbic_tools.archive.entry import Entry
from cbic_tools.container import Part, Reader, Summary, Writer

LITTLE_MEMORY = 20 << 20


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("name", ["container", "manifest"])
def test_a_fuzzer_finds_nothing_in_a_few_mutations(name, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "fuzz")
    fuzzer, chance = import_module(name), random.Random(0)
    seeds = list(fuzzer.seeds(tmp_path))
    assert len(seeds) > 5
    for _ in range(150):
        data = bytearray(chance.choice(seeds))
        data[chance.randrange(len(data))] ^= 1 << chance.randrange(8)
        fuzzer.check(bytes(data), tmp_path)


def write_container(parts, plain=b"", **summary):
    summary = {"kept": "exact", "size": len(plain)} | summary
    with Path("in.cbic").open("wb") as file:
        writer = Writer(file, Summary(sha256=hashlib.sha256(plain).digest(), **summary))
        for part, payload in parts:
            writer.add(part, payload)


def zstd_part(data, offset=0):
    return Part(codec="zstd", extents=[(offset, len(data))]), zstandard.compress(data)


def decode_in_little_memory(*options, status):
    tracemalloc.start()
    try:
        outcome = run("decode", "in.cbic", "-o", "out", *options, status=status)
        assert tracemalloc.get_traced_memory()[1] < LITTLE_MEMORY
    finally:
        tracemalloc.stop()
    return outcome.err


def test_a_stream_larger_than_its_place_is_not_decoded():
    stream = cbic.encode(np.zeros((2 * LITTLE_MEMORY >> 12, 1 << 12), "u1"))
    write_container([(Part(codec="cbic", extents=[(0, 4)]), stream)], bytes(4))
    assert "does not fit" in decode_in_little_memory(status=1)
    assert "nothing in it" in decode_in_little_memory("--salvage", status=1)


def test_a_large_file_that_is_cut_is_salvaged_into_a_sparse_one():
    write_container([zstd_part(b"end", (1 << 32) - 3)], size=1 << 32)
    assert "cut short" in decode_in_little_memory(status=1)
    assert "lost bytes 0 to" in decode_in_little_memory("--salvage", status=3)
    assert Path("out").stat().st_size == 1 << 32
    Path("out").unlink()


@pytest.mark.parametrize(
    ("part", "cause"),
    [
        (Part(codec="zstd", extents=[(0, (1 << 28) + 1)]), "out of range"),
        (Part(codec="cbic", extents=[(0, 0)], tile=[1, 1], bits=1), "out of range"),
        (Part(codec="zstd", extents=[(0, 1)] * (1 << 21)), "record at byte"),
    ],
)
def test_a_part_past_its_limits_is_refused(part, cause):
    write_container([(part, b"")], size=1 << 30)
    assert cause in decode_in_little_memory(status=1)


def test_a_png_whose_parts_make_no_png_is_refused():
    plain = b"\x89PNG\r\n\x1a\n" + bytes(99)
    write_container([zstd_part(plain)], plain, kept="recompressed", format="PNG")
    assert "cannot be read as PNG" in run("decode", "in.cbic", "-o", "out", status=1).err


def test_salvage_gives_up_on_overlapping_false_records():
    false_record = b"\x89REC" + bytes(4) + struct.pack("<II", 1 << 22, 0)
    Path("in.cbic").write_bytes(false_record * 300_000)
    assert "false records" in decode_in_little_memory("--salvage", status=1)


def test_salvage_ignores_the_records_of_a_file_held_inside():
    noise = np.random.default_rng(0).bytes(9000)
    write_container([zstd_part(noise)], noise)
    inner = Path("in.cbic").read_bytes()
    outer = noise[::-1] + inner
    write_container([zstd_part(inner, 9000), zstd_part(outer[:9000])], outer)
    content = Path("in.cbic").read_bytes()
    assert inner[-9050:] in content
    _, (first_payload, _) = next(Reader(io.BytesIO(content)).parts())
    flip(Path("in.cbic"), first_payload - 1)
    run("decode", "in.cbic", "-o", "out", "--salvage", status=3)
    assert Path("out").read_bytes() == outer[:9000] + bytes(len(inner))


def write_manifest(body, name="manifest.jsonl"):
    body = body.encode()[1:] + b"\n"
    line = b'{"crc32":"%08x",' % zlib.crc32(body) + body
    Path(name).write_bytes(Entry("archive", version=1).to_line() + line)


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"type": "device"}, "type 'device', which needs a later release"),
        ({"type": "folder", "target": "x"}, "field 'target'"),
        ({"type": "file", "kept": "elsewhere"}, "'elsewhere', which needs a later release"),
        ({"type": "folder", "number": 1 << 63}, "number is out of range"),
        ({"type": "folder", "mode": -1}, "mode is out of range"),
        ({"type": "library"}, "names no library"),
        ({"type": "library", "library": "../x"}, "library is out of range"),
        ({"type": "family", "profile": "x"}, "profile is out of range"),
    ],
)
def test_an_entry_that_makes_no_sense_is_refused_by_name(fields, cause):
    write_manifest(json.dumps({"number": 1} | fields))
    assert cause in run("list", ".", status=1).err


def test_an_entry_that_nests_deeply_is_refused():
    write_manifest('{"type":' + "[" * 50_000)
    assert "makes no sense" in run("list", ".", status=1).err


def test_a_time_beyond_the_calendar_is_listed():
    write_manifest(json.dumps({"type": "folder", "number": 1, "path": "a", "mtime_ns": 10**27}))
    assert "a/" in run("list", ".").out


def test_the_manifests_of_two_archives_are_not_merged():
    Path("twins").mkdir()
    for path, name in [("a", "manifest.jsonl"), ("b", "twins/manifest.jsonl")]:
        write_manifest(json.dumps({"type": "folder", "number": 1, "path": path}), name)
    assert "two different entries" in run("verify", ".", status=1).err


def test_a_packed_row_past_the_limit_is_kept_as_bytes():
    Path("in").write_bytes(b"P4 300000000 1\n" + bytes(300_000_000 // 8))
    assert "packed row is past the limit" in run("encode", "in", "-o", "out").err


def test_a_tiff_that_claims_to_be_huge_is_kept_as_bytes():
    for side, rows, cause in [(20_000, 20_000, "strip is past"), (40_000, 4_000, "200 times")]:
        strips = iter([zlib.compress(b"")] * (side // rows))
        options = {"shape": (side, side), "dtype": "u1", "rowsperstrip": rows}
        samples.tiff(strips, compression="zlib", **options)("in")
        assert cause in run("encode", "in", "-o", "out", "--force").err
