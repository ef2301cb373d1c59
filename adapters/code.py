"""Find the user's Python code: to notice when it changes."""

import ast
import sys
from importlib.machinery import PathFinder
from pathlib import Path


def module_files(module_name: str, study_dir: Path) -> set[Path]:
    """The source of a module, with what it imports from its own package or folder. Nothing is imported."""
    found: set[Path] = set()
    files = _locate(module_name, [str(study_dir), *sys.path])
    for file in files:
        depth = len(module_name.split(".")) - (files[-1].name != "__init__.py")
        root = files[-1].parents[depth]
        installed = root.name in ("site-packages", "dist-packages")
        _follow(file, root, module_name.split(".")[0] if installed else "", found)
    return found


def script_files(script: Path) -> set[Path]:
    """A script, with the Python modules beside it that it imports."""
    found: set[Path] = set()
    _follow(script, script.parent, "", found)
    return found


def _locate(module_name: str, search: list[str]) -> list[Path]:
    """The files of a module and of the packages above it."""
    files = []
    for part in module_name.split("."):
        spec = PathFinder.find_spec(part, search)
        if spec is None:
            break
        if spec.origin:
            files.append(Path(spec.origin))
        search = [str(Path(folder) / part) for folder in search]
    return files


def _follow(file: Path, root: Path, package: str, found: set[Path]) -> None:
    if file in found:
        return
    found.add(file)
    if file.suffix != ".py":
        return
    try:
        tree = ast.parse(file.read_bytes())
    except SyntaxError:
        return  # Running it reports this, and it may be written for another Python.
    for node in ast.walk(tree):
        if isinstance(node, ast.Import | ast.ImportFrom):
            stem = f"{node.module}." if isinstance(node, ast.ImportFrom) and node.module else ""
            level = getattr(node, "level", 0)
            for name in (stem + alias.name for alias in node.names):
                if level or not package or name.split(".")[0] == package:
                    for other in _locate(name, [str(file.parents[level - 1] if level else root)]):
                        _follow(other, root, package, found)
