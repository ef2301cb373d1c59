"""Where is each limit broken?"""

from dataclasses import dataclass
from itertools import cycle
from typing import Any

from matplotlib.patheffects import withTickedStroke

from shoalmap.report.drawing import Picture, legend_below, plain
from shoalmap.report.findings import Findings
from shoalmap.report.maps import border, forbidden, painted_panels, reference_mark
from shoalmap.study.spec.problem import Limit
from shoalmap.study.words import number, percent, spell_limit

_COLOURS = ("#5b2a86", "#00704a", "#c2308f", "#17293a", "#6b4a2b", "#7c8500")
"""Of the limits' borders. They avoid the blue, sand, amber and red that have other meanings."""
_AT_THE_LIMIT = 0.01
"""The best design is at a limit if its output is within this share of it."""


@dataclass(frozen=True)
class LimitRow:
    name: str
    range: str
    broken: int
    """Runs that broke it."""
    rules_out: float
    """The share of the space that breaks it."""
    alone: float
    """The share that would be feasible but for this limit."""
    at_best: str | None


def limit_rows(found: Findings) -> list[LimitRow]:
    broken = found.learner.limit_probabilities(found.sample) < 0.5
    only_fault = (broken.sum(axis=1) == 1) & (found.predicted["p_runs"] > found.study.min_success)
    return [
        LimitRow(
            name,
            spell_limit(limit),
            int((found.history.ran & ~limit.holds(found.history.outputs[name])).sum()),
            float(broken[name].mean()),
            float((broken[name] & only_fault).mean()),
            _margin(found.best.outputs[name], limit) if found.best and not found.study.uncertain else None,
        )
        for name, limit in found.study.limits.items()
    ]


def limits_figure(found: Findings) -> Picture:
    """The map again, with the border of each limit. Ticks point to the side that breaks it."""
    figure, all_axes = painted_panels(found)
    handles: list[Any] = []
    for axes, cut in zip(all_axes, found.cuts, strict=True):
        chances = cut.probabilities(found.learner.limit_probabilities)
        for name, holds, colour in zip(found.study.limits, chances, cycle(_COLOURS), strict=False):
            label = plain(name, 28)
            if len(cut.scales) == 1:
                handles += axes.plot(cut.grids[0], holds, color=colour, label=label)
            elif line := border(axes, cut, holds, label, colors=colour, linewidths=1.4):
                axes.collections[-1].set_path_effects([withTickedStroke(angle=-90, length=0.45, spacing=9)])
                handles += line
        handles += forbidden(axes, found, cut) + reference_mark(axes, found, cut.scales)
    legend_below(figure, handles)
    return figure


def _margin(value: float, limit: Limit) -> str:
    level = min((limit.lower, limit.upper), key=lambda level: abs(level - value))
    if not level:
        return number(value)
    spare = abs(value - level) / abs(level)
    clear = f"{percent(spare)} from the limit" if spare < 1 else "far from the limit"
    return f"{number(value)} ({'at the limit' if spare <= _AT_THE_LIMIT else clear})"
