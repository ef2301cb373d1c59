"""Which limit binds where?"""

from dataclasses import dataclass
from itertools import cycle
from typing import Any

from matplotlib.patches import Patch

from shoalmap.report.drawing import Picture, legend_below, plain
from shoalmap.report.findings import Findings
from shoalmap.report.maps import border, cut_panels, forbidden, outline, reference_mark
from shoalmap.study.spec.problem import Limit
from shoalmap.study.words import number, percent, spell_limit

_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#6a51a3", "#56b4e9", "#8c564b")
_BINDING = 0.01
"""A limit binds the best design if that is within this share of it."""


@dataclass(frozen=True)
class LimitRow:
    name: str
    colour: str
    range: str
    broken: int
    """Runs that broke it."""
    rules_out: float
    alone: float
    """The share of the space that would be feasible but for this limit."""
    at_best: str | None


def limit_rows(found: Findings) -> list[LimitRow]:
    broken = found.learner.limit_probabilities(found.sample) < 0.5
    only_fault = (broken.sum(axis=1) == 1) & (found.predicted["p_runs"] > found.study.min_success)
    return [
        LimitRow(
            name,
            colour,
            spell_limit(limit),
            int((found.history.ran & ~limit.holds(found.history.outputs[name])).sum()),
            float(broken[name].mean()),
            float((broken[name] & only_fault).mean()),
            _margin(found.best.outputs[name], limit) if found.best else None,
        )
        for (name, limit), colour in zip(found.study.limits.items(), cycle(_COLOURS), strict=False)
    ]


def limits_figure(found: Findings) -> Picture:
    """On the map's cuts: each limit's border, with the side that breaks it tinted."""
    figure, all_axes = cut_panels(found)
    handles: list[Any] = []
    for axes, cut in zip(all_axes, found.cuts, strict=True):
        axes.spines[:].set_visible(True)
        chances = cut.probabilities(found.learner.limit_probabilities)
        for name, holds, colour in zip(found.study.limits, chances, cycle(_COLOURS), strict=False):
            label = plain(name, 28)
            if len(cut.scales) == 1:
                handles += axes.plot(cut.grids[0], holds, color=colour, label=label)
                axes.set_ylabel("Probability that the limit holds")
            elif holds.min() < 0.5:
                axes.contourf(*cut.grids, outline(holds), [-1e3, 0], colors=colour, alpha=0.13)
                line = border(axes, cut, holds, 0.5, label, colors=colour, linewidths=1.6)
                handles += line or [Patch(color=colour, alpha=0.2, label=label)]
        handles += forbidden(axes, found, cut) + reference_mark(axes, found, cut.scales)
    legend_below(figure, handles)
    return figure


def _margin(value: float, limit: Limit) -> str:
    level = min((limit.lower, limit.upper), key=lambda level: abs(level - value))
    if not level:
        return number(value)
    spare = abs(value - level) / abs(level)
    clear = f"{percent(spare)} clear" if spare < 1 else "well clear"
    return f"{number(value)} ({'binds' if spare <= _BINDING else clear})"
