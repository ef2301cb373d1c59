"""The script in each run's folder that repeats the run by hand."""

import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from shlex import quote

from shoalmap.adapters.launchers import is_mpi
from shoalmap.adapters.processes import thread_limits
from shoalmap.adapters.simulator import Run
from shoalmap.study.spec.simulator import SimulatorKeys

SCRIPT = "repeat.sh"
_OPENING = """#!/bin/sh
# Repeats this run in a new folder, so that the study's results stay as they are. Usage: sh repeat.sh [FOLDER]
set -e
run=$(cd "$(dirname "$0")" && pwd)
if [ $# = 0 ]; then set -- "$(mktemp -d)"; else mkdir -- "$1"; fi
cd -- "$1"
echo "Repeating in $PWD" >&2"""


def write_script(run: Run, keys: SimulatorKeys, env: Mapping[str, str], commands: Sequence[Sequence[str]] = ()) -> None:
    """`commands` are the words of each step under `keys.command`. A file of the user's own with that name stays."""

    def spelt(word: str) -> str:
        return '"$PWD"'.join(map(quote, word.split(str(run.dir))))

    threads = thread_limits(1 if any(map(is_mpi, commands)) else run.cores)
    variables = {**threads, "SHOALMAP_SEED": str(run.seed), "SHOALMAP_SLOT": "0", **env}
    lines = [
        _OPENING,
        f'export PATH="$PATH":{quote(str(Path(sys.executable).parent))}',
        *(f"export {name}={spelt(value)}" for name, value in variables.items() if name.isidentifier()),
        f"# {'Write the input files' if commands else 'Call the simulator'}, from the study's files as they are now.",
        f'{quote(sys.executable)} -P -u -m shoalmap.adapters.supervision.by_hand "$run"',
        *["set +e"] * (keys.exit_codes != (0,)),
    ]
    for step, words in zip(keys.command or (), commands, strict=True):
        streams = f"< {quote(step.stdin or '/dev/null')}" + (f" > {quote(step.stdout)}" if step.stdout else "")
        lines.append(f"{' '.join(map(spelt, words))} {streams}")
    if not (script := run.dir / SCRIPT).exists():
        script.write_text("\n".join([*lines, ""]))
        script.chmod(script.stat().st_mode | 0o110)
