"""What telling outages from crashes costs when there is none, and which outages it finds.

python -m benchmarks.controls [--seeds 3] [--keep FILE]

A `Learner` first makes each study's runs. They are then played through the recorder, with no processes: once on a sound
machine, and again with an outage that fails some number of attempts in a row.
"""

import argparse
import json
import string
import tempfile
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import compress, product
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.mapping.problems import CASES as MAPS
from benchmarks.optimise.problems import CASES as OPTIMA
from shoalmap import Learner
from shoalmap.flows.loop.observer import Observers
from shoalmap.flows.loop.open_study import OpenStudy
from shoalmap.study.ledger.ledger import Ledger
from shoalmap.study.ledger.outcome import Kind, Outcome, Status
from shoalmap.study.ledger.record import Record
from shoalmap.study.spec.loading import StudyFile
from shoalmap.study.spec.study import Study

RUNS = 100
SIZES = (30, RUNS)
LENGTHS = (1, 2, 4, 8, 16)
SUCCESS = Outcome(Status.OK, outputs={"y": 1.0}, log_tail="solving\ny = 1.0")
CRASH = Outcome(Status.CRASHED, "exit code 1", log_tail="solving\nthe residual grew to 1e9", kind=Kind.EXIT)
OUTAGE = Outcome(Status.CRASHED, "exit code 1", log_tail="the token broker on hub7 hung up", kind=Kind.EXIT)
Rounds = list[list[dict[str, Any]]]


def play(folder: Path, keys: dict[str, Any], rounds: Rounds, simulate: Callable[[Record], Outcome]) -> OpenStudy:
    """Carry out `rounds` of points one attempt at a time, with whatever repeats and control runs follow."""
    keys = {"simulator": {"command": ["none"]}, "cluster": {"retry_delay": 1e-9, "retries": 20}} | keys
    file = StudyFile(Study.parse(keys, "study"), folder / "study.yaml", folder)
    # One transaction, since waiting for the disk would take most of the time.
    with Ledger.writing(folder) as ledger, ledger.transaction():
        study = OpenStudy(file, ledger, None, 0, Observers(), time.time())
        for number, points in enumerate(rounds, 1):
            if not study.fault:
                study.backlog.add_round(number, points)
            while study.backlog and not study.fault:
                if record := next(study.recorder.ready(), None):
                    started = time.time()
                    outcome = vars(simulate(study.backlog.start(record, ""))) | {
                        "started": started,
                        "ended": time.time(),
                    }
                    study.record(record.id, Outcome(**outcome))
                study.recorder.review(surprises=not study.backlog)
    return study


def _studies(seed: int) -> Iterator[tuple[str, dict[str, Any], int, Callable[[dict[str, Any]], Any]]]:
    random = np.random.default_rng(seed)
    for name, case in MAPS.items():
        if case.p_runs and case.replicates == 1 and not case.baseline:
            yield f"map {name}", {"inputs": case.inputs}, 4, lambda point, case=case: case.simulate(point, random)
    for name in ("spring", "hs43", "welded_beam", "g04", "hs100"):
        problem = OPTIMA[name]
        inputs = {f"x{at}": {"low": low, "high": problem.high[at]} for at, low in enumerate(problem.low)}
        start = dict(zip(inputs, problem.starts()[seed % 3].tolist(), strict=True))

        def simulate(point: dict[str, Any], problem: Any = problem) -> dict[str, float] | None:
            x = np.array(list(point.values()))
            return {"y": problem.evaluate(x)[0]} if problem.feasible(x) else None

        yield f"optimise {name}", {"inputs": inputs, "minimize": "y", "start": start}, 1, simulate


def _cause(name: str, point: dict[str, Any]) -> str:
    """Real solvers crash in several ways: here, one for each constraint, or for each half of a map."""
    goal, problem = name.split()
    if goal == "map":
        return "a" if point["x0"] > np.mean(list(MAPS[problem].inputs["x0"].values())) else "b"
    return string.ascii_lowercase[np.argmax(OPTIMA[problem].evaluate(np.array(list(point.values())))[1:] > 0)]


def _make_runs(seeds: int) -> Iterator[dict[str, Any]]:
    for seed in range(seeds):
        for name, keys, batch, simulate in _studies(seed):
            learner, rounds, ran = Learner(**keys, seed=seed, budget=RUNS), [], []
            while len(ran) < RUNS and (points := learner.ask(batch if rounds else max(batch, learner.first_round))):
                rounds.append(points)
                for point in points:
                    learner.tell(point, outputs := simulate(point))
                    ran.append(outputs is not None)
            causes = [_cause(name, point) for points in rounds for point in points]
            yield {"name": name, "keys": keys, "rounds": rounds, "ran": ran, "causes": causes}


def _crash(cause: str) -> Outcome:
    return replace(CRASH, log_tail=f"{CRASH.log_tail} in part {cause}")


def _score(made: dict[str, Any], rounds: Rounds, down: range, outage: Outcome) -> Counter[str]:
    calls, ran = [], made["ran"]

    def simulate(record: Record) -> Outcome:
        calls.append(record.id)
        if len(calls) in down:
            return outage
        return SUCCESS if record.is_control or ran[record.id - 1] else _crash(made["causes"][record.id - 1])

    with tempfile.TemporaryDirectory() as scratch:
        finished = play(Path(scratch), made["keys"], rounds, simulate).finished
    wrong = sum(ran[run - 1] for run in finished.crashes)
    return Counter(runs=len(finished), extra=len(calls) - len(finished), spoilt=bool(wrong))


def main(seeds: int, keep: Path | None) -> None:
    studies = json.loads(keep.read_text()) if keep and keep.exists() else list(_make_runs(seeds))
    if keep:
        keep.write_text(json.dumps(studies))
    random = np.random.default_rng(0)
    sound, outages = defaultdict(Counter), defaultdict(Counter)
    for made in studies:
        sizes = np.cumsum([len(points) for points in made["rounds"]])
        usual = _crash(Counter(compress(made["causes"], np.logical_not(made["ran"]))).most_common(1)[0][0])
        for runs in SIZES:
            last = np.searchsorted(sizes, runs)
            rounds = made["rounds"][: last + 1]
            sound[made["name"].split()[0], runs] += _score(made, rounds, range(0), OUTAGE)
            for (words, outage), length in product({"New words": OUTAGE, "A real crash's": usual}.items(), LENGTHS):
                first = int(random.integers(1, sizes[last]))
                outages[words, runs, length] += _score(made, rounds, range(first, first + length), outage)
    for (goal, runs), count in sound.items():
        print(f"No outage, {goal}, {runs} runs: {count['extra'] / count['runs']:.1%} more attempts")
    print(f"\nOf {len(studies)} studies, those left with a wrong label:\n")
    print("| The outage's words | Runs |", *(f"{length} |" for length in LENGTHS))
    for words, runs in dict.fromkeys(key[:2] for key in outages):
        print(f"| {words} | {runs} |", *(f"{outages[words, runs, length]['spoilt']} |" for length in LENGTHS))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--keep", type=Path, help="a file that keeps the learner's runs for the next time")
    main(**vars(parser.parse_args()))
