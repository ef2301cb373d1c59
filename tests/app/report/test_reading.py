"""What a reader must find in the report, and must not be tripped by."""

import io
import re

import numpy as np
import pytest
from matplotlib.image import imread
from matplotlib.patheffects import withTickedStroke
from typer.testing import CliRunner

from shoalmap import StudyError
from shoalmap.cli import app
from shoalmap.study.ledger.outcome import Outcome, Status
from shoalmap.study.ledger.record import Stint

INPUTS = {
    "re": {"low": 1e5, "high": 3e6, "log": True},
    "load": {"low": 0, "high": 2e6},
    "gap": {"low": 1e-4, "high": 0.02, "unit": "m"},
    "g": {"value": 9.81},
}


def opening(results, **options):
    page = results.report(**options).read_text()
    return " ".join(
        re.sub(r"<[^>]*>|&nbsp;", " ", page[page.index('id="answer"') : page.index('class="verdict')]).split()
    )


def sloped(re, load, gap, g):
    return Outcome(Status.OK, outputs={"y": load / 2e6 + 25 * gap, "z": re}, started=0, ended=load / 1e5)


@pytest.fixture
def mapped(study):
    return study(sloped, 20, INPUTS, [Stint(0, 20, 2, 40, 1)], limits={"y": {"max": 0.6}, "z": {"min": 2e5}})


def test_a_map_opens_with_one_share_and_on_request_the_box(study):
    results = study(lambda x: {"y": x}, 12, 1, limits={"y": {"max": 0.4}})
    text = opening(results, box=True, confidence=0.8)
    low, high = results.safe_box(0.8)["x0"]
    assert "About 40% of the possible designs are feasible." in text and "y ≤ 0.4" in text
    assert f"x0 {low:g} to {high:g}" in text and "at least 80% sure" in text
    (drawn,) = results.figures(box=True, confidence=0.8)["map"].axes[0].patches
    assert tuple(drawn.get_bbox().intervalx) == pytest.approx((low, high))


def test_an_optimisation_opens_with_its_best_design(study):
    results = study(lambda x: {"cost": 1 + x}, 6, 1, minimize="cost")
    best = results.summary().best
    text = opening(results)
    assert f"The lowest cost of any feasible design tried is {best['outputs']['cost']:.4g}." in text
    assert f"run {best['run']}" in text


def test_no_axis_mixes_styles_and_only_the_maps_are_blue(mapped):
    for name, figure in mapped.figures().items():
        pixels = imread(io.BytesIO(figure.rendered("png")))
        for axes in figure.axes:
            for axis in (axes.xaxis, axes.yaxis):
                labels = {label.get_text() for label in axis.get_ticklabels()} - {"", "0"}
                assert len({"e" in label for label in labels}) <= 1, (name, labels)
        assert (pixels[..., 2] > pixels[..., 0] + 0.25).any() == (name in ("map", "pairs", "limits")), name


def test_the_limits_are_drawn_on_the_same_colours_as_the_map(mapped):
    figures = mapped.figures()
    for of_map, of_limits in zip(figures["map"].axes[:3], figures["limits"].axes, strict=False):
        np.testing.assert_array_equal(of_map.images[0].get_array(), of_limits.images[0].get_array())
        assert any(
            isinstance(one, withTickedStroke) for line in of_limits.collections for one in line.get_path_effects()
        )


@pytest.mark.parametrize(("gap", "border"), [(0.004, 1e6), (0.016, 4e5)])
def test_the_slice_is_where_the_user_puts_it(mapped, gap, border):
    axes, _ = mapped.figures(axes=["load", "re"], at={"gap": gap})["map"].axes
    assert (axes.get_xlabel(), axes.get_ylabel()) == ("load", "re")
    assert float(axes.get_title().split()[2]) == gap
    assert (axes.images[0].get_array()[-1] > 0.5).mean() == pytest.approx(border / 2e6, abs=0.02)


def test_the_command_slices_through_a_run(mapped):
    words = ["report", str(mapped.file.path), "--axes", "load", "--at", "3,gap=0.0125"]
    assert CliRunner().invoke(app, words, catch_exceptions=False).exit_code == 0
    page = (mapped.file.results / "report.html").read_text()
    values = re.findall(r'<td>(?:re|gap)</td><td class="n">([^ <]*)', page)
    assert list(map(float, values)) == pytest.approx([mapped.runs[2].point["re"], 0.0125], rel=1e-3)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"axes": ["lode"]}, "axes: 'lode' is not an input.*load"),
        ({"axes": ["g"]}, "has a fixed value"),
        ({"axes": ["re", "re"]}, "each once"),
        ({"at": {"gap": 3}}, "at: input 'gap': found 3. Give a value from 1e-4 to 0.02 m"),
        ({"at": {"gap": "wide"}}, "not a finite number"),
        ({"confidence": 95}, "between 0 and 1"),
        ({"at": 3}, "Give a dict"),
    ],
)
def test_a_wrong_slice_is_refused(mapped, options, message):
    with pytest.raises(StudyError, match=message):
        mapped.report(**options)
