"""Which designs are feasible? The probability map, its slices, and the pair views."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import combinations, product
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize, to_hex
from matplotlib.lines import Line2D
from matplotlib.patches import Patch, Rectangle
from matplotlib.ticker import PercentFormatter
from scipy.ndimage import gaussian_filter

from shoalmap.report.cuts import Cut, z_score
from shoalmap.report.drawing import (
    AMBER,
    GREY,
    INK,
    PALE,
    RED,
    SHADES,
    Picture,
    Scale,
    legend_below,
    mark_best,
    paint,
    panels,
    plain,
)
from shoalmap.report.findings import Findings
from shoalmap.report.spelling import alike
from shoalmap.study.words import digits_for, percent

NEAR = 0.15
"""A run is drawn on a slice if each other input is within this share of its range."""
_MOST_LABELS = 30
_MOST_NAMED = 2


def map_figure(found: Findings) -> Picture:
    figure, all_axes = painted_panels(found)
    handles: list[Any] = []
    for axes, cut in zip(all_axes, found.cuts, strict=True):
        chance = found.p_feasible(cut)
        if len(cut.scales) == 1:
            axes.plot(cut.grids[0], chance, color=INK, linewidth=1.2)
        else:
            handles += border(axes, cut, chance, "border", colors=INK, linewidths=1.4)
            handles += border(
                axes, cut, found.safe(cut), f"safe: {percent(found.wanted.confidence)} sure", colors=INK, linewidths=0.6
            )
            handles += _objective_lines(axes, found, cut)
        handles += [] if found.study.uncertain else box_outline(axes, found, cut)
        handles += forbidden(axes, found, cut) + _runs(axes, found, cut.scales, _near(found, cut))
        handles += reference_mark(axes, found, cut.scales)
    legend_below(figure, handles)
    return figure


def pairs_figure(found: Findings) -> Picture:
    """Each pair of the leading inputs, averaged over all others, with every run."""
    pairs = list(combinations(found.leading(4), 2))
    figure, all_axes = panels(len(pairs), 2.7)
    handles: list[Any] = []
    for axes, pair in zip(all_axes, pairs, strict=True):
        cells = [min(scale.levels or 40, 40) if not scale.spec.on_log_scale else 40 for scale in pair]
        edges = [scale.grid(count + 1) for scale, count in zip(pair, cells, strict=True)]
        places = [_spread(scale, scale.positions(found.sample[scale.name]), 0.5) for scale in pair]
        blur = [
            2.2 * (scale.levels != count or scale.spec.on_log_scale) for scale, count in zip(pair, cells, strict=True)
        ]
        total, count = (
            gaussian_filter(np.histogram2d(places[0], places[1], edges, weights=weights)[0], blur)
            for weights in (found.predicted["p_feasible"], None)
        )
        share = np.where(count > 0.05 * count.max(), total / np.maximum(count, 1e-12), np.nan)
        for scale, side in zip(pair, "xy", strict=True):
            scale.label(axes, side)
        paint(axes, share.T, SHADES, Normalize(0, 1), "nearest")
        handles += _runs(axes, found, pair, np.ones(len(found.history.pooled), bool))
    _colour_bar(figure, all_axes, "Share that is feasible")
    legend_below(figure, handles)
    return figure


@dataclass(frozen=True)
class Strip:
    """The probability of being feasible along one input, while the others stay at the reference point."""

    name: str
    value: str
    ends: list[str]
    colours: list[str]
    place: float
    """Of the reference point, from 0 to 1."""


def strips(found: Findings) -> list[Strip]:
    rows = []
    for name, scale in found.scales.items():
        cut, value = Cut((scale,), found.reference, 25), found.reference[name]
        first, *_, last = cut.points()[name].tolist()
        digits, grid = 1 + digits_for(*scale.ends), cut.grids[0]
        ends = alike([first, last], digits)
        place = float(np.interp(scale.positions([value])[0], grid, np.linspace(0, 1, len(grid))))
        colours = [to_hex(SHADES(chance)) for chance in found.p_feasible(cut)]
        rows.append(Strip(name, scale.spell(value), ends, colours, place))
    return rows


def painted_panels(found: Findings) -> tuple[Picture, list[Axes]]:
    """A labelled panel for each of the map's cuts, coloured by the probability of being feasible."""
    is_line = len(found.cuts[0].scales) == 1
    label = "Probability of not failing" if found.study.uncertain else "Probability of being feasible"
    is_square = len(found.cuts) == 1 and not is_line
    figure, all_axes = panels(len(found.cuts), 4.6 if is_square else 2.8, width=6.6 if is_square else 9.0)
    for axes, cut in zip(all_axes, found.cuts, strict=True):
        for scale, side in zip(cut.scales, "xy", strict=False):
            scale.label(axes, side)
        name_held_inputs(axes, cut, found.scales.values())
        if is_line:
            axes.fill_between(cut.grids[0], 1, color=SHADES(0.0), linewidth=0)
            axes.fill_between(cut.grids[0], found.p_feasible(cut), color=SHADES(1.0), linewidth=0)
            axes.set(ylim=(-0.06, 1.06), ylabel=label)
            axes.yaxis.set_major_formatter(PercentFormatter(1))
        else:
            paint(axes, found.p_feasible(cut), SHADES, Normalize(0, 1), "bilinear")
    if not is_line:
        _colour_bar(figure, all_axes, label)
    return figure, all_axes


