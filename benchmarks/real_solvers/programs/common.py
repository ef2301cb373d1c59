"""What the solvers share. Each takes a point of the unit cube and a generator, and gives None where it fails."""

import subprocess
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

Outputs = dict[str, float] | None


def linear(share: Any, low: float, high: float) -> Any:
    return low + share * (high - low)


def geometric(share: Any, low: float, high: float) -> Any:
    return low * (high / low) ** share


def run(command: Sequence[str], files: Mapping[str, str], typed: str = "", result: str | None = None) -> str:
    """Run a program beside `files`, and return the file `result` or else what it printed. Nothing, if it hangs."""
    with tempfile.TemporaryDirectory() as folder:
        for name, text in files.items():
            Path(folder, name).write_text(text)
        try:
            done = subprocess.run(command, input=typed, cwd=folder, text=True, capture_output=True, timeout=60)
        except subprocess.TimeoutExpired:
            return ""
        return Path(folder, result).read_text() if result else done.stdout
