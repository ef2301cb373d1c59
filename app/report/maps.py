"""Where is it safe? The probability map, its slices, and the pair views."""

from dataclasses import dataclass
from itertools import combinations, groupby
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import to_hex
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.ticker import PercentFormatter
from scipy.ndimage import gaussian_filter
from scipy.special import ndtri

from shoalmap.report.drawing import AMBER, BLUE, DEPTHS, GREY, INK, RED, Picture, Scale, legend_below, panels, plain
from shoalmap.report.findings import SURE, Cut, Findings
from shoalmap.report.words import number, with_unit

NEAR = 0.15
"""A run is drawn on a slice if each other input is within this share of its range."""
_MOST_LABELS = 30
_BANDS = np.linspace(0, 1, 21)


def map_figure(found: Findings) -> Picture:
    figure, all_axes = cut_panels(found)
    handles: list[Any] = []
    for axes, cut in zip(all_axes, found.cuts, strict=True):
        if len(cut.scales) == 1:
            axes.fill_between(cut.grids[0], cut.p_feasible, color=DEPTHS(0.75), linewidth=0)
            axes.plot(cut.grids[0], cut.p_feasible, color=BLUE)
            axes.axhline(0.5, color=GREY, linewidth=0.6, linestyle=":")
            axes.set_ylabel(f"Probability of being {found.safe_word}")
        else:
            colours = DEPTHS(np.linspace(0, 1, len(_BANDS) - 1))
            axes.contourf(*cut.grids, z_score(cut.p_feasible), 1.001 * z_score(_BANDS), colors=colours)
            for level, label, width in ((0.5, "border", 1.4), (SURE, f"{SURE:.0%} sure", 0.6)):
                handles += border(
                    axes, cut, z_score(cut.p_feasible), z_score(level), label, colors=INK, linewidths=width
                )
            handles += _objective_lines(axes, found, cut)
        handles += forbidden(axes, cut) + _runs(axes, found, cut.scales, _near(found, cut))
        handles += reference_mark(axes, found, cut.scales)
    if len(found.scales) > 1:
        _colour_bar(figure, all_axes, f"Probability of being {found.safe_word}")
    legend_below(figure, handles, 4 if len({handle.get_label() for handle in handles}) > 6 else 6)
    return figure


def pairs_figure(found: Findings) -> Picture:
    """Each pair of the leading inputs, averaged over all others, with every run."""
    pairs = list(combinations(found.leading(4), 2))
    figure, all_axes = panels(len(pairs), 2.7)
    handles: list[Any] = []
    for axes, pair in zip(all_axes, pairs, strict=True):
        cells = [min(scale.levels or 30, 30) if not scale.spec.log else 30 for scale in pair]
        edges = [scale.grid(count + 1) for scale, count in zip(pair, cells, strict=True)]
        places = [_spread(scale, scale.positions(found.sample[scale.name]), 0.5) for scale in pair]
        blur = [1.3 * (scale.levels != count) for scale, count in zip(pair, cells, strict=True)]
        total, count = (
            gaussian_filter(np.histogram2d(places[0], places[1], edges, weights=weights)[0], blur)
            for weights in (found.predicted["p_feasible"], None)
        )
        share = np.where(count > 0.05 * count.max(), total / np.maximum(count, 1e-12), np.nan)
        axes.pcolormesh(*edges, share.T, cmap=DEPTHS, vmin=0, vmax=1, rasterized=True)
        for scale, side in zip(pair, "xy", strict=True):
            scale.label(axes, side)
        handles += _runs(axes, found, pair, np.ones(len(found.sites), bool))
    _colour_bar(figure, all_axes, f"Share that is {found.safe_word}")
    legend_below(figure, handles)
    return figure


@dataclass(frozen=True)
class Leeway:
    """How far one input can move from the reference design while the others stay."""

    name: str
    value: str
    safe: str
    ends: tuple[str, str]
    colours: list[str]
    place: float
    """Of the reference design, from 0 to 1."""


def leeways(found: Findings) -> list[Leeway]:
    rows = []
    for name, scale in found.scales.items():
        cut, value = found.cut((scale,), 120), found.reference[name]
        values = cut.points[name].tolist()
        stretches = [
            [value for value, _ in stretch]
            for safe, stretch in groupby(zip(values, cut.p_feasible > 0.5, strict=True), lambda pair: pair[1])
            if safe
        ]
        if scale.spec.choices:
            safe = [str(choice) for stretch in stretches for choice in dict.fromkeys(stretch)]
        else:
            safe = [" to ".join(dict.fromkeys(number(end, 3) for end in (one[0], one[-1]))) for one in stretches]
        text = "throughout" if (cut.p_feasible > 0.5).all() else ", ".join(safe) or "nowhere else"
        place = float(np.interp(scale.positions([value])[0], cut.grids[0], np.linspace(0, 1, len(values))))
        colours = [to_hex(DEPTHS(chance)) for chance in cut.p_feasible]
        rows.append(
            Leeway(name, with_unit(value, scale.spec), text, (number(values[0]), number(values[-1])), colours, place)
        )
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


