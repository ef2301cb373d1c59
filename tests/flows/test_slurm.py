"""Studies on a real SLURM."""

import os
import shutil
import signal
import sys
import time
from pathlib import Path

import pytest

import shoalmap
from benchmarks.tally import wait_until

DEPLOY = Path(__file__).parents[2] / "deploy"


@pytest.fixture
def on_slurm(tally_study, slurm):
    def make(seconds="0", simulator=None, workers=2, options=None, **keys):
        options = {"cores": 1, "memory": "1 GB", "walltime": "00:30:00"} | (options or {})
        cluster = {"class": "dask_jobqueue.SLURMCluster", "workers": workers, "options": options} | keys.pop(
            "cluster", {}
        )
        study = tally_study(seconds, simulator, cluster=cluster, **keys)
        study.env |= slurm.env
        return study

    return make


def test_a_study_survives_scancel_of_its_workers_and_sigkill_of_its_driver(on_slurm, slurm):
    study = on_slurm()
    study.hold()
    driver = study.start("--untracked")
    wait_until(lambda: len(study.seeds("started")) == 2)
    assert all("tls://127.0.0.1" in " ".join(job.cmdline()) for job in study.processes("queue_worker"))
    slurm("scancel", *slurm.jobs())
    wait_until(lambda: study.seeds("started").total() == 4)

    driver.kill()
    wait_until(lambda: not study.processes("dask_worker"))
    assert len(slurm.jobs("running")) == 2
    study.release()
    wait_until(lambda: not slurm.jobs())
    assert len(study.seeds("finished")) == 2

    assert study.start("--untracked").wait(200) == 0, study.said()
    study.assert_exact(6)
    assert len(study.load().losses) == 2
    assert study.seeds("started").total() == 8
    assert not slurm.jobs()


def test_sigterm_leaves_no_job_and_runs_of_several_cores_share_one(on_slurm, slurm):
    study = on_slurm(simulator={"cores": 2}, options={"cores": 4}, workers=8, initial=3, batch=3)
    study.hold()
    driver = study.start("--untracked")
    wait_until(lambda: len(study.seeds("started")) == 3)
    assert len(slurm.jobs()) == 2
    assert {solver.environ()["OMP_NUM_THREADS"] for solver in study.processes("solver.sh")} == {"2"}
    driver.send_signal(signal.SIGTERM)
    deadline = time.monotonic() + 10
    assert driver.wait(10) == 130
    wait_until(lambda: not study.processes() and not slurm.jobs(), deadline - time.monotonic())
    assert study.load().summary().runs == 0


def test_a_worker_near_its_walltime_is_replaced_before_it_takes_a_run(on_slurm):
    study = on_slurm("8", workers=1, budget=2, cluster={"walltime": 16})
    assert study.start("--untracked").wait(200) == 0, study.said()
    study.assert_exact(2)
    assert len(list((study.results / "jobs").glob("*.err"))) >= 2
    assert not study.load().losses


@pytest.mark.parametrize(
    ("options", "words"),
    [({"queue": "nowhere"}, "invalid partition"), ({"python": f"{sys.executable} -S"}, "No module named")],
)
def test_jobs_that_cannot_start_are_explained(on_slurm, options, words):
    study = on_slurm(options=options)
    assert study.start("--untracked").wait(100) == 2
    assert words in study.said()
    assert "Traceback" not in study.said()


def test_the_files_in_deploy(slurm, tmp_path):
    for name in ("driver.sbatch", "slurm-study.yaml"):
        shutil.copy(DEPLOY / name, tmp_path)
    env = os.environ | {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
    command = ["sbatch", "--wait", "driver.sbatch", "slurm-study.yaml", "--untracked"]
    slurm(*command, env=env, cwd=tmp_path, check=True, timeout=300)
    assert shoalmap.load(tmp_path / "slurm-study.yaml").summary().ok == 24
