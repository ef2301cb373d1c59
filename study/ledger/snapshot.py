"""Read a ledger that another machine is writing."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from shoalmap.study.heartbeat import names_in
from shoalmap.study.ledger.lock import is_held_elsewhere


@contextmanager
def safe_to_read(ledger: Path) -> Iterator[Path]:
    """The ledger, or a copy of it.

    Where locks hold only on one machine, SQLite would take the writer's journal for a dead one's, and undo its work.
    """
    if not is_held_elsewhere(ledger.parent):
        yield ledger
        return
    files, earlier = _read(ledger), None
    while files != earlier:
        files, earlier = _read(ledger), files
    with tempfile.TemporaryDirectory(prefix="shoalmap-") as scratch:
        for name, content in files.items():
            Path(scratch, name).write_bytes(content)
        yield Path(scratch, ledger.name)


def _read(ledger: Path) -> dict[str, bytes]:
    while True:
        names = {ledger.name, f"{ledger.name}-journal"} & set(names_in(ledger.parent))
        try:
            return {name: ledger.with_name(name).read_bytes() for name in sorted(names)}
        except FileNotFoundError:
            continue  # A write has just ended.
