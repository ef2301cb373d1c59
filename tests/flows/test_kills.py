"""Signals to real drivers, workers and simulators, checked against the simulator's own tally."""

import json
import os
import signal
import time

import pytest

from benchmarks.soak import soak
from benchmarks.tally import wait_until


@pytest.fixture
def in_flight(tally_study):
    """A study whose first two simulations are running, and will until it is released."""
    study = tally_study()
    study.hold()
    driver = study.start("--untracked")
    wait_until(lambda: len(study.seeds("started")) == 2)
    return study, driver


def test_simulations_outlive_a_killed_driver_and_the_next_run_collects_them(in_flight):
    study, driver = in_flight
    os.killpg(driver.pid, signal.SIGKILL)
    wait_until(lambda: not study.processes("local_worker"), 10)
    study.release()
    wait_until(lambda: not study.processes(), 10)
    assert len(study.seeds("finished")) == 2
    study.run()
    study.assert_exact(6)
    assert study.seeds("started").total() == 6


def test_a_killed_worker_is_replaced_and_its_simulations_are_not_repeated(in_flight):
    study, driver = in_flight
    (killed,) = study.processes("local_worker")
    killed.kill()
    wait_until(lambda: set(study.processes("local_worker")) - {killed})
    study.release()
    assert driver.wait(120) == 0
    study.assert_exact(6)
    assert study.seeds("started").total() == 6


def test_a_first_ctrl_c_lets_running_simulations_finish(in_flight):
    study, driver = in_flight
    os.killpg(driver.pid, signal.SIGINT)
    wait_until(lambda: "2 running simulations will finish" in study.said())
    study.release()
    assert driver.wait(120) == 130
    study.assert_exact(2)
    assert study.seeds("started").total() == 2


@pytest.mark.parametrize("signals", [[signal.SIGINT, signal.SIGINT], [signal.SIGTERM]])
def test_a_second_ctrl_c_or_sigterm_ends_everything_and_the_study_resumes(in_flight, signals):
    study, driver = in_flight
    for number in signals:
        os.killpg(driver.pid, number)
        time.sleep(0.5)
    assert driver.wait(10) == 130
    wait_until(lambda: not study.processes(), 1)
    assert study.load().summary().crashed == 0
    study.release()
    study.run()
    study.assert_exact(6)


def test_a_second_run_is_refused_while_reading_works(in_flight, cli, tmp_path):
    study, driver = in_flight
    assert f"held by process {driver.pid}" in cli("run", study.path, expect=2).stderr
    (study.tally / "fault").write_text('touch "$2/hold"')
    study.release()
    wait_until(lambda: study.load().summary().runs)
    assert str(driver.pid) in json.loads(cli("status", study.path, "--json").stdout)["running"]
    assert "pending" in cli("export", study.path).stdout
    (tmp_path / "points.csv").write_text("x\n0.5\n")
    assert "p_feasible" in cli("predict", study.path, "points.csv").stdout
    assert driver.poll() is None


@pytest.mark.long
def test_a_short_soak(tmp_path, needs):
    needs("mpirun")
    tally = soak(tmp_path, runs=56, kills=6, outages=1, seed=1)
    assert tally.kills.total() >= 6
    assert (tally.recorded, tally.lost, tally.twice, tally.false_labels, tally.processes_left) == (56, 0, 0, 0, 0)
