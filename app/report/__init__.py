"""The report: one page that opens offline, and its figures for notebooks and Prefect."""

from pathlib import Path
from typing import TYPE_CHECKING
from weakref import WeakKeyDictionary

from matplotlib.figure import Figure

from shoalmap.report.drawing import Picture
from shoalmap.report.page import Page
from shoalmap.study.files import replacing

if TYPE_CHECKING:
    from shoalmap.results import Results

_maps: "WeakKeyDictionary[Results, Picture | None]" = WeakKeyDictionary()
"""The map that the report drew, for as long as its results are in use."""


def write_report(results: "Results") -> Path:
    """Write report.html in the results folder. A reader finds the old page or the whole new one."""
    page, path = Page(results), results.file.results / "report.html"
    html = page.html()
    _maps[results] = page.figures.get("map")
    path.parent.mkdir(parents=True, exist_ok=True)
    with replacing(path) as partial:
        partial.write_text(html, encoding="utf-8", errors="replace")
    return path


def figures(results: "Results") -> dict[str, Figure]:
    """Those of map, pairs, limits, progress, validation and time that the study has something to show in."""
    return dict(Page(results).figures)


def map_png(results: "Results") -> bytes | None:
    """None while no run has finished."""
    figure = _maps[results] if results in _maps else Page(results).figures.get("map")
    return figure.rendered("png") if figure else None
