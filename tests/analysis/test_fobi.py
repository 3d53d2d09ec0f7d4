import numpy as np
import pytest
from known_answers import independent_sources

from cbic_analysis import FOBI, FunctionalFOBI


@pytest.fixture
def sources(random):
    return independent_sources(random, 50_000)


def matches(scores, sources):
    return np.abs(np.mean(scores * sources, axis=0))


def test_sources_come_back_in_order_of_kurtosis(sources, random):
    mixed = sources @ random.normal(size=(4, 4)) + 7
    model = FOBI().fit(mixed)
    scores = model.transform(mixed)
    assert matches(scores, sources).min() > 0.99
    assert model.kurtosis_ == pytest.approx([3, 0, -1.2, -2], abs=0.3)
    assert np.cov(scores.T, bias=True) == pytest.approx(np.eye(4), abs=1e-9)
    assert np.allclose(model.inverse_transform(scores), mixed)


def test_scores_are_affine_invariant_in_any_units(sources, random):
    moved = sources @ random.normal(size=(4, 4)) * [1e-9, 1, 1e3, 1e9]
    assert matches(FOBI().fit_transform(moved), FOBI().fit_transform(sources)) == pytest.approx(
        1
    )


def test_curves_give_their_sources_on_an_uneven_grid(sources, random):
    grid = np.linspace(0, 1, 40) ** 2
    shapes = random.normal(size=(4, 4)) @ np.sin(np.outer([3, 6, 9, 12], grid))
    curves = sources @ shapes + 0.001 * random.normal(size=(len(sources), 40))
    model = FunctionalFOBI(4, grid=grid).fit(curves)
    assert matches(model.transform(curves), sources).min() > 0.99
    assert abs(np.corrcoef(model.mixing_[:, 0], shapes[0])[0, 1]) > 0.99


def test_densely_sampled_parts_of_a_curve_count_no_more(sources):
    grid = np.r_[np.linspace(0, 0.1, 50), 1, 2, 3]
    curves = np.where(grid < 0.5, sources[:, :1], sources[:, 3:])
    scores = FunctionalFOBI(1, grid=grid).fit_transform(curves)
    assert matches(scores, sources[:, 3:]) > 0.99


@pytest.mark.filterwarnings("error")
def test_refusals(sources):
    for extra in (sources[:, 0] + sources[:, 1], np.full(len(sources), 0.1)):
        with pytest.raises(ValueError, match="singular"):
            FOBI().fit(np.c_[sources, extra])
    with pytest.raises(ValueError, match="too few samples"):
        FOBI().fit(sources[:4])
    with pytest.raises(ValueError, match="rank is 4"):
        FunctionalFOBI(5).fit(np.c_[sources, sources])
    with pytest.raises(ValueError, match="rising"):
        FunctionalFOBI(2, grid=[0, 2, 1, 3]).fit(sources)