def name_held_inputs(axes: Axes, cut: Cut, scales: Iterable[Scale]) -> None:
    """In the title, if there is room. The page lists them all."""
    held = [scale for scale in scales if scale not in cut.scales]
    if 0 < len(held) <= _MOST_NAMED:
        values = (f"{one.name} = {one.spell(cut.through[one.name])}" for one in held)
        axes.set_title("\n".join(plain(value, 30) for value in values), fontsize=8, color=GREY)


def outline(chance: Any) -> Any:
    """What to take contours of. A little blur takes the grid's steps out of a border that is known exactly."""
    return gaussian_filter(z_score(chance), 1.0, mode="nearest")


def border(axes: Axes, cut: Cut, chance: Any, label: str, **style: Any) -> list[Line2D]:
    """Draw where `chance` crosses one half, if it does, and return the line's entry for the legend."""
    heights = outline(chance)
    if not heights.min() < 0 < heights.max():
        return []
    axes.contour(*cut.grids, heights, [0], linestyles="solid", **style)
    return [Line2D([], [], color=style["colors"], linewidth=style["linewidths"], label=label)]


def forbidden(axes: Axes, found: Findings, cut: Cut) -> list[Patch]:
    if not found.study.require or (allowed := found.space.allowed_columns(cut.points()).reshape(cut.shape)).all():
        return []
    if len(cut.scales) == 1:
        axes.fill_between(cut.grids[0], 0, 1, where=(~allowed).tolist(), color=PALE, linewidth=0)
    else:
        axes.contourf(*cut.grids, outline(allowed * 1.0), [-1e3, 0], colors=PALE, zorder=1.5)
    return [Patch(color=PALE, label="ruled out by require")]


def box_outline(axes: Axes, found: Findings, cut: Cut) -> list[Patch]:
    """The safe box, if the cut passes through it."""
    if not (box := found.box):
        return []
    for name in box.keys() - {scale.name for scale in cut.scales}:
        (place,) = found.scales[name].positions([cut.through[name]])
        if not any(low <= place <= high for low, high in found.scales[name].stretches(box[name])):
            return []
    across, up = [*(scale.stretches(box[scale.name]) for scale in cut.scales), [axes.get_ylim()]][:2]
    style: dict[str, Any] = {"fill": False, "ec": INK, "lw": 2, "ls": (0, (3, 1.5)), "label": "safe box", "zorder": 3}
    return [
        axes.add_patch(Rectangle((left, bottom), right - left, top - bottom, clip_on=False, **style))
        for (left, right), (bottom, top) in product(across, up)
    ]


def reference_mark(axes: Axes, found: Findings, scales: tuple[Scale, ...]) -> list[Line2D]:
    """The best design if the panel holds it, and else the point that the slices pass through."""
    is_whole = len(scales) == len(found.scales)
    if is_whole and not found.best:
        return []
    point = found.reference | (found.best.point if is_whole and found.best else {})
    x, y = [*(scale.positions([point[scale.name]]) for scale in scales), np.ones(1)][:2]
    if is_whole or found.through_best:
        return mark_best(axes, x, y)
    return axes.plot(x, y, "P", ms=9, mfc=INK, mec="white", mew=0.8, label="reference point", zorder=6, clip_on=False)


