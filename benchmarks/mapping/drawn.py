"""Results on the problems drawn at random. Each seed is another problem, so ratios are taken seed by seed."""

from collections.abc import Iterable

import numpy as np

from benchmarks.mapping.gallery import KINDS
from benchmarks.mapping.tables import calibration, cells, measured, ratio, table
from benchmarks.mapping.trial import BASELINES


def drawn(functions: Iterable[str], seeds: int) -> str:
    ratios = {title: [_over_baseline(f"{title}.{kind}", seeds) for kind in KINDS] for title in functions}
    rows = [[title, *(cells([each], 2) for each in row)] for title, row in ratios.items()]
    rows.append(["geometric mean", *(cells([each], 2) for each in np.exp(np.log(list(ratios.values())).mean(axis=0)))])
    checks = [[calibration(f"{title}.{kind}", seeds) for title in ratios] for kind in KINDS]
    close = [np.concatenate([check.close for check in column]).mean() for column in checks]
    rows.append(["estimate within a factor of 2", *(f"{share:.0%}" for share in close)])
    least = [min(check.safe for check in column) for column in checks]
    rows.append(["safe region truly feasible, worst function", *(cells([share]) for share in least)])
    return table(["Error over scikit-learn's", "A limit", "Labels only", "A warning sign"], rows)


def _over_baseline(name: str, seeds: int) -> float:
    """The geometric mean over seeds and checkpoints, against the better of the two baselines at each checkpoint."""
    ours = measured(name, "auto", seeds)
    logs = [np.log(ratio(ours, measured(name, baseline, seeds))).mean(axis=0) for baseline in BASELINES]
    return float(np.exp(np.max(logs, axis=0).mean()))
