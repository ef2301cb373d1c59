"""Whose fault was it? Outcomes are played through the recorder, with no processes."""

from collections import Counter
from dataclasses import replace

import numpy as np
import pytest

from benchmarks.controls import CRASH, OUTAGE, SUCCESS, play
from shoalmap import StudyError
from shoalmap.flows.loop.attribution.wording import lines_of
from shoalmap.study.ledger.outcome import Kind, Outcome, Status

NO_LICENCE = replace(OUTAGE, log_tail="no licence for feature 7", hints={"no licence for feature #": "no licence"})


class Machine:
    """Crashes where x > `border`, and gives `outage` for the attempts whose numbers are in `down`."""

    def __init__(self, down=(), outage=OUTAGE, crash=CRASH, success=SUCCESS, border=0.7):
        self.down, self.outage, self.crash, self.success, self.border = down, outage, crash, success, border
        self.attempts = Counter()

    def __call__(self, record):
        self.attempts[record.id] += 1
        if self.attempts.total() in self.down:
            return self.outage
        return self.crash if record.point["x"] > self.border else self.success

    def study(self, folder, runs=60, seed=0, **keys):
        points = [{"x": x, "y": y} for x, y in np.random.default_rng(seed).random((runs, 2)).tolist()]
        inputs = {name: {"low": 0, "high": 1} for name in "xy"}
        return play(folder, {"inputs": inputs, **keys}, [points[at : at + 4] for at in range(0, runs, 4)], self)

    def wrong_labels(self, study):
        crashes = study.finished.crashes
        return [run.id for run in study.finished.in_order() if (run.id in crashes) != (run.point["x"] > self.border)]


@pytest.mark.parametrize("border", [0.2, 0.7, 0.95, 1])
def test_a_sound_machine_is_hardly_tested(tmp_path, border):
    attempts = 0
    for seed in range(5):
        machine = Machine(border=border)
        assert not machine.wrong_labels(machine.study(tmp_path / str(seed), 100, seed))
        attempts += machine.attempts.total()
    assert attempts <= 510


@pytest.mark.parametrize("border", [0.7, 1])
@pytest.mark.parametrize("down", [range(1, 7), range(9, 17), range(30, 31), range(41, 44), range(57, 64)])
def test_an_outage_in_unknown_words_leaves_no_wrong_label(tmp_path, down, border):
    machine = Machine(down, border=border)
    study = machine.study(tmp_path)
    assert (len(study.finished), machine.wrong_labels(study)) == (60, [])
    assert len(study.sync.learner.history) == 60
    assert study.sync.learner.history.ran.sum() == len(study.finished.successes)


def test_an_outage_that_comes_back_is_known_at_once(tmp_path):
    machine = Machine([*range(13, 19), 30, 36, 37, 50])
    assert not machine.wrong_labels(machine.study(tmp_path, 48))


def test_checks_that_found_outages_do_not_use_up_the_allowance(tmp_path):
    words = iter("abcdefghijkl")
    outages = {first: replace(OUTAGE, log_tail=f"broker {next(words)} hung up") for first in range(20, 380, 30)}
    attempts = []

    def simulate(record):
        attempts.append(record.id)
        outage = next((outages[first] for first in outages if first <= len(attempts) < first + 5), None)
        return outage or (CRASH if record.point["x"] > 0.7 else SUCCESS)

    points = [{"x": x} for x in np.random.default_rng(0).random(320).tolist()]
    rounds = [points[at : at + 4] for at in range(0, 320, 4)]
    study = play(tmp_path, {"inputs": {"x": {"low": 0, "high": 1}}}, rounds, simulate)
    assert all(run.point["x"] > 0.7 for run in study.finished.crashes.values())


def test_a_long_outage_in_the_words_of_real_crashes_is_found_by_surprise(tmp_path):
    machine = Machine(range(41, 56), outage=CRASH)
    study = machine.study(tmp_path, 80)
    assert not machine.wrong_labels(study)
    assert "crashed" in {control.outcome.status for control in study.backlog.controls.values()}


def test_a_real_crash_that_is_repeated_during_an_outage_does_not_vouch_for_it(tmp_path):
    odd = replace(CRASH, log_tail="the mesh folded")
    attempts = []

    def simulate(record):
        attempts.append(record.id)
        return OUTAGE if 11 <= len(attempts) <= 24 else odd if record.id in range(5, 10) else SUCCESS

    points = [{"x": x} for x in np.random.default_rng(0).random(30).tolist()]
    rounds = [points[:11], *([point] for point in points[11:])]
    study = play(tmp_path, {"inputs": {"x": {"low": 0, "high": 1}}}, rounds, simulate)
    assert attempts[11] in range(5, 10)
    assert attempts[12] < 0
    assert sorted(study.finished.crashes) == [5, 6, 7, 8, 9]


