"""The distribution of an uncertain input, as a map from a standard normal's values, which are called scores."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

PARAMETERS = {
    "normal": ("mean", "sd"),
    "lognormal": ("mean", "sd"),
    "gumbel": ("mean", "sd"),
    "weibull": ("shape", "scale"),
    "uniform": ("low", "high"),
    "beta": ("a", "b", "low", "high"),
}
USUAL = 4.0
"""The unit cube spans this many standard deviations to each side."""
FARTHEST = 8.0
"""And runs may go this far, beyond which lies a probability of 1e-15."""
LEAST_KEPT = 1e-6


@dataclass(frozen=True)
class Distribution:
    """SciPy is loaded only when it is needed, since commands that just read the ledger should not wait for it."""

    name: str
    keys: Mapping[str, float]
    """Its parameters, and `low` and `high` where they truncate it."""

    def check(self) -> None:
        needed = PARAMETERS[self.name]
        takes = f"A {self.name} distribution takes {', '.join(needed[:-1])} and {needed[-1]}."
        for key in self.keys:
            if key not in (*needed, "low", "high"):
                raise ValueError(f"{key} does not apply. {takes}")
        for key in needed:
            if key not in self.keys:
                raise ValueError(f"{key} is missing. {takes}")
            positive = key not in ("mean", "low", "high") or self.name == "lognormal"
            if positive and self.keys[key] <= 0:
                mend = "To hold an input still, use value." if key == "sd" else "Raise it."
                raise ValueError(
                    f"{key} is {self.keys[key]:g}, but a {self.name} distribution needs it above 0. {mend}"
                )
        if (low := self.keys.get("low", -math.inf)) >= (high := self.keys.get("high", math.inf)):
            raise ValueError(f"low ({low:g}) is not below high ({high:g}). Swap or widen them.")
        if self.keys.keys() - set(needed) and not self._cut[2] >= LEAST_KEPT:
            raise ValueError(
                f"low and high keep less than {LEAST_KEPT:g} of the distribution. Check their units, or widen them."
            )
        if self.name in ("weibull", "beta") or not 1e-9 < self._spread < 1e9:
            least, most = self.reach
            if not (math.isfinite(most - least) and self.bounds[0] < self.bounds[1]):
                raise ValueError(f"its values would run from {least:g} to {most:g}. Check {' and '.join(needed[:2])}.")

    def values(self, scores: Any) -> Any:
        """The values that are as likely to be exceeded as these scores are."""
        import numpy as np

        return np.interp(scores, *self._table)

    @cached_property
    def reach(self) -> tuple[float, float]:
        """The least and the most that a run may be given."""
        return self._span(FARTHEST)

    @cached_property
    def bounds(self) -> tuple[float, float]:
        """Where nearly all of it lies."""
        return self._span(USUAL)

    @property
    def skewed(self) -> bool:
        """Whether it spans so many factors of ten that the models should see its logarithm."""
        return self.name == "lognormal" and self._spread > 0.5

    @property
    def _spread(self) -> float:
        return self.keys.get("sd", 1.0) / abs(self.keys.get("mean") or self.keys.get("sd", 1.0))

    def _span(self, score: float) -> tuple[float, float]:
        """From minus this score to plus it, or to a truncation that is only a little further."""
        low, high = self.values([-score, score]).tolist()
        least, most = self.keys.get("low", -math.inf), self.keys.get("high", math.inf)
        near = min((high - low) / 10, low / 2 if self.name in ("lognormal", "weibull") else math.inf)
        return least if low - least < near else low, most if most - high < near else high

    @cached_property
    def _whole(self) -> Any:
        from scipy import stats

        first, second = (self.keys[key] for key in PARAMETERS[self.name][:2])
        match self.name:
            case "normal":
                return stats.norm(first, second)
            case "lognormal":
                variance = math.log1p((second / first) * (second / first))
                return stats.lognorm(variance**0.5, scale=first * math.exp(-variance / 2))
            case "gumbel":
                scale = second * 6**0.5 / math.pi
                return stats.gumbel_r(first - 0.5772156649015329 * scale, scale)
            case "weibull":
                return stats.weibull_min(first, scale=second)
            case "uniform":
                return stats.uniform(first, second - first)
        return stats.beta(first, second, self.keys["low"], self.keys["high"] - self.keys["low"])

    @cached_property
    def _cut(self) -> tuple[float, float, float]:
        """The probability below `low`, above `high`, and between them."""
        import numpy as np

        with np.errstate(all="ignore"):
            below = self._whole.cdf(self.keys.get("low", -math.inf))
            above = self._whole.sf(self.keys.get("high", math.inf))
        return below, above, 1 - below - above

    @cached_property
    def _table(self) -> tuple[Any, Any]:
        """Scores and their values. Each tail is worked out from its own end, which keeps its digits."""
        import numpy as np
        from scipy.special import ndtr

        below, above, kept = self._cut
        scores = np.linspace(-FARTHEST, FARTHEST, 4097)
        tails = kept * ndtr(-np.abs(scores))
        with np.errstate(all="ignore"):
            values = np.where(scores < 0, self._whole.ppf(below + tails), self._whole.isf(above + tails))
        return scores, np.maximum.accumulate(values).clip(self.keys.get("low"), self.keys.get("high", math.inf))
