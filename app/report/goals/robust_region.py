"""The failure probability of designs, along the first one or two chosen inputs."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter

from shoalmap.acquisitions.goals.robust import RobustGoal
from shoalmap.report.cuts import Cut
from shoalmap.report.drawing import BLUE, INK, RED, SHADES, Picture, legend_below, panels, tick
from shoalmap.report.findings import Findings
from shoalmap.report.maps import forbidden
from shoalmap.study.space.space import Array
from shoalmap.study.words import number


def figures(found: Findings) -> dict[str, Picture]:
    goal = found.goal
    assert isinstance(goal, RobustGoal)
    if not found.history.ran.any():
        return {}
    scales = tuple(found.scales[name] for name in found.study.chosen[:2])
    through = found.reference if found.best else found.space.decode(goal.safest[None])[0]
    cut = Cut(scales, through, 40 if len(scales) == 1 else 8)
    failing, reserve = (
        one.reshape(cut.shape) for one in goal.designs.outline(found.space.encode_columns(cut.points()))
    )
    figure, (axes,) = panels(1, 2.8 if len(scales) == 1 else 5.0, width=9.0 if len(scales) == 1 else 7.6)
    for scale, side in zip(scales, "xy", strict=False):
        scale.label(axes, side)
    bound = goal.designs.bound
    handles = _line(axes, cut, failing, bound) if len(scales) == 1 else _plane(axes, cut, failing, reserve, bound)
    handles += forbidden(axes, found, cut)
    runs = [scale.positions(found.points[scale.name]) for scale in scales] + [np.full(len(found.points), bound / 100)]
    handles += axes.plot(*runs[:2], "o", ms=3, mfc="white", mec=INK, mew=0.6, label="runs", scalex=False)
    if found.best:
        best = [scale.positions([through[scale.name]]) for scale in scales] + [np.array([bound])]
        handles += axes.plot(
            *best[:2], "*", ms=14, mfc="#ffd23f", mec=INK, label="best design", clip_on=False, zorder=6
        )
    legend_below(figure, handles)
    return {"designs": figure}


def _line(axes: Axes, cut: Cut, failing: Array, bound: float) -> list[Any]:
    least = bound / 100
    axes.set(yscale="log", ylim=(least / 1.5, 1.3), ylabel="Failure probability")
    tick(axes.yaxis, least, 1.0, log=True)
    axes.plot(cut.grids[0], failing.clip(least), color=BLUE)
    where = (failing <= bound).tolist()
    feasible = axes.fill_between(cut.grids[0], least / 1.5, 1.3, where=where, color=SHADES(0.7), lw=0, label="feasible")
    return [feasible, axes.axhline(bound, color=RED, linewidth=0.8, label=f"at most {bound:g}")]


def _plane(axes: Axes, cut: Cut, failing: Array, reserve: Array, bound: float) -> list[Any]:
    """The colours span as many factors of ten below the bound as above it."""
    least = min(bound**2, bound / 4)
    place: dict[str, Any] = {"extent": (0, 1, 0, 1), "transform": axes.transAxes, "origin": "lower", "aspect": "auto"}
    image = axes.imshow(
        failing.clip(least),
        SHADES.reversed(),
        norm=LogNorm(least, 1),
        interpolation="bicubic",
        interpolation_stage="rgba",
        **place,
    )
    bar = axes.figure.colorbar(image, ticks=[least, bound, 1], format=FuncFormatter(lambda at, _: number(float(at), 2)))
    bar.set_label("Failure probability")
    bar.minorticks_off()
    if not reserve.min() < 0 < reserve.max():
        return []
    axes.contour(*cut.grids, reserve, [0], colors=INK, linewidths=1.4)
    return [Line2D([], [], color=INK, linewidth=1.4, label="border of the feasible designs")]
