"""See through programs that only start another one, such as mpirun, srun, nice and env."""

import re
from collections.abc import Callable, Iterator, Sequence
from pathlib import PurePath

_MPI = re.compile(r"(?:mpirun|mpiexec|orterun|prterun|srun|aprun|ibrun|jsrun)(?:\.(?:hydra|mpich|openmpi)|_mpt|_rsh)?")
_OTHERS = re.compile(r"chrt|env|ionice|nice|nohup|numactl|setsid|stdbuf|taskset|time|timeout|xvfb-run")
# Options that are known to take this many values. Any other may take one or none.
_OTHER_VALUES = dict.fromkeys(("n", "o", "u"), 1)
_MPI_VALUES = {
    **dict.fromkeys(("n", "np", "N", "c", "J", "job-name", "p", "partition", "A", "account", "q", "qos", "x"), 1),
    **dict.fromkeys(("o", "output", "host", "H", "hostfile", "machinefile", "map-by", "bind-to"), 1),
    **dict.fromkeys(("mca", "gmca", "omca", "prtemca", "pmixmca", "env", "genv"), 2),
}
# With one of these, the program is looked for in another place than we would look.
_ELSEWHERE = re.compile(r"PATH=|--?(?:C|D|S|wd|wdir|chdir|path|split-string|app|multi-prog|container[\w-]*)(?:=|$)")
_NOT_A_PROGRAM = re.compile(r"\w+=.*|(?:0x[\da-f]+|[\d.,-]+|\{\{.*\}\})[smhd]?|--", re.DOTALL)


def is_mpi(words: Sequence[str]) -> bool:
    """Whether the command is an MPI launcher's, perhaps behind other launchers."""
    return _is_launcher(words[0]) and any(_MPI.fullmatch(PurePath(word).name) for word in words)


def program_places(words: Sequence[str], exists: Callable[[str], bool], start: int = 0) -> Iterator[int]:
    """Where the command names a program: its first word, and each that a launcher starts."""
    yield start
    if _is_launcher(words[start]) and (place := _launched(words, exists, start)):
        yield from program_places(words, exists, place)


def _is_launcher(word: str) -> bool:
    name = PurePath(word).name
    return bool(_OTHERS.fullmatch(name) or _MPI.fullmatch(name))


def _launched(words: Sequence[str], exists: Callable[[str], bool], start: int) -> int | None:
    """After an option that we do not know, only a word that is found to be a program is taken for it."""
    known = _MPI_VALUES if _MPI.fullmatch(PurePath(words[start]).name) else _OTHER_VALUES
    certain, values = True, 0
    for at, word in enumerate(words[start + 1 :], start + 1):
        if _ELSEWHERE.match(word):
            return None
        if values:
            values -= 1
        elif _NOT_A_PROGRAM.fullmatch(word):
            certain &= not word.startswith("{{")
        elif word.startswith("-"):
            values = known.get(word.lstrip("-"), 0)
            certain &= values > 0 or "=" in word
        elif certain or exists(word):
            return at
    return None
