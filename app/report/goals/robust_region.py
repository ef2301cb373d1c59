"""The failure probability of designs, along one or two of the chosen inputs."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm
from matplotlib.lines import Line2D

from shoalmap.acquisitions.goals.robust import RobustGoal
from shoalmap.report.cuts import Cut
from shoalmap.report.drawing import GREY, INK, SHADES, Picture, legend_below, mark_best, paint, panels, tick
from shoalmap.report.findings import Findings
from shoalmap.report.maps import box_outline, forbidden, name_held_inputs
from shoalmap.report.spelling import chance, one_in
from shoalmap.study.space.space import Array


def figures(found: Findings) -> dict[str, Picture]:
    goal = found.goal
    assert isinstance(goal, RobustGoal)
    if not found.history.ran.any():
        return {}
    chosen = [found.scales[name] for name in found.study.chosen]
    scales = tuple([found.scales[name] for name in found.wanted.axes if name in found.study.chosen] or chosen)[:2]
    through = found.reference if found.best or found.box else found.space.decode(goal.safest[None])[0] | found.wanted.at
    # The failure probability is over the inputs that are not chosen, whatever values the slices give them.
    cut = Cut(scales, through | goal.unchosen, 40 if len(scales) == 1 else 8)
    failing, reserve = (
        one.reshape(cut.shape) for one in goal.designs.outline(found.space.encode_columns(cut.points()))
    )
    figure, (axes,) = panels(1, 2.8 if len(scales) == 1 else 4.6, width=9.0 if len(scales) == 1 else 6.6)
    for scale, side in zip(scales, "xy", strict=False):
        scale.label(axes, side)
    name_held_inputs(axes, cut, chosen)
    bound = goal.designs.bound
    handles = _line(axes, cut, failing, bound) if len(scales) == 1 else _plane(axes, cut, failing, reserve, bound)
    handles += forbidden(axes, found, cut) + box_outline(axes, found, cut)
    runs = [scale.positions(found.points[scale.name]) for scale in scales] + [np.full(len(found.points), bound / 100)]
    handles += axes.plot(*runs[:2], ".", ms=4, color=INK, label="runs", scalex=False)
    if found.best and (found.through_best or len(scales) == len(chosen)):
        x, y = [*(scale.positions([found.best.point[scale.name]]) for scale in scales), np.array([bound])][:2]
        handles += mark_best(axes, x, y)
    legend_below(figure, handles)
    return {"designs": figure}


def _line(axes: Axes, cut: Cut, failing: Array, bound: float) -> list[Any]:
    least = bound / 100
    axes.set(facecolor=SHADES(0.0), yscale="log", ylim=(least / 1.5, 1.3), ylabel="Failure probability")
    tick(axes.yaxis, least, 1.0, log=True)
    axes.plot(cut.grids[0], failing.clip(least), color=INK)
    where = (failing <= bound).tolist()
    feasible = axes.fill_between(cut.grids[0], least / 1.5, 1.3, where=where, color=SHADES(1.0), lw=0, label="feasible")
    return [feasible, axes.axhline(bound, color=GREY, linestyle="dashed", label="most allowed")]


def _plane(axes: Axes, cut: Cut, failing: Array, reserve: Array, bound: float) -> list[Any]:
    """The colours span as many factors of ten below the bound as above it."""
    least = min(bound**2, bound / 4)
    image = paint(axes, failing.clip(least), SHADES.reversed(), LogNorm(least, 1), "bicubic")
    bar = axes.figure.colorbar(image, aspect=30)
    bar.set_ticks([least, bound, 1], labels=[one_in(least), chance(bound), "certain"])
    bar.set_label("Failure probability")
    bar.minorticks_off()
    if not reserve.min() < 0 < reserve.max():
        return []
    axes.contour(*cut.grids, reserve, [0], colors=INK, linewidths=1.4)
    return [Line2D([], [], color=INK, linewidth=1.4, label="border of the feasible designs")]
