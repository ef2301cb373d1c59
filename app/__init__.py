"""Chart where a simulator crashes or breaks its limits, and find the best design in what is left."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from shoalmap.acquisitions.learner import Learner
    from shoalmap.acquisitions.strategies import Strategy
    from shoalmap.adapters.simulator import Crash, Lost, Run, Simulator
    from shoalmap.api import load, run, validate
    from shoalmap.study.errors import StudyError

__all__ = ["Crash", "Learner", "Lost", "Run", "Simulator", "Strategy", "StudyError", "load", "run", "validate"]

# Loaded on first use, so that the command line and each simulation's process start quickly.
_HOMES = {
    "Crash": "adapters.simulator",
    "Learner": "acquisitions.learner",
    "Lost": "adapters.simulator",
    "Run": "adapters.simulator",
    "Simulator": "adapters.simulator",
    "Strategy": "acquisitions.strategies",
    "StudyError": "study.errors",
    "load": "api",
    "run": "api",
    "validate": "api",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'shoalmap' has no attribute {name!r}")
    return getattr(import_module(f"shoalmap.{_HOMES[name]}"), name)
