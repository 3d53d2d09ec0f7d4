"""Checks of parameters and arrays, which raise ValueError with the cause."""

from collections.abc import Iterable
from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.utils._param_validation import (
    Interval,
    StrOptions,
    validate_parameter_constraints,
)
from sklearn.utils.validation import validate_data

from cbic_analysis.limits import check_memory

Floats = NDArray[np.float64]
Labels = NDArray[np.intp]
Seed = int | np.random.RandomState | None
Constraints = dict[str, list[Any]]
"""For each parameter, what it may be, in the form that scikit-learn's estimators use."""

_LARGEST = 1e50


class _Count(Interval):
    def is_satisfied_by(self, value: Any) -> bool:
        return not isinstance(value, bool) and bool(super().is_satisfied_by(value))


COUNT = _Count(Integral, 1, 1 << 31, closed="left")
FINITE = Interval(Real, None, None, closed="neither")
POSITIVE = Interval(Real, 0, None, closed="neither")
NON_NEGATIVE = Interval(Real, 0, None, closed="left")
FRACTION = Interval(Real, 0, 1, closed="neither")


def up_to(most: float) -> Any:
    return Interval(Real, 0, most, closed="right")


def one_of(names: Iterable[str]) -> Any:
    return StrOptions(set(names))


def check_parameters(caller: str, **values: tuple[Any, list[Any]]) -> None:
    """Each keyword is a parameter's value, and a list of what it may be."""
    validate_parameter_constraints(
        {name: allowed for name, (_, allowed) in values.items()},
        {name: value for name, (value, _) in values.items()},
        caller,
    )


def finite(name: str, values: ArrayLike) -> Floats:
    try:
        array = np.asarray(values)
    except ValueError:
        raise ValueError(f"{name} has rows of different lengths") from None
    if array.dtype.kind not in "biuf":
        raise ValueError(f"{name} must hold real numbers, not {array.dtype}")
    if not np.isfinite(array).all():
        raise ValueError(f"{name} contains NaN or infinity")
    return array.astype(np.float64, copy=False)


def check_points(estimator: Any, X: ArrayLike, **options: Any) -> Floats:
    """scikit-learn's `validate_data`, by default as doubles whose powers stay in range."""
    if isinstance(X, np.ndarray) and X.dtype != np.float64:
        check_memory("converting the points to doubles", 8 * X.size)
    points: Floats = validate_data(estimator, X, **{"dtype": np.float64, **options})
    peak = float(max(points.max(), -points.min()))
    if peak > _LARGEST or (options.get("reset", True) and 0 < peak < 1 / _LARGEST):
        size = "large" if peak > 1 else "small"
        raise ValueError(f"the data is too {size}: its greatest magnitude is {peak:g}")
    return points


def check_sign(user: str, values: Floats, *, zero: bool) -> None:
    """Refuse negative values, and also zeros unless `zero` allows them."""
    least = values.min(initial=1)
    if least < 0 or (least == 0 and not zero):
        found = "Negative values" if least < 0 else "Zeros"
        needed = "non-negative" if zero else "positive"
        raise ValueError(f"{found} in data are outside the domain of {user}: use {needed} ones")


def check_samples(job: str, samples: int, needed: int) -> None:
    if samples < needed:
        raise ValueError(f"too few samples: {job} needs {needed:,}, and n_samples={samples}")
