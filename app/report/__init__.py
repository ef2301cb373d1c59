"""The report: one page that opens offline, and its figures for notebooks and Prefect."""

from pathlib import Path
from weakref import WeakKeyDictionary

from matplotlib.figure import Figure

from shoalmap.report.drawing import Picture
from shoalmap.report.page import Page
from shoalmap.snapshot import Snapshot
from shoalmap.study.files import replacing

_maps: WeakKeyDictionary[Snapshot, Picture | None] = WeakKeyDictionary()
"""The map that the report drew, for as long as its results are in use."""


def write_report(results: Snapshot) -> Path:
    """Write report.html in the results folder. A reader finds the old page or the whole new one."""
    page, path = Page(results), results.file.results / "report.html"
    html = page.html()
    _maps[results] = page.figures.get("map")
    path.parent.mkdir(parents=True, exist_ok=True)
    with replacing(path) as partial:
        partial.write_text(html, encoding="utf-8", errors="replace")
    return path


def figures(results: Snapshot) -> dict[str, Figure]:
    """Those of map, pairs, limits, progress, validation and time that the study has something to show in."""
    return dict(Page(results).figures)


def map_png(results: Snapshot) -> bytes | None:
    """None while no run has finished."""
    figure = _maps[results] if results in _maps else Page(results).figures.get("map")
    return figure.rendered("png") if figure else None
