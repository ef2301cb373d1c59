import math
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from gest_api.vocs import VOCS, ContinuousVariable

from shoalmap import StudyError
from shoalmap.gest import ShoalmapGenerator

SQUARE = {"x": [0, 1], "y": [0, 1]}
ENSEMBLE = """
import numpy as np
from gest_api.vocs import VOCS
from libensemble import Ensemble
from libensemble.alloc_funcs.start_only_persistent import only_persistent_gens
from libensemble.specs import AllocSpecs, ExitCriteria, GenSpecs, LibeSpecs, SimSpecs
from shoalmap.gest import ShoalmapGenerator

def simulate(point, **_):
    return {"load": float("nan") if point["x"] > 0.7 else point["gain"] * (point["x"] + point["y"])}

if __name__ == "__main__":
    vocs = VOCS(variables={"x": [0, 1], "y": [0, 1]}, constants={"gain": 2.0}, constraints={"load": ["LESS_THAN", 2]})
    generator = ShoalmapGenerator(vocs, seed=1)
    ensemble = Ensemble(
        sim_specs=SimSpecs(simulator=simulate, vocs=vocs),
        gen_specs=GenSpecs(generator=generator, vocs=vocs, batch_size=4),
        alloc_specs=AllocSpecs(alloc_f=only_persistent_gens),
        exit_criteria=ExitCriteria(sim_max=32),
        libE_specs=LibeSpecs(nworkers=2, comms="local", gen_on_manager=True, final_gen_send=True),
    )
    history, _, flag = ensemble.run()
    assert flag == 0
    grid = [{"x": x, "y": y} for x in np.linspace(0, 1, 30) for y in np.linspace(0, 1, 30)]
    truth = [point["x"] <= 0.7 and point["x"] + point["y"] <= 1 for point in grid]
    right = (generator.learner.predict(grid)["feasible"] == truth).mean()
    print(history["sim_ended"].sum(), len(generator.learner.history), np.isnan(history["load"]).sum(), right)
"""


def test_libensemble_drives_it_to_a_good_map(tmp_path):
    (tmp_path / "ensemble.py").write_text(ENSEMBLE)
    done = subprocess.run([sys.executable, "ensemble.py"], cwd=tmp_path, capture_output=True, text=True, timeout=400)
    assert done.returncode == 0, done.stderr
    simulated, told, crashed, right = map(float, done.stdout.split()[-4:])
    assert simulated == 32 and told >= 28 and crashed > 0
    assert right > 0.95


def test_a_vocs_becomes_the_same_problem():
    vocs = VOCS(
        variables={
            "dt": [0.001, 1],
            "cells": {2, 3, 4, 5},
            "blades": {8, 2, 3},
            "scheme": {"rk4", "euler"},
            "order": ContinuousVariable(domain=[1, 9], dtype=int),
        },
        objectives={"gain": "MAXIMIZE", "noise": "EXPLORE"},
        constraints={"low": ["GREATER_THAN", 1], "high": ["LESS_THAN", 2], "both": ["BOUNDS", 3, 4]},
    )
    problem = ShoalmapGenerator(vocs, inputs={"dt": {"log": True}}).learner.problem
    assert problem.model_dump(exclude_defaults=True) == {
        "inputs": {
            "dt": {"low": 0.001, "high": 1, "log": True},
            "cells": {"low": 2, "high": 5, "integer": True},
            "blades": {"choices": (2, 3, 8)},
            "scheme": {"choices": ("euler", "rk4")},
            "order": {"low": 1, "high": 9, "integer": True},
        },
        "limits": {"low": {"min": 1, "strict": True}, "high": {"max": 2, "strict": True}, "both": {"min": 3, "max": 4}},
        "maximize": ("gain",),
    }


def test_it_optimises_and_passes_constants_on():
    generator = ShoalmapGenerator(VOCS(variables=SQUARE, objectives={"f": "MINIMIZE"}, constants={"aim": 0.3}))
    for _ in range(25):
        points = generator.suggest()
        generator.ingest([p | {"f": (p["x"] - p["aim"]) ** 2 + (p["y"] - 0.6) ** 2} for p in points])
    assert generator.learner.best().point == pytest.approx({"x": 0.3, "y": 0.6}, abs=0.02)


@pytest.mark.parametrize(("constraint", "last"), [(["LESS_THAN", 3], 2), (["BOUNDS", -1, 3], 3)])
def test_earlier_data_is_judged_as_gest_api_judges_it(constraint, last):
    vocs = VOCS(variables={"x": [0, 6]}, objectives={"f": "MAXIMIZE"}, constraints={"count": constraint})
    generator, x = ShoalmapGenerator(vocs), np.arange(0.125, 6, 0.25)
    generator.add_data(pd.DataFrame({"x": x, "f": x, "count": np.floor(x)}))
    assert generator.learner.best().outputs == {"count": last, "f": last + 0.875}
    checked = [vocs.constraints["count"].check(count) for count in np.floor(x)]
    assert generator.learner.history.met.tolist() == checked
    chance = generator.learner.limit_probabilities([{"x": last + 0.375}, {"x": last + 1.375}])["count"]
    assert chance[0] > 0.7 and chance[1] < 0.3


def test_a_missing_or_undefined_output_is_a_crash():
    generator = ShoalmapGenerator(VOCS(variables=SQUARE, observables=["f"]))
    endings = [{"f": np.float32(1)}, {"f": np.ones(3)}, {"f": math.nan}, {"f": None}, {"xopt_error": True}]
    generator.ingest([point | ending for point, ending in zip(generator.suggest(5), endings, strict=True)])
    assert generator.learner.history.ran.tolist() == [True, True, False, False, False]


def test_a_refused_request_uses_up_no_point():
    generator = ShoalmapGenerator(VOCS(variables={"kind": {"a", "b", "c"}}, observables=["f"]))
    first = generator.suggest(1)
    with pytest.raises(ValueError, match="only 2 new points of 3"):
        generator.suggest(3)
    assert sorted(point["kind"] for point in first + generator.suggest(2)) == ["a", "b", "c"]


@pytest.mark.parametrize(
    ("parts", "keys", "message"),
    [
        ({"objectives": dict.fromkeys("abcde", "MINIMIZE")}, {}, "5 objectives, and the limit is 4"),
        ({}, {}, "no output"),
        ({"variables": {"t": "CONTEXTUAL"}, "observables": ["f"]}, {}, "'t' is contextual"),
        ({"observables": ["f"]}, {"minimize": "f"}, "minimize: give this in the VOCS"),
        ({"observables": ["f"]}, {"inputs": {"z": {"log": True}}}, "'z' is not a variable"),
    ],
)
def test_what_it_cannot_do_is_refused(parts, keys, message):
    with pytest.raises(StudyError, match=message):
        ShoalmapGenerator(VOCS(**{"variables": SQUARE} | parts), **keys)
