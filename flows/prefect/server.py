"""A Prefect server of our own, for users who have configured none."""

import os
import secrets
import socket
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from shoalmap.flows.parent_watch import end_with_parent

NO_TELEMETRY = {"DO_NOT_TRACK": "1", "PREFECT_SERVER_ANALYTICS_ENABLED": "false"}


def forbid_telemetry() -> None:
    """Prefect reports usage from its import onward, so this comes first. What the user has set stands."""
    for name, value in NO_TELEMETRY.items():
        os.environ.setdefault(name, value)


@dataclass(frozen=True)
class Server:
    url: str
    password: str
    """Loopback is open to every user of a machine, and Prefect's API can run code."""
    process: subprocess.Popen[bytes]

    @property
    def api_url(self) -> str:
        return f"{self.url}/api"


@contextmanager
def own_server(log_path: Path, *, scheduling: bool) -> Iterator[Server]:
    """Start a server that ends with this process, and do not wait for it: requests queue on its socket.

    It uses Prefect's usual database, so `prefect server start` shows the runs afterwards.
    With `scheduling`, it also has Prefect's scheduler and its pages.
    """
    password = f"shoalmap:{secrets.token_urlsafe(24)}"
    with socket.create_server(("127.0.0.1", 0)) as listener, log_path.open("wb") as log:
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        settings = {"PREFECT_SERVER_API_AUTH_STRING": password, "PREFECT_UI_API_URL": f"{url}/api"}
        process = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__, str(listener.fileno()), "scheduling" if scheduling else "plain"],
            env=NO_TELEMETRY | dict(os.environ) | settings,
            stdin=subprocess.PIPE,
            stdout=log,
            stderr=log,
            pass_fds=[listener.fileno()],
            start_new_session=True,
        )
    try:
        yield Server(url, password, process)
    finally:
        process.kill()
        process.communicate()


def _serve(listener: socket.socket, *, scheduling: bool) -> None:
    end_with_parent()
    os.nice(5)  # Simulations come first.
    import uvicorn
    from filelock import FileLock
    from prefect.server.api.server import create_app
    from prefect.settings import get_current_settings

    home = get_current_settings().home
    home.mkdir(parents=True, exist_ok=True)
    # Two studies that start together would both create the database's tables.
    starting = FileLock(home / "shoalmap-server.lock")
    starting.acquire()

    class Uvicorn(uvicorn.Server):
        async def startup(self, sockets: list[socket.socket] | None = None) -> None:
            await super().startup(sockets)
            starting.release()

    Uvicorn(uvicorn.Config(create_app(ephemeral=not scheduling, final=True), log_level="warning")).run([listener])


if __name__ == "__main__":
    _serve(socket.socket(fileno=int(sys.argv[1])), scheduling=sys.argv[2] == "scheduling")
