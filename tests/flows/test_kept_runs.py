"""Runs that are kept through a change of simulator keep true labels and numbers, whatever changes next."""

import pytest
import yaml

import shoalmap
from shoalmap.adapters.supervision.attempt import attempt_here
from shoalmap.flows.loop.observer import Observers
from shoalmap.flows.loop.open_study import open_study
from shoalmap.study.spec.loading import load_study


class Case:
    """A study that is carried forward with no Dask cluster."""

    def __init__(self, folder):
        self.path, self.script, self.keys = folder / "study.yaml", folder / "solver.sh", {}

    def open(self, script, old_runs=None, limits=None, **keys):
        self.script.write_text(script)
        self.keys |= keys
        simulator = {"command": ["sh", "solver.sh"], **self.keys}
        study = {"inputs": {"x": {"low": 0, "high": 1}}, "budget": 9, "limits": limits, "simulator": simulator}
        self.path.write_text(yaml.safe_dump(study))
        return open_study(load_study(self.path), Observers(), old_runs=old_runs)

    def first_run(self, script, *, collect=True, **keys):
        with self.open(script, **keys) as study:
            [record] = study.add_given([{"x": 0.5}])
            outcome = attempt_here(study.start(record, ""))
            if collect:
                study.record(record.id, outcome)

    def change(self, *arguments, **keys):
        with self.open(*arguments, **keys):
            return [(run.outcome.status, run.outcome.outputs) for run in shoalmap.load(self.path).runs]


@pytest.fixture
def case(tmp_path):
    return Case(tmp_path)


def labels(**names):
    return {name: {"after": f"{label} ="} for name, label in names.items()}


def test_a_label_that_changed_with_the_simulator_makes_no_crash(case):
    case.first_run("echo mass = 1; echo stress = 2", read=labels(m="mass", s="stress"))
    now = case.change("echo mass = 1; echo sigma = 2", "keep", {"s": {"max": 5}}, read=labels(m="mass", s="sigma"))
    assert now == [("ok", {"m": 1, "s": 2})]


def test_an_output_that_the_earlier_simulator_never_gave_makes_no_crash(case):
    case.first_run("echo mass = 1", read=labels(m="mass"))
    now = case.change("echo mass = 1; echo heat = 2", "keep", {"h": {"max": 5}}, read=labels(m="mass", h="heat"))
    assert now == [("ok", {"m": 1})]
    assert shoalmap.load(case.path).summary().passed_over == 1


def test_runs_can_be_kept_when_their_table_lacks_a_new_column(case):
    read = {name: {"file": "out.csv", "column": name} for name in ("lift", "drag")}
    case.first_run(r"printf 't,lift\n0,1\n1,2\n' > out.csv", read={"lift": read["lift"]})
    assert case.change(r"printf 't,lift,drag\n0,1,5\n1,2,6\n' > out.csv", "keep", read=read) == [("ok", {"lift": 2})]


def test_crash_if_applies_to_kept_runs(case):
    case.first_run("echo y = 1; echo diverged", read=labels(y="y"))
    assert case.change("echo y = 1", "keep", crash_if="diverged") == [("crashed", {})]


def test_going_back_to_a_simulator_reads_its_runs_by_the_present_rules(case):
    script = "echo low = 1; echo high = 2"
    case.first_run(script, read=labels(y="low"))
    assert case.change(f"{script} # newer", "keep", read=labels(y="high")) == [("ok", {"y": 2})]
    assert case.change(script, "keep", read=labels(y="low")) == [("ok", {"y": 1})]


def test_kept_runs_come_back_with_the_simulator_that_they_were_kept_for(case):
    case.first_run("echo y = 1", read=labels(y="y"))
    kept = case.change("echo y = 1 # a comment", "keep")
    assert case.change("echo y = 7", "set-aside") == []
    assert case.change("echo y = 1 # a comment") == kept == [("ok", {"y": 1})]


def test_a_run_that_timed_out_with_no_driver_is_run_again_under_a_longer_timeout(case):
    case.first_run("sleep 60", timeout=0.2, collect=False)
    with case.open("sleep 60", timeout=100) as study:
        study.collect_from_disk()
        assert (len(study.finished), list(study.backlog.waiting)) == (0, [1])


def test_a_reading_option_with_capitals_is_read_again_and_simulates_nothing(case):
    case.path.with_name("mine.py").write_text(
        "import shoalmap\nclass Mine(shoalmap.Simulator):\n    reading_options = ('SN_slope',)\n"
        "    def simulate(self, point, run): return {'y': self.options['SN_slope']}\n    reread = simulate\n"
    )
    case.first_run("", command=None, adapter="mine:Mine", options={"SN_slope": 3})
    assert case.change("", options={"SN_slope": 4}) == [("ok", {"y": 4})]
