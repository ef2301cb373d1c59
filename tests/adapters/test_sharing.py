"""Runs that share a machine, a queue's job or a file system with others."""

import json
import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, replace
from pathlib import Path

import psutil
import pytest

from benchmarks.nodes import node_with_local_locks
from benchmarks.tally import wait_until
from shoalmap.adapters.queues import JobState, Phase, QueueJob
from shoalmap.adapters.supervision import waiting
from shoalmap.adapters.supervision.attempt import attempt, attempt_here
from shoalmap.adapters.supervision.folder import RunFolder

HELD = "echo $$ >> ../pids; until ls .. | grep -qx go; do sleep 0.05; done"
WORKER = """
import json, sys
from shoalmap.adapters.supervision.attempt import Job, attempt
attempt(Job(**json.loads(sys.argv[1])))
"""


def pids(folder):
    return list(map(int, (folder / "pids").read_text().split())) if (folder / "pids").exists() else []


def has_ended(pid):
    return not psutil.pid_exists(pid) or psutil.Process(pid).status() == psutil.STATUS_ZOMBIE


def test_each_run_has_its_own_slot_and_gpus_and_waits_for_them(job, tmp_path, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "1,3,GPU-ab,GPU-cd,7")
    script = f"echo {{{{ slot }}}} $SHOALMAP_SLOT $CUDA_VISIBLE_DEVICES; {HELD}"
    jobs = [job(command=["sh", "-c", script], gpus=2) for _ in range(3)]
    with ThreadPoolExecutor() as pool:
        futures = [pool.submit(attempt_here, made) for made in jobs]
        try:
            wait_until(lambda: len(pids(tmp_path)) >= 2 and all(RunFolder(made.folder).has_started() for made in jobs))
            time.sleep(0.5)
            assert len(pids(tmp_path)) == 2
        finally:
            (tmp_path / "go").touch()
    assert {future.result().log_tail for future in futures} == {"0 0 1,3", "1 1 GPU-ab,GPU-cd"}
    refused = attempt_here(job(command=["true"], gpus=6))
    assert (refused.status, refused.cause[:53]) == ("error", "simulator.gpus: a run needs 6, and this machine has 5")


def test_a_run_inherits_neither_dasks_tuning_nor_the_shape_of_the_job(function, monkeypatch):
    for name, value in {"MALLOC_TRIM_THRESHOLD_": "65536", "SLURM_JOB_ID": "7", "SLURM_MEM_PER_CPU": "9"}.items():
        monkeypatch.setenv(name, value)
    # As the process was started, which is when the C library reads it.
    seen = attempt_here(function("print([n for n in open('/proc/self/environ').read().split(chr(0)) if 'M' in n[:5]])"))
    assert "SLURM_JOB_ID=7" in seen.log_tail
    assert "MALLOC" not in seen.log_tail
    assert "SLURM_MEM" not in seen.log_tail


def test_a_run_pauses_and_ends_with_a_job_whose_queue_signals_only_its_session(job, tmp_path):
    """That is how PBS finds a job's processes."""
    made = job(command=["sh", "-c", HELD])
    command, env = [sys.executable, "-c", WORKER, json.dumps(asdict(made))], os.environ | {"PBS_JOBID": "12.head"}
    with subprocess.Popen(command, env=env, start_new_session=True) as pbs_job:
        try:
            (pid,) = wait_until(lambda: pids(tmp_path))
            for number, stopped in ((signal.SIGSTOP, True), (signal.SIGCONT, False)):
                pbs_job.send_signal(number)
                wait_until(lambda: (psutil.Process(pid).status() == "stopped") == stopped, 30)  # noqa: B023
        finally:
            pbs_job.kill()
    assert wait_until(RunFolder(made.folder).outcome, 30).status == "lost"
    assert has_ended(pid)


@pytest.fixture
def elsewhere(job, tmp_path, needs):
    """A run that is going on another node, whose lock is free here, and whose worker has been killed."""
    needs("bindfs", "unshare", root=True)
    shared = tmp_path / "shared"
    shared.mkdir()
    made = replace(job(command=["sh", "-c", HELD]), folder=str(shared / "run"))
    with node_with_local_locks("node9", tmp_path, shared) as node:
        command = [*node, sys.executable, "-c", WORKER, json.dumps(asdict(made))]
        with subprocess.Popen(command, env=os.environ | {"LSB_JOBID": "12"}) as worker:
            wait_until(lambda: pids(shared))
            worker.kill()
        folder = RunFolder(made.folder)
        supervisor = psutil.Process(folder.supervisor()["pid"])
        yield made, folder, supervisor
        (shared / "go").touch()
        wait_until(lambda: has_ended(supervisor.pid))


def test_a_run_on_another_node_is_waited_for_even_while_its_job_is_suspended(elsewhere, monkeypatch):
    made, folder, supervisor = elsewhere
    asked = []
    monkeypatch.setattr(waiting, "BEAT_SECONDS", 0.2)
    monkeypatch.setattr(waiting, "SILENT_SECONDS", 0.5)
    monkeypatch.setattr(QueueJob, "state", lambda job: asked.append(job) or JobState(Phase.SUSPENDED))
    assert folder.is_running()
    with ThreadPoolExecutor() as pool:
        supervisor.suspend()
        future = pool.submit(attempt, made)
        wait_until(lambda: len(asked) > 2 or future.done())
        supervisor.resume()
        (folder.path.parent / "go").touch()
    assert (future.result().status, future.result().host) == ("ok", "node9")
    assert set(asked) == {QueueJob("lsf", "12")}
    assert len(pids(folder.path.parent)) == 1


def test_a_run_that_is_given_up_for_its_silence_ends_itself_if_it_wakes(elsewhere, monkeypatch):
    """So a cancel reaches it in time too, although its node remembers for a minute that there was none."""
    made, folder, supervisor = elsewhere
    monkeypatch.setattr(waiting, "BEAT_SECONDS", 0.2)
    monkeypatch.setattr(waiting, "SILENT_SECONDS", 0.5)
    supervisor.suspend()
    assert attempt(made).status == "lost"
    supervisor.resume()
    (pid,) = pids(Path(made.folder).parent)
    wait_until(lambda: has_ended(pid), 10)
    assert not folder.is_running()
