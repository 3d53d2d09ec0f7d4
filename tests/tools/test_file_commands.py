import io
import re
import shutil
import subprocess
import sys
import zlib

import imagecodecs
import msgpack
import netpbmfile
import numpy as np
import pytest
import sample_files as samples
import tifffile
from astropy.io import fits
from cli_runs import flip, info, run, started
from frames import camera_frames
from PIL import Image
from sample_files import FRAME, RGB, SIGNED, STACK

import cbic
from cbic_tools.coder import LocalCoder
from cbic_tools.unpacking import unpack


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def pack(tmp_path):
    def pack(write, *options, name="in"):
        write(tmp_path / name)
        run("encode", name, "-o", "in.cbic", *options)
        return tmp_path / "in.cbic"

    return pack


def names(folder):
    return sorted(path.name for path in folder.iterdir())


READERS = {
    ".npy": np.load,
    ".tif": tifffile.imread,
    ".fits": fits.getdata,
    ".png": imagecodecs.imread,
    ".pnm": netpbmfile.imread,
}


@pytest.mark.parametrize("suffix", READERS)
@pytest.mark.parametrize("pixels", [FRAME, RGB, np.moveaxis(STACK, 0, -1)])
def test_another_suffix_converts_the_pixels(pixels, suffix, pack):
    write = samples.dicom(
        np.ascontiguousarray(pixels), colours="RGB" if pixels.ndim == 3 else "MONOCHROME2"
    )
    assert "without the metadata" in run("decode", pack(write), "-o", "out" + suffix).err
    np.testing.assert_array_equal(READERS[suffix]("out" + suffix), pixels)


@pytest.mark.parametrize(
    ("write", "output"),
    [
        (samples.npy(SIGNED[0] - 3000), "out.png"),
        (samples.npy(FRAME / 3), "out.pgm"),
        (samples.npy(FRAME), "out.pbm"),
        (samples.npy(RGB), "out.pgm"),
        (samples.npy(FRAME * 1j), "out.fits"),
        (samples.tiff(STACK), "out.png"),
        (samples.tiff(FRAME), "out.jpg"),
        (samples.tiff(FRAME), "out.dcm"),
        (samples.fits_with_table, "out.npy"),
        (samples.raw(b"text"), "out.tif"),
    ],
)
def test_a_conversion_that_would_lose_bits_is_refused(write, output, pack, tmp_path):
    assert "in.cbic" in run("decode", pack(write), "-o", output, status=1).err
    assert names(tmp_path) == ["in", "in.cbic"]


def test_one_image_of_several_can_be_chosen(pack):
    run("decode", pack(samples.fits_with_table), "-o", "out.npy", "--image", 2)
    np.testing.assert_array_equal(np.load("out.npy"), SIGNED / 3)


def test_a_conversion_applies_a_palette(pack):
    picture = Image.fromarray(RGB).quantize(40)
    run("decode", pack(lambda path: picture.save(path, "PNG")), "-o", "out.npy")
    np.testing.assert_array_equal(np.load("out.npy"), picture.convert("RGB"))


def test_a_conversion_says_that_a_scale_is_not_applied(pack):
    hdu = fits.PrimaryHDU(SIGNED)
    hdu.header["BSCALE"] = 0.5
    assert "BSCALE 0.5" in run("decode", pack(hdu.writeto), "-o", "out.npy").err
    np.testing.assert_array_equal(np.load("out.npy"), SIGNED)


def test_a_misnamed_file_comes_back_under_its_own_suffix(pack, tmp_path):
    run("decode", pack(samples.tiff(FRAME), name="in.png"), "-o", "out.png")
    assert (tmp_path / "out.png").read_bytes() == (tmp_path / "in.png").read_bytes()


def test_a_bare_stream_is_described_and_converted(tmp_path):
    (tmp_path / "stream").write_bytes(cbic.encode(SIGNED))
    assert info("stream")["shape"] == [3, 70, 90]
    run("decode", "stream", "-o", "out.tif")
    np.testing.assert_array_equal(tifffile.imread("out.tif"), SIGNED, strict=True)
    assert "not a cbic stream" in run("info", "out.tif", status=1).err


def test_a_library_is_found_beside_the_file(pack, camera_library, tmp_path):
    packed = pack(samples.tiff(FRAME), "-l", camera_library.path)
    assert info(packed)["library"] == info(camera_library.path)["id"] == camera_library.id
    assert camera_library.id in run("decode", packed, "-o", "out", status=1).err
    assert (
        camera_library.id in run("decode", packed, "-o", "out", "-l", "builtin", status=1).err
    )
    shutil.copy(camera_library.path, tmp_path)
    run("decode", packed, "-o", "out")
    assert (tmp_path / "out").read_bytes() == (tmp_path / "in").read_bytes()


def test_nothing_is_overwritten_unless_told(pack, tmp_path):
    packed, output = pack(samples.tiff(FRAME)), tmp_path / "out"
    output.write_text("mine")
    assert "--force" in run("decode", packed, "-o", output, status=1).err
    assert "is the input" in run("encode", output, "-o", output, "--force", status=1).err
    assert output.read_text() == "mine"
    run("decode", packed, "-o", output, "--force")
    assert output.read_bytes() == (tmp_path / "in").read_bytes()


