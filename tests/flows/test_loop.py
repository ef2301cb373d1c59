"""Whole studies on real Dask workers."""

from collections import Counter

import pytest

import shoalmap
from benchmarks.tally import wait_until
from shoalmap import StudyError
from shoalmap.flows.loop.backlog import seed_for


def points(results):
    return [(run.point, run.seed) for run in results.runs]


def test_a_study_in_pieces_equals_one_left_alone(tally_study):
    keys = {"strategy": "auto", "budget": 12, "initial": 4, "batch": 3, "limits": {"y": {"min": 0.2}}}
    whole, pieces = tally_study(**keys), tally_study(**keys, cluster={"workers": 1})
    assert "paused" in pieces.run(runs=6).summary().stop_reason
    pieces.assert_exact(6)
    assert points(pieces.run()) == points(whole.run())
    assert "budget" in pieces.run().summary().stop_reason
    pieces.assert_exact(12)


def test_new_bounds_limits_and_budget_keep_every_run(tally_study):
    study = tally_study()
    before = study.run(runs=3).runs
    study.edit(inputs={"x": {"low": 0.01, "high": 0.02}}, limits={"y": {"max": 0.5}}, budget=5)
    after = study.run()
    assert after.runs[:3] == before[:3]
    assert all(run.point["x"] <= 0.02 for run in after.runs[3:])
    assert len(after.learner.history) == 5
    study.assert_exact(5)


def test_replicates_have_seeds_of_their_own(tally_study):
    study = tally_study(replicates=3, budget=10)
    assert list(Counter(run.point["x"] for run in study.run().runs).values()) == [3, 3, 3]
    study.assert_exact(9)
    seeds = {seed_for(0, run) for run in range(1, 20_001)}
    assert len(seeds) == 20_000
    assert min(seeds) >= 1
    assert max(seeds) < 2**31


def test_continuous_dispatch_does_not_wait_for_a_slow_run(tally_study):
    study = tally_study(dispatch="continuous", budget=8)
    slow = f'[ "$SHOALMAP_SEED" = {seed_for(0, 1)} ] && until [ "$(wc -l < "$2/finished")" = 7 ]; do sleep 0.1; done'
    (study.tally / "fault").write_text(slow)
    study.edit(simulator={"timeout": 60})
    study.run()
    study.assert_exact(8)


def test_a_finite_space_ends_the_study(tally_study):
    results = tally_study(inputs={"x": {"choices": [0.1, 0.2, 0.3]}}, strategy="auto").run()
    assert (results.summary().runs, results.summary().stop_reason) == (3, "no point is left to try")


def test_a_simulator_that_always_fails_stops_early_shows_its_log_and_can_be_mended(tally_study, cli):
    study = tally_study(budget=28, batch=4)
    script = (study.folder / "solver.sh").read_text()
    (study.folder / "solver.sh").write_text("echo the mesh is inside out; exit 9")
    said = cli("run", study.path, "--untracked", expect=2).stderr
    assert "exit code 9" in said
    assert "the mesh is inside out" in said
    failed = study.load().summary().crashed
    assert failed <= 14
    (study.folder / "solver.sh").write_text(script)
    assert study.run(runs=4).summary().set_aside == failed
    study.assert_exact(4)


def test_an_error_trains_nothing_and_runs_again_once_mended(tally_study):
    study = tally_study()
    (study.tally / "fault").write_text("exec no-such-solver")
    with pytest.raises(StudyError, match="no-such-solver"):
        study.run()
    assert (study.load().summary().runs, len(study.load().learner.history)) == (0, 0)
    (study.tally / "fault").unlink()
    assert len(study.run().runs) == 6
    study.assert_exact(6)


def test_a_limit_on_an_output_that_nothing_gives_stops_at_once_and_loses_nothing(tmp_path):
    (tmp_path / "model.py").write_text("def f(x): return {'stress': x}")
    text = "inputs: {x: {low: 0, high: 1}}\nsimulator: {python: 'model:f'}\nbudget: 6\nlimits: {stres: {max: 0.5}}"
    (tmp_path / "a.yaml").write_text(text)
    with pytest.raises(StudyError, match=r"a.yaml: limits.stres: .*Did you mean 'stress'"):
        shoalmap.run(tmp_path / "a.yaml", untracked=True)
    (tmp_path / "a.yaml").write_text(text.replace("stres:", "stress:"))
    results = shoalmap.load(tmp_path / "a.yaml")
    assert 0 < len(results.learner.history) == results.summary().ok < 6


