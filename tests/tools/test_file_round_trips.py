import io
import zlib

import imagecodecs
import numpy as np
import png
import pydicom
import pytest
import sample_files as samples
import tifffile
from astropy.io import fits
from cli_runs import info, run
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from sample_files import FRAME, MASK, RGB, STACK, UNCOMPRESSED

from cbic_tools import extents
from cbic_tools.images import read_images
from cbic_tools.raster import Raster


def round_trip(original, *options):
    packed, restored = original.with_name("packed"), original.with_name("restored")
    run("encode", original, "-o", packed, *options)
    run("decode", packed, "-o", restored)
    return info(packed), restored


@pytest.fixture
def original(tmp_path):
    return tmp_path / "no suffix"


@pytest.mark.parametrize("kind", UNCOMPRESSED)
def test_uncompressed_pixels_are_coded_and_come_back_byte_for_byte(kind, original):
    write, arrays = UNCOMPRESSED[kind]
    write(original)
    facts, restored = round_trip(original)
    assert facts["kept"] == "exact", facts
    assert facts["images"] == [
        f"{'x'.join(map(str, array.shape))} {text.split()[1]}"
        for array, text in zip(arrays, facts["images"], strict=True)
    ]
    assert restored.read_bytes() == original.read_bytes()
    for image, array in zip(read_images(original), arrays, strict=True):
        np.testing.assert_array_equal(image.pixels, array)


def tags_of(page):
    layout = ("Compression", "Predictor", "Offsets", "ByteCounts")
    return {tag.code: repr(tag.value) for tag in page.tags if not tag.name.endswith(layout)}


GEO_TAGS = [(33550, "d", 3, (30.0, 30.0, 0.0)), (65000, "s", 0, "a vendor's own")]


@pytest.mark.parametrize(
    "write",
    [
        samples.tiff(FRAME, compression="lzw", rowsperstrip=4, extratags=GEO_TAGS),
        samples.tiff(STACK, compression="zlib", byteorder=">", imagej=True),
        samples.tiff(STACK, compression="zstd", predictor=True, bigtiff=True, ome=True),
        samples.tiff(RGB, photometric="rgb", compression="packbits", tile=(32, 32)),
        samples.tiff(FRAME.astype("f4"), compression="lzw", predictor=3),
        samples.tiff(MASK, compression="packbits"),
        lambda path: samples.pyramid(path, compression="lzw"),
    ],
)
def test_a_compressed_tiff_keeps_its_samples_and_tags(write, original):
    write(original)
    facts, restored = round_trip(original)
    assert facts["kept"] == "recompressed", facts
    with tifffile.TiffFile(original) as before, tifffile.TiffFile(restored) as after:
        for one, other in zip(before.series[0].levels, after.series[0].levels, strict=True):
            np.testing.assert_array_equal(one.asarray(), other.asarray(), strict=True)
            assert tags_of(one.keyframe) == tags_of(other.keyframe)


def test_libtiff_reads_a_restored_tiff_that_it_wrote(original):
    Image.fromarray(RGB).save(original, "TIFF", compression="tiff_lzw", artist="Someone")
    facts, restored = round_trip(original)
    assert facts["kept"] == "recompressed"
    np.testing.assert_array_equal(imagecodecs.tiff_decode(restored.read_bytes()), RGB)
    with Image.open(restored) as image:
        assert image.tag_v2[315] == "Someone"


def write_png(path, pixels, extra=(), **options):
    content = io.BytesIO()
    writer = png.Writer(pixels.shape[1], len(pixels), compression=0, **options)
    writer.write(content, pixels.reshape(len(pixels), -1).tolist())
    *chunks, end = png.Reader(bytes=content.getvalue()).chunks()
    with path.open("wb") as file:
        png.write_chunks(file, [*chunks, *extra, end])


def png_content(path):
    chunks = [c for c in png.Reader(bytes=path.read_bytes()).chunks() if c[0] != b"IDAT"]
    return chunks, [list(row) for row in png.Reader(bytes=path.read_bytes()).read()[2]]


@pytest.mark.parametrize("interlace", [False, True])
@pytest.mark.parametrize(
    ("pixels", "options"),
    [
        (MASK.astype("u1"), {"bitdepth": 1, "greyscale": True}),
        (FRAME >> 8, {"bitdepth": 4, "greyscale": True, "transparent": 3}),
        (FRAME >> 8, {"bitdepth": 4, "palette": [(n, 0, 9, n) for n in range(16)]}),
        (RGB[..., :2], {"greyscale": True, "alpha": True}),
        (np.moveaxis(STACK, 0, -1), {"bitdepth": 16, "greyscale": False, "gamma": 0.5}),
    ],
)
def test_a_png_keeps_its_samples_and_chunks(pixels, options, interlace, original):
    write_png(original, pixels, [(b"tEXt", b"Title\0x")], interlace=interlace, **options)
    facts, restored = round_trip(original)
    assert facts["kept"] == "recompressed", facts
    assert png_content(restored) == png_content(original)
    np.testing.assert_array_equal(read_images(original)[0].pixels, pixels)


