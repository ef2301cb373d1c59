"""Import the user's Python code."""

import sys
from functools import reduce
from importlib import import_module, invalidate_caches
from importlib.machinery import PathFinder
from pathlib import Path
from typing import Any

from shoalmap.study.errors import StudyError, suggest


def import_object(reference: str, key: str) -> Any:
    """The object that `module:name` refers to. Failing to load it is the study's fault, not a point's."""
    module_name, name = reference.split(":")
    try:
        module = import_module(module_name)
    except Exception as error:
        missing = isinstance(error, ModuleNotFoundError) and error.name == module_name.split(".")[0]
        mend = " Put it beside the study file, or install it." if missing else ""
        raise StudyError(f"{key}: importing {module_name} failed: {type(error).__name__}: {error}.{mend}") from error
    try:
        return reduce(getattr, name.split("."), module)
    except AttributeError:
        public = [known for known, value in vars(module).items() if callable(value) and not known.startswith("_")]
        raise StudyError(f"{key}: {module_name} has no '{name}'. {suggest(name, public)}") from None


def import_beside(reference: str, key: str, folder: Path | None) -> Any:
    """As `import_object`, looking in `folder` first. The process may go on to load other studies."""
    if folder is None:
        return import_object(reference, key)
    name = reference.split(":")[0]
    invalidate_caches()
    beside, loaded = PathFinder.find_spec(name, [str(folder)]), sys.modules.get(name)
    if beside and loaded and "." not in name and beside.origin != getattr(loaded, "__file__", None):
        del sys.modules[name]  # Another study's module of the same name.
    sys.path.insert(0, str(folder))
    try:
        return import_object(reference, key)
    finally:
        sys.path.remove(str(folder))
