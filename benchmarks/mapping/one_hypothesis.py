"""What the time spent on several hypotheses buys: `auto` against itself with little more than one."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from benchmarks.mapping.problems import CASES
from benchmarks.mapping.store import kept
from benchmarks.mapping.tables import cells, median, table
from benchmarks.mapping.trial import Score, run_trial
from shoalmap.acquisitions.settings import Settings
from shoalmap.surrogates.kernels import MATERN
from shoalmap.surrogates.settings import ClassifierSettings, RegressorSettings


def _trial(name: str, seed: int) -> list[Score]:
    """With the baseline's kernel alone, no warps, no networks, and no rotated or sparse kernel."""
    plain: dict[str, Any] = {"kernels": (MATERN,), "rotated_inputs": 0, "sparse_inputs": 0}
    classifier, regressor = ClassifierSettings(noisy=False, **plain), RegressorSettings(warp=False, networks=0, **plain)
    return run_trial(CASES[name], "auto", seed, settings=Settings(classifier=classifier, regressor=regressor))


def one_hypothesis(names: Sequence[str], seeds: int) -> str:
    rows = []
    for name in names:
        trials = [kept(f"{name}-plain-{seed}", "auto", partial(_trial, name, seed)) for seed in range(seeds)]
        error, seconds = (
            np.median([[score[field] for score in trial] for trial in trials], axis=0) for field in ("error", "seconds")
        )
        times = [median(name, "auto", seeds, "seconds")[-1], seconds[-1], median(name, "sklearn", seeds, "seconds")[-1]]
        rows.append([name, cells(median(name, "auto", seeds)), cells(error), cells(1e3 * np.array(times), 0)])
    return table(
        ["Problem", "Error, `auto`", "Error, one kernel", "ms a point: `auto`, one kernel, scikit-learn"], rows
    )
