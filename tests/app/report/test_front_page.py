"""The report of a trade-off."""

import numpy as np
import pytest

MARKUP = "<b>$a_$</b>"
INPUTS = {"x": {"low": 1, "high": 100, "log": True}, "kind": {"choices": ["p", "q", "r"]}}


def simulate(x, kind):
    return "diverged" if x > 70 else {MARKUP: x, "b": x**0.5 + "pqr".index(kind), "c": "pqr".index(kind) - x / 9}


@pytest.mark.parametrize(("minimize", "pairs"), [([MARKUP], 1), ([MARKUP, "c"], 3)])
def test_it_draws_the_front_and_the_inputs_along_it(study, minimize, pairs):
    results = study(simulate, 14, INPUTS, minimize=minimize, maximize="b", replicates=2)
    front, figures = results.learner.front(), results.figures()
    (line,) = [line for line in figures["front"].axes[0].lines if line.get_label() == "on the front"]
    assert len(figures["front"].axes) == pairs and len(front) > 2
    assert list(line.get_xdata()) == [design.outputs[MARKUP] for design in front]
    kinds = np.asarray(figures["along"].axes[1].collections[0].get_offsets())[:, 1]
    assert list(kinds) == ["pqr".index(design.point["kind"]) for design in front]
    page = results.report().read_text()
    assert f"{len(front)} designs offer the best trade-offs" in page and "2 of 2" in page and MARKUP not in page


@pytest.mark.parametrize(
    ("most", "words"), [(-1, "No feasible design has been found"), (1, "One design is the best so far")]
)
def test_a_front_may_be_empty_or_one_design(study, most, words):
    results = study(lambda x: {"a": x, "b": 0}, 4, 1, minimize=["a", "b"], limits={"b": {"max": most}})
    assert words in results.report().read_text()
