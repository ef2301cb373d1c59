"""The job script that each queue gets, held against the forms in its manual."""

import dask_jobqueue
import pytest

from shoalmap import StudyError
from shoalmap.flows.dask.job_request import JobRequest
from shoalmap.study.spec.loading import load_study


@pytest.fixture
def ask(tally_study, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path))

    def make(queue, options=None, simulator=None, **cluster):
        options = {"cores": 4, "memory": "2 GiB"} | ({"disk": "1 GB"} if queue == "HTCondor" else {}) | (options or {})
        study = tally_study("0", simulator, cluster={"class": "any.Class", "options": options, **cluster})
        study.results.mkdir()
        file, job_class = load_study(study.path, None), getattr(dask_jobqueue, f"{queue}Cluster").job_cls
        request = JobRequest(file, file.study.simulator, job_class)
        of_the_cluster = ("security", "shared_temp_directory", "scheduler_options", "n_workers", "silence_logs")
        own = {name: value for name, value in request.options.items() if name not in of_the_cluster}
        return request, job_class("tls://head:1", name="job-1", **own).job_script()

    return make


@pytest.mark.parametrize(
    ("queue", "given", "seconds", "line"),
    [
        ("SLURM", "1-12", 129600, "-t 1-12"),
        ("SLURM", "1-12:00", 129600, "-t 1-12:00"),
        ("SLURM", "1:0:0", 3600, "-t 1:0:0"),
        ("SLURM", "1:30", 90, "-t 1:30"),
        ("SLURM", 30, 1800, "-t 30"),
        ("SLURM", "UNLIMITED", None, "-t UNLIMITED"),
        ("SLURM", "2 h", 7200, "-t 02:00:00"),
        ("PBS", 90, 90, "walltime=90"),
        ("PBS", "1:30", 90, "walltime=1:30"),
        ("PBS", "1-12", 129600, "walltime=36:00:00"),
        ("LSF", "3:30", 12600, "-W 3:30"),
        ("LSF", 210, 12600, "-W 210"),
        ("LSF", "01:30:00", 5400, "-W 01:30\n"),
        ("SGE", "1::1", 3601, "h_rt=1::1"),
        ("SGE", "90 min", 5400, "h_rt=01:30:00"),
        ("SGE", 60, 60, "-S /bin/bash\n"),
    ],
)
def test_walltimes(ask, queue, given, seconds, line):
    request, script = ask(queue, {"walltime": given})
    assert request.walltime == seconds
    assert line in script


def test_the_studys_walltime_is_asked_for_when_the_options_have_none(ask):
    request, script = ask("SLURM", walltime="5 h")
    assert request.walltime == 18000
    assert "-t 05:00:00" in script


@pytest.mark.parametrize(
    ("queue", "lines", "absent"),
    [
        ("SLURM", ["--nodes=2", "--ntasks-per-node=4", "--gres=gpu:1"], "--cpus-per-task"),
        ("PBS", ["select=2:ncpus=4:mpiprocs=4:mem=2048mb:ngpus=1"], "select=1"),
        ("LSF", ["#BSUB -n 8", "span[ptile=4]", '-gpu "num=1"'], "hosts=1"),
    ],
)
def test_a_job_of_two_nodes_with_gpus(ask, queue, lines, absent):
    request, script = ask(queue, simulator={"cores": 8, "gpus": 1}, nodes=2)
    assert request.slots == 1
    assert [line for line in lines if line not in script] == []
    assert absent not in script


def test_gpus_are_asked_for_each_run_unless_the_user_asks(ask):
    assert "request_gpus = 2" in ask("HTCondor", simulator={"cores": 2, "gpus": 1})[1]
    assert "--gres" not in ask("SLURM", {"job_extra_directives": ["--gpus=a100:4"]}, {"gpus": 1})[1]


@pytest.mark.parametrize(
    ("queue", "keys", "words"),
    [
        ("SLURM", {"simulator": {"cores": 8}}, "a run needs 8, and a job has 4"),
        ("SLURM", {"options": {"walltime": "soon"}}, "options.walltime: found 'soon'"),
        ("SLURM", {"options": {"memory": None}}, "cores and memory"),
        ("SGE", {"nodes": 2}, "-pe mpi 8"),
        ("HTCondor", {"nodes": 2}, "Remove nodes"),
    ],
)
def test_what_cannot_be_asked_for_is_refused(ask, queue, keys, words):
    with pytest.raises(StudyError, match=words):
        ask(queue, **keys)
