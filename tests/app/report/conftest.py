import numpy as np
import pytest
import yaml

import shoalmap
from shoalmap.study.ledger.ledger import Ledger
from shoalmap.study.ledger.outcome import Outcome, Status
from shoalmap.study.ledger.record import Record
from shoalmap.study.spec.loading import load_study


@pytest.fixture
def study(tmp_path):
    """Results of `simulate` at random points. It returns outputs, the cause of a crash, or a whole outcome."""

    def make(simulate, count, inputs=2, stints=(), **keys):
        if isinstance(inputs, int):
            inputs = {f"x{at}": {"low": 0, "high": 1} for at in range(inputs)}
        path = tmp_path / "study.yaml"
        path.write_text(yaml.safe_dump({"inputs": inputs, **keys}, sort_keys=False))
        file = load_study(path)
        space = file.study.space
        rows = space.snap(np.random.default_rng(0).random((count, space.dimension)))
        points = [point for point in space.decode(rows[space.allowed(rows)]) for _ in range(file.study.replicates)]
        with Ledger.writing(file.results) as ledger:
            ledger.add(Record(p, at, _outcome(simulate(*p.values())), attempt=1) for at, p in enumerate(points))
            for stint in stints:
                ledger.save_stint(stint)
        return shoalmap.load(path)

    return make


def _outcome(given):
    if isinstance(given, Outcome):
        return given
    return Outcome(Status.CRASHED, given) if isinstance(given, str) else Outcome(Status.OK, outputs=given)
