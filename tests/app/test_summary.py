"""What `status` and the progress line show."""

import json
import subprocess
import sys
from dataclasses import replace

import pytest
from typer.testing import CliRunner

import shoalmap
from shoalmap.acquisitions.results import Result
from shoalmap.cli import app
from shoalmap.flows.loop import assessment
from shoalmap.flows.loop.assessment import Assessment, assess
from shoalmap.flows.loop.observer import Progress
from shoalmap.progress import progress_display
from shoalmap.study.ledger.ledger import Ledger
from shoalmap.study.ledger.outcome import Kind, Outcome, Status
from shoalmap.study.ledger.record import Control, Loss, Record

RELEASED_KEYS = (
    "name budget runs ok crashed lost error pending set_aside passed_over crashes_by_cause losses_by_cause errors "
    "estimated_error warning_sign objective best running stop_reason"
)


@pytest.fixture
def path(tmp_path):
    """An optimisation whose first run crashed, and whose third is the best."""
    (path := tmp_path / "study.yaml").write_text("inputs: {x: {low: 0, high: 1}}\nminimize: f")
    outcomes = [
        Outcome(Status.CRASHED, "diverged"),
        *(Outcome(Status.OK, outputs={"f": f, "g": -f}) for f in (3.0, 2.0)),
    ]
    with Ledger.writing(path.with_suffix(".results")) as ledger:
        ledger.add(Record({"x": at / 4}, outcome=outcome) for at, outcome in enumerate(outcomes))
    return path


def test_a_cached_status_keeps_its_keys_and_loads_no_numerical_library(path):
    shoalmap.load(path).summary()
    code = "import atexit, sys; atexit.register(lambda: print(*{'scipy', 'numpy'} & set(sys.modules), file=sys.stderr))"
    command = [sys.executable, "-c", f"{code}; from shoalmap.cli import main; main()", "status", path, "--json"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    status = json.loads(done.stdout)
    assert done.stderr == "\n" and status.keys() >= set(RELEASED_KEYS.split())
    assert status["best"] == {"run": 3, "point": {"x": 0.5}, "outputs": {"f": 2, "g": -2}, "runs": 1, "successes": 1}


def test_an_import_and_an_amendment_leave_the_answer_ready(path):
    (table := path.with_name("runs.csv")).write_text("x,f\n0.9,1\n")
    for words, best in [(["import", path, table], 4), (["amend", path, 4, "--set-aside"], 3)]:
        assert f"Best design: run {best}" in CliRunner().invoke(app, list(map(str, words))).stderr
        assert shoalmap.load(path).known_assessment.result.values["best"]["run"] == best


def test_the_counts_come_before_any_fitting(path, monkeypatch):
    monkeypatch.delattr("shoalmap.snapshot.assess")
    assert next(shoalmap.load(path).status_lines()) == "study: 3 runs, 2 ok, 1 crashed"


def test_during_a_run_an_answer_is_dated_and_never_of_other_keys(path):
    before = shoalmap.load(path)
    assert "As of" not in before.status()
    with Ledger.writing(before.file.results) as ledger:
        ledger.add([Record({"x": 0.9}, outcome=Outcome(Status.OK, outputs={"f": 1.0}))])
        assert "As of 3 runs:\nBest design: run 3" in shoalmap.load(path).status()
        path.write_text(path.read_text().replace("minimize", "maximize"))
        Assessment.drop_unless(shoalmap.load(path).basis, before.file.results)
        assert "Best design" not in shoalmap.load(path).status()


def test_an_upgrade_renews_the_cached_assessment(path, monkeypatch):
    results = shoalmap.load(path)
    replace(results.assessment, result=Result(lines=["from before"])).save(results.file.results)
    assert "from before" in str(shoalmap.load(path).summary())
    monkeypatch.setattr(assessment, "_code_version", lambda: "newer")
    assert "Best design: run 3\n  x = 0.5\n  f = 2, g = -2" in str(shoalmap.load(path).summary())


def test_repeats_that_test_the_machine_are_counted_apart_from_losses(path):
    assert "budget" not in str(shoalmap.load(path).summary())
    with Ledger.writing(path.with_suffix(".results")) as ledger:
        ledger.save_control(Control(1, 2, 0.0))
        for run, cause, kind in [(1, "diverged", Kind.DOUBTED)] * 2 + [
            (1, "disk", Kind.MACHINE),
            (2, "node", Kind.DOUBTED),
        ]:
            ledger.add_loss(Loss(run, 1, cause, "host", 0.0, kind))
    results = shoalmap.load(path)
    assert [control.run for control in results.controls] == [2]
    assert results.summary().losses_by_cause == {"disk": 1, "node": 1}
    assert "1 control run to test the machine, 2 crashes run again to confirm them\n" in str(results.summary())


def test_a_forgotten_run_trains_nothing_and_may_come_again(path):
    results = shoalmap.load(path)
    assert results.learner.best().outputs["f"] == 2
    results.sync.forget([3])
    assert results.learner.best().outputs["f"] == 3 and [run.id for run in results.sync.told] == [1, 2]
    results.sync.add(results.runs[2])
    assert len(results.learner.history) == 3


def test_the_best_design_during_a_run_waits_for_no_fit(path):
    results = shoalmap.load(path)
    assert assess(results.study, results.sync).result.brief == "best: run 3, f = 2"
    assert not results.learner.goal.models.fitted


def test_the_progress_line_dates_an_old_result_and_ends_on_the_latest(capsys):
    with progress_display("beam", {}) as display:
        display.progressed(Progress(5, 9, 0, 0, 0, Assessment(2, Result(brief="best: run 2"))))
        display.progressed(Progress(9, 9, 0, 0, 0, Assessment(9, Result(brief="best: run 8"))))
    first, last = capsys.readouterr().err.strip().splitlines()
    assert first.endswith("best: run 2 (as of 2 runs)") and last.endswith("9/9 runs, 0 crashed, best: run 8")
