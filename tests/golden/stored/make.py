"""Writes `data/`: files, an archive, Zarr arrays and an HDF5 file, made from synthetic images.

Every later release must restore them, so once they are released, add to them and never run
this again. `data/sums.json` is taken from the originals, not from what cbic makes of them.
"""

import json
import os
import shutil
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import h5py
import numpy as np
import png
import zarr
from astropy.io import fits

import cbic
import cbic.hdf5
import cbic.zarr
from cbic.numcodecs import Cbic
from cbic_tools.archive.families import Family
from cbic_tools.archive.manifest import Manifest

HERE = Path(__file__).parent
sys.path += [str(HERE.parents[1]), str(HERE.parents[1] / "tools")]

import sample_files as samples  # noqa: E402
from cli_runs import info, listed, run  # noqa: E402
from stored_sums import sum_of_array, sum_of_file, sums_of_tree  # noqa: E402

DATA = HERE / "data"
STACK = np.ascontiguousarray(samples.STACK[:2, :24, :40])
FRAME, RGB = STACK[0], np.ascontiguousarray(samples.RGB[:24, :40])
MASK = samples.MASK[:90, :99]


def picture(pixels, **options):
    def write(path):
        writer = png.Writer(pixels.shape[1], len(pixels), compression=0, **options)
        with path.open("wb") as file:
            writer.write(file, pixels.reshape(len(pixels), -1).tolist())

    return write


def fits_with_table(path):
    table = fits.BinTableHDU.from_columns([fits.Column("n", "J", array=[1, 2])])
    fits.HDUList([fits.PrimaryHDU(FRAME), table, fits.ImageHDU(STACK / 4)]).writeto(path)


FILES = {
    "exact": {
        "pages.tif": samples.tiff(STACK),
        "tiles.tif": samples.tiff(RGB, photometric="rgb", tile=(16, 16)),
        "12-bits.tif": samples.tiff(FRAME[:, :39], bitspersample=12),
        "table.fits": fits_with_table,
        "frames.dcm": samples.dicom(STACK.astype("i2") - 1000),
        "frame.pgm": samples.raw(b"P5 40 24 4095\n", FRAME.astype(">u2").tobytes()),
        "mask.pbm": samples.raw(b"P4 99 90\n", np.packbits(MASK, axis=1).tobytes()),
        "fortran.npy": samples.npy(np.asfortranarray(STACK.T.astype(">f4"))),
    },
    "recompressed": {
        "packbits.tif": samples.tiff(FRAME, compression="packbits"),
        "deep.png": picture(FRAME, bitdepth=16, greyscale=True, gamma=0.5),
        "interlaced.png": picture(RGB, greyscale=False, interlace=True),
        "palette.png": picture(MASK * 3, bitdepth=2, palette=[(n, 0, 9) for n in range(4)]),
    },
    "bytes": {"notes.txt": samples.raw(b"A clear night.\n" * 9), "empty": samples.raw()},
}


def make_files(work):
    (DATA / "files").mkdir()
    sums = {}
    for kept, writers in FILES.items():
        for name, write in writers.items():
            write(work / name)
            run("encode", work / name, "-o", DATA / "files" / f"{name}.cbic")
            assert info(DATA / "files" / f"{name}.cbic")["kept"] == kept, name
            sums[name] = sum_of_file(work / name, by_content=kept == "recompressed")
    return sums


def make_archive(work, library):
    """With an entry of every type, and two versions of one file."""
    source, archive, sums = work / "source", DATA / "archive", {}
    (source / "night 1").mkdir(parents=True)
    (source / "latest").symlink_to("night 1")
    (source / "night 1" / "log 100%.txt").write_text("A clear night.\n")
    for frame in STACK:
        samples.tiff(frame)(source / "night 1" / "frame.tif")
        run("ingest", source, archive, "-l", library.path)
        sums[max(entry["number"] for entry in listed(archive))] = sums_of_tree(source)
    with Manifest(archive) as manifest:
        manifest.append([Family("uint16 x1", np.ones((2, 3)), [], 1000).to_entry("fast")])
    return sums


def make_zarr(library):
    layout = {"data": STACK, "chunks": (1, 24, 32)}
    for name, codec in {"3": None, "3-library": library}.items():
        serializer = cbic.zarr.CbicCodec(codec)
        zarr.create_array(
            DATA / f"{name}.zarr", **layout, serializer=serializer, compressors=None
        )
    cbic.zarr.store_libraries(DATA / "3-library.zarr")
    zarr.create_array(DATA / "2.zarr", **layout, compressors=Cbic(), zarr_format=2, order="F")
    return {path.name: sum_of_array(STACK) for path in sorted(DATA.glob("*.zarr"))}


def make_hdf5(library):
    with h5py.File(DATA / "frames.h5", "w") as file:
        for name, codec in {"builtin": None, "library": library}.items():
            options = cbic.hdf5.options(codec)
            file.create_dataset(name, data=STACK.astype(">u2"), chunks=(1, 24, 32), **options)
        cbic.hdf5.store_libraries(file)
    return dict.fromkeys(["builtin", "library"], sum_of_array(STACK))


def main():
    shutil.rmtree(DATA, ignore_errors=True)
    DATA.mkdir()
    with TemporaryDirectory() as folder:
        work = Path(folder)
        os.environ["XDG_DATA_HOME"] = folder  # the plug-ins install their library there
        library = cbic.build_library(samples.STACK, work / "camera.cbl", ["fast"])
        sums = {
            "files": make_files(work),
            "archive": make_archive(work, library),
            "zarr": make_zarr(library),
            "hdf5": make_hdf5(library),
        }
    (DATA / "sums.json").write_text(json.dumps(sums, indent=1, sort_keys=True) + "\n")


if __name__ == "__main__":
    main()
