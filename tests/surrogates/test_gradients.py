"""Analytic gradients of the evidence against central differences."""

import numpy as np
import pytest

from shoalmap.surrogates.classifier import label_model
from shoalmap.surrogates.classifier.label_model import LabelForm, LabelModel, Outcomes
from shoalmap.surrogates.classifier.warning_signs import readings
from shoalmap.surrogates.kernels import MATERN, RATIONAL, ROUGH_MATERN, SQUARED_EXPONENTIAL, parameter_count
from shoalmap.surrogates.kernels.families import Family
from shoalmap.surrogates.kernels.rotated import RotatedKernel
from shoalmap.surrogates.kernels.sparse import SparseKernel
from shoalmap.surrogates.regressor.value_model import ValueForm, ValueModel, Values
from shoalmap.surrogates.warps import Warp

SPARSE = Family(SQUARED_EXPONENTIAL, SparseKernel)
KERNEL = np.log([0.4, 0.7, 1.3, 0.8, *np.linspace(0.2, 0.01, parameter_count(2) - 4)])
FAMILIES = {
    **{Family(shape): KERNEL for shape in (SQUARED_EXPONENTIAL, RATIONAL, MATERN, ROUGH_MATERN)},
    Family(MATERN, RotatedKernel): np.append([1.0, 0.4, -0.3, 1.0], KERNEL),
    SPARSE: np.append(KERNEL, np.log([*np.linspace(0.1, 0.01, 6), 0.1, 0.2, 0.3, 0.05])),
}


def check(model_at, logs, tolerance):
    steps = 1e-4 * np.eye(len(logs))
    numeric = [(model_at(logs + step).log_evidence - model_at(logs - step).log_evidence) / 2e-4 for step in steps]
    np.testing.assert_allclose(model_at(logs).gradient(), numeric, atol=tolerance)


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("warp", [Warp(), Warp("log"), Warp("asinh", 2.0, 0.5), Warp("square", 0.0, 0.5)])
def test_regression(family, warp):
    random = np.random.default_rng(0)
    rows = random.random((20, 2))
    values = Values(rows, np.exp(rows.sum(axis=1)), random.integers(1, 4, 20).astype(float), 0.1 * random.random(20))
    form = ValueForm(family, warp)
    logs = np.append(FAMILIES[family], [-5.0, 0.0])
    check(lambda logs: ValueModel(form, values, form.features(rows), logs), logs, 1e-4)


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("signed", [False, True])
def test_labels_with_replicates(family, signed, monkeypatch):
    monkeypatch.setattr(label_model, "TOLERANCE", 1e-8)
    random = np.random.default_rng(1)
    rows = random.random((15, 2))
    successes = random.binomial(3, 1 / (1 + np.exp(8 * (rows[:, 0] - 0.6)))).astype(float)
    outcomes = Outcomes(rows, successes, 3 - successes, np.where(successes > 0, rows[:, 0] ** 2, np.nan)[:, None])
    form = LabelForm(family, "anywhere", sign=readings(outcomes, 0, below=False)[0] if signed else None)
    luck = np.log([0.5, 1e-3])
    logs = np.concatenate([KERNEL, luck, FAMILIES[family], [-4.0]] if signed else [FAMILIES[family], luck])
    check(lambda logs: LabelModel(form, outcomes, logs, np.zeros((2, 15, 2))), logs, 1e-3)
