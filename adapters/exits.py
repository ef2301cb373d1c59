"""What a failed program's exit code means. Shells and MPI launchers report signal N as the code 128 + N."""

import re
import signal

from shoalmap.adapters.failures import Crash, Lost
from shoalmap.adapters.processes import OUTSIDE_SIGNALS
from shoalmap.study.errors import StudyError
from shoalmap.study.ledger.outcome import Kind

# What shells, the loader and Python say, by exit code, when the fault lies in the installation.
_NEVER_STARTED = {
    1: r"^(ModuleNotFoundError|ImportError|SyntaxError|IndentationError): .*\Z|^\S+: No module named .*\Z",
    2: r"^.*(: can't open file |sh: 0: cannot open ).*\Z",
    126: r"^.*Permission denied.*",
    127: r"^.*(not found|No such file|symbol lookup error).*",
}
# The same from Open MPI, SLURM and MPICH, whose exit codes vary.
_NEVER_LAUNCHED = re.compile(
    r"\w+ was unable to (?:find the specified executable|launch the specified application as it could not access)"
    r"(?s:.*?)Executable: .*|execve\(\): .*: (?:No such file|Permission denied).*|execvp error on file .*"
)
_LAUNCHER_SPEAKS = re.compile(r"(?mi)^\W*(?:srun|slurmstepd|mpirun|mpiexec|prterun|aprun)\b|\brank \d|\bMPI_")
RANK_FAULTED = re.compile(
    r"(?i)(?:on|by) signal:? (?:4|6|7|8|11)\b|tasks? [\d,-]+: (?:segmentation|aborted|floating|bus error|illegal)"
)
"""A launcher's report of a signal that nobody sends from outside."""
RANK_FAILED = re.compile(
    rf"{RANK_FAULTED.pattern}|MPI_Abort|tasks? [\d,-]+: exited with exit code (?!137|143)\d+|segmentation fault"
    r"|forrtl: (?:severe|error \((?!78|69))|\brank \d+\b.{0,40}\b(?:abort|failed|diverged)"
)
_FAULTS = (signal.SIGSEGV, signal.SIGABRT, signal.SIGFPE, signal.SIGBUS, signal.SIGILL)
# The codes of these are also Fortran's own error numbers.
_RARE_SIGNALS = (signal.SIGUSR1, signal.SIGUSR2, signal.SIGXCPU)


def failure_for(code: int, log_end: str = "", *, under_mpi: bool = False) -> Crash | Lost | StudyError:
    """`code` is negative if a signal ended the program itself, and not one that the program had started."""
    last_lines = "\n".join(log_end.split("\n")[-30:])
    never_started = code in _NEVER_STARTED and re.search(_NEVER_STARTED[code], last_lines, re.MULTILINE)
    if said := never_started or _NEVER_LAUNCHED.search(last_lines):
        return StudyError(f"a program could not start: {said[0].splitlines()[-1].strip()}")
    number = -code if code < 0 else code - 128
    # When one rank fails, a launcher ends the others with these two, and may report theirs as its own code.
    if code > 0 and number in (signal.SIGTERM, signal.SIGKILL) and (under_mpi or _LAUNCHER_SPEAKS.search(log_end)):
        if RANK_FAILED.search(log_end):
            return Crash(f"a rank failed, and the rest were ended (exit code {code})", kind=Kind.EXIT)
        if number == signal.SIGTERM:
            return Crash(f"its ranks were terminated (exit code {code})", kind=Kind.EXIT)
    if number == signal.SIGKILL:
        return Lost("killed by SIGKILL", kind=Kind.KILLED)
    if number in _RARE_SIGNALS and code > 0 and str(signal.strsignal(number)) not in last_lines:
        return Crash(f"exit code {code}, or {signal.Signals(number).name} from outside", kind=Kind.EXIT)
    if number in OUTSIDE_SIGNALS:
        kind = Kind.TERMINATED if code == 128 + signal.SIGTERM else Kind.MACHINE
        return Lost(f"ended from outside by {signal.Signals(number).name}", kind=kind)
    if number in _FAULTS:
        name = "segmentation fault" if number == signal.SIGSEGV else str(signal.strsignal(number)).lower()
        return Crash(f"{name} ({signal.Signals(number).name})", kind=Kind.EXIT)
    return Crash(f"signal {number}" if code < 0 else f"exit code {code}", kind=Kind.EXIT)
