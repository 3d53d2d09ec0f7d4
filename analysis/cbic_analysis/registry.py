"""The clustering methods that the daemon and `cbic cluster` serve."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, is_dataclass
from typing import Any

from numpy.typing import ArrayLike

import cbic
import cbic_analysis
from cbic_analysis.limits import cancellable


@dataclass(frozen=True)
class Method:
    estimator: str
    """The name of an estimator in this package."""
    results: tuple[str, ...] = ()
    """Its fitted attributes to return beside `labels`, without their last underscore."""


METHODS = {
    "structures": Method("StructureFinder", ("shapes",)),
    "rra": Method("RRA", ("shapes",)),
    "msv": Method("MSV", ("shapes",)),
}


def _plain(value: Any) -> Any:
    if isinstance(value, list):
        return [_plain(item) for item in value]
    return asdict(value) if is_dataclass(value) and not isinstance(value, type) else value


def cluster(
    points: ArrayLike,
    method: str = "structures",
    parameters: Mapping[str, Any] | None = None,
    cancel: cbic.Cancel | None = None,
) -> dict[str, Any]:
    """Fit the method of that name, and return `labels` and its other results.

    Raises:
        ValueError: The method, a parameter or the points cannot be used.
        cbic.CancelledError: `cancel` was set.
    """
    if method not in METHODS:
        raise ValueError(f"method is {method!r}, not one of {', '.join(METHODS)}")
    chosen = METHODS[method]
    estimator = getattr(cbic_analysis, chosen.estimator)().set_params(**(parameters or {}))
    with cancellable(cancel):
        labels = estimator.fit_predict(points)
    results = {name: _plain(getattr(estimator, f"{name}_")) for name in chosen.results}
    return {"labels": labels, **results}
