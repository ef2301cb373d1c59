"""The richer kernels: each against a plain formula, and that it wins where it should and nowhere else."""

import numpy as np
import pytest
from sklearn.gaussian_process.kernels import RBF, RationalQuadratic

from shoalmap.surrogates.classifier import GPClassifier
from shoalmap.surrogates.kernels import RATIONAL, SQUARED_EXPONENTIAL, expand
from shoalmap.surrogates.kernels.families import Family
from shoalmap.surrogates.kernels.rotated import RotatedKernel
from shoalmap.surrogates.kernels.sparse import SparseKernel
from shoalmap.surrogates.regressor import GPRegressor

SPARSE = Family(SQUARED_EXPONENTIAL, SparseKernel)
NEXT_TO_NOTHING = -60.0


def uniform(count, dimension, seed=0):
    return np.random.default_rng(seed).random((count, dimension))


def formula(rows):
    a, b, c = rows.T
    return 3 * a * b**2 - c + 0.4 * np.sin(13 * a)


def ridge(rows):
    return np.sin(rows @ [3.0, -2.5, 2.0, 1.5, -2.0])


def test_a_rotated_kernel_is_the_plain_one_on_rotated_rows():
    rows, rotation, scales = uniform(9, 2), np.array([[1.0, 0.6], [-0.2, 1.0]]), np.array([0.3, 0.9])
    logs = np.concatenate([rotation.ravel(), np.log(scales), [0.0], np.full(9, NEXT_TO_NOTHING)])
    ours = Family(RATIONAL, RotatedKernel).kernel(2, logs)(expand(rows), expand(rows[:4]))
    rotated = rows @ rotation / scales
    np.testing.assert_allclose(
        ours, RationalQuadratic(0.5**0.5, 0.5)(rotated / 2**0.5, rotated[:4] / 2**0.5), atol=1e-9
    )


def test_ripples_vary_like_a_squared_exponential_of_each_input():
    rows, scales, variances = uniform(9, 2), [0.1, 0.2], [0.7, 1.5]
    logs = np.concatenate([[0.0, 0.0], np.full(16, NEXT_TO_NOTHING), np.log(scales), np.log(variances)])
    theirs = sum(variances[at] * RBF(scales[at])(rows[:, [at]]) for at in (0, 1))
    # The series has no constant term, since the trend has one.
    assert np.ptp(SPARSE.kernel(2, logs)(expand(rows), expand(rows)) - theirs) < 1e-3


@pytest.mark.parametrize(("function", "dimension", "count"), [(formula, 3, 32), (ridge, 5, 70)])
def test_structure_is_found_and_cuts_the_error_fivefold(function, dimension, count):
    rows, new = uniform(count, dimension), uniform(500, dimension, 1)
    rich, plain = (GPRegressor(structures=tried).fit(rows, function(rows)) for tried in (True, False))
    assert np.abs(rich.predict(new) - function(new)).mean() < np.abs(plain.predict(new) - function(new)).mean() / 5


@pytest.mark.parametrize("seed", range(3))
def test_no_formula_is_read_into_noise(seed):
    rows, values = uniform(40, 4, seed), np.random.default_rng(seed + 10).normal(size=40)
    assert GPRegressor().fit(rows, values).models_[0].form.family.kind is not SparseKernel


def test_a_slanted_band_of_crashes_is_learned_from_fewer_labels():
    rows, new = uniform(120, 5), uniform(2000, 5, 1)
    rich, plain = (GPClassifier(structures=tried).fit(rows, ridge(rows) > 0) for tried in (True, False))
    assert 1 - rich.score(new, ridge(new) > 0) < 0.7 * (1 - plain.score(new, ridge(new) > 0))


def test_the_sampler_takes_a_rich_kernel():
    rows = uniform(60, 2)
    ran = np.abs(rows[:, 0] - rows[:, 1]) < 0.25
    model = GPClassifier(draws=400).fit(rows, ran)
    assert model.models_[0].form.family.kind is RotatedKernel
    assert model.score(rows, ran) == 1
