"""A few seeded cells of the benchmark."""

from statistics import median

import pytest

from benchmarks.mapping.problems import CASES
from benchmarks.mapping.trial import run_trial


def test_the_beam_after_30_runs():
    assert run_trial(CASES["nowacki"], "auto", 0, checkpoints=(30,))[0].f1 >= 0.99


@pytest.mark.parametrize(
    ("name", "batch", "most"), [("crash_branin", 1, 0.06), ("crash_branin", 8, 0.06), ("sign_branin", 4, 0.01)]
)
@pytest.mark.long
def test_the_crashing_branin_after_92_runs(name, batch, most):
    scores = [run_trial(CASES[name], "auto", seed, batch, (92,))[0] for seed in range(3)]
    assert median(score.error for score in scores) <= most
    assert all(score.truly_safe >= 0.95 * score.safe > 0 for score in scores)
