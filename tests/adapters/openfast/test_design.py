"""The reliable turbine in short form: real runs, but few and brief, with a loose bound."""

import pytest
import yaml

import shoalmap
from shoalmap.cli.starting import copy_example


@pytest.mark.long
def test_a_design_is_found_and_fresh_runs_agree_with_it(tools, tmp_path):
    study = copy_example("reliable-turbine", tmp_path)
    (tmp_path / "tools").symlink_to(tools)
    keys = yaml.safe_load(study.read_text()) | {"initial": 12, "budget": 20, "batch": 4, "max_failure": 0.3}
    keys["simulator"]["options"]["transient"] = 2
    keys["simulator"]["options"]["set"]["TMax"] = 10
    study.write_text(yaml.safe_dump(keys, sort_keys=False))
    assert "openfast" in (tmp_path / "install.sh").read_text()

    results = shoalmap.run(study, untracked=True)
    found = results.summary().as_json()
    assert set(results.table().status) == {"ok", "crashed"}
    assert all("strike" in cause.lower() for cause in results.table().query("status == 'crashed'").cause)
    assert found["failure_probability"]["high"] <= 0.3 and 0.5 < found["best"]["outputs"]["angle"] < 4.5

    tested = shoalmap.validate(study, 10, untracked=True).summary().as_json()["validation"]
    damage = tested["means"]["tower_damage"]
    assert tested["design"] == found["best"]["point"] and tested["failure_probability"]["low"] <= 0.3
    assert damage["stated"] == found["means"]["tower_damage"] and damage["low"] < damage["high"] > 0
