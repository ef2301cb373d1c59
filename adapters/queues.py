"""What batch queues say about their jobs, in one vocabulary. Each queue is asked about many jobs with one command."""

import getpass
import os
import re
import subprocess
from collections.abc import Callable, Collection
from dataclasses import dataclass
from enum import Enum, StrEnum, auto
from pathlib import Path

from shoalmap.study.units import slurm_seconds

_ANSWER_SECONDS = 30


class Phase(Enum):
    WAITING = auto()
    RUNNING = auto()
    SUSPENDED = auto()
    ENDING = auto()
    OVER = auto()
    """Also a job that is stuck in an error, and one that the queue does not list."""
    UNKNOWN = auto()
    """The queue did not answer."""


class Ending(StrEnum):
    """Why a queue ended a job. Each completes a sentence that begins with "its job"."""

    TIME_LIMIT = "reached its time limit"
    MEMORY = "ran out of memory"
    PREEMPTED = "was pre-empted"
    NODE_FAILED = "lost a node"
    CANCELLED = "was cancelled"
    REQUEUED = "was put back in the queue"
    OTHER = "was ended by the queue"


@dataclass(frozen=True)
class JobState:
    phase: Phase
    ending: Ending | None = None
    seconds_left: float | None = None


@dataclass(frozen=True)
class QueueJob:
    queue: str
    """As dask-jobqueue calls it: slurm, pbs, lsf, sge or htcondor."""
    id: str

    def state(self) -> JobState:
        return job_states(self.queue, [self.id])[self.id]


def current_job() -> QueueJob | None:
    """The job that this process runs in."""
    for queue, variable in (("slurm", "SLURM_JOB_ID"), ("pbs", "PBS_JOBID"), ("lsf", "LSB_JOBID")):
        if number := re.match(r"\d+", os.environ.get(variable, "")):
            return QueueJob(queue, number[0])
    if "SGE_JOB_SPOOL_DIR" in os.environ and "JOB_ID" in os.environ:
        return QueueJob("sge", os.environ["JOB_ID"])
    if (attributes := Path(os.environ.get("_CONDOR_JOB_AD", ""))).is_file():
        numbers = dict(re.findall(r"(?m)^(ClusterId|ProcId) = (\d+)", attributes.read_text(errors="replace")))
        return QueueJob("htcondor", f"{numbers.get('ClusterId')}.{numbers.get('ProcId')}")
    return None


def job_states(queue: str, ids: Collection[str]) -> dict[str, JobState]:
    try:
        listed = QUEUES[queue](list(ids))
    except OSError, subprocess.SubprocessError:
        return dict.fromkeys(ids, JobState(Phase.UNKNOWN))
    return {job: listed.get(job, JobState(Phase.OVER)) for job in ids}


def _ask(*command: str, no_such_job: str = "") -> str:
    """All that the command prints. It may fail only by saying `no_such_job`."""
    # The user's defaults for squeue could hide a job, which would then seem to be over.
    env = {name: value for name, value in os.environ.items() if not name.startswith("SQUEUE_")}
    done = subprocess.run(
        command, stdin=subprocess.DEVNULL, capture_output=True, errors="replace", env=env, timeout=_ANSWER_SECONDS
    )
    if not (no_such_job and re.search(no_such_job, done.stdout + done.stderr)):
        done.check_returncode()
    return f"{done.stdout}\n{done.stderr}"


def _over(ending: Ending | None = None) -> JobState:
    return JobState(Phase.OVER, ending)


_WAITING, _RUNNING, _SUSPENDED, _ENDING = (
    JobState(phase) for phase in (Phase.WAITING, Phase.RUNNING, Phase.SUSPENDED, Phase.ENDING)
)

_SLURM = {
    **dict.fromkeys(("PENDING", "CONFIGURING", "REQUEUED", "REQUEUE_HOLD", "RESV_DEL_HOLD"), _WAITING),
    **dict.fromkeys(("SUSPENDED", "STOPPED"), _SUSPENDED),
    **dict.fromkeys(("COMPLETING", "STAGE_OUT"), _ENDING),
    **dict.fromkeys(("COMPLETED", "FAILED", "SPECIAL_EXIT"), _over()),
    **dict.fromkeys(("TIMEOUT", "DEADLINE"), _over(Ending.TIME_LIMIT)),
    **dict.fromkeys(("NODE_FAIL", "BOOT_FAIL"), _over(Ending.NODE_FAILED)),
    "OUT_OF_MEMORY": _over(Ending.MEMORY),
    "PREEMPTED": _over(Ending.PREEMPTED),
    "CANCELLED": _over(Ending.CANCELLED),
}