def test_a_png_of_many_rows_is_filtered_across_its_slices(original):
    pixels = np.tile(FRAME, (16, 12))
    original.write_bytes(imagecodecs.png_encode(pixels, 0))
    facts, restored = round_trip(original)
    assert facts["kept"] == "recompressed"
    np.testing.assert_array_equal(imagecodecs.png_decode(restored.read_bytes()), pixels)


def test_an_image_after_random_groups_is_found(original):
    groups = fits.GroupData(STACK, parnames=["u"], pardata=[[1, 2, 3]], bitpix=16)
    fits.HDUList([fits.GroupsHDU(groups), fits.ImageHDU(FRAME)]).writeto(original)
    facts, restored = round_trip(original)
    assert facts["images"] == ["70x90 int16"]
    assert restored.read_bytes() == original.read_bytes()


def cut(write):
    def write_cut(path):
        write(path)
        path.write_bytes(path.read_bytes()[:7000])

    return write_cut


NOISE = np.random.default_rng(0).integers(0, 256, (40, 40), np.uint8)


@pytest.mark.parametrize(
    ("write", "reason"),
    [
        (samples.raw(), "not an image"),
        (samples.raw(b"P1 is the first plate\n"), "not an image"),
        (samples.raw(b"P2 2 1 9\n1 2\n"), "as text"),
        (samples.npy(np.array(["text"])), "not numbers"),
        (samples.npy(NOISE), "smaller"),
        (samples.tiff(RGB, photometric="rgb", compression="jpeg"), "JPEG"),
        (samples.dicom(FRAME, pydicom.uid.RLELossless), "RLE"),
        (lambda path: fits.CompImageHDU(FRAME).writeto(path), "compressed already"),
        (lambda path: write_png(path, RGB, [(b"iDOT", b"")], greyscale=False), "iDOT"),
        (cut(samples.tiff(FRAME)), "cut short"),
        (cut(samples.tiff(FRAME, compression="lzw")), "cut short"),
        (cut(samples.fits_with_table), "cut short"),
        (cut(samples.dicom(FRAME)), "cut short"),
        (cut(samples.npy(FRAME)), "cut short"),
        (cut(lambda path: write_png(path, RGB, greyscale=False)), "cut short"),
    ],
)
def test_what_cannot_be_coded_is_kept_as_its_bytes(write, reason, original):
    write(original)
    facts, restored = round_trip(original)
    assert facts["kept"] == "bytes"
    assert reason in facts["reason"]
    assert restored.read_bytes() == original.read_bytes()


def test_identical_keeps_the_bytes_of_a_png(original):
    write_png(original, RGB, greyscale=False)
    facts, restored = round_trip(original, "--identical")
    assert facts["kept"] == "bytes"
    assert restored.read_bytes() == original.read_bytes()


def test_the_trial_restore_catches_bits_that_the_samples_leave_out(original):
    samples.tiff(FRAME[:, :89], bitspersample=12)(original)
    content = bytearray(original.read_bytes())
    content[-1] |= 1  # padding at the end of the last row
    original.write_bytes(content)
    facts, restored = round_trip(original)
    assert "trial restore" in facts["reason"]
    assert restored.read_bytes() == content


def test_a_png_that_claims_to_be_huge_is_not_decoded(original):
    header = (60000).to_bytes(4) * 2 + bytes([8, 0, 0, 0, 0])
    with original.open("wb") as file:
        png.write_chunks(
            file, [(b"IHDR", header), (b"IDAT", zlib.compress(b"")), (b"IEND", b"")]
        )
    assert "limit" in round_trip(original)[0]["reason"]


@pytest.mark.parametrize("syntax", ["JPEGLSLossless", "JPEGLosslessSV1"])
def test_the_pixels_of_a_compressed_dicom_can_be_read(syntax, original):
    samples.dicom(FRAME)(original)
    dataset = pydicom.dcmread(original)
    encode = imagecodecs.jpegls_encode if "LS" in syntax else imagecodecs.ljpeg_encode
    dataset.PixelData = pydicom.encaps.encapsulate([bytes(encode(FRAME))])
    dataset.file_meta.TransferSyntaxUID = getattr(pydicom.uid, syntax)
    dataset.save_as(original)
    np.testing.assert_array_equal(read_images(original)[0].pixels, FRAME)


@given(
    st.lists(st.tuples(st.integers(1, 5), st.integers(1, 4)), min_size=2, max_size=4),
    st.sampled_from([0, 1, 5, 12]),
    st.integers(1, 600),
)
def test_blocks_are_the_parts_of_the_array_that_their_origins_name(sides, bits, limit):
    shape, tile = tuple(n * t for n, t in sides), tuple(t for _, t in sides)
    array = np.random.default_rng(0).integers(0, 1 << (bits or 16), shape, np.uint16)
    stored = bytes(Raster(shape, array.dtype, [], tile=tile, bits=bits).to_bytes(array))
    half = len(stored) // 2
    file = io.BytesIO(stored[half:] + stored[:half])
    places = [(len(stored) - half, half), (0, len(stored) - half)]
    covered = np.zeros(shape, int)
    for origin, block in Raster(shape, array.dtype, places, tile=tile, bits=bits).blocks(limit):
        box = tuple(slice(at, at + n) for at, n in zip(origin, block.shape, strict=True))
        assert np.array_equal(block.to_array(extents.read(file, block.extents)), array[box])
        covered[box] += 1
    assert (covered == 1).all()
