"""A Prefect server of our own, for users who have configured none."""

import asyncio
import os
import re
import secrets
import shutil
import socket
import sqlite3
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, nullcontext, suppress
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

from shoalmap.flows.parent_watch import end_with_parent
from shoalmap.study.files import replacing
from shoalmap.study.ledger.lock import hold

_DATABASE = "prefect.db"
_USERS_DATABASE = re.compile(r"PREFECT_(\w+_DATABASE_|PROFILE)")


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

    Its home, with its database, is a folder beside the log. It never opens the user's own database, which it would
    migrate, and which two machines must not open at once. With `scheduling`, it also has Prefect's scheduler and pages.
    """
    home = log_path.absolute().with_name("prefect-served" if scheduling else "prefect")
    home.mkdir(exist_ok=True)
    # A study's own lock guards the other home.
    with hold(home) if scheduling else nullcontext(), _started(home, log_path, scheduling=scheduling) as server:
        yield server


@contextmanager
def _started(home: Path, log_path: Path, *, scheduling: bool) -> Iterator[Server]:
    password = f"shoalmap:{secrets.token_urlsafe(24)}"
    with socket.create_server(("127.0.0.1", 0)) as listener, log_path.open("wb") as log:
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        settings = {
            "PREFECT_HOME": str(home),
            # Relative, because a URL cannot hold every path.
            "PREFECT_SERVER_DATABASE_CONNECTION_URL": f"sqlite+aiosqlite:///{_DATABASE}",
            "PREFECT_SERVER_DATABASE_MIGRATE_ON_START": "false",
            "PREFECT_SERVER_REGISTER_BLOCKS_ON_START": "false",
            "PREFECT_SERVER_API_AUTH_STRING": password,
            "PREFECT_UI_API_URL": f"{url}/api",
        }
        inherited = {name: value for name, value in os.environ.items() if not _USERS_DATABASE.match(name)}
        process = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__, str(listener.fileno()), "scheduling" if scheduling else "plain"],
            env=inherited | settings,
            cwd=home,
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


async def _serve(listener: socket.socket, *, scheduling: bool) -> None:
    end_with_parent()
    os.nice(5)  # Simulations come first.
    import uvicorn
    from prefect.server.api.server import create_app

    await _prepare_database()
    app = create_app(ephemeral=not scheduling, final=True)
    await uvicorn.Server(uvicorn.Config(app, log_level="warning")).serve([listener])


async def _prepare_database() -> None:
    """One that is damaged, or that a newer Prefect has opened, is kept under another name, and a new one is begun."""
    from alembic.util import CommandError
    from prefect.server.database import provide_database_interface
    from sqlalchemy.exc import DatabaseError

    # Creating the tables takes 4 s, so an empty database is kept for the next study.
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    empty, is_new = cache / "shoalmap" / f"prefect-{version('prefect')}.db", not any(Path().glob(f"{_DATABASE}*"))
    if is_new and empty.exists():
        shutil.copyfile(empty, _DATABASE)
    database = provide_database_interface()
    try:
        await database.create_db()
    except (CommandError, DatabaseError) as error:
        await (await database.engine()).dispose()
        kept = Path(time.strftime("earlier-%Y%m%d-%H%M%S")).absolute()
        kept.mkdir()
        for path in Path().glob(f"{_DATABASE}*"):
            path.rename(kept / path.name)
        print(f"This Prefect cannot open the database ({error}). It is now in {kept}.", flush=True)
        await database.create_db()
    if is_new and not empty.exists():
        with suppress(OSError, sqlite3.Error), closing(sqlite3.connect(_DATABASE)) as made:
            empty.parent.mkdir(parents=True, exist_ok=True)
            with replacing(empty) as partial:
                made.execute("VACUUM INTO ?", [str(partial)])


if __name__ == "__main__":
    asyncio.run(_serve(socket.socket(fileno=int(sys.argv[1])), scheduling=sys.argv[2] == "scheduling"))
