"""The clustering methods that the daemon and `cbic cluster` serve."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, is_dataclass
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

import cbic
import cbic_analysis
from cbic_analysis.limits import cancellable
from cbic_analysis.threads import importing, one_thread


@dataclass(frozen=True)
class Method:
    estimator: str
    """The name of an estimator in this package."""
    results: tuple[str, ...] = ()
    """Its fitted attributes to return beside `labels`, without their last underscore."""
    presets: Mapping[str, Any] = field(default_factory=dict)
    """Parameters that the method's name implies."""

    def build(self) -> Any:
        with importing:
            return getattr(cbic_analysis, self.estimator)(**self.presets)


METHODS = {
    "structures": Method("StructureFinder", ("shapes",)),
    "rra": Method("RRA", ("shapes",)),
    "msv": Method("MSV", ("shapes",)),
    "gpca": Method("GPCA", ("bases", "dimensions")),
    **{
        f"gpca-{variant}": Method("GPCA", ("bases", "dimensions"), {"robust": variant})
        for variant in ("trimming", "influence", "ransac")
    },
    "alc": Method("ALC", ("n_clusters", "distortion", "coding_length")),
    "motions": Method("MotionSegmentation"),
    "bregman-kmeans": Method("BregmanKMeans", ("cluster_centers", "inertia")),
    "bregman-mixture": Method("BregmanMixture", ("weights", "parameters", "probabilities")),
    "beta-mixture": Method("BetaMixture", ("weights", "parameters", "probabilities")),
    "gmeans": Method("GMeans", ("n_clusters", "cluster_centers")),
}


def _plain(value: Any) -> Any:
    if isinstance(value, list):
        return [_plain(item) for item in value]
    return asdict(value) if is_dataclass(value) and not isinstance(value, type) else value


def _check_counts(parameters: Mapping[str, Any], points: ArrayLike) -> None:
    """A method may set memory aside for each cluster before it looks at the points."""
    for name in ("n_clusters", "n_shapes"):
        count = parameters.get(name)
        if isinstance(count, Integral) and int(count) > (rows := len(np.atleast_1d(points))):
            raise ValueError(f"too few samples: {name} is {count:,}, and n_samples={rows}")


def cluster(
    points: ArrayLike,
    method: str = "structures",
    parameters: Mapping[str, Any] | None = None,
    cancel: cbic.Cancel | None = None,
) -> dict[str, Any]:
    """Fit the method of that name on one thread, and return `labels` and its other results.

    Raises:
        ValueError: The method, a parameter or the points cannot be used.
        cbic.CancelledError: `cancel` was set.
    """
    if method not in METHODS:
        raise ValueError(f"method is {method!r}, not one of {', '.join(METHODS)}")
    chosen = METHODS[method]
    estimator = chosen.build()
    known = estimator.get_params(deep=False)
    for name in parameters or {}:
        if name not in known:
            raise ValueError(f"{method} has no parameter {name!r}; it has {', '.join(known)}")
    estimator.set_params(**(parameters or {}))
    _check_counts(parameters or {}, points)
    with cancellable(cancel), one_thread():
        labels = estimator.fit_predict(points)
    results = {name: _plain(getattr(estimator, f"{name}_")) for name in chosen.results}
    return {"labels": labels, **results}