def test_an_outage_that_lasts_stops_the_study_and_records_no_crash(tmp_path):
    machine = Machine(range(21, 1000), border=1)
    stopped = machine.study(tmp_path, cluster={"retries": 2, "retry_delay": 1e-9})
    with pytest.raises(StudyError, match=r"(?s)machine is at fault: run \d+ once succeeded.*token broker"):
        stopped.stop_reason()
    assert [count for run, count in machine.attempts.items() if run < 0] == [1, 1, 1]
    assert machine.attempts.total() == 24 + 3
    resumed = Machine(border=1)
    study = resumed.study(tmp_path, 4)
    assert (len(study.finished.successes), len(study.finished.crashes)) == (28, 0)


def test_words_that_successes_print_too_hide_no_crash(tmp_path):
    line = {"log_tail": "no licence file: free edition", "hints": {"no licence file: free edition": "no licence"}}
    machine = Machine(crash=replace(CRASH, **line), success=replace(SUCCESS, **line))
    assert not machine.wrong_labels(machine.study(tmp_path, 40))
    assert machine.attempts.total() == 40


def test_words_that_only_crashes_print_are_tested_once_and_then_believed_harmless(tmp_path):
    words = {"log_tail": "rank 3 aborts\nSTEP 7.0 CANCELLED", "hints": {"STEP # CANCELLED": "the queue ended the job"}}
    machine = Machine(crash=replace(CRASH, **words))
    study = machine.study(tmp_path, 40)
    assert not machine.wrong_labels(study)
    assert len(study.finished.crashes) > 8
    assert 42 <= machine.attempts.total() <= 44


@pytest.mark.parametrize("down", [range(5, 6), range(5, 9), range(5, 20), [5, 6, 9, 11, 12, 14, 17, 19, 22]])
def test_words_about_the_machine_that_come_true_are_never_a_crash(tmp_path, down):
    machine = Machine(down, outage=NO_LICENCE)
    study = machine.study(tmp_path, 20)
    assert not machine.wrong_labels(study)
    assert study.backlog.losses[5][0].cause == "no licence"


def test_a_wrapper_that_terminates_its_own_processes_is_told_from_a_kill(tmp_path):
    killed = Outcome(Status.LOST, "ended from outside by SIGTERM", log_tail="solving", kind=Kind.TERMINATED)
    machine = Machine([7, 30, 45], outage=killed, crash=replace(killed, log_tail="solving\nrank 1 gave up"))
    study = machine.study(tmp_path, 40)
    assert (len(study.finished), machine.wrong_labels(study)) == (40, [])


def test_what_the_user_declared_is_never_doubted(tmp_path):
    machine = Machine(range(21, 41), outage=replace(NO_LICENCE, kind=Kind.DECLARED), border=1)
    assert len(machine.study(tmp_path).finished.crashes) == 20
    assert machine.attempts.total() == 60


def test_lines_are_compared_without_what_differs_between_runs():
    assert lines_of("node12: at 0x7f3a,  t=1.5e3\n\nexit code 3") == lines_of("n7: at 0x11, t=2\nexit code 3")
    assert lines_of("exit code 3") != lines_of("exit code 4")


@pytest.mark.parametrize("earlier", [{"x": 0.5}, {"x": 0.5, "y": "fine"}, {"x": 0.5, "y": 0.5, "z": 1}])
def test_runs_made_with_other_inputs_are_not_repeated_to_test_the_machine(tmp_path, earlier):
    inputs = {name: {"choices": [value, "other"]} for name, value in earlier.items()}
    play(tmp_path, {"inputs": inputs}, [[earlier] * 8], lambda record: SUCCESS)
    machine = Machine(range(1, 12), outage=NO_LICENCE)

    def simulate(record):
        assert record.point != earlier
        return machine(record)

    points = [{"x": at / 12, "y": 0.5} for at in range(12)]
    keys = {"inputs": {name: {"low": 0, "high": 1} for name in "xy"}}
    assert not machine.wrong_labels(play(tmp_path, keys, [points[:4], points[4:]], simulate))


def test_a_budget_is_not_called_spent_while_a_replicate_is_lost(tmp_path):
    lost = Outcome(Status.LOST, "its node failed", kind=Kind.MACHINE)
    keys = {"inputs": {"x": {"low": 0, "high": 1}}, "replicates": 3, "cluster": {"retries": 0}}
    study = play(tmp_path, keys | {"budget": 3}, [[{"x": 0.5}]], lambda run: lost if run.id == 3 else SUCCESS)
    with pytest.raises(StudyError, match="run 3 was lost"):
        study.stop_reason()
    lowered = play(tmp_path, keys | {"budget": 2, "replicates": 2, "cluster": {}}, [], None)
    assert lowered.stop_reason(paused=True) == "the budget of 2 runs is spent"
