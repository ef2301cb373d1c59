"""How a study stands, for `status`."""

from dataclasses import asdict, dataclass
from typing import Any

from shoalmap.acquisitions.results import Result
from shoalmap.study.units import counted

_CAUSES_SHOWN = 8


@dataclass(frozen=True)
class Summary:
    name: str
    budget: int | None
    runs: int
    """Finished: ok or crashed."""
    ok: int
    crashed: int
    lost: int
    error: int
    pending: int
    set_aside: int
    passed_over: int
    crashes_by_cause: dict[str, int]
    losses_by_cause: dict[str, int]
    """Attempts that the machine lost, whether or not a retry then finished."""
    controls: int
    """Repeats of a run that once succeeded, made to test the machine."""
    confirmations: int
    """Repeats of a crash that crashed again."""
    errors: list[str]
    assessed_runs: int
    """The finished runs on which the answer rests. While the study runs, they may be fewer than `runs`."""
    result: Result
    """The answer to the study's goal."""
    estimated_error: float | None
    validation: Result | None
    """What the latest fresh runs measured."""
    warning_sign: dict[str, Any] | None
    objective: str | None
    best: dict[str, Any] | None
    running: str | None
    """Who is running the study now."""
    stop_reason: str | None

    def __str__(self) -> str:
        return "\n".join([*self.count_lines(), *self.answer_lines(), *self.state_lines()])

    def count_lines(self) -> list[str]:
        budget = f" of {self.budget}" if self.budget and self.runs <= self.budget else ""
        lines = [f"{self.name}: {self.runs}{budget} runs, {self._counts()}"]
        lines += _listed("Crashes", self.crashes_by_cause)
        lines += _listed("Attempts lost by the machine, which are not crashes", self.losses_by_cause)
        confirmed = "crash run again to confirm it" if self.confirmations == 1 else "crashes run again to confirm them"
        repeats = {
            f"{counted(self.controls, 'control run')} to test the machine": self.controls,
            f"{self.confirmations} {confirmed}": self.confirmations,
        }
        if any(repeats.values()):
            lines.append(f"Not counted in the budget: {', '.join(text for text, count in repeats.items() if count)}")
        return lines + [f"Error: {cause}" for cause in self.errors]

    def answer_lines(self) -> list[str]:
        """All that comes from the models."""
        lines = []
        if self.passed_over:
            lines.append(f"{self.passed_over} runs train nothing: they lack an input or output that the study now has.")
        lines += [*self.result.warnings, *self.result.lines, *(self.validation.lines if self.validation else ())]
        if sign := self.warning_sign:
            side = "falls below" if sign["crashes_below"] else "rises above"
            rule = f"runs crash where {sign['output']} {side} about {sign['level']:.3g}"
            caught = f"it catches {sign['caught']} of {sign['caught'] + sign['missed']} crashes"
            lines.append(f"Warning sign: {rule} ({caught}, with {counted(sign['false_alarms'], 'false alarm')})")
        is_behind = lines and self.assessed_runs < self.runs
        return [f"As of {counted(self.assessed_runs, 'run')}:", *lines] if is_behind else lines

    def state_lines(self) -> list[str]:
        if self.running:
            return [f"Running now: {self.running}"]
        return [f"Stopped: {self.stop_reason}"] if self.stop_reason else []

    def as_json(self) -> dict[str, Any]:
        keys = asdict(self)
        result = keys.pop("result")
        return keys | result["values"] | {"validation": self.validation and dict(self.validation.values)}

    def _counts(self) -> str:
        others = {"lost": self.lost, "in error": self.error, "pending": self.pending, "set aside": self.set_aside}
        parts = [f"{self.ok} ok", f"{self.crashed} crashed", *(f"{n} {name}" for name, n in others.items() if n)]
        return ", ".join(parts)


def _listed(title: str, counts: dict[str, int]) -> list[str]:
    shown = list(counts.items())[:_CAUSES_SHOWN]
    if rest := sum(counts.values()) - sum(count for _, count in shown):
        shown.append(("other causes", rest))
    return [f"{title}:", *(f"  {count:5}  {cause}" for cause, count in shown)] if shown else []
