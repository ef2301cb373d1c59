"""The way to the best design of an optimisation."""

import numpy as np

from shoalmap.report.drawing import AMBER, BLUE, INK, RED, Picture, legend_below, panels, plain, tick
from shoalmap.report.findings import Findings
from shoalmap.study.space.space import Array


def best_so_far(found: Findings) -> Array:
    """After each run, the best objective among the feasible points so far; NaN before the first. Seeds are averaged."""
    values, site, sites = _objective(found), found.site, found.sites
    counted = np.isfinite(values)
    means = np.bincount(site, np.where(counted, values, 0)) / np.maximum(np.bincount(site, counted), 1)
    ran = sites["ran"].to_numpy()
    holds = ran / sites["runs"].to_numpy() >= found.study.min_success
    for name, limit in found.study.limits.items():
        holds &= limit.holds(np.bincount(site, np.nan_to_num(found.history.outputs[name])) / np.maximum(ran, 1))
    better = np.fmin if found.study.minimize else np.fmax
    return np.asarray(better.accumulate(np.where(holds, means, np.nan)[site]))


def descent_figure(found: Findings) -> Picture:
    figure, (axes,) = panels(1, 3.0)
    order, values, ran = np.array([run.id for run in found.runs]), _objective(found), found.history.ran
    best, size = best_so_far(found), 4.5 if len(order) < 300 else 2
    handles = axes.step(order, best, where="post", color=BLUE, linewidth=1.8, label="best so far") if found.best else []
    for label, which, marker, face in (
        ("feasible", found.met, "o", "white"),
        ("broke a limit", ran & ~found.met, "^", AMBER),
    ):
        if which.any():
            handles += axes.plot(order[which], values[which], marker, ms=size, mfc=face, mec=INK, mew=0.6, label=label)
    if not ran.all():
        top, along = np.ones((~ran).sum()), axes.get_xaxis_transform()
        handles += axes.plot(order[~ran], top, "x", ms=size, color=RED, transform=along, clip_on=False, label="crashed")
    if found.best:
        value = found.best.outputs[str(found.study.objective)]
        handles += axes.plot(order[found.best.index], value, "*", ms=14, mfc="#ffd23f", mec=INK, label="best design")
    log = bool(values[ran].min() > 0 and values[ran].max() > 30 * values[ran].min())
    axes.set(xlabel="run", ylabel=plain(found.study.objective), yscale="log" if log else "linear")
    tick(axes.yaxis, *axes.get_ylim(), log=log)
    tick(axes.xaxis, *axes.get_xlim(), whole=True, most=10)
    legend_below(figure, handles)
    return figure


def _objective(found: Findings) -> Array:
    return found.history.outputs[str(found.study.objective)]
