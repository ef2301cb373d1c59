import pytest

from shoalmap import StudyError
from shoalmap.amending import amend as amend_runs
from shoalmap.study.ledger.amendments import Action

RUNS = "alpha,camber,CL,status,cause\n" + "".join(
    ["2,0.02,0.5,ok,\n", "4,0.02,0.9,ok,\n", "12,0.05,,crashed,Stalled at 0.5 s\n", "13,0.05,,crashed,no mesh\n"]
)


def amend(wing, action, words="", cause=None, reason=None):
    return amend_runs(wing.file, action, words.split(), cause, reason)


def test_through_the_command_line(wing, cli):
    wing.add(RUNS)
    assert cli("amend", wing.path, "1,", "3-4", "--set-aside").stdout.startswith("Set aside runs 1, 3-4.")
    assert (wing.column("run"), wing.column("run", set_aside=True)) == (["2"], ["1", "3", "4"])
    cli("amend", wing.path, "2", "--crashed", "--reason", "=odd wake")
    assert wing.load().summary().crashes_by_cause == {"=odd wake": 1}
    assert "give one of" in cli("amend", wing.path, "2", "--again", "--restore", expect=2).stderr


@pytest.mark.parametrize("actions", ["crashed again set-aside", "again crashed"])
def test_amendments_are_undone_one_by_one(wing, actions):
    wing.add(RUNS)
    wing.add(wing.export().replace(",0.5\n", ",0.55\n"))
    states = []
    for action in map(Action, actions.split()):
        states.append((wing.load().runs, wing.load().set_aside))
        amend(wing, action, "1-2")
    for state in reversed(states):
        assert (wing.load().runs, wing.load().set_aside) != state
        amend(wing, None, "1-4")
        assert (wing.load().runs, wing.load().set_aside) == state


def test_runs_are_picked_by_cause(wing):
    wing.add(RUNS)
    assert "simulates run 3 again" in amend(wing, Action.AGAIN, cause="stalled at # s")
    assert wing.column("status") == ["ok", "ok", "lost", "crashed"]
    assert amend(wing, None, cause="STALLED") == "Restored run 3."


@pytest.mark.parametrize(
    ("action", "words", "cause", "message"),
    [
        (Action.SET_ASIDE, "1 9", None, "no run 9: the last is 4"),
        (Action.SET_ASIDE, "1-999999999", None, "no run 999999999"),
        (Action.SET_ASIDE, "3-2", None, "backwards"),
        (Action.SET_ASIDE, "mesh", None, "--cause TEXT"),
        (Action.SET_ASIDE, "", None, "name the runs"),
        (Action.SET_ASIDE, "1-3", "mesh", "none of the 3 runs"),
        (Action.CRASHED, "3", None, "crashed already"),
        (Action.AGAIN, "4", None, "outside the study's present"),
        (None, "1", None, "neither amended nor set aside"),
    ],
)
def test_a_mistake_changes_nothing(wing, action, words, cause, message):
    wing.add(RUNS)
    wing.edit(require="alpha < 12.5")
    before = wing.export()
    with pytest.raises(StudyError, match=message):
        amend(wing, action, words, cause)
    assert wing.export() == before


def test_amendments_hold_through_later_runs_and_can_still_be_undone(wing):
    first, second, *_ = (run for run in wing.run().runs if run.outcome.status == "ok")
    before = wing.export()
    amend(wing, Action.AGAIN, str(first.id))
    amend(wing, Action.CRASHED, str(second.id))
    (wing.folder / ".drift").touch()
    wing.edit(simulator={"python": "wing:wing", "crash_if": "a new rule, so every folder is read again"})
    runs = {run.id: run for run in wing.run().runs}
    assert wing.calls()[4:] == [(*first.point.values(), 1)]
    assert (runs[first.id].seed, runs[first.id].outcome.outputs["CL"]) == (first.seed, first.outcome.outputs["CL"] + 1)
    assert runs[second.id].outcome.status == "crashed"
    amend(wing, None, "1-4")
    wing.run()
    assert (wing.export(), len(wing.calls())) == (before, 5)
    assert wing.column("CL", set_aside=True) == [str(first.outcome.outputs["CL"] + 1)]

    amend(wing, Action.SET_ASIDE, str(second.id))
    code = (wing.folder / "wing.py").read_text()
    for text in (code + "EDITED = True\n", code):
        (wing.folder / "wing.py").write_text(text)
        wing.run(old_runs="keep", runs=0)
    assert str(second.id) not in wing.column("run")
