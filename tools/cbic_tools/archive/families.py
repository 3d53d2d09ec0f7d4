"""Sorts a sample of the files into families, whose frames one library can serve."""

from base64 import b64decode, b64encode
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from cbic_analysis.similarity import context_model
from cbic_analysis.similarity.pixels import as_image
from cbic_tools.archive.entry import Entry
from cbic_tools.archive.sampling import Sampler, spread_over
from cbic_tools.raster import Array

_MOST_FILES = 512
# In extra bits a pixel. Scenes of one sensor mostly lie within 1, and sensors beyond 2.
_WIDEST_FAMILY = 1.5


@dataclass(frozen=True)
class Family:
    kind: str
    """The dtype and the number of bands, which its frames share."""
    model: Array
    """The mean of their context models."""
    files: list[Entry]
    """Those of its files that the sample met."""
    size: float
    """The bytes of files that they stand for."""

    def to_entry(self, effort: str) -> Entry:
        profile = b64encode(self.model.astype("<f2").tobytes()).decode()
        return Entry(
            "family", kind=self.kind, effort=effort, profile=profile, considered=int(self.size)
        )

    def resembles(self, known: Entry) -> bool:
        profile = b64decode(known.profile)
        if known.kind != self.kind or len(profile) != 2 * self.model.size:
            return False
        model = np.frombuffer(profile, "<f2").reshape(self.model.shape)
        return context_model.distance(self.model, model) < _WIDEST_FAMILY


def _joined(singles: list[Family]) -> list[Family]:
    """Families of one file each, and of one kind, by average linkage."""
    from scipy.cluster import hierarchy
    from scipy.spatial.distance import squareform

    if len(singles) == 1:
        return singles
    distances = squareform(context_model.all_distances(single.model for single in singles))
    tree = hierarchy.linkage(distances, "average")
    labels = hierarchy.fcluster(tree, _WIDEST_FAMILY, "distance")
    groups = [[singles[n] for n in np.flatnonzero(labels == label)] for label in set(labels)]
    return [
        Family(
            group[0].kind,
            np.mean([single.model for single in group], axis=0),
            [file for single in group for file in single.files],
            sum(single.size for single in group),
        )
        for group in groups
    ]


def find_families(
    sampler: Sampler, files: Iterable[Entry], size: int, to_come: int
) -> list[Family]:
    """For `to_come` bytes like `files`, which take `size`. The largest comes first."""
    by_kind: dict[str, list[Family]] = defaultdict(list)
    for entry, places in spread_over(files, max(size / _MOST_FILES, 1)):
        share = len(places) * to_come / min(size, _MOST_FILES)
        for frame in sampler.frames_of(entry, [0.5], share):
            image = as_image(np.atleast_1d(frame.pixels))
            kind = f"{image.dtype.name} x{image.shape[-1]}"
            by_kind[kind].append(Family(kind, context_model.fit(image), [entry], share))
    families = [family for singles in by_kind.values() for family in _joined(singles)]
    return sorted(families, key=lambda family: -family.size)
