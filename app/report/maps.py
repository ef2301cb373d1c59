"""Where is it safe? The probability map, its slices, and the pair views."""

from dataclasses import dataclass
from itertools import combinations, groupby
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import to_hex
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.ticker import PercentFormatter
from scipy.ndimage import gaussian_filter

from shoalmap.report.cuts import Cut, z_score
from shoalmap.report.drawing import AMBER, BLUE, GREY, INK, RED, SHADES, Picture, Scale, legend_below, panels, plain
from shoalmap.report.findings import SURE, Findings
from shoalmap.study.words import digits_for, number, with_unit

NEAR = 0.15
"""A run is drawn on a slice if each other input is within this share of its range."""
_MOST_LABELS = 30


def map_figure(found: Findings) -> Picture:
    figure, all_axes = cut_panels(found)
    handles: list[Any] = []
    for axes, cut in zip(all_axes, found.cuts, strict=True):
        chance = found.p_feasible(cut)
        if len(cut.scales) == 1:
            axes.fill_between(cut.grids[0], chance, color=SHADES(0.75), linewidth=0)
            axes.plot(cut.grids[0], chance, color=BLUE)
            axes.axhline(0.5, color=GREY, linewidth=0.6, linestyle=":")
            axes.set_ylabel(f"Probability of being {found.safe_word}")
        else:
            _paint(axes, chance, "bilinear")
            handles += border(axes, cut, chance, 0.5, "border", colors=INK, linewidths=1.4)
            handles += border(axes, cut, chance, SURE, f"{SURE:.0%} sure", colors=INK, linewidths=0.6)
            handles += _objective_lines(axes, found, cut)
        handles += forbidden(axes, found, cut) + _runs(axes, found, cut.scales, _near(found, cut))
        handles += reference_mark(axes, found, cut.scales)
    if len(found.scales) > 1:
        _colour_bar(figure, all_axes, f"Probability of being {found.safe_word}")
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
        _paint(axes, share.T, "nearest")
        handles += _runs(axes, found, pair, np.ones(len(found.history.pooled), bool))
    _colour_bar(figure, all_axes, f"Share that is {found.safe_word}")
    legend_below(figure, handles)
    return figure


@dataclass(frozen=True)
class SafeRange:
    """How far one input can move from the reference design while the others stay."""

    name: str
    value: str
    safe: str
    ends: tuple[str, str]
    colours: list[str]
    place: float
    """Of the reference design, from 0 to 1."""


def safe_ranges(found: Findings) -> list[SafeRange]:
    rows = []
    for name, scale in found.scales.items():
        cut, value = Cut((scale,), found.reference, 50), found.reference[name]
        values, chances = cut.points()[name].tolist(), found.p_feasible(cut)
        digits = digits_for(*scale.ends)
        stretches = [
            [value for value, _ in stretch]
            for safe, stretch in groupby(zip(values, chances > 0.5, strict=True), lambda pair: pair[1])
            if safe
        ]
        if scale.spec.choices:
            safe = [str(choice) for stretch in stretches for choice in dict.fromkeys(stretch)]
        else:
            safe = [" to ".join(dict.fromkeys(number(end, digits) for end in (one[0], one[-1]))) for one in stretches]
        text = "throughout" if (chances > 0.5).all() else ", ".join(safe) or "nowhere else"
        place = float(np.interp(scale.positions([value])[0], cut.grids[0], np.linspace(0, 1, len(values))))
        colours = [to_hex(SHADES(chance)) for chance in chances]
        ends = number(values[0], digits + 3), number(values[-1], digits + 3)
        rows.append(SafeRange(name, with_unit(value, scale.spec, digits + 1), text, ends, colours, place))
    return rows


def cut_panels(found: Findings) -> tuple[Picture, list[Axes]]:
    """An empty, labelled panel for each of the map's cuts."""
    inputs = len(found.scales)
    figure, all_axes = panels(len(found.cuts), 5.2 if inputs == 2 else 2.8, width=7.6 if inputs == 2 else 9.0)
    for axes, cut in zip(all_axes, found.cuts, strict=True):
        for scale, side in zip(cut.scales, "xy", strict=False):
            scale.label(axes, side)
        if inputs == 1:
            axes.set_ylim(-0.06, 1.06)
            axes.yaxis.set_major_formatter(PercentFormatter(1))
    return figure, all_axes


def outline(chance: Any) -> Any:
    """What to take contours of. A little blur takes the grid's steps out of a border that is known exactly."""
    return gaussian_filter(z_score(chance), 1.0, mode="nearest")


def border(axes: Axes, cut: Cut, chance: Any, level: float, label: str, **style: Any) -> list[Line2D]:
    """Draw where `chance` crosses `level`, if it does, and return the line's entry for the legend."""
    heights = outline(chance)
    if not heights.min() < z_score(level) < heights.max():
        return []
    axes.contour(*cut.grids, heights, [z_score(level)], linestyles="solid", **style)
    return [Line2D([], [], color=style["colors"], linewidth=style["linewidths"], label=label)]


def forbidden(axes: Axes, found: Findings, cut: Cut) -> list[Patch]:
    if not found.study.require or (allowed := found.space.allowed_columns(cut.points()).reshape(cut.shape)).all():
        return []
    colour = "#d9dde2"
    if len(cut.scales) == 1:
        axes.fill_between(cut.grids[0], 0, 1, where=(~allowed).tolist(), color=colour, linewidth=0)
    else:
        axes.contourf(*cut.grids, outline(allowed * 1.0), [-1e3, 0], colors=colour, zorder=1.5)
    return [Patch(color=colour, label="ruled out by require")]


def _paint(axes: Axes, chance: Any, interpolation: str) -> None:
    """Fill `axes` with a grid that is evenly spaced to the eye."""
    place: dict[str, Any] = {"extent": (0, 1, 0, 1), "transform": axes.transAxes, "origin": "lower", "aspect": "auto"}
    axes.imshow(chance, SHADES, vmin=0, vmax=1, interpolation=interpolation, **place)


def reference_mark(axes: Axes, found: Findings, scales: tuple[Scale, ...]) -> list[Line2D]:
    if not found.best and len(scales) == len(found.scales):
        return []
    place = [scale.positions([found.reference[scale.name]]) for scale in scales] + [np.ones(1)]
    label = "best design" if found.best else "reference design"
    return axes.plot(*place[:2], "*", ms=14, mfc="#ffd23f", mec=INK, mew=0.8, label=label, zorder=6, clip_on=False)


def _objective_lines(axes: Axes, found: Findings, cut: Cut) -> list[Line2D]:
    name = next(iter(found.study.objectives), None)
    if name is None or name not in found.history.outputs:
        return []
    grids = [grid[cut.coarse[0]] for grid in cut.grids]
    rows = found.space.encode(cut.points(cut.coarse).to_dict("records"))
    values = found.goal.models.regressor(name).predict(rows).reshape(len(grids[0]), -1)
    levels = sorted({float(f"{level:.2g}") for level in np.quantile(values, [0.05, 0.2, 0.4, 0.6, 0.85])})
    if not (levels := [level for level in levels if values.min() < level < values.max()]):
        return []
    lines = axes.contour(*grids, values, levels, colors=INK, linewidths=0.5, linestyles="dashed")
    axes.clabel(lines, fmt=lambda level: number(float(level)), fontsize=7.5)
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
        "feasible" if found.study.limits else "ran": ((ran == runs) & met, {"marker": "o", "mfc": "white", "mec": INK}),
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
    if len(found.scales) < 3 and mixed.sum() <= _MOST_LABELS:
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
