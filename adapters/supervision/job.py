"""All that a worker needs to know to carry out one attempt."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from shoalmap.adapters.supervision.folder import RunFolder
from shoalmap.study.spec.simulator import SimulatorKeys

Action = Literal["simulate", "describe", "reread"]


@dataclass(frozen=True)
class Job:
    """Plain values only, so that it travels through Dask and a file alike."""

    folder: str
    study_dir: str
    simulator: dict[str, Any]
    point: dict[str, Any]
    seed: int
    action: Action = "simulate"
    subjects: tuple[dict[str, Any], ...] = ()
    """For `describe`: more points to check. For `reread`: the folder, point and seed of each finished run."""

    @classmethod
    def of(cls, keys: SimulatorKeys, study_dir: Path, folder: Path, point: dict[str, Any], seed: int) -> Job:
        return cls(str(folder), str(study_dir), keys.model_dump(mode="json", exclude_defaults=True), point, seed)

    @classmethod
    def read(cls, folder: RunFolder) -> Job:
        return cls(**json.loads(folder.job.read_text()))

    @property
    def keys(self) -> SimulatorKeys:
        return SimulatorKeys.model_validate(self.simulator)
