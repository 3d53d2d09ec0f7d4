"""A slow decoder for the `fast` effort, which shows that the format pages suffice.

It follows docs/stream-format.md, docs/library-format.md and docs/model.md, and shares nothing
with the codec. Change it from those pages, never from the codec's source.
"""

from .bits import FormatError
from .stream import decode

__all__ = ["FormatError", "decode"]
