"""The `cluster` section of the study file."""

from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, NonNegativeInt, PositiveInt, model_validator

from shoalmap.study.spec.section import Section
from shoalmap.study.units import Duration

UNLIMITED = ("unlimited", "infinite", "infinity")


def _unless_unlimited(given: object) -> object:
    return None if str(given).strip().lower() in UNLIMITED else given


class ClusterKeys(Section):
    """Where runs go: this machine, a running Dask scheduler (`address`), or a Dask cluster `class`."""

    workers: PositiveInt | None = None
    """The most runs at once. In rounds, no more than one `batch` runs at once, and `batch` follows this by default."""
    address: str | None = None
    """A running scheduler, such as tls://host:8786."""
    cluster_class: Annotated[str | None, Field(alias="class")] = None
    """Such as dask_jobqueue.SLURMCluster."""
    options: dict[str, Any] = Field(default_factory=dict)
    """Keywords for the class or, with `address`, for `distributed.Security`."""
    nodes: PositiveInt = 1
    """Nodes in each job of a queue. A job of several holds one run, whose MPI ranks spread over them."""
    walltime: Annotated[Duration | None, BeforeValidator(_unless_unlimited)] = None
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
        if self.nodes > 1 and not self.cluster_class:
            raise ValueError("nodes goes with the class of a queue. Add one, or remove it.")
        return self