def _objective_lines(axes: Axes, found: Findings, cut: Cut) -> list[Line2D]:
    name = next(iter(found.study.objectives), "")
    if name not in found.history.outputs:
        return []
    grids = [grid[cut.coarse[0]] for grid in cut.grids]
    rows = found.space.encode(cut.points(cut.coarse).to_dict("records"))
    values = found.goal.models.regressor(name).predict(rows).reshape(len(grids[0]), -1)
    levels = sorted({float(f"{level:.2g}") for level in np.quantile(values, [0.05, 0.2, 0.4, 0.6, 0.85])})
    if not (levels := [level for level in levels if values.min() < level < values.max()]):
        return []
    lines = axes.contour(*grids, values, levels, colors=INK, linewidths=0.5, linestyles="dashed")
    # The runs' extremes give every panel the same style of number.
    seen = found.history.outputs[name]
    labels = alike([*levels, np.nanmin(seen), np.nanmax(seen)])
    axes.clabel(lines, fmt=dict(zip(levels, labels, strict=False)), fontsize=7.5)
    return [Line2D([], [], color=INK, linewidth=0.5, linestyle="dashed", label=plain(name, 24))]


def _near(found: Findings, cut: Cut) -> Any:
    """Which distinct points lie close to the cut."""
    if len(cut.scales) == len(found.scales):
        return np.ones(len(found.history.pooled), bool)
    gaps = np.abs(found.history.pooled.rows - found.space.encode([found.reference]))
    for scale in cut.scales:
        gaps[:, found.space.columns[scale.name]] = 0
    return gaps.max(axis=1) <= NEAR


def _runs(axes: Axes, found: Findings, scales: tuple[Scale, ...], shown: Any) -> list[Line2D]:
    """One mark for each distinct point."""
    data = found.history
    runs, ran, met = data.count()[shown], data.count(data.ran)[shown], data.pooled.met[shown]
    points, scatter = pd.DataFrame(data.pooled.points)[shown], 0.25 * (len(scales) < len(found.scales))
    places = [_spread(scale, scale.positions(points[scale.name]), scatter) for scale in scales]
    inside = np.all([(at >= s.ends[0]) & (at <= s.ends[1]) for at, s in zip(places, scales, strict=True)], axis=0)
    x, y = places if len(places) == 2 else (places[0], data.count(data.met)[shown] / runs)
    size = float(np.clip((70 if len(found.scales) < 3 else 46) / np.sqrt(len(runs) + 1), 1.6, 6))
    mixed = (ran > 0) & (ran < runs)
    kinds: dict[str, tuple[Any, dict[str, Any]]] = {
        "did not fail" if found.study.uncertain else "feasible": (
            (ran == runs) & met,
            {"marker": "o", "mfc": "white", "mec": INK},
        ),
        "broke a limit": ((ran == runs) & ~met, {"marker": "^", "mfc": AMBER, "mec": "#6b4300"}),
        "some seeds crashed": (mixed, {"marker": "o", "fillstyle": "left", "mfc": RED, "mfcalt": "white", "mec": RED}),
        "crashed": (ran == 0, {"marker": "x", "mec": RED, "mew": size / 4.5}),
    }
    handles = []
    for label, (which, look) in kinds.items():
        if (which := which & inside).any():
            style: dict[str, Any] = {"ls": "", "label": label, "ms": size, "mew": size / 7, **look}
            axes.plot(x[which], y[which], zorder=4, clip_on=False, in_layout=False, rasterized=len(x) > 500, **style)
            style.update(ms=6, mew=1.0)
            handles.append(Line2D([], [], **style))
    if len(scales) == len(found.scales) and mixed.sum() <= _MOST_LABELS:
        for at in np.flatnonzero(mixed & inside):
            axes.annotate(f"{ran[at]}/{runs[at]}", (x[at], y[at]), (4, 3), textcoords="offset points", fontsize=7)
    return handles


def _spread(scale: Scale, positions: Any, reach: float) -> Any:
    """Whole values moved a little at random, so that they do not hide one another."""
    if scale.levels is None:
        return positions
    return positions + np.random.default_rng(list(scale.name.encode())).uniform(-reach, reach, len(positions))


def _colour_bar(figure: Picture, all_axes: list[Axes], label: str) -> None:
    colours = ScalarMappable(cmap=SHADES)
    bar = figure.colorbar(colours, ax=all_axes, ticks=[0, 0.5, 1], format=PercentFormatter(1), aspect=30, pad=0.02)
    bar.set_label(label)
    bar.outline.set_visible(False)
