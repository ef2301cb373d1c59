"""A whole study: the problem, its simulator, and where and how it runs."""

import math
from collections.abc import Collection
from typing import Annotated, Literal, Self

from pydantic import Field, PositiveInt, model_validator

from shoalmap.study.spec.cluster import ClusterKeys
from shoalmap.study.spec.problem import Problem, stored_name
from shoalmap.study.spec.section import ANY_CASE, OneOrMore
from shoalmap.study.spec.simulator import SimulatorKeys


class Study(Problem):
    """A shoalmap study."""

    name: str = "study"
    """Shown in the report and in Prefect. The file's name when left out."""
    simulator: SimulatorKeys | None = None
    batch: PositiveInt | None = None
    """Points in each round. By default, 4 runs, or 1 when optimising, or `cluster.workers` if that is more."""
    dispatch: Annotated[Literal["rounds", "continuous"], ANY_CASE] = "rounds"
    """`continuous` proposes whenever a slot frees. It keeps workers busier, but is not reproducible."""
    give_up_after: PositiveInt | None = None
    """Stop if none of this many runs has succeeded."""
    keep_files: OneOrMore | None = None
    """The files to keep from a run that succeeded, besides its logs and inputs. Leave out to keep all."""
    cluster: ClusterKeys = Field(default_factory=ClusterKeys)

    @model_validator(mode="after")
    def _outputs_are_read(self) -> Self:
        if self.simulator and self.simulator.read:
            self.check_outputs(self.simulator.read, "simulator.read")
        return self

    def check_outputs(self, produced: Collection[str], producer: str) -> None:
        """Refuse a key that names an output which is not among those `produced`."""
        plausible = self.simulator.plausible if self.simulator else {}
        wanted = {name: f"simulator.plausible.{name}" for name in plausible} | self.needed_outputs
        self.derived.check(wanted, [stored_name(name, self.inputs) for name in produced], producer)

    @property
    def batch_size(self) -> int:
        """Points in a round. It never depends on the machine, so that a seed means the same study everywhere."""
        return self.batch or math.ceil(max(self.least_batch, self.cluster.workers or 1) / self.replicates)

    @property
    def patience(self) -> int:
        """Runs to try while none succeeds: enough to find a small safe region, yet under half of a large budget."""
        search = max(60, 10 * len(self.inputs)) * self.replicates
        return self.give_up_after or max(min(search, int(0.45 * (self.budget or 0))), 12, self.initial or 0)
