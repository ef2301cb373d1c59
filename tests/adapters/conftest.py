import itertools
import textwrap

import pytest

from shoalmap.adapters.supervision.attempt import ask_adapter
from shoalmap.adapters.supervision.job import Job
from shoalmap.study.ledger.formats import outcome_from
from shoalmap.study.spec.simulator import SimulatorKeys


@pytest.fixture
def job(tmp_path):
    numbers = itertools.count()

    def make(**keys):
        return Job.of(SimulatorKeys.parse(keys, "test"), tmp_path, tmp_path / f"run {next(numbers)}", {"x": 1 / 3}, 42)

    return make


@pytest.fixture
def function(job, tmp_path):
    def make(body, signature="x", **keys):
        source = f"import ctypes, os, sys, time\nimport shoalmap\ndef f({signature}):\n{textwrap.indent(body, '    ')}"
        (tmp_path / "model.py").write_text(source)
        return job(python="model:f", **keys)

    return make


@pytest.fixture
def reread(job):
    """The outcome of a finished job, read again with the given keys changed. None removes a key."""

    def read(made, **changes):
        keys = {key: value for key, value in (made.simulator | changes).items() if value is not None}
        subject = {"folder": made.folder, "point": made.point, "seed": made.seed}
        return outcome_from(ask_adapter(job(**keys), "reread", (subject,))[0])

    return read
