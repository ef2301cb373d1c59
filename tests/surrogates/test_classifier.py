from itertools import islice

import numpy as np
import pytest
from scipy.special import ndtr, softmax
from scipy.stats import multivariate_normal
from sklearn.base import clone
from sklearn.model_selection import cross_val_score

from shoalmap.surrogates.arrays import spread
from shoalmap.surrogates.classifier import GPClassifier
from shoalmap.surrogates.classifier.hyperparameter_draws import chain
from shoalmap.surrogates.classifier.label_model import LabelForm, LabelModel, Outcomes
from shoalmap.surrogates.classifier.monte_carlo import SampledLatent
from shoalmap.surrogates.classifier.propagation import Labels, propagate
from shoalmap.surrogates.kernels import MATERN, Kernel, expand
from shoalmap.surrogates.kernels.families import Family
from shoalmap.surrogates.posterior import Posterior, Term
from shoalmap.surrogates.settings import ClassifierSettings

KERNEL = Kernel(MATERN, np.array([0.3, 0.3]), 1.0, np.array([0.3, *np.zeros(8)]))


def uniform(count, seed=0):
    return np.random.default_rng(seed).random((count, 2))


def clearance(rows):
    return 3 + np.sin(4 * rows[:, 0]) * rows[:, 1] - rows[:, 0] ** 2


def orthant(rows, ran):
    signs = np.where(ran, 1.0, -1.0)
    covariance = KERNEL(expand(rows), expand(rows)) * np.outer(signs, signs)
    return multivariate_normal(cov=covariance, seed=0, abseps=1e-6).cdf(np.zeros(len(rows)))


def propagated(rows, ran):
    labels = Labels(np.arange(len(rows)), np.where(ran, 1.0, -1.0), np.ones(len(rows)))
    covariance = KERNEL(expand(rows), expand(rows))
    return propagate(np.zeros(len(rows)), covariance, labels, 1e-7, 0.0, np.zeros((2, len(rows))), 1e-6)


def test_evidence_and_monte_carlo_agree_with_orthant_probabilities():
    rows, ran = uniform(6), np.array([True, False, True, True, False, True])
    assert propagated(rows, ran).log_evidence == pytest.approx(np.log(orthant(rows, ran)), abs=0.03)
    sampled = SampledLatent(KERNEL, 1e-7, rows[:5], ran[:5], 4000, 0)
    assert sampled.p_runs(rows[5:])[0] == pytest.approx(orthant(rows, ran) / orthant(rows[:5], ran[:5]), abs=0.015)


def test_propagation_agrees_with_monte_carlo():
    rows, new = uniform(30), uniform(500, 1)
    ran = clearance(rows) > 2.9
    found = propagated(rows, ran)
    at = Posterior([Term(KERNEL)], expand(rows), found.means, found.precisions).at(expand(new))
    gap = np.abs(ndtr(at.mean / at.sd) - SampledLatent(KERNEL, 1e-7, rows, ran, 3000, 0).p_runs(new))
    assert gap.mean() < 0.015 and gap.max() < 0.12


def test_the_monte_carlo_option_is_close_to_the_default():
    rows, new = uniform(20), uniform(300, 1)
    sampled, plain = (GPClassifier(draws=draws).fit(rows, clearance(rows) > 2.9) for draws in (600, 0))
    assert 0 < np.abs(sampled.predict_proba(new) - plain.predict_proba(new)).mean() < 0.05


def test_it_is_a_scikit_learn_estimator():
    rows = uniform(90)
    assert cross_val_score(clone(GPClassifier()), rows, clearance(rows) > 2.9, cv=3).mean() > 0.9


@pytest.mark.parametrize("ran", [True, False])
def test_one_class_alone(ran):
    assert (GPClassifier().fit(uniform(10), [ran] * 10).predict(uniform(20, 1)) == ran).all()


@pytest.mark.parametrize(("points", "replicates"), [(40, 20), (250, 1)])
def test_the_share_of_seeds_is_learned(points, replicates):
    def truth(rows):
        return ndtr(4 * (rows[:, 0] - 0.5))

    rows, new = np.repeat(uniform(points), replicates, axis=0), uniform(300, 1)
    model = GPClassifier().fit(rows, np.random.default_rng(2).random(len(rows)) < truth(rows))
    runs, reliable = model.success(new, 0.85)
    assert np.abs(runs - truth(new)).mean() < 0.06
    assert np.mean((reliable > 0.5) == (truth(new) > 0.85)) > 0.9


def test_crashes_that_strike_anywhere_leave_the_border_sharp():
    rows, new = uniform(200), uniform(500, 1)
    model = GPClassifier().fit(rows, (rows[:, 0] < 0.6) & (np.random.default_rng(3).random(200) > 0.12))
    runs = model.predict_proba(new)[:, 1]
    assert np.mean((runs > 0.5) == (new[:, 0] < 0.6)) > 0.97
    assert runs[new[:, 0] < 0.5].mean() == pytest.approx(0.88, abs=0.07)


