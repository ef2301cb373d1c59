"""Held-out predictions, drawn against what happened."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from shoalmap.acquisitions.validation import OutputCheck, Validation
from shoalmap.report.drawing import AMBER, GREY, INK, RED, Picture, panels, plain, tick

_MOST_PANELS = 12


def validation_figure(validation: Validation) -> Picture:
    checks = validation.outputs[: _MOST_PANELS - 1]
    count = len(checks) + validation.crashes
    across = 4 if count in (4, 7, 8) or count > 9 else 3
    figure, all_axes = panels(count, 2.3, across=across, width=min(9.0, 3.6 * count))
    for axes, check in zip(all_axes, checks, strict=False):
        _against_seen(axes, check)
    if validation.crashes:
        _by_outcome(all_axes[-1], validation)
    return figure


def _by_outcome(axes: Axes, validation: Validation) -> None:
    chances = [validation.p_runs[~validation.ran], validation.p_runs[validation.ran]]
    axes.hist(chances, np.linspace(0, 1, 11).tolist(), color=[RED, GREY], label=["crashed", "finished"])
    axes.set(title="crashes", xlabel="predicted chance of finishing", ylabel="runs", xticks=[0, 0.5, 1])
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    axes.set_ylim(0, axes.get_ylim()[1] * 1.25)
    tick(axes.yaxis, *axes.get_ylim(), whole=True)
    axes.legend(loc="upper center", ncols=2, fontsize=8, handlelength=0.8, borderaxespad=0)


def _against_seen(axes: Axes, check: OutputCheck) -> None:
    seen, mean, sd = check.seen, check.mean, check.sd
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
    axes.vlines(seen, np.maximum(mean - 2 * sd, ends[0]), mean + 2 * sd, GREY, lw=0.6, alpha=0.5, rasterized=many)
    axes.plot(seen, mean, "o", color=INK, ms=1.5 if many else 3, mew=0, rasterized=many)
    for axis in (axes.xaxis, axes.yaxis):
        tick(axis, *ends, log=log, most=3)
