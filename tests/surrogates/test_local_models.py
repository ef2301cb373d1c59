"""Each fast path of the local search against a slow, obvious twin."""

import numpy as np
import pytest
from scipy.integrate import quad
from scipy.optimize import approx_fprime
from scipy.stats import norm

from shoalmap.acquisitions.criteria.archissur import vorobev_deviation
from shoalmap.acquisitions.strategies.ego import log_expected_improvement
from shoalmap.acquisitions.strategies.trust_region.steps import local_archissur
from shoalmap.acquisitions.strategies.trust_region.subproblem import Subproblem
from shoalmap.surrogates.local.border import Border
from shoalmap.surrogates.local.evaluations import Evaluations
from shoalmap.surrogates.local.facet_ep import FacetEP
from shoalmap.surrogates.local.facets import Facets, features, remainder
from shoalmap.surrogates.local.neighbourhood import Neighbourhood
from shoalmap.surrogates.local.quadratics import interpolate
from shoalmap.surrogates.local.warning_signs import convincing_signs, sign_priors
from shoalmap.surrogates.settings import BorderSettings


@pytest.fixture
def random():
    return np.random.default_rng(0)


def model_of(function, steps):
    steps = steps[np.argsort(np.linalg.norm(steps, axis=1))]
    return interpolate(np.array(function(0 * steps[0])), steps, np.array([function(step) for step in steps]))


def two_facets(variance):
    """Inside is x < 0.05 and y < 0.02 - x^2."""
    mean = np.array([[0.05, -1, 0, 0, 0, 0], [0.02, 0, -1, -1, 0, 0]], float)
    return Facets(2, mean, np.tile(variance * np.diag([0.01, 1, 1, 1, 1, 1]), (2, 1, 1)), np.ones((2, 2)))


def view_of(steps, ran, signs):
    count = len(steps)
    runs = Evaluations(steps + 0.5, ran, np.where(ran, 0.0, np.nan)[:, None], signs[:count], np.ones(count, bool), ran)
    return Neighbourhood(runs, 0, np.ones(steps.shape[1], bool), penalise=False)


def test_a_quadratic_is_recovered(random):
    gradient, curvature = random.normal(size=3), np.array([[2, 1, 0], [1, 3, -1], [0, -1, 1]])
    model = model_of(lambda d: [5 + gradient @ d + d @ curvature @ d], 0.01 * random.normal(size=(17, 3)))
    assert model.gradient[0] == pytest.approx(gradient, abs=1e-4)
    assert model.curvature[0] == pytest.approx(curvature, abs=1e-2)


def test_a_far_huge_value_does_not_spoil_the_model(random):
    steps = np.vstack([1e-3 * random.normal(size=(8, 2)), [[0.7, 0.1]]])
    model = model_of(lambda d: [d[0] - 2 * d[1] + 1e7 * d[0] ** 6], steps)
    assert model.gradient[0] == pytest.approx([1, -2], abs=0.02)


def test_slopes_agree_with_finite_differences(random):
    model = model_of(lambda d: [np.exp(d @ [3, -2]), np.sin(5 * d[0]) * d[1]], 0.2 * random.normal(size=(11, 2)))
    facets, step = Facets(2, random.normal(size=(3, 6)), np.zeros((3, 6, 6)), np.ones((3, 2))), np.array([0.07, -0.1])
    assert model.slopes(step) == pytest.approx(approx_fprime(step, model), abs=1e-5)
    assert facets.margins(step)[0] == pytest.approx(facets.moments(step[None])[0][:, 0])
    assert facets.margins(step)[1] == pytest.approx(approx_fprime(step, lambda at: facets.margins(at)[0]), abs=1e-6)


@pytest.mark.parametrize("downhill", [(1, 1), (-1, 0.2), (1, -3), (-1, -1)])
def test_the_subproblem_beats_a_fine_grid(random, downhill):
    model = model_of(lambda d: [-(d @ downhill), -d[0] - 0.06], 0.1 * random.normal(size=(10, 2)))
    facets, low, high = two_facets(0), np.array([-1, -0.07]), np.ones(2)
    step = Subproblem(model, low, high, None, np.zeros(1)).solve(0.1, facets)

    def allowed(steps, slack):
        inside = (facets.moments(steps)[0] > -slack).all(axis=0) & (np.linalg.norm(steps, axis=1) < 0.1 + slack)
        return inside & (steps > np.array([-0.06, -0.07]) - slack).all(axis=1)

    grid = np.stack(np.meshgrid(*[np.linspace(-0.1, 0.1, 201)] * 2), axis=-1).reshape(-1, 2)
    assert allowed(step[None], 1e-6)[0]
    assert step @ downhill > (grid[allowed(grid, 0)] @ downhill).max() - 1e-6


