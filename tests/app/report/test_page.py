import base64
import html
import io
import re
import shutil
import sys
from itertools import cycle
from xml.etree import ElementTree

import pytest
from matplotlib.image import imread
from playwright.sync_api import sync_playwright

import shoalmap
from shoalmap.report import map_png
from shoalmap.report.page import Page
from shoalmap.study.ledger.outcome import Outcome, Status
from shoalmap.study.ledger.record import Stint

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning", "error::UserWarning")

LIMIT = {"limits": {"y": {"max": 0.5}}}
MIXED = {
    "dt": {"low": 1e-4, "high": 1, "log": True},
    "cells": {"low": 1, "high": 500, "integer": True, "log": True},
    "scheme": {"choices": ["euler", 4, True]},
    "g": {"value": 9.81},
}
SEEDS = cycle([{}, {}, "gust"])
MARKUP = '<img src=x onerror="document.title=1"></pre></style><script>document.title=1</script>'
FLAGS = "--disable-gpu --disable-quic --no-first-run --disable-background-networking --disable-component-update"


def text_of(results):
    page = re.sub(r"<style>.*?</style>|<[^>]*>", "", results.report().read_text(), flags=re.DOTALL)
    return " ".join(html.unescape(page).split())


@pytest.mark.parametrize(
    ("simulate", "count", "keys", "expected"),
    [
        (None, 0, {}, "No run has finished yet."),
        (lambda *_: Outcome(Status.ERROR, "no such program"), 1, {}, "error: no such program"),
        (lambda *_: {"other": 1}, 3, LIMIT, "3 runs left out of the models"),
        (lambda *_: {"y": 0}, 1, {"minimize": "y"}, "The search has only begun"),
        (lambda *_: "exit code 3", 8, {"minimize": "y", "inputs": 3, **LIMIT}, "Every run crashed."),
        (lambda *_: {}, 8, {}, "No run crashed."),
        (lambda *_: {"y": 1}, 8, {"maximize": "y", **LIMIT}, "No run has met every limit."),
        (lambda x: "stall" if x > 0.7 else {"y": x}, 20, {"inputs": 1, **LIMIT}, "a run crashes when x0 is above 0."),
        (lambda dt, *_: "" if dt > 0.1 else {}, 30, {"inputs": MIXED, "require": "dt * cells < 9"}, "no cause given"),
        (lambda *_: next(SEEDS), 6, {"replicates": 3}, "2 of 3"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_every_kind_of_study_gets_a_page(study, simulate, count, keys, expected):
    assert expected in text_of(study(simulate, count, **keys))


def test_runs_outside_narrowed_bounds_do_not_stretch_the_map(study):
    path = study(lambda x, y: "crash" if x > 0.3 else {}, 20).file.path
    path.write_text(path.read_text().replace("high: 1", "high: 0.5"))
    axes = shoalmap.load(path).figures()["map"].axes[0]
    assert axes.get_xlim() == axes.get_ylim() == (0, 0.5)
    assert max(line.get_xydata().max() for line in axes.lines) <= 0.5


def test_the_map_is_blue_where_it_is_safe_and_is_drawn_once(study, monkeypatch):
    inputs = {"across": {"low": 1, "high": 100, "log": True}, "up": {"low": -1, "high": 0}}
    results = study(lambda across, up: {} if across < 10 and up > -0.5 else "crash", 50, inputs)
    results.report()
    monkeypatch.delattr(Page, "figures")
    pixels = imread(io.BytesIO(map_png(results)))
    blue = pixels[..., 2] > pixels[..., 0] + 0.2
    height, width = blue.shape
    left, right, top, bottom = (slice(int(a * size), int(b * size)) for a, b, size in [
        (0.15, 0.35, width), (0.6, 0.8, width), (0.1, 0.3, height), (0.6, 0.8, height)
    ])  # fmt: skip
    assert blue[top, left].mean() > 0.8
    assert max(blue[top, right].mean(), blue[bottom, left].mean(), blue[bottom, right].mean()) < 0.05
    assert "matplotlib.pyplot" not in sys.modules
    assert sorted(path.name for path in results.file.results.glob("report*")) == ["report.html"]


@pytest.fixture
def marked_up(study):
    """A study with every section, whose every name and log is markup or broken mathtext."""

    def simulate(x, *_):
        times = {"host": f"{MARKUP}{x > 0.5}", "started": 10 * x, "ended": 11 * x}
        if x > 0.7:
            return Outcome(Status.CRASHED, f"cause {MARKUP}", log_tail=f"\x1b[31mlog {MARKUP}", **times)
        return Outcome(Status.OK, outputs={"$\\oops$<b>": x, "_f $^$": -x}, **times)

    inputs = {
        f"$\\frac$ {MARKUP}": {"low": 0, "high": 1, "unit": "$_$<i>"},
        "高さ\x07": {"low": 0, "high": 1},
        "kind": {"choices": ["$}$", "<u>"]},
    }
    limits = {"$\\oops$<b>": {"max": 0.6}}
    return study(simulate, 25, inputs, [Stint(0, 12, 2, 24, 1, MARKUP)], name=MARKUP, limits=limits, minimize="_f $^$")


def test_names_stay_text_in_every_figure(marked_up):
    figures = marked_up.figures()
    assert list(figures) == ["map", "pairs", "limits", "progress", "validation", "time"]
    assert figures["map"]._repr_png_().startswith(b"\x89PNG")
    images = re.findall(r'base64,([^"]*)', marked_up.report().read_text())
    texts = {text for image in images for text in ElementTree.fromstring(base64.b64decode(image)).itertext()}
    assert {"$}$", "<u>", "$\\oops$<b>", "_f $^$"} <= texts


def test_markup_stays_text_in_a_browser(marked_up, needs):
    needs("chromium")
    crashed = next(run for run in marked_up.runs if run.outcome.status is Status.CRASHED)
    crashed.folder(marked_up.file.results).mkdir(parents=True)
    address, requests = marked_up.report().as_uri(), []
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=shutil.which("chromium"), args=[*FLAGS.split(), "--disable-sync"]
        )
        # With the page's own policy off, so that the escaping is what is tested.
        page = browser.new_page(bypass_csp=True)
        page.on("request", lambda request: requests.append(request.url))
        page.goto(address)
        assert page.inner_text("h1") == MARKUP and page.title().startswith(MARKUP)
        page.click("#causes summary")
        assert page.locator("pre").first.inner_text() == f"log {MARKUP}"
        assert page.locator("script, u, [onerror]").count() == 0
        # The folders of the other runs do not exist.
        link = page.locator("a").evaluate("link => link.href")
        assert link == crashed.folder(marked_up.file.results).as_uri() + "/"
        assert page.eval_on_selector_all("img", "all => all.map(image => image.naturalWidth > 0)") == [True] * 6
        sections = page.eval_on_selector_all("section", "all => all.map(section => section.id)")
        assert sections == [
            "outcome",
            "progress",
            "map",
            "influence",
            "crash_rules",
            "causes",
            "limits",
            "models",
            "time",
        ]
        page.set_viewport_size({"width": 390, "height": 800})
        assert page.evaluate("document.documentElement.scrollWidth") == 390
    assert [url for url in requests if not url.startswith("data:")] == [address]


def test_the_dashed_lines_are_levels_of_the_objective(study):
    axes = study(lambda x, y: {"cost": 100 + 50 * x + y}, 12, minimize="cost").figures()["map"].axes[0]
    levels = [float(text.get_text()) for text in axes.texts]
    assert levels and all(100 < level < 151 for level in levels)
