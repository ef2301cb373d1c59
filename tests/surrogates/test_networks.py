"""The networks: their kernel against finite differences, and that they have a say only where they should."""

from dataclasses import replace

import numpy as np
import pytest

from shoalmap.surrogates.kernels import MATERN
from shoalmap.surrogates.kernels.envelope import Envelope
from shoalmap.surrogates.kernels.layers import Layers
from shoalmap.surrogates.kernels.network import NetworkKernel
from shoalmap.surrogates.regressor import GPRegressor
from shoalmap.surrogates.regressor.network_model import NetworkModel
from shoalmap.surrogates.settings import RegressorSettings


def uniform(count, seed=0):
    return np.random.default_rng(seed).random((count, 3))


def cliff(rows):
    a, b, c = rows.T
    return a + 0.5 * c + 1.5 * np.tanh(25 * (b - 0.3 - 0.4 * a * c))


def kinks(rows):
    a, b, c = rows.T
    return np.max([a + b - 0.5 * c, 1.6 * c - a * b, 1.2 - 2 * a + 0.3 * b], axis=0)


def networks_of(model):
    return [one for one in model.models_ if isinstance(one, NetworkModel)]


def some_layers():
    return replace(Layers.random(3, (9, 6), 0.3, np.random.default_rng(0)), relevance=np.array([0.5, 1.0, 3.0]))


def an_envelope():
    envelope = Envelope.random(3, (1, -1), np.random.default_rng(0))
    return replace(envelope, weights=[np.random.default_rng(1).standard_normal(envelope.weights[0].shape)])


@pytest.mark.parametrize("make", [some_layers, an_envelope])
def test_rescaling_leaves_the_function_as_it_was(make):
    inputs, network = uniform(7) - 0.5, make()
    at = network.at(inputs)
    rescaled = network.rescaled(at, np.linalg.inv(at.covariance + 0.01 * np.eye(7)))
    assert rescaled.size != pytest.approx(network.size)
    np.testing.assert_allclose(rescaled.at(inputs).values, at.values)


@pytest.mark.parametrize("make", [some_layers, an_envelope])
def test_the_kernel_is_the_inner_product_of_the_gradients(make):
    inputs, network = uniform(7) - 0.5, make()
    at, gradients = network.at(inputs), []
    for layer in network.weights:
        for place in np.ndindex(layer.shape):
            layer[place] += 1e-7
            gradients.append((network.at(inputs).values - at.values) / 1e-7)
            layer[place] -= 1e-7
    gradients, features = np.array(gradients), at.features(inputs)
    kernel = NetworkKernel(MATERN, np.ones(3), 0.0, np.empty(0), np.eye(3), network, 1.0)
    np.testing.assert_allclose(kernel(features, features[:4]), gradients.T @ gradients[:, :4], rtol=1e-4)
    np.testing.assert_allclose(kernel.diagonal(features), np.square(gradients).sum(axis=0), rtol=1e-4)
    weights = np.concatenate([layer.ravel() for layer in network.weights])
    np.testing.assert_allclose(features[:, 0], at.values - weights @ gradients, atol=1e-4)


@pytest.mark.parametrize("function", [cliff, kinks])
def test_a_limit_beside_a_cliff_or_kinks_is_mapped_better_with_networks(function):
    new, scores = uniform(4000, 9), np.zeros(2)
    level = np.quantile(function(new), 0.6)
    for rows in (uniform(70, seed) for seed in range(2)):
        for at, count in enumerate((8, 0)):
            model = GPRegressor(levels=[level], settings=RegressorSettings(networks=count)).fit(rows, function(rows))
            scores[at] += np.mean((model.probability_within(new, -np.inf, level) - (function(new) <= level)) ** 2)
    assert scores[0] < 0.8 * scores[1]


@pytest.mark.parametrize("sign", [1, -1])
def test_the_worst_of_several_stresses_in_ten_inputs_is_mapped_better_with_envelopes(sign):
    def worst(rows):
        return sign * np.max([rows[:, at] + 0.6 * rows[:, at + 5] - 0.05 * at for at in range(5)], axis=0)

    rows, new = np.split(np.random.default_rng(0).random((2090, 10)), [90])
    level, errors = np.median(worst(new)), []
    for count in (8, 0):
        model = GPRegressor(levels=[level], settings=RegressorSettings(networks=count)).fit(rows, worst(rows))
        errors.append(np.mean((model.probability_within(new, -np.inf, level) > 0.5) != (worst(new) <= level)))
    assert errors[0] < 0.4 * errors[1]


