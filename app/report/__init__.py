"""The report: one page that opens offline, and its figures for notebooks and Prefect."""

from pathlib import Path
from weakref import WeakKeyDictionary

from matplotlib.figure import Figure

from shoalmap.report.drawing import Picture
from shoalmap.report.page import Page
from shoalmap.report.slices import Slice
from shoalmap.snapshot import Snapshot
from shoalmap.study.files import replacing

__all__ = ["Slice", "figures", "map_png", "write_report"]

_maps: WeakKeyDictionary[Snapshot, Picture | None] = WeakKeyDictionary()
"""The map that the report drew, for as long as its results are in use."""


def write_report(results: Snapshot, wanted: Slice) -> Path:
    """Write report.html in the results folder. A reader finds the old page or the whole new one."""
    page, path = Page(results, wanted), results.file.results / "report.html"
    html = page.html()
    _maps[results] = _map_of(page)
    path.parent.mkdir(parents=True, exist_ok=True)
    with replacing(path) as partial:
        partial.write_text(html, encoding="utf-8", errors="replace")
    return path


def figures(results: Snapshot, wanted: Slice) -> dict[str, Figure]:
    """Only those that the study has something to show in."""
    return dict(Page(results, wanted).figures)


def map_png(results: Snapshot) -> bytes | None:
    """The figure that best shows the answer, for Prefect. None while no run has finished."""
    figure = _maps[results] if results in _maps else _map_of(Page(results, Slice()))
    return figure.rendered("png") if figure else None


def _map_of(page: Page) -> Picture | None:
    """Under uncertain inputs, the map of single runs is not the answer."""
    return next((page.figures[name] for name in ("designs", "failure", "map") if name in page.figures), None)
