"""Problems drawn at random, so that no setting can suit one box or one level.

The seed crops a function's box and picks the level, so that from 5% to 60% of the box is below it. For one seed in
four, the feasible side is the one above; for crashes, that side then has this share.
"""

from dataclasses import replace
from functools import cache
from zlib import crc32

import numpy as np

from benchmarks.mapping.functions import PRACTICE, UNSEEN
from benchmarks.mapping.problems import CASES, Case, Columns, as_y, box, unpack
from shoalmap.study.space.space import Array

KINDS = ("limit", "labels", "sign")
"""What a run shows: the value, only whether it crashed, or the value if it survived."""


@cache
def case_named(name: str, seed: int) -> Case:
    """One of the fixed problems, or FUNCTION.KIND."""
    return CASES[name] if name in CASES else _draw(*name.split("."), seed)


def _draw(title: str, kind: str, seed: int) -> Case:
    function, random = (PRACTICE | UNSEEN)[title], np.random.default_rng([crc32(title.encode()), seed])
    low, high = np.transpose(function.bounds)
    size, cropped = len(low), random.uniform(0, 0.15, (2, len(low))) * (high - low)
    low, high = low + cropped[0], high - cropped[1]
    sign, share = random.choice([1, 1, 1, -1]), np.exp(random.uniform(np.log(0.05), np.log(0.6)))
    sample = function.value(*random.uniform(low, high, (20_000, size)).T)
    level = float(np.quantile(sample, share if sign > 0 or kind == "limit" else 1 - share))

    def value(columns: Columns) -> Array:
        return function.value(*unpack(columns))

    inputs = box(*zip(low.tolist(), high.tolist(), strict=True))
    if kind == "limit":
        limit = {"max" if sign > 0 else "min": level}
        return Case(inputs, 3 * size, (6 * size + 8, 10 * size + 16), as_y(value), {"y": limit})
    labels = Case(inputs, 6 * size, (10 * size + 15, 15 * size + 40), p_runs=lambda x: sign * value(x) <= sign * level)
    return labels if kind == "labels" else replace(labels, outputs=as_y(value), baseline=f"{title}.labels")
