"""Where did the time go, and how busy were the workers?"""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from shoalmap.report.drawing import GREY, INK, RED, WIDTH, Picture, legend_below, tick
from shoalmap.snapshot import Snapshot
from shoalmap.study.ledger.outcome import Status


@dataclass(frozen=True)
class Host:
    name: str
    runs: int
    crashed: int
    lost: int
    median_seconds: float | None


class Timing:
    def __init__(self, results: Snapshot) -> None:
        self.stints = [stint for stint in results.stints if stint.slots]
        self._losses = results.losses
        outcomes = (run.outcome for run in [*results.runs, *results.set_aside])
        self._timed = [outcome for outcome in outcomes if outcome.seconds is not None]
        self._seconds = np.array([outcome.seconds for outcome in self._timed], float)
        self._crashed = np.array([outcome.status is Status.CRASHED for outcome in self._timed], bool)
        self.elapsed = sum(stint.ended - stint.started for stint in self.stints)
        self.choosing = sum(stint.choosing_seconds for stint in self.stints)
        self.simulating = float(self._seconds.sum())
        self.crashing = float(self._seconds[self._crashed].sum())
        self.slots = max((stint.slots for stint in self.stints), default=0)

    def __bool__(self) -> bool:
        return bool(self._timed and self.stints)

    @property
    def median(self) -> float:
        return float(np.median(self._seconds))

    @property
    def longest(self) -> float:
        return float(self._seconds.max())

    @property
    def busy(self) -> float | None:
        """Capped, since a run may go on after the call that started it has ended."""
        offered = sum(stint.slot_seconds for stint in self.stints)
        return min(self.simulating / offered, 1.0) if offered else None

    @property
    def hosts(self) -> list[Host]:
        names, lost = np.array([outcome.host for outcome in self._timed]), Counter(loss.host for loss in self._losses)
        hosts = []
        for name in sorted({*names.tolist(), *lost} - {""}):
            here = names == name
            median = float(np.median(self._seconds[here])) if here.any() else None
            hosts.append(Host(name, int(here.sum()), int(self._crashed[here].sum()), lost[name], median))
        return hosts

    def figure(self) -> Picture:
        """Runs under way, with the pauses between calls cut out; and how long a run takes."""
        figure = Picture(figsize=(WIDTH, 2.8), layout="constrained")
        busy, lengths = figure.subplots(1, 2, width_ratios=[2, 1])
        unit, size = _unit(self.elapsed)
        starts, ends = np.sort([[outcome.started or 0.0, outcome.ended or 0.0] for outcome in self._timed], axis=0).T
        offset = 0.0
        for stint in self.stints:
            times = np.unique(np.clip([stint.started, *starts, *ends, stint.ended], stint.started, stint.ended))
            running = np.searchsorted(starts, times, "right") - np.searchsorted(ends, times, "right")
            along = (offset + times - stint.started) / size
            area = busy.fill_between(along, running, step="post", color=GREY, lw=0.4, label="runs")
            (line,) = busy.plot(
                along[[0, -1]], [stint.slots] * 2, "--", color=INK, lw=0.8, label="most that could run at once"
            )
            if offset:
                busy.axvline(offset / size, color=INK, linewidth=0.6)
            offset += stint.ended - stint.started
        busy.set(xlabel=f"time ({unit})", ylabel="runs at once", ylim=(0, None), xlim=(0, max(offset, 1e-3) / size))
        unit, size = _unit(self.longest)
        groups = [self._seconds[~self._crashed] / size, self._seconds[self._crashed] / size]
        lengths.hist(groups, 16, stacked=True, color=[GREY, RED])
        lengths.set(xlabel=f"length of a run ({unit})", ylabel="runs")
        for axes in (busy, lengths):
            tick(axes.yaxis, *axes.get_ylim(), whole=True)
        tick(busy.xaxis, *busy.get_xlim(), most=8)
        tick(lengths.xaxis, *lengths.get_xlim(), most=4)
        crashed = lengths.plot([], [], "s", color=RED, label="crashed") if self._crashed.any() else []
        legend_below(figure, [area, line, *crashed])
        return figure


def _unit(seconds: float) -> tuple[str, float]:
    return ("h", 3600.0) if seconds >= 7200 else ("min", 60.0) if seconds >= 120 else ("s", 1.0)
