"""When a call of `run` will probably end."""

import math
import time
from collections.abc import Sequence
from statistics import fmean

from shoalmap.flows.loop.finished import FinishedRuns
from shoalmap.study.ledger.outcome import Outcome

_FRESH_SECONDS = 1.0


class EndForecast:
    def __init__(self, finished: FinishedRuns, began: float, deadline: float) -> None:
        """No run starts after `deadline`, which is on the monotonic clock."""
        self._finished, self._began, self._deadline = finished, began, deadline
        self._at_once, self._counts, self._made_at = 1, (0, 0), 0.0
        self.ends_at: float | None = None

    def update(self, running: int, to_start: int) -> None:
        """It changes only when a run has started or ended, so that it counts down in between."""
        now, counts, self._at_once = time.time(), (len(self._finished), running), max(self._at_once, running)
        if counts == self._counts or now < self._made_at + _FRESH_SECONDS:
            return
        self._counts, self._made_at = counts, now
        outcomes = [record.outcome for record in self._finished.in_order()]
        last, next_ = (
            expected_end(outcomes, count, self._at_once, self._began, now)
            for count in (running + to_start, self._at_once)
        )
        self.ends_at = last and next_ and min(last, next_ + max(self._deadline - time.monotonic(), 0))


def expected_end(finished: Sequence[Outcome], remaining: int, at_once: int, began: float, now: float) -> float | None:
    """In seconds since the epoch. None until some run has been timed. The call `began` then, and runs `at_once`."""
    timed = [outcome for outcome in finished if outcome.seconds is not None]
    if not timed or remaining <= 0:
        return None
    # The pace of this call includes queueing and choosing points, but its first few runs all end together.
    if (lately := sum((outcome.ended or 0) > began for outcome in timed)) >= 2 * at_once:
        return now + remaining * (now - began) / lately
    return now + math.ceil(remaining / at_once) * fmean(outcome.seconds or 0 for outcome in timed)
