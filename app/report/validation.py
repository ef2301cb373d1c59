"""How good is each model? Each point is predicted by a model that has not seen it."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter
from sklearn.metrics import accuracy_score, brier_score_loss, r2_score, root_mean_squared_error

from shoalmap.report.drawing import AMBER, BLUE, GREY, RED, Picture, panels, plain, tick
from shoalmap.report.findings import Findings
from shoalmap.study.spec.problem import Limit

_FEWEST_POINTS = 4
_MOST_PANELS = 12
_ROOM = 5
"""Outputs that the study does not need cost a fit each, so they only make the number up to this."""


@dataclass(frozen=True)
class OutputCheck:
    name: str
    limit: Limit | None
    points: pd.DataFrame
    """For each distinct point: what was seen, on average, and the mean and sd predicted."""

    @property
    def r2(self) -> float:
        return float(r2_score(self.points["seen"], self.points["mean"]))

    @property
    def error(self) -> float:
        return float(root_mean_squared_error(self.points["seen"], self.points["mean"]))

    @property
    def covered(self) -> float:
        """The share within two standard deviations, give or take rounding."""
        seen, mean, sd = (self.points[key] for key in ("seen", "mean", "sd"))
        return float(((seen - mean).abs() <= 2 * sd + 1e-9 * seen.abs()).mean())

    @property
    def right_side(self) -> float | None:
        if self.limit is None:
            return None
        return float(accuracy_score(self.limit.holds(self.points["seen"]), self.limit.holds(self.points["mean"])))


@dataclass(frozen=True)
class CrashCheck:
    accuracy: float
    guessing: float
    """The accuracy of always naming the commoner outcome."""
    brier: float
    guessing_brier: float


class Validation:
    def __init__(self, found: Findings) -> None:
        history, needed = found.history, list(found.study.needed_outputs)
        others = [name for name, values in history.outputs.items() if name not in needed and np.nanstd(values) > 0]
        held_out = found.learner.cross_validation(needed + others[: max(_ROOM - len(needed), 0)])
        self._ran, self._p_runs = history.ran, held_out.p_runs
        self.outputs = []
        for name in held_out.means:
            each = pd.DataFrame({"seen": history.outputs[name], "mean": held_out.means[name], "sd": held_out.sds[name]})
            points = each.groupby(found.site).mean().dropna()
            if len(points) >= _FEWEST_POINTS:
                self.outputs.append(OutputCheck(name, found.study.limits.get(name), points))
        self.crashes: CrashCheck | None = None
        if 0 < (share := float(history.ran.mean())) < 1 and len(found.sites) >= _FEWEST_POINTS:
            self.crashes = CrashCheck(
                float(accuracy_score(history.ran, held_out.p_runs > 0.5)),
                max(share, 1 - share),
                float(brier_score_loss(history.ran, held_out.p_runs.clip(0, 1))),
                share * (1 - share),
            )

    def __bool__(self) -> bool:
        return bool(self.outputs or self.crashes)

    def figure(self) -> Picture:
        checks = self.outputs[: _MOST_PANELS - 1]
        count = len(checks) + bool(self.crashes)
        across = 4 if count in (4, 7, 8) or count > 9 else 3
        figure, all_axes = panels(count, 2.3, across=across, width=min(9.0, 3.6 * count))
        for axes, check in zip(all_axes, checks, strict=False):
            _against_seen(axes, check)
        if self.crashes:
            self._by_outcome(all_axes[-1])
        return figure

    def _by_outcome(self, axes: Axes) -> None:
        chances = [self._p_runs[~self._ran], self._p_runs[self._ran]]
        axes.hist(chances, np.linspace(0, 1, 11).tolist(), color=[RED, BLUE], label=["crashed", "ran"])
        axes.set(title="crashes", xlabel="predicted chance of running", ylabel="runs", xticks=[0, 0.5, 1])
        axes.xaxis.set_major_formatter(PercentFormatter(1))
        axes.set_ylim(0, axes.get_ylim()[1] * 1.25)
        tick(axes.yaxis, *axes.get_ylim(), whole=True)
        axes.legend(loc="upper center", ncols=2, fontsize=8, handlelength=0.8, borderaxespad=0)


def _against_seen(axes: Axes, check: OutputCheck) -> None:
    seen, mean, sd = (check.points[key].to_numpy() for key in ("seen", "mean", "sd"))
    low, high = min(seen.min(), mean.min()), max(seen.max(), mean.max())
    log = bool(low > 0 and high > 30 * low)
    margin = 0.06 * (high - low or abs(high) or 1.0)
    ends = (low / 1.4, high * 1.4) if log else (low - margin, high + margin)
    scale = "log" if log else "linear"
    axes.set(xscale=scale, yscale=scale, xlim=ends, ylim=ends, title=plain(check.name, 26))
    axes.set(xlabel="simulated", ylabel="predicted")
    axes.plot(ends, ends, color=GREY, linewidth=0.6)
    for level in (check.limit.min, check.limit.max) if check.limit else ():
        if level is not None and ends[0] < level < ends[1]:
            axes.plot([ends[0], level, level], [level, level, ends[0]], color=AMBER, linewidth=0.9)
    many = len(seen) > 300
    axes.vlines(seen, np.maximum(mean - 2 * sd, ends[0]), mean + 2 * sd, BLUE, lw=0.6, alpha=0.4, rasterized=many)
    axes.plot(seen, mean, "o", color=BLUE, ms=1.5 if many else 3, mew=0, rasterized=many)
    for axis in (axes.xaxis, axes.yaxis):
        tick(axis, *ends, log=log, most=3)
