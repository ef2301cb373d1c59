"""How hypotheses are weighed: the Occam cost against quadrature, and stacking against known mixtures."""

from functools import partial

import numpy as np
import pytest
from scipy.special import logsumexp
from scipy.stats import norm

from shoalmap.surrogates.kernels import MATERN, expand
from shoalmap.surrogates.kernels.families import Family
from shoalmap.surrogates.regressor.ensemble import stacking_shares
from shoalmap.surrogates.regressor.value_model import ValueForm, ValueModel, Values
from shoalmap.surrogates.search import Prior, fit_map
from shoalmap.surrogates.warps import Warp


def test_the_occam_cost_gives_the_evidence_with_hyperparameters_integrated_out():
    random = np.random.default_rng(0)
    rows = random.random((60, 1))
    values = Values(rows, np.sin(9 * rows[:, 0]) + 0.1 * random.normal(size=60), np.ones(60), np.zeros(60))
    model_at = partial(ValueModel, ValueForm(Family(MATERN), Warp()), values, expand(rows))
    prior = Prior.join(Prior.log_normal((0.3, 1), (1, 0), (1, 0)), Prior.trend(1), Prior.log_normal((0.01, 2), (1, 0)))
    fit, grid = fit_map(model_at, prior, None, 50), np.linspace(-1.5, 1.5, 41)
    places = [np.array([one, other]) for one in grid for other in grid]
    heights = [model_at(prior.logs(place)).log_evidence + norm.logpdf(place).sum() for place in places]
    assert fit.occam_cost > 3
    assert fit.log_posterior - fit.occam_cost == pytest.approx(logsumexp(heights) + 2 * np.log(0.075), abs=0.5)


@pytest.mark.parametrize("share", [0.0, 0.3, 0.7])
def test_stacking_finds_the_share_of_values_that_each_model_explains(share):
    random = np.random.default_rng(0)
    values = random.normal(size=1000) + 3 * (random.random(1000) < share)
    scores = np.array([norm.logpdf(values, mean) for mean in (0, 3, -4)])
    assert stacking_shares(scores) == pytest.approx([1 - share, share, 0], abs=0.05)


def test_the_occam_cost_counts_every_one_of_many_hyperparameters():
    rows = np.random.default_rng(0).random((150, 20))
    values = Values(rows, rows[:, 0], np.ones(150), np.zeros(150))
    prior = Prior.join(Prior.log_normal(*[(1, 0)] * 20, (1e-9, 0), *[(1, 4)] * 81), Prior.log_normal((1e-6, 0), (1, 0)))
    fit = fit_map(partial(ValueModel, ValueForm(Family(MATERN), Warp()), values, expand(rows)), prior, None, 0)
    # Each of 81 terms is seen exactly, and one normal value holds information of 1/2 on its log variance.
    assert fit.occam_cost == pytest.approx(81 * 0.5 * np.log(1 + 4**2 / 2), rel=0.15)