@pytest.mark.parametrize("direction", [1, -1])
def test_a_warning_sign_is_found_among_other_outputs(direction):
    rows, new = uniform(50), uniform(2000, 1)
    ran = clearance(rows) > 2.9
    outputs = np.column_stack([np.cos(9 * rows[:, 1]), np.ones(50), direction * 1e4 * clearance(rows), uniform(50, 5)])
    outputs[::2, 0] = np.nan
    signed, plain = GPClassifier().fit(rows, ran, outputs), GPClassifier().fit(rows, ran)
    sign = signed.warning_sign()
    assert (sign.column, sign.crashes_below) == (2, direction > 0)
    assert sign.level == pytest.approx(direction * 2.9e4, rel=0.01)
    assert 1 - signed.score(new, clearance(new) > 2.9) < 0.6 * (1 - plain.score(new, clearance(new) > 2.9))


@pytest.mark.parametrize("seed", range(3))
def test_useless_outputs_are_not_taken_for_signs(seed):
    rows = uniform(60, seed)
    outputs = np.column_stack([np.cos(9 * rows[:, 1]), rows[:, 1], np.random.default_rng(9).random((60, 4))])
    assert GPClassifier().fit(rows, clearance(rows) > 2.9, outputs).warning_sign() is None


def test_holding_out_a_sign_with_its_label_agrees_with_removing_both_sites():
    rows = uniform(25)
    ran = clearance(rows) > 2.9
    noisy = clearance(rows) + 0.02 * np.random.default_rng(1).normal(size=25)
    model = GPClassifier(trust_sign=True).fit(rows, ran, noisy).models_[0]
    whole, shown, expected = model.posterior, ran.sum(), []
    for place, point in enumerate(np.flatnonzero(ran)):
        precisions = whole.precisions.copy()
        precisions[[place, shown + point]] = 1e-30
        at = Posterior(whole.terms, whole.features, whole.means, precisions).at(expand(rows[[point]]))
        expected.append(model.p_runs(at.mean, at.sd)[0])
    np.testing.assert_allclose(model.held_out()[ran], expected, atol=1e-3)


def test_rare_crashes_that_the_search_sample_missed_do_not_spoil_the_map():
    rows, new = uniform(400), uniform(2000, 1)
    ran = rows.sum(axis=1) < 1.3
    ran[np.setdiff1d(np.flatnonzero(rows.sum(axis=1) < 0.9), spread(400, 100))[:4]] = False
    model = GPClassifier(settings=ClassifierSettings(search_points=100))
    assert model.fit(rows, ran).score(new, new.sum(axis=1) < 1.3) > 0.98


def test_beyond_its_size_limits_it_keeps_the_telling_points():
    settings = ClassifierSettings(search_points=40, model_points=120)
    rows = uniform(500)
    ran = clearance(rows) > 2.9
    model = GPClassifier(settings=settings).fit(rows[:450], ran[:450]).updated(rows, ran)
    assert len(model.models_[0].data) == 120
    assert np.mean((model.held_out() > 0.5) == ran) > 0.98


def test_drawn_hyperparameters_match_importance_sampling_of_their_prior():
    rows, random, settings = uniform(20), np.random.default_rng(0), ClassifierSettings()
    ran = 1.0 * (np.sin(7 * rows[:, 0]) > 0)
    outcomes, form = Outcomes(rows, ran, 1 - ran, np.empty((20, 0))), LabelForm(Family(MATERN), "border")
    fit = form.fit(outcomes, None, 30)
    positions = random.standard_normal((1500, len(fit.position)))
    models = [LabelModel(form, outcomes, fit.prior.logs(one), fit.model.sites) for one in positions]
    weights = softmax([one.log_evidence - one.wiggle_cost(settings.finest_scale) for one in models])

    def logs(some):
        return np.log([[*one.kernel.length_scales, one.noise] for one in some])

    drawn, mean = logs(islice(chain(fit, settings, random), 300)), weights @ logs(models)
    assert np.abs(mean - fit.prior.centre[[0, 1, -2]]).max() > 0.6
    assert drawn.mean(axis=0) == pytest.approx(mean, abs=0.3)
    assert drawn.std(axis=0) == pytest.approx(np.sqrt(weights @ (logs(models) - mean) ** 2), rel=0.3)


def test_idle_inputs_mislead_an_average_over_hyperparameters_less():
    random = np.random.default_rng(0)
    rows = random.random((1080, 12))
    chance = ndtr(3 * (rows[:, 0] + np.sin(5 * rows[:, 1]) * rows[:, 2] - 0.5))
    fitted = GPClassifier().fit(rows[:80], random.random(80) < chance[:80])
    averaged, likeliest = fitted.predict_proba(rows[80:])[:, 1], fitted.success(rows[80:], 0.5)[0]
    assert np.mean((averaged - chance[80:]) ** 2) < 0.97 * np.mean((likeliest - chance[80:]) ** 2)
