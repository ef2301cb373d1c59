import pytest

from shoalmap import Learner


@pytest.fixture
def study():
    """Runs a simulator, which returns None for a crash, through a Learner. Gives the Learner and the runs."""

    def run(simulate, runs, batch=1, told=(), **keys):
        keys.setdefault("inputs", {"x": {"low": 0, "high": 1}, "y": {"low": 0, "high": 1}})
        if "maximize" not in keys:
            keys["minimize"] = "f"
        learner, made = Learner(**keys), list(told)
        for point, outputs in told:
            learner.tell(point, outputs)
        while len(made) < runs and not learner.stop_reason() and (points := learner.ask(batch)):
            for point in points:
                for _ in range(keys.get("replicates", 1)):
                    made.append((point, simulate(**point)))
                    learner.tell(*made[-1])
        return learner, made

    return run
