"""`status --watch`: show the status afresh until the study stops running."""

import time
from contextlib import suppress

from rich.console import Console
from rich.live import Live
from rich.text import Text

from shoalmap.results import Results
from shoalmap.study.spec.loading import StudyFile

_EVERY_SECONDS = 2.0
_LOG_SECONDS = 30.0
# Reading a large ledger may take this share of the time.
_READING_SHARE = 0.1


def watch(file: StudyFile) -> None:
    """On a terminal it redraws in place. Elsewhere it prints when a run starts or ends, and now and then."""
    console, shown, shown_at = Console(), None, 0.0
    with suppress(KeyboardInterrupt), Live(console=console, auto_refresh=False, transient=True) as live:
        while True:
            began = time.monotonic()
            now = Results(file)
            if not now.holder:
                break
            news = (now.summary().runs, [run.id for run in now.activity.running])
            if console.is_terminal:
                live.update(Text(now.status()), refresh=True)
            elif news != shown or began > shown_at + _LOG_SECONDS:
                print(now.status(), end="\n\n", flush=True)
                shown, shown_at = news, began
            time.sleep(max(_EVERY_SECONDS, (time.monotonic() - began) / _READING_SHARE))
    print(Results(file).status())