def _slurm(ids: list[str]) -> dict[str, JobState]:
    options = "--noheader", "--states=all", "--format=%i %T %L", f"--jobs={','.join(ids)}"
    answer = _ask("squeue", *options, no_such_job="Invalid job id")
    return {
        job: _SLURM.get(state) or JobState(Phase.RUNNING, seconds_left=slurm_seconds(left))
        for job, state, left in re.findall(r"(?m)^(\d+) (\w+) (\S+)$", answer)
    }


_PBS = {**dict.fromkeys("QHWT", _WAITING), **dict.fromkeys("SU", _SUSPENDED), "E": _ENDING}
_PBS_EXITS = {-29: Ending.TIME_LIMIT, -27: Ending.MEMORY, -26: Ending.MEMORY, 271: Ending.CANCELLED}


def _pbs(ids: list[str]) -> dict[str, JobState]:
    """PBS Professional and OpenPBS show a finished job only with -x, which to Torque means XML."""
    answer = _ask("qstat", "-f", *ids, no_such_job="Unknown Job Id|has finished")
    if "has finished" in answer:
        answer = _ask("qstat", "-x", "-f", *ids, no_such_job="Unknown Job Id")
    states = {}
    for job, text in re.findall(r"(?ms)^Job Id: (\d+)(.*?)(?=^Job Id: |\Z)", answer):
        fields = {name.lower(): value for name, value in re.findall(r"(?m)^ +(\w+) = (\S+)", text)}
        state, code = fields.get("job_state", ""), int(fields.get("exit_status", 0))
        ending = _PBS_EXITS.get(code, Ending.OTHER if code < 0 else None)
        states[job] = _over(ending) if state in ("F", "C", "X") else _PBS.get(state, _RUNNING)
    return states


_LSF = {
    **dict.fromkeys(("PEND", "PSUSP", "WAIT", "PROV"), _WAITING),
    **dict.fromkeys(("USUSP", "SSUSP"), _SUSPENDED),
    "DONE": _over(),
    "ZOMBI": _over(Ending.NODE_FAILED),
}
_LSF_EXITS = {
    **dict.fromkeys(("RUNLIMIT", "DEADLINE"), Ending.TIME_LIMIT),
    **dict.fromkeys(("MEMLIMIT", "SWAP"), Ending.MEMORY),
    **dict.fromkeys(("OWNER", "ADMIN", "FORCE_OWNER", "FORCE_ADMIN"), Ending.CANCELLED),
    "PREEMPT": Ending.PREEMPTED,
    "ZOMBIE": Ending.NODE_FAILED,
}


def _lsf(ids: list[str]) -> dict[str, JobState]:
    answer = _ask("bjobs", "-a", "-noheader", "-o", "jobid stat exit_reason", *ids, no_such_job="is not found")
    return {
        job: _over(_LSF_EXITS.get(why, Ending.OTHER) if why else None) if state == "EXIT" else _LSF.get(state, _RUNNING)
        for job, state, why in re.findall(r"(?m)^(\d+) +(\w+)(?: +TERM_(\w+))?", answer)
    }


# A state is several letters, such as Eqw or dr. The first of these that it has decides.
_SGE = {"E": _over(Ending.OTHER), "d": _ENDING, **dict.fromkeys("sST", _SUSPENDED), "q": _WAITING}


def _sge(_: list[str]) -> dict[str, JobState]:
    """Only its accounting file says why a job ended, and that is too large to search each time."""
    return {
        job: next((state for letter, state in _SGE.items() if letter in letters), _RUNNING)
        for job, letters in re.findall(r"(?m)^ *(\d+) +\S+ +\S+ +\S+ +(\w+)", _ask("qstat", "-u", getpass.getuser()))
    }


_HTCONDOR = {"1": _WAITING, "3": _over(Ending.CANCELLED), "4": _over(), "7": _SUSPENDED}
_HTCONDOR_HOLDS = {"34": Ending.MEMORY, "46": Ending.TIME_LIMIT, "47": Ending.TIME_LIMIT}


def _htcondor(ids: list[str]) -> dict[str, JobState]:
    """A job that breaks a limit, or cannot start, is held."""
    answer = _ask("condor_q", *ids, "-af:j", "JobStatus", "HoldReasonCode")
    return {
        job: _over(_HTCONDOR_HOLDS.get(hold, Ending.OTHER)) if status == "5" else _HTCONDOR.get(status, _RUNNING)
        for job, status, hold in re.findall(r"(?m)^(\d+\.\d+) (\d) (\w+)", answer)
    }


QUEUES: dict[str, Callable[[list[str]], dict[str, JobState]]] = {
    "slurm": _slurm,
    "pbs": _pbs,
    "lsf": _lsf,
    "sge": _sge,
    "htcondor": _htcondor,
}
