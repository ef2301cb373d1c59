"""CPU time to choose points for three objectives, after a history of so many runs."""

import time

import numpy as np

from benchmarks.front.problems import CASES
from shoalmap import Learner


def main() -> None:
    case, names = CASES["c3_dtlz4"], ["a", "b", "c"]
    for runs, batch, rounds in ((100, 1, 10), (100, 32, 1)):
        learner = Learner(inputs={f"x{at}": {"low": 0, "high": 1} for at in range(case.dimension)}, minimize=names)
        points, seconds = learner.ask(runs), []
        # The first round also loads the libraries, so it is left out.
        for _ in range(rounds + 1):
            for point in points:
                values = case.simulate(np.array(list(point.values())))
                learner.tell(point, values and dict(zip(names, values, strict=True)))
            began = time.process_time()
            points = learner.ask(batch if seconds else 1)
            seconds.append((time.process_time() - began) / batch)
        print(f"{runs} runs, {batch} at a time: {np.mean(seconds[1:]):.2f} s a point, at most {max(seconds[1:]):.2f}")


main()
