"""The flow and the tasks in users' own flows, under a real Prefect server."""

import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest
from prefect.logging import disable_run_logger

from benchmarks.tally import wait_until
from shoalmap.flows.loop.backlog import seed_for
from shoalmap.flows.prefect.tasks import propose, record, simulate
from shoalmap.study.errors import StudyError

PIPELINE = Path(__file__).parents[2] / "deploy/pipeline.py"
WATCHING = """
import logging, signal, sys
from prefect import flow
from shoalmap.flows.prefect.flow import run_study

def state():
    loggers = [logging.getLogger(name) for name in ("", "distributed", "prefect")]
    return [signal.getsignal(signal.SIGINT), *((logger.level, *logger.handlers) for logger in loggers)]

class Watch(logging.Handler):
    def emit(self, record):
        if "was lost" in record.getMessage():
            during.append((state(), signal.getsignal(signal.SIGTERM).__module__))

@flow
def mine():
    import distributed
    logging.getLogger("prefect.flow_runs").addHandler(Watch())
    before = state()
    results = run_study(sys.argv[1], runs=2)
    assert during == [(before, signal.getsignal(signal.SIGTERM).__module__)], (during, before)
    assert results.summary().runs == 2

during = []
mine()
"""


@pytest.fixture
def study(tally_study, prefect_server):
    study = tally_study(simulator={"files": ["mesh.dat"]})
    study.env |= prefect_server.env
    return study


def start(study, *words):
    with (study.tally / "said").open("w") as said:
        return subprocess.Popen([sys.executable, *words, study.path], env=study.env, stdout=said, stderr=said)


def latest(server, flow):
    found = server.post("flow_runs/filter", flows={"name": {"any_": [flow]}}, sort="START_TIME_DESC")
    return found[0] if found else None


def test_a_study_nests_between_a_mesher_and_a_notification(study, prefect_server):
    assert start(study, PIPELINE, "whole").wait(300) == 0, study.said()
    study.assert_exact(6)
    outer, inner = latest(prefect_server, "whole"), latest(prefect_server, "shoalmap")
    assert (inner["state_type"], bool(inner["parent_task_run_id"])) == ("COMPLETED", True)
    assert Counter(task["name"].split()[0] for task in prefect_server.within(inner, "task_runs")) == {
        "round": 3,
        "run": 6,
    }
    (note,) = prefect_server.within(outer, "artifacts")
    assert note["data"].startswith(f"{study.load().summary().ok} runs succeeded")


def test_rounds_of_ones_own_survive_a_kill_and_a_loss_and_equal_the_loop(study, tally_study):
    (study.tally / "fault").write_text(f'[ "$SHOALMAP_SEED" = {seed_for(0, 3)} ] && mkdir "$2/once" && kill -TERM $$')
    study.hold()
    driver = start(study, PIPELINE, "rounds")
    wait_until(lambda: len(study.seeds("started")) == 2)
    driver.kill()
    driver.wait()
    study.release()
    assert start(study, PIPELINE, "rounds").wait(300) == 0, study.said()
    study.assert_exact(6)
    assert study.seeds("started").total() == 7
    results = study.load()
    assert "budget" in results.summary().stop_reason
    assert [(run.point, run.seed) for run in results.runs] == [
        (run.point, run.seed) for run in tally_study().run().runs
    ]


def test_cancelling_a_flow_of_ones_own_ends_its_simulations(study, prefect_server):
    study.hold()
    driver = start(study, PIPELINE, "rounds")
    wait_until(lambda: len(study.seeds("started")) == 2)
    prefect_server.post(f"flow_runs/{latest(prefect_server, 'rounds')['id']}/set_state", state={"type": "CANCELLING"})
    wait_until(lambda: not study.processes("solver.sh"), 10)
    driver.wait(60)
    assert (study.seeds("started").total(), study.load().summary().runs) == (2, 0)


def test_a_flows_signal_handlers_and_loggers_are_left_alone(study):
    (study.folder / "mesh.dat").touch()
    (study.tally / "fault").write_text('mkdir "$2/once" && kill -TERM $$')
    (study.tally / "mine.py").write_text(WATCHING)
    assert start(study, study.tally / "mine.py").wait(300) == 0, study.said()


def test_status_says_why_the_tasks_stopped_after_an_earlier_run(tally_study, cli):
    study = tally_study(inputs={"x": {"choices": [0.1, 0.2, 0.3]}})
    study.run(runs=0)
    with disable_run_logger():
        while simulations := propose.fn(study.path):
            record.fn(study.path, [simulate.fn(simulation) for simulation in simulations])
        assert "no point is left to try" in cli("status", study.path).stdout
        study.edit(inputs={"x": {"choices": [0.1, 0.2, 0.3, 0.4]}})
        (study.tally / "fault").write_text("no_such_solver; exit")
        with pytest.raises(StudyError, match="could not start"):
            record.fn(study.path, simulate.fn(*propose.fn(study.path)))
    assert "stopped by a fault" in cli("status", study.path).stdout
