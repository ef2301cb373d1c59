"""Each closed form against a slow, obvious twin."""

import numpy as np
import pytest
from scipy.special import log_ndtr, ndtr
from scipy.stats import multivariate_normal, norm, truncnorm

from shoalmap.acquisitions.criteria.aes import aes
from shoalmap.acquisitions.criteria.archissur import archissur, vorobev_deviation, vorobev_set
from shoalmap.acquisitions.criteria.context import CriterionContext, Link
from shoalmap.acquisitions.criteria.entropy import entropy, label_entropy
from shoalmap.acquisitions.criteria.look_ahead import look_ahead
from shoalmap.acquisitions.criteria.mixed import mixed
from shoalmap.acquisitions.criteria.pof import pof
from shoalmap.acquisitions.criteria.smocu import smocu
from shoalmap.surrogates.classifier import GPClassifier
from shoalmap.surrogates.classifier.label_model import Outcomes
from shoalmap.surrogates.conditions import Belief, Label, Succeeds
from shoalmap.surrogates.fantasy import Fantasy
from shoalmap.surrogates.normal import event_covariance, event_variance, probit_moments
from shoalmap.surrogates.settings import ClassifierSettings


def belief(lower=None, upper=None, value_noise=None, label=None):
    lower, upper, value_noise = (None if x is None else np.array([x], float) for x in (lower, upper, value_noise))
    return Belief(lower, upper, np.ones(1), value_noise, label)


@pytest.mark.parametrize("correlation", [-0.9999, -0.6, 0.1, 0.9, 0.9999])
def test_bivariate_normal(correlation):
    h, k = np.array([(h, k) for h in (-2.5, -0.4, 0.0, 1.0) for k in (-1.0, 0.0, 0.1, 0.4, 1.05, 3.0)]).T
    joint = multivariate_normal(cov=[[1, correlation], [correlation, 1]], seed=0).cdf
    full = np.full(len(h), correlation)
    np.testing.assert_allclose(event_covariance(h, k, full), joint(np.c_[h, k]) - ndtr(h) * ndtr(k), atol=2e-3)
    if correlation > 0:
        np.testing.assert_allclose(event_variance(h, full), joint(np.c_[h, h]) - ndtr(h) ** 2, atol=2e-3)


def test_the_vorobev_set_has_the_expected_volume():
    probability, weights = np.array([0.2, 0.9, 0.5, 0.4]), np.array([1.0, 2.0, 1.0, 1.0])
    np.testing.assert_allclose(vorobev_set(probability, weights), [0, 1, 0.9, 0])
    assert vorobev_deviation(probability, weights) == pytest.approx(0.2 + 0.2 + 0.5 + 0.4)


def test_archissur_agrees_with_refitting_for_both_labels():
    random = np.random.default_rng(0)
    rows, candidates, nodes = (random.random((count, 2)) for count in (20, 25, 1000))
    ran = np.hypot(*(rows - 0.4).T) < 0.35
    classifier = GPClassifier(settings=ClassifierSettings(noisy=False)).fit(rows, ran)
    classifier.models_, classifier.weights_ = classifier.models_[:1], np.ones(1)
    fit = next(known.fit for known in classifier._hypotheses if known.fit.model is classifier.models_[0])
    weights, expected = np.full(1000, 1e-3), []
    for row, p_runs in zip(candidates, classifier.predict_proba(candidates)[:, 1], strict=True):
        deviations = []
        for labels in (np.append(ran, True), np.append(ran, False)):
            outcomes = Outcomes(np.vstack([rows, row]), 1.0 * labels, 1.0 - labels, np.empty((21, 0)))
            deviations.append(
                vorobev_deviation(fit.model.form.fit(outcomes, fit, 0).model.success(nodes, 0.5)[0], weights)
            )
        expected.append(np.dot([p_runs, 1 - p_runs], deviations))
    runs = Succeeds(classifier, 0.5)
    here, there = runs.view(candidates), runs.view(nodes)
    link = Link(here.belief, there.belief, lambda: runs.correlation(here, there), 1)
    closed = -archissur(CriterionContext(candidates, [link], weights, rows, 1.0))
    np.testing.assert_allclose(closed, expected, rtol=0.04)
    assert np.corrcoef(closed, expected)[0, 1] > 0.95


