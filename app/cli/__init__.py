"""The command line. Each command imports what it needs, so that help and `status` answer at once."""

import atexit
import gc
import sys

from shoalmap.cli import amending, answers, checking, repairing, results, running, tables, validating  # noqa: F401  Each adds its commands.
from shoalmap.cli.common import app
from shoalmap.study.errors import StudyError


def main() -> None:
    # Searching the libraries' objects for cycles, as they load and again at exit, is a third of a short command's time.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    sys.stdout.reconfigure(encoding="utf-8")  # type: ignore[union-attr]
    try:
        app(prog_name="shoalmap")
    except (StudyError, OSError) as error:
        print(f"shoalmap: {error}", file=sys.stderr)
        sys.exit(2)
