"""How a study stands, for `status`."""

from collections import Counter
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from shoalmap.study.ledger.labels import crashes_by_cause, kind_of
from shoalmap.study.ledger.outcome import Status

if TYPE_CHECKING:
    from shoalmap.results import Results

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
    errors: list[str]
    estimated_error: float | None
    warning_sign: dict[str, Any] | None
    objective: str | None
    best: dict[str, Any] | None
    running: str | None
    """Who is running the study now."""
    stop_reason: str | None

    def __str__(self) -> str:
        lines = [f"{self.name}: {self.runs}{f' of {self.budget}' if self.budget else ''} runs, {self._counts()}"]
        lines += _listed("Crashes", self.crashes_by_cause)
        lines += _listed("Attempts lost by the machine, which are not crashes", self.losses_by_cause)
        lines += [f"Error: {cause}" for cause in self.errors]
        if self.passed_over:
            lines.append(f"{self.passed_over} runs train nothing: they lack an input or output that the study now has.")
        if self.estimated_error is not None:
            lines.append(f"Estimated error: {self.estimated_error:.2g} (volume misjudged, over feasible volume)")
        if sign := self.warning_sign:
            side = "falls below" if sign["crashes_below"] else "rises above"
            lines.append(f"Warning sign: runs crash where {sign['output']} {side} about {sign['level']:.3g}")
        if best := self.best:
            seeds = f" ({best['successes']} of {best['runs']} seeds succeeded)" if best["runs"] > 1 else ""
            lines += [f"Best design: run {best['run']}{seeds}", _values(best["point"]), _values(best["outputs"])]
        elif self.objective and self.runs:
            lines.append("Best design: none yet has run and met its limits")
        if self.running:
            lines.append(f"Running now: {self.running}")
        elif self.stop_reason:
            lines.append(f"Stopped: {self.stop_reason}")
        return "\n".join(lines)

    def _counts(self) -> str:
        others = {"lost": self.lost, "in error": self.error, "pending": self.pending, "set aside": self.set_aside}
        parts = [f"{self.ok} ok", f"{self.crashed} crashed", *(f"{n} {name}" for name, n in others.items() if n)]
        return ", ".join(parts)


def summarise(results: "Results") -> Summary:
    outcomes = [run.outcome for run in results.runs]
    counts = Counter(outcome.status for outcome in outcomes)
    assessment = results.assessment
    reason = results.stints[-1].stop_reason or "it was killed; `run` resumes it" if results.stints else None
    return Summary(
        name=results.study.name,
        budget=results.study.budget,
        runs=counts[Status.OK] + counts[Status.CRASHED],
        **{status.value: counts[status] for status in Status},
        set_aside=len(results.set_aside),
        passed_over=assessment.passed_over,
        crashes_by_cause=crashes_by_cause(outcomes),
        losses_by_cause=dict(Counter(kind_of(loss.cause) for loss in results.losses).most_common()),
        errors=list(dict.fromkeys(outcome.cause for outcome in outcomes if outcome.status is Status.ERROR)),
        estimated_error=assessment.estimated_error,
        warning_sign=assessment.warning_sign,
        objective=results.study.objective,
        best=assessment.best,
        running=results.holder,
        stop_reason=None if results.holder else reason,
    )


def _listed(title: str, counts: dict[str, int]) -> list[str]:
    shown = list(counts.items())[:_CAUSES_SHOWN]
    if rest := sum(counts.values()) - sum(count for _, count in shown):
        shown.append(("other causes", rest))
    return [f"{title}:", *(f"  {count:5}  {cause}" for cause, count in shown)] if shown else []


def _values(values: dict[str, Any]) -> str:
    return "  " + ", ".join(
        f"{name} = {f'{value:.7g}' if isinstance(value, float) else value}" for name, value in values.items()
    )
