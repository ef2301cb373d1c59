"""The look that all figures share, and an input as an axis."""

import io
import math
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.colors import Colormap, LinearSegmentedColormap, Normalize
from matplotlib.figure import Figure
from matplotlib.image import AxesImage
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.ticker import Formatter, LogLocator, MaxNLocator, NullLocator

from shoalmap.report.spelling import alike
from shoalmap.study.space.inputs import Input
from shoalmap.study.space.space import Array
from shoalmap.study.words import digits_for, number

# Each colour has one meaning in every figure. Blue and sand, in SHADES, are for feasible and infeasible alone.
INK, GREY, PALE = "#17293a", "#66768a", "#d9dde2"
AMBER = "#c9820e"
"""A limit, or a run that broke one."""
RED = "#b3261e"
"""A crash."""
GOLD = "#ffd23f"
"""The best design, or a design on the front."""
SHADES = LinearSegmentedColormap.from_list("shades", ["#f0dcb4", "#f8efdc", "#f4f7f4", "#a9d3e6", "#4f9fcf"])
"""From sand, where it is surely infeasible, to blue, where it is surely feasible."""
WIDTH = 9.0

_STYLE: dict[Any, Any] = {
    "font.size": 9.5,
    "font.sans-serif": ["DejaVu Sans", "Verdana"],
    "text.usetex": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "shoalmap",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": GREY,
    "axes.labelcolor": INK,
    "axes.titlesize": 9.5,
    "axes.titley": 1.0,
    "text.color": INK,
    "xtick.color": GREY,
    "ytick.color": GREY,
    "legend.frameon": False,
    "legend.columnspacing": 1.4,
    "legend.handletextpad": 0.4,
}


@contextmanager
def styled() -> Iterator[None]:
    with mpl.rc_context(_STYLE), warnings.catch_warnings():
        # The page holds text, not outlines, so the browser finds the letters that Matplotlib's font lacks.
        warnings.filterwarnings("ignore", "Glyph .* missing")
        yield


class Picture(Figure):
    """A figure that a notebook shows without pyplot."""

    def rendered(self, kind: str) -> bytes:
        buffer = io.BytesIO()
        with styled():
            self.savefig(buffer, format=kind, dpi=160 if kind == "png" else 110)
        return buffer.getvalue()

    def _repr_png_(self) -> bytes:
        return self.rendered("png")


