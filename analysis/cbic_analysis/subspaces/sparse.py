"""Basis pursuit for many queries at once."""

import numpy as np

from cbic_analysis.limits import checkpoint
from cbic_analysis.validation import Floats

_STEPS = 2000
_PRECISION = 1e-3
_NEWTON_STEPS = 3
_RELAXATION = 1.7


class BasisPursuit:
    """Finds the x of least l1 norm with |y - x @ atoms| within a tolerance, by ADMM.

    The part of y outside the atoms' span, which no x can reach, is not counted.
    """

    def __init__(self, atoms: Floats) -> None:
        codes, lengths, axes = np.linalg.svd(atoms, full_matrices=False)
        kept = lengths > 1e-8 * lengths[0]
        self._codes, self._lengths, self._axes = codes[:, kept], lengths[kept], axes[kept]
        # ADMM is quickest when this is near the size of a coefficient.
        self._threshold = 0.5 / np.sqrt(len(atoms))

    def _project(
        self, x: Floats, targets: Floats, tolerance: float, multipliers: Floats
    ) -> tuple[Floats, Floats]:
        """The nearest points within the tolerance, and their Lagrange multipliers."""
        errors = x @ self._codes * self._lengths - targets
        squares = self._lengths**2
        for _ in range(_NEWTON_STEPS):
            damping = 1 / (1 + multipliers[:, None] * squares)
            left = (errors * damping) ** 2
            total = left.sum(axis=1)
            slope = (left * damping) @ squares + 1e-300
            step = total / slope * (np.sqrt(total) / tolerance - 1)
            multipliers = np.maximum(multipliers + step, 0)
        pull = multipliers[:, None] * self._lengths / (1 + multipliers[:, None] * squares)
        return x - (pull * errors) @ self._codes.T, multipliers

    def solve(self, queries: Floats, tolerance: float) -> Floats:
        targets = queries @ self._axes.T
        solutions = np.zeros((len(queries), len(self._codes)))
        sparse, dual = solutions.copy(), solutions.copy()
        multipliers, active = np.zeros(len(queries)), np.arange(len(queries))
        for _ in range(_STEPS):
            checkpoint()
            feasible, multipliers = self._project(
                sparse - dual, targets, tolerance, multipliers
            )
            step = feasible - sparse
            shifted = sparse + dual + _RELAXATION * step
            dual = shifted.clip(-self._threshold, self._threshold)
            sparse = shifted - dual
            # Each query stops on its own, so that its answer does not depend on the others.
            going = np.vecdot(step, step) > _PRECISION**2 * np.vecdot(sparse, sparse)
            if not going.all():
                solutions[active] = sparse
                active, sparse, dual = active[going], sparse[going], dual[going]
                targets, multipliers = targets[going], multipliers[going]
                if not len(active):
                    break
        solutions[active] = sparse
        return solutions
