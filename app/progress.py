"""The progress display, on standard error."""

import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from textwrap import shorten

from rich.console import Console, RenderableType
from rich.progress import BarColumn, TextColumn, TimeElapsedColumn
from rich.progress import Progress as Bars
from rich.text import Text

from shoalmap.flows.loop.observer import Observer, Progress
from shoalmap.study.space.inputs import Input
from shoalmap.study.units import counted
from shoalmap.study.words import spell_running, spell_runs, spell_time_left

_LINE_SECONDS = 5.0


def describe(progress: Progress) -> str:
    parts = [f"{progress.finished}/{progress.budget} runs", f"{progress.crashed} crashed"]
    parts += [f"{count} {name}" for name, count in (("running", progress.running), ("lost", progress.lost)) if count]
    if numbers := sorted(record.id for record in progress.under_way if not record.is_control):
        parts[2] += f" ({shorten(spell_runs(numbers), 40, placeholder=' ...')})"
    if brief := progress.assessment.result.brief:
        runs = progress.assessment.runs
        parts.append(brief if runs == progress.finished else f"{brief} (as of {counted(runs, 'run')})")
    if progress.ends_at and (left := progress.ends_at - time.time()) >= 2:
        parts.append(f"{spell_time_left(left)} left")
    return ", ".join(parts)


class _Bars(Bars):
    """With the state and the running points below the bar, where a narrow terminal does not cut the answer off."""

    latest: Progress | None = None
    points: Sequence[str] = ()

    def get_renderables(self) -> Iterator[RenderableType]:
        yield from super().get_renderables()
        yield Text(describe(self.latest) if self.latest else "starting")
        yield from (Text(line, "dim", overflow="ellipsis", no_wrap=True) for line in self.points)


class _Display(Observer):
    """A live bar on a terminal, and a line now and then in a log."""

    def __init__(self, bars: _Bars, name: str, inputs: Mapping[str, Input]) -> None:
        self._bars, self._name, self._inputs = bars, name, inputs
        self._bar = bars.add_task(name, total=None)
        self._printed, self._printed_at = (-1, ""), 0.0

    def say(self, message: str) -> None:
        self._bars.console.print(message, markup=False, highlight=False, emoji=False, soft_wrap=True)

    def progressed(self, progress: Progress) -> None:
        self._bars.update(self._bar, total=progress.budget, completed=progress.finished)
        self._bars.points = spell_running({run.title: run.point for run in progress.under_way}, self._inputs, 4)
        self._bars.latest = progress
        if time.monotonic() > self._printed_at + _LINE_SECONDS:
            self.log()

    def log(self) -> None:
        """Print the latest state, if it has news and there is no bar to show it."""
        latest = self._bars.latest
        if (
            self._bars.disable
            and latest
            and (news := (latest.finished, latest.assessment.result.brief)) != self._printed
        ):
            self._printed, self._printed_at = news, time.monotonic()
            self.say(f"{self._name}: {describe(latest)}")


@contextmanager
def progress_display(name: str, inputs: Mapping[str, Input]) -> Iterator[Observer]:
    console = Console(stderr=True)
    columns = (
        TextColumn("{task.description}", markup=False),
        BarColumn(bar_width=20),
        TimeElapsedColumn(),
    )
    live = console.is_terminal or console.is_jupyter
    with _Bars(*columns, console=console, disable=not live, refresh_per_second=2, redirect_stdout=False) as bars:
        display = _Display(bars, name, inputs)
        yield display
        display.log()
