import json
import os
import subprocess

import pytest

from benchmarks.tally import SHOALMAP, wait_until
from shoalmap.amending import amend
from shoalmap.flows.loop.assessment import Assessment
from shoalmap.flows.loop.observer import Progress
from shoalmap.flows.loop.time_left import expected_end
from shoalmap.progress import describe
from shoalmap.study.ledger.amendments import Action
from shoalmap.study.ledger.ledger import Ledger
from shoalmap.study.ledger.outcome import Outcome, Status
from shoalmap.study.ledger.record import Record, Stint


def ran(started, ended):
    return Outcome(Status.OK, started=started, ended=ended)


def test_the_time_left_comes_from_durations_and_then_from_the_pace():
    assert expected_end([Outcome(Status.OK)], 5, 1, 1000, 1000) is None
    assert expected_end([ran(1000, 1060)], 99, 50, 1000, 1060) == 1060 + 2 * 60
    queued = [ran(0, 500), ran(1040, 1100), ran(1040, 1100), ran(1140, 1200), ran(1140, 1200)]
    assert expected_end(queued, 6, 2, 1000, 1200) == 1200 + 3 * 100


def test_the_progress_line_names_the_runs_and_the_time_left(monkeypatch):
    monkeypatch.setattr("time.time", lambda: 0)
    under_way = tuple(Record({}, id=run) for run in (7, 6, 9))
    line = describe(Progress(5, 20, 1, 3, 0, Assessment(), under_way, 610))
    assert line == "5/20 runs, 1 crashed, 3 running (runs 6-7, 9), about 10 min left"


def test_watching_shows_the_running_point_and_ends_with_the_study(wing):
    with Ledger.writing(wing.file.results) as ledger:
        ledger.add([Record({"alpha": 2.5, "camber": 0.02}, attempt=1)])
        ledger.set_note("ends_at", 4e9)
        with (log := wing.folder / "watched").open("w") as stream:
            watcher = subprocess.Popen([*SHOALMAP, "status", wing.path, "--watch"], stdout=stream)
        wait_until(lambda: "Time left: about" in log.read_text(), 300)
        assert "  run 1: alpha = 2.5, camber = 0.02\n" in log.read_text()
        assert watcher.poll() is None
    assert watcher.wait(300) == 0
    assert log.read_text().endswith("\n\nstudy: 0 of 4 runs, 0 ok, 0 crashed, 1 pending\n")


def test_what_has_changed_since_the_last_run_is_said(wing, cli):
    def stop_reason():
        return wing.load().summary().stop_reason

    wing.run(runs=2)
    assert "paused" in stop_reason()
    wing.run()
    wing.edit(limits={"CL": {"min": 0.5}})
    assert stop_reason() == "the budget of 4 runs is spent"
    amend(wing.file, Action.SET_ASIDE, ["1"], None, None)
    assert stop_reason() is None
    amend(wing.file, None, ["1"], None, None)
    wing.edit(budget=5)
    assert stop_reason() is None
    wing.run(runs=0)
    wing.edit(budget=6)
    assert stop_reason() is None

    code = wing.folder / "wing.py"
    code.touch()
    assert wing.load().activity.changes == []
    code.write_text(code.read_text() + "EDITED = True\n")
    wing.edit(simulator={"python": "wing:wing", "options": {"roughness": 2}, "timeout": 50})
    changes = json.loads(cli("status", wing.path, "--json").stdout)["simulator_changes"]
    assert changes == ["wing.py", "simulator.options.roughness"]
    assert "The simulator has changed" in cli("predict", wing.path, wing.save("alpha,camber\n1,0.02\n")).stderr


@pytest.mark.parametrize(("edited", "reason"), [(-10, "it converged"), (10, None)])
def test_a_stop_of_the_first_release_holds_until_the_study_is_edited(wing, edited, reason):
    with Ledger.writing(wing.file.results) as ledger:
        ledger.save_stint(Stint(900, 1000, stop_reason="it converged"))
    os.utime(wing.file.results / "ledger.sqlite", (1000, 1000))
    os.utime(wing.path, (1000 + edited,) * 2)
    assert wing.load().summary().stop_reason == reason
