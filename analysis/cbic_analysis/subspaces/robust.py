"""Ways to choose the points that GPCA fits its polynomials to.

Each yields one subset for each share of outliers in SHARES, and the caller keeps the best.
"""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from cbic_analysis.limits import checkpoint
from cbic_analysis.sampling import at_most
from cbic_analysis.subspaces.polynomials import Veronese
from cbic_analysis.validation import Floats, Labels

SHARES = (0.05, 0.1, 0.2, 0.3, 0.4, 0.5)
_PEEL = 0.01
# Large samples cost more and are seldom free of outliers, so fewer are drawn.
_TRIALS, _TRIAL_WORK = 3000, 10**7
_JUDGES = 300


def _mahalanobis(coordinates: Floats, variances: Floats, vanishing: int) -> Floats:
    return np.asarray(coordinates**2 @ (1 / variances))


def _influence(coordinates: Floats, variances: Floats, vanishing: int) -> Floats:
    """The squared angle by which a point turns the null space, to first order."""
    gaps = variances[vanishing:] - variances[:vanishing, None] + variances[0]
    squares = coordinates**2
    return np.asarray(np.vecdot(squares[:, :vanishing] @ gaps**-2, squares[:, vanishing:]))


def _peel(
    suspicion: Callable[[Floats, Floats, int], Floats],
    veronese: Veronese,
    directions: Floats,
    vanishing: int,
    random: np.random.RandomState,
) -> Iterator[Labels]:
    """Drop a few more points at each step, so that outliers cannot hide one another."""
    embedded = veronese.embed(directions)
    kept = np.arange(len(embedded))
    for step in range(1, round(SHARES[-1] / _PEEL) + 1):
        checkpoint()
        variances, axes = np.linalg.eigh(embedded[kept].T @ embedded[kept])
        variances = np.maximum(variances, 1e-12 * variances[-1])
        order = np.argsort(suspicion(embedded @ axes, variances, vanishing))
        kept = order[: len(order) - int(step * _PEEL * len(order))]
        if round(step * _PEEL, 2) in SHARES:
            yield kept


def _misfit(
    veronese: Veronese, directions: Floats, embedded: Floats, polynomials: Floats
) -> Floats:
    """To first order, the squared distance to the zeros of each (monomials, h) set."""
    trials, monomials, _ = polynomials.shape
    columns = polynomials.transpose(1, 0, 2).reshape(monomials, -1)
    squares = np.array(
        [(embedded @ columns) ** 2, (veronese.gradients(directions, columns) ** 2).sum(axis=1)]
    )
    values, slopes = squares.reshape(2, len(directions), trials, -1).sum(axis=-1)
    return np.asarray(values / (slopes + 1e-30)).T


def _ransac(
    veronese: Veronese, directions: Floats, vanishing: int, random: np.random.RandomState
) -> Iterator[Labels]:
    """Fit minimal samples. For each share, keep the one that best fits the other points."""
    embedded = veronese.embed(directions)
    size = embedded.shape[1] - vanishing
    judges = at_most(_JUDGES, len(embedded), random)
    least, winners = (
        np.full(len(SHARES), np.inf),
        np.empty((len(SHARES), size + vanishing, vanishing)),
    )
    at_once = max(2000 // embedded.shape[1], 1)
    for _ in range(0, min(_TRIALS, _TRIAL_WORK // embedded.shape[1] ** 2), at_once):
        checkpoint()
        samples = embedded[random.randint(len(embedded), size=(at_once, size))]
        polynomials = np.linalg.qr(samples.mT, mode="complete").Q[:, :, size:]
        misfits = _misfit(veronese, directions[judges], embedded[judges], polynomials)
        ranks = ((1 - np.array(SHARES)) * len(judges)).astype(int)
        scores = np.sort(misfits)[:, ranks]
        better = scores.min(axis=0) < least
        least[better] = scores.min(axis=0)[better]
        winners[better] = polynomials[scores.argmin(axis=0)[better]]
    for share, winner in zip(SHARES, winners, strict=True):
        order = np.argsort(_misfit(veronese, directions, embedded, winner[None])[0])
        yield order[: len(order) - int(share * len(order))]


VARIANTS: dict[
    str, Callable[[Veronese, Floats, int, np.random.RandomState], Iterator[Labels]]
] = {
    "trimming": partial(_peel, _mahalanobis),
    "influence": partial(_peel, _influence),
    "ransac": _ransac,
}