def test_the_look_ahead_agrees_with_simulating_a_run():
    random = np.random.default_rng(0)
    crash = Link(
        belief(-0.3, label=Label(np.array([-0.3]), np.zeros(1), 0.0)), belief(0.2), lambda: np.array([[0.7]]), 1
    )
    band = Link(belief(0, 1, 0.25), belief(-0.8, 0.9), lambda: np.array([[0.9]]), 1)
    at_candidate, other, shown = random.normal(size=(3, 1_000_000))
    survives, runs_at_node = at_candidate > -0.3, 0.7 * at_candidate + 0.51**0.5 * other > 0.2
    mean, sd = 0.9 / 1.25**0.5 * shown, (1 - 0.81 / 1.25) ** 0.5
    after = np.where(
        survives,
        runs_at_node[survives].mean() * (ndtr((0.9 - mean) / sd) - ndtr((-0.8 - mean) / sd)),
        runs_at_node[~survives].mean() * (ndtr(0.9) - ndtr(-0.8)),
    )
    context = CriterionContext(np.zeros((1, 1)), [crash, band], np.ones(1), np.zeros((0, 1)), 1.0)
    assert look_ahead(context)[0] == pytest.approx(after.var(), rel=0.02)


def test_imagined_values_condition_as_a_gaussian_does():
    correlation = np.array([[1.0, 0.5, 0.6], [0.5, 1.0, -0.2], [0.6, -0.2, 1.0]])
    imagined = Fantasy()
    for at, luck in enumerate((0.8, 0.3)):
        imagined, _ = imagined.after(belief(0, None, 0.1), correlation[:at, [at]], True, np.array([0.5, luck]), 1)
    noisy = correlation[:2, :2] + 0.1 * np.eye(2)
    gains = np.linalg.solve(noisy, correlation[:2, 2])
    mean, variance = gains @ np.linalg.cholesky(noisy) @ norm.ppf([0.8, 0.3]), 1 - gains @ correlation[:2, 2]
    updated = imagined.update(belief(0.4), correlation[:2, [2]])[0]
    assert updated.lower[0] == pytest.approx((0.4 - mean) / variance**0.5)


def test_a_value_as_expected_only_narrows():
    fantasy = Fantasy().as_expected(np.empty((0, 1)), 0.25)
    assert fantasy.update(belief(0.4), np.array([[0.6]]))[0].lower[0] == pytest.approx(0.4 / (1 - 0.36 / 1.25) ** 0.5)


@pytest.mark.parametrize(("luck", "low", "high"), [(0.1, 0.5, np.inf), (0.9, -np.inf, 0.5)])
def test_an_imagined_label_has_the_moments_of_a_truncated_normal(luck, low, high):
    label, exact = Label(np.array([0.5]), np.zeros(1), 0.0), truncnorm(low, high)
    fantasy, survived = Fantasy().after(belief(0.5, label=label), np.empty((0, 1)), True, np.array([luck, 0.5]), 1)
    assert survived == (low == 0.5)
    assert fantasy.update(belief(0.2), np.ones((1, 1)))[0].lower[0] == pytest.approx((0.2 - exact.mean()) / exact.std())


@pytest.mark.parametrize("z", [-1e3, -1e5, -1e7, -1e12])
def test_an_all_but_impossible_label_moves_the_mean_to_the_border_and_leaves_no_variance(z):
    shift, narrowing = probit_moments(np.array(z), log_ndtr(z))
    assert shift == pytest.approx(-z, rel=1e-5)
    assert narrowing == pytest.approx(1, abs=1e-5)


