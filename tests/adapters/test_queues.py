"""Each queue's answers, in the form that its manual gives, from scripts that stand in for its commands."""

import os
from itertools import starmap

import pytest

from shoalmap.adapters.queues import Ending, JobState, Phase, job_states

WAITING, RUNNING, SUSPENDED, ENDING, OVER, UNKNOWN = map(JobState, Phase)
PBS_JOB = "Job Id: {}.head\n    Job_Name = shoalmap\n    job_state = {}\n    Exit_status = {}\n\n"
SGE_JOB = "     {} 0.50000 shoalmap   ada          {:5} 01/04/2027 10:00:00 all.q@n1     1\n"
SGE_HEAD = f"job-ID  prior   name       user         state submit/start at     queue    slots\n{'-' * 80}\n"


def ended(ending):
    return JobState(Phase.OVER, ending)


@pytest.fixture
def command(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")

    def write(name, script):
        (tmp_path / name).write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / name).chmod(0o755)

    return write


@pytest.mark.parametrize(
    ("queue", "name", "script", "states"),
    [
        (
            "slurm",
            "squeue",
            "printf '1 PENDING 30:00\n2 RUNNING 1-02:00:00\n3 SUSPENDED 5:00\n4 TIMEOUT INVALID\n5 COMPLETING 0:00\n'",
            [WAITING, JobState(Phase.RUNNING, seconds_left=93600), SUSPENDED, ended(Ending.TIME_LIMIT), ENDING, OVER],
        ),
        ("slurm", "squeue", "echo 'slurm_load_jobs error: Invalid job id specified' >&2; exit 1", [OVER]),
        ("slurm", "squeue", "echo 'slurm_load_jobs error: Socket timed out' >&2; exit 1", [UNKNOWN]),
        (
            "pbs",
            "qstat",
            f"""printf '{PBS_JOB.format(1, "S", 0)}'; echo 'qstat: Unknown Job Id 4.head' >&2
            [ $1 = -x ] && printf '{PBS_JOB.format(2, "F", -27)}{PBS_JOB.format(3, "F", 0)}' && exit 153
            echo 'qstat: 2.head Job has finished, use -x or -H to obtain historical job information' >&2; exit 35""",
            [SUSPENDED, ended(Ending.MEMORY), OVER, OVER],
        ),
        (
            "pbs",
            "qstat",
            f"printf '{PBS_JOB.format(1, 'C', 271).lower().replace('job id', 'Job Id').replace('= c', '= C')}'",
            [ended(Ending.CANCELLED)],
        ),
        ("pbs", "qstat", "echo 'qstat: cannot connect to server head (errno=111)' >&2; exit 1", [UNKNOWN]),
        (
            "lsf",
            "bjobs",
            """printf '1 PEND -\n2 SSUSP -\n3 EXIT TERM_PREEMPT: job killed after preemption\n4 EXIT -\n5 UNKWN -\n'
            echo 'Job <6> is not found' >&2; exit 255""",
            [WAITING, SUSPENDED, ended(Ending.PREEMPTED), OVER, RUNNING, OVER],
        ),
        (
            "sge",
            "qstat",
            f"echo '{SGE_HEAD}{''.join(starmap(SGE_JOB.format, enumerate(['hqw', 'r', 'S', 'dr', 'Eqw'], 1)))}'",
            [WAITING, RUNNING, SUSPENDED, ENDING, ended(Ending.OTHER), OVER],
        ),
        (
            "htcondor",
            "condor_q",
            "printf '1.0 1 undefined\n2.0 2 undefined\n3.0 7 undefined\n4.0 5 34\n'",
            [WAITING, RUNNING, SUSPENDED, ended(Ending.MEMORY), OVER],
        ),
    ],
)
def test_answers(command, queue, name, script, states):
    command(name, script)
    ids = [f"{number}{'.0' * (queue == 'htcondor')}" for number in range(1, len(states) + 1)]
    assert job_states(queue, ids) == dict(zip(ids, states, strict=True))
