"""Linear algebra on one thread: quicker at these sizes, and the same to the last bit on any number of cores."""

from contextlib import AbstractContextManager
from functools import cache
from importlib import import_module
from typing import Any

from threadpoolctl import ThreadpoolController


@cache
def _controller() -> ThreadpoolController:
    # SciPy has a BLAS of its own, which the controller finds only if it is loaded.
    import_module("scipy.linalg")
    return ThreadpoolController()


def one_thread() -> AbstractContextManager[Any]:
    return _controller().limit(limits=1, user_api="blas")
