"""A whole study: the problem, its simulator, and where and how it runs."""

import math
from collections.abc import Collection
from typing import Annotated, Any, Literal, Self

from pydantic import Field, NonNegativeInt, PositiveInt, model_validator

from shoalmap.study.errors import StudyError, suggest
from shoalmap.study.problem import Problem
from shoalmap.study.section import ANY_CASE, Section
from shoalmap.study.simulator_keys import SimulatorKeys
from shoalmap.study.units import Duration


class ClusterKeys(Section):
    """Where runs go: this machine, a running Dask scheduler (`address`), or a Dask cluster `class`."""

    workers: PositiveInt | None = None
    """The most runs at once."""
    address: str | None = None
    """A running scheduler, such as tls://host:8786."""
    cluster_class: Annotated[str | None, Field(alias="class")] = None
    """Such as dask_jobqueue.SLURMCluster."""
    options: dict[str, Any] = Field(default_factory=dict)
    """Keywords for the class or, with `address`, for `distributed.Security`."""
    walltime: Duration | None = None
    """How long a worker lives. Taken from the options of a queue's class when left out."""
    retries: NonNegativeInt = 5
    """How often a run that the machine lost is tried again."""
    retry_delay: Duration = 1.0
    """The wait before the first retry. Each later one is three times as long."""

    @model_validator(mode="after")
    def _one_place(self) -> Self:
        if self.address and self.cluster_class:
            raise ValueError("address and class are both given. Keep one.")
        if self.options and not (self.address or self.cluster_class):
            raise ValueError("options go with class or address. Add one, or remove them.")
        return self


class Study(Problem):
    """A shoalmap study."""

    name: str = "study"
    """Shown in the report and in Prefect. The file's name when left out."""
    simulator: SimulatorKeys | None = None
    batch: PositiveInt | None = None
    """Points in each round."""
    dispatch: Annotated[Literal["rounds", "continuous"], ANY_CASE] = "rounds"
    """`continuous` proposes whenever a slot frees. It keeps workers busier, but is not reproducible."""
    give_up_after: PositiveInt | None = None
    """Stop if none of this many runs has succeeded."""
    cluster: ClusterKeys = Field(default_factory=ClusterKeys)

    @model_validator(mode="after")
    def _outputs_are_read(self) -> Self:
        if self.simulator and self.simulator.read:
            self.check_outputs(self.simulator.read, "simulator.read")
        return self

    def check_outputs(self, produced: Collection[str], producer: str) -> None:
        """Refuse a key that names an output which is not among those `produced`."""
        plausible = self.simulator.plausible if self.simulator else {}
        for name, key in ({name: f"simulator.plausible.{name}" for name in plausible} | self.needed_outputs).items():
            if name not in produced:
                raise StudyError(f"{key}: {producer} gives no output '{name}'. {suggest(name, produced)}")

    @property
    def batch_size(self) -> int:
        """Points in a round. It never depends on the machine, so that a seed means the same study everywhere."""
        least_runs = 1 if self.objective else 4
        return self.batch or math.ceil(max(least_runs, self.cluster.workers or 1) / self.replicates)

    @property
    def patience(self) -> int:
        """Runs to try while none succeeds: enough to find a small safe region, yet under half of a large budget."""
        search = max(60, 10 * len(self.inputs)) * self.replicates
        return self.give_up_after or max(min(search, int(0.45 * (self.budget or 0))), 12, self.initial or 0)
