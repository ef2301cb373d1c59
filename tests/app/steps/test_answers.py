import json

import pytest

import shoalmap
from shoalmap.answers import describe_box, design_from


@pytest.fixture
def mapped(wing):
    wing.edit(limits={"CL": {"max": 1}})
    rows = [(alpha, camber) for alpha in (0, 3, 6, 9) for camber in (0.01, 0.03, 0.06)]
    wing.add(
        "alpha,camber,CL\n" + "".join(f"{alpha},{camber},{0.11 * alpha + 10 * camber}\n" for alpha, camber in rows)
    )
    return wing


def test_the_box_is_shown_and_validated(mapped, cli):
    box = json.loads(cli("box", mapped.path, "--json", "--around", "3").stdout)
    assert box["camber"] == [0.01, 0.06] and 3 < box["alpha"][1] < 0.4 / 0.11
    around = design_from(mapped.load(), "--around", ["2", "camber=0.06"])
    assert around == {"alpha": 0, "camber": 0.06}
    assert f"alpha   0 to {box['alpha'][1]}" in describe_box(mapped.load(), box, 0.95, around)

    tested = (
        shoalmap.validate(mapped.path, 4, untracked=True, box=True, around=around).summary().as_json()["validation"]
    )
    assert (tested["box"], tested["box_share"]["estimate"], tested["too_sure"]) == (box, 1, False)
    assert [alpha <= box["alpha"][1] for alpha, *_ in mapped.calls()] == [True] * 4


def test_which_inputs_matter(mapped, cli):
    shown = cli("sensitivity", mapped.path).stdout.splitlines()
    assert shown[3:6] == ["CL        first  total", "  alpha    0.90   0.90", "  camber   0.10   0.10"]
