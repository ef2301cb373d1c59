"""The largest box within a region of the unit cube that is known only by a test of points.

A trial box is probed. Where it leaves the region, the border's tangent planes are measured, and the largest box behind
those planes is the next trial. That converges for a convex region. Elsewhere tangents cut off too much, so they are
measured afresh around each better box.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Self

import numpy as np
from scipy.optimize import NonlinearConstraint, minimize

from shoalmap.surrogates.arrays import Array, Mask, distinct

ROUGH_GROWTHS, FINE_GROWTHS = (np.inf, 1.6), (1.3, 1.1, 1.1, 1.1)
"""How much wider than the best box each round may look."""
TRIALS = 8  # In a round. A convex border seldom needs more.
BORDER_POINTS = 24  # Measured for each trial.
LEAST_PUSH = 0.005  # Of the box's width: a face is not moved in smaller steps.
THIN = 0.02  # The middle of a narrower box may lie on the border.
NUDGE = 0.03  # Of the box's width: the step by which a tangent is measured.


@dataclass(frozen=True)
class Box:
    low: Array
    high: Array

    @property
    def width(self) -> Array:
        return self.high - self.low

    @property
    def centre(self) -> Array:
        return (self.low + self.high) / 2

    def scaled(self, factor: float, about: Array) -> Self:
        return type(self)(*(np.clip(about + factor * (end - about), 0, 1) for end in (self.low, self.high)))


class BoxSearch:
    def __init__(
        self,
        is_safe: Callable[[Array], Mask],
        steps: Array,
        suspects: Array,
        probes: int,
        random: np.random.Generator,
        cheap_rows: int,
    ) -> None:
        """`steps` is the spacing of each column of whole numbers, or 0. A box is also probed nearest to `suspects`.

        A call of `is_safe` on `cheap_rows` rows costs little more than a call on one.
        """
        self._test, self._steps, self._suspects, self._random = is_safe, steps, suspects, random
        self._cheap_rows = cheap_rows
        corners = (
            np.array(list(product((0.0, 1.0), repeat=len(steps)))) if len(steps) <= 8 else np.empty((0, len(steps)))
        )
        self._places = np.vstack([corners, self._random_places(probes)])
        """Where a box is probed, as shares of its width."""

    def size(self, box: Box) -> float:
        return float(np.log(box.width + self._steps + 1e-12).sum())

    def rough(self, start: Array, held: Mask) -> Box:
        """A large box near `start`, which is safe. In the columns `held`, it contains `start`."""
        return self._widened(Box(start, start), ROUGH_GROWTHS, start, held)

    def refined(self, box: Box, start: Array, held: Mask) -> Box:
        """A rough box, improved in small steps until they gain little."""
        for growth in FINE_GROWTHS:
            before, box = box, self._widened(box, [growth], start, held)
            if growth == FINE_GROWTHS[-1] and self.size(box) < self.size(before) + 0.02:
                break
        return box

    def finished(self, box: Box, start: Array, held: Mask, probes: int) -> Box:
        """With whole numbers at its ends, each face moved out as far as it goes, and tested on more `probes`."""
        box = self._whole(box)
        for column, upper in product(np.argsort(-self._steps), (False, True)):
            box = self._pushed(box, column, upper)
        self._places = np.vstack([self._places, self._random_places(probes)])
        return self._whole(self._shrunk(box, np.where(held, start, box.centre), whole=True))

    def holds(self, box: Box) -> bool:
        return not len(self._unsafe_in(box, whole=True))

    def _is_safe(self, rows: Array) -> Mask:
        return self._test(np.clip(rows, 0, 1))

    def _random_places(self, count: int) -> Array:
        """Inside, and on faces, edges and corners, where a box first leaves a region."""
        stretch = self._random.choice([1, 1.5, 3, 30], (count, 1))
        return np.clip(0.5 + stretch * (self._random.random((count, len(self._steps))) - 0.5), 0, 1)

    def _on_steps(self, rows: Array, rounding: Callable[[Array], Array] = np.rint) -> Array:
        steps = np.where(self._steps > 0, self._steps, 1)
        return np.where(self._steps > 0, rounding(np.round(rows / steps, 6)) * steps, rows)

    def _whole(self, box: Box) -> Box:
        return Box(self._on_steps(box.low, np.ceil), self._on_steps(box.high, np.floor))

    def _unsafe_in(self, box: Box, *, whole: bool = False) -> Array:
        nearest = np.clip(self._suspects, box.low, box.high)
        close = np.argsort(np.square(nearest - self._suspects).sum(axis=1))[: len(self._places) // 4]
        rows = np.vstack([box.low + self._places * box.width, nearest[close]])
        if whole:
            inner = self._whole(box)
            rows = np.clip(self._on_steps(rows), inner.low, inner.high)
        rows = distinct(rows)[0]
        return rows[~self._is_safe(rows)]

    def _widened(self, best: Box, growths: Sequence[float], start: Array, held: Mask) -> Box:
        for growth in growths:
            origin = best.centre if best.width.min() > THIN else self._centred(best.centre)
            margin = np.minimum((growth - 1) * (best.width + 0.01) / 2, 1)
            reach = Box(np.maximum(best.low - margin, 0), np.minimum(best.high + margin, 1))
            trial = self._cut_to_fit(reach, origin, np.where(held, start, np.nan))
            best = max(best, self._shrunk(trial, np.where(held, start, trial.centre)), key=self.size)
        return best

    def _last_safe(self, origin: Array, rows: Array, least: float, most: float, halvings: int) -> Array:
        """The share of the way from `origin` to each row at which the region ends, as by so many `halvings`.

        Where the rows are few, one call tests several places along each way.
        """
        shares, span = np.full(len(rows), least), most - least
        at_once = max(1, int(np.log2(self._cheap_rows / len(rows) + 1)))
        for done in range(0, halvings, at_once):
            parts = 2 ** min(at_once, halvings - done)
            span /= parts
            places = shares + span * np.arange(1, parts)[:, None]
            safe = self._is_safe((origin + places[..., None] * (rows - origin)).reshape(-1, len(origin)))
            shares += span * safe.reshape(places.shape).cumprod(axis=0).sum(axis=0)
        return shares

    def _centred(self, row: Array) -> Array:
        """Moved away from the border, from close to which tangents cannot be measured."""
        for _ in range(3):
            ends = np.clip(row + np.vstack([np.eye(len(row)), -np.eye(len(row))]), 0, 1)
            middle = row + self._last_safe(row, ends, 0.0, 1.0, 9) @ (ends - row) / len(ends)
            row = middle if self._is_safe(middle[None])[0] else row
        return row

    def _border(self, origin: Array, unsafe: Array) -> Array:
        """Border points on the way to some of the `unsafe` rows: those that reach deepest out of the region."""
        rows = self._random.permutation(unsafe)[: 8 * BORDER_POINTS]
        rows = rows[np.argsort(self._last_safe(origin, rows, 0.0, 1.0, 4), kind="stable")[:BORDER_POINTS]]
        return origin + self._last_safe(origin, rows, 0.0, 1.0, 12)[:, None] * (rows - origin)

    def _tangents(self, origin: Array, border: Array, scale: Array) -> Array:
        """For each border point, the normal n of the plane n . (x - origin) = 1 that touches the border there."""
        offsets = border - origin
        # Towards the origin, so that a point on a face of the cube stays in the cube.
        nudges = -NUDGE * scale * np.where(offsets < 0, -1, 1) * np.abs(offsets / scale).max(axis=1, keepdims=True)
        nudged = border[:, None] + nudges[:, None] * np.eye(len(origin))
        shares = self._last_safe(origin, nudged.reshape(-1, len(origin)), 0.8, 1.2, 11).reshape(border.shape)
        normals = (1 / shares - 1) / np.where(nudges == 0, 1, nudges)
        reach = (normals * offsets).sum(axis=1, keepdims=True)
        return (normals / np.where(reach > 0.2, reach, np.nan))[reach[:, 0] > 0.2]

    def _cut_to_fit(self, reach: Box, origin: Array, kept: Array) -> Box:
        trial, normals = reach, np.empty((0, len(kept)))
        for _ in range(TRIALS):
            if not len(unsafe := self._unsafe_in(trial)):
                break
            found = self._tangents(origin, self._border(origin, unsafe), trial.width + 1e-9)
            found /= np.maximum(1.001 * found @ np.nan_to_num(kept - origin), 1)[:, None]
            normals = np.vstack([normals, found])
            self._places = distinct(np.vstack([self._places, found > 0]))[0]
            before, trial = trial, _largest_behind(normals, origin, reach, kept)
            if self.size(before) - self.size(trial) < 0.01:
                break
        return trial

    def _shrunk(self, box: Box, pivot: Array, *, whole: bool = False) -> Box:
        for attempt in range(20):
            if not len(unsafe := self._unsafe_in(box, whole=whole)):
                return box
            offsets = self._border(pivot, unsafe) - pivot
            room = np.where(offsets > 0, box.high - pivot, pivot - box.low)
            factor = (np.abs(offsets) / (room + 1e-12)).max(axis=1).min()
            box = box.scaled(factor * (1 - min(1e-3 * 2**attempt, 0.2)), pivot)
        return Box(pivot, pivot)

    def _pushed(self, box: Box, column: int, upper: bool) -> Box:
        ends = np.array([box.low, box.high])
        side, limit = int(upper), float(upper)
        # The bound itself is tried first, and then a short step, since most faces cannot move at all.
        for share in (1.0, 0.02, *[0.5] * 6):
            if abs(limit - ends[side, column]) < LEAST_PUSH * box.width[column] and share < 1:
                break
            trial = ends.copy()
            trial[side, column] += share * (limit - ends[side, column])
            slab = self._on_steps(trial)
            slab[1 - side, column] = ends[side, column]
            if slab[side, column] == ends[side, column]:
                continue
            if self.holds(Box(*slab)):
                ends[side, column] = slab[side, column]
            else:
                limit = slab[side, column]
        return Box(*ends)


def _largest_behind(normals: Array, origin: Array, reach: Box, kept: Array) -> Box:
    """Within `reach`, and containing `kept` where that is not NaN. The unknowns are centres and logs of widths."""
    count, held = len(origin), ~np.isnan(kept)
    unit, planes, inner = np.eye(count), normals * reach.width, ((kept - reach.low) / reach.width)[held]
    centres = np.vstack([planes, unit, -unit, unit[held], -unit[held]])
    widths = np.vstack([np.abs(planes), unit, unit, -unit[held], -unit[held]]) / 2
    limits = np.concatenate([1 + normals @ (origin - reach.low), np.ones(count), np.zeros(count), inner, -inner])
    fits = NonlinearConstraint(
        lambda at: centres @ at[:count] + widths @ np.exp(at[count:]),
        -np.inf,
        limits,
        jac=lambda at: np.hstack([centres, widths * np.exp(at[count:])]),
    )
    slope = np.repeat([0.0, -1.0], count)
    first = np.concatenate([(origin - reach.low) / reach.width, np.full(count, -3.0)])
    bounds = [(0, 1)] * count + [(-14, 0)] * count
    found = minimize(slope.dot, first, jac=lambda _: slope, method="SLSQP", bounds=bounds, constraints=fits).x
    low, high = (
        reach.low + reach.width * np.clip(found[:count] + side * np.exp(found[count:]), 0, 1) for side in (-0.5, 0.5)
    )
    return Box(np.fmin(low, kept), np.fmax(high, kept))
