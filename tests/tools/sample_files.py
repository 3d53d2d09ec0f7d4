"""Writers of seeded files, one for each kind that is to come back byte for byte."""

import numpy as np
import pydicom
import tifffile
from astropy.io import fits
from frames import camera_frames
from pydicom import uid

STACK = np.stack(camera_frames(3, shape=(70, 90)))
FRAME = STACK[0]
RGB = np.moveaxis(STACK >> 4, 0, -1).astype(np.uint8, order="C")
SIGNED = STACK.astype(np.int16) - 1000
MASK = np.kron(np.median(FRAME) < FRAME, np.ones((3, 3), bool))


def tiff(pixels, **options):
    options.setdefault("photometric", "minisblack")
    return lambda path: tifffile.imwrite(path, pixels, **options)


def npy(pixels):
    def write(path):
        with path.open("wb") as file:
            np.save(file, pixels)

    return write


def raw(*parts):
    return lambda path: path.write_bytes(b"".join(parts))


def dicom(pixels, syntax=uid.ExplicitVRLittleEndian, colours="MONOCHROME2", preamble=True):
    def write(path):
        dataset = pydicom.Dataset()
        dataset.SOPClassUID, dataset.SOPInstanceUID = uid.CTImageStorage, "1.2.3"
        dataset.set_pixel_data(
            pixels, colours, 8 * pixels.itemsize, generate_instance_uid=False
        )
        if syntax.is_compressed:
            dataset.compress(syntax, generate_instance_uid=False)
        dataset.file_meta.TransferSyntaxUID = syntax
        if not preamble:
            del dataset.file_meta
        dataset.save_as(path, implicit_vr=syntax.is_implicit_VR, enforce_file_format=preamble)

    return write


def fits_with_table(path):
    table = fits.BinTableHDU.from_columns([fits.Column("n", "PJ()", array=[[1], [2] * 900])])
    fits.HDUList([fits.PrimaryHDU(FRAME), table, fits.ImageHDU(SIGNED / 3)]).writeto(path)


def pyramid(path, **options):
    with tifffile.TiffWriter(path) as writer:
        writer.write(FRAME, subifds=1, tile=(32, 32), **options)
        writer.write(FRAME[::2, ::2], subfiletype=1, **options)


BIG_ENDIAN = FRAME.astype(">u2").tobytes()
PADDED_WITH_ONES = ~np.packbits(~MASK, axis=1)

# Each writer, and the arrays that the file holds.
UNCOMPRESSED = {
    "tiff strips": (tiff(FRAME, rowsperstrip=9), [FRAME]),
    "tiff pages": (tiff(SIGNED), [SIGNED]),
    "tiff tiles": (tiff(RGB, photometric="rgb", tile=(32, 48)), [RGB]),
    "tiff planar": (tiff(STACK, photometric="rgb", planarconfig="separate"), [STACK]),
    "tiff volume": (tiff(STACK, volumetric=True, tile=(2, 16, 32)), [STACK]),
    "tiff bilevel": (tiff(MASK), [MASK]),
    "tiff 12 bits": (tiff(FRAME[:, :89], bitspersample=12), [FRAME[:, :89]]),
    "tiff pyramid": (pyramid, [FRAME, FRAME[::2, ::2]]),
    "bigtiff": (tiff(FRAME.astype("f4"), bigtiff=True, byteorder=">"), [FRAME]),
    "ome": (tiff(STACK, ome=True), [STACK]),
    "imagej, one page described": (tiff(STACK, imagej=True, truncate=True), [STACK]),
    "fits": (fits_with_table, [FRAME, SIGNED / 3]),
    "dicom frames": (dicom(SIGNED), [SIGNED]),
    "dicom colour": (dicom(RGB, colours="RGB"), [RGB]),
    "dicom, no preamble": (dicom(FRAME, uid.ImplicitVRLittleEndian, preamble=False), [FRAME]),
    "pgm": (raw(b"P5\n# note\n90 70\n4095\n", BIG_ENDIAN), [FRAME]),
    "pgm, two": (raw(*[b"P5 90 70 65535\n", BIG_ENDIAN] * 2), [FRAME, FRAME]),
    "pbm": (raw(b"P4\n270 210\n", PADDED_WITH_ONES.tobytes()), [MASK]),
    "npy": (npy(SIGNED.astype(">i4")), [SIGNED]),
    "npy fortran": (npy(np.asfortranarray(RGB)), [RGB]),
}
