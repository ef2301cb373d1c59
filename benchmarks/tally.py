"""A simulator that keeps its own record, to hold the ledger against; and the processes of a study."""

import os
import socket
import sys
import time
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import psutil
import yaml

SHOALMAP = [sys.executable, "-P", "-m", "shoalmap"]
MARK = "SHOALMAP_TALLY"
"""Set for a study's processes, so that they can be told from all others on the machine."""

# It crashes exactly where x > 0.7. The file `hold` keeps runs going, and `fault` is sourced to make trouble.
_SCRIPT = """#!/bin/sh
echo "$SHOALMAP_SEED" >> "$2/started"
while [ -e "$2/hold" ]; do sleep 0.05; done
[ -e "$2/fault" ] && . "$2/fault"
sleep "$3"
case $1 in 0.[789]*) code=3;; *) code=0; echo "y = $1";; esac
echo "$SHOALMAP_SEED" >> "$2/finished"
exit $code
"""


class TallyStudy:
    def __init__(self, folder: Path, seconds: str = "0", simulator: dict[str, Any] | None = None, **keys: Any) -> None:
        self.folder, self.tally = folder / "study", folder / "tally"
        self.path, self.results = self.folder / "study.yaml", self.folder / "study.results"
        self.env = os.environ | {MARK: str(folder)}
        for made in (self.folder, self.tally):
            made.mkdir(parents=True)
        (self.folder / "solver.sh").write_text(_SCRIPT)
        self.keys: dict[str, Any] = {
            "inputs": {"x": {"low": 0.01, "high": 0.999}},
            "simulator": {
                "command": ["sh", "solver.sh", "{{ x }}", str(self.tally), seconds],
                "read": {"y": {"after": "y ="}},
                **(simulator or {}),
            },
            "budget": 6,
            "initial": 2,
            "batch": 2,
            "strategy": "sobol",
            "cluster": {"workers": 2, "retry_delay": 0.05},
        }
        self.edit(**keys)

    def edit(self, simulator: dict[str, Any] | None = None, **keys: Any) -> None:
        self.keys |= keys
        self.keys["simulator"] |= simulator or {}
        self.path.write_text(yaml.safe_dump(self.keys))

    def seeds(self, event: str) -> Counter[int]:
        """How often the run with each seed has `started` or `finished`."""
        path = self.tally / event
        return Counter(map(int, path.read_text().split())) if path.exists() else Counter()

    def processes(self, word: str = "") -> list[psutil.Process]:
        """The living processes that were started with `env`, or by those, and have `word` in their command."""
        found = []
        for process in psutil.process_iter():
            with suppress(psutil.Error):
                if process.environ().get(MARK) == self.env[MARK] and word in " ".join(process.cmdline()):
                    found.append(process)
        return found

    def kill_all(self) -> None:
        for process in self.processes():
            with suppress(psutil.Error):
                process.kill()


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return int(probe.getsockname()[1])


def wait_until(condition: Callable[[], Any], seconds: float = 120) -> Any:
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited {seconds} s in vain")
        time.sleep(0.05)
    return value
