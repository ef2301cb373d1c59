"""How unlikely some crashes are, if their points are to blame.

The chance of a crash is a vote of the nearest runs. The study's classifier would have to be fitted again without each
streak of failures, since it has learned from them, and an optimiser keeps none.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import groupby

import numpy as np

from shoalmap.flows.loop.attribution.wording import Lines
from shoalmap.study.space.space import Array


@dataclass(frozen=True)
class SurpriseSettings:
    neighbours: int = 5
    vote_weight: float = 0.6
    """The neighbours' weight. The study's share of crashes has the rest, since near a border they are often wrong."""
    familiar_outage: float = 0.05
    """The chance that an outage prints just what the study's real crashes print."""
    scattered: float = 0.25
    """Crashes of one wording are out of place if the chance of each is typically below this."""


@dataclass(frozen=True)
class Surprise:
    chance: float
    """How likely these crashes are if their points are to blame, divided by how likely they are in an outage."""
    run: int
    """The least likely of these crashes."""
    newly_worded: bool = False


class Surprises:
    """`rows` holds finished runs in the order of their numbers. `crashes` gives each crash's own lines."""

    def __init__(self, runs: Sequence[int], rows: Array, crashes: Mapping[int, Lines]) -> None:
        self._runs, self._rows, self._lines = runs, rows, crashes
        self._settings = SurpriseSettings()
        self._crashed = np.array([run in crashes for run in runs])
        self._place = {run: at for at, run in enumerate(runs)}
        self._printed = Counter(line for lines in crashes.values() for line in lines)

    def of_streaks(self, open_to_doubt: set[int], confirmed: set[int]) -> Iterator[Surprise]:
        """For crashes in a row, less those that are worded like a `confirmed` one in the same row."""
        unique = sum(any(self._printed[line] == 1 for line in lines) for lines in self._lines.values())
        for crashed, group in groupby(self._runs, self._lines.__contains__):
            streak = list(group)
            vouched = {self._lines[run] for run in streak if run in confirmed}
            doubtful = [run for run in streak if crashed and run in open_to_doubt and self._lines[run] not in vouched]
            if not doubtful:
                continue
            within = Counter(line for run in doubtful for line in self._lines[run])
            new = [run for run in doubtful if any(within[line] == self._printed[line] for line in self._lines[run])]
            if new:
                # Only its own streak has this wording. Where many wordings are seen just once, one more is no surprise.
                yield replace(self._of(new, max(unique, 1), np.isin(self._runs, new)), newly_worded=True)
            if len(new) < len(doubtful):
                yield self._of(doubtful, 1 / self._settings.familiar_outage, self._crashed)

    def out_of_place(self, open_to_doubt: set[int], confirmed: set[int]) -> Iterator[Surprise]:
        """For each wording whose crashes lie among successes, as those of one bad node or of a brief outage do."""
        alike = defaultdict(list)
        for run, lines in self._lines.items():
            alike[lines].append(run)
        for runs in alike.values():
            if confirmed.isdisjoint(runs) and (some := [run for run in runs if run in open_to_doubt]):
                found = [self._of([run], 1.0, self._crashed) for run in some[-20:]]
                if np.median([surprise.chance for surprise in found]) < self._settings.scattered:
                    yield min(found, key=lambda surprise: surprise.chance)

    def _of(self, crashes: list[int], factor: float, alike: np.ndarray) -> Surprise:
        """The chance that each is among the `alike` runs, going by the others and by those of `crashes` before it."""
        known = np.ones(len(self._runs), bool)
        places = [self._place[run] for run in crashes]
        known[places] = False
        alone = [self._chance(place, known, self._crashed) for place in places]
        in_turn = []
        for place in places:
            in_turn.append(self._chance(place, known, alike))
            known[place] = True
        return Surprise(factor * math.prod(in_turn), crashes[int(np.argmin(alone))])

    def _chance(self, place: int, known: np.ndarray, alike: np.ndarray) -> float:
        crashed = alike[known]
        share = (crashed.sum() + 1) / (len(crashed) + 2)
        if not crashed.any():
            return float(share)
        distances = ((self._rows[known] - self._rows[place]) ** 2).sum(axis=1)
        nearest = np.argsort(distances)[: self._settings.neighbours]
        vote = np.average(crashed[nearest], weights=1 / (distances[nearest] + 1e-12))
        return float(share + self._settings.vote_weight * (vote - share))