def test_a_folder_is_pointed_to_the_right_command():
    assert "cbic ingest" in run("encode", ".", "-o", "out", status=1).err
    assert "cbic list" in run("info", ".", status=1).err


def test_the_output_of_a_private_file_is_private(tmp_path):
    (tmp_path / "in").touch(0o600)
    run("encode", "in", "-o", "out")
    assert (tmp_path / "out").stat().st_mode & 0o777 == 0o600


def test_a_daemon_codes_the_pixels_and_its_errors_are_messages(
    pack, tmp_path_factory, tmp_path
):
    endpoint = f"ipc://{tmp_path_factory.mktemp('ipc')}/s"
    with started("serve", "--bind", endpoint, "--workers", 1) as daemon:
        packed = pack(samples.tiff(FRAME), "--daemon", endpoint)
        run("decode", packed, "-o", "out", "--daemon", endpoint)
        refusal = run("encode", "in", "-o", "x", "--daemon", endpoint, "-l", "nope", status=1)
        report = run("replay", "in", "--daemon", endpoint, "-l", "auto", "--peers")
        daemon.terminate()
        daemon.wait()
    assert info(packed)["kept"] == "exact"
    assert (tmp_path / "out").read_bytes() == (tmp_path / "in").read_bytes()
    assert "nope" in refusal.err
    assert "library auto" in report.out


def test_a_fits_file_is_coded_without_loading_a_format_library(pack):
    script = """if True:
        import sys
        from cbic_tools.cli import main
        assert main(["encode", "in", "-o", "again.cbic"]) == 0
        assert main(["info", "in.cbic"]) == main(["decode", "in.cbic", "-o", "out"]) == 0
        assert not {"astropy", "imagecodecs", "pydicom", "tifffile"} & sys.modules.keys()
    """
    pack(samples.fits_with_table)
    subprocess.run([sys.executable, "-c", script], check=True)


def test_no_flipped_bit_or_cut_gives_a_wrong_file(pack, tmp_path):
    content = pack(samples.tiff(FRAME[:24, :40])).read_bytes()
    original = (tmp_path / "in").read_bytes()
    for at in range(len(content)):
        with pytest.raises(cbic.Error):
            unpack(io.BytesIO(content[:at]), io.BytesIO(), LocalCoder(), tmp_path)
        flipped, output = bytearray(content), io.BytesIO()
        flipped[at] ^= 1 << at % 8
        try:
            unpack(io.BytesIO(flipped), output, LocalCoder(), tmp_path)
        except cbic.Error:
            continue
        assert output.getvalue() == original


def sealed(data):
    return data + zlib.crc32(data).to_bytes(4, "little")


@pytest.mark.parametrize(
    ("start", "fields", "named"),
    [
        (b"\2\0\0\0", {}, "format version 2"),
        (b"\1\0\4\0", {}, "reserved flags 0x0004"),
        (b"\1\0\0\0", {"cipher": 1}, "'cipher'"),
        (b"\1\0\0\0", {"kept": "elsewhere"}, "'elsewhere'"),
        (b"\1\0\0\0", {"kept": "recompressed", "format": "GIF"}, "recompressed 'GIF'"),
    ],
)
def test_what_a_later_release_wrote_is_refused_by_name(start, fields, named, tmp_path):
    summary = msgpack.packb({"kept": "bytes", "sha256": bytes(32)} | fields)
    record = sealed(b"\x89REC" + bytes(4) + len(summary).to_bytes(8, "little") + summary)
    (tmp_path / "new").write_bytes(sealed(b"\x89CBF\r\n\x1a\n" + start) + record)
    message = run("decode", "new", "-o", "out", status=1).err
    assert named in message
    assert "later release" in message


LARGE = camera_frames(1, shape=(1100, 1100))[0]


@pytest.mark.parametrize("suffix", [".tif", ".png"])
@pytest.mark.parametrize("damage", ["flip", "cut"])
def test_salvage_recovers_sound_tiles_and_names_the_rest(damage, suffix, pack, tmp_path):
    packed = pack(lambda path: imagecodecs.imwrite(path, LARGE), name="in" + suffix)
    middle = packed.stat().st_size * 2 // 3
    if damage == "flip":
        flip(packed, middle)
    else:
        packed.write_bytes(packed.read_bytes()[:middle])
    run("decode", packed, "-o", "out" + suffix, status=1)
    assert len(names(tmp_path)) == 2

    report = run("decode", packed, "-o", "out" + suffix, "--salvage", status=3).err
    expected = LARGE.copy()
    for box in re.findall(r"lost image 1, samples \[(.*)\]", report):
        sides = [slice(*map(int, side.split(":"))) for side in box.split(",")]
        expected[tuple(sides[1:3] if len(sides) == 4 else sides)] = 0
    assert 0.4 < np.mean(expected == LARGE) < 1
    np.testing.assert_array_equal(imagecodecs.imread("out" + suffix), expected)


@pytest.mark.parametrize("position", [2, 40])
def test_salvage_survives_damage_to_the_header(position, pack, tmp_path):
    packed = pack(samples.tiff(FRAME))
    flip(packed, position)
    run("decode", packed, "-o", "out", status=1)
    run("decode", packed, "-o", "out", "--salvage", status=3 if position == 40 else 0)
    assert (tmp_path / "out").read_bytes() == (tmp_path / "in").read_bytes()