def test_probit_moments_agree_with_quadrature():
    latent = np.linspace(-9, 9, 180_001)
    density = norm.pdf(latent) * (0.1 + 0.9 * (latent > 0.4))
    mean = np.average(latent, weights=density)
    moments = probit_moments(np.array(-0.4), np.log(0.1 + 0.9 * ndtr(-0.4)), 0.9)
    assert moments == pytest.approx((mean, 1 - np.average((latent - mean) ** 2, weights=density)), abs=1e-3)


def context_of(p_feasible, spread, taken=((0.0,),)):
    """Candidates at 0, 1, 2 and so on, under one limit."""
    here = Belief(None, norm.ppf(p_feasible), np.array(spread, float))
    rows = np.arange(len(spread))[:, None]
    return CriterionContext(rows, [Link(here, here, None, 1)], None, np.array(taken), 1.0)


def test_pof_is_probability_times_variance():
    assert pof(context_of([0.9, 0.2], [0.5, 1.0])) == pytest.approx([0.225, 0.2])


def test_mixed_explores_and_exploits_by_turns():
    chances, spreads = [0.9, 0.45, 0.1], [0.8, 0.1, 0.3]
    assert mixed(context_of(chances, spreads, [[0]])) == pytest.approx(spreads)
    assert mixed(context_of(chances, spreads, [[0], [1]])) == pytest.approx([-0.4, -0.05, -0.4])


def test_aes_prefers_the_nearest_informative_point_and_then_the_least_certain():
    # Informative means |z| + 0.3 / spread <= 1.3 * 0.3, which the first two are.
    scores = aes(context_of(ndtr([0.05, 0.0, 0.0, -2.0]), [1.0, 0.8, 0.5, 1.0], [[0], [3]]))
    assert scores == pytest.approx([1 / 4, 1 / 3, -0.6, -2.3])


def test_entropy_adds_over_the_conditions():
    links = [Link(belief(upper=norm.ppf(p)), None, None, 1) for p in (0.5, 0.1)]
    expected = np.log(2) - 0.1 * np.log(0.1) - 0.9 * np.log(0.9)
    assert entropy(CriterionContext(None, links, None, None, 1.0)) == pytest.approx([expected])


def test_smocu_agrees_with_simulating_a_label():
    here, other = np.random.default_rng(0).normal(size=(2, 1_000_000))
    label, at_node = here < 0.3, 0.8 * here + 0.6 * other < -0.1
    after = [(seen.mean(), at_node[seen].mean()) for seen in (label, ~label)]
    expected = sum(chance * np.log(np.exp(20 * p) + np.exp(20 * (1 - p))) / 20 for chance, p in after)
    link = Link(belief(upper=0.3), belief(upper=-0.1), lambda: np.array([[0.8]]), 1)
    context = CriterionContext(np.zeros((1, 1)), [link], np.array([0.5]), None, 1.0)
    assert smocu(context)[0] == pytest.approx(0.5 * expected, rel=0.005)


def truncated(lower, upper):
    regions = [(-30, lower), (lower, upper), (upper, 30)]
    return np.array([ndtr(b) - ndtr(a) for a, b in regions]), np.array([truncnorm(a, b).entropy() for a, b in regions])


@pytest.mark.parametrize(("lower", "upper"), [(-0.5, 1.0), (1.0, 1.2), (-3.0, 2.0)])
def test_equation_10_is_the_label_entropy(lower, upper):
    masses, entropies = truncated(lower, upper)
    assert label_entropy(belief(lower, upper))[0] == pytest.approx(norm.entropy() - masses @ entropies)


def test_equation_11_as_printed_is_smallest_on_the_border_where_ours_is_largest():
    depths = (0.0, 2.0, 5.0)
    printed = [2 * norm.entropy() - truncnorm(-30, z).entropy() - truncnorm(z, 30).entropy() for z in depths]
    np.testing.assert_allclose(printed, [1.39, 1.49, 2.10], atol=0.01)
    assert (np.diff([label_entropy(belief(upper=z))[0] for z in depths]) < 0).all()