def test_networks_learn_from_runs_that_come_after_the_search():
    rows = uniform(60)
    first = GPRegressor(levels=[1.0]).fit(rows[:50], kinks(rows[:50]))
    later = first.updated(rows, kinks(rows))
    before, after = (np.abs(model.predict(rows[50:]) - kinks(rows[50:])).mean() for model in (first, later))
    assert networks_of(later)
    assert later.weights_.sum() == pytest.approx(1)
    assert after < before / 3
    assert not isinstance(later.leading, NetworkModel)


def test_an_exact_formula_leaves_no_weight_for_networks():
    rows = uniform(50)
    assert not networks_of(GPRegressor(levels=[0.5]).fit(rows, rows[:, 0] * rows[:, 1] + rows[:, 2] ** 2))


def test_an_output_that_collapses_toward_zero_is_not_logged():
    def burnt(rows):
        lit = rows[:, 0] + 0.3 * rows[:, 1] > 0.35
        return np.where(lit, 1 - 0.2 * np.exp(-rows @ [2.0, 1.0, -1.0]), 1e-14 * (1 + rows[:, 2]))

    rows, new = uniform(70), uniform(2000, 1)
    model = GPRegressor(levels=[0.9]).fit(rows, burnt(rows))
    assert all(one.warp.kind != "log" for one in model.models_)
    assert np.mean((model.probability_within(new, 0.9, np.inf) > 0.5) != (burnt(new) >= 0.9)) < 0.1


@pytest.mark.parametrize("residue", [0, 1e-11, 1e-8, 1e-5])
@pytest.mark.parametrize("zeros", [6, 12])
def test_an_objective_that_is_zero_but_for_rounding_is_not_logged(residue, zeros):
    def lift(rows):
        return (1 + rows[:, 2]) * (np.cos(np.pi / 2 * rows[:, 0]) + residue)

    rows, new = uniform(20), uniform(500, 1)
    rows[:zeros, 0] = 1.0
    assert np.abs(GPRegressor().fit(rows, lift(rows)).predict(new) - lift(new)).mean() < 0.02


@pytest.mark.parametrize(("count", "scatter"), [(60, 0), (60, 0.01), (150, 0.04)])
def test_many_runs_of_one_design_do_not_blur_the_rest(count, scatter):
    def size(rows):
        return np.hypot(1 + 4 * rows[:, 0], 2 * rows[:, 1]) + scatter * rows[:, 2]

    rows, new = uniform(count), uniform(500, 1)
    rows[20:, :2] = 0.3
    assert np.abs(GPRegressor().fit(rows, size(rows)).predict(new) - size(new)).mean() < 0.05


def test_networks_do_not_chase_noise():
    def smooth(rows):
        return np.sin(3 * rows[:, 0]) + rows[:, 1] * rows[:, 2]

    new, errors = uniform(2000, 9), np.zeros(2)
    for seed in range(2):
        rows = uniform(100, seed)
        values = smooth(rows) + 0.3 * np.random.default_rng(seed).standard_normal(100)
        for at, count in enumerate((8, 0)):
            model = GPRegressor(levels=[0.9], settings=RegressorSettings(networks=count)).fit(rows, values)
            errors[at] += np.mean((model.probability_within(new, 0.9, np.inf) > 0.5) != (smooth(new) > 0.9))
    assert errors[0] < 1.3 * errors[1]


def test_outliers_beside_a_limit_do_not_bend_the_networks():
    rows, new = uniform(80), uniform(4000, 9)
    level, values = np.median(kinks(new)), kinks(rows)
    wild = np.argsort(np.abs(np.abs(values - level) - 0.15))[:4]
    values[wild] = 2 * level - values[wild]
    model = GPRegressor(levels=[level]).fit(rows, values)
    assert np.mean((model.probability_within(new, -np.inf, level) > 0.5) != (kinks(new) < level)) < 0.03
