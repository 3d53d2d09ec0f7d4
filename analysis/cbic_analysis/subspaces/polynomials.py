"""Homogeneous polynomials that vanish on an arrangement of subspaces."""

from collections import Counter
from collections.abc import Sequence
from itertools import combinations_with_replacement
from math import comb

import numpy as np
from scipy.special import factorial

from cbic_analysis.validation import Floats


def monomial_count(features: int, degree: int) -> int:
    return comb(degree + features - 1, degree)


def vanishing_count(features: int, dimensions: Sequence[int]) -> int:
    """How many polynomials of degree K vanish on K subspaces in general position."""
    # For each summed codimension, the subsets of even size less those of odd size.
    signed = Counter({0: 1})
    for dimension in dimensions:
        signed.subtract({total + features - dimension: n for total, n in signed.items()})
    return sum(
        n * monomial_count(features - total, len(dimensions))
        for total, n in signed.items()
        if total < features
    )


class Veronese:
    """The monomials of one degree, scaled so that rotating the data changes no angle."""

    def __init__(self, features: int, degree: int) -> None:
        terms = list(combinations_with_replacement(range(features), degree))
        lower = list(combinations_with_replacement(range(features), degree - 1))
        place = {term: index for index, term in enumerate(terms)}
        self._terms, self._lower = np.array(terms, np.intp), np.array(lower, np.intp)
        powers = np.array([np.bincount(term, minlength=features) for term in terms])
        self._scales = np.sqrt(factorial(degree) / factorial(powers).prod(axis=1))
        # For each feature and monomial of one degree less: their product, and its derivative.
        self._products = np.array(
            [
                [place[tuple(sorted((*term, axis)))] for term in lower]
                for axis in range(features)
            ]
        )
        axes = np.arange(features)[:, None]
        self._slopes = powers[self._products, axes] * self._scales[self._products]

    @staticmethod
    def _monomials(points: Floats, terms: np.typing.NDArray[np.intp]) -> Floats:
        values = np.ones((len(points), len(terms)))
        for factor in terms.T:
            values *= points[:, factor]
        return values

    def embed(self, points: Floats) -> Floats:
        return np.asarray(self._monomials(points, self._terms) * self._scales)

    def gradients(self, points: Floats, polynomials: Floats) -> Floats:
        """Shaped (points, features, polynomials), for coefficients in columns."""
        lower = self._monomials(points, self._lower)
        by_feature = zip(self._slopes, self._products, strict=True)
        return np.stack([lower * slope @ polynomials[rows] for slope, rows in by_feature], 1)
