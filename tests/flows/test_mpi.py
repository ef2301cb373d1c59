"""A compiled MPI program on a real SLURM of two nodes."""

import subprocess
import time
from pathlib import Path

import pytest

from benchmarks.tally import wait_until

LAUNCHERS = {"mpirun": ["mpirun", "-np"], "srun": ["srun", "-n"]}
# As a driver under salloc has them. Each alone stops srun in a worker's job, or changes what it does.
OF_THE_DRIVER = {"SLURM_MEM_PER_CPU": "4000", "SRUN_CPUS_PER_TASK": "64", "SLURM_NTASKS_PER_NODE": "64"}


@pytest.fixture(scope="module")
def ranks(needs, tmp_path_factory):
    needs("mpicc", "mpirun")
    program = tmp_path_factory.mktemp("mpi") / "ranks"
    subprocess.run(["mpicc", "-o", program, Path(__file__).with_name("ranks.c")], check=True)
    return str(program)


@pytest.fixture(params=LAUNCHERS)
def mpi_study(request, on_slurm, ranks):
    def make(cores, **keys):
        study = on_slurm(**keys)
        command = [*LAUNCHERS[request.param], "{{ cores }}", ranks, "{{ x }}", str(study.tally)]
        study.edit({"command": command, "cores": cores})
        study.env |= OF_THE_DRIVER
        study.hold()
        return study

    return make


def logs_of_successes(study):
    logs = [run.outcome.log_tail for run in study.load().runs if run.outcome.status == "ok"]
    assert logs
    return logs


def test_four_runs_share_a_job_that_is_suspended_and_an_abort_is_a_crash(mpi_study, slurm):
    study = mpi_study(2, options={"cores": 8}, workers=4, budget=4, initial=4, batch=4)
    study.env["DASK_DISTRIBUTED__SCHEDULER__WORKER_TTL"] = "1s"
    driver = study.start("--untracked")
    wait_until(lambda: len(study.seeds("started")) == 4 or driver.poll())
    (job,) = slurm.jobs()
    slurm("scontrol", "suspend", job, check=True)
    wait_until(lambda: all(process.status() == "stopped" for process in study.processes("dask_worker")))
    time.sleep(6)  # Dask's patience is at least ten heartbeats of 0.5 s.
    slurm("scontrol", "resume", job, check=True)
    time.sleep(2)  # Open MPI's mpirun can hang if a rank aborts just as it resumes.
    study.release()
    assert driver.wait(200) == 0, study.said()
    study.assert_exact(4)
    assert study.load().summary().crashed
    assert not study.load().losses
    assert all("ranks = 2\nhosts = 1" in log for log in logs_of_successes(study))


def test_a_run_spans_two_nodes_and_is_lost_with_its_job(mpi_study, slurm):
    study = mpi_study(4, options={"cores": 2}, cluster={"nodes": 2}, workers=1, budget=4, initial=4, batch=4)
    driver = study.start("--untracked")
    wait_until(lambda: study.seeds("started") or driver.poll())
    slurm("scancel", *slurm.jobs())
    wait_until(lambda: study.seeds("started").total() == 2 or driver.poll())
    study.release()
    assert driver.wait(200) == 0, study.said()
    study.assert_exact(4)
    assert study.load().summary().losses_by_cause == {"its job was cancelled": 1}
    assert all("ranks = 4\nhosts = 2" in log for log in logs_of_successes(study))