def test_a_step_outside_moves_to_the_nearest_corner(random):
    model = model_of(lambda d: [d[0]], 0.1 * random.normal(size=(4, 2)))
    subproblem = Subproblem(model, -np.ones(2), np.ones(2), None, np.zeros(0))
    assert subproblem.nearest_inside(np.array([0.1, 0.1]), two_facets(0), 0) == pytest.approx([0.05, 0.0175], abs=5e-4)
    assert subproblem.nearest_inside(np.array([0.0, -0.1]), two_facets(0), 0) == pytest.approx([0, -0.1])


def test_propagation_agrees_with_rejection_sampling(random):
    steps = np.array([[0, 0], [0.05, 0.1], [-0.1, 0], [0.1, -0.05], [0.15, 0.1]])
    ran, variance = np.array([True, True, True, False, False]), np.array([0.01, 1, 1, 1, 1, 1])
    prior = np.stack([0 * variance, variance])[:, None]
    fitted = FacetEP(steps, ran, 1e-9).fit(prior, np.zeros((2, 1, 5)), 40, random).facets
    draws = random.normal(size=(400_000, 6)) * np.sqrt(variance)
    draws = draws[((draws @ features(steps).T > 0) == ran).all(axis=1)]
    assert (np.abs(fitted.mean[0] - draws.mean(axis=0)) < 0.1 * draws.std(axis=0)).all()
    assert np.sqrt(fitted.covariance[0].diagonal()) == pytest.approx(draws.std(axis=0), rel=0.15)


def test_the_border_learns_a_sharp_corner(random):
    def runs(steps):
        return steps[:, 0] + 2 * np.abs(steps[:, 1]) < 0.01

    steps, border = np.vstack([[0, 0], random.uniform(-0.1, 0.1, (70, 2))]), Border(2, 0, False, BorderSettings())
    for count in range(2, len(steps)):
        border.learn(view_of(steps[:count], runs(steps[:count]), np.empty((count, 0))))
    unseen = random.uniform(-0.1, 0.1, (2000, 2))
    assert len(border.facets) >= 2
    assert ((border.facets.p_runs(unseen) > 0.5) == runs(unseen)).mean() > 0.92


def test_a_true_sign_convinces_and_a_decoy_does_not(random):
    steps = np.vstack([[0, 0], random.uniform(-0.1, 0.1, (40, 2))])
    clearance, decoy = 0.03 - steps[:, 0] - 5 * steps[:, 1] ** 2, steps[:, 1] - steps[:, 0]
    ran, signs = clearance > 0, FacetEP(steps, clearance > 0, 0.01)

    def chosen(*outputs):
        view = view_of(steps, ran, np.where(ran, outputs, np.nan).T)
        return convincing_signs(sign_priors(view, np.ones(6)), signs, trusted=False)[0]

    assert chosen(decoy, clearance) == [1]
    assert chosen(decoy) == []


def test_archissur_agrees_with_monte_carlo(random):
    facets, count = two_facets(0.05), 40_000
    points = np.array([0.05, 0.02]) + 0.03 * random.normal(size=(24, 2))
    weights = np.full(20, 1 / 20)
    draws = facets.mean + random.normal(size=(count, 2, 6)) * np.sqrt(facets.covariance[0].diagonal())
    noise = random.normal(size=(count, 2, len(points))) * np.sqrt(remainder(points, np.ones(2)))
    ran = (draws @ features(points).T + noise > 0).all(axis=1)
    sampled = [
        sum(seen.mean() * vorobev_deviation(ran[seen, 4:].mean(axis=0), weights) for seen in (label, ~label))
        for label in ran[:, :4].T
    ]
    assert -local_archissur(facets, points[:4], points[4:], weights) == pytest.approx(sampled, abs=3e-3)


@pytest.mark.parametrize("gain", [3.0, 0.0, -2.0, -20.0])
def test_log_expected_improvement_agrees_with_quadrature(gain):
    expected = quad(lambda won: won * norm.pdf(won, gain, 2), 0, 30, epsabs=0)[0]
    assert log_expected_improvement(np.array([gain]), np.array([2.0])) == pytest.approx(np.log(expected))
