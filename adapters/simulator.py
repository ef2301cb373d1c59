"""The interface that every simulator is wrapped in."""

import os
import re
import signal
import subprocess
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from shutil import which
from typing import Any, ClassVar

from shoalmap.adapters.processes import OUTSIDE_SIGNALS, thread_limits
from shoalmap.study.errors import StudyError
from shoalmap.study.ledger.outcome import Kind
from shoalmap.study.spec.simulator import LOG

_MPI_LAUNCHERS = ("mpirun", "mpiexec", "srun", "aprun", "ibrun", "jsrun")
# What shells, the loader and Python say, by exit code, when the fault lies in the installation.
_NEVER_STARTED = {
    1: r"^(ModuleNotFoundError|ImportError|SyntaxError|IndentationError): .*\Z|^\S+: No module named .*\Z",
    2: r"^.*(: can't open file |sh: 0: cannot open ).*\Z",
    126: r"^.*Permission denied.*",
    127: r"^.*(not found|No such file|symbol lookup error).*",
}
_CONTROLS = re.compile(r"\x1b\[[\d;?]*[A-Za-z]|[\x00-\x08\x0b-\x1f\x7f]")
_TAIL_LINES = 30
_TAIL_BYTES = 4000


class Failure(Exception):
    def __init__(self, *message: object, kind: Kind = Kind.DECLARED) -> None:
        super().__init__(*message)
        self.kind = kind


class Crash(Failure):
    """The point made the simulator fail. The message is the run's cause."""


class Lost(Failure):
    """The machine failed, not the point: the run is tried again."""


@dataclass(frozen=True)
class Missing:
    """Stands for an output that a run did not give. That is a crash only if the study needs it, or no other came."""

    why: str
    kind: Kind = Kind.MISSING_OUTPUT


@dataclass(frozen=True)
class Run:
    """One run's folder, seed and cores."""

    dir: Path
    seed: int
    """From 1 to 2**31 - 1, and different for each run of a study."""
    cores: int = 1

    @property
    def log(self) -> Path:
        """Holds all that the adapter and its programs print."""
        return self.dir / LOG

    def execute(
        self,
        argv: Sequence[object],
        *,
        env: Mapping[str, str] | None = None,
        stdin: str | None = None,
        stdout: str | None = None,
        exit_codes: Collection[int] = (0,),
    ) -> int:
        """Run a program in the run's folder, with no shell, and return its exit code.

        `stdin` and `stdout` name files there. A code outside `exit_codes` raises `Crash`, a signal from outside
        raises `Lost`, and a program that cannot start raises `StudyError`.
        """
        code = self.launch(argv, env=env, stdin=stdin, stdout=stdout)
        self.judge_exit(code, exit_codes)
        return code

    def launch(
        self,
        argv: Sequence[object],
        *,
        env: Mapping[str, str] | None = None,
        stdin: str | None = None,
        stdout: str | None = None,
    ) -> int:
        """As `execute`, but any exit code is returned. It is negative if a signal ended the program."""
        words = [str(word) for word in argv]
        environment = dict(os.environ)
        if Path(words[0]).name in _MPI_LAUNCHERS:
            # Each rank has one core. Open MPI would pin the ranks of every run on a node to the same ones.
            environment = {"OMPI_MCA_hwloc_base_binding_policy": "none"} | environment | thread_limits(1)
        with ExitStack() as files:
            log = files.enter_context(self.log.open("ab"))
            try:
                return subprocess.call(
                    words,
                    cwd=self.dir,
                    env=environment | dict(env or {}),
                    stdin=files.enter_context((self.dir / stdin).open("rb")) if stdin else subprocess.DEVNULL,
                    stdout=files.enter_context((self.dir / stdout).open("wb")) if stdout else log,
                    stderr=log,
                )
            except (FileNotFoundError, NotADirectoryError) as error:
                raise StudyError(
                    f"'{error.filename}' was not found. Check its name, and that it is installed."
                ) from None
            except PermissionError:
                raise StudyError(f"the program '{words[0]}' cannot be run. Make it executable (chmod +x).") from None
            except OSError as error:
                if error.strerror == "Exec format error":
                    raise StudyError(f"'{words[0]}' is not a program for this machine. A script needs #!.") from None
                raise

    def judge_exit(self, code: int, exit_codes: Collection[int] = (0,)) -> None:
        """Raise what an exit code from `launch` means, unless it is one of `exit_codes`."""
        if code in exit_codes:
            return
        if code in _NEVER_STARTED and (line := re.search(_NEVER_STARTED[code], self.log_tail(), re.MULTILINE)):
            raise StudyError(f"a program could not start: {line[0].strip()}")
        raise failure_for(code)

    def log_tail(self) -> str:
        """The last lines of the log, without bells, colours and other codes that a terminal would act on."""
        if not self.log.exists():
            return ""
        with self.log.open("rb") as log:
            log.seek(max(0, self.log.stat().st_size - _TAIL_BYTES))
            return _CONTROLS.sub(
                "", "\n".join(log.read().decode(errors="replace").rstrip().splitlines()[-_TAIL_LINES:])
            )


