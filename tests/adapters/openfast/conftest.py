import os
from dataclasses import dataclass
from itertools import count
from pathlib import Path

import pytest

from shoalmap.adapters.openfast.simulator import OpenFAST
from shoalmap.adapters.simulator import Run
from shoalmap.adapters.supervision.attempt import attempt
from shoalmap.adapters.supervision.job import Job
from shoalmap.study.spec.loading import load_study

CHECKOUT = Path(__file__).parents[3]
EXAMPLE = CHECKOUT / "examples" / "wind-turbine"
STEADY = {"wind_speed": 18.0, "turbulence": 8.0, "yaw": 10.0}


@dataclass
class Turbine:
    """The example in a folder of its own. `sets` change its `set` option, where None removes an entry."""

    folder: Path
    numbers: count

    def keys(self, sets=None, study="study.yaml", **options):
        keys = load_study(EXAMPLE / study).study.simulator
        entries = {name: value for name, value in (keys.options["set"] | (sets or {})).items() if value is not None}
        return keys.model_copy(update={"options": keys.options | {"set": entries} | options})

    def adapter(self, sets=None, **options):
        return OpenFAST(self.keys(sets, **options).options, self.folder)

    def simulate(self, sets=None, point=STEADY, seed=1, **options):
        """The outcome and the run, made as a worker would."""
        run = Run(self.folder / f"run {next(self.numbers)}", seed)
        return attempt(Job.of(self.keys(sets, **options), self.folder, run.dir, point, seed)), run


@pytest.fixture(scope="session")
def tools():
    folder = Path(os.environ.get("SHOALMAP_WIND_TOOLS") or CHECKOUT / ".tools" / "wind").resolve()
    if not (folder / "openfast/bin/openfast").exists() or not (folder / "rosco/Examples").exists():
        pytest.skip(f"OpenFAST and the turbine are not installed. Run: sh examples/wind-turbine/install.sh {folder}")
    return folder


@pytest.fixture(scope="module")
def turbine(tools, tmp_path_factory):
    folder = tmp_path_factory.mktemp("wind") / "my turbine"
    folder.mkdir()
    (folder / "tools").symlink_to(tools)
    return Turbine(folder, count())
