"""Both surrogates as scikit-learn estimators."""

import numpy as np
import pytest
from sklearn.utils.estimator_checks import parametrize_with_checks

from shoalmap.surrogates.averaging import weigh
from shoalmap.surrogates.classifier import GPClassifier
from shoalmap.surrogates.regressor import GPRegressor
from shoalmap.surrogates.settings import ClassifierSettings, RegressorSettings

ROWS = np.linspace(0, 1, 12)[:, None]
QUICK = {"search_points": 40}


@parametrize_with_checks(
    [
        GPRegressor(structures=False, settings=RegressorSettings(**QUICK)),
        GPClassifier(structures=False, settings=ClassifierSettings(**QUICK)),
    ]
)
def test_scikit_learns_own_checks(estimator, check, monkeypatch):
    monkeypatch.setenv("SCIPY_ARRAY_API", "1")  # Or one check skips.
    check(estimator)


@pytest.mark.parametrize(("crash", "success"), [(-1, 1), (0, 1), (False, True), ("crashed", "ok")])
def test_the_greater_label_is_success(crash, success):
    model = GPClassifier().fit(ROWS, [success] * 6 + [crash] * 6)
    assert model.predict([[0.1], [0.9]]).tolist() == [success, crash]
    assert model.success([[0.1], [0.9]], 0.5)[0] == pytest.approx([1, 0], abs=0.1)


@pytest.mark.parametrize("label", [-1, 0, 1, 0.0])
def test_a_number_alone_is_success_if_it_is_positive(label):
    model = GPClassifier().fit(ROWS, [label] * 12)
    assert model.predict([[0.5]]) == label and (model.predict_proba([[0.5]])[0, 1] > 0.5) == (label > 0)


@pytest.mark.parametrize("kernels", [["matern"], "matern52", []])
@pytest.mark.parametrize("estimator", [GPClassifier, GPRegressor])
def test_an_unknown_kernel_is_refused(estimator, kernels):
    with pytest.raises(ValueError, match=r"kernels: found .* matern52"):
        estimator(kernels=kernels).fit(ROWS, ROWS[:, 0] > 0.5)


def test_hypotheses_are_weighed_by_their_odds():
    kept, weights = weigh(np.log([1, 6, 1e-3, 3]) + 900, 4)
    assert kept == [1, 3, 0] and weights == pytest.approx([0.6, 0.3, 0.1])