def z_score(probability: Any) -> Any:
    """Nearly linear across a sharp border, where the probability itself is a step, so its contours are smooth."""
    return ndtri(np.clip(probability, 1e-16, 1 - 1e-16))


def border(axes: Axes, cut: Cut, values: Any, level: float, label: str, **style: Any) -> list[Line2D]:
    """Draw where `values` cross `level`, if they do, and return the line's entry for the legend."""
    if not values.min() < level < values.max():
        return []
    axes.contour(*cut.grids, values, [level], linestyles="solid", **style)
    return [Line2D([], [], color=style["colors"], linewidth=style["linewidths"], label=label)]


def forbidden(axes: Axes, cut: Cut) -> list[Patch]:
    if cut.allowed.all():
        return []
    colour = "#d9dde2"
    if len(cut.scales) == 1:
        axes.fill_between(cut.grids[0], 0, 1, where=(cut.allowed == 0).tolist(), color=colour, linewidth=0)
    else:
        # Blurring takes the steps out of an edge that is only known at the grid's points.
        axes.contourf(*cut.grids, gaussian_filter(cut.allowed * 1.0, 0.8), [-1, 0.5], colors=colour, zorder=1.5)
    return [Patch(color=colour, label="ruled out by require")]


def reference_mark(axes: Axes, found: Findings, scales: tuple[Scale, ...]) -> list[Line2D]:
    if not found.best and len(scales) == len(found.scales):
        return []
    place = [scale.positions([found.reference[scale.name]]) for scale in scales] + [np.ones(1)]
    label = "best design" if found.best else "reference design"
    return axes.plot(*place[:2], "*", ms=14, mfc="#ffd23f", mec=INK, mew=0.8, label=label, zorder=6, clip_on=False)


def _objective_lines(axes: Axes, found: Findings, cut: Cut) -> list[Line2D]:
    name = found.study.objective
    if name is None or name not in found.history.outputs:
        return []
    values = cut.shaped(found.learner.predict(cut.points, outputs=[name]).iloc[:, -2])
    levels = sorted({float(f"{level:.2g}") for level in np.quantile(values, [0.05, 0.2, 0.4, 0.6, 0.85])})
    if not (levels := [level for level in levels if values.min() < level < values.max()]):
        return []
    lines = axes.contour(*cut.grids, values, levels, colors=GREY, linewidths=0.6, linestyles="dashed")
    axes.clabel(lines, fmt=lambda level: number(float(level)), fontsize=7.5)
    return [Line2D([], [], color=GREY, linewidth=0.6, linestyle="dashed", label=plain(name, 24))]


def _near(found: Findings, cut: Cut) -> Any:
    """Which distinct points lie close to the cut."""
    if len(cut.scales) == len(found.scales):
        return np.ones(len(found.sites), bool)
    gaps = np.abs(found.history.rows[found.sites["first"]] - found.space.encode([found.reference]))
    for scale in cut.scales:
        gaps[:, found.space.columns[scale.name]] = 0
    return gaps.max(axis=1) <= NEAR


def _runs(axes: Axes, found: Findings, scales: tuple[Scale, ...], shown: Any) -> list[Line2D]:
    """One mark for each distinct point."""
    sites = found.sites[shown]
    runs, ran, met = (sites[key].to_numpy() for key in ("runs", "ran", "met"))
    scatter = 0.25 * (len(scales) < len(found.scales))
    places = [
        _spread(scale, scale.positions(found.points[scale.name].iloc[sites["first"]]), scatter) for scale in scales
    ]
    inside = np.all([(at >= s.ends[0]) & (at <= s.ends[1]) for at, s in zip(places, scales, strict=True)], axis=0)
    x, y = places if len(places) == 2 else (places[0], met / runs)
    size = float(np.clip((65 if len(found.scales) < 3 else 38) / np.sqrt(len(sites) + 1), 1.6, 6))
    mixed = (ran > 0) & (ran < runs)
    kinds: dict[str, tuple[Any, dict[str, Any]]] = {
        "feasible" if found.study.limits else "ran": (met == runs, {"marker": "o", "mfc": "white", "mec": INK}),
        "broke a limit": ((ran == runs) & (met < runs), {"marker": "^", "mfc": AMBER, "mec": "#6b4300"}),
        "some seeds crashed": (mixed, {"marker": "o", "fillstyle": "left", "mfc": RED, "mfcalt": "white", "mec": RED}),
        "crashed": (ran == 0, {"marker": "x", "mec": RED, "mew": size / 4.5}),
    }
    handles = []
    for label, (which, style) in kinds.items():
        if (which := which & inside).any():
            style = {"ls": "", "label": label, "ms": size, "mew": size / 7} | style
            axes.plot(x[which], y[which], zorder=4, clip_on=False, in_layout=False, rasterized=len(x) > 500, **style)
            handles.append(Line2D([], [], **style | {"ms": 6, "mew": 1.0}))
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
    colours = ScalarMappable(cmap=DEPTHS)
    bar = figure.colorbar(colours, ax=all_axes, ticks=[0, 0.5, 1], format=PercentFormatter(1), aspect=30, pad=0.02)
    bar.set_label(label)
    bar.outline.set_visible(False)  # type: ignore[operator]
