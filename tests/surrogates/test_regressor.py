from functools import partial

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, ConstantKernel, DotProduct, Matern
from sklearn.model_selection import cross_val_score

from shoalmap.surrogates.kernels import MATERN, ROUGH_MATERN, SQUARED_EXPONENTIAL, Kernel, expand
from shoalmap.surrogates.posterior import Posterior, Term
from shoalmap.surrogates.regressor import GPRegressor
from shoalmap.surrogates.settings import RegressorSettings

SCALES = np.array([0.3, 0.8])


def wave(rows):
    return np.sin(5 * rows[:, 0]) + rows[:, 1] ** 2


def uniform(count, seed=0):
    return np.random.default_rng(seed).random((count, 2))


def posterior_of(rows, family=MATERN):
    kernel = Kernel(family, SCALES, 1.7, np.array([0.5, 0.1, 0.1, *np.zeros(6)]))
    return Posterior([Term(kernel)], expand(rows), wave(rows), np.full(len(rows), 1e3))


@pytest.mark.parametrize(
    ("family", "oracle"),
    [(SQUARED_EXPONENTIAL, RBF), (MATERN, partial(Matern, nu=2.5)), (ROUGH_MATERN, partial(Matern, nu=1.5))],
)
def test_posterior_agrees_with_scikit_learn(family, oracle):
    rows, new = uniform(25), uniform(30, 1)
    kernel = ConstantKernel(1.7) * oracle(SCALES) + ConstantKernel(1.2) * DotProduct(0.0) + ConstantKernel(0.5)
    theirs = GaussianProcessRegressor(kernel, alpha=1e-3, optimizer=None)
    with np.errstate(divide="ignore"):
        mean, covariance = theirs.fit(rows - 0.5, wave(rows)).predict(new - 0.5, return_cov=True)
    ours = posterior_of(rows, family)
    at = ours.at(expand(new))
    np.testing.assert_allclose(at.mean, mean, atol=1e-6)
    np.testing.assert_allclose(at.sd**2, covariance.diagonal(), atol=1e-6)
    np.testing.assert_allclose(ours.covariance(at, at), covariance, atol=1e-6)
    assert ours.log_evidence == pytest.approx(theirs.log_marginal_likelihood_value_, abs=1e-5)


def test_held_out_agrees_with_refitting():
    rows = uniform(12)
    refits = [posterior_of(np.delete(rows, at, axis=0)).at(expand(rows[[at]])) for at in range(12)]
    mean, variance = posterior_of(rows).held_out()
    np.testing.assert_allclose(mean, [refit.mean[0] for refit in refits], atol=1e-6)
    np.testing.assert_allclose(variance, [refit.sd[0] ** 2 + 1e-3 for refit in refits], atol=1e-6)


def test_the_cheap_bound_changes_no_comparison():
    posterior, features = posterior_of(uniform(200)), expand(uniform(500, 1))
    exact, (mean, sd) = posterior.at(features), posterior.against(features, np.array([[0.3]]))
    bounded = sd > exact.sd * (1 + 1e-6)
    assert 0 < bounded.sum() < 500
    assert (np.abs(mean - 0.3)[bounded] > 6 * exact.sd[bounded]).all()
    np.testing.assert_allclose(sd[~bounded], exact.sd[~bounded], rtol=1e-6)


def test_it_is_a_scikit_learn_estimator():
    rows = uniform(40)
    assert cross_val_score(clone(GPRegressor()), rows, wave(rows), cv=3).min() > 0.99


@pytest.mark.parametrize("unit", [1e-200, 1.0, -1e200])
def test_a_power_law_is_learned_from_few_runs_in_any_unit(unit):
    def law(rows):
        return unit * (0.1 + rows[:, 0]) ** -3 * (0.2 + rows[:, 1])

    model = GPRegressor(origins=np.array([-0.1, -0.2])).fit(uniform(10), law(uniform(10)))
    np.testing.assert_allclose(model.predict(uniform(50, 1)), law(uniform(50, 1)), rtol=0.03)


def test_noise_that_varies_is_learned_from_replicates():
    rows = np.repeat(uniform(40), 6, axis=0)
    values = wave(rows) + 0.02 * 20 ** rows[:, 0] * np.random.default_rng(1).normal(size=len(rows))
    model = GPRegressor().fit(rows, values)
    np.testing.assert_allclose(model.run_deviation([[0.1, 0.5], [0.9, 0.5]]), [0.027, 0.30], rtol=0.35)
    mean, sd = model.predict(uniform(200, 2), return_std=True)
    assert np.mean(np.abs(mean - wave(uniform(200, 2))) < 2.5 * sd) > 0.9


@pytest.mark.parametrize("value", [0.0, 7.0])
def test_a_constant_output(value):
    model = GPRegressor(levels=[8.0]).fit(uniform(8), np.full(8, value))
    np.testing.assert_allclose(model.predict(uniform(5, 1)), value, atol=1e-6)
    assert model.probability_within(uniform(5, 1), -np.inf, 8.0).min() > 0.99


def test_an_update_drops_a_log_that_no_longer_fits():
    rows = uniform(21)
    values = np.append(np.exp(8 * rows[:20, 0]), -1.0)
    model = GPRegressor().fit(rows[:20], values[:20])
    assert model.models_[0].warp.kind == "log"
    assert np.isfinite(model.updated(rows, values).predict(rows)).all()


def test_beyond_its_size_limits_it_uses_a_subset():
    settings = RegressorSettings(search_points=30, model_points=60)
    rows = uniform(100)
    model = GPRegressor(settings=settings).fit(rows[:90], wave(rows[:90])).updated(rows, wave(rows))
    assert len(model.models_[0].data) == 60
    np.testing.assert_allclose(model.held_out()[0], wave(rows), atol=0.02)


def test_an_output_that_is_a_shifted_root_is_learned_through_its_square():
    def length(rows):
        return np.sqrt(0.05 + np.square(rows - [0.3, 0.6, 0.5, 0.2]) @ [1, 3, 2, 0.5]) - 7

    rows, new = np.split(np.random.default_rng(0).random((540, 4)), [40])
    model = GPRegressor(levels=[-6.3]).fit(rows, length(rows))
    assert model.leading.warp.kind == "square"
    assert np.median(np.abs(model.predict(new) - length(new))) < 1e-3


@pytest.mark.parametrize("rippled", [True, False])
def test_ripples_and_noise_are_told_apart(rippled):
    random = np.random.default_rng(0)
    rows, tests = random.random((2, 60, 2))

    def output(x):
        return 3 * x[:, 0] + rippled * np.sin([37, 43] * x).sum(axis=1)

    fitted = GPRegressor().fit(rows, output(rows) + (not rippled) * random.standard_normal(60))
    assert np.std(fitted.predict(tests) - output(tests)) < 0.35
    assert (fitted.leading.nugget < 0.01) == rippled
