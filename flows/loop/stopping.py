"""Ctrl-C and SIGTERM, as requests that the study loop acts on."""

import math
import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

_TIDYING_SECONDS = 6.0


class Interrupted(KeyboardInterrupt):
    """The study was stopped on request. Running it again resumes."""


class Stop:
    def __init__(self) -> None:
        self.gently = False
        """Start nothing new, and let running simulations finish."""
        self.at_once = False
        """End running simulations too."""
        self._may_raise = self._terminated = False
        self._deadline = math.inf

    def now(self) -> None:
        self.gently = self.at_once = True
        self._deadline = min(self._deadline, time.monotonic() + _TIDYING_SECONDS)

    @property
    def overdue(self) -> bool:
        """Whether a stop at once has had all the time that tidying up may take."""
        return time.monotonic() > self._deadline

    @contextmanager
    def on_signals(self) -> Iterator[None]:
        in_main_thread = threading.current_thread() is threading.main_thread()
        numbers = (signal.SIGINT, signal.SIGTERM) if in_main_thread else ()
        previous = {number: signal.signal(number, self._handle) for number in numbers}
        try:
            yield
        finally:
            for number, handler in previous.items():
                signal.signal(number, handler)
            # The caller's own handler learns of it now: it may have its own tidying to do.
            if self._terminated and callable(handler := previous[signal.SIGTERM]):
                handler(signal.SIGTERM, None)

    @contextmanager
    def anywhere(self) -> Iterator[None]:
        """Around long work that is safe to abandon, such as a fit: a stop at once does not wait for it."""
        self._may_raise = True
        try:
            yield
        finally:
            self._may_raise = False

    def _handle(self, number: int, _: Any) -> None:
        self._terminated |= number == signal.SIGTERM
        if self.gently or self._terminated:
            self.now()
        self.gently = True
        if self.at_once and self._may_raise:
            self._may_raise = False
            raise Interrupted
