"""`validate`, through the real loop."""

import json
import subprocess
import sys

import numpy as np
import pytest

import shoalmap
from benchmarks.tally import wait_until
from shoalmap import StudyError
from shoalmap.flows.loop.observer import Observers
from shoalmap.flows.loop.open_study import open_study
from shoalmap.flows.loop.validation import fresh_runs
from shoalmap.study.ledger.ledger import Ledger
from shoalmap.study.ledger.outcome import Outcome, Status
from shoalmap.study.ledger.record import Record
from shoalmap.study.spec.loading import load_study

STUDY = """
inputs: {x: {low: 0, high: 1}, y: {low: 0, high: 1}}
simulator: {python: "model:simulate"}
limits: {load: {max: 1.2}}
budget: 16
cluster: {workers: 1}
"""
MODEL = """
import os, time
def simulate(x, y):
    while os.path.exists({gate!r}) and len(os.listdir({runs!r})) > 18:
        time.sleep(0.05)
    return {{"load": x + y}}
"""


@pytest.fixture
def path(tmp_path):
    """A study whose budget is spent. While the file `gate` exists, its nineteenth run does not end."""
    (tmp_path / "model.py").write_text(MODEL.format(gate=str(tmp_path / "gate"), runs=str(tmp_path / "s.results/runs")))
    (tmp_path / "s.yaml").write_text(STUDY)
    shoalmap.run(tmp_path / "s.yaml", untracked=True)
    return tmp_path / "s.yaml"


def command(path, *words):
    return [sys.executable, "-m", "shoalmap", words[0], str(path), *words[1:]]


def test_a_validation_that_is_killed_is_finished_and_judges_the_map_as_it_was(path):
    before = shoalmap.load(path)
    (gate := path.with_name("gate")).touch()
    with subprocess.Popen(command(path, "validate", "-n", "12", "--untracked"), stderr=subprocess.DEVNULL) as process:
        try:
            wait_until(lambda: (path.with_suffix(".results") / "runs/00019").exists(), 120)
        finally:
            process.kill()
            gate.unlink()
    planned = [run.point for run in shoalmap.load(path).runs[16:]]
    results = shoalmap.validate(path, 30, untracked=True)
    assert [run.point for run in results.runs[16:]] == planned and len(results.learner.history) == 28

    status = json.loads(subprocess.check_output(command(path, "status", "--json")))["validation"]
    assert (status["runs"], status["planned"], status["after"]) == (12, 12, 16)
    assert status["stated_error"] == before.summary().estimated_error
    assert (
        status["safe_share"]["estimate"] == 1
        and status["feasible_share"]["low"] < 0.68 < status["feasible_share"]["high"]
    )
    safe = np.sum(before.predict(planned, 0.95).safe)
    assert f"safe points that held: {safe} of {safe}" in str(results.summary())
    assert "was tested on 12 fresh runs" in (path.with_suffix(".results") / "report.html").read_text()

    path.write_text(STUDY.replace("1.2", "1.0"))
    assert shoalmap.load(path).summary().validation is None


def test_it_makes_only_its_own_runs_and_needs_an_answer(tmp_path):
    (tmp_path / "model.py").write_text("def simulate(x, y): return {'load': x + y}")
    (path := tmp_path / "s.yaml").write_text(STUDY + "minimize: load\nreplicates: 2\nbatch: 4\ninitial: 4")
    with pytest.raises(StudyError, match="no answer to test"):
        shoalmap.validate(path, 4, untracked=True)
    paused = shoalmap.run(path, untracked=True, runs=6).summary()
    with pytest.raises(StudyError, match="-n: found 1"):
        shoalmap.validate(path, 1, untracked=True)
    after = shoalmap.validate(path, 5, untracked=True).summary()
    assert (after.runs, after.pending) == (10, paused.pending) and paused.pending
    assert after.validation.values["outputs"]["load"]["estimate"] == pytest.approx(paused.best["outputs"]["load"])
    assert "the best design was feasible in 2 of 2" in str(after)


def test_run_finishes_a_validation_past_the_budget_and_its_result_overrules_a_good_verdict(path):
    rows = np.random.default_rng(0).random((30, 2)).tolist()
    with Ledger.writing(path.with_suffix(".results")) as ledger:
        ledger.add(Record({"x": x, "y": y}, outcome=Outcome(Status.OK, outputs={"load": x + y})) for x, y in rows)
    assert shoalmap.load(path).learner.verdict().tone == "good"
    with open_study(load_study(path), Observers()) as study:
        fresh = fresh_runs(8, study)
    after = shoalmap.run(path, untracked=True)
    assert len(after.runs) == 54 and after.summary().validation.values["runs"] == len(fresh) == 8

    after.assessment.validation.values["too_sure"] = True
    assert "Fresh runs showed the models too sure" in after.report().read_text()
