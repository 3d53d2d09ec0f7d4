"""The convex functions that generate Bregman divergences."""

from abc import ABC, abstractmethod

import numpy as np
from scipy.special import kl_div, xlogy

from cbic_analysis.validation import FINITE, Floats, check_parameters, check_sign, one_of


class BregmanGenerator(ABC):
    """A convex function F of one coordinate, to be summed over all. Subclass it for your own.

    The divergence of p from q is B_F(k(p), k(q)), where k is `represent`.
    """

    @abstractmethod
    def value(self, x: Floats) -> Floats: ...

    @abstractmethod
    def gradient(self, x: Floats) -> Floats: ...

    @abstractmethod
    def inverse_gradient(self, slope: Floats) -> Floats: ...

    @abstractmethod
    def curvature(self, x: Floats) -> Floats:
        """The second derivative."""

    def represent(self, values: Floats) -> Floats:
        """The monotone map k. It raises ValueError for values outside the domain."""
        with np.errstate(all="ignore"):
            if not np.isfinite(self.value(values)).all():
                raise ValueError(f"the data is outside the domain of {type(self).__name__}")
        return values

    def restore(self, x: Floats) -> Floats:
        """The inverse of `represent`."""
        return x

    def interior(self, x: Floats) -> Floats:
        """`x`, moved just off any edge of the domain where the gradient is infinite."""
        return x

    def between(self, x: Floats, y: Floats) -> Floats:
        """The divergence of represented vectors, which lie along the last axis."""
        return np.asarray(self.terms(x, y).sum(axis=-1))

    def terms(self, x: Floats, y: Floats) -> Floats:
        """What each coordinate adds to the divergence."""
        return np.maximum(self.value(x) - self.value(y) - (x - y) * self.gradient(y), 0)


class Squared(BregmanGenerator):
    def __init__(self, scale: float = 1) -> None:
        self.scale = scale

    def value(self, x: Floats) -> Floats:
        return self.scale * x * x

    def gradient(self, x: Floats) -> Floats:
        return 2 * self.scale * x

    def inverse_gradient(self, slope: Floats) -> Floats:
        return slope / (2 * self.scale)

    def curvature(self, x: Floats) -> Floats:
        return np.full_like(x, 2 * self.scale)

    def represent(self, values: Floats) -> Floats:
        return values

    def between(self, x: Floats, y: Floats) -> Floats:
        difference = x - y
        return np.asarray(self.scale * np.einsum("...i,...i", difference, difference))


class Beta(BregmanGenerator):
    """F'' is x to the power `beta - 2`. Itakura-Saito is 0, and Kullback-Leibler is 1."""

    def __init__(self, beta: float, name: str) -> None:
        self.beta = float(beta)
        self.name = name

    def value(self, x: Floats) -> Floats:
        if self.beta == 0:
            return -np.log(x)
        if self.beta == 1:
            return np.asarray(xlogy(x, x) - x)
        return x**self.beta / (self.beta * (self.beta - 1))

    def gradient(self, x: Floats) -> Floats:
        return np.log(x) if self.beta == 1 else x ** (self.beta - 1) / (self.beta - 1)

    def inverse_gradient(self, slope: Floats) -> Floats:
        if self.beta == 1:
            return np.exp(slope)
        return (slope * (self.beta - 1)) ** (1 / (self.beta - 1))

    def curvature(self, x: Floats) -> Floats:
        return x ** (self.beta - 2)

    def represent(self, values: Floats) -> Floats:
        check_sign(self.name, values, zero=self.beta > 0)
        return super().represent(values)

    def interior(self, x: Floats) -> Floats:
        return np.maximum(x, 1e-150)

    def terms(self, x: Floats, y: Floats) -> Floats:
        if self.beta == 1:
            return np.asarray(np.maximum(kl_div(x, y), 0))
        with np.errstate(divide="ignore", invalid="ignore"):
            return np.where(x == y, 0, super().terms(x, y))


class Alpha(Beta):
    """A beta divergence of p ** power / |power| ** (2 power), with power = (1 - alpha) / 2."""

    def __init__(self, alpha: float) -> None:
        self.power = (1 - alpha) / 2
        self.unit = abs(self.power) ** (2 * self.power)
        super().__init__(1 / self.power, f"the alpha divergence of order {alpha}")

    def represent(self, values: Floats) -> Floats:
        check_sign(self.name, values, zero=self.power > 0)
        return super().represent(values**self.power / self.unit)

    def restore(self, x: Floats) -> Floats:
        return np.asarray((x * self.unit) ** self.beta)


class ReverseKL(BregmanGenerator):
    """The alpha divergence of order 1: F is exp, and k is log."""

    def value(self, x: Floats) -> Floats:
        return np.exp(x)

    gradient = curvature = restore = value

    def inverse_gradient(self, slope: Floats) -> Floats:
        return np.log(slope)

    def represent(self, values: Floats) -> Floats:
        check_sign("the alpha divergence of order 1", values, zero=False)
        return np.log(values)


_FIXED = {
    "squared": Squared(),
    "kl": Beta(1, "the KL divergence"),
    "itakura-saito": Beta(0, "the Itakura-Saito divergence"),
}
DIVERGENCE = [one_of([*_FIXED, "alpha", "beta"]), BregmanGenerator]


def generator_for(divergence: str | BregmanGenerator, order: float | None) -> BregmanGenerator:
    check_parameters(
        "a Bregman divergence",
        divergence=(divergence, DIVERGENCE),
        order=(order, [FINITE, None]),
    )
    if (order is None) == (divergence in ("alpha", "beta")):
        raise ValueError("order is needed by the alpha and beta divergences, and by no other")
    if order is None:
        return _FIXED[divergence] if isinstance(divergence, str) else divergence
    if abs(order) > 100:
        raise ValueError(f"order is {order}, not between -100 and 100")
    if divergence == "alpha":
        return ReverseKL() if order == 1 else Alpha(order)
    return Squared(0.5) if order == 2 else Beta(order, f"the beta divergence of order {order}")