def test_a_machines_fault_is_retried_with_back_off_and_shown(tally_study):
    study = tally_study(cluster={"workers": 2, "retry_delay": 0.3}, budget=2)
    busy = '[ "$(grep -c "^$SHOALMAP_SEED$" "$2/started")" -le 2 ] && echo "License checkout failed" && exit 1'
    (study.tally / "fault").write_text(busy)
    results = study.run()
    study.assert_exact(2)
    assert results.summary().losses_by_cause == {"no licence": 4}
    second = [loss for loss in results.losses if loss.run == 1][1]
    assert results.runs[0].outcome.started - second.time > 0.85


def test_retries_have_a_cap_and_spend_no_budget(tally_study):
    study = tally_study(cluster={"workers": 2, "retries": 2, "retry_delay": 0.05})
    (study.tally / "fault").write_text("echo No space left on device; exit 1")
    with pytest.raises(StudyError, match="lost 3 times: the disk is full"):
        study.run()
    assert (study.load().summary().runs, set(study.seeds("started").values())) == (0, {3})
    (study.tally / "fault").unlink()
    study.run()
    study.assert_exact(6)


def test_sigkill_is_lost_once_and_a_crash_the_second_time(tally_study):
    study = tally_study(budget=4)
    (study.tally / "fault").write_text(
        f'[ "$SHOALMAP_SEED" = {seed_for(0, 1)} ] && kill -9 $$\n'
        f'[ "$SHOALMAP_SEED" = {seed_for(0, 2)} ] && mkdir "$2/once" && kill -9 $$\n'
    )
    first, second, *_ = study.run().runs
    assert (first.outcome.status, first.attempt, second.attempt) == ("crashed", 2, 2)
    assert "out of memory" in first.outcome.cause
    assert study.seeds("finished")[second.seed] == 1


def test_an_edit_during_a_run_stops_it(tally_study):
    study = tally_study()
    study.hold()
    driver = study.start("--untracked")
    wait_until(lambda: len(study.seeds("started")) == 2)
    with (study.folder / "solver.sh").open("a") as script:
        script.write("# edited\n")
    study.release()
    assert driver.wait(120) == 2
    assert "solver.sh changed while the study ran" in study.said()
    study.assert_exact(2)


def test_no_runs_means_none(tally_study):
    study = tally_study()
    assert "paused" in study.run(runs=0).summary().stop_reason
    assert "paused" in study.run(hours=0).summary().stop_reason
    assert not study.seeds("started")
    with pytest.raises(StudyError, match="runs: found -1"):
        study.run(runs=-1)


def test_an_outage_in_unknown_words_is_found_by_a_control_run(tally_study, cli):
    study = tally_study(budget=20, batch=4, inputs={"x": {"low": 0.01, "high": 0.6}}, cluster={"retries": 1})
    study.run(runs=12)
    (study.tally / "fault").write_text("echo the token broker hung up; exit 1")
    said = cli("run", study.path, "--untracked", expect=2).stderr
    assert "the machine is at fault" in said
    assert "the token broker hung up" in said
    assert (study.load().summary().crashed, study.load().summary().lost) == (0, 4)
    (study.tally / "fault").unlink()
    results = study.run()
    assert (results.summary().ok, len(results.runs)) == (20, 20)
    assert [control.outcome.status for control in results.controls] == ["crashed", "crashed", "ok"]
    assert study.seeds("finished").total() == 21


def test_a_harmless_line_about_licences_hides_no_crash(tally_study):
    study = tally_study(budget=8, inputs={"x": {"low": 0.4, "high": 0.99}})
    (study.tally / "fault").write_text("echo No license file found: running the free edition")
    results = study.run()
    assert [run.outcome.status == "crashed" for run in results.runs] == [run.point["x"] >= 0.7 for run in results.runs]
    assert results.summary().losses_by_cause == {}


def test_imported_runs_leave_and_come_back_with_their_simulator(tally_study, cli, tmp_path):
    study = tally_study(budget=30)
    (tmp_path / "lab.csv").write_text("x,y\n0.11,0.11\n0.33,0.33\n")
    cli("import", study.path, "lab.csv")
    study.run(runs=0)
    study.edit(simulator={"env": {"MESH": "fine"}})
    assert not study.run(runs=0, old_runs="set-aside").runs
    study.edit(simulator={"env": {}})
    assert [run.point["x"] for run in study.run(runs=0, old_runs="set-aside").runs] == [0.11, 0.33]


def test_an_outage_does_not_use_up_the_budget_under_continuous_dispatch(tally_study):
    study = tally_study(budget=200, dispatch="continuous", inputs={"x": {"low": 0.01, "high": 0.6}})
    study.edit(cluster={"workers": 2, "retries": 1, "retry_delay": 0.05})
    study.run(runs=10)
    (study.tally / "fault").write_text("echo the token broker hung up; exit 1")
    with pytest.raises(StudyError, match="the machine is at fault"):
        study.run()
    assert len(study.load().runs) < 60
    assert study.load().summary().crashed == 0