def panels(count: int, height: float, *, across: int = 3, width: float = WIDTH) -> tuple[Picture, list[Axes]]:
    """`height` is that of one row."""
    columns = min(count, across)
    rows = -(-count // columns)
    figure = Picture(figsize=(width, height * rows + 0.4), layout=ConstrainedLayoutEngine(hspace=0.07, wspace=0.05))
    return figure, [figure.add_subplot(rows, columns, at + 1) for at in range(count)]


def legend_below(figure: Figure, handles: list[Any]) -> None:
    """Each label once, in as few rows as fit."""
    by_label = {handle.get_label(): handle for handle in handles}
    if by_label:
        inches = sum(0.55 + 0.075 * len(label) for label in by_label)
        columns = math.ceil(len(by_label) / math.ceil(inches / figure.get_figwidth()))
        figure.legend(by_label.values(), by_label.keys(), loc="outside lower center", ncols=columns)


def mark_best(axes: Axes, x: Any, y: Any) -> list[Any]:
    return axes.plot(x, y, "*", ms=14, mfc=GOLD, mec=INK, mew=0.8, label="best design", zorder=6, clip_on=False)


def paint(axes: Axes, values: Any, colours: Colormap, norm: Normalize, interpolation: str) -> AxesImage:
    """Fill `axes` with a grid that is evenly spaced to the eye."""
    place: dict[str, Any] = {"extent": (0, 1, 0, 1), "transform": axes.transAxes, "origin": "lower", "aspect": "auto"}
    return axes.imshow(values, colours, norm, interpolation=interpolation, interpolation_stage="rgba", **place)


def plain(text: object, longest: int = 40) -> str:
    """A user's text, such that Matplotlib shows it as it is."""
    shown = "".join(letter if letter.isprintable() else " " for letter in str(text))
    return (shown if len(shown) <= longest else shown[: longest - 1] + "…").replace("$", r"\$")


def tick(axis: Axis, low: float, high: float, *, log: bool = False, whole: bool = False, most: int = 5) -> None:
    """A few ticks, each labelled with its whole value."""
    if log and high > 8 * low:
        axis.set_major_locator(
            LogLocator(subs=(1, 2, 5) if high < 10 ** (most / 2.4) * low else (1,), numticks=most + 1)
        )
    else:
        axis.set_major_locator(MaxNLocator(most, steps=[1, 2, 5, 10], integer=whole))
    axis.set_minor_locator(NullLocator())
    axis.set_major_formatter(_OneStyle(low, high))


class _OneStyle(Formatter):
    """Labels all the ticks of an axis alike. Matplotlib also offers ticks beyond its ends, which have no say."""

    def __init__(self, low: float, high: float) -> None:
        self._low, self._high, self._digits = low, high, 1 + digits_for(low, high)

    def __call__(self, value: float, pos: int | None = None) -> str:
        return number(float(value), self._digits)

    def format_ticks(self, values: Any) -> list[str]:
        shown = [at for at in values if self._low - 1e-9 * abs(self._low) <= at <= self._high + 1e-9 * abs(self._high)]
        labels = dict(zip(shown, alike(map(float, shown), self._digits), strict=True))
        return [labels.get(value, "") for value in values]


@dataclass(frozen=True)
class Scale:
    """An input along an axis. Choices sit at 0, 1, 2 and so on; each whole value owns half a step on either side."""

    name: str
    spec: Input
    seen: tuple[float, ...] = ()
    """The values that were run. A distribution's axis reaches to those in its far tails."""

    @property
    def levels(self) -> int | None:
        """How many values it can take, unless it is continuous."""
        if self.spec.choices or self.spec.integer:
            return round(self.ends[1] - self.ends[0])
        return None

    @property
    def ends(self) -> tuple[float, float]:
        low, high = (0, len(self.spec.choices) - 1) if self.spec.choices else self.spec.bounds
        if self.spec.distribution and self.seen:
            least, most = np.clip([min(self.seen), max(self.seen)], *self.spec.reach).tolist()
            low, high = min(low, least), max(high, most)
        margin = 0.5 if self.spec.choices or self.spec.integer else 0.0
        return low - margin, high + margin

    def grid(self, count: int) -> Array:
        """Positions from end to end, evenly spaced to the eye."""
        return np.geomspace(*self.ends, count) if self.spec.on_log_scale else np.linspace(*self.ends, count)

    def values(self, positions: Array) -> Any:
        if self.levels is None:
            return positions
        whole = np.rint(np.clip(positions, self.ends[0] + 0.5, self.ends[1] - 0.5)).astype(int)
        return np.array(self.spec.choices, object)[whole] if self.spec.choices else whole

    def positions(self, values: Any) -> Array:
        choices = self.spec.choices
        return np.array([choices.index(value) for value in values] if choices else values, float)

    def middle(self, within: Sequence[Any]) -> Any:
        """Of one range of a box, or the first of its choices."""
        if self.spec.choices:
            return within[0]
        middle = math.sqrt(math.prod(within)) if self.spec.log else sum(within) / 2
        return round(middle) if self.spec.integer else middle

    def stretches(self, within: Sequence[Any]) -> list[tuple[float, float]]:
        """Where one range of a box, or each of its choices, lies on the axis."""
        if self.spec.choices:
            return [(at - 0.5, at + 0.5) for at in self.positions(within)]
        return [(within[0] - self.spec.integer / 2, within[1] + self.spec.integer / 2)]

    def spell(self, value: Any) -> str:
        """With its unit, and in the same style as the ends of the axis."""
        ends = self.spec.bounds if self.spec.numeric else ()
        text = alike([value, *ends], 1 + digits_for(*self.ends))[0]
        return f"{text} {self.spec.unit}" if self.spec.unit else text

    def bound_at(self, value: Any) -> str | None:
        """Whether the value is at the "lower" or "upper" bound, give or take rounding."""
        if not self.spec.numeric:
            return None
        low, high = self.spec.bounds
        at = [
            math.isclose(value, end, abs_tol=0 if self.spec.log else 1e-6 * (high - low), rel_tol=1e-6)
            for end in (low, high)
        ]
        return "lower" if at[0] else "upper" if at[1] else None

    def label(self, axes: Axes, side: str) -> None:
        """Make the axis `side`, x or y, this input's."""
        unit = f" ({plain(self.spec.unit)})" if self.spec.unit else ""
        settings = {
            "scale": "log" if self.spec.on_log_scale else "linear",
            "lim": self.ends,
            "label": plain(self.name) + unit,
        }
        axes.set(**{side + key: value for key, value in settings.items()})
        axis = axes.xaxis if side == "x" else axes.yaxis
        if choices := self.spec.choices:
            crowded = side == "x" and len("".join(map(str, choices))) > 20
            slant: dict[str, Any] = {"rotation": 40, "ha": "right"} if crowded else {}
            axis.set_ticks(range(len(choices)), [plain(choice, 16) for choice in choices], **slant)
        else:
            is_crowded = side == "x" and len(axes.figure.axes) > 2 and max(map(len, alike(self.ends, 2))) > 4
            tick(axis, *self.ends, log=self.spec.on_log_scale, whole=self.spec.integer, most=3 if is_crowded else 5)
