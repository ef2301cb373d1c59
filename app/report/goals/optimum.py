"""The way to the best design of an optimisation."""

import numpy as np

from shoalmap.acquisitions.goals.optimum import OptimumGoal
from shoalmap.report.drawing import AMBER, INK, PALE, RED, Picture, legend_below, mark_best, panels, plain, tick
from shoalmap.report.findings import Findings
from shoalmap.study.space.space import Array


def figures(found: Findings) -> dict[str, Picture]:
    assert isinstance(found.goal, OptimumGoal)
    return {"progress": _progress(found, found.goal.best_so_far())} if found.history.ran.any() else {}


def _progress(found: Findings, best: Array) -> Picture:
    figure, (axes,) = panels(1, 3.0)
    data, (name,) = found.history, found.study.objectives
    order, values, ran = np.array([run.id for run in found.runs]), data.outputs[name], data.ran
    size = 4.5 if len(order) < 300 else 2
    handles = axes.step(order, best, where="post", color=INK, linewidth=1.4, label="best so far") if found.best else []
    for label, which, marker, face in (
        ("feasible", data.feasible, "o", "white"),
        ("outside the bounds or rules", data.met & ~data.eligible, "o", PALE),
        ("broke a limit", ran & ~data.met, "^", AMBER),
    ):
        if which.any():
            handles += axes.plot(order[which], values[which], marker, ms=size, mfc=face, mec=INK, mew=0.6, label=label)
    if not ran.all():
        top, along = np.ones((~ran).sum()), axes.get_xaxis_transform()
        handles += axes.plot(order[~ran], top, "x", ms=size, color=RED, transform=along, clip_on=False, label="crashed")
    if found.best:
        handles += mark_best(axes, order[found.best.index], found.best.outputs[name])
    log = bool(values[ran].min() > 0 and values[ran].max() > 30 * values[ran].min())
    axes.set(xlabel="run", ylabel=plain(name), yscale="log" if log else "linear")
    tick(axes.yaxis, *axes.get_ylim(), log=log)
    tick(axes.xaxis, *axes.get_xlim(), whole=True, most=10)
    legend_below(figure, handles)
    return figure
