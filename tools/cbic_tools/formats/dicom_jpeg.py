"""A pydicom plug-in that reads JPEG-LS and lossless JPEG with imagecodecs."""

from typing import Any

import imagecodecs
from pydicom import uid
from pydicom.pixels.decoders.base import get_decoder

DECODER_DEPENDENCIES = dict.fromkeys(
    (uid.JPEGLSLossless, uid.JPEGLSNearLossless, uid.JPEGLossless, uid.JPEGLosslessSV1),
    ("imagecodecs",),
)


def is_available(syntax: str) -> bool:
    return syntax in DECODER_DEPENDENCIES


def decode_frame(frame: bytes, runner: Any) -> bytes:
    is_jpeg_ls = runner.transfer_syntax in uid.JPEGLSTransferSyntaxes
    samples = (
        imagecodecs.jpegls_decode(frame) if is_jpeg_ls else imagecodecs.ljpeg_decode(frame)
    )
    runner.set_option("planar_configuration", 0)
    return samples.astype(f"<u{runner.bits_allocated // 8}").tobytes()


def register() -> None:
    for syntax in DECODER_DEPENDENCIES:
        get_decoder(syntax).add_plugin("cbic", (__name__, decode_frame.__name__))
