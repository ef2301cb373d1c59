"""What a `Learner` hands back, beside tables. It loads no numerical library, since `status` reads these."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from typing import TYPE_CHECKING, Any

from shoalmap.study.space.inputs import Point

if TYPE_CHECKING:
    from shoalmap.study.space.space import Array

Ranges = dict[str, Any]
"""A box: `(low, high)` for each input with a range, and a list for each with choices."""


@dataclass(frozen=True)
class Result:
    """A goal's answer so far, in plain values that can be kept as JSON."""

    values: Mapping[str, Any] = field(default_factory=dict)
    """Each becomes a key of `status --json`."""
    lines: Sequence[str] = ()
    """For `status`, and the summary in Prefect."""
    brief: str = ""
    """A few words for the progress line."""
    warnings: Sequence[str] = field(default_factory=list)
    """About the runs behind it. `status` and the report both show them."""


@dataclass(frozen=True)
class Verdict:
    """How sure the answer is, and whether more runs are worth it."""

    tone: str
    """good, fair or poor."""
    headline: str
    reason: str


@dataclass(frozen=True)
class WarningSign:
    """An output that foretells crashes: they come when it would be below, or above, `level`."""

    output: str
    crashes_below: bool
    level: float
    hit_rate: float | None = None
    """The share of the study's runs for which that rule is right."""
    caught: int = 0
    missed: int = 0
    """The crashes that it foretells, and those that it does not."""
    false_alarms: int = 0
    """The runs that it warns of, though they finished."""


@dataclass(frozen=True)
class Best:
    """A design that ran and met its limits: the best, or one on the front."""

    index: int
    """Its place among the runs told."""
    point: Point
    outputs: Mapping[str, float]
    """Averaged over the point's surviving replicates or, where noisy, the model's estimates."""
    runs: int
    successes: int
    estimated: Mapping[str, float] = field(default_factory=dict)
    """The outputs that are the model's estimates, each with its standard error."""

    def as_json(self, run_ids: Sequence[int]) -> dict[str, Any]:
        """With the number by which users know the run in place of its index."""
        values = {key: value for key, value in asdict(self).items() if key != "estimated" or value}
        return {"run": run_ids[values.pop("index")], **values}


@dataclass(frozen=True)
class FailureProbability:
    """That one run crashes or breaks a limit, with a 95% interval."""

    estimate: float
    low: float
    high: float
    crashing: float
    """The part of `estimate` that is crashes."""
    point: Point | None
    """The most likely failing point, if the models expect any to fail."""


@dataclass(frozen=True)
class Mean:
    """Of an output over the uncertain inputs, with a 95% interval."""

    estimate: float
    low: float
    high: float


@dataclass(frozen=True)
class CrossValidation:
    """Predictions for each run, in the order told, with all runs of its point left out. Hyperparameters are kept."""

    p_runs: "Array"
    means: Mapping[str, "Array"]
    sds: Mapping[str, "Array"]
    """Of the point's average, in the user's units. Both are NaN where the run did not give that output."""
