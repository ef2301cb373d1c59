"""Carries updates to Prefect in a thread of its own, so that an outage never holds up a study."""

import queue
import threading
import time
from collections.abc import Callable
from http import HTTPStatus

import httpx

Update = Callable[[], object]
_LONGEST_WAIT = 10.0


class UpdateQueue:
    """Sends updates in order. One that cannot reach the server is tried until it can."""

    def __init__(self, idle: Update, idle_seconds: float, say: Callable[[str], None]) -> None:
        self._idle, self._idle_seconds, self._say = idle, idle_seconds, say
        self._updates: queue.SimpleQueue[Update | None] = queue.SimpleQueue()
        self._closed = threading.Event()
        self._warned: set[str] = set()
        self._last_done: float | None = None
        self._failing = False
        self._thread = threading.Thread(target=self._work, name="prefect-updates", daemon=True)
        self._thread.start()

    def send(self, update: Update) -> None:
        self._updates.put(update)

    def close(self, patience: float, first_patience: float, give_up: Callable[[], bool]) -> bool:
        """Wait while updates get done, and say whether all were. A server that is starting gets `first_patience`."""
        self._updates.put(None)
        begun = time.monotonic()
        try:
            while self._thread.is_alive() and not give_up():
                waited = time.monotonic() - max(self._last_done or begun, begun)
                if waited > (patience if self._last_done or self._failing else first_patience):
                    break
                if waited > 2:
                    self._warn("waiting", "Waiting for Prefect to take the last updates.")
                self._thread.join(0.05)
            return not self._thread.is_alive()
        finally:
            self._closed.set()

    def _work(self) -> None:
        due = 0.0
        while not self._closed.is_set():
            try:
                update = self._updates.get(timeout=self._idle_seconds)
                if update is None:
                    return
                self._deliver(update)
            except queue.Empty:
                pass
            if time.monotonic() > due:
                self._deliver(self._idle)
                due = time.monotonic() + self._idle_seconds

    def _deliver(self, update: Update) -> None:
        wait = 0.5
        while not self._closed.is_set():
            try:
                update()
            except Exception as error:  # Prefect only shows the study, so no failure of it may stop one.
                if not _is_outage(error):
                    self._warn("refused", f"Prefect refused an update, and the study goes on: {error}")
                    return
                self._failing = True
                self._warn("outage", "Prefect does not answer. The study goes on, and Prefect is told when it is back.")
                self._closed.wait(wait)
                wait = min(2 * wait, _LONGEST_WAIT)
            else:
                self._last_done, self._failing = time.monotonic(), False
                return

    def _warn(self, kind: str, message: str) -> None:
        if kind not in self._warned and not self._closed.is_set():
            self._warned.add(kind)
            self._say(message.splitlines()[0])


def _is_outage(error: Exception) -> bool:
    if isinstance(error, httpx.HTTPStatusError):
        return error.response.status_code > HTTPStatus.INTERNAL_SERVER_ERROR or error.response.status_code in (408, 429)
    return isinstance(error, httpx.TransportError)
