"""The front of a trade-off, how the inputs change along it, and how it grew."""

from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from shoalmap.acquisitions.goals.front import FrontGoal
from shoalmap.acquisitions.results import Best
from shoalmap.report.drawing import AMBER, GOLD, GREY, INK, PALE, Picture, legend_below, panels, plain, tick
from shoalmap.report.findings import Findings
from shoalmap.report.spelling import alike
from shoalmap.study.space.space import Array
from shoalmap.surrogates.arrays import spread


def figures(found: Findings) -> dict[str, Picture]:
    goal = found.goal
    assert isinstance(goal, FrontGoal)
    if not len(goal.points):
        return {}
    return {"front": _front(found, goal), "along": _along(found, goal), "growth": _growth(found, goal)}


class Row(NamedTuple):
    title: str
    design: Best
    cells: tuple[str, ...]
    """Its objectives, and then its inputs."""


def tables(found: Findings) -> dict[str, list[Row]]:
    """Every design on the front, and the best in each objective."""
    front, objectives = found.learner.front(), found.study.objectives
    columns = [[design.outputs[name] for design in front] for name in objectives]
    columns += [[design.point[name] for design in front] for name in found.scales]
    cells = zip(*(alike(column, 5) for column in columns), strict=True)
    rows = [Row("", design, own) for design, own in zip(front, cells, strict=True)]
    extremes = [
        rows[np.argmin(sign * np.array(column))]._replace(title=f"{'Lowest' if sign > 0 else 'Highest'} {name}")
        for (name, sign), column in zip(objectives.items(), columns, strict=False)
        if rows
    ]
    return {"front": rows, "extremes": extremes}


def _front(found: Findings, goal: FrontGoal) -> Picture:
    """Each pair of objectives."""
    data, front, pairs = goal.designs.judged, goal.points, list(combinations(found.study.objectives, 2))
    figure, all_axes = panels(len(pairs), 4.0 if len(pairs) == 1 else 2.9)
    beaten = data.feasible & ~np.isin(np.arange(len(data)), front)
    handles: list[Any] = []
    for axes, pair in zip(all_axes, pairs, strict=True):
        values = data.columns(pair)
        for label, which, marker, face in (
            ("other feasible runs", beaten, "o", "white"),
            ("outside the bounds or rules", data.met & ~data.eligible, "o", PALE),
            ("broke a limit", data.ran & ~data.met, "^", AMBER),
        ):
            if which.any():
                handles += axes.plot(*values[which].T, marker, ms=4.5, mfc=face, mec=GREY, mew=0.6, label=label)
        if len(pairs) == 1:
            # Steps, since no design is known to lie on the straight line between two.
            axes.step(*values[front].T, where="post", color=INK, linewidth=1)
        handles += axes.plot(*values[front].T, "o", ms=6, mfc=GOLD, mec=INK, mew=0.6, label="on the front")
        for side, name in zip("xy", pair, strict=True):
            _objective_axis(axes, side, found, name, data.outputs[name][front], 0.12)
    legend_below(figure, handles)
    return figure


def _along(found: Findings, goal: FrontGoal) -> Picture:
    """Each input against the first objective. If that does not settle the second, colour shows it."""
    data, front, (first, second, *more) = goal.designs.judged, goal.points, found.study.objectives
    figure, all_axes = panels(len(found.scales), 2.3)
    along, colours = data.outputs[first][front], data.outputs[second][front] if more else GOLD
    for axes, scale in zip(all_axes, found.scales.values(), strict=True):
        places = scale.positions([data.points[at][scale.name] for at in front])
        dots = axes.scatter(
            along,
            places,
            24,
            colours,
            cmap="Purples" if more else None,
            edgecolors=INK,
            linewidths=0.5,
            clip_on=False,
            zorder=3,
        )
        scale.label(axes, "y")
        _objective_axis(axes, "x", found, first, along, 0.05)
    if more:
        bar = figure.colorbar(dots, ax=all_axes, label=plain(second), fraction=0.03)
        tick(bar.ax.yaxis, *bar.ax.get_ylim())
    return figure


def _growth(found: Findings, goal: FrontGoal) -> Picture:
    figure, (axes,) = panels(1, 2.0)
    counts = 1 + spread(len(found.runs), 60)
    axes.step(counts, goal.progress(counts.tolist()), where="post", color=INK, linewidth=1.8)
    axes.set(xlabel="runs", ylabel="size of the front", ylim=(0, 1.05))
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    tick(axes.xaxis, *axes.get_xlim(), whole=True, most=10)
    return figure


def _objective_axis(axes: Axes, side: str, found: Findings, name: str, front: Array, margin: float) -> None:
    """It spans the front and a margin, because poor runs can be worse by orders of magnitude."""
    log = bool(front.min() > 0 and front.max() > 30 * front.min())
    ends = np.array([front.min(), front.max()])
    ends = np.log(ends) if log else ends
    ends = ends + np.array([-margin, margin]) * (np.ptp(ends) or abs(ends[0]) or 1.0)
    low, high = np.exp(ends) if log else ends
    better = "lower" if found.study.objectives[name] > 0 else "higher"
    settings = {"scale": "log" if log else "linear", "lim": (low, high), "label": f"{plain(name)} ({better} is better)"}
    axes.set(**{side + key: value for key, value in settings.items()})
    tick(axes.xaxis if side == "x" else axes.yaxis, low, high, log=log)
