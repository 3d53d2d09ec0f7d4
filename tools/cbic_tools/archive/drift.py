"""Notices when a sensor's frames no longer resemble those of its library."""

from collections import deque
from dataclasses import dataclass

import numpy as np

import cbic
from cbic_tools.coder import LocalCoder
from cbic_tools.raster import Array

Probe = tuple[int, int]
"""The size of a patch with the archive's library, and with the built-in one."""

_PATCH_SAMPLES = 1 << 16
_LEAST_PROBES, _MOST_PROBES = 4, 8
_TOLERANCE = 1.03


@dataclass
class ProbingCoder(LocalCoder):
    """Also measures the middle of the first array that it encodes."""

    probe: Probe | None = None

    def encode(self, array: Array, axes: str | None) -> bytes:
        if not self.probe:
            patch = array
            while patch.size > _PATCH_SAMPLES:
                axis = int(np.argmax(patch.shape))
                length = patch.shape[axis]
                patch = patch[(slice(None),) * axis + (slice(length // 4, length * 3 // 4),)]
            builtin = LocalCoder(None, self.effort, threads=1)
            self.probe = len(super().encode(patch, axes)), len(builtin.encode(patch, axes))
        return super().encode(array, axes)


class Drift:
    """Compares with the built-in library, so that a busier scene is not taken for drift."""

    def __init__(self, library: cbic.Library) -> None:
        self._library_id = library.id
        self._probes: deque[Probe] = deque(maxlen=_MOST_PROBES)
        self.report = ""
        notes = library.notes
        costs = dict(notes.get("held_out_bits_per_sample", {}))
        # What searching the library saved when it was built; half of that may be lost.
        searched = costs.pop("library", 0) if notes.get("search") == "library" else 0
        expected = searched / min(costs.values()) if searched and costs else 1
        self._limit = _TOLERANCE * (1 + expected) / 2

    def sets_in(self, probe: Probe, path: str) -> bool:
        """True once, at the probe that shows it."""
        self._probes.append(probe)
        own, builtin = map(sum, zip(*self._probes, strict=True))
        if self.report or len(self._probes) < _LEAST_PROBES or own <= builtin * self._limit:
            return False
        self.report = (
            f"drift: the frames up to {path} no longer suit library {self._library_id}; "
            f"they take {own / builtin:.0%} of their size with the built-in one. "
            "Nothing is lost. To save more, `cbic build` on recent frames, and pass it with -l"
        )
        return True