def failure_for(code: int) -> Crash | Lost:
    """What a failed process's exit code means. Shells and MPI launchers report signal N as 128 + N."""
    number = -code if code < 0 else code - 128
    if number == signal.SIGKILL:
        return Lost("killed by SIGKILL", kind=Kind.KILLED)
    # The codes of the rarer signals are also Fortran's own error numbers.
    if number in (OUTSIDE_SIGNALS if code < 0 else (signal.SIGTERM, signal.SIGINT, signal.SIGHUP)):
        return Lost(f"ended from outside by {signal.Signals(number).name}", kind=Kind.MACHINE)
    if number in (signal.SIGSEGV, signal.SIGABRT, signal.SIGFPE, signal.SIGBUS, signal.SIGILL):
        name = "segmentation fault" if number == signal.SIGSEGV else str(signal.strsignal(number)).lower()
        return Crash(f"{name} ({signal.Signals(number).name})", kind=Kind.EXIT)
    return Crash(f"signal {number}" if code < 0 else f"exit code {code}", kind=Kind.EXIT)


def find_program(name: str) -> Path:
    """The program called `name`, or a `StudyError`."""
    found = which(name)
    if found is None and Path(name).is_file():
        raise StudyError(f"the program '{name}' cannot be run. Make it executable (chmod +x).")
    if found is None:
        raise StudyError(f"the program '{name}' was not found. Install it, put it on PATH, or give its full path.")
    return Path(found)


class Simulator(ABC):
    """Subclass this and write `simulate`; the rest is optional. All of it runs in a process of its own."""

    options: Mapping[str, Any]
    """The study's `simulator.options`."""
    study_dir: Path
    """The folder of the study file."""
    reading_options: ClassVar[Collection[str]] = ()
    """Options that only affect how results are read. A change to one calls `reread`, and simulates nothing."""

    def __init__(self, options: Mapping[str, Any] | None = None, study_dir: Path | None = None) -> None:
        self.options = options or {}
        self.study_dir = study_dir or Path.cwd()

    @abstractmethod
    def simulate(self, point: dict[str, Any], run: Run) -> Mapping[str, Any] | None:
        """Run `point` in `run.dir` and return its outputs by name.

        Raise `Crash` for the point's fault, `Lost` for the machine's and `StudyError` for the study's.
        Any other exception is a crash.
        """

    def check(self, point: dict[str, Any]) -> None:  # noqa: B027
        """Raise `StudyError` if the study cannot work with inputs like `point`. Called before anything runs."""

    def output_names(self) -> Collection[str] | None:
        """The outputs, if they are known without running, so that a misspelt limit is refused at once."""
        return None

    def sources(self) -> Iterable[Path]:
        """Files and folders that results depend on, besides this class's code.

        A change to one is a changed simulator, and they are sent to workers that cannot see them.
        """
        return ()

    def programs(self) -> Iterable[str]:
        """Programs that each worker must have. A change to one is a changed simulator."""
        return ()

    def reread(self, point: dict[str, Any], run: Run) -> Mapping[str, Any] | None:
        """What `simulate` would now return or raise, from the files that it left. Raise `Lost` if they are gone."""
        raise Lost("its folder cannot be read again")
