"""A local Dask worker. It reads its settings from standard input, and ends when that closes: with the driver."""

import asyncio
import json
import logging
import os
import sys

from shoalmap.adapters.supervision.attempt import WORKER_LAUNCHER
from shoalmap.flows.parent_watch import end_with_parent


async def _work() -> None:
    WORKER_LAUNCHER.start()
    # Imported after the launcher starts, so that the two load side by side.
    import dask.config
    from distributed import Security, Worker

    settings = json.loads(sys.stdin.buffer.readline())
    end_with_parent()
    dask.config.set(settings["config"])
    logging.getLogger("distributed").setLevel(logging.ERROR)
    worker = await Worker(
        settings["address"],
        name=f"local-{os.getpid()}",
        nthreads=settings["threads"],
        security=Security(require_encryption=True, **settings["tls"]),
        host="127.0.0.1",
        dashboard_address="127.0.0.1:0",
        memory_limit=0,
    )
    await worker.finished()
    os._exit(0)


if __name__ == "__main__":
    asyncio.run(_work())
