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
    assert study.load().summary().losses_by_cause == {"its job was cancelled": 2}
    assert study.seeds("started").total() == 8
    assert not slurm.jobs()


def test_sigterm_leaves_no_job_and_runs_of_several_cores_share_one(on_slurm, slurm):
    study = on_slurm(simulator={"cores": 2}, options={"cores": 4, "processes": 4}, workers=8, initial=3, batch=3)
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


SUBMIT_LIMIT = """#!/bin/sh
if [ "$(squeue --noheader | wc -l)" -lt 2 ]; then exec {sbatch} "$@"; fi
echo "sbatch: error: QOSMaxSubmitJobPerUserLimit" >&2
exit 1
"""


def test_a_study_that_wants_ten_jobs_finishes_with_a_limit_of_two(on_slurm, slurm, tmp_path):
    """SLURM's own limit needs an accounting database, so a script in front of sbatch refuses as it would."""
    study = on_slurm("0.5", workers=10, budget=10, initial=10, batch=10)
    (tmp_path / "sbatch").write_text(SUBMIT_LIMIT.format(sbatch=shutil.which("sbatch")))
    (tmp_path / "sbatch").chmod(0o755)
    study.env["PATH"] = f"{tmp_path}:{study.env['PATH']}"
    assert study.start("--untracked").wait(200) == 0, study.said()
    study.assert_exact(10)
    assert study.said().count("QOSMaxSubmitJobPerUserLimit") == 1
    assert not study.load().losses


def test_a_job_whose_worker_is_killed_finishes_its_run(on_slurm, slurm):
    study = on_slurm(workers=1, budget=1, initial=1, batch=1)
    study.hold()
    driver = study.start("--untracked")
    wait_until(lambda: study.seeds("started"))
    (job,), (worker,) = slurm.jobs(), study.processes("dask_worker")
    worker.kill()
    wait_until(lambda: len(slurm.jobs()) == 2)
    assert job in slurm.jobs("running")
    study.release()
    assert driver.wait(200) == 0, study.said()
    study.assert_exact(1)
    assert study.seeds("started").total() == 1


def test_check_sends_one_run_through_the_queue_with_gpus_of_its_own(on_slurm, slurm):
    command = ["srun", "-n", "1", "sh", "-c", 'echo "y = 1, devices $CUDA_VISIBLE_DEVICES, slot {{ slot }}"']
    study = on_slurm(simulator={"command": command, "gpus": 1}, options={"cores": 2, "walltime": "1-12"})
    assert study.start("--cluster", command="check").wait(200) == 0, study.said()
    for words in ("in slurm job", "36 h is left", "0, 1, of which", "srun is /", "hold between", "devices 0, slot 0"):
        assert words in study.said()
    assert not slurm.jobs()
    assert not study.load().runs


def test_a_run_whose_other_node_fails_is_lost(on_slurm, slurm):
    options = {"job_extra_directives": ["--no-requeue"]}
    study = on_slurm(workers=1, budget=1, initial=1, batch=1, options=options, cluster={"nodes": 2})
    study.hold()
    driver = study.start("--untracked")
    wait_until(lambda: study.seeds("started"))
    slurm("scontrol", "update", "nodename=node2", "state=down", "reason=test", check=True)
    # This is refused if the node has come back by itself. The second start shows that it is back.
    slurm("scontrol", "update", "nodename=node2", "state=resume")
    wait_until(lambda: study.seeds("started").total() == 2)
    study.release()
    assert driver.wait(200) == 0, study.said()
    study.assert_exact(1)
    assert study.load().summary().losses_by_cause == {"its job lost a node": 1}
