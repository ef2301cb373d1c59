"""What the driver makes of a worker's time, and of the queue's word about a run."""

import subprocess
import sys
import time
from types import SimpleNamespace

import numpy as np
import pytest

from shoalmap import Learner
from shoalmap.adapters.queues import Ending, JobState, Phase
from shoalmap.adapters.supervision.folder import RunFolder
from shoalmap.flows.dask import probe
from shoalmap.flows.dask.sent_run import SentRun
from shoalmap.flows.dask.workers import Worker
from shoalmap.study.errors import StudyError
from shoalmap.study.ledger.outcome import Kind, Outcome, Status

HOUR = 3600
CRASH = Outcome(Status.CRASHED, "exit code 1", kind=Kind.EXIT)


def worker_with(life=HOUR, left=HOUR, joined_ago=0, runs=(1,)):
    now, report, sharing = time.monotonic(), SimpleNamespace(host="n1"), probe.Sharing.LOCAL_LOCKS
    return Worker("", "job-1", 2, report, sharing, life, now + left, joined=now - joined_ago, runs=set(runs))


@pytest.mark.parametrize(
    ("left", "need", "takes"), [(3.8, 4, False), (4.2, 4, True), (4.9, 6, False), (5, 6, True), (0.1, 0, True)]
)
def test_a_worker_of_five_hours_takes_only_what_it_can_finish_or_none_could(left, need, takes):
    assert worker_with(5 * HOUR, left * HOUR, (5 - left) * HOUR).has_time_for(need * HOUR) == takes


@pytest.mark.parametrize(
    ("returned", "runs", "state", "expected"),
    [
        (CRASH, [1], JobState(Phase.RUNNING), ("crashed", "exit code 1", Kind.EXIT)),
        (CRASH, [1], JobState(Phase.UNKNOWN), ("crashed", "exit code 1", Kind.EXIT)),
        (CRASH, [1], JobState(Phase.OVER), ("crashed", "exit code 1", Kind.EXIT)),
        (CRASH, [1], JobState(Phase.ENDING), None),
        (CRASH, [1], JobState(Phase.OVER, Ending.NODE_FAILED), ("lost", "its job lost a node", Kind.MACHINE)),
        (Outcome(Status.OK), [1], JobState(Phase.OVER, Ending.PREEMPTED), ("ok", "", Kind.OTHER)),
        (None, [1], JobState(Phase.SUSPENDED), None),
        (None, [1], JobState(Phase.OVER, Ending.TIME_LIMIT), ("lost", "its job reached its time limit", Kind.MACHINE)),
        (None, [1], JobState(Phase.OVER, Ending.MEMORY), ("crashed", "out of memory", Kind.OUT_OF_MEMORY)),
        (None, [1, 2], JobState(Phase.OVER, Ending.MEMORY), ("lost", "its job ran out of memory", Kind.MACHINE)),
    ],
)
def test_the_queues_word_decides_a_failure(tmp_path, returned, runs, state, expected):
    folder = RunFolder(tmp_path)
    with folder.locked():
        folder.start()
    future = SimpleNamespace(status="finished" if returned else "pending", result=lambda _: returned)
    sent = SentRun(SimpleNamespace(folder=str(tmp_path)), worker_with(runs=runs), future)
    sent.receive()
    assert sent.settle(lambda *_: state) == bool(expected)
    if expected:
        assert (sent.outcome.status, sent.outcome.cause, sent.outcome.kind) == expected
        assert folder.outcome() == (None if sent.outcome is returned else sent.outcome)


def test_a_folder_whose_changes_do_not_come_back_is_found_out(tmp_path, monkeypatch):
    monkeypatch.setattr(probe, "_PATIENCE", 0.2)
    with pytest.raises(StudyError, match="a file that is written there does not reach"):
        probe.confirm(tmp_path / "answer", lambda *_: None)
    (tmp_path / "answer").touch()
    with pytest.raises(StudyError, match="a change to a file there does not reach"):
        probe.confirm(tmp_path / "answer", lambda *_: None)


LOGGING_PROGRAM = """
import logging, sys, threading
from shoalmap.flows.dask.dispatch import Dispatcher
from shoalmap.flows.versions.fingerprint import Setup
from shoalmap.study.spec.loading import load_study
from pathlib import Path

def settings():
    loggers = map(logging.getLogger, ("", "distributed", "distributed.client", "tornado", "tornado.application"))
    return [(logger.level, list(logger.handlers), logger.propagate) for logger in loggers]

logging.basicConfig(level="INFO", format="%(message)s")
before, file = settings(), load_study(Path(sys.argv[1]), None)
file.results.mkdir()
with Dispatcher(file, Setup(file), "name", 0, print) as cluster:
    while not cluster.place(""):
        cluster.scale_for(1)
        list(cluster.collect(0.1))
    assert settings() == before
    theirs = threading.Thread(target=logging.getLogger("distributed.scheduler").info, args=["their own"])
    theirs.start()
    theirs.join()
assert settings() == before
"""


def test_a_programs_loggers_are_left_alone_and_hear_only_its_own_dask(tally_study):
    study = tally_study(cluster={"workers": 1})
    done = subprocess.run([sys.executable, "-c", LOGGING_PROGRAM, study.path], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "their own\n")


def test_a_map_with_no_time_to_look_ahead_spreads_its_points_along_the_border():
    learner = Learner(inputs={name: {"low": 0, "high": 1} for name in "xy"}, initial=30)
    for point in learner.ask(30):
        learner.tell(point, {} if point["x"] + point["y"] < 1 else None)
    rows = np.array([list(point.values()) for point in learner.ask(40, seconds=0)])
    assert np.median(abs(rows.sum(axis=1) - 1)) < 0.1  # Of points spread over the square, it is 0.29.
    assert np.histogram(rows[:, 0], 5, (0, 1))[0].min() >= 4
