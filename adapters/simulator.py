"""The interface that every simulator is wrapped in."""

import os
import re
import subprocess
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from shutil import which
from typing import Any, ClassVar

from shoalmap.adapters.exits import failure_for
from shoalmap.adapters.failures import Crash, Lost, Missing
from shoalmap.adapters.launchers import is_mpi
from shoalmap.adapters.processes import thread_limits
from shoalmap.study.errors import StudyError
from shoalmap.study.ledger.outcome import Kind
from shoalmap.study.spec.reading import LOG

__all__ = ["Crash", "Lost", "Missing", "Run", "Simulator"]

CONTROL = ".shoalmap"
"""The folder in each run's folder that holds our own files."""
CLOCK_STOPPED = f"{CONTROL}/clock_stopped"
_CONTROLS = re.compile(r"\x1b\[[\d;?]*[A-Za-z]|[\x00-\x08\x0b-\x1f\x7f]")
_TAIL_LINES = 30
_TAIL_BYTES = 4000
# Each of a hundred ranks may print a backtrace after the one that failed.
_EVIDENCE_BYTES = 1 << 16


@dataclass(frozen=True)
class Run:
    """One run's folder, seed, cores and slot."""

    dir: Path
    seed: int
    """From 1 to 2**31 - 1, and different for each run of a study."""
    cores: int = 1
    slot: int = 0
    """The lowest number, from 0, that no other run of the study has on this machine."""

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
        self.judge_exit(code, exit_codes, argv)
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
        # Each MPI rank has one core.
        environment = os.environ | (thread_limits(1) if is_mpi(words) else {})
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

    def judge_exit(self, code: int, exit_codes: Collection[int] = (0,), argv: Sequence[object] = ()) -> None:
        """Raise what the exit code from launching `argv` means, unless it is one of `exit_codes`."""
        if code not in exit_codes:
            under_mpi = bool(argv) and is_mpi([str(word) for word in argv])
            raise failure_for(code, text_before(self.log, None, _EVIDENCE_BYTES), under_mpi=under_mpi)

    def stop_clock(self) -> None:
        """Say that the simulation is over. Reading its results does not count against `timeout`."""
        (self.dir / CONTROL).mkdir(exist_ok=True)
        (self.dir / CLOCK_STOPPED).touch()

    def log_tail(self, end: int | None = None) -> str:
        """The last lines of the log, or of its first `end` bytes."""
        return "\n".join(text_before(self.log, end, _TAIL_BYTES).split("\n")[-_TAIL_LINES:])


def text_before(log: Path, end: int | None, size: int) -> str:
    """The `size` bytes before `end`, without bells, colours and other codes that a terminal would act on."""
    if not log.is_file():
        return ""
    with log.open("rb") as file:
        end = log.stat().st_size if end is None else end
        file.seek(max(0, end - size))
        return _CONTROLS.sub("", "\n".join(file.read(min(size, end)).decode(errors="replace").rstrip().splitlines()))


def find_program(name: str) -> Path:
    """The program called `name`, or a `StudyError`."""
    found = which(name)
    if found is None and Path(name).is_file():
        raise StudyError(f"the program '{name}' cannot be run. Make it executable (chmod +x).")
    if found is None and " " in name and which(name.split()[0]):
        raise StudyError(f"'{name}' is taken for one word. Put commas between its words: [{', '.join(name.split())}].")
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
        raise Lost("its folder cannot be read again", kind=Kind.MISSING_FILE)
