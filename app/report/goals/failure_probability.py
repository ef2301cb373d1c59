"""What the failure probability may be."""

import numpy as np
from matplotlib.ticker import PercentFormatter

from shoalmap.acquisitions.goals.failure_probability import NEGLIGIBLE, FailureProbabilityGoal
from shoalmap.report.drawing import GREY, INK, PALE, Picture, legend_below, panels, tick
from shoalmap.report.findings import Findings


def figures(found: Findings) -> dict[str, Picture]:
    goal = found.goal
    assert isinstance(goal, FailureProbabilityGoal)
    if goal.estimated_error() is None or goal.found.high <= NEGLIGIBLE:
        return {}
    figure, (axes,) = panels(1, 2.2)
    least = max(goal.found.high * 1e-6, NEGLIGIBLE)
    draws = np.sort(goal.integral(goal.typical).draws[0]).clip(least)
    handles = [
        axes.axvspan(max(goal.found.low, least), goal.found.high, color=PALE, lw=0, label="95% interval"),
        *axes.plot(draws, np.linspace(0, 1, len(draws)), color=INK, label="draws from the models"),
    ]
    if (bound := found.study.max_failure) and draws[0] <= bound <= draws[-1]:
        handles.append(axes.axvline(bound, color=GREY, linestyle="dashed", label="max_failure"))
    log = bool(draws[-1] > 30 * draws[0])
    axes.set(xlabel="Failure probability", ylabel="Chance of being lower", xscale="log" if log else "linear")
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    tick(axes.xaxis, *axes.get_xlim(), log=log)
    legend_below(figure, handles)
    return {"failure": figure}
