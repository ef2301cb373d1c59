"""Keep our own use of Dask out of the logs of the program that we run in, and leave its loggers as they are."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from importlib import import_module

# Dask's coroutines inherit this from the thread that starts them, so the program's own Dask work is not affected.
_IS_OURS = ContextVar("shoalmap_dask", default=False)
_LIBRARIES = ("distributed", "tornado", "asyncio")


def import_dask() -> None:
    """Its import would set the levels and handlers of several loggers, unless it is given settings that do nothing."""
    import dask.config

    with dask.config.set(logging=dask.config.get("logging", {"version": 1, "incremental": True})):
        import_module("distributed")


@contextmanager
def unlogged() -> Iterator[None]:
    """Every event that Dask would report, the dispatcher handles."""

    def is_theirs(_: logging.LogRecord) -> bool:
        return not _IS_OURS.get()

    names = [name for name in list(logging.root.manager.loggerDict) if name.startswith(_LIBRARIES)]
    for name in names:
        logging.getLogger(name).addFilter(is_theirs)
    token = _IS_OURS.set(True)
    try:
        yield
    finally:
        _IS_OURS.reset(token)
        for name in names:
            logging.getLogger(name).removeFilter(is_theirs)
